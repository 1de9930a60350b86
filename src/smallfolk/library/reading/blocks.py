"""The one structure that every format is read into: headings, paragraphs, list items and tables."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from smallfolk.errors import UsageError

GUESSED_LEVEL = 7  # A line that only looks like a heading ranks below the six marked levels.


class Unreadable(UsageError):
    """A document cannot be read. The text is the reason, without the document's name."""


class Place(NamedTuple):
    """The fields of `Passage` with these names."""

    line: int | None = None
    page: int | None = None
    part: str = ""


NOWHERE = Place()


@dataclass(slots=True)
class Heading:
    """Starts a section, which lasts until a heading of the same or a lower level. It may have no text."""

    text: str
    level: int
    place: Place = NOWHERE
    date: str = ""


@dataclass(slots=True)
class Paragraph:
    text: str
    place: Place = NOWHERE
    line_starts: tuple[tuple[int, int], ...] = ()
    """Each offset at which another line of the file starts, with that line's number."""
    is_item: bool = False
    """An item of a list. Its text starts with its indent and its bullet or number."""


@dataclass(slots=True)
class Row:
    cells: list[str]
    """The text of a merged cell stands in each place that the cell covers."""
    place: Place = NOWHERE


@dataclass(slots=True)
class Grid:
    """A table as a reader found it, with any title and header among its rows."""

    rows: list[Row]
    caption: str = ""
    header_rows: int = 0
    """How many rows the file marks as the header. With none, their look decides."""
    has_labels: bool = False
    """The file marks the first cell of each row as its name, and no row as the header."""


Block = Heading | Paragraph | Grid


@dataclass
class Document:
    blocks: list[Block]
    title: str = ""
    date: str = ""
    problems: list[str] = field(default_factory=list)
    """What could not be read, or may be read wrongly."""
    left_out: Counter[str] = field(default_factory=Counter)
    """How many things of each kind are never read, such as `comment` or `hidden row`."""
    decimal: Literal[".", "local"] | None = "local"
    """The decimal mark of a table whose own numbers do not show it. `local` is that of its language."""
    exact: dict[tuple[Place, str], float] = field(default_factory=dict)
    """The numbers that a sheet shows rounded, by their row and what is shown."""

    def take_in(self, other: "Document", part: str) -> None:
        """Add an attached or inserted document at the end."""
        self.blocks += in_part(other.blocks, part)
        self.problems += [f"{part}: {problem}" for problem in other.problems]
        self.left_out += other.left_out


def in_part(blocks: list[Block], part: str) -> list[Block]:
    """Place the blocks in a slide, message or chapter, whose lines a person does not see."""
    for block in blocks:
        placed: list[Row] | list[Heading | Paragraph] = block.rows if isinstance(block, Grid) else [block]
        for each in placed:
            each.place = Place(page=each.place.page, part=part)
        if isinstance(block, Paragraph):
            block.line_starts = ()
    return blocks
