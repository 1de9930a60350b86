"""The sentences, list items and table rows of a passage, and how they are laid out for the model."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from pydantic import BaseModel

from smallfolk.library import Passage
from smallfolk.text import words

LONGEST_CODE = 12
"""A title such as "A320" is a name up to this length."""

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


class Quote(BaseModel, frozen=True):
    """A sentence, list item or table row: `passage.text[start:end]`."""

    passage: Passage
    start: int
    end: int
    kind: str
    """`sentence`, `item` or `row`."""
    line: str
    """As the model reads it. A row has its column names."""
    lead_in: str = ""
    """The words that introduce an item's list, or the caption of a row's table."""
    cells: tuple[tuple[str, str], ...] = ()
    """A row's column names, each with its value."""
    score: float = 0.0
    """Orders the quotes of one search."""
    relevance: float = 0.0
    """The reranker's logit for its passage."""

    @property
    def text(self) -> str:
        return self.passage.text[self.start : self.end]

    @property
    def key(self) -> tuple[str, int, int]:
        return self.passage.source, self.passage.position, self.start

    @property
    def heading(self) -> str:
        """What stands above it in a prompt."""
        caption = self.lead_in.rstrip(":") if self.kind == "row" else ""
        return ": ".join(filter(None, (label(self.passage), caption)))

    @property
    def in_context(self) -> str:
        """Under its title, headings and lead-in, so that it can be judged alone."""
        return ": ".join(filter(None, (label(self.passage), self.lead_in.rstrip(":"), self.line)))


def quotes_of(passage: Passage) -> list[Quote]:
    return [
        Quote(
            passage=passage,
            start=statement.start,
            end=statement.end,
            kind=statement.kind,
            line=_row_line(statement.cells) or statement.text,
            lead_in=statement.lead_in,
            cells=statement.cells,
        )
        for statement in passage.statements()
    ]


def _row_line(cells: Sequence[tuple[str, str]]) -> str:
    named = [f"{name}: {value}" if name else value for name, value in cells if value]
    if len(named) > 1 and not cells[0][0]:  # The first cell names the row.
        return f"{named[0].rstrip(':')}: {'; '.join(named[1:])}"
    return "; ".join(named)


def label(passage: Passage) -> str:
    """Its title, headings and date. A long title with no word in it, such as a hash, says nothing."""
    title = passage.title
    has_word = any(word.isalpha() for word in words(title.replace("_", " ")))
    is_name = has_word or (len(title) <= LONGEST_CODE and any(map(str.isalpha, title)))
    is_telling = is_name and title not in passage.heading
    return ", ".join(filter(None, (title if is_telling else "", passage.context)))


def numbers(text: str) -> set[str]:
    """The digits of each number, whatever separates its thousands and decimals."""
    return {re.sub(r"\D", "", number) for number in _NUMBER.findall(text)}


def narrowed(quote: Quote, question: str, *, to_calculate: bool) -> Quote:
    """A row with only those of its numbered columns, such as years, that the question names.

    To a small model, 2018 and 2019 look alike, and it copies cells in the order in which they stand.
    So they stand in the question's order, or for a calculation from the oldest to the newest.
    """
    numbers = [{word for word in words(name) if word.isdecimal()} for name, _ in quote.cells[1:]]
    # The 31 of "31 December" in every column tells none of them apart.
    shared = set.intersection(*filter(None, numbers)) if any(numbers) else set()
    asked = [word for word in dict.fromkeys(words(question)) if any(word in own - shared for own in numbers)]
    if len(asked) < (2 if to_calculate else 1):
        return quote
    if to_calculate:
        asked.sort(key=int)
    columns = list(zip(quote.cells[1:], numbers, strict=True))
    named = [cell for number in asked for cell, own in columns if number in own]
    others = [cell for cell, own in columns if not own]
    return quote.model_copy(update={"line": _row_line([quote.cells[0], *dict.fromkeys(named), *others])})


def whole_list(quote: Quote, quotes: Iterable[Quote]) -> list[Quote]:
    """Of these quotes, the list that this one is in or introduces, with its lead-in."""
    near = [other for other in quotes if other.passage == quote.passage]
    if introduced := [other for other in near if _introduces(quote, other)]:
        return [quote, *introduced]
    if quote.kind != "item":
        return []
    lead_in = [other for other in near if _introduces(other, quote)]
    return lead_in + [other for other in near if other.kind == "item" and other.lead_in == quote.lead_in]


def _introduces(quote: Quote, other: Quote) -> bool:
    """Whether it is the lead-in of an item, or a row that only names the rows below it."""
    return other.lead_in != quote.lead_in and other.lead_in.endswith(quote.line)


def best_first(quotes: Iterable[Quote]) -> list[Quote]:
    return sorted(quotes, key=lambda quote: -quote.score)


def distinct(quotes: Iterable[Quote]) -> list[Quote]:
    """Each quote once, where it first stands."""
    first: dict[tuple[str, int, int], Quote] = {}
    for quote in quotes:
        first.setdefault(quote.key, quote)
    return list(first.values())


def as_text(quotes: Sequence[Quote]) -> str:
    """A paragraph for each heading, in which a list item or a row has a line of its own."""
    paragraphs = []
    for heading, group in groupby(quotes, key=lambda quote: quote.heading):
        text, in_prose = f"{heading}:" if heading else "", True
        for quote in group:
            goes_on, in_prose = in_prose and quote.kind == "sentence", quote.kind == "sentence"
            text += (" " if goes_on else "\n") + ("- " if quote.kind == "item" else "") + quote.line
        paragraphs.append(text.lstrip())
    return "\n\n".join(paragraphs)


def numbered(quotes: Sequence[Quote]) -> str:
    """The quotes as numbered lines, under their headings."""
    lines = []
    for heading, group in groupby(enumerate(quotes, 1), key=lambda pair: pair[1].heading):
        lines += [f"# {heading}"] if heading else []
        lines += [f"[{number}] {quote.line}" for number, quote in group]
    return "\n".join(lines)
