"""Giving each stretch of a document its path of headings and its date."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise

from smallfolk.library.passages import HEADING_SEPARATOR
from smallfolk.library.reading.blocks import GUESSED_LEVEL, Block, Document, Grid, Heading, Paragraph
from smallfolk.library.reading.dates import date_in, dated_line, has_unclear_date
from smallfolk.library.reading.typography import (
    SECTION_NUMBER,
    bracket_notes,
    note_numbers,
    one_line,
    visible,
)

MAX_HEADING_CHARS = 200
_UNCLEAR = "?"  # A heading has its own date, so that of the headings above it does not hold.


@dataclass
class Section:
    heading: str
    date: str
    blocks: list[Paragraph | Grid] = field(default_factory=list)


def sections(document: Document, file_date: str) -> Iterator[Section]:
    path = [Heading("", -2, date=document.date or file_date)]
    section = _section(path)
    blocks = list(_tidied(document.blocks))
    line_dates = _line_dates(blocks)
    uses = Counter(block.text for block in blocks if isinstance(block, Heading) and block.text)
    for index, block in enumerate(blocks):
        if not isinstance(block, Heading):
            if date := line_dates.get(index):
                yield section
                path[-1] = replace(path[-1], date=date)
                section = _section(path)
            section.blocks.append(block)
            continue
        date = block.date or date_in(block.text) or (_UNCLEAR if has_unclear_date(block.text) else "")
        # In minutes, "Decisions" is often set just like the meeting's own heading, but belongs to it.
        if not date and block.level > 0 and (block.level >= GUESSED_LEVEL or uses[block.text] > 1):
            date = next((other.date for other in path if other.level == block.level), "")
        path = [outer for outer in path if outer.level < block.level]
        following = blocks[index + 1] if index + 1 < len(blocks) else None
        is_bare = following is None or (isinstance(following, Heading) and following.level <= block.level)
        path.append(replace(block, text="" if is_bare else block.text, date=date))
        if (new := _section(path)).heading != section.heading or new.date != section.date:
            yield section
            section = new
        if block.text and (is_bare or _may_state_a_fact(block, index)):
            section.blocks.append(Paragraph(block.text, block.place))
    yield section


def _section(path: list[Heading]) -> Section:
    names = dict.fromkeys(heading.text for heading in path if heading.text)
    date = ""
    for heading in path:
        if not date.startswith(heading.date):  # "March 2024" does not replace a day in that month.
            date = heading.date
    return Section(HEADING_SEPARATOR.join(names), "" if date == _UNCLEAR else date)


def _line_dates(blocks: list[Block]) -> dict[int, str]:
    """By block, the dates that stand on a line of their own, as at the head of a letter or of minutes.

    Lines with other words count if there are several, worded like the document's first dated line.
    So "Meeting held on …" dates each meeting, and "Next meeting: …" does not.
    """
    lines = [(index, *dated_line(line), may_be_bare) for index, line, may_be_bare in _short_lines(blocks)]
    dated = [line for line in lines if line[1]]
    opening = dated[0][2] if dated and dated[0][0] < 5 else ""
    recurs = len({index for index, _, wording, _ in dated if wording == opening}) > 1
    return {
        index: date
        for index, date, wording, may_be_bare in reversed(dated)
        if (recurs and wording == opening if wording else may_be_bare)
    }


def _short_lines(blocks: list[Block]) -> Iterator[tuple[int, str, bool]]:
    """The lines that may give a date, and whether each does so even with no other word."""
    above = ""
    for index, block in enumerate(blocks):
        if isinstance(block, Grid):
            pairs = [row.cells for row in block.rows[:6] if len(row.cells) == 2]
            yield from ((index, " ".join(cells), True) for cells in pairs if cells[0][:1].isalpha())
        elif isinstance(block, Paragraph):
            is_first = index == 0 or isinstance(blocks[index - 1], Heading)
            for number, line in enumerate(block.text.split("\n", 6)[:6]):
                is_labelled = bool(re.match(r"[- ]*[^\W\d][\w ]*: ", line))
                if is_labelled or not block.is_item:
                    yield index, line, is_labelled or ((is_first or number == 0) and not above.endswith(":"))
                above = line
        else:
            above = ""


def _may_state_a_fact(heading: Heading, index: int) -> bool:
    """A bold "Gate code 4412", or a shop's name on its receipt, is taken for a heading but stays quotable."""
    number = SECTION_NUMBER.match(heading.text)
    name = heading.text[number.end() :] if number else heading.text
    return heading.level >= GUESSED_LEVEL and (index == 0 or any(map(str.isdigit, name)))


def _tidied(blocks: list[Block]) -> Iterator[Block]:
    notes = {
        number for block in blocks if isinstance(block, Paragraph) for number in note_numbers(block.text)
    }
    for block in blocks:
        if isinstance(block, Grid):
            for row in block.rows:
                row.cells = [cell if cell.isascii() else bracket_notes(cell, notes) for cell in row.cells]
            yield block
        elif isinstance(block, Heading):
            text = one_line(block.text)
            yield (
                replace(block, text=text) if len(text) <= MAX_HEADING_CHARS else Paragraph(text, block.place)
            )
        elif (paragraph := _tidied_paragraph(block, notes)).text.strip():
            yield paragraph


def _tidied_paragraph(paragraph: Paragraph, notes: set[str]) -> Paragraph:
    offsets = [0, *(offset for offset, _ in paragraph.line_starts), len(paragraph.text)]
    lines = [bracket_notes(visible(paragraph.text[start:end]), notes) for start, end in pairwise(offsets)]
    numbers = (number for _, number in paragraph.line_starts)
    starts = tuple(zip(accumulate(map(len, lines)), numbers, strict=False))
    return replace(paragraph, text="".join(lines).rstrip(), line_starts=starts)
