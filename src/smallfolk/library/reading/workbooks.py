"""Opening an Excel workbook, with a result for each formula."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Any

from smallfolk.library.reading.archives import open_archive, parse_xml
from smallfolk.library.reading.blocks import Unreadable
from smallfolk.library.reading.formats import FORMATS, failures_explained
from smallfolk.text.delimited import Line
from smallfolk.text.phrases import counted

MAX_STREAMED_BYTES = 200_000_000
MAX_CELLS = 20_000_000
_ZEROS = (0, time(), timedelta())


def open_workbook(data: bytes, archive: zipfile.ZipFile, problems: list[str], streamed: bool = False) -> Any:
    """A `streamed` one takes little memory, but tells only its cells' values."""
    return _calculated(data, problems, streamed) if _lacks_results(archive) else _load(data, streamed)


def sheet_values(data: bytes) -> dict[str, list[Line]]:
    """The rows of each sheet that is not hidden, with numbers as they are stored and not as they show."""
    with failures_explained(FORMATS[".xlsx"]), warnings.catch_warnings(action="ignore"):
        problems: list[str] = []
        book = open_workbook(data, open_archive(data, MAX_STREAMED_BYTES), problems, streamed=True)
        if problems:  # The cell would pass for an empty one.
            raise Unreadable(problems[0])
        return {sheet.title: list(_sheet_rows(sheet)) for sheet in book if sheet.sheet_state == "visible"}


def _sheet_rows(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # Some programs state a wrong size, and rows beyond it would be lost.
    size = 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if (size := size + len(row) + 1) > MAX_CELLS:
            raise Unreadable(f"it has a sheet with more than the limit of {MAX_CELLS:,} cells")
        if row:
            yield Line(number, list(map(_json_value, row)))


def _json_value(cell: object) -> Any:
    if isinstance(cell, datetime) and cell.time() == time():  # Excel has no dates without a time.
        cell = cell.date()
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, int | float):
        return cell
    return "" if cell is None else str(cell).strip()


def _load(data: bytes, streamed: bool = False, as_formulas: bool = False) -> Any:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # It warns of each feature that it does not keep.
        return load_workbook(
            io.BytesIO(data), streamed, data_only=not as_formulas, rich_text=not streamed, keep_links=False
        )


def _lacks_results(archive: zipfile.ZipFile) -> bool:
    """Programs that cannot calculate save a formula with no result, or with 0."""
    parts = [
        archive.read(name) for name in archive.namelist() if re.search(r"(sheets/|workbook).*\.xml$", name)
    ]
    asks = any(b'fullCalcOnLoad="1"' in part or b'fullCalcOnLoad="true"' in part for part in parts)
    # Parsing every sheet twice is slow, and needless where each formula is followed by a result other than 0.
    doubtful = rb"<(?:/(?:\w+:)?f|(?:\w+:)?f\b[^<>]*/)>(?!<v>(?!0(?:\.0)?<)[^<])"
    if not any(re.search(doubtful, part) for part in parts):
        return False
    results = set()
    for part in parts:
        for formula in parse_xml(part).iterfind("{*}sheetData/*/*/{*}f") if b"f>" in part else []:
            result, is_text = formula.getparent().findtext("{*}v"), formula.getparent().get("t") == "str"
            results.add(result if is_text else result or None)
    return None in results or results == {"0"} or (asks and not results.isdisjoint({"", "0", "0.0"}))


def _calculated(data: bytes, problems: list[str], streamed: bool) -> Any:
    try:
        import formualizer

        done = formualizer.recalculate_xlsx_bytes(data)
    except (ImportError, OSError):  # It has no build for Android, and refuses links to other files.
        workbook = _load(data)
        for sheet in _load(data, as_formulas=True).worksheets:
            for place, cell in sheet._cells.items():
                if cell.data_type == "f" and (saved := workbook[sheet.title].cell(*place)).value in _ZEROS:
                    saved.value = None
        problems.append(
            "its formulas were saved without results; open it in a spreadsheet program and save it"
        )
        return workbook
    if errors := done["summary"]["errors"]:
        problems.append(
            f"{counted(errors, 'formula')} in it had no saved result, and could not be calculated"
        )
    return _load(done["bytes"], streamed)
