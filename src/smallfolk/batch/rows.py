"""From a file's records and the flags to each run's arguments."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json

from smallfolk.batch.tables import Record, read_records
from smallfolk.errors import UsageError
from smallfolk.runs import Workflow
from smallfolk.runs.definition import ArgumentError

MOST_RUNS = 1_000_000


@dataclass(frozen=True)
class Row:
    line: int
    input: dict[str, Any]
    """Its cells, as the file has them."""
    arguments: dict[str, Any] = field(default_factory=dict)
    problem: str | None = None


def read_rows(
    workflow: Workflow[..., Any], path: Path, flags: Mapping[str, Any], expect: str | None = None
) -> list[Row]:
    """Every row, the bad ones too. A cell that is not empty comes before a flag."""
    kinds: dict[str, TypeAdapter[Any]] = {
        name: TypeAdapter(parameter.annotation or Any) for name, parameter in workflow.parameters.items()
    }
    records = list(islice(read_records(path, [*kinds, *filter(None, [expect])]), MOST_RUNS + 1))
    if not records or len(records) > MOST_RUNS:
        count = f"more than the limit of {MOST_RUNS:,}" if records else "a header but no"
        raise UsageError(f"{path} has {count} rows.")
    columns = dict.fromkeys(name for record in records for name in record.cells)
    found = f"Its columns are: {', '.join(islice(columns, 30))}."
    for name, parameter in workflow.parameters.items():
        if columns and parameter.is_required() and name not in columns and name not in flags:
            raise UsageError(f'{path} has no column "{name}", which {workflow.name} needs. {found}')
    if columns and expect and expect not in columns:
        raise UsageError(f'{path} has no column "{expect}" to expect. {found}')
    return [_row(workflow, record, kinds, flags) for record in records]


def _row(
    workflow: Workflow[..., Any],
    record: Record,
    kinds: Mapping[str, TypeAdapter[Any]],
    flags: Mapping[str, Any],
) -> Row:
    if record.problem:
        return Row(record.line, record.cells, problem=record.problem)
    given = {
        name: _value(cell, kinds[name])
        for name, cell in record.cells.items()
        if name in kinds and cell not in ("", None)
    }
    try:
        return Row(record.line, record.cells, workflow.storable({**flags, **given}))
    except ArgumentError as error:
        if error.parameter in flags and error.parameter not in given:
            raise UsageError(f"--{error.parameter.replace('_', '-')} {error.problem}.") from None
        return Row(record.line, record.cells, problem=f"{error.parameter} {error.problem}")


def _value(cell: object, kind: TypeAdapter[Any]) -> object:
    """The first reading of a cell that has the parameter's type. With none, the cell, to be refused."""
    for reading in _readings(cell):
        with suppress(ValueError):
            kind.validate_python(reading)
            return reading
    return cell


def _readings(cell: object) -> Iterator[object]:
    yield cell
    if isinstance(cell, str):
        with suppress(ValueError):
            yield from_json(cell, allow_inf_nan=False)
        yield from (cell.lower(), cell.upper(), cell.capitalize(), unicodedata.normalize("NFKC", cell))
        # A decimal comma. 1,000 could be either, and is refused.
        if re.fullmatch(r"-?\d+,(\d{1,2}|\d{4,})", cell):
            yield cell.replace(",", ".")
        if not cell.startswith("["):
            yield [cell]
    elif type(cell) in (int, float):
        yield str(cell)
