"""Finding a table's title, column names and rows among its cells."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from smallfolk.library.reading.blocks import Grid, Paragraph, Row, Unreadable
from smallfolk.library.reading.typography import one_line

MAX_HEADER_ROWS = 4
MAX_CELLS = 10_000_000
_AMOUNT = re.compile(r"[-+−–(~<>$€£¥\s]*\d[\d.,'’\s]*[%)$€£¥\s]*(?:\[\w+\])?")
_FIGURE = re.compile(r"\W*\d[\d\W]*[^\W\d]{0,7}")  # With any unit.
_PERIOD = re.compile(r"(?:19|20)\d\d(?: ?\(\d\)| \[\d+\])?")


@dataclass
class NamedRows:
    caption: str
    columns: list[str]
    rows: list[Row]


def is_amount(cell: str) -> bool:
    """A number that is no year, and so is unlikely to name a column."""
    return bool(_AMOUNT.fullmatch(cell)) and not _PERIOD.fullmatch(cell)


def holds_values(cells: Sequence[str], below: Sequence[str]) -> bool:
    """A first row is no header if it has an amount, or a number or address shaped like the one below."""

    def shape(cell: str) -> str:
        return "@" if re.fullmatch(r"\S+@\S+\.\w+", cell) else re.sub(r"\d", "0", cell)

    return any(map(is_amount, cells)) or any(
        shape(cell) == shape(under) != cell != under and not _PERIOD.fullmatch(cell)
        for cell, under in zip(cells, below, strict=False)
    )


def interpret(grid: Grid) -> Iterator[Paragraph | NamedRows]:
    """The table with its column names, between any titles and notes that stood in its first and last rows."""
    rows = _without_blanks(grid.rows)
    marked = sum(any(map(str.strip, row.cells)) for row in grid.rows[: grid.header_rows])
    start, end = _title_count(rows), len(rows)
    while end > start + 1 and _is_sentence(_only_value(rows[end - 1].cells)):
        end -= 1
    titles = [_as_paragraph(row) for row in rows[:start]]
    yield from titles
    if start < end:
        caption = grid.caption or ", ".join(title.text for title in titles[-3:] if len(title.text) <= 150)
        body = _without_blanks(rows[start:end])
        yield _named(body, one_line(caption), 0 if grid.has_labels else _header_count(body, marked - start))
    yield from map(_as_paragraph, rows[end:])


def _is_sentence(cell: str) -> bool:
    return len(cell) > 40 or (cell.endswith(".") and cell.count(" ") >= 3)


def _as_paragraph(row: Row) -> Paragraph:
    return Paragraph(", ".join(dict.fromkeys(filter(None, row.cells))), row.place)


def _named(rows: list[Row], caption: str, count: int) -> NamedRows:
    """The first `count` rows are the header."""
    body = [row for row in rows[count:] if not count or row.cells != rows[0].cells]
    if not body:
        return NamedRows(caption, [], rows)
    for row in body[:-1]:
        first, *others = row.cells
        if len(others) > 1 and set(others) == {first} and not first.endswith(".") and not is_amount(first):
            row.cells = [first.rstrip(":") + ":"] + [""] * len(others)  # It names the rows below.
    header = [row.cells for row in rows[:count]]
    for cells in header[1:]:
        if re.fullmatch(r"\(.*\)", unit := _only_value(cells)):  # "(in millions)" is said of every column.
            header.remove(cells)
            caption = f"{caption.rstrip(':')} {unit}".strip()
    return NamedRows(caption, _column_names(header), body)


def _without_blanks(rows: Sequence[Row]) -> list[Row]:
    """Rows of equal length, less the rows and columns that hold nothing."""
    tidy = [[one_line(cell).replace(" | ", " / ") for cell in row.cells] for row in rows]
    used = sorted({column for cells in tidy for column, cell in enumerate(cells) if cell})
    if len(used) * len(rows) > MAX_CELLS:
        raise Unreadable(f"a table in it has more than the limit of {MAX_CELLS:,} cells")
    return [
        Row([cells[column] if column < len(cells) else "" for column in used], row.place)
        for row, cells in zip(rows, tidy, strict=True)
        if any(cells)
    ]


def _only_value(cells: Sequence[str]) -> str:
    values = set(cells) - {""}
    return values.pop() if len(values) == 1 else ""


def _title_count(rows: Sequence[Row]) -> int:
    """The first rows that hold one value. One that stands only over later columns is part of the header."""
    for count, row in enumerate(rows):
        following = rows[count + 1].cells if count + 1 < len(rows) else []
        is_over_columns = (
            not row.cells[0] and following and (len(following) == 2 or not _only_value(following))
        )
        # Such as "In millions" at the left and "2023" at the right, or "Account:" and its number.
        header = next((below.cells for below in rows[count : count + 9] if not _is_note(below.cells)), [])
        is_over_header = (
            _is_note(row.cells) and sum(map(bool, header)) >= 4 and not any(map(is_amount, header))
        )
        if not is_over_header and (not _only_value(row.cells) or is_over_columns):
            return count
    return len(rows)


def _is_note(cells: Sequence[str]) -> bool:
    return bool(cells[0]) and sum(map(bool, cells)) <= 2


def _header_count(rows: Sequence[Row], marked: int) -> int:
    if len(rows) < 2 or (marked < 1 and not _looks_like_header(rows)):
        return 0
    count = min(max(marked, 1), len(rows) - 1)
    while count < min(MAX_HEADER_ROWS, len(rows) - 1) and _continues_header(rows, count):
        count += 1
    return count


def _looks_like_header(rows: Sequence[Row]) -> bool:
    first = rows[0].cells
    if not first[0]:
        return True
    if holds_values(first, rows[1].cells):
        return False
    if len(first) > 2:
        return not first[0].endswith(":") or first[1].endswith(":")
    # Two columns are as often labels with their values.
    has_numbers = all(_FIGURE.fullmatch(row.cells[1]) for row in rows[1:] if row.cells[1])
    return has_numbers and not first[0].endswith(":") and not re.search(r"\d", first[1])


def _continues_header(rows: Sequence[Row], index: int) -> bool:
    above, cells = rows[index - 1].cells, rows[index].cells
    if any(map(is_amount, cells)) or not any(cells[1:]):
        return False
    is_merged = any(left and left == right for left, right in pairwise(above))
    has_gaps = not all(above[1:])
    has_no_label = cells[0] in ("", above[0])
    below = [row.cells for row in rows[index + 1 : index + 6]]
    is_over_amounts = all(
        any(is_amount(row[column]) or row[column] in ("-", "–", "—") for row in below)
        for column in range(1, len(cells))
        if cells[column]
    )
    if has_no_label:
        return is_merged or is_over_amounts
    return (is_merged or has_gaps) and is_over_amounts


def _column_names(header: Sequence[Sequence[str]]) -> list[str]:
    """Each column's cells from top to bottom. In an upper row, a name also covers the blanks beside it."""
    filled = [list(cells) for cells in header]
    for cells, below in zip(filled, header[1:], strict=False):
        named = [column for column in range(1, len(cells)) if cells[column]]
        if len(named) == 1 and all(below[1:]) and len(set(below[1:])) == len(below) - 1:
            cells[1:] = [cells[named[0]]] * (len(cells) - 1)
        firsts = [column for column in named if column == 1 or cells[column] != cells[column - 1]]
        for column, group in zip(firsts, _groups(firsts, below), strict=False):
            cells[group.start : group.stop] = [cells[column]] * len(group)
        for column in range(2, len(cells)):
            if below[column] and below[column - 1]:
                cells[column] = cells[column] or cells[column - 1]
    return [" ".join(dict.fromkeys(filter(None, column))) for column in zip(*filled, strict=True)]


def _groups(named: Sequence[int], below: Sequence[str]) -> list[range]:
    """The columns that each upper name is over, if it stands at the middle or the right of them."""
    if len(named) < 2 or named[0] == 1:
        return []
    repeated = next((name for name in below[1:] if name and below[1:].count(name) == len(named)), None)
    starts = [column for column in range(1, len(below)) if below[column] == repeated]
    width = (len(below) - 1) // len(named)
    for edges in (
        [*starts, len(below)],  # The lower names come round again.
        [1, *(column + 1 for column in named)],
        range(1, len(below) + 1, width),
    ):
        groups = [range(start, end) for start, end in pairwise(edges)]
        is_whole = len(groups) == len(named) and edges[-1] == len(below)
        if is_whole and all(column in group for column, group in zip(named, groups, strict=True)):
            return groups
    return []
