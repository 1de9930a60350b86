"""A passage of a document, and the sentences and table rows in it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from smallfolk.text.splitting import sentence_spans

HEADING_SEPARATOR = " > "
_LIST_MARKER = re.compile(r" *(?:-|\(?(?:\d{1,3}|[a-zA-Z]|[ivx]+)[.)]|\d{1,2}(?:\.\d{1,2})+\.?(?= [A-Z])) ")


def row_text(cells: Sequence[str]) -> str:
    """A table row as it stands in a passage. An empty cell is a dash, so that it keeps its place."""
    return " | ".join(cell or "–" for cell in cells)


def names_rows_below(cells: Sequence[str]) -> bool:
    """Whether a row is a heading inside its table, such as `Current assets:`."""
    return cells[0].endswith(":") and not any(cells[1:]) and len(cells) > 2


class Table(BaseModel, frozen=True):
    """The rows of a table that one passage holds."""

    caption: str = ""
    columns: tuple[str, ...] = ()
    """Empty if the table has no header row."""
    rows: tuple[tuple[str, ...], ...]

    def lines(self) -> list[str]:
        """The caption, the column names, and a line for each row."""
        above = [line for line in (self.caption, row_text(self.columns)) if line]
        return above + [row_text(row) for row in self.rows]


@dataclass(frozen=True)
class Statement:
    """A sentence, list item or table row: the least that can be quoted."""

    kind: Literal["sentence", "item", "row"]
    text: str
    """Equal to `passage.text[start:end]`."""
    start: int
    end: int
    lead_in: str = ""
    """The line that introduces an item's list, or the caption of a row's table."""
    cells: tuple[tuple[str, str], ...] = ()
    """A row's column names, each with its value. Either may be empty."""

    @property
    def standalone(self) -> str:
        """Worded to be understood alone: `Fares: Route: Skerry; Child: 6`. It is no quote."""
        named = [f"{name}: {value or '–'}" if name else value for name, value in self.cells]
        label = named.pop(0) if len(named) > 1 and not self.cells[0][0] else ""
        text = "; ".join(filter(None, named)) or self.text
        if label and any(named):
            text = f"{label.rstrip(':')}: {text}"
        return f"{self.lead_in.rstrip(':.')}: {text}" if self.lead_in else text


class Passage(BaseModel, frozen=True):
    """A piece of a document, word for word: either prose and lists, or rows of one table."""

    source: str
    """The file's absolute path, or the page's address."""
    title: str = ""
    heading: str = ""
    """The whole path of headings above it, as `Pets > Biscuit > Tablets`. It is no part of `text`."""
    date: str = ""
    """`2024-03-05` or `2024-03`, where a heading, the front matter, a mail header or the file name says."""
    text: str
    """Plain text. A newline is a line break that a reader sees, and a blank line parts paragraphs."""
    table: Table | None = None
    """If it is a table, what `text` shows."""
    position: int = 0
    """Its place among the document's passages, from 0."""
    page: int | None = None
    part: str = ""
    """In a document without pages: `slide 3`, `sheet Fares`, `cell 7`, `message 2` or `section 4`."""
    line: int | None = None
    """The line of the file on which it starts; in a Word file the paragraph, and in a sheet the row."""
    line_starts: tuple[tuple[int, int], ...] = ()
    """Each offset in `text` at which another such line starts, with that line's number."""

    @property
    def context(self) -> str:
        """Its headings and date, to be shown with a quote."""
        return ", ".join(filter(None, (self.heading, self.date)))

    @property
    def label(self) -> str:
        """Its title, headings and date."""
        return ", ".join(filter(None, ("" if self.title in self.heading else self.title, self.context)))

    @property
    def labelled(self) -> str:
        """Its text under its label, which its own words seldom repeat."""
        return f"{self.label}: {self.text}" if self.label else self.text

    @property
    def place(self) -> str:
        """Where a reader finds it: `page 3`, `slide 2`, `sheet Fares, row 4`, `line 40`, or nothing."""
        return self.place_at(0)

    def line_at(self, offset: int) -> int | None:
        """The line, paragraph or row that holds this offset of `text`."""
        return next((line for start, line in reversed(self.line_starts) if start <= offset), self.line)

    def place_at(self, offset: int) -> str:
        """The place of a quote that starts at this offset of `text`."""
        if self.part.startswith("sheet "):
            unit = "row"
        elif self.source.lower().endswith((".docx", ".odt")):
            unit = "paragraph"
        else:
            unit = "line"
        line = self.line_at(offset)
        within = f"page {self.page}" if self.page else f"{unit} {line}" if line else ""
        return ", ".join(filter(None, (self.part, within)))

    def statements(self) -> list[Statement]:
        """Its sentences and list items, or its rows, in order."""
        return list(_rows(self.table) if self.table else _sentences(self.text))


def _rows(table: Table) -> Iterator[Statement]:
    lines = table.lines()
    above = len(lines) - len(table.rows)
    start = sum(len(line) + 1 for line in lines[:above])
    lead_in = table.caption
    for line, row in zip(lines[above:], table.rows, strict=True):
        if not any(row[1:]):
            lead_in = table.caption
        cells = tuple(zip(table.columns or [""] * len(row), row, strict=True))
        yield Statement("row", line, start, start + len(line), lead_in, cells)
        if names_rows_below(row):
            lead_in = f"{table.caption.rstrip(':.')}: {row[0]}" if table.caption else row[0]
        start += len(line) + 1


def _sentences(text: str) -> Iterator[Statement]:
    lead_ins: dict[int, str] = {}  # The latest statement at each indent. Prose has the indent -1.
    for line in re.finditer(r".+", text):
        marker = _LIST_MARKER.match(line[0])
        indent = len(line[0]) - len(line[0].lstrip()) if marker else -1
        lead_ins = {outer: words for outer, words in lead_ins.items() if outer < indent}
        lead_in = lead_ins[max(lead_ins)] if lead_ins else ""
        offset = line.start() + (marker.end() if marker else 0)
        spans = [(offset + start, offset + end) for start, end in sentence_spans(text[offset : line.end()])]
        if spans and marker and marker[0].strip() != "-":  # A number is a part of what is quoted.
            spans[0] = line.start() + indent, spans[0][1]
        for start, end in spans:
            yield Statement("item" if marker else "sentence", text[start:end], start, end, lead_in)
            lead_ins[indent] = text[start:end]
