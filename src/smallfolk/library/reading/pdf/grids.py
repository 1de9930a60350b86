"""Finding tables on a page, by how their cells line up."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from smallfolk.library.reading.blocks import Grid, Place, Row
from smallfolk.library.reading.pdf.page import BULLET, LABEL, Line, Page, Rule, Span, merged
from smallfolk.library.reading.tables import is_amount

MAX_ROW_GAP = 3.2  # In font sizes.


@dataclass
class _Column:
    left: float
    right: float

    def overlaps(self, span: Span) -> bool:
        return span.left < self.right - 1 and self.left + 1 < span.right


def split_tables(lines: Sequence[Line], page: Page) -> Iterator[Span | list[Line]]:
    """Each line of prose as one span, and each table as its lines."""
    lines = [_with_signs_joined(line) for line in lines]
    start = 0
    while start < len(lines):
        end = _table_end(lines, start, page) if len(lines[start]) > 1 else start
        if _lines_up(lines[start:end]):
            yield list(lines[start:end])
            start = end
        else:
            # "Guest: Ana" at the left and "Date: 3 May" at the right are two statements.
            is_fields = all(re.match(r"[^:]{1,25}: \S", span.text) for span in lines[start])
            yield merged(lines[start], ("; " if is_fields else " ").join(span.text for span in lines[start]))
            start += 1


def _with_signs_joined(line: Line) -> Line:
    """A bullet, an item's number and a currency's sign stand apart from their text, but are no cells."""
    joined: Line = []
    for before, span in pairwise([line[0], *line]):
        sign = joined[-1].text if joined else ""
        gap = (span.left - joined[-1].right) / span.size if joined else 1
        if -0.2 < gap < 0.4 and span.order != before.order + 1:  # Words that were painted later.
            joined[-1] = merged([joined[-1], span], f"{sign}{' ' * (gap > 0.12)}{span.text}")
            continue
        is_marker = len(line) == 2 and (BULLET.fullmatch(sign) or LABEL.fullmatch(sign))
        is_bullet = sign not in ("-", "–", "o", "*", "✓") and BULLET.fullmatch(sign)
        is_box = sign in ("☐", "☒") and span.left - joined[-1].right < 2 * span.size
        if is_marker or is_bullet or is_box or (sign in ("$", "€", "£") and is_amount(span.text)):
            joined[-1] = merged([joined[-1], span])
        else:
            joined.append(span)
    return joined


def _table_end(lines: Sequence[Line], start: int, page: Page) -> int:
    end = start + 1
    full = lines[start]  # The line with most cells so far.
    is_parted = False  # There has been a wide gap since the last row.
    for index in range(start + 1, len(lines)):
        line, above, first = lines[index], lines[index - 1], lines[index][0]
        gap = (first.baseline - above[0].baseline) / max(first.size, above[0].size)
        is_parted |= gap > 2.2
        is_figures = len(line) > 1 and any(map(str.isdigit, line[-1].text))
        if gap > MAX_ROW_GAP * (1.75 if is_figures else 1) or index - end > 8:
            break
        if len(line) > 1:
            is_header = (
                (is_parted or len(above) == 1) and first.is_bold and line[-1].is_bold and not is_figures
            )
            is_small_print = gap > 1.6 and max(span.size for span in line) < 0.9 * above[0].size
            if is_header or is_small_print or (is_parted and not _fits_under(line, full)):
                break
            full, end, is_parted = max(line, full, key=len), index + 1, False
            continue
        crosses_columns = first.left < full[0].right and first.right > full[1].left
        if first.size > 1.1 * full[0].size or (crosses_columns and (len(first.text) > 40 or len(full) < 3)):
            break
        is_rest_of_cell = first.left > full[0].right or first.text[0].islower() or _is_boxed(first, page)
        is_rest_of_cell |= above[0].text.endswith(",")  # As in an address.
        if end == index and gap < 1.8 and is_rest_of_cell:
            end = index + 1
    return end


def _is_boxed(span: Span, page: Page) -> bool:
    return any(rule.start < span.baseline < rule.end and rule.at > span.right for rule in page.down)


def _fits_under(line: Line, above: Line) -> bool:
    """No cell of the shorter line lies under two of the other, and most lie under one."""
    fewer, more = sorted([line, above], key=len)
    counts = [sum(_Column(other.left, other.right).overlaps(span) for other in more) for span in fewer]
    return max(counts) == 1 and sum(counts) >= 0.6 * len(counts)


def _lines_up(lines: Sequence[Line]) -> bool:
    """Wide spaces in justified prose also part a line, but not at the same place as the next line."""
    several = [line for line in lines if len(line) > 1]
    aligned = sum(
        any(
            abs(a.left - b.left) < 1.5
            or abs(a.right - b.right) < 1.5
            or abs(a.left + a.right - b.left - b.right) < 3
            for a, b in [(a, b) for a in above[1:-1] for b in below[1:-1]]
        )
        or _has_channel(above, below)
        for above, below in pairwise(several)
    )
    return aligned > 0 and aligned >= 0.4 * (len(several) - 1)


def _has_channel(above: Line, below: Line) -> bool:
    return any(
        min(a_next.left, b_next.left) - max(a.right, b.right) > 0.7 * a.size
        for a, a_next in pairwise(above)
        for b, b_next in pairwise(below)
    )


def grid_of(lines: Sequence[Line], page: Page) -> Grid:
    columns = _columns(lines)
    cells = [_cells(line, columns, may_span=index < 3) for index, line in enumerate(lines)]
    place = Place(page=page.number)
    groups = list(_row_groups(lines, cells, page))
    rows = [
        Row([_stacked([cells[n][column] for n in group]) for column in range(len(columns))], place)
        for group in groups
    ]
    _fill_merged(rows, [(lines[group[0]][0], lines[group[-1]][0]) for group in groups], columns, page)
    is_bold = [all(span.is_bold for span in line) for line in (lines[0], lines[-1])]
    has_amounts = any(map(is_amount, rows[0].cells))
    return Grid(rows, header_rows=int(is_bold == [True, False] and not has_amounts))


def _fill_merged(
    rows: list[Row], ends: Sequence[tuple[Span, Span]], columns: Sequence[_Column], page: Page
) -> None:
    """In a table of boxes, cells with no rule between them are one. `ends` are the rows' outer lines."""

    def walls(line: Span) -> list[float]:
        return [rule.at for rule in page.down if rule.start < line.baseline < rule.end]

    def are_parted(found: list[float], column: int) -> bool:
        return any(columns[column - 1].left < at < columns[column].left + 1 for at in found)

    by_row = [walls(first) for first, _ in ends]
    if not all(any(are_parted(found, column) for found in by_row) for column in range(1, len(columns))):
        return
    for row, found in zip(rows, by_row, strict=True):
        if any(are_parted(found, column) for column in range(1, len(columns))):
            is_joined = [not are_parted(found, column) for column in range(1, len(columns))]
            row.cells = _spread(row.cells, is_joined)
    floors = [
        [
            rule
            for rule in [*page.across, *page.edges]
            if above.baseline - above.size / 2 < rule.at < below.baseline
        ]
        for (_, above), (below, _) in pairwise(ends)
    ]

    def is_under(column: _Column, rules: list[Rule]) -> bool:
        return any(rule.start < (column.left + column.right) / 2 < rule.end for rule in rules)

    is_ruled = [any(is_under(column, rules) for column in columns) for rules in floors]
    for index, column in enumerate(columns):
        is_joined = [
            ruled and not is_under(column, rules) for ruled, rules in zip(is_ruled, floors, strict=True)
        ]
        for row, text in zip(rows, _spread([row.cells[index] for row in rows], is_joined), strict=True):
            row.cells[index] = text


def _spread(cells: list[str], is_joined: list[bool]) -> list[str]:
    """Give each run of joined cells its one text. `is_joined` tells of each cell but the first."""
    starts = [0, *(index for index, joined in enumerate(is_joined, 1) if not joined), len(cells)]
    spread: list[str] = []
    for start, end in pairwise(starts):
        texts = set(cells[start:end]) - {""}
        spread += [texts.pop()] * (end - start) if len(texts) == 1 else cells[start:end]
    return spread


def _columns(lines: Sequence[Line]) -> list[_Column]:
    """Lines with more cells come first, so that a merged cell cannot join two columns."""
    columns: list[_Column] = []
    for line in sorted(lines, key=len, reverse=True):
        for span in line:
            under = [column for column in columns if column.overlaps(span)]
            if not under:
                columns.append(_Column(span.left, span.right))
            elif len(under) == 1 and len(line) > 1:
                under[0].left, under[0].right = min(under[0].left, span.left), max(under[0].right, span.right)
    columns.sort(key=lambda column: column.left)
    # A name set to the left may not reach over its numbers, which are set to the right.
    used = [{n for n, line in enumerate(lines) if any(map(column.overlaps, line))} for column in columns]
    for index in reversed(range(1, len(columns))):
        if (used[index - 1] == {0} and 0 not in used[index]) or (
            used[index] == {0} and 0 not in used[index - 1] and index > 1
        ):
            columns[index - 1].right = columns.pop(index).right
            used[index - 1] |= used.pop(index)
    return columns


def _cells(line: Line, columns: Sequence[_Column], may_span: bool) -> list[str]:
    cells = [""] * len(columns)
    for span in line:
        under = [index for index, column in enumerate(columns) if column.overlaps(span)]
        nearest = min(range(len(columns)), key=lambda index: abs(columns[index].left - span.left))
        names_several = may_span and under and under[0] > 0 and not is_amount(span.text)
        for index in under if names_several else under[:1] or [nearest]:
            cells[index] = f"{cells[index]} {span.text}".strip()
    return cells


def _stacked(texts: Sequence[str]) -> str:
    text = ""
    for piece in filter(None, texts):
        text += piece if text.endswith("-") and text[-2:-1].isalnum() else f" {piece}"
    return text.strip()


def _row_groups(lines: Sequence[Line], cells: Sequence[list[str]], page: Page) -> Iterator[list[int]]:
    """The lines that make up each row. Ruled rows are plain to see; others are told by their text."""
    rules = [*page.across, *page.edges]
    bands = [[0]]
    for index, (above, line) in enumerate(pairwise(lines), 1):
        middle = (line[-1].left + line[-1].right) / 2
        top, bottom = above[0].baseline + 0.2 * above[0].size, line[0].baseline - 0.5 * line[0].size
        if above[-1].right < line[-1].left:  # The text of a merged cell may stand level with the rule.
            top -= 0.8 * above[0].size
        if any(top < rule.at < bottom and rule.start < middle < rule.end for rule in rules):
            bands.append([])
        bands[-1].append(index)
    is_ruled = len(bands) >= 4 or (max(map(len, bands)) <= 3 and len(bands) == 3)
    for band in bands:
        amounts = max(sum(is_amount(cells[n][column]) for n in band) for column in range(len(cells[0])))
        full_lines = sum(all(cells[n]) for n in band)
        is_header = band is bands[0] and len(bands) > 1 and len(band) <= 3 and not amounts
        if is_header or (is_ruled and amounts < 2 and full_lines < 4):
            yield band
            continue
        group = band[:1]
        for index in band[1:]:
            if _wraps(lines[index - 1], lines[index], cells[index], cells[group[0]]):
                group.append(index)
            else:
                yield group
                group = [index]
        yield group


def _wraps(above: Line, line: Line, cells: list[str], row_start: list[str]) -> bool:
    """Whether a line holds only the rest of cells that began above it."""
    gap = (line[0].baseline - above[0].baseline) / line[0].size
    if gap < 0.9:  # Cells that are centred on their row's height.
        return True
    if gap < 1.9 and len(line) == 1 and not cells[0]:
        column = next(index for index, cell in enumerate(cells) if cell)
        return not is_amount(row_start[column]) and not is_amount(cells[column])
    if gap < 1.8 and len(line) == 1 and above[0].text.endswith(","):
        return True
    if gap > 1.5 or any(is_amount(cell) and start for cell, start in zip(cells, row_start, strict=True)):
        return False
    if not cells[0]:
        return (
            (bool(row_start[0]) and not all(cells[1:]))
            or len(cells) == 2
            or all(cell[0].islower() for cell in cells if cell)
        )
    return cells[0][0].islower() and not row_start[0][:1].islower()
