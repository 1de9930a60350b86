"""What a browser shows of some HTML, as blocks. Most other formats are read by way of HTML."""

import re
from dataclasses import dataclass
from typing import Any

from smallfolk.library.reading.blocks import GUESSED_LEVEL, Block, Grid, Heading, Paragraph, Place, Row
from smallfolk.library.reading.css import apply_styles
from smallfolk.library.reading.equations import linear
from smallfolk.library.reading.html_tree import (
    BLOCKS,
    HEADINGS,
    LINE,
    MERGED,
    NOTE,
    UNSEEN,
    field_value,
    has_labels,
    holds_data,
    is_header,
    move_notes,
    number_or,
    rows_of,
)
from smallfolk.library.reading.numbering import numeral
from smallfolk.library.reading.typography import (
    is_in_capitals,
    looks_like_heading,
    lowered,
    one_line,
    raised,
    with_mark,
)

MAX_COLUMNS = 1000

# Not "head": where a page leaves out <body>, as it may, the parser can put the whole article there.
_UNSEEN = {UNSEEN, "title", "script", "style", "noscript", "svg", "nav", "button", "iframe", "rt", "rp"}
_UNSEEN |= {"del", "s", "strike"}


def parse(html: str) -> Any:
    from lxml import etree

    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    root = etree.fromstring(html.encode(errors="replace"), parser) if html.strip() else None
    return etree.Element("html") if root is None else root


def converted_blocks(root: Any) -> list[Block]:
    """Of HTML that was made from another format. Its own lines are not the file's, so they are forgotten."""
    for element in root.iter():
        element.sourceline = 0
    return html_blocks(root)


def html_blocks(root: Any) -> list[Block]:
    return [block for block, _ in blocks_with_elements(root)]


def plain_text(html: str) -> str:
    """All the text of a fragment, with a blank line between paragraphs."""
    return "\n\n".join(map(text_of, html_blocks(parse(html))))


def text_of(block: Block) -> str:
    if isinstance(block, Grid):
        return "\n".join(" ".join(row.cells) for row in block.rows)
    return block.text


def blocks_with_elements(root: Any) -> list[tuple[Block, Any]]:
    """Each block, with the element at which it ends."""
    apply_styles(root)
    move_notes(root)
    walker = _Walker()
    walker.walk(root)
    walker.add_notes(root)
    return walker.found


@dataclass
class _List:
    next_number: int | None
    style: str = "1"

    def marker(self, item: Any) -> str:
        if self.next_number is None:
            return "- "
        number = number_or(item.get("value"), self.next_number)
        self.next_number = number + 1
        return f"{numeral(number, self.style)}. "


class _Walker:
    def __init__(self, line: int | None = None) -> None:
        self.found: list[tuple[Block, Any]] = []
        self._notes: list[Paragraph] = []
        self._line = line
        self._lists: list[_List] = []
        self._marker = ""
        self._open: list[str] = []  # The tags that we are inside of.
        self._start_paragraph()

    def _start_paragraph(self) -> None:
        self._parts: list[str] = []
        self._length = 0
        self._starts: list[tuple[int, int]] = []
        self._is_bold = True

    def walk(self, root: Any) -> None:
        from lxml import etree

        walk = etree.iterwalk(root, events=("start", "end"))
        for event, element in walk:
            if event == "end":
                self._leave(element, is_root=element is root)
                continue
            if line := element.get(LINE, element.sourceline):
                self._line = number_or(line, 0) or None
            if element.tag in BLOCKS:
                self._end_paragraph(element)
            self._open.append(element.tag)
            if element is not root and self._read_whole(element):
                walk.skip_subtree()
            else:
                self._enter(element)

    def _read_whole(self, element: Any) -> bool:
        """Deal with an element and all that it holds, if it is of a kind that needs that."""
        tag = element.tag
        if mark := element.get(NOTE):
            self._write_mark(mark)
            self._notes.append(Paragraph(f"[{mark}] {self._text_in(element)}", Place(self._line)))
        elif tag in ("sup", "sub") and len(text := "".join(element.itertext())) <= 40:
            is_link = element.find("a") is not None or element.getparent().tag == "a"
            if text.startswith("[") or (is_link and text):
                self._write_mark(text.strip("[] "))
            else:
                self._write(raised(text) if tag == "sup" else lowered(text))
        elif tag == "math":
            self._write(one_line(linear(element)))
        elif tag == "pre":
            self._add(self._verbatim(element), element)
        elif tag == "table" and holds_data(element):
            self._add(self._grid(element), element)
        elif tag in ("input", "select"):
            self._write(field_value(element))
        else:
            return tag in _UNSEEN
        return True

    def _enter(self, element: Any) -> None:
        tag = element.tag
        if tag == "ol":
            self._lists.append(_List(number_or(element.get("start"), 1), element.get("type") or "1"))
        elif tag in ("ul", "dl"):
            self._lists.append(_List(None))
        elif tag in ("li", "dd"):
            marker = self._lists[-1].marker(element) if self._lists else "- "
            depth = number_or(element.get("data-depth"), len(self._lists) - 1)
            self._marker = "  " * min(depth, 9) + element.get("data-marker", marker)
        elif tag == "br" and self._parts and self._parts[-1].endswith("\n"):
            self._end_paragraph(element)
        elif tag == "br" and self._parts:
            self._append(self._take_last().rstrip(" ") + "\n")
        elif tag == "img" and "td" in self._open:  # Often a tick or a cross.
            self._write(f" {element.get('alt', '')} ")
        self._write(element.text)

    def _leave(self, element: Any, is_root: bool) -> None:
        if element.tag in BLOCKS or is_root:
            self._end_paragraph(element)
        if element.tag in ("ol", "ul", "dl") and self._lists:
            self._lists.pop()
        if element.tag in ("li", "dd"):
            self._marker = ""
        self._open.pop()
        if not is_root:
            self._write(element.tail)

    def _write(self, text: str | None) -> None:
        text = re.sub(r"\s+", " ", text or "")
        if not self._parts or self._parts[-1][-1].isspace():
            text = text.lstrip()
        if text.strip():
            if self._line and (not self._starts or self._starts[-1][1] != self._line):
                self._starts.append((self._length, self._line))
            self._is_bold &= "b" in self._open or "strong" in self._open
        if text:
            self._append(text)

    def _write_mark(self, mark: str) -> None:
        last = self._take_last()
        self._append(with_mark(last, mark) if last else f"[{mark}]")

    def _take_last(self) -> str:
        last = self._parts.pop() if self._parts else ""
        self._length -= len(last)
        return last

    def _append(self, text: str) -> None:
        self._parts.append(text)
        self._length += len(text)

    def _end_paragraph(self, element: Any) -> None:
        if not self._parts:
            return
        text = "".join(self._parts).rstrip()
        place = Place(self._starts[0][1] if self._starts else None)
        level = next((HEADINGS[tag] for tag in self._open if tag in HEADINGS), 0)
        is_item = "li" in self._open or "dd" in self._open
        stands_out = self._is_bold or is_in_capitals(text)
        if not level and stands_out and not is_item and looks_like_heading(text):
            level = GUESSED_LEVEL + (not is_in_capitals(text))
        if level:
            self._add(Heading(text, level, place), element)
        else:
            marker = self._marker or ("  " * len(self._lists) if is_item else "")
            starts = tuple((offset + len(marker), line) for offset, line in self._starts[1:])
            self._add(Paragraph(marker + text, place, starts, is_item), element)
        self._marker = ""
        self._start_paragraph()

    def _add(self, block: Block, element: Any) -> None:
        self.found.append((block, element))
        leads_on = isinstance(block, Paragraph) and (block.is_item or block.text.endswith(":"))
        if not leads_on:  # A note does not part a list.
            self.add_notes(element)

    def add_notes(self, element: Any) -> None:
        self.found += [(note, element) for note in self._notes]
        self._notes = []

    def _verbatim(self, element: Any) -> Paragraph:
        for line_break in element.iter("br"):
            line_break.text = "\n"
        whole = "".join(element.itertext())
        text = whole.lstrip("\n")
        if not self._line:
            return Paragraph(text)
        first = self._line + len(whole) - len(text)
        ends = (found.end() for found in re.finditer("\n", text))
        return Paragraph(text, Place(first), tuple((end, first + n) for n, end in enumerate(ends, 1)))

    def _text_in(self, element: Any) -> str:
        """All that a cell or a note holds, on one line."""
        inner = _CellWalker(self._line)
        inner.walk(element)
        self._notes += inner._notes
        text = ""
        for block, _ in inner.found:
            for line in text_of(block).split("\n"):
                words = line.strip().removeprefix("- ")
                if text and words:
                    goes_on = (
                        words[0].islower() or words[0] == "(" or text[-1] in ".,;:!?" or element.tag == "th"
                    )
                    text += ", " if words != line.strip() and text[-1].isalnum() else " " if goes_on else "; "
                text += words
        return text

    def _grid(self, table: Any) -> Grid:
        caption = table.find("caption")
        grid = Grid([], "" if caption is None else self._text_in(caption), has_labels=has_labels(table))
        hanging: dict[int, tuple[str, int]] = {}  # By column: a merged cell's text, and its last row.
        for index, row in enumerate(rows_of(table)):
            cells = {column: text for column, (text, last) in hanging.items() if last >= index}
            column, elements = 0, row.xpath("td|th")
            for cell in elements:
                text = hanging[column][0] if cell.get(MERGED) and column in hanging else self._text_in(cell)
                for _ in range(min(max(number_or(cell.get("colspan"), 1), 1), MAX_COLUMNS - column)):
                    while column in cells:
                        column += 1
                    cells[column] = text
                    hanging[column] = text, index + number_or(cell.get("rowspan"), 1) - 1
                    column += 1
            if index == grid.header_rows and is_header(row, elements):
                grid.header_rows += 1
            first = row.get(LINE) or row.sourceline or row.xpath(f"string(.//@{LINE})")
            line = number_or(first, self._line or 0) or None
            grid.rows.append(Row([cells.get(n, "") for n in range(max(cells, default=-1) + 1)], Place(line)))
        return grid


class _CellWalker(_Walker):
    def add_notes(self, element: Any) -> None:
        """They wait for the table's end."""
