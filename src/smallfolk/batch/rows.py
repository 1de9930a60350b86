"""From a file's records and the flags to each run's arguments."""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, get_args

from pydantic import TypeAdapter
from pydantic_core import from_json

from smallfolk.batch.tables import Record, read_table
from smallfolk.errors import ArgumentError, UsageError
from smallfolk.runs import Workflow
from smallfolk.runs.checks import check_arguments
from smallfolk.text.values import AmbiguousError, Mark, decimal_mark, parse_number

MOST_RUNS = 1_000_000


@dataclass(frozen=True)
class Row:
    line: int
    input: dict[str, Any]
    """Its cells, as the file has them."""
    arguments: dict[str, Any] = field(default_factory=dict)
    problem: str | None = None
    decimal: Mark = "."
    """The decimal mark of its file."""


def read_rows(
    workflow: Workflow[..., Any], path: Path, flags: Mapping[str, Any], expect: str | None = None
) -> list[Row]:
    """Every row, the bad ones too. A cell that is not empty comes before a flag."""
    kinds: dict[str, TypeAdapter[Any]] = {
        name: TypeAdapter(parameter.annotation or Any) for name, parameter in workflow.parameters.items()
    }
    table = read_table(path, [*kinds, *filter(None, [expect])])
    records = list(islice(table.records, MOST_RUNS + 1))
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
    numeric = [name for name, parameter in workflow.parameters.items() if _is_numeric(parameter.annotation)]
    with_numbers = [*numeric, *filter(None, [expect])]
    cells = (record.cells.get(name) for record in records for name in with_numbers)
    usual: Mark = None if table.separator == ";" else "."  # Locales of both kinds write semicolons.
    decimal = decimal_mark((cell for cell in cells if isinstance(cell, str)), usual)

    def row(record: Record) -> Row:
        problem = record.problem or _ambiguity(record, with_numbers, decimal) or _not_finite(record, numeric)
        if problem:
            return Row(record.line, record.cells, problem=problem)
        given = {
            name: _value(_number(cell, decimal) if name in numeric else cell, kinds[name])
            for name, cell in record.cells.items()
            if name in kinds and cell not in ("", None)
        }
        try:
            return Row(
                record.line, record.cells, check_arguments(workflow, {**flags, **given}), decimal=decimal
            )
        except ArgumentError as error:
            if error.parameter in flags and error.parameter not in given:
                raise UsageError(error.naming(f"--{error.parameter.replace('_', '-')}")) from None
            return Row(record.line, record.cells, problem=error.naming(error.parameter).removesuffix("."))

    return [row(record) for record in records]


def _is_numeric(annotation: object) -> bool:
    kinds = get_args(annotation) or (annotation,)
    return all(kind in (int, float, Decimal, type(None)) for kind in kinds)


def _ambiguity(record: Record, names: Iterable[str], decimal: Mark) -> str | None:
    for name in names:
        if decimal is None and isinstance(cell := record.cells.get(name), str):
            try:
                parse_number(cell)
            except AmbiguousError as error:
                return f"{name} is unclear: {error}; leave out a thousands mark, or add a 0 to the decimals"
            except ValueError:
                continue
    return None


def _not_finite(record: Record, names: Iterable[str]) -> str | None:
    """Programs write NaN for a missing number, and JSON has no way to store it."""
    for name in names:
        with suppress(ValueError):
            if isinstance(cell := record.cells.get(name), str) and not math.isfinite(float(cell)):
                return f"{name} is {cell!r}; give a number, or leave the cell empty"
    return None


def _number(cell: object, decimal: Mark) -> object:
    """A cell's number, as Python writes it. 15% is left to be refused, since it may mean 15 or 0.15."""
    if isinstance(cell, str) and "%" not in cell:
        with suppress(ValueError):
            return f"{parse_number(cell, decimal):f}"
    return cell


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
        if not cell.startswith("["):
            yield [cell]
    elif type(cell) in (int, float):
        yield str(cell)
