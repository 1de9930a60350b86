"""Passages as the model reads them, and the sentences and table rows in them that a statement rests on."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import PurePath
from typing import NamedTuple

from pydantic import BaseModel

from smallfolk.library.checking.figures import figures, missing_figures
from smallfolk.library.embeddings import similarities
from smallfolk.library.helpers.scoring import contradiction, entailment
from smallfolk.library.languages import language
from smallfolk.library.passages import Passage
from smallfolk.library.search_terms import terms
from smallfolk.runs import tell
from smallfolk.text import stem, stop_words

MOST_QUOTES = 6
LEAST_GAIN = 0.15
"""A further quote must have this share of a statement's words, or one of its figures."""
FEW_WORDS = 0.35
"""If no quote has this share of a statement's words, it is matched by its meaning."""
ENTAILED = 0.9
SHARED_WORDS = 0.33
"""Unless they entail it, a statement's quotes must have this share of its words."""

_OPENING_WORD = re.compile(r"^\w+, ")  # Such as "Yes, ".
_INNER_WORD = re.compile(r"(?<=[\w,] )\w+")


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


class Grounds(BaseModel):
    """What code and the entailment model find for a statement."""

    quotes: list[Quote]
    has_words: bool
    """The quotes have its figures and names. Support needs this, but it is no support."""
    entailment: float | None
    contradiction: float | None


def grounds(statement: str, passages: Sequence[Passage], known: str = "", worked: str = "") -> Grounds:
    """A figure or name may also come from what is `known`, such as the request, or be `worked` out."""
    quotes = _quotes_behind(f"{statement} {worked}".strip(), passages)
    premise = f"{_as_premise(quotes)} {worked}".strip()
    entailed = entailment(statement, premise, tell)
    share = 0 if (entailed or 0) >= ENTAILED else SHARED_WORDS
    return Grounds(
        quotes=quotes,
        has_words=bool(worked) or _has_words_of(statement, premise, known, share),
        entailment=entailed,
        contradiction=contradiction(statement, premise, tell),
    )


def label(passage: Passage) -> str:
    """Its title, headings and date."""
    return ", ".join(
        filter(None, ("" if passage.title in passage.heading else passage.title, passage.context))
    )


def as_text(passages: Sequence[Passage]) -> str:
    """Each document under its folder and name, and each passage under its headings."""
    blocks = []
    for source, own in groupby(passages, lambda passage: passage.source):
        blocks.append(f"# {'/'.join(PurePath(source).parts[-2:])}")
        for heading, group in groupby(own, label):
            blocks += [f"## {heading}", *(passage.text for passage in group)]
    return "\n".join(blocks)


def _as_premise(quotes: Sequence[Quote]) -> str:
    return "\n".join(
        f"{heading}: " + " ".join(quote.line for quote in group)
        for heading, group in groupby(quotes, lambda quote: label(quote.passage))
    )


def _quotes_behind(statement: str, passages: Sequence[Passage]) -> list[Quote]:
    """The few quotes that a statement is likeliest to rest on. Whether they bear it out is not yet known."""
    quotes = [
        Quote(passage, one.start, one.end, one.standalone)
        for passage in passages
        for one in passage.statements()
    ]
    if not quotes:
        return []
    code = language(as_text(passages))
    lines = [_stems(quote.line, code) for quote in quotes]
    held = [line | _stems(label(quote.passage), code) for quote, line in zip(quotes, lines, strict=True)]
    counts = Counter(word for own in held for word in own)
    # A word counts for more, the fewer quotes have it.
    missing = {word: math.log(1 + len(quotes) / max(1, counts[word])) for word in _stems(statement, code)}
    total = math.fsum(missing.values()) or 1
    wanted_figures = _figures(statement)

    def gain(at: int) -> float:
        share = math.fsum(missing[word] for word in held[at] & missing.keys()) / total
        is_near = any(quotes[at].passage == quotes[other].passage for other in chosen)
        return share * (2 if is_near else 1) + LEAST_GAIN * len(held[at] & missing.keys() & wanted_figures)

    chosen: list[int] = []
    while len(chosen) < MOST_QUOTES:
        best = max(range(len(quotes)), key=gain)
        if chosen and gain(best) < LEAST_GAIN:
            break
        if not chosen and gain(best) < FEW_WORDS:
            cosines = similarities(statement, [quote.line for quote in quotes], tell) or [0] * len(quotes)
            best = max(range(len(quotes)), key=lambda at: cosines[at] + gain(at))
        chosen.append(best)
        missing = {word: weight for word, weight in missing.items() if word not in held[best]}
    return [
        quotes[at]
        for at in sorted(chosen, key=lambda at: (quotes[at].passage != quotes[chosen[0]].passage, at))
    ]


def _has_words_of(statement: str, premise: str, request: str, share: float) -> bool:
    """Whether a premise has a statement's figures and names, and this share of the words that are new in it.

    Between two languages, only figures can be compared.
    """
    known, code = f"{premise}\n{request}", language(premise)
    if missing_figures(statement, known):
        return False
    if language(statement) != code:
        return True
    added = _stems(_OPENING_WORD.sub("", statement), code) - _stems(request, code)
    unknown = added - _stems(premise, code) - _figures(statement)
    # German gives every noun a capital.
    names = [word for word in _INNER_WORD.findall(statement) if word[0].isupper() and code != "de"]
    return len(unknown) <= len(added) * (1 - share) and not unknown & _stems(" ".join(names), code)


def _stems(text: str, code: str) -> set[str]:
    said = {stem(term, code) for term in terms(text) if term not in stop_words(code) and not term.isdecimal()}
    return said | _figures(text)


def _figures(text: str) -> set[str]:
    return {f"{value.normalize():f}" for figure in figures(text) for value in figure.values}
