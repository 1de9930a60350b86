"""What Word's and LibreOffice's text documents share. Each is written as XHTML, and read from that."""

import re
from collections.abc import Mapping
from html import escape, unescape

from smallfolk.library.reading.archives import parse_xml
from smallfolk.library.reading.blocks import Document, Heading, Paragraph, Place
from smallfolk.library.reading.html import converted_blocks

PAGE_NUMBER = "\ufdd2"  # Stands for that field in a header or footer.
INSERT = "<p>\ufdd3</p>"  # Stands where a chart or an inserted document goes.


def tagged(tag: str, html: str, attributes: Mapping[str, object] | None = None) -> str:
    written = "".join(
        f' {name}="{escape(str(value))}"' for name, value in (attributes or {}).items() if value
    )
    return f"<{tag}{written}>{html}</{tag}>"


def styled(html: str, shift: str, is_bold: bool) -> str:
    """`shift` is `sup`, `sub` or nothing."""
    html = tagged("b", html) if html and is_bold else html
    return tagged(shift, html) if html and shift else html


def untagged(html: str) -> str:
    return unescape(re.sub("<[^>]*>", "", html))


def document_of(html: str, inserts: list[tuple[str, Document]], margins: list[str]) -> Document:
    """With the next of the named `inserts` at each `INSERT`, and then the lines of headers and footers."""
    html = re.sub(r"</(su[pb])><\1>", "", html)  # Editors save an exponent in as many pieces as it was typed.
    document, waiting = Document([]), iter(inserts)
    for block in converted_blocks(parse_xml(tagged("body", html).encode())):
        if isinstance(block, Paragraph) and block.text == untagged(INSERT):
            part, inserted = next(waiting)
            document.take_in(inserted, part)
        else:
            document.blocks.append(block)
    # Headers and footers often hold an address or a reference.
    said = filter(None, dict.fromkeys(map(_without_page_number, margins)))
    document.blocks += [Heading("", 0), *(Paragraph(text, Place(part="header or footer")) for text in said)]
    return document


def _without_page_number(line: str) -> str:
    """Of a line's parts between tabs, that with the page number goes."""
    parts = map(untagged, re.split("\t|<br/>", line))
    return " ".join(word for part in parts if PAGE_NUMBER not in part for word in part.split())
