"""LibreOffice's text documents. Their XML is so near to HTML that renaming its tags is enough."""

import posixpath
import zipfile
from collections import ChainMap, Counter
from collections.abc import Iterator
from typing import Any

from smallfolk.library.reading.archives import open_archive, read_xml
from smallfolk.library.reading.blocks import (
    INSERT,
    PAGE_NUMBER,
    Document,
    Heading,
    Unreadable,
    margin_paragraphs,
)
from smallfolk.library.reading.charts import opendocument_chart
from smallfolk.library.reading.equations import linear, local_name
from smallfolk.library.reading.html import html_blocks
from smallfolk.library.reading.html_tree import LINE, NOTE, UNSEEN, number_or
from smallfolk.library.reading.typography import numeral
from smallfolk.library.reading.word_styles import attribute

_TAGS = {
    "p": "p",
    "list": "ul",
    "list-item": "li",
    "line-break": "br",
    "table": "table",
    "table-header-rows": "thead",
    "table-row": "tr",
    "table-cell": "td",
    **dict.fromkeys(["tracked-changes", "annotation", "note-citation", "hidden-text", "binary-data"], UNSEEN),
    **dict.fromkeys(["title", "desc", "table-of-content-source", "covered-table-cell", "number"], UNSEEN),
    "ruby-text": "rt",
}

Styles = dict[str, Any]


def read_opendocument(data: bytes) -> Document:
    from lxml import etree

    archive = open_archive(data)
    if b"encryption-data" in archive.read("META-INF/manifest.xml"):
        raise Unreadable("it is encrypted; save a copy without a password")
    content = read_xml(archive, "content.xml")
    shared = read_xml(archive, "styles.xml") if "styles.xml" in archive.namelist() else content
    kinds = ("{*}style", "{*}list-style")
    styles = {attribute(style, "name"): style for sheet in (shared, content) for style in sheet.iter(*kinds)}
    body = content.find("{*}body")
    etree.strip_tags(body, "{*}table-rows", "{*}table-row-group")
    for number, paragraph in enumerate(body.iter("{*}p", "{*}h"), 1):
        paragraph.set(LINE, str(number))
    document = Document([], left_out=Counter(comment=len(body.findall(".//{*}annotation"))))
    inserts = list(_read_frames(body, archive, document.left_out))
    _number_headings(body, shared.find(".//{*}outline-style"))
    _number_lists(body, styles)
    margins = margin_paragraphs(list(_margin_lines(shared)))
    looks = {name: _look(name, styles) for name in styles}
    for paragraph in list(body.iter("{*}p", "{*}h")):
        _wrap_bare_text(paragraph)
    elements = [(element, _look_of(element, looks)) for element in body.iter()]
    for element, look in elements:
        element.sourceline = 0
        _rename(element, look)
    document.extend([*html_blocks(body), Heading("", 0), *margins], inserts)
    return document


def _read_frames(
    body: Any, archive: zipfile.ZipFile, left_out: Counter[str]
) -> Iterator[tuple[str, Document]]:
    """Write out the equations, and give the charts. Each is a document of its own in the archive."""
    names = set(archive.namelist())
    for embedded in body.findall(".//{*}frame/*"):
        kind, name = local_name(embedded), posixpath.normpath(f"{attribute(embedded, 'href')}/content.xml")
        is_gone = next(embedded.iterancestors("{*}tracked-changes"), None) is not None
        if is_gone or kind not in ("object", "object-ole", "image") or embedded.getprevious() is not None:
            continue  # A picture after an object only stands in for it.
        inner = read_xml(archive, name) if name in names else embedded
        if local_name(inner) == "math":
            embedded.text = linear(inner)
        elif (table := inner.find(".//{*}chart/{*}table")) is not None:
            holder = [embedded.getparent(), *embedded.iterancestors("{*}p", "{*}h", "{*}table", "{*}list")][
                -1
            ]
            holder.addnext(mark := body.makeelement("p"))
            mark.text = INSERT
            yield "chart", Document([opendocument_chart(table)])
        else:
            left_out["picture" if kind == "image" else "embedded file"] += 1


def _margin_lines(shared: Any) -> Iterator[str]:
    for paragraph in shared.iterfind(".//{*}master-page//{*}p"):
        for element in paragraph.iter("{*}page-number", "{*}tab", "{*}s"):
            element.text = {"tab": "\t", "s": " "}.get(local_name(element), PAGE_NUMBER)
        yield "".join(paragraph.itertext())


def _next_label(counts: list[int], depth: int, style: Any, restart: str) -> str:
    """Count an item at this depth, from 1, and give its label: `2.1`, `(a)`, or nothing for a bullet."""
    levels = {number_or(attribute(level, "level"), 0): level for level in ([] if style is None else style)}
    del counts[depth:]
    if len(counts) == depth:
        counts[-1] += 1
    while len(counts) < depth:
        counts.append(number_or(attribute(levels.get(len(counts) + 1), "start-value"), 1))
    counts[-1] = number_or(restart, counts[-1])
    own = levels.get(depth)
    if not attribute(own, "num-format"):
        return ""
    numbers = [numeral(count, attribute(levels.get(n), "num-format")) for n, count in enumerate(counts, 1)]
    shown = ".".join(numbers[-number_or(attribute(own, "display-levels"), 1) :])
    return f"{attribute(own, 'num-prefix')}{shown}{attribute(own, 'num-suffix')}".strip()


def _number_headings(body: Any, style: Any) -> None:
    counts: list[int] = []
    for heading in body.iter("{*}h"):
        depth = min(number_or(attribute(heading, "outline-level"), 1), 10) or 1
        if attribute(heading, "is-list-header") != "true" and local_name(heading.getparent()) != "list-item":
            label = _next_label(counts, depth, style, attribute(heading, "start-value"))
            heading.text = f"{label} {heading.text or ''}"


def _number_lists(body: Any, styles: Styles) -> None:
    counts: dict[str, list[int]] = {}  # By style.
    for element in body.iter("{*}list", "{*}list-item"):
        lists = list(element.iterancestors("{*}list"))
        name = attribute(lists[-1] if lists else element, "style-name")
        if not lists:
            if attribute(element, "continue-numbering") != "true" and not attribute(element, "continue-list"):
                counts[name] = []
        elif local_name(element) == "list-item" and len(element) and local_name(element[0]) != "list":
            restart = attribute(element, "start-value")
            label = _next_label(counts.setdefault(name, []), len(lists), styles.get(name), restart)
            if local_name(element[0]) == "h":
                element[0].text = f"{label} {element[0].text or ''}"
            elif label:
                element.set("data-marker", f"{label} ")


def _look(name: str, styles: Styles) -> dict[str, str]:
    """A style's settings for text, with those that it inherits."""
    look: dict[str, str] = {}
    for _ in range(10):
        if name == "Title":
            look["role"] = "title"
        if (style := styles.get(name)) is None:
            break
        for settings in style.iter("{*}text-properties"):
            look = {key.rpartition("}")[2]: setting for key, setting in settings.attrib.items()} | look
        name = attribute(style, "parent-style-name")
    return look


def _wrap_bare_text(paragraph: Any) -> None:
    """A span may undo its paragraph's look, so the look is given to each piece of text."""
    for holder in [paragraph, *paragraph]:
        span = paragraph.makeelement("span")
        if holder is paragraph:
            span.text, paragraph.text = paragraph.text, None
            paragraph.insert(0, span)
        else:
            span.text, holder.tail = holder.tail, None
            holder.addnext(span)


def _look_of(element: Any, looks: dict[str, dict[str, str]]) -> dict[str, str]:
    parent = element.getparent()
    holders = [parent, element] if local_name(parent) in ("p", "h") else [element]
    return dict(ChainMap(*(looks.get(attribute(each, "style-name"), {}) for each in reversed(holders))))


def _rename(element: Any, look: dict[str, str]) -> None:
    name = local_name(element)
    tag = _TAGS.get(name, "span")
    position = look.get("text-position", "0")
    if name == "h":
        tag = f"h{min(number_or(attribute(element, 'outline-level'), 1) + 1, 6)}"
    elif name == "p" and look.get("role") == "title":
        tag = "h1"
    elif name in ("s", "tab"):
        element.text = " "
    elif name == "note":
        element.set(NOTE, element.findtext("{*}note-citation") or "*")
    elif name == "table-cell":
        span = attribute(element, "number-columns-spanned") or attribute(element, "number-columns-repeated")
        element.attrib.update({"colspan": span, "rowspan": attribute(element, "number-rows-spanned")})
    elif name == "span" and not position.startswith("0"):
        tag = "sub" if position.startswith(("sub", "-")) else "sup"
    elif name == "span" and look.get("font-weight") == "bold":
        tag = "b"
    if name not in ("p", "h") and look.get("text-line-through-style", "none") != "none":
        tag = "del"
    if "none" in (look.get("display"), attribute(element, "display")):
        tag = UNSEEN
    element.tag = tag
