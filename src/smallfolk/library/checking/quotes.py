"""Passages as the model reads them, and the sentences and table rows in them that a statement rests on."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import PurePath
from typing import NamedTuple

from pydantic import BaseModel

from smallfolk.library.checking.figures import figures, missing_figures
from smallfolk.library.embeddings import similarities
from smallfolk.library.excerpting import excerpt
from smallfolk.library.helpers.scoring import contradiction, entailment
from smallfolk.library.languages import language
from smallfolk.library.passages import Passage
from smallfolk.library.search import relevance
from smallfolk.library.search_terms import terms
from smallfolk.text import keywords, stem, stop_words

MOST_QUOTES = 6
MOST_RIVALS = 4
LEAST_GAIN = 0.15
"""A further quote must have this share of a statement's words, or one of its figures or names."""
SHORT_QUOTE = 6
"""A quote with more words than this may share just one with a statement by chance."""
FEW_WORDS = 0.35
"""If no quote has this share of a statement's words, it is matched by its meaning."""
ENTAILED = 0.9
SHARED_WORDS = 0.33
"""Unless they entail it, a statement's quotes must have this share of its words."""
ATTRIBUTION = "The provided documents say:"
"""Without it, a quote entails no statement that begins with "Based on the documents"."""

_OPENING_WORD = re.compile(r"^\w+, ")  # Such as "Yes, ".
_INNER_WORD = re.compile(r"(?<=[\w,] )\w+")
_QUESTION_MARK = re.compile(r"[?？؟][)\]*_]*$")  # A question in quotation marks is a report of one.


class Quote(NamedTuple):
    """A sentence, list item or table row: `passage.text[start:end]`."""

    passage: Passage
    start: int
    end: int
    line: str
    """Worded to be understood alone: an item has its lead-in, and a row its column names."""

    @property
    def text(self) -> str:
        return self.passage.text[self.start : self.end]

    @property
    def is_question(self) -> bool:
        return not self.passage.table and bool(_QUESTION_MARK.search(self.text))


class Grounds(BaseModel):
    """What code and the entailment model find for a statement."""

    quotes: list[Quote]
    has_words: bool
    """The quotes have its figures and names. Support needs this, but it is no support."""
    overlap: float = 0
    """Of the words that it adds to the request, the share that its quotes have."""
    entailment: float | None
    contradiction: float | None

    @property
    def is_enough(self) -> bool:
        """The quotes bear it out, and no language model need be asked."""
        return self.has_words and (self.entailment or 0) >= ENTAILED


class Evidence:
    """Passages for a model to read, and to be held to. Its methods block, so steps call them."""

    def __init__(self, passages: Iterable[Passage]) -> None:
        self.passages = list(passages)

    @cached_property
    def text(self) -> str:
        """Each document under its folder and name, and each passage under its headings."""
        blocks = []
        for source, own in groupby(self.passages, lambda passage: passage.source):
            blocks.append(f"# {'/'.join(PurePath(source).parts[-2:])}")
            for heading, group in groupby(own, lambda passage: passage.label):
                blocks += [f"## {heading}", *(passage.text for passage in group)]
        return "\n".join(blocks)

    @cached_property
    def language(self) -> str:
        return language(self.text)

    def language_to_name(self, request: str) -> str:
        """The name of a request's language, unless that is English.

        A short text is easily taken for a neighbouring language, so a third one in the evidence casts doubt.
        """
        code = language(request)
        if code == "en" or self.language not in (code, "en"):
            return ""
        from babel import Locale

        return str(Locale("en").languages.get(code, ""))

    def keywords(self, text: str) -> set[str]:
        """The stems of any text's words, taken to be in the language of the evidence."""
        return set(keywords(text, self.language))

    def quotes(self) -> list[Quote]:
        """Each sentence, list item and table row."""
        return [
            Quote(passage, one.start, one.end, one.standalone)
            for passage in self.passages
            for one in passage.statements()
        ]

    def messages(self) -> dict[str, list[Passage]]:
        """A mailbox's passages by their mail, such as `message 2`. Another document has the empty name."""
        grouped = groupby(self.passages, lambda each: "".join(re.findall(r"^message \d+", each.part)))
        return {message: list(own) for message, own in grouped}

    def scores(self, query: str, cosines: Sequence[float] = ()) -> list[float]:
        """How much each passage bears on a query, on the reranker's scale. `cosines` may be known already."""
        return relevance(query, self.passages, cosines)

    def excerpt(self, subjects: Sequence[str], most_bytes: int) -> list[Passage]:
        """All of one document if it is short, and else what a search for each subject finds."""
        return excerpt(self.passages, subjects, most_bytes)

    def grounds(self, statement: str, known: str = "", worked: str = "") -> Grounds:
        """What a statement rests on. A figure or name may also be `known`, or be `worked` out."""
        likeliest = _grounds(statement, _quotes_behind(f"{statement} {worked}".strip(), self), known, worked)
        if worked or likeliest.entailment is None or likeliest.is_enough:
            return likeliest
        choices = [[quote] for quote in self._most_alike(statement)] + _with_sentence_before(likeliest.quotes)
        rivals = (_grounds(statement, quotes, known) for quotes in choices)
        return next((rival for rival in rivals if rival.is_enough), likeliest)

    def _most_alike(self, statement: str) -> list[Quote]:
        """The quotes with most of its words. One may bear it out, where the next says the opposite."""
        said = _stems(statement, self.language)
        shared = Counter({quote: len(said & _stems(quote.line, self.language)) for quote in self.quotes()})
        return [quote for quote, count in shared.most_common(MOST_RIVALS) if 2 * count >= len(said)]


def _grounds(statement: str, quotes: list[Quote], known: str, worked: str = "") -> Grounds:
    premise = f"{_as_premise(_asserting(quotes))} {worked}".strip()
    if quotes and language(premise) == "en":
        premise = f"{ATTRIBUTION} {premise}"
    entailed = entailment(statement, premise)
    overlap, has_names = _compare_words(statement, premise, known)
    has_words = has_names and (overlap >= SHARED_WORDS or (entailed or 0) >= ENTAILED)
    has_words |= language(statement) != language(premise)  # Then only figures can be compared.
    return Grounds(
        quotes=quotes,
        has_words=bool(worked) or (has_words and not missing_figures(statement, f"{premise}\n{known}")),
        overlap=overlap,
        entailment=entailed,
        contradiction=contradiction(statement, premise),
    )


def _with_sentence_before(quotes: list[Quote]) -> list[list[Quote]]:
    """The quotes after the sentence before the first, if there is one. It says what "it" or "this" is."""
    if not quotes or quotes[0].passage.table:
        return []
    earlier = [one for one in Evidence([quotes[0].passage]).quotes() if one.end <= quotes[0].start]
    return [[before, *quotes] for before in earlier[-1:]]


def _compare_words(statement: str, premise: str, known: str) -> tuple[float, bool]:
    """Of the words that a statement adds to what is `known`: the premise's share, and if it has the names."""
    code = language(premise)
    added = _stems(_OPENING_WORD.sub("", statement), code) - _stems(known, code)
    unknown = added - _stems(premise, code) - _figures(statement)
    return 1 - len(unknown) / max(1, len(added)), not unknown & _names(statement, code)


def _asserting(quotes: Sequence[Quote]) -> list[Quote]:
    """A question bears nothing out, unless its answer is quoted too."""
    return [quote for quote in quotes if not quote.is_question or _answer_to(quote) in quotes]


def _answer_to(question: Quote) -> Quote | None:
    """The sentence after it. The next item of a list is another matter."""
    passage = question.passage
    for one in passage.statements():
        if one.start >= question.end:
            answer = Quote(passage, one.start, one.end, one.standalone)
            is_apart = one.kind == "item" and "\n" in passage.text[question.end : one.start]
            return None if is_apart or answer.is_question else answer
    return None


def _as_premise(quotes: Sequence[Quote]) -> str:
    return "\n".join(
        f"{heading}: " + " ".join(quote.line for quote in group)
        for heading, group in groupby(quotes, lambda quote: quote.passage.label)
    )


def _quotes_behind(statement: str, evidence: Evidence) -> list[Quote]:
    """The few quotes that a statement is likeliest to rest on. Whether they bear it out is not yet known."""
    if not (quotes := evidence.quotes()):
        return []
    code = evidence.language
    lines = [_stems(quote.line, code) for quote in quotes]
    held = [line | _stems(quote.passage.label, code) for quote, line in zip(quotes, lines, strict=True)]
    counts = Counter(word for own in held for word in own)
    # A word counts for more, the fewer quotes have it.
    missing = {word: math.log(1 + len(quotes) / max(1, counts[word])) for word in _stems(statement, code)}
    total = math.fsum(missing.values()) or 1
    needed = _figures(statement) | _names(statement, code)
    # Of two quotes with the same new words, the one that shares more of the others is the better.
    shared = [len(own & missing.keys()) for own in held]
    order = sorted(range(len(quotes)), key=lambda at: -shared[at])

    def gain(at: int) -> float:
        if chosen and shared[at] == 1 and len(lines[at]) > SHORT_QUOTE and not held[at] & needed:
            return 0
        share = math.fsum(missing[word] for word in held[at] & missing.keys()) / total
        is_near = any(quotes[at].passage == quotes[other].passage for other in chosen)
        return share * (2 if is_near else 1) + LEAST_GAIN * len(held[at] & missing.keys() & needed)

    chosen: list[int] = []
    while len(chosen) < MOST_QUOTES:
        best = max(order, key=gain)
        if chosen and gain(best) < LEAST_GAIN:
            break
        if not chosen and gain(best) < FEW_WORDS:
            cosines = similarities(statement, [quote.line for quote in quotes]) or [0] * len(quotes)
            best = max(range(len(quotes)), key=lambda at: cosines[at] + gain(at))
        chosen.append(best)
        missing = {word: weight for word, weight in missing.items() if word not in held[best]}
    answers = {at + 1 for at in chosen if quotes[at].is_question and _answer_to(quotes[at])}
    first = quotes[chosen[0]].passage
    return [
        quotes[at] for at in sorted({*chosen, *answers}, key=lambda at: (quotes[at].passage != first, at))
    ]


def _names(statement: str, code: str) -> set[str]:
    """The stems of its words with a capital. German gives one to every noun."""
    names = [word for word in _INNER_WORD.findall(statement) if word[0].isupper() and code != "de"]
    return _stems(" ".join(names), code)


def _stems(text: str, code: str) -> set[str]:
    said = {stem(term, code) for term in terms(text) if term not in stop_words(code) and not term.isdecimal()}
    return said | _figures(text)


def _figures(text: str) -> set[str]:
    return {f"{value.normalize():f}" for figure in figures(text) for value in figure.values}
