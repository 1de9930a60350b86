"""Word files, as Word shows them."""

import re
import zipfile
from html import escape
from typing import Any

from lxml import etree

from smallfolk.library.reading import formats
from smallfolk.library.reading.archives import attribute, local_name, open_archive, read_xml, target
from smallfolk.library.reading.blocks import Document, Heading
from smallfolk.library.reading.drawings import never_read, read_graphic
from smallfolk.library.reading.equations import linear
from smallfolk.library.reading.html import html_blocks, parse
from smallfolk.library.reading.html_tree import LINE, MERGED, NOTE, number_or
from smallfolk.library.reading.office import INSERT, PAGE_NUMBER, document_of, styled, tagged, untagged
from smallfolk.library.reading.typography import visible
from smallfolk.library.reading.word_styles import Numbering, Styles, is_on, value
from smallfolk.text.files import decode

# An inserted document is told by its start, since programs give its part any name.
_INSERTED = {
    rb"PK": ".docx",
    rb"\{\\rtf": ".rtf",
    rb"(?is)[\w-]+:.*boundary=": ".mht",
    rb"(?s).*<\0?\w": ".html",
}
_SIGNS = {"tab": "\t", "ptab": "\t", "cr": "<br/>", "noBreakHyphen": "\N{NON-BREAKING HYPHEN}"}


def read_word(data: bytes) -> Document:
    archive = open_archive(data)
    (main, *_) = (name for name in archive.namelist() if re.fullmatch(r"word/document\d*\.xml", name))
    root, notes = _part(archive, main), [_part(archive, f"word/{kind}notes.xml") for kind in ("foot", "end")]
    links = _part(archive, f"word/_rels/{main.removeprefix('word/')}.rels")
    names = {link.get("Id"): target(main, link.get("Target", "")) for link in links}
    writer, html, inserts = _Writer(archive, root, notes), [], []
    for holder in root.find("{*}body"):
        html.append(writer.html(holder))
        for link in holder.iter("{*}chart", "{*}relIds", "{*}altChunk"):
            if next(link.iterancestors("{*}del", "{*}moveFrom"), None) is None:
                html.append(INSERT)
                inserts.append(_inserted(link, archive, names))
    margins = (
        name for name in sorted(archive.namelist()) if re.fullmatch(r"word/(head|foot)er\d*\.xml", name)
    )
    lines = [writer.inner(line) for name in margins for line in _part(archive, name).iter("{*}p")]
    document = document_of("".join(html), inserts, lines)
    document.left_out = sum(map(never_read, [root, *notes]), document.left_out)
    return document


def _part(archive: zipfile.ZipFile, name: str) -> Any:
    root = read_xml(archive, name) if name in archive.namelist() else etree.Element("none")
    for fallback in list(root.iter("{*}Fallback")):  # It repeats the choices before it, in an older form.
        etree.strip_elements(fallback.getparent(), "{*}Choice")
    return root


def _inserted(link: Any, archive: zipfile.ZipFile, names: dict[str, str]) -> tuple[str, Document]:
    """A chart, SmartArt or inserted document, and what to call its place."""
    if local_name(link) != "altChunk":
        graphic = read_graphic(link, lambda key: archive.read(names[key]))
        return "chart" if local_name(link) == "chart" else "diagram", graphic
    if (name := names.get(attribute(link, "id"), "")) not in archive.namelist():
        return "inserted part", Document([], problems=["it is missing"])
    data = archive.read(name)
    suffix = next((suffix for start, suffix in _INSERTED.items() if re.match(start, data[:2000])), ".txt")
    if suffix != ".html":
        return "inserted part", formats.parse_inner(f"part{suffix}", data)
    blocks = html_blocks(parse(decode(data).text))  # All of it, and not only a site's article.
    for block in blocks:
        if isinstance(block, Heading):
            block.level += 1  # In a Word file, the first level is the title's.
    return "inserted part", Document(blocks)


class _Writer:
    """Writes Word's elements as XHTML, in the order of the text."""

    def __init__(self, archive: zipfile.ZipFile, root: Any, notes: list[Any]) -> None:
        self._styles = Styles(_part(archive, "word/styles.xml"))
        self._numbering = Numbering(_part(archive, "word/numbering.xml"), self._styles)
        self._lines = {paragraph: number for number, paragraph in enumerate(root.iter("{*}p"), 1)}
        self._notes = {(local_name(note), attribute(note, "id")): note for part in notes for note in part}
        self._note_count = 0
        self._boxes: list[Any] = []  # Text boxes, which wait for their paragraph's end.
        self._carried = ""  # The text of a paragraph whose end was deleted, which runs on into the next.

    def inner(self, element: Any) -> str:
        return "".join(map(self.html, element))

    def html(self, element: Any) -> str:
        match name := local_name(element):
            case "t":
                return escape(
                    _in_font(element.text or "", attribute(element.find("../{*}rPr/{*}rFonts"), "ascii"))
                )
            case "r":
                return self._run(element)
            case "p":
                return self._paragraph(element)
            case "sym":
                symbol = visible(chr(int(attribute(element, "char"), 16)))
                return escape(_in_font(symbol, attribute(element, "font")))
            case "br":
                return "\t" if attribute(element, "type") in ("page", "column") else "<br/>"
            case "tbl" | "hyperlink":
                return tagged("table" if name == "tbl" else "a", self.inner(element))
            case "tr" if element.find("{*}trPr/{*}del") is None:
                skipped = min(number_or(value(element.find("{*}trPr/{*}gridBefore")), 0), 63)
                return tagged("tr", "<td/>" * skipped + self.inner(element))
            case "tc":
                return self._cell(element)
            case "footnoteReference" | "endnoteReference":
                self._note_count += 1
                note = self._notes.pop((name.removesuffix("Reference"), attribute(element, "id")), [])
                return tagged("span", attributes={NOTE: self._note_count}, html=self.inner(note))
            case "txbxContent":
                self._boxes.append(element)
                return ""
            case "oMath":
                return escape(linear(element)) + " " * (local_name(element.getparent()) == "oMathPara")
            case "docPr":
                return tagged("img", "", {"alt": element.get("descr", "").strip() or element.get("title")})
            case "checkBox":
                return _box([*element.findall("{*}checked"), element.find("{*}default")][0])
            case "sdt":
                _fill_control(element)
            case "instrText" | "fldSimple" if _is_page_number(element):
                return PAGE_NUMBER
        if name in ("del", "moveFrom", "rt", "tr") or name.endswith("Pr"):  # "rt" is the reading over a word.
            return ""
        return _SIGNS.get(name) or self.inner(element)

    def _run(self, run: Any) -> str:
        if any(is_on(self._styles.run_property(run, name)) for name in ("vanish", "strike", "dstrike")):
            return ""
        shift = value(self._styles.run_property(run, "vertAlign"))
        rise = number_or(value(run.find("{*}rPr/{*}position")), 0)  # In half points.
        if (text := run.findtext("{*}t")) is None:  # Such as a note's mark, whose look is not the note's.
            return self.inner(run)
        if not shift and rise >= 6 and len(text) <= 2:
            shift = "superscript"
        tag = shift[:3] if shift.endswith("script") else ""
        return styled(self.inner(run), tag, is_bold=is_on(run.find("{*}rPr/{*}b")))

    def _paragraph(self, paragraph: Any) -> str:
        waiting, text, self._carried = len(self._boxes), self._carried, ""
        text += self.inner(paragraph)
        if any(paragraph.find(f"{{*}}pPr/{{*}}rPr/{{*}}{gone}") is not None for gone in ("del", "moveFrom")):
            html, self._carried = "", text
        else:
            html = self._block(paragraph, text) if paragraph in self._lines else tagged("p", text)
        boxes, self._boxes = self._boxes[waiting:], self._boxes[:waiting]
        return html + "".join(map(self.inner, boxes))

    def _block(self, paragraph: Any, text: str) -> str:
        """A heading, an item of a list or plain prose, with its automatic number."""
        depth, label = self._numbering.next_label(paragraph)
        level, place = self._styles.heading_level(paragraph), {LINE: self._lines[paragraph]}
        number = "" if label in ("", "-") else f"{escape(label)} "
        if level or not label:
            return tagged(f"h{level}" if level else "p", number + text, place)
        is_all_bold = not untagged(re.sub("(?s)<b>.*?</b>", "", text)).strip()
        # A numbered heading without a style, or a cell that holds only its row's number.
        if number and is_all_bold and (untagged(text).strip() or local_name(paragraph.getparent()) == "tc"):
            return tagged("p", styled(number, "", is_bold=bool(text)) + text, place)
        return tagged("li", text, {**place, "data-marker": f"{label} ", "data-depth": str(depth)})

    def _cell(self, cell: Any) -> str:
        is_header = is_on(next(cell.iterancestors("{*}tr")).find("{*}trPr/{*}tblHeader"))
        merge = cell.find("{*}tcPr/{*}vMerge")
        spans = {
            "colspan": value(cell.find("{*}tcPr/{*}gridSpan")),
            MERGED: merge is not None and value(merge) != "restart",
        }
        return tagged("th" if is_header else "td", self.inner(cell), spans)


def _in_font(text: str, font: str) -> str:
    """In the font Symbol, the "m" of "mg" is shown as "μ". Wingdings has ticks and boxes."""
    if not re.match("Symbol|W(?:ing|eb)dings", font):
        return text
    from mammoth.docx.dingbats import dingbats

    return "".join(chr(dingbats.get((font, ord(letter) & ~0xF000), ord(letter))) for letter in text)


def _box(tick: Any) -> str:
    return "☒ " if is_on(tick) else "☐ "


def _fill_control(control: Any) -> None:
    """Empty a field that still says "Click here to enter text", and write a tick in one way."""
    box = control.find("{*}sdtPr/{*}checkbox")
    if box is not None or control.find("{*}sdtPr/{*}showingPlcHdr") is not None:
        for text in control.iter("{*}t", "{*}sym"):
            text.tag, text.text = "t", "" if box is None else _box(box.find("{*}checked"))


def _is_page_number(field: Any) -> bool:
    is_in_margin = local_name(field.getroottree().getroot()) in ("hdr", "ftr")
    return is_in_margin and "PAGE" in (attribute(field, "instr") or field.text or "")
