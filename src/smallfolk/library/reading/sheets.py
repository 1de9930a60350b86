"""Spreadsheets and CSV files, with each value as its cell shows it."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from typing import Any

from smallfolk.library.reading.archives import open_archive, read_xml
from smallfolk.library.reading.blocks import Block, Document, Heading, Paragraph, Place, Row, in_part
from smallfolk.library.reading.drawings import drawn_text, never_read
from smallfolk.library.reading.number_formats import shown_value
from smallfolk.library.reading.sheet_tables import tables_in
from smallfolk.library.reading.typography import lowered, raised
from smallfolk.library.reading.workbooks import open_workbook
from smallfolk.text.delimited import separator_of, split_rows

_FILTERS = ("filters", "customFilters", "top10", "dynamicFilter", "colorFilter", "iconFilter")


def read_csv(text: str) -> Document:
    separator = separator_of(text)
    rows = [Row(line.cells, Place(line.number)) for line in split_rows(text, separator)]
    return Document(list(tables_in(rows)), decimal=None if separator == ";" else ".")


def read_workbook(data: bytes) -> Document:
    archive, document = open_archive(data), Document([], decimal=".")
    for sheet in open_workbook(data, archive, document.problems).worksheets:
        if sheet.sheet_state != "visible":
            document.left_out["hidden sheet"] += 1
            continue
        document.blocks += _sheet_blocks(sheet.title, _rows(sheet, document.left_out))
        document.exact.update(_rounded(sheet))
        document.left_out["comment"] += sum(bool(cell.comment) for cell in sheet._cells.values())
        for drawing in _drawings(archive, sheet):
            texts: list[Block] = [
                Paragraph(drawn_text(each)) for each in drawing.iterfind(".//{*}txBody/{*}p")
            ]
            document.blocks += in_part(texts, f"sheet {sheet.title}")
            document.left_out += never_read(drawing)
    return document


def _rounded(sheet: Any) -> Iterator[tuple[tuple[Place, str], float]]:
    """A spreadsheet program adds up what is stored, and not what is shown."""
    for (row, _), cell in sheet._cells.items():
        if type(cell.value) in (int, float) and cell.number_format != "General" and (shown := _shown(cell)):
            yield (Place(row, part=f"sheet {sheet.title}"), shown), cell.value * 100.0 ** shown.count("%")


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
