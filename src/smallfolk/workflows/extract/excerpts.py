"""What the clerk reads of a document, and where in it a value stands."""

import re
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from pydantic import BaseModel

from smallfolk import UsageError, step
from smallfolk.library import Evidence, Passage, read_passages
from smallfolk.text import Spelling

WHOLE_BYTES = 4000
"""A document of this size, which is about two pages, is read whole."""
BYTES_PER_FIELD = 1500
BYTES_PER_TOKEN = 2  # Few texts take more tokens than this allows for.
_PIECE = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d]+|[^\s,]")
_LETTER = r"[^\W\d\u2e80-\U0010ffff]"  # Chinese and Japanese have no spaces between their words.


class Quote(NamedTuple):
    words: str
    """Those that were looked for, as the document spells them. If it lacks them, the rest is empty."""
    after: str = ""
    text: str = ""
    """The sentences or rows that hold them."""
    place: str = ""
    context: str = ""
    """Their headings, and what else a table row or list item needs to be understood."""


class Excerpt(BaseModel):
    source: str
    message: str = ""
    """In a mailbox, such as `message 2`."""
    passages: list[Passage] = []
    is_whole: bool = True
    problem: str | None = None
    spelling: Spelling = Spelling()
    usual: Spelling = Spelling()
    """That of all the documents together."""

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.passages)

    @cached_property
    def text(self) -> str:
        sections = groupby(self.passages, lambda passage: passage.heading)
        lines = (line for heading, under in sections for line in (heading, *(each.text for each in under)))
        return "\n".join(filter(None, lines))

    def find(self, words: str, about: str) -> Quote:
        """Where these words stand. Of several places, the one whose line says most about the subject."""
        quotes = [_quote(p, *found.span()) for p in self.passages for found in occurrences(words, p.text)]
        for heading, place in ((passage.heading, passage.place) for passage in self.passages):
            quotes += [Quote(found[0], "", heading, place, heading) for found in occurrences(words, heading)]
        if words.isdigit() and len(words) < 3:  # It may stand anywhere by chance, as in "1/4" or "4. Stir".
            quotes = [quote for quote in quotes if self._bearing(quote, about)]
        return max(quotes or [Quote(words)], key=lambda quote: self._bearing(quote, about))

    def closest(self, about: str) -> Quote:
        """The sentence or row that says most about a subject."""
        quotes = [_quote(each.passage, each.start, each.end) for each in self.evidence.quotes()]
        return max(quotes, key=lambda quote: self._bearing(quote, about))

    def _bearing(self, quote: Quote, about: str) -> int:
        return len(self.evidence.keywords(about) & self.evidence.keywords(quote.context))


def occurrences(words: str, text: str) -> list[re.Match[str]]:
    """Where the words stand whole in the text, whatever their spacing, commas and letter case."""
    for wanted in (words.strip(), words.strip().strip("\"'“”*").removesuffix(".")):
        if not re.search(r"\w", wanted):
            continue
        pattern = r"(?:\s|,(?!\d))*".join(map(re.escape, _PIECE.findall(wanted)))
        before = r"(?<!\d)(?<!\d[.,])" if wanted[0].isdigit() else f"(?<!{_LETTER})" * wanted[0].isalpha()
        after = r"(?![.,]?\d)" if wanted[-1].isdigit() else f"(?!{_LETTER})" * wanted[-1].isalpha()
        if found := list(re.finditer(before + pattern + after, text, re.IGNORECASE)):
            return found
    return []


def _quote(passage: Passage, first: int, last: int) -> Quote:
    touched = [each for each in passage.statements() if each.start < last and first < each.end]
    start = min([first, *(each.start for each in touched)])
    end = max([last, *(each.end for each in touched)])
    words = " ".join(passage.text[first:last].split())
    context = " ".join([passage.heading, *(each.standalone for each in touched)])
    return Quote(words, passage.text[last:end], passage.text[start:end], passage.place_at(start), context)


@step
def read_excerpts(source: str, subjects: list[str], room: int, has_list: bool) -> list[Excerpt]:
    """One for a document, or one for each mail in a mailbox. `room` is the model's, in tokens."""
    try:
        passages = read_passages(source)
    except UsageError as error:
        problem = str(error).removeprefix(f"Cannot read {source}: ").rstrip(".")
        return [Excerpt(source=source, problem=problem)]
    budget = BYTES_PER_TOKEN * room
    if not has_list:  # A list's items may be anywhere.
        budget = min(budget, max(WHOLE_BYTES, BYTES_PER_FIELD * len(subjects)))
    found = []
    for message, own in Evidence(passages).messages().items():
        chosen = Evidence(own).excerpt(subjects, budget)
        # Front matter and a file's properties give a title that is in no passage.
        title = Passage(source=source, text=f"title: {chosen[0].heading if message else chosen[0].title}")
        is_whole = len(chosen) == len(own)
        found.append(Excerpt(source=source, message=message, passages=[title, *chosen], is_whole=is_whole))
    return found
