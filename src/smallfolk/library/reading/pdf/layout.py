"""Pages of placed words as headings, paragraphs, lists and tables."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from smallfolk.library.reading.blocks import GUESSED_LEVEL, Block, Grid, Heading, Paragraph, Place
from smallfolk.library.reading.pdf.columns import regions
from smallfolk.library.reading.pdf.grids import grid_of, split_tables
from smallfolk.library.reading.pdf.margins import remove_line_numbers, remove_running_text
from smallfolk.library.reading.pdf.page import BULLET, LABEL, Page, Span, is_unspaced
from smallfolk.library.reading.typography import (
    is_in_capitals,
    looks_like_heading,
    run_together,
    runs_on,
    words_in,
)
from smallfolk.text.splitting import sentence_ends

MAX_BOX_LINES = 10
_ITEM = re.compile(
    rf"(?:(?P<bullet>{BULLET.pattern})|{LABEL.pattern}|\d{{1,2}}(?:\.\d{{1,2}})+(?= [A-Z])) +|(?P<tight>[•●])"
)
_NOTE = re.compile(r"[⁰¹²³⁴-⁹]+ ?\w")
_LABELLED = re.compile(r"[A-Z][\w ]{0,20}: ")
_CONTENTS_LINE = re.compile(r"(?: ?\.){5,}")
_FINISHED = re.compile(r"[.!?:;。][\"”’)\]⁰¹²³⁴-⁹]*$")
_SECTION_NUMBER = re.compile(r"\d{1,2}((?:\.\d{1,2})*)\.? ")


@dataclass
class _Text:
    """A paragraph, with the look that tells what it is."""

    paragraph: Paragraph
    size: float
    is_bold: bool
    is_cut_off: bool
    """Its last line is full, and ends no sentence."""


class _Box(NamedTuple):
    """A few lines at the side under a heading, such as "Ship to". It does not head the wider text below."""

    level: int
    left: float
    bottom: float


def lay_out(pages: Sequence[Page]) -> list[Block]:
    parts = [part for page in pages for part in (page, *page.turned)]
    remove_running_text(parts)
    sizes: Counter[float] = Counter()
    for part in parts:
        remove_line_numbers(part)
        for span in part.spans:
            sizes[round(span.size * 2) / 2] += len(span.text)
    layout = _Layout(parts, body_size=max(sizes, key=sizes.__getitem__, default=10))
    for page in pages:
        layout.add_page(page)
    return layout.blocks


class _Layout:
    def __init__(self, pages: Sequence[Page], body_size: float) -> None:
        self.blocks: list[Block] = []
        self._body_size = body_size
        self._open: _Text | Grid | None = None  # What the next column or page may go on with.
        self._words = words_in(span.text for page in pages for span in page.spans)

    def add_page(self, page: Page) -> None:
        is_page_start = True
        box: _Box | None = None
        for lines in regions(page.spans, page):
            left, count = min(line[0].left for line in lines), len(self.blocks)
            if box and lines[0][0].baseline > box.bottom and left < box.left - 40:
                self.blocks.append(Heading("", box.level))
                box = None
            is_region_start = True
            right = max(line[-1].right for line in lines)
            for is_prose, run in groupby(split_tables(lines, page), key=lambda part: isinstance(part, Span)):
                parts = list(run)
                spans = [part for part in parts if isinstance(part, Span)]
                tables = [grid_of(part, page) for part in parts if isinstance(part, list)]
                for part in self._paragraphs(spans, right, page) if is_prose else tables:
                    before = self._open
                    if isinstance(part, Grid):
                        self._add_grid(part, is_page_start)
                    else:
                        self._add_text(part, is_region_start)
                    is_small_print = isinstance(part, _Text) and part.size < 0.93 * self._body_size
                    if not (is_small_print and self._open is before):  # Such as "Policy, continued".
                        is_page_start = is_region_start = False
            levels = [
                block.level for block in self.blocks[count:] if isinstance(block, Heading) and block.text
            ]
            if levels and len(lines) <= MAX_BOX_LINES and lines[0][0].size < 1.3 * self._body_size:
                box = _Box(min(levels), left, lines[-1][0].baseline)
        for turned in page.turned:
            self._add_turned(turned, is_alone=not page.spans)
        self.blocks += [Paragraph(text.strip(), Place(page=page.number)) for text in page.asides]

    def _add_turned(self, part: Page, is_alone: bool) -> None:
        """A stamp or a chart's labels head nothing, and a sentence may go on past any sideways text."""
        before = self._open
        if not is_alone:
            self._open = None
        if sum(len(span.text) for span in part.spans) < 60 and len(part.spans) < 3:
            part.asides, part.spans = [span.text for span in part.spans] + part.asides, []
        self.add_page(part)
        if isinstance(before, _Text) and before.is_cut_off:
            self._open = before

    def _add_grid(self, grid: Grid, is_page_start: bool) -> None:
        before = self._open
        if is_page_start and isinstance(before, Grid):
            first, header = grid.rows[0].cells, before.rows[0].cells
            if len(first) == len(header) and (first == header or not grid.header_rows):
                before.rows += grid.rows
                return
        self.blocks.append(grid)
        self._open = grid

    def _add_text(self, text: _Text, is_region_start: bool) -> None:
        paragraph, before = text.paragraph, self._open
        if not any(map(str.isalnum, paragraph.text)):
            return
        if level := self._heading_level(text):
            self.blocks.append(Heading(paragraph.text.replace("\n", " "), level, paragraph.place))
            self._open = None
            return
        is_like_before = isinstance(before, _Text) and abs(before.size - text.size) < 0.06 * text.size
        if isinstance(before, _Text) and before.is_cut_off and is_like_before and not paragraph.is_item:
            goes_on = is_region_start or runs_on(before.paragraph.text, paragraph.text)
            if goes_on and self._carry_over(before, text):
                return
        self.blocks.append(paragraph)
        is_note = text.size < 0.93 * self._body_size and (isinstance(before, Grid) or not is_like_before)
        if not is_note or before is None:
            self._open = text

    def _carry_over(self, before: _Text, text: _Text) -> bool:
        """Finish a sentence where it began. The rest stays on its own page. True if nothing is left."""
        words = text.paragraph.text
        is_same_page = before.paragraph.place == text.paragraph.place
        ends = [*sentence_ends(words), *(found.start() for found in re.finditer("\n", words)), len(words)]
        end = len(words) if is_same_page else min(ends)
        before.paragraph.text = run_together(before.paragraph.text, words[:end], self._words)
        before.is_cut_off = text.is_cut_off
        text.paragraph.text = words[end:].lstrip()
        return not text.paragraph.text

    def _heading_level(self, text: _Text) -> int:
        """Larger type ranks higher. Within one size, the depth of a section's number decides."""
        words = text.paragraph.text.replace("\n", " ")
        if text.paragraph.text.count("\n") > 1:
            return 0
        is_large = text.size > 1.14 * self._body_size
        is_marked = is_large or (text.is_bold and text.size > 0.93 * self._body_size)
        if (
            not is_marked
            or words.startswith("- ")
            or not looks_like_heading(words)
            or _CONTENTS_LINE.search(words)
        ):
            return 0
        number = _SECTION_NUMBER.match(words)
        within_size = number[1].count(".") if number else 0 if is_in_capitals(words) or is_large else 5
        return GUESSED_LEVEL + 10 * max(0, 100 - round(text.size)) + within_size

    def _paragraphs(self, lines: Sequence[Span], right: float, page: Page) -> Iterator[_Text]:
        steps = sorted(step for a, b in pairwise(lines) if (step := (b.baseline - a.baseline) / b.size) > 0.9)
        leading = min(steps[len(steps) // 4], 1.6) if len(steps) > 3 else 1.3
        right = _margin(lines, right)
        groups = [[lines[0]]]
        for line in lines[1:]:
            if _starts_paragraph(groups[-1], line, leading, right):
                groups.append([])
            groups[-1].append(line)
        indents: list[float] = []
        for group in groups:
            text = group[0].text
            for above, line in pairwise(group):
                is_wrapped = _is_full(above, line.text, right) or (
                    runs_on(above.text, line.text) and len(above.text) > 25
                )
                text = run_together(text, line.text, self._words) if is_wrapped else f"{text}\n{line.text}"
            if item := _ITEM.match(text):
                indents = [*(outer for outer in indents if outer < group[0].left - 4), group[0].left]
                is_bullet = item["bullet"] or item["tight"]
                text = "  " * (len(indents) - 1) + (f"- {text[item.end() :]}" if is_bullet else text)
            else:
                indents = []
            last = group[-1]
            is_cut_off = _is_full(last, "a" * 12, right) and not _FINISHED.search(last.text)
            paragraph = Paragraph(_CONTENTS_LINE.sub(" …", text), Place(page=page.number), is_item=bool(item))
            yield _Text(paragraph, last.size, all(line.is_bold for line in group), is_cut_off)


def _margin(lines: Sequence[Span], widest: float) -> float:
    """Where lines wrap: the end that several reach, if they are seen to run on. Or else the farthest."""
    ends = sorted((line.right for line in lines if len(line.text) >= 30), reverse=True)
    running = sum(line.text[0].isalpha() and not line.text[0].isupper() for line in lines)
    return ends[len(ends) // 8] if len(ends) >= 4 and running >= len(lines) / 4 else widest


def _is_full(line: Span, following: str, right: float) -> bool:
    """Whether the line ends because the next word would not have fitted on it."""
    is_long = line.right - line.left > (8.5 if is_unspaced(line.text) else 12) * line.size and (
        line.text.count(" ") >= 4 or len(line.text) > 32 or not line.text.isascii()
    )
    if not is_long or _CONTENTS_LINE.search(line.text) or (": " in line.text and _LABELLED.match(following)):
        return False
    word = following.partition(" ")[0][:20]
    is_nearly_full = line.right > right - 0.12 * (right - line.left) and line.text[-1].islower()
    return is_nearly_full or line.right + 0.55 * line.size * (len(word) + 2) > right


def _starts_paragraph(group: Sequence[Span], line: Span, leading: float, right: float) -> bool:
    above = group[-1]
    step = (line.baseline - above.baseline) / max(line.size, above.size)
    is_full = _is_full(above, line.text, right)
    is_unfinished = is_full and not _FINISHED.search(above.text)
    if abs(line.size - above.size) > 0.09 * above.size or _NOTE.match(line.text):
        return True
    if item := _ITEM.match(line.text):
        is_in_list = _ITEM.match(group[0].text) and line.left < group[0].left + 4
        if not is_unfinished or is_in_list or item["tight"] or (item["bullet"] or "-") not in "-–o*":
            return True
    if runs_on(above.text, line.text) and step < leading + 0.25:
        return False
    if is_unfinished and (runs_on(above.text, line.text) or not above.is_bold):
        return step > (2.6 if line.text[0].islower() or is_unspaced(line.text) else leading + 0.35)
    is_indented = line.left > above.left + 0.8 * line.size and len(group) > 1
    leaves_list = bool(_ITEM.match(group[0].text)) and line.left < group[0].left + 1 and not is_full
    return step > leading + 0.25 or line.is_bold != above.is_bold or is_indented or leaves_list
