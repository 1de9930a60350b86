"""Reading a tree of HTML: which tags make blocks, and what notes and table marks mean."""

import re
from collections.abc import Iterator
from copy import copy
from typing import Any

from smallfolk.library.reading.typography import one_line

LINE = "data-line"  # In HTML that was made from another format, an element's line or paragraph there.
NOTE = "data-note"  # Marks a footnote's text, standing where it is referred to, and holds its number.
MERGED = "data-merged"  # Marks a cell that is one with the cell above it.
UNSEEN = "template"  # The tag that we give to whatever is not shown.

HEADINGS = {"h1": 1, "h2": 2, "h3": 3, "h4": 4, "h5": 5, "h6": 6}
BLOCKS = {
    *HEADINGS,
    *("p", "div", "pre", "blockquote", "hr", "address", "details", "summary", "form", "body", "center"),
    *("section", "article", "main", "header", "footer", "aside", "figure", "figcaption"),
    *("ul", "ol", "li", "dl", "dt", "dd", "table", "caption", "tr", "td", "th"),
}


def move_notes(root: Any) -> None:
    """Put each footnote where it is first referred to."""
    for link in root.xpath(
        ".//a[@*[contains(., 'noteref') or . = 'footnote-ref']][not(ancestor::sup or .//sup)]"
    ):
        mark = copy(link)
        link.tag, link.text, link[:], mark.tail = "sup", None, [mark], None
    notes = {note.get("id"): note for note in root.xpath(".//li[@id]|.//aside[@id]")}
    for mark in root.xpath(".//sup[a/@href]|.//a[@href][sup]"):
        target = mark.xpath("string(@href|a/@href)")
        is_note = re.match(r"#(?:user-content-)?(?:fn|footnote|endnote|note)", target)
        note = notes.pop(target[1:], None) if is_note else None
        if note is None or note in mark.iterancestors():
            continue
        for link in note.xpath(".//a[starts-with(@href, '#')][contains(@href, 'ref')]"):
            link.tag = UNSEEN
        mark.tag = "span"
        mark.set(NOTE, one_line("".join(mark.itertext())).strip("[]"))
        mark[:], mark.text, note.tag = [note], None, "div"


def field_value(field: Any) -> str:
    """What a form's `input` or `select` shows."""
    kind = field.get("type", "text").lower()
    if kind in ("checkbox", "radio"):
        return "☐ " if field.get("checked") is None else "☒ "
    if kind in ("hidden", "password", "submit", "button", "reset", "image", "search"):
        return ""
    return ", ".join(field.xpath("@value|.//option[@selected]/text()"))


def rows_of(table: Any) -> Iterator[Any]:
    yield from table.xpath("thead/tr")
    yield from table.xpath("tr|tbody/tr|form/tr")
    yield from table.xpath("tfoot/tr")


def holds_data(table: Any) -> bool:
    """Or else it only lays out a page or a letter."""
    if table.get("role") == "presentation" or not table.xpath("(tr|*/tr)/*[2]"):
        return False
    is_nesting = table.xpath("boolean(.//table|.//h1|.//h2|.//h3)")
    return not is_nesting or (
        table.xpath("boolean((tr|*/tr)/th)") and len(table.xpath("ancestor::table")) < 9
    )


def is_header(row: Any, cells: list[Any]) -> bool:
    if row.getparent().tag == "thead":
        return True
    return all(_stands_out(cell) for cell in cells)


def has_labels(table: Any) -> bool:
    """Each row is a marked name with its plain value, as in a wiki's box of facts."""
    rows = [cells for row in rows_of(table) if len(cells := row.xpath("td|th")) > 1]
    return all(len(cells) == 2 and _stands_out(cells[0]) and not _stands_out(cells[1]) for cells in rows[:3])


def _stands_out(cell: Any) -> bool:
    return cell.tag == "th" or not cell.xpath(
        ".//text()[normalize-space()][not(ancestor::b or ancestor::strong)]"
    )


def number_or(value: str | int | None, default: int) -> int:
    return int(value) if value is not None and re.fullmatch(r"[0-9]{1,9}", str(value)) else default
