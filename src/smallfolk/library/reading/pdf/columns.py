"""The order in which a person reads the parts of a page."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise

from smallfolk.library.reading.pdf.page import Line, Page, Span, is_unspaced, lines_of
from smallfolk.library.reading.tables import is_amount

MAX_DEPTH = 8


def regions(spans: Sequence[Span], page: Page, depth: int = 0) -> Iterator[list[Line]]:
    """The lines of each stretch of the page that is read from top to bottom."""
    lines = lines_of(spans)
    best: tuple[int, int, float] | None = None
    for gutter in _gutters(spans) if depth < MAX_DEPTH else []:
        for start, end in _uncrossed(lines, gutter):
            if end - start <= (best[1] - best[0] if best else 1):
                continue
            if _are_columns(lines[start:end], gutter, page):
                best = start, end, gutter
            elif block := _side_by_side(lines, start, end, gutter, page):
                best = best if best and best[1] - best[0] >= block[1] - block[0] else (*block, gutter)
    if best is None:
        if lines:
            yield lines
        return
    start, end, gutter = best
    beside = _spans(lines[start:end])
    left, right = [s for s in beside if s.left < gutter], [s for s in beside if s.left >= gutter]
    for part in _spans(lines[:start]), left, right, _spans(lines[end:]):
        yield from regions(part, page, depth + 1)


def _spans(lines: Sequence[Line]) -> list[Span]:
    return [span for line in lines for span in line]


def _gutters(spans: Sequence[Span]) -> list[float]:
    """Just left of where several spans start, with room for a column before it, and just right of prices."""
    margin = min((span.left for span in spans), default=0)
    starts = Counter(int(span.left // 3) for span in spans if span.left > margin + 40)
    ends = Counter(int(span.right // 3) for span in spans if _is_price(span))
    gutters = [_left_of(3 * edge, spans) for edge, count in starts.most_common(12) if count >= 2]
    return sorted(gutters + [3 * edge + 7 for edge, count in ends.most_common(3) if count >= 2])


def _left_of(edge: int, spans: Sequence[Span]) -> float:
    """A little room is left for lines that start unevenly, unless the column before reaches into it."""
    start = min(span.left for span in spans if span.left >= edge)
    return start - 0.1 if any(edge - 4 < span.right < start for span in spans) else edge - 4


def _is_price(span: Span) -> bool:
    return len(span.text) < 15 and bool(re.search(r"\d[.,]\d\d\b", span.text)) and is_amount(span.text)


def _side_by_side(
    lines: Sequence[Line], start: int, end: int, gutter: float, page: Page
) -> tuple[int, int] | None:
    """The part of these lines where two blocks stand beside each other, as addresses do on an invoice."""
    for top, bottom in pairwise([start, *(start + cut for cut in _cuts(lines[start:end])), end]):
        own = lines[top:bottom]
        if len(own) < 4 or any(rule.start < own[0][0].baseline < rule.end for rule in page.down):
            continue
        if _are_unlike_cells(own, gutter) and _are_columns(own, gutter, page):
            return top, bottom
    return None


def _cuts(lines: Sequence[Line]) -> Iterator[int]:
    """Each line with a gap above it, such that the file has all that is above before all that is below."""
    latest = list(accumulate((max(span.order for span in line) for line in lines), max))
    earliest = list(accumulate((min(span.order for span in line) for line in reversed(lines)), min))[::-1]
    for index, (above, line) in enumerate(pairwise(lines), 1):
        if latest[index - 1] < earliest[index] and line[0].baseline - above[0].baseline > 1.6 * line[0].size:
            yield index


def _are_unlike_cells(lines: Sequence[Line], gutter: float) -> bool:
    """The cells of a table's row are in one size of type, and their lines keep level or are centred."""
    left = [line[0] for line in lines if line[0].left < gutter]
    right = [line[-1] for line in lines if line[-1].left >= gutter]
    fewer = min(len(left), len(right))
    if fewer < 3:
        return False
    keeps_level = len(left) + len(right) - len(lines) >= 0.7 * fewer
    above, below = left[0].baseline - right[0].baseline, right[-1].baseline - left[-1].baseline
    is_centred = abs(above) > 2 and abs(above - below) < 4
    return abs(left[-1].size - right[-1].size) > 1 or not (keeps_level or is_centred)


def _uncrossed(lines: Sequence[Line], gutter: float) -> Iterator[tuple[int, int]]:
    """The ranges of lines in which no text crosses the gutter, and no wide gap crosses the page."""
    start = 0
    for index, line in enumerate(lines):
        if any(span.left < gutter < span.right for span in line):
            yield start, index
            start = index + 1
        elif index > start and line[0].baseline - lines[index - 1][0].baseline > 4 * line[0].size:
            below = min(span.order for span in line)
            if all(span.order < below for span in _spans(lines[start:index])):
                yield start, index
                start = index
    yield start, len(lines)


def _are_columns(lines: Sequence[Line], gutter: float, page: Page) -> bool:
    """Whether the two sides are separate texts, and not the cells of a table."""
    left = [side[-1] for line in lines if (side := [span for span in line if span.left < gutter])]
    right = [side[0] for line in lines if (side := [span for span in line if span.left >= gutter])]
    fewer = min(len(left), len(right))
    if fewer < 2:
        return False
    side_by_side = len(left) + len(right) - len(lines)
    if side_by_side < fewer and all(map(_is_priced_labels, lines)):  # Two lists of totals.
        return _is_price(left[0]) and not _is_price(right[0])
    in_turn = sorted(_spans(lines), key=lambda span: span.order)
    switches = len(list(groupby(in_turn, key=lambda span: span.left < gutter))) - 1
    if switches <= max(1, min(fewer // 4, 4)):  # The file has one side, and then the other.
        return (
            side_by_side < 0.7 * fewer
            or _flows(left, 0.2)
            or (_flows(right, 0.2) and len(left) > 0.6 * len(right))
        )
    top, bottom = lines[0][0].baseline, lines[-1][0].baseline
    rules = {
        round(rule.at) for rule in page.across if top < rule.at < bottom and abs(rule.start - gutter) < 12
    }
    rules |= {
        round(rule.at) for rule in page.across if top < rule.at < bottom and rule.start < gutter < rule.end
    }
    is_long = fewer > 15
    is_like_cells = len(rules) >= 3 if is_long else bool(rules) or switches < fewer
    return not is_like_cells and _flows(left, 0.45) and _flows(right, 0.45)


def _is_priced_labels(line: Line) -> bool:
    return [_is_price(span) for span in line] in ([False, True], [False, True, False, True])


def _flows(column: Sequence[Span], share: float) -> bool:
    """Whether this share of its lines are long, and run on into the next."""
    running = sum(
        len(above.text) >= (9 if is_unspaced(above.text) else 22)
        and below.text[0].isalpha()
        and not below.text[0].isupper()
        for above, below in pairwise(column)
    )
    return running >= max(2, share * (len(column) - 1))
