"""The records of a JSON Lines, CSV or Excel file, as people really save them."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from smallfolk.errors import UsageError
from smallfolk.text.delimited import SEPARATORS, Line, separator_of, split_rows
from smallfolk.text.files import read_text

MAX_BYTES = 100_000_000
_NO_SEPARATOR = "\x1f"
_HEADER_WITHIN = 30


@dataclass(frozen=True)
class Record:
    line: int
    cells: dict[str, Any] = field(default_factory=dict)
    problem: str | None = None


@dataclass(frozen=True)
class Table:
    records: Iterator[Record]
    separator: str = ""


def plain(name: str) -> str:
    """A column's name as a parameter would have it: `Max tokens` and `--max-tokens` are `max_tokens`."""
    return re.sub(r"[\s_-]+", "_", name.casefold()).strip("_")


def read_table(path: Path, names: Collection[str]) -> Table:
    """A column that is one of `names`, however it is spelled, gets that name."""
    known = {plain(name): name for name in names}
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _workbook(path, known)
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise UsageError(f"{path} cannot be read. Save it as .xlsx or .csv.")
    text = read_text(path, max_bytes=MAX_BYTES)
    if text.lstrip().startswith("```"):  # Pasted from a chat. The lines keep their numbers.
        text = re.sub(r"```.*", "", text, count=1).rstrip().removesuffix("```")
    if not (start := text.lstrip()[:100]):
        raise UsageError(f"{path} is empty. Give it one row for each run.")
    if re.match(r"\[\s*\{", start):
        raise UsageError(f"{path} is one JSON list. Write one object a line, with no commas between them.")
    if start[0] == "{" or path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        return Table(_json_lines(text.split("\n"), known))
    return _csv(path, text, known)


def _json_lines(lines: list[str], known: dict[str, str]) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            value = from_json(line.strip(), allow_inf_nan=False)
        except ValueError as error:
            yield Record(number, problem=f"it is not JSON: {str(error).replace('line 1 ', '')}")
            continue
        if not isinstance(value, dict):
            yield Record(number, problem='it is not an object, such as {"name": "value"}')
            continue
        cells = {known.get(plain(name)) or str(name): cell for name, cell in value.items()}
        yield Record(number, cells, "it names a parameter twice" if len(cells) < len(value) else None)


def _workbook(path: Path, known: dict[str, str]) -> Table:
    """The sheet whose header names the most known columns."""
    sheets = _sheets(path)
    fits = {name: _best_fit(rows, known) for name, rows in sheets.items()}
    name, *others = [name for name in fits if fits[name] == max(fits.values()) > 0] or [""]
    header = _header(path, sheets.get(name, []), known)
    if others:
        raise UsageError(f'{path} has rows in the sheets "{name}" and "{others[0]}". Hide all but one.')
    rows = [row for row in sheets[name] if row.number > header.number]
    # Unlike in a CSV file, a cell beyond the header cannot be a part of its neighbour.
    unnamed = [""] * (max((len(row.cells) for row in rows), default=0) - len(header.cells))
    return Table(_records(path, [*map(str, header.cells), *unnamed], rows, known))


def _sheets(path: Path) -> dict[str, list[Line]]:
    from smallfolk.library.reading import Unreadable
    from smallfolk.library.reading.workbooks import sheet_values

    try:
        return {name: list(_filled(rows)) for name, rows in sheet_values(path.read_bytes()).items()}
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except Unreadable as error:
        raise UsageError(f"Cannot read {path}: {error}.") from error


def _csv(path: Path, text: str, known: dict[str, str]) -> Table:
    fits = {each: _best_fit(_filled(split_rows(text, each)), known) for each in SEPARATORS}
    separator = separator_of(text, [each for each in fits if fits[each] == max(fits.values())])
    header = _header(path, _filled(split_rows(text, separator)), known)
    if separator not in text.split("\n", header.number)[header.number - 1]:
        separator = _NO_SEPARATOR  # In a list of one column, commas belong to the text.
    rows = (row for row in _filled(split_rows(text, separator)) if row.number > header.number)
    return Table(_records(path, header.cells, rows, known, separator), separator)


def _filled(rows: Iterable[Line]) -> Iterator[Line]:
    """The rows that are not empty, less the empty cells at their ends."""
    for row in rows:
        while row.cells and row.cells[-1] == "":
            row.cells.pop()
        if row.cells:
            yield row


def _records(
    path: Path, header: list[str], rows: Iterable[Line], known: dict[str, str], separator: str = ""
) -> Iterator[Record]:
    """The rows under a header, less those that repeat it."""
    columns = [known.get(plain(name), name or f"column {n}") for n, name in enumerate(header, 1)]
    if len(set(columns)) < len(columns):
        twice = next(name for name in columns if columns.count(name) > 1)
        raise UsageError(f'{path} has two columns named "{twice}". Rename or delete one.')
    for count, (number, cells, has_stray_quote) in enumerate(rows):
        # The title `Text` over the header `text` looks like a header and its first row.
        follows_title = count == 0 and [plain(str(cell)) for cell in cells] == list(map(plain, header))
        if has_stray_quote and (separator != _NO_SEPARATOR or cells[0].count('"') % 2):
            yield Record(number, problem='a quotation mark is not closed; inside a cell, write it as ""')
        elif len(cells) > len(header):
            advice = f"put quotation marks around a cell that holds {separator!r}"
            yield Record(number, problem=f"it has {len(cells)} cells, and the header {len(header)}; {advice}")
        elif cells != header and not follows_title:
            yield Record(number, dict(zip(columns, cells + [""] * len(columns), strict=False)))


def _header(path: Path, rows: Iterable[Line], known: dict[str, str]) -> Line:
    """The first row that names the most known columns, unless it is a title over a wider table."""
    lines = list(islice(rows, _HEADER_WITHIN))
    if not (best := _best_fit(lines, known)):
        raise UsageError(f"{path} has no header that names any of these: {', '.join(known.values())}.")
    header, *rivals = (line for line in lines if _best_fit([line], known) == best)
    for rival in rivals:
        below = [line for line in lines if line.number > rival.number]
        wider = [line for line in below if len(line.cells) > len(header.cells)]
        if len(rival.cells) > len(header.cells) and len(wider) > len(below) / 2:
            header = rival
    return header


def _best_fit(rows: Iterable[Line], known: dict[str, str]) -> int:
    """The most known columns that one of the first rows names."""
    named = (known.keys() & {plain(str(cell)) for cell in row.cells} for row in islice(rows, _HEADER_WITHIN))
    return max(map(len, named), default=0)
