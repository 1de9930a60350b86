"""LibreOffice's text documents. Their XML is so near to HTML that little more than its tags change."""

import posixpath
import zipfile
from collections import Counter
from html import escape
from typing import Any

from smallfolk.library.reading.archives import attribute, local_name, open_archive, read_xml
from smallfolk.library.reading.blocks import Document, Unreadable
from smallfolk.library.reading.charts import opendocument_chart
from smallfolk.library.reading.equations import linear
from smallfolk.library.reading.html_tree import LINE, NOTE, number_or
from smallfolk.library.reading.numbering import Level, next_label
from smallfolk.library.reading.office import INSERT, PAGE_NUMBER, document_of, styled, tagged

_TAGS = {"list": "ul", "table": "table", "table-header-rows": "thead", "table-row": "tr"}
_SIGNS = {"s": " ", "tab": "\t", "line-break": "<br/>"}
_UNSHOWN = {
    *("tracked-changes", "annotation", "note-citation", "hidden-text", "binary-data", "ruby-text"),
    *("title", "desc", "index-title-template", "covered-table-cell", "number"),
}
_HOLDERS = ("{*}p", "{*}h", "{*}table", "{*}list", "{*}frame")

Look = dict[str, str]


def read_opendocument(data: bytes) -> Document:
    archive = open_archive(data)
    if b"encryption-data" in archive.read("META-INF/manifest.xml"):
        raise Unreadable("it is encrypted; save a copy without a password")
    content = read_xml(archive, "content.xml")
    shared = read_xml(archive, "styles.xml") if "styles.xml" in archive.namelist() else content
    kinds = ("{*}style", "{*}list-style")
    styles = {attribute(style, "name"): style for sheet in (shared, content) for style in sheet.iter(*kinds)}
    body = content.find("{*}body")
    for number, paragraph in enumerate(body.iter("{*}p", "{*}h"), 1):
        paragraph.set(LINE, str(number))
    _label(body, styles, shared.find(".//{*}outline-style"))
    for field in shared.iterfind(".//{*}master-page//{*}page-number"):
        field.text = PAGE_NUMBER
    margins = [_Writer(archive, styles).html(line) for line in shared.iterfind(".//{*}master-page//{*}p")]
    writer = _Writer(archive, styles)
    document = document_of(writer.html(body), writer.charts, margins)
    document.left_out += Counter(comment=len(body.findall(".//{*}annotation"))) + writer.left_out
    return document


def _label(body: Any, styles: dict[str, Any], outline: Any) -> None:
    """Give each numbered heading and item its `label`."""
    counts: dict[Any, list[int]] = {}  # By style.
    for element in body.iter("{*}h", "{*}list", "{*}list-item"):
        name, lists = local_name(element), list(element.iterancestors("{*}list"))
        style = styles.get(attribute(lists[-1] if lists else element, "style-name"))
        first = local_name(element[0]) if len(element) else "list"
        if name == "list" and not lists:
            if attribute(element, "continue-numbering") != "true" and not attribute(element, "continue-list"):
                counts[style] = []
        elif name == "list-item" and first != "list":
            label = _next_label(element, counts.setdefault(style, []), style, len(lists))
            (element[0] if first == "h" else element).set("label", label)
        elif name == "h" and attribute(element, "is-list-header") != "true" and not lists:
            depth = number_or(attribute(element, "outline-level"), 1)
            element.set("label", _next_label(element, counts.setdefault("outline", []), outline, depth))


def _next_label(element: Any, counts: list[int], style: Any, depth: int) -> str:
    """With a space after it, or nothing for a bullet."""
    levels = {}
    for level in [] if style is None else style:
        own, shown = (number_or(attribute(level, name), 1) for name in ("level", "display-levels"))
        numbers = ".".join([f"%{n}" for n in range(1, min(own, 9) + 1)][-shown:])
        template = f"{attribute(level, 'num-prefix')}{numbers}{attribute(level, 'num-suffix')}"
        kind, start = attribute(level, "num-format"), number_or(attribute(level, "start-value"), 1)
        levels[own - 1] = Level(template if kind else "", kind or "1", start)
    restart = attribute(element, "start-value")
    label = next_label(
        counts, levels, min(max(depth, 1), 9) - 1, int(restart) if restart.isdecimal() else None
    )
    return label and f"{label} "


class _Writer:
    """Writes the elements as XHTML, in the order of the text."""

    def __init__(self, archive: zipfile.ZipFile, styles: dict[str, Any]) -> None:
        self._archive, self._styles = archive, styles
        self.charts: list[tuple[str, Document]] = []
        self.left_out: Counter[str] = Counter()

    def html(self, element: Any, outer: Look | None = None) -> str:
        name, charts = local_name(element), len(self.charts)
        look = ({} if name in ("p", "h") else outer or {}) | self._look(attribute(element, "style-name"))
        is_struck = look.get("text-line-through-style", "none") != "none"
        is_hidden = name in _UNSHOWN or "none" in (look.get("display"), attribute(element, "display"))
        if is_hidden or (is_struck and name not in ("p", "h", "span")):  # A span in these may undo the line.
            return ""
        if name in ("object", "object-ole", "image"):
            # A picture after an object only stands in for it.
            return self._embedded(element) if element.getprevious() is None else ""
        position = look.get("text-position", "0")
        shift = "" if position.startswith("0") else "sub" if position.startswith(("sub", "-")) else "sup"

        def text(words: str | None) -> str:
            return "" if is_struck else styled(escape(words or ""), shift, look.get("font-weight") == "bold")

        inner = text(element.text) + "".join(self.html(child, look) + text(child.tail) for child in element)
        html = _SIGNS.get(name) or _wrapped(element, inner, look)
        if (
            len(self.charts) > charts
            and f"{{*}}{name}" in _HOLDERS
            and not list(element.iterancestors(*_HOLDERS))
        ):
            html += INSERT * (len(self.charts) - charts)
        return html

    def _look(self, name: str) -> Look:
        """A style's settings for text, with those that it inherits."""
        look: Look = {}
        for _ in range(10):
            if name == "Title":
                look["role"] = "title"
            if (style := self._styles.get(name)) is None:
                break
            for settings in style.iterfind("{*}text-properties"):
                look = {key.rpartition("}")[2]: setting for key, setting in settings.attrib.items()} | look
            name = attribute(style, "parent-style-name")
        return look

    def _embedded(self, element: Any) -> str:
        """An equation's text. It, or a chart, is a document of its own in the archive."""
        name = posixpath.normpath(f"{attribute(element, 'href')}/content.xml")
        inner = read_xml(self._archive, name) if name in self._archive.namelist() else element
        if local_name(inner) == "math":
            return escape(linear(inner))
        if (table := inner.find(".//{*}chart/{*}table")) is not None:
            self.charts.append(("chart", Document([opendocument_chart(table)])))
        else:
            self.left_out["picture" if local_name(element) == "image" else "embedded file"] += 1
        return ""


def _wrapped(element: Any, inner: str, look: Look) -> str:
    label, place = element.get("label", ""), {LINE: element.get(LINE)}
    match name := local_name(element):
        case "p":
            return tagged("h1" if look.get("role") == "title" else "p", inner, place)
        case "h":
            level = min(number_or(attribute(element, "outline-level"), 1) + 1, 6)
            return tagged(f"h{level}", escape(label) + inner, place)
        case "list-item":
            return tagged("li", inner, {"data-marker": label})
        case "note":
            return tagged("span", inner, {NOTE: element.findtext("{*}note-citation") or "*"})
        case "table-cell":
            wide = attribute(element, "number-columns-spanned") or attribute(
                element, "number-columns-repeated"
            )
            return tagged(
                "td", inner, {"colspan": wide, "rowspan": attribute(element, "number-rows-spanned")}
            )
    return tagged(_TAGS[name], inner) if name in _TAGS else inner
