"""A document's tables with real numbers and dates in them, so that a query can run on every row."""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from typing import Literal, NamedTuple

from pydantic import BaseModel

from smallfolk.library.languages import language
from smallfolk.library.reading.blocks import Document, Grid, Row
from smallfolk.library.reading.sections import Section
from smallfolk.library.reading.tables import NamedRows, interpret
from smallfolk.text.values import (
    DATES,
    AmbiguousError,
    Mark,
    day_first_in,
    decimal_mark,
    parse_date,
    parse_number,
    parse_time,
)

Value = str | float | bytes | None
"""Bytes are a cell that is no number, since SQLite would make one of a text such as "1.200"."""
SAMPLE = 300
"""So many of a column's different values decide its type."""
MOST_READABLE = 0.6
FEW_ROWS = 30
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?")
_CODE = re.compile(r"0\d+|\d{16,}")  # A postcode or a card's number is no amount.
_UNIT = re.compile(r"(?<=\d) [^\W\d]{1,5}\.?$")


class Column(BaseModel, frozen=True):
    name: str
    kind: Literal["text", "number", "date"] = "text"
    day_first: bool | None = None
    """Whether its dates have the day first, if they show it."""


class Outline(BaseModel, frozen=True):
    """What is known of a table without its rows."""

    source: str
    heading: str
    caption: str
    columns: tuple[Column, ...]
    size: int
    first_row: tuple[str, ...]
    totals: dict[int, str]
    """The rows that may be totals of others, by their number from 1, each with its words."""


class TypedTable(NamedTuple):
    outline: Outline
    data: bytes
    """An SQLite database. `typed` has the values, and `shown` each row's place and its cells as written."""


def typed_tables(document: Document, sections: Iterable[Section], source: str) -> Iterator[TypedTable]:
    """A few rows under an incomplete header are left out: they are a layout, and no list of records."""
    for section in sections:
        grids = (block for block in section.blocks if isinstance(block, Grid))
        for table in (part for grid in grids for part in interpret(grid) if isinstance(part, NamedRows)):
            if len(table.rows) >= (1 if table.columns and all(table.columns) else FEW_ROWS):
                yield _typed(table, document, source, section.heading)


def _typed(table: NamedRows, document: Document, source: str, heading: str) -> TypedTable:
    rows = table.rows
    sample = [cell for row in rows[:SAMPLE] for cell in row.cells]
    mark = decimal_mark(sample, _assumed_mark(document, sample))
    columns, values = [], []
    for at, name in enumerate(table.columns or [""] * len(rows[0].cells)):
        column, read = _reader(name or f"column {at + 1}", [row.cells[at] for row in rows], mark)
        exact = document.exact if column.kind == "number" else {}
        columns.append(column)
        values.append([exact.get((row.place, row.cells[at])) or read(row.cells[at]) for row in rows])
    amounts = [own for column, own in zip(columns, values, strict=True) if column.kind == "number"]
    outline = Outline(
        source=source,
        heading=heading,
        caption=table.caption,
        columns=tuple(columns),
        size=len(rows),
        first_row=tuple(rows[0].cells),
        totals={at + 1: _words(rows[at]) for at in sorted(_possible_totals(rows, amounts))},
    )
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("PRAGMA page_size = 1024")
        db.execute(f"CREATE TABLE typed ({', '.join(f'c{at}' for at in range(len(columns)))})")
        db.executemany(
            f"INSERT INTO typed VALUES ({', '.join('?' * len(columns))})", zip(*values, strict=True)
        )
        db.execute("CREATE TABLE shown (cells, line, page, part)")
        shown = ((json.dumps(row.cells, ensure_ascii=False), *row.place) for row in rows)
        db.executemany("INSERT INTO shown VALUES (?, ?, ?, ?)", shown)
        db.commit()
        return TypedTable(outline, db.serialize())


def _assumed_mark(document: Document, cells: Sequence[str]) -> Mark:
    """In a German text, "1.200" is 1200. "1,200" stays open, since Spain and Mexico read it differently."""
    if document.decimal != "local":
        return document.decimal
    if not (ambiguous := [cell for cell in cells if _readings(_UNIT.sub("", cell)) > 1]):
        return "."
    from babel import localedata, numbers

    code = language(" ".join(block.text for block in document.blocks if not isinstance(block, Grid)))
    if not localedata.exists(code) or numbers.get_decimal_symbol(code) != ",":
        return "."
    return None if any("," in cell for cell in ambiguous) else ","


def _readings(cell: str) -> int:
    """How many numbers a cell may be."""
    try:
        parse_number(cell)
    except ValueError as error:
        return len(error.readings) if isinstance(error, AmbiguousError) else 0
    return 1


def _reader(name: str, cells: list[str], mark: Mark) -> tuple[Column, Callable[[str], Value]]:
    """A column's type, and how to read its cells. One that cannot be read stays as it was written."""
    different = [cell for cell in dict.fromkeys(cells) if cell]
    sample = different[:: len(different) // SAMPLE + 1]
    if _most(sample, lambda cell: _date_in(cell) is not None):
        day_first = day_first_in(" ".join(sample))
        column = Column(name=name, kind="date", day_first=day_first)
        return column, lambda cell: iso_date(cell, day_first) or cell or None

    unit, _ = Counter("".join(_UNIT.findall(cell)) for cell in sample or [""]).most_common(1)[0]
    mark = decimal_mark((cell.removesuffix(unit) for cell in sample), mark)

    def number(cell: str) -> Value:
        if mark == "." and _PLAIN_NUMBER.fullmatch(cell):
            return float(cell)
        with suppress(ValueError):
            return float(parse_number(cell.removesuffix(unit), mark))
        return cell.encode() or None

    has_codes = any(map(_CODE.fullmatch, sample))
    if not has_codes and _most(sample, lambda cell: _readings(cell.removesuffix(unit)) > 0):
        return Column(name=name, kind="number"), number
    return Column(name=name), lambda cell: cell or None


def _most(cells: Sequence[str], has: Callable[[str], bool]) -> bool:
    """Words such as "n/a" may stand among a few values, so only several of them count against a type."""
    count = sum(map(has, cells))
    return count > 0 and count >= MOST_READABLE * (len(cells) - 1)


def _date_in(cell: str) -> re.Match[str] | None:
    """The date that a cell starts with, where at most a time follows."""
    found = next(filter(None, (form.match(cell) for form in DATES)), None)
    return found if found and re.match(r"$|[ T,]+\d\d?:\d\d", cell[found.end() :]) else None


def iso_date(cell: str, day_first: bool | None) -> str | None:
    """As `2024-03-05`, or `2024-03-05 14:30:00`. None if it is no date, or could be two."""
    if not (found := _date_in(cell)) or not (day := _iso_day(found[0], day_first)):
        return None
    with suppress(ValueError):
        clock = cell[found.end() :].lstrip(" T,")
        return f"{day} {parse_time(clock):%H:%M:%S}" if clock else day
    return None


@lru_cache(maxsize=20_000)
def _iso_day(text: str, day_first: bool | None) -> str | None:
    with suppress(ValueError):
        return parse_date(text, day_first).isoformat()
    return None


def _possible_totals(rows: Sequence[Row], amounts: Sequence[list[Value]]) -> set[int]:
    """Rows with the sums of those above them. With gaps, one sum will do, or to be the first or last row."""
    if not amounts or len(rows) < 3:
        return set()
    sums = Counter(at for values in amounts for at in _sums(values))

    def has_gaps(at: int) -> bool:
        return sum(map(bool, rows[at].cells)) < sum(map(bool, rows[at - 1 if at else 1].cells))

    return {at for at in (0, *sums, len(rows) - 1) if sums[at] > len(amounts) / 2 or has_gaps(at)}


def _sums(values: Sequence[Value]) -> Iterator[int]:
    everything = parts = section = 0.0
    count = 0
    for at, value in enumerate(values):
        if not isinstance(value, float):
            continue
        sums = (everything, parts, section) if count > 1 else (everything, parts) if at > 1 else ()
        if value and any(abs(value - one) < min(0.011, abs(value) / 1000) for one in sums):
            yield at
            section, count = 0, 0
        else:
            parts, section, count = parts + value, section + value, count + 1
        everything += value


def _words(row: Row) -> str:
    return ", ".join(cell for cell in dict.fromkeys(row.cells) if cell and not _readings(cell))
