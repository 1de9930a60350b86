"""Taking running heads and page numbers out of the flow of the text."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from smallfolk.library.reading.pdf.page import Line, Page, Span, lines_of

MARGIN_SHARE = 0.17
_PAGE_NUMBER = re.compile(r"[-– ]*(?:[^\W\d]+\.?:? )?(\d{1,4}) ?(?:(?:/|[^\W\d]{2,3}) ?\d{1,4})?[-– ]*")

Key = tuple[str, int, bool]


def remove_running_text(pages: Sequence[Page]) -> None:
    """What recurs in the margins stays once, as an aside: it may name the document or its maker."""
    margins = [list(_margin_spans(page)) for page in pages]
    seen_on: dict[Key, set[int]] = defaultdict(set)
    for page, spans in zip(pages, margins, strict=True):
        for span, _ in spans:
            for key in _keys(span, page):
                seen_on[key].add(page.number)
    kept: set[str] = set()
    for page, spans in zip(pages, margins, strict=True):
        running = set()
        for span, is_alone in spans:
            keys = [key for key in _keys(span, page) if _is_running(seen_on[key], page.number)]
            number = _PAGE_NUMBER.fullmatch(span.text)
            is_outermost = min(span.baseline - page.top, page.bottom - span.baseline) < 70
            is_page_number = number and is_alone and (int(number[1]) == page.number or is_outermost)
            is_roman = is_alone and is_outermost and re.fullmatch(r"[-– ]*[ivx]{1,6}[-– ]*", span.text)
            if (
                keys
                or is_roman
                or (is_page_number and not re.fullmatch(r"(?![Pp]age)[^\W\d]+\W+\d+", span.text))
            ):
                running.add(id(span))
            if keys and not number and keys[0][0] not in kept:
                kept.add(keys[0][0])
                page.asides.append(span.text)
        page.spans = [span for span in page.spans if id(span) not in running]
    _remove_close_page_numbers(pages)


def _remove_close_page_numbers(pages: Sequence[Page]) -> None:
    """One that is set close to the text is known by standing alone at the foot, and counting on."""
    feet = {}
    for page in reversed(pages):
        last = max(page.spans, key=lambda span: span.baseline, default=None)
        if last and re.fullmatch(r"\d{1,4}", last.text) and lines_of(page.spans)[-1] == [last]:
            feet[page.number] = last
    for page in pages:
        own = feet.get(page.number)
        others = [(step, feet[page.number + step]) for step in (-1, 1) if page.number + step in feet]
        if (
            own
            and own in page.spans
            and any(int(other.text) == int(own.text) + step for step, other in others)
        ):
            page.spans.remove(own)


def remove_line_numbers(page: Page) -> None:
    """Those that run from 1 down the side of a transcript or a bill, but not those of a table."""
    lines = lines_of(page.spans)
    numbered = [line for line in lines if line[0].text.isdecimal()]
    counts_up = all(int(line[0].text) == count for count, line in enumerate(numbered, 1))
    if len(numbered) >= 20 and counts_up and sum(len(line) > 2 for line in numbered) < len(numbered) / 3:
        numbers = {id(line[0]) for line in numbered}
        page.spans = [span for span in page.spans if id(span) not in numbers]


def _is_running(numbers: set[int], own: int) -> bool:
    """It is also on a page nearby. A book's heads alternate between left and right."""
    return any(own + step in numbers for step in (-2, -1, 1, 2))


def _margin_spans(page: Page) -> Iterator[tuple[Span, bool]]:
    """Those of the outermost lines that stand apart from the rest, and whether each is alone on its line."""
    lines = lines_of(page.spans)
    depth = MARGIN_SHARE * (page.bottom - page.top)
    for edge, inwards in (page.top, lines), (page.bottom, lines[::-1]):
        near = [line for line in inwards[:3] if abs(line[0].baseline - edge) < depth]
        count = max((n for n in range(1, len(near) + 1) if _is_apart(inwards, n, page)), default=0)
        yield from ((span, len(line) == 1) for line in near[:count] if len(line) <= 3 for span in line)


def _is_apart(lines: Sequence[Line], count: int, page: Page) -> bool:
    if count == len(lines):
        return bool(page.turned)
    outer, inner = lines[count - 1][0], lines[count][0]
    return abs(outer.baseline - inner.baseline) > 2 * min(outer.size, inner.size)


def _keys(span: Span, page: Page) -> Iterator[Key]:
    """The text as it is, and without each number that may count the pages."""
    is_at_top = span.baseline < (page.top + page.bottom) / 2
    if any(map(str.isalpha, span.text)):
        yield span.text, 0, is_at_top
    for number in re.finditer(r"(?<![\d.,$€£])\d{1,5}(?![\d.,])", span.text):
        offset = int(number[0]) - page.number
        if abs(offset) <= 50 or number[0] == span.text:  # Not "Invoice 1001", then "Invoice 1002".
            yield f"{span.text[: number.start()]}#{span.text[number.end() :]}", offset, is_at_top
