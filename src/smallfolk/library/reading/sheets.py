"""Spreadsheets and CSV files, with each value as its cell shows it."""

import csv
import datetime
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from typing import Any

from smallfolk.library.reading.archives import open_archive, parse_xml, read_xml
from smallfolk.library.reading.blocks import Block, Document, Heading, Paragraph, Place, Row, in_part
from smallfolk.library.reading.drawings import drawn_text, never_read
from smallfolk.library.reading.number_formats import shown_value
from smallfolk.library.reading.sheet_tables import tables_in
from smallfolk.library.reading.typography import lowered, raised
from smallfolk.text.phrases import counted

_ZEROS = (0, datetime.time(), datetime.timedelta())
_FILTERS = ("filters", "customFilters", "top10", "dynamicFilter", "colorFilter", "iconFilter")


def read_csv(text: str) -> Document:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    named = re.match(r"sep=(.)\n", text)  # Excel's own way to name the separator.
    if named:
        text = text[named.end() - 1 :]
    separator = (
        named[1] if named else max(",;\t|", key=lambda candidate: _regularity(text[:20_000], candidate))
    )
    try:
        rows = _csv_rows(text, delimiter=separator, strict=True)
    except csv.Error as error:  # A quotation mark that opens no cell would swallow the rows after it.
        is_literal = separator == "\t" or "end of data" in str(error)
        rows = _csv_rows(
            text, delimiter=separator, quoting=csv.QUOTE_NONE if is_literal else csv.QUOTE_MINIMAL
        )
    return Document(list(tables_in(rows)))


def _csv_rows(text: str, **dialect: Any) -> list[Row]:
    reader = csv.reader(io.StringIO(text), skipinitialspace=True, **dialect)
    rows, line = [], 1
    for cells in reader:
        # Exports write ="007" to stop Excel from dropping the zeros.
        rows.append(Row([re.sub(r'^="(.*)"$', r"\1", cell.strip()) for cell in cells], Place(line)))
        line = reader.line_num + 1
    return rows


def _regularity(sample: str, separator: str) -> tuple[int, int]:
    """How many rows have the commonest number of cells. csv.Sniffer is misled by a title above the header."""
    widths = Counter(len(cells) for cells in csv.reader(io.StringIO(sample), delimiter=separator))
    return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 0))


def read_workbook(data: bytes) -> Document:
    archive, document = open_archive(data), Document([])
    workbook = _calculated(data, document.problems) if _lacks_results(archive) else _load(data)
    for sheet in workbook.worksheets:
        if sheet.sheet_state != "visible":
            document.left_out["hidden sheet"] += 1
            continue
        document.blocks += _sheet_blocks(sheet.title, _rows(sheet, document.left_out))
        document.left_out["comment"] += sum(bool(cell.comment) for cell in sheet._cells.values())
        for drawing in _drawings(archive, sheet):
            texts: list[Block] = [
                Paragraph(drawn_text(each)) for each in drawing.iterfind(".//{*}txBody/{*}p")
            ]
            document.blocks += in_part(texts, f"sheet {sheet.title}")
            document.left_out += never_read(drawing)
    return document


def _load(data: bytes, as_formulas: bool = False) -> Any:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # It warns of each feature that it does not keep.
        return load_workbook(io.BytesIO(data), data_only=not as_formulas, rich_text=True, keep_links=False)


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


def _calculated(data: bytes, problems: list[str]) -> Any:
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
    return _load(done["bytes"])


def _drawings(archive: zipfile.ZipFile, sheet: Any) -> Iterator[Any]:
    """openpyxl keeps a sheet's link to its drawing, but not the words in it."""
    for link in sheet._rels:
        if link.Type.endswith("/drawing") and link.Target in archive.namelist():
            yield read_xml(archive, link.Target)


def _sheet_blocks(name: str, rows: dict[int, list[str]]) -> list[Block]:
    """The tables of one sheet, from the rows that hold something, by their numbers."""
    placed: list[Row] = []
    for number in sorted(rows):
        if number - 1 not in rows:
            placed.append(Row([]))
        placed.append(Row(rows[number], Place(number, part=f"sheet {name}")))
    is_unnamed = re.fullmatch(r"(?:Sheet|Tabelle|Feuil|Hoja) ?\d*", name)
    return [Heading("" if is_unnamed else name, 1), *tables_in(placed)] if placed else []


def _rows(sheet: Any, left_out: Counter[str]) -> dict[int, list[str]]:
    """Hidden columns are left out. So are hidden rows, unless a filter hides them for the moment."""
    # The public ways to list cells create every empty one up to the last that has a style.
    texts = {place: text for place, cell in sheet._cells.items() if (text := _shown(cell))}
    last_row = max((row for row, _ in texts), default=0)
    last_column = max((column for _, column in texts), default=0)
    for merged in sheet.merged_cells.ranges:
        if text := texts.get((merged.min_row, merged.min_col), ""):
            for row in range(merged.min_row, min(merged.max_row, last_row) + 1):
                for column in range(merged.min_col, min(merged.max_col, last_column) + 1):
                    texts[row, column] = text
    hidden = [range(each.min, each.max + 1) for each in sheet.column_dimensions.values() if each.hidden]
    used = {column for _, column in texts}
    spaced = used | {column + 1 for column in used}  # One empty column may part two tables.
    columns = sorted(n for n in spaced if not any(n in span for span in hidden))
    filled, filtered = {row for row, _ in texts}, list(_filtered_rows(sheet))
    unseen = {
        n
        for n, row in sheet.row_dimensions.items()
        if (row.hidden or row.height == 0)
        and not row.outlineLevel
        and not any(n in span for span in filtered)
    }
    left_out.update({"hidden row": len(filled & unseen), "hidden column": len(used - set(columns))})
    return {row: [texts.get((row, column), "") for column in columns] for row in filled - unseen}


def _filtered_rows(sheet: Any) -> Iterator[range]:
    """The rows under each filter that has a condition. Its arrows alone hide nothing."""
    from openpyxl.utils import range_boundaries

    for found in [sheet.auto_filter, *(table.autoFilter for table in sheet.tables.values())]:
        columns = [] if found is None or not found.ref else found.filterColumn
        if any(getattr(column, kind) is not None for column in columns for kind in _FILTERS):
            _, first, _, last = range_boundaries(found.ref)
            yield range(first or 1, (last or sheet.max_row) + 1)


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None or cell.number_format == ";;;":  # The format that hides a value.
        return ""
    if isinstance(value, list):
        return "".join(_run_text(run) for run in value)
    if cell.has_style and cell.font.strike:
        return ""
    return shown_value(value, cell.number_format)


def _run_text(run: Any) -> str:
    if isinstance(run, str):
        return run
    shift = {"superscript": raised, "subscript": lowered}.get(run.font.vertAlign, str)
    return "" if run.font.strike else shift(run.text)
