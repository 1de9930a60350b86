"""The records of a JSON Lines or CSV file, as people really save them."""

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from smallfolk.errors import UsageError
from smallfolk.text.files import read_text

MAX_BYTES = 100_000_000
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_HEADER_WITHIN = 30
_MOST_BROKEN_QUOTES = 200


@dataclass(frozen=True)
class Record:
    line: int
    cells: dict[str, Any] = field(default_factory=dict)
    problem: str | None = None


def plain(name: str) -> str:
    """A column's name as a parameter would have it: `Max tokens` and `--max-tokens` are `max_tokens`."""
    return re.sub(r"[\s_-]+", "_", name.casefold()).strip("_")


def read_records(path: Path, names: Collection[str]) -> Iterator[Record]:
    """A column that is one of `names`, however it is spelled, gets that name."""
    text, known = read_text(path, max_bytes=MAX_BYTES), {plain(name): name for name in names}
    if text.lstrip().startswith("```"):  # Pasted from a chat. The lines keep their numbers.
        text = re.sub(r"```.*", "", text, count=1).rstrip().removesuffix("```")
    if not (start := text.lstrip()[:100]):
        raise UsageError(f"{path} is empty. Give it one row for each run.")
    if re.match(r"\[\s*\{", start):
        raise UsageError(f"{path} is one JSON list. Write one object a line, with no commas between them.")
    if start[0] == "{" or path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        return _json_lines(text.split("\n"), known)
    return _table(path, [line + "\n" for line in text.split("\n")], known)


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


def _table(path: Path, lines: list[str], known: dict[str, str]) -> Iterator[Record]:
    at, separator, header = _header(path, lines, known)
    columns = [known.get(plain(name), name or f"column {n}") for n, name in enumerate(header, 1)]
    if len(set(columns)) < len(columns):
        twice = next(name for name in columns if columns.count(name) > 1)
        raise UsageError(f'{path} has two columns named "{twice}". Rename or delete one.')
    broken = 0
    for number, cells in _cells(lines, at + 1, separator):
        if cells is None:
            if (broken := broken + 1) > _MOST_BROKEN_QUOTES:
                raise UsageError(f"{path} has too many lines with a stray quotation mark, such as {number}.")
            if separator != _NO_SEPARATOR or lines[number - 1].count('"') % 2:
                yield Record(number, problem='a quotation mark is not closed; inside a cell, write it as ""')
                continue
            cells = [lines[number - 1].strip()]
        if len(cells) > len(columns):
            problem = f"it has {len(cells)} cells, and the header {len(columns)}"
            yield Record(
                number, problem=f"{problem}; put quotation marks around a cell that holds {separator!r}"
            )
        elif cells and cells != header:
            yield Record(number, dict(zip(columns, cells + [""] * len(columns), strict=False)))


def _header(path: Path, lines: list[str], known: dict[str, str]) -> tuple[int, str, list[str]]:
    """The line, and the separator, that give the most known names. A title may stand above it."""
    filled = islice((at for at, line in enumerate(lines) if line.strip(f"{_SEPARATORS} \n")), _HEADER_WITHIN)
    readings = [
        (at, separator, next(_cells([lines[at]], 0, separator))[1] or [])
        for at in filled
        for separator in _SEPARATORS
    ]

    def fit(reading: tuple[int, str, list[str]]) -> int:
        return len(known.keys() & map(plain, reading[2]))

    if not readings or not fit(best := max(readings, key=fit)):
        raise UsageError(f"{path} has no header that names any of these: {', '.join(known.values())}.")
    at, separator, header = best
    # In a list of one column, commas belong to the text.
    return at, separator if separator in lines[at] else _NO_SEPARATOR, header


def _cells(lines: list[str], start: int, separator: str) -> Iterator[tuple[int, list[str] | None]]:
    """Each row's line and cells, less empty ones at its end. A row that cannot be read costs one line."""
    csv.field_size_limit(MAX_BYTES)
    while start < len(lines):
        rest = (lines[at] for at in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells = [cell.strip() for cell in next(reader)]
        except csv.Error:
            yield (start := start + 1), None
            continue
        while cells and not cells[-1]:
            cells.pop()
        yield start + 1, cells
        start += reader.line_num
