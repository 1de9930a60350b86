"""What code alone can tell about a text: its telling words, its language, and where it may be quoted."""

import re
import unicodedata
from itertools import pairwise

from smallfolk.text.sentences import sentence_ends, sentence_spans, words

Span = tuple[int, int]


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


COMMON = word_set("""
    a about after again against all also although am among an and another any are as at be because been
    before being between both but by can could d did do does doing done during each either for from had has
    have having he her here hers him his how however i if in into is it its just ll m many may me meanwhile
    might more moreover most much must my neither no nor not now of off on once only onto or other our out
    over re s shall she should since so some such t than that the their them then there therefore these they
    this those though through thus to too under until up upon us ve very was we were what when where whether
    which while who whom whose why will with within would yet you your
""")
# The commonest words of other languages in the Latin script, less those that are English too.
_FOREIGN = word_set("""
    der das und ist nicht ein eine mit von zu wird wie wann wer im auf le les des est une et dans pour pas que
    qui du au quel quelle quand el los las una es por para con del se cuándo cuál qué il di che è della sono
    não uma em são het een niet zijn wat och är att inte på og er ikke jest nie się
""")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_COMMON_CHINESE = re.compile("为什么|什么时候|什么|怎么样?|如何|多少|哪[里个些]?|[谁几吗呢是的了]")
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ating|ated|ates?|ings?|ions?|ied|ies|ed|es|ly|(?<!s)s|e|y)$")
_MARK = re.compile(r"[ \t]*(?:#{1,6} +|(?:[-*+•▪◦>]|\d{1,2}[.)]|\(?[a-z]\)) +(?:\[[ xX]\] +)?)")
_OWN_LINE = re.compile(rf"{_MARK.pattern}|[ \t]*(?:\||[A-Z][\w' ]{{0,30}}: )")
# Text with no full stops, such as a transcript, is cut at a word.
_QUOTABLE = re.compile(r"\S.{0,900}(?<=\S)(?!\S)|\S{1,900}", re.DOTALL)
_LEANS_BACK = re.compile(
    r"\W*(?:(?:In|By|On|After|During) [\w ]{1,24}, |\w+ of (?=the[sm]))?"
    r"(?:he|she|it|they|his|her|its|their|this|them|these|that|those|such|both|however|but|instead"
    r"|thus|rather|therefore|another|so|and|yet|then|here|added|for (?:example|instance)|in addition"
    r"|as a result|the (?:latter|(?:new|old|other) (?:one|version)))\b",
    re.IGNORECASE,
)


def plain(text: str) -> str:
    """Without accents, and with one spelling of each character."""
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def stem(word: str) -> str:
    return re.sub(r"([bdglmnprt])\1$", r"\1", _ENDING.sub("", word))


def terms(text: str) -> set[str]:
    """The stems of the telling words. A script without spaces gives pairs of characters."""
    found = {stem(word) for word in words(plain(re.sub(f"[{_UNSPACED}]", " ", text))) if word not in COMMON}
    for run in re.findall(f"[{_UNSPACED}]+", _COMMON_CHINESE.sub(" ", text)):
        found |= {a + b for a, b in pairwise(run)} or {run}
    return found if is_english(text) else found - {stem(plain(word)) for word in _FOREIGN}


def share(part: set[str], whole: set[str]) -> float:
    """How much of `part` is in `whole`, from 0 to 1."""
    return len(part & whole) / len(part) if part else 0.0


def alike(first: str, second: str) -> bool:
    """Whether two texts say much the same: they share most of their words, and all their figures."""
    a, b = terms(first), terms(second)
    return len(a & b) >= 0.7 * len(a | b) and not any(term[0].isdigit() for term in a ^ b)


def is_english(text: str) -> bool:
    """The small models and the rules know English only. Text too short to tell counts as English."""
    letters = [c for c in plain(text) if c.isalpha()]
    said = words(text)
    foreign = sum(word in _FOREIGN for word in said)
    english = sum(word in COMMON and len(word) > 2 for word in said)
    return sum(c.isascii() for c in letters) >= 0.7 * len(letters) and foreign <= english


def one_line(text: str) -> str:
    return " ".join(text.split())


def statements(text: str) -> list[Span]:
    """Sentences, list items, headings and table rows, less their marks. A wrapped line is no break."""
    lines = list(re.finditer(r"[^\n]+", text))
    cuts, is_prose = [0], bool(sentence_ends(text))
    for before, line in pairwise(lines):
        hangs = before[0].rstrip().rpartition(" ")[2] in COMMON or line[0].lstrip()[:1].islower()
        goes_on = len(before[0]) >= 45 or (is_prose and hangs)
        if not goes_on or before[0].startswith("#") or _OWN_LINE.match(line[0]):
            cuts.append(line.start())
    spans = []
    for low, high in pairwise([*cuts, len(text)]):
        mark = _MARK.match(text, low, high)
        start = mark.end() if mark else low
        spans += [(start + a, start + b) for a, b in sentence_spans(text[start:high])]
    pieces = [piece.span() for start, end in spans for piece in _QUOTABLE.finditer(text, start, end)]
    return [(a, b) for a, b in pieces if re.search(r"\w", text[a:b])]


def in_context(text: str, spans: list[Span], first: int, last: int, *, most_words: int = 80) -> Span:
    """Statements `first` to `last`, with what they lean on: who "he" is, or the list that holds them."""
    opener, closer = first, last
    while opener > 0 and is_item(text, spans[opener][0]):
        opener -= 1
    if text[slice(*spans[opener])].rstrip("*_").endswith(":"):
        while closer + 1 < len(spans) and is_item(text, spans[closer + 1][0]):
            closer += 1
    else:
        before = text[slice(*spans[first - 1])] if first else ""
        is_prose = is_sentence(before, least=1) or 0 < len(before.split()) <= 5  # A heading will do too.
        opener = first - (is_prose and leans_back(text[slice(*spans[first])]))
    for low, high in ((opener, closer), (opener, last)):
        if len(text[spans[low][0] : spans[high][1]].split()) <= most_words:
            return spans[low][0], spans[high][1]
    return spans[first][0], spans[last][1]


def leans_back(text: str) -> bool:
    """Whether it opens with a word such as "he" or "however", which needs the sentence before."""
    return bool(_LEANS_BACK.match(text))


def is_sentence(text: str, least: int = 4) -> bool:
    """Whether it can stand alone in a report, unlike a heading, a caption or a scrap of a menu."""
    return len(terms(text)) >= least and bool(re.search(r"[.!。！।][\"'”’)\]*_」]*$", text))


def is_item(text: str, start: int) -> bool:
    mark = _MARK.match(text, text.rfind("\n", 0, start) + 1)
    return mark is not None and "#" not in mark[0]
