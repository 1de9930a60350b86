"""Rows as a CSV file or an Excel workbook, in which text stays text."""

import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal

from smallfolk.errors import UsageError
from smallfolk.text.inert import for_spreadsheet, for_terminal

Rows = Sequence[Mapping[str, object]]
BOM = "\ufeff"
MAX_EXCEL_CHARACTERS = 32_767


def csv_text(rows: Rows) -> str:
    """It starts with a byte order mark, without which Excel does not read it as UTF-8."""
    import csv

    file = io.StringIO()
    for line in table_lines(rows):
        csv.writer(file).writerow(for_spreadsheet(cell) if isinstance(cell, str) else cell for cell in line)
    return BOM + file.getvalue()


def xlsx_bytes(rows: Rows) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    lines = list(table_lines(rows))
    if any(isinstance(value, str) and len(value) > MAX_EXCEL_CHARACTERS for line in lines for value in line):
        raise UsageError(f"Excel holds at most {MAX_EXCEL_CHARACTERS:,} characters in a cell. Use CSV.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Result")
    sheet.freeze_panes = "A2"

    def cell(value: object) -> object:
        if (
            isinstance(value, Decimal)
            and value.is_finite()
            and (places := -int(value.as_tuple().exponent)) > 0
        ):
            number = WriteOnlyCell(sheet, value)
            number.number_format = "0." + "0" * min(places, 15)  # Else 7.40 would show as 7.4.
            return number
        if not isinstance(value, str):
            return value
        # A workbook is XML, which cannot hold control characters.
        text = WriteOnlyCell(sheet, re.sub("[\ufffe\uffff]", "\ufffd", for_terminal(value)))
        text.data_type = "s"  # Else "=1+1" would be a formula.
        return text

    for line in lines:
        sheet.append([cell(value) for value in line])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def table_lines(rows: Rows) -> Iterator[list[object]]:
    """The header, and then each row's cells."""
    flat = [dict(_cells(row)) for row in rows]
    columns = list(dict.fromkeys(column for row in flat for column in row))
    yield list(columns)
    for row in flat:
        yield [row.get(column) for column in columns]


def _cells(row: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    """A nested object gives columns such as `address.town`."""
    for name, value in row.items():
        if isinstance(value, Mapping):
            yield from _cells(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", _cell(value)


def _cell(value: object) -> object:
    from pydantic_core import to_jsonable_python

    if isinstance(value, datetime | time) and value.tzinfo:
        return value.isoformat()  # Spreadsheets know no time zones.
    if isinstance(value, date | time | Decimal):
        return value
    plain = to_jsonable_python(value, fallback=str)
    if isinstance(plain, list) and all(isinstance(item, str) and ";" not in item for item in plain):
        return "; ".join(plain)
    return json.dumps(plain, ensure_ascii=False) if isinstance(plain, list | dict) else plain
