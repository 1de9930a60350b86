"""Cutting a document into passages that keep its words and their place."""

import math
import re
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from smallfolk.library.passages import Passage, Table, names_rows_below, row_text
from smallfolk.library.reading.blocks import Grid, Paragraph, Row
from smallfolk.library.reading.sections import Section
from smallfolk.library.reading.tables import NamedRows, interpret
from smallfolk.library.reading.typography import looks_like_heading
from smallfolk.text.splitting import sentence_ends, sentence_spans

MAX_CHARS = 1200  # About the 256 tokens that the embedding model reads.
SHORT_CHARS = 300  # A passage shorter than this takes in the next paragraph.
MAX_LEAD_IN_CHARS = 250
_CAPTION = re.compile(r"(?:Tab(?:le|la|elle|leau|ella|el|\.)|Exhibit|Таблица|表) ?[A-Z]?\d", re.IGNORECASE)


def cut(sections: Iterable[Section], source: str, title: str, first: int = 0) -> list[Passage]:
    """A passage ends where a paragraph or a row does if it can, and never spans a page or a heading."""
    passages: list[Passage] = []
    for section in sections:
        for piece, table in _pieces(section.blocks):
            passages.append(
                Passage(
                    source=source,
                    title=title,
                    heading=section.heading,
                    date=section.date,
                    text=piece.text,
                    table=table,
                    position=first + len(passages),
                    line_starts=piece.line_starts,
                    **piece.place._asdict(),
                )
            )
    return passages


def _pieces(blocks: Sequence[Paragraph | Grid]) -> Iterator[tuple[Paragraph, Table | None]]:
    prose: list[Paragraph] = []
    for index, block in enumerate(blocks):
        for part in interpret(block) if isinstance(block, Grid) else [block]:
            if isinstance(part, Paragraph):
                prose.append(part)
                continue
            part.caption = part.caption or _caption(prose, blocks[index + 1 : index + 3])
            if prose and prose[-1].text == part.caption and _is_only_a_name(part.caption):
                prose.pop()
            yield from ((piece, None) for piece in _prose(prose))
            yield from _table(part)
            prose = []
    yield from ((piece, None) for piece in _prose(prose))


def _is_only_a_name(caption: str) -> bool:
    return bool(_CAPTION.match(caption)) or not re.search(r"\d|\.$", caption)


def _caption(above: Sequence[Paragraph], below: Sequence[Paragraph | Grid]) -> str:
    """A numbered caption on either side of a table, or else the words that introduce it."""
    is_last = not any(isinstance(block, Grid) for block in below)  # Or the caption may be the next one's.
    for paragraph in [*above[-1:], *below[:is_last]]:
        if isinstance(paragraph, Paragraph) and _CAPTION.match(paragraph.text):
            text = " ".join(paragraph.text.split())
            ends = [end for end in sentence_ends(text) if end > 15]
            return text[: ends[0] if ends else None][:MAX_LEAD_IN_CHARS]
    if not above or above[-1].is_item:
        return ""
    lead_in = _last_sentence(above[-1]).text
    is_sentence = lead_in.endswith(".") and not lead_in[0].islower()
    is_title = len(lead_in) <= 120 and (is_sentence or looks_like_heading(lead_in))
    return lead_in if lead_in.endswith(":") or (is_title and lead_in == above[-1].text) else ""


def _table(table: NamedRows) -> Iterator[tuple[Paragraph, Table | None]]:
    room = MAX_CHARS - len(table.caption) - len(row_text(table.columns)) - 2
    rows: list[Row] = []
    group: list[Row] = []  # The row that names those below it, to be repeated in each passage.
    used = 0
    for row in table.rows:
        size = len(row_text(row.cells)) + 1
        if rows and (used + size > room or row.place.page != rows[-1].place.page):
            yield table_piece(table, rows)
            rows, used = [], 0
        if size > room:
            yield from ((piece, None) for piece in _prose(_as_list(table.columns, row)))
            continue
        if not any(row.cells[1:]):
            group = [row] if names_rows_below(row.cells) else []
        elif not rows and group and len(row_text(group[0].cells)) + size < room:
            rows, used = [*group], len(row_text(group[0].cells)) + 1
        rows.append(row)
        used += size
    if rows:
        yield table_piece(table, rows)


def table_piece(named: NamedRows, rows: Sequence[Row]) -> tuple[Paragraph, Table]:
    cells = tuple(tuple(row.cells) for row in rows)
    table = Table(caption=named.caption, columns=tuple(named.columns), rows=cells)
    lines = table.lines()
    offset = sum(len(line) + 1 for line in lines[: -len(rows)])
    starts = []
    for row, line in zip(rows, lines[-len(rows) :], strict=True):
        if row.place.line and row is not rows[0]:
            starts.append((offset, row.place.line))
        offset += len(line) + 1
    place = rows[-1].place._replace(line=rows[0].place.line)
    return Paragraph("\n".join(lines), place, tuple(starts)), table


def _as_list(columns: Sequence[str], row: Row) -> list[Paragraph]:
    """A row that is too long for a passage: its first cell leads in a list of the others."""
    names = columns or [""] * len(row.cells)
    first, *others = (
        f"{name}: {cell}" if name else cell for name, cell in zip(names, row.cells, strict=True) if cell
    )
    return [
        Paragraph(first, row.place),
        *(Paragraph(f"- {text}", row.place, is_item=True) for text in others),
    ]


def _prose(paragraphs: Sequence[Paragraph]) -> list[Paragraph]:
    passages: list[Paragraph] = []
    runs = [list(run) for _, run in groupby(paragraphs, key=lambda paragraph: paragraph.is_item)]
    for index, run in enumerate(runs):
        if run[0].is_item:
            _add_list(passages, run, _last_sentence(runs[index - 1][-1]) if index else None)
            continue
        for piece in (piece for paragraph in run for piece in _split(paragraph, MAX_CHARS)):
            if passages and len(passages[-1].text) < SHORT_CHARS and _fits(passages[-1], piece):
                passages[-1] = _joined(passages[-1], piece, "\n\n")
            else:
                passages.append(piece)
    return passages


def _add_list(passages: list[Paragraph], items: Sequence[Paragraph], lead_in: Paragraph | None) -> None:
    """Keep a list whole if it can be. Each passage that it goes on in repeats what it stands under."""
    above = {-1: lead_in} if lead_in else {}  # By indent.
    size = sum(len(item.text) + 1 for item in items)
    fits_alone = lead_in is not None and len(lead_in.text) + size <= MAX_CHARS
    must_start = not passages or (fits_alone and len(passages[-1].text) + size > MAX_CHARS)
    for item in items:
        indent = len(item.text) - len(item.text.lstrip())
        above = {outer: words for outer, words in above.items() if outer < indent}
        first, *rest = _split(item, MAX_CHARS - MAX_LEAD_IN_CHARS - 50)
        bullet = " " * min(indent, 40) + "- "
        for piece in [first, *(_joined(Paragraph(bullet, part.place), part, "") for part in rest)]:
            if must_start or not _fits(passages[-1], piece):
                for words in reversed(above.values()):
                    if words.text and len(words.text) + len(piece.text) < MAX_CHARS:
                        on_this_page = words.place._replace(page=piece.place.page)
                        piece = _joined(replace(words, place=on_this_page), piece, "\n")
                passages.append(piece)
            else:
                passages[-1] = _joined(passages[-1], piece, "\n")
            must_start = False
        above[indent] = item if len(item.text) <= MAX_LEAD_IN_CHARS else _last_sentence(item)


def _last_sentence(paragraph: Paragraph) -> Paragraph:
    """With no text if it is too long to be repeated."""
    line_start = paragraph.text.rfind("\n") + 1
    spans = sentence_spans(paragraph.text[line_start:])
    start, end = spans[-1] if spans else (0, 0)
    return _slice(paragraph, line_start + start, line_start + end if end - start <= MAX_LEAD_IN_CHARS else 0)


def _fits(first: Paragraph, second: Paragraph) -> bool:
    is_together = (first.place.page, first.place.part) == (second.place.page, second.place.part)
    return is_together and len(first.text) + 2 + len(second.text) <= MAX_CHARS


def _joined(first: Paragraph, second: Paragraph, gap: str) -> Paragraph:
    shift = len(first.text) + len(gap)
    starts = [(0, second.place.line), *second.line_starts] if second.place.line else []
    shifted = tuple((offset + shift, line) for offset, line in starts)
    return Paragraph(first.text + gap + second.text, first.place, first.line_starts + shifted)


def _slice(paragraph: Paragraph, start: int, end: int) -> Paragraph:
    starts = paragraph.line_starts
    first, last = bisect(starts, (start, math.inf)), bisect(starts, (end, 0))
    place = paragraph.place._replace(line=starts[first - 1][1]) if first else paragraph.place
    inside = tuple((offset - start, line) for offset, line in starts[first:last])
    return Paragraph(paragraph.text[start:end], place, inside)


def _split(paragraph: Paragraph, most: int) -> Iterator[Paragraph]:
    """A long paragraph in even parts, cut at a sentence's or a line's end, else at a word's."""
    text, start = paragraph.text, 0
    while start < len(text):
        left, end = len(text) - start, len(text)
        if left > most:
            aim = left / math.ceil(left / (most * 0.85))
            end = start + min(_breaks(text[start : start + most + 20], most), key=lambda at: abs(at - aim))
        if words := text[start:end].rstrip():
            yield _slice(paragraph, start, start + len(words))
        start = end
        while text[start : start + 1].isspace():
            start += 1


def _breaks(window: str, most: int) -> list[int]:
    def usable(offsets: Iterable[int]) -> list[int]:
        return [at for at in offsets if SHORT_CHARS // 2 <= at <= most]

    line_ends = (found.start() for found in re.finditer(r"\n", window))
    word_ends = (found.start() for found in re.finditer(r"\s", window))
    return usable([*sentence_ends(window), *line_ends]) or usable(word_ends) or [most]
