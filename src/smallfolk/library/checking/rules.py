"""The ways in which a paraphrase can differ from its quote that code sees more surely than any model."""

import re
from decimal import Decimal
from typing import NamedTuple

from smallfolk.library.checking.wording import COMMON, is_english, plain, share, stem, terms, word_set
from smallfolk.text.sentences import words

OWN_WORDS = 0.35
"""The share of a paraphrase's telling words that may be its own."""

LONG_CLAIM = 18
"""The entailment model learned from short claims. In one of more words, it misses parts that swap places."""

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_PLACES = "first second third fourth fifth sixth seventh eighth ninth tenth"
_SPELLED = {
    **{word: str(n) for n, word in enumerate(_SMALL.split())},
    **{word: str(n * 10) for n, word in enumerate(_TENS.split(), 2)},
    **{word: f"{n}th" for n, word in enumerate(_PLACES.split(), 1)},
    **{word: word for word in word_set("half twice double triple dozen dozens hundreds thousands millions")},
}
_BOUNDS = {
    "more": "more than|over|above|at least|exceeding",
    "less": "less than|fewer than|under|below|at most|up to|nearly|almost|as many as|as much as",
}
_UNITS = """% hundred thousand million billion trillion bn second minute hour day week month year decade
    century mg g kg gram kilogram ton tonne lb pound ounce ml l litre liter gallon mm cm m km metre meter
    kilometre kilometer mile foot feet inch acre hectare kb mb gb tb °c °f am pm bc dollar euro cent"""
_NUMBER = re.compile(
    rf"(?:\b(?:(?P<more>{_BOUNDS['more']})|(?P<less>{_BOUNDS['less']})) )?(?P<sign>(?<!\S)[-−])?"
    r"(?:(?P<money>[$€£¥]) ?)?(?:(?P<digits>\d+(?:,\d{3})*(?:\.\d+)?)(?P<place>st|nd|rd|th)?"
    rf"|\b(?!one of)(?P<word>{'|'.join(_SPELLED)})\b)"
    rf"(?:[ -]?(?P<unit>{'|'.join(_UNITS.split())})s?(?!\w))?"
)
_NEGATION = re.compile(
    r"n['’]t\b|\b(?:not(?! only)|no(?!\. ?\d)|never|none|nobody|nothing|nowhere|neither|cannot|without|unable"
    r"|hardly|(?:fail|refus|reject)(?:e|s|es|ed|ing)?|den(?:y|ies|ied|ying)|false(?:ly)?|wrongly|untrue|myth)\b",
    re.IGNORECASE,
)
# One more item in a list, or one sweeping word, is what the entailment model most often lets through.
_ADDITION = re.compile(
    r"\b(?:and|or|including|such as) (?:the |an? )?(\w+)"
    r"|\b(spring|summer|autumn|winter|today|yesterday|tomorrow|currently|recently|always|every\w*|entire\w*"
    r"|main\w*|primar\w+|\w{3,}est)\b"
)
_LIMITS = word_set("some many few several often sometimes usually mostly partly")
_QUALIFIERS = {
    "a doubt": r"may|might|could|would|[Pp]erhaps|possibl[ey]|probabl[ey]|(?:un)?likely|alleg\w+|reportedly"
    r"|supposedly|rumou?r\w*|suspect\w*|accus\w+|seem\w*|estimat\w+",
    "a plan": r"will|plan(?:s|ned|ning)? to|expect\w*|propos\w+|intend\w*|hop(?:es?|ed|ing) to"
    r"|aim(?:s|ed)? to",
    "a condition": r"[Ii]f|[Uu]nless|[Ee]xcept|provided that|only (?:when|after|for)",
    "who says so": r"sa(?:id|ys?)|told|[Aa]ccording to|report(?:s|ed)(?: \w+){0,3} that",
    "a belief": r"claim(?:s|ed)|argu(?:es?|ed)|believ\w+|thinks?|thought|blam(?:es?|ed|ing)|suggest\w*",
}


class Number(NamedTuple):
    value: str
    unit: str
    bound: str


def objection(claim: str, quote: str) -> str | None:
    """Why `claim` cannot stand for `quote`, or None if code finds no reason."""
    if not (is_english(claim) and is_english(quote)):
        return "only English paraphrases can be checked"
    given, quoted = numbers(claim), numbers(quote)
    # Numbers that the quote keeps apart, or has in another order, may belong to other things.
    if given and not any(given == quoted[at : at + len(given)] for at in range(len(quoted))):
        return "their numbers differ"
    said = [stem(word) for word in words(plain(quote))]
    for name in names(claim):
        if stem(name.casefold()) not in said:
            return f"the quote does not name {name}"
    if len(_NEGATION.findall(claim)) != len(_NEGATION.findall(quote)):
        return "their negations differ"
    for what in _QUALIFIERS:
        if _has(what, quote) and not _has(what, claim):
            return f"it leaves out {what}"
    if lost := sorted(_LIMITS & {*words(quote)} - {*words(claim)}):
        return f'it leaves out "{lost[0]}"'
    added = [word for word in map("".join, _ADDITION.findall(claim)) if not terms(word) <= terms(quote)]
    added += [word for word in ("all", "only") if word in words(claim) and word not in words(quote)]
    if added:
        return f'it adds "{added[0]}"'
    if len(claim.split()) > LONG_CLAIM and not _keeps_order(claim, said):
        return "it rearranges a long sentence"
    if re.search(r"\b(\w{3,}) \1\b", claim):
        return "it stutters"
    if share(terms(claim), terms(quote)) < 1 - OWN_WORDS:
        return "too many of its words are not in the quote"
    return None


def is_qualified(text: str) -> bool:
    """Whether it denies, doubts or sets a condition, so that a part of it could mislead."""
    return bool(_NEGATION.search(text)) or any(
        _has(what, text) for what in ("a doubt", "a condition", "a belief")
    )


def is_opinion(text: str) -> bool:
    return _has("a belief", text)


def _keeps_order(claim: str, said: list[str]) -> bool:
    rest = iter(said)
    shared = [stem(word) for word in words(plain(claim)) if word not in COMMON and stem(word) in said]
    return all(word in rest for word in shared)


def _has(qualifier: str, text: str) -> bool:
    return bool(re.search(rf"\b(?:{_QUALIFIERS[qualifier]})\b", text))


def numbers(text: str) -> list[Number]:
    """Each number however it is spelled, with its unit and any "more than" or "up to"."""
    found = []
    for match in _NUMBER.finditer(re.sub(r"per ?cent\b", "%", " ".join(text.casefold().split()))):
        if match["digits"]:
            value = f"{Decimal(match['digits'].replace(',', '')):f}" + ("th" if match["place"] else "")
        else:
            value = _SPELLED[match["word"]]
        bound = "more" if match["more"] else "less" if match["less"] else ""
        unit = (match["money"] or "") + (match["unit"] or "")
        found.append(Number(("-" if match["sign"] else "") + value, unit, bound))
    return found


def names(text: str) -> list[str]:
    """The capitalised words. The first word of a sentence may be a name, so it counts unless it is common."""
    return [
        word
        for word in re.findall(r"[^\W\d_]+", plain(text))
        if not word.islower()
        and (word.casefold() not in COMMON or (word.isupper() and len(word) > 1))
        and word.casefold() not in _SPELLED
    ]
