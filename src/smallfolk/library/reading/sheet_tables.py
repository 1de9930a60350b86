"""Telling apart the tables on one sheet, which may lie above or beside each other."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from smallfolk.library.reading.blocks import Grid, Row
from smallfolk.library.reading.tables import holds_values, is_amount

_LABEL = re.compile(r"(?!n/?a$)[^\W\d]|\d{4}-\d\d|\d\d?:\d\d", re.IGNORECASE)  # A name, a date or a time.


def tables_in(rows: Sequence[Row]) -> list[Grid]:
    tables = []
    for side in _beside(rows):
        bands = _stacked(side)
        tables += bands if len(bands) == 1 else [table for band in bands for table in _beside(band)]
    return [_grid(table) for table in tables]


def _filled(row: Row) -> set[int]:
    return {column for column, cell in enumerate(row.cells) if cell}


def _is_wide(row: Row) -> bool:
    return len(set(row.cells) - {""}) > 1


def _beside(rows: Sequence[Row]) -> Iterator[list[Row]]:
    """An empty column parts two tables, unless only more figures for the same rows follow it."""
    used = set().union(*map(_filled, filter(_is_wide, rows)))  # A title may be merged across both tables.
    runs = groupby(range(max(used, default=0) + 1), key=used.__contains__)
    spans = [list(columns) for is_used, columns in runs if is_used]
    start = 0
    for before, columns in pairwise(spans[:20]):
        if len(before) > 1 and len(columns) > 1 and _stands_alone(rows, start, columns):
            yield [Row(row.cells[start : columns[0]], row.place) for row in rows]
            start = columns[0]
    yield [Row(row.cells[start:], row.place) for row in rows] if start else list(rows)


def _stands_alone(rows: Sequence[Row], start: int, columns: list[int]) -> bool:
    """It starts with a column of labels, or it has rows of values where the table on its left has none."""
    pairs = [(row.cells[start : columns[0]], row.cells[columns[0] : columns[-1] + 1]) for row in rows]
    valued = [(left, right) for left, right in pairs if _is_wide(Row(right))]
    labelled = sum(bool(_LABEL.match(right[0])) for _, right in valued[1:])
    overhang = sum(not any(left) for left, right in valued if any(map(is_amount, right)))
    return labelled > max(1, 0.8 * (len(valued) - 1)) or overhang >= 2


def _stacked(rows: Sequence[Row]) -> list[list[Row]]:
    """A blank row ends a table only if other column names follow it."""
    tables: list[list[Row]] = [[]]
    is_after_blank = False
    for index, row in enumerate(rows):
        if any(row.cells):
            if is_after_blank and _starts_table(tables[-1], rows[index : index + 8]):
                tables.append([])
            tables[-1].append(row)
        is_after_blank = not any(row.cells)
    return tables


def _starts_table(before: Sequence[Row], coming: Sequence[Row]) -> bool:
    old, wide = [row for row in before[-20:] if _is_wide(row)], list(filter(_is_wide, coming))
    if not old or len(wide) < 2 or any(map(is_amount, wide[0].cells)):
        return False
    if not _filled(wide[0]) <= set().union(*map(_filled, [*before[:20], *old])):
        return True
    amounts = [column for column, cell in enumerate(old[-1].cells) if is_amount(cell)]
    for header in wide[:2]:
        names = [cell for column, cell in enumerate(header.cells) if column in amounts and cell]
        if len(names) > len(amounts) / 2 and not any(map(is_amount, header.cells)):
            return all(len(name) > 3 or name[0].isupper() for name in names)  # Not "n/a", or a dash.
    return False


def _grid(rows: list[Row]) -> Grid:
    """On a sheet, the first row with several values is the header, unless it holds values or a label."""
    first = next((index for index, row in enumerate(rows) if _is_wide(row)), None)
    if first is None:
        return Grid(rows)
    cells, below = rows[first].cells, rows[first + 1].cells if first + 1 < len(rows) else []
    if holds_values(cells, below) or next(filter(None, cells)).endswith(":"):
        return Grid(rows)
    return Grid(rows, header_rows=first + 1)
