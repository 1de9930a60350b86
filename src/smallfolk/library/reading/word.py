"""Word files. mammoth turns one into HTML, once what it would lose has been written out as plain text."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from smallfolk.library.reading import formats
from smallfolk.library.reading.archives import open_archive, read_xml, target
from smallfolk.library.reading.blocks import (
    INSERT,
    PAGE_NUMBER,
    Document,
    Heading,
    Paragraph,
    margin_paragraphs,
)
from smallfolk.library.reading.drawings import never_read, read_graphic
from smallfolk.library.reading.equations import linear, local_name
from smallfolk.library.reading.html import html_blocks, parse, parse_converted
from smallfolk.library.reading.html_tree import LINE, number_or
from smallfolk.library.reading.word_styles import Numbering, Styles, attribute, is_on, value
from smallfolk.text.files import decode

# mammoth passes on no attributes. So a paragraph's number, role and list label travel at the start of its
# text, between characters that XML allows and documents do not use.
_TAG = re.compile("\ufdd0(\\d+) (\\w+) (\\d+) ([^\ufdd1]*)\ufdd1")
# An inserted document is told by its start, since programs give its part any name.
_INSERTED = {
    rb"PK": ".docx",
    rb"\{\\rtf": ".rtf",
    rb"(?is)[\w-]+:.*boundary=": ".mht",
    rb"(?s).*<\0?\w": ".html",
}
_MARGIN_TAGS = ("{*}t", "{*}tab", "{*}ptab", "{*}br")
_TEXT_PART = re.compile(r"word/(?:document\d?|footnotes|endnotes)\.xml")


def read_word(data: bytes) -> Document:
    import mammoth

    archive = open_archive(data)
    styles = Styles(_part(archive, "word/styles.xml"))
    no_pictures = mammoth.images.img_element(lambda _: {})
    document, inserts = Document([]), list[tuple[str, Document]]()
    html = mammoth.convert_to_html(
        _prepared(archive, styles, document, inserts),
        convert_image=no_pictures,
        include_default_style_map=False,
        include_embedded_style_map=False,
    )
    root = parse_converted(html.value)
    for paragraph in list(root.iter("p")):
        _apply_tag(paragraph)
    document.extend([*html_blocks(root), Heading("", 0), *_margins(archive, styles)], inserts)
    return document


def _part(archive: zipfile.ZipFile, name: str) -> Any:
    from lxml import etree

    return read_xml(archive, name) if name in archive.namelist() else etree.Element("none")


def _prepared(
    archive: zipfile.ZipFile, styles: Styles, document: Document, inserts: list[tuple[str, Document]]
) -> io.BytesIO:
    """The file for mammoth. What that cannot convert is put into `inserts`, or counted in `document`."""
    from lxml import etree

    numbering = Numbering(_part(archive, "word/numbering.xml"), styles)
    with zipfile.ZipFile(prepared := io.BytesIO(), "w") as output:
        for name in archive.namelist():
            if _TEXT_PART.fullmatch(name):
                root = read_xml(archive, name)
                _write_out(root, styles)
                document.left_out += never_read(root)
                if "document" in name:
                    _tag_paragraphs(root, styles, numbering)
                    inserts += _inserts(root, archive, name)
                output.writestr(name, etree.tostring(root))
            elif name.endswith((".xml", ".rels")) and name not in ("word/styles.xml", "word/numbering.xml"):
                output.writestr(name, archive.read(name))
    return prepared


def _inserts(root: Any, archive: zipfile.ZipFile, name: str) -> Iterator[tuple[str, Document]]:
    """Charts, SmartArt and inserted documents. Each leaves a mark after its paragraph or table."""
    links = _part(archive, f"word/_rels/{name.removeprefix('word/')}.rels")
    names = {link.get("Id"): target(name, link.get("Target", "")) for link in links}
    for holder in root.findall("{*}body/*"):
        for link in holder.iter("{*}chart", "{*}relIds", "{*}altChunk"):
            if next(link.iterancestors("{*}del", "{*}moveFrom"), None) is not None:
                continue
            holder.addnext(mark := root.makeelement(_name(root, "p")))
            mark.append(_run(root, INSERT))
            if local_name(link) == "altChunk":
                part, missing = names.get(attribute(link, "id"), ""), Document([], problems=["it is missing"])
                yield (
                    "inserted part",
                    _inserted(archive.read(part)) if part in archive.namelist() else missing,
                )
            else:
                graphic = read_graphic(link, lambda key: archive.read(names[key]))
                yield "chart" if local_name(link) == "chart" else "diagram", graphic


def _inserted(data: bytes) -> Document:
    suffix = next((suffix for start, suffix in _INSERTED.items() if re.match(start, data[:2000])), ".txt")
    if suffix != ".html":
        return formats.parse_inner(f"part{suffix}", data)
    blocks = html_blocks(parse(decode(data).text))  # All of it, and not only a site's article.
    for block in blocks:
        if isinstance(block, Heading):
            block.level += 1  # In a Word file, the first level is the title's.
    return Document(blocks)


def _write_out(root: Any, styles: Styles) -> None:
    """Take out what is hidden, and write as runs what mammoth does not read."""
    from lxml import etree

    for choice in list(root.iter("{*}AlternateContent")):
        if choice.find("{*}Fallback") is not None:  # It repeats the choice, and is what mammoth reads.
            etree.strip_elements(choice, "{*}Choice")
    _drop_readings(root)
    for run in list(root.iter(_name(root, "r"))):
        if is_on(styles.run_property(run, "vanish")):
            run.getparent().remove(run)
        elif run.find("{*}t") is not None:
            _spell_out_look(run, styles)
        elif _is_struck(run, styles):
            run.getparent().remove(run)
    for equation in list(root.iter("{*}oMath")):
        whole = next(equation.iterancestors("{*}oMathPara"), equation)
        whole.addprevious(_run(root, linear(equation) + " " * (whole is not equation)))
    for blank in root.xpath(
        ".//*[local-name()='sdt'][*/*[local-name()='showingPlcHdr']]/*[local-name()='sdtContent']//*[local-name()='t']"
    ):
        blank.text = ""  # "Click here to enter text."
    for skipped in list(root.iter("{*}gridBefore")):
        for _ in range(min(int(value(skipped) or 0), 63)):
            skipped.getparent().addnext(etree.Element(_name(root, "tc")))
    etree.strip_tags(root, "{*}fldSimple")


def _drop_readings(root: Any) -> Any:
    """Of ruby, keep the characters and not the reading over them."""
    for ruby in list(root.iter("{*}ruby")):
        for run in ruby.findall("{*}rubyBase/*"):
            ruby.getparent().addprevious(run)
        ruby.getparent().remove(ruby)
    return root


def _is_struck(run: Any, styles: Styles) -> bool:
    return any(is_on(styles.run_property(run, name)) for name in ("strike", "dstrike"))


def _spell_out_look(run: Any, styles: Styles) -> None:
    """mammoth sees only what is set on the run itself, and only in its commonest form."""
    from lxml import etree
    from mammoth.docx.dingbats import dingbats

    font = attribute(run.find("{*}rPr/{*}rFonts"), "ascii")
    if (font, ord("a")) in dingbats:  # In the font Symbol, the "m" of "mg" is shown as "μ".
        for text in run.iter("{*}t"):
            text.text = "".join(chr(dingbats.get((font, ord(c) & ~0xF000), ord(c))) for c in text.text or "")
    rise = number_or(value(run.find("{*}rPr/{*}position")), 0)  # In half points.
    shift = value(styles.run_property(run, "vertAlign"))
    if not shift and rise >= 6 and len(run.findtext("{*}t")) <= 2:
        shift = "superscript"
    settings = {"strike": "true" if _is_struck(run, styles) else "", "vertAlign": shift}
    for name, setting in settings.items():
        if setting:
            if run.find("{*}rPr") is None:
                run.insert(0, etree.Element(_name(run, "rPr")))
            run.find("{*}rPr").insert(0, etree.Element(_name(run, name), {_name(run, "val"): setting}))


def _tag_paragraphs(root: Any, styles: Styles, numbering: Numbering) -> None:
    for number, paragraph in enumerate(list(root.iter(_name(root, "p"))), 1):
        if (
            paragraph.find("{*}pPr/{*}rPr/{*}del") is not None
            or paragraph.find("{*}pPr/{*}rPr/{*}moveFrom") is not None
        ):
            continue
        depth, label = numbering.next_label(paragraph)
        level = styles.heading_level(paragraph)
        role = f"h{level}" if level else "li" if label else "p"
        start = 0 if paragraph.find("{*}pPr") is None else 1
        paragraph.insert(start, _run(root, f"\ufdd0{number} {role} {depth} {label}\ufdd1"))


def _apply_tag(paragraph: Any) -> None:
    if not (tag := _TAG.match(paragraph.text or "")):
        return
    number, role, depth, label = tag.groups()
    paragraph.text = paragraph.text[tag.end() :]
    paragraph.tag = role
    paragraph.set(LINE, number)
    is_empty = not "".join(paragraph.itertext()).strip()
    is_bold = not paragraph.xpath(".//text()[normalize-space()][not(ancestor::strong)]")
    if role == "li" and label != "-" and is_bold and not is_empty:  # A numbered heading without a style.
        paragraph.tag, first = "p", paragraph.find(".//strong")
        first.text = f"{label} {first.text or ''}"
    elif role == "li" and not (is_empty and label != "-" and paragraph.getparent().tag == "td"):
        paragraph.attrib.update({"data-marker": f"{label} ", "data-depth": depth})
    elif label not in ("", "-"):
        paragraph.text = f"{label} {paragraph.text}"


def _margins(archive: zipfile.ZipFile, styles: Styles) -> list[Paragraph]:
    """The headers and footers, which often hold an address or a reference."""
    lines = []
    for name in sorted(archive.namelist()):
        if re.fullmatch(r"word/(?:header|footer)\d*\.xml", name):
            paragraphs = (
                p for p in _drop_readings(read_xml(archive, name)).iter("{*}p") if p.find(".//{*}p") is None
            )
            lines += ["".join(_margin_text(run, styles) for run in p.iter("{*}r")) for p in paragraphs]
    return margin_paragraphs(lines)


def _margin_text(run: Any, styles: Styles) -> str:
    if "PAGE" in (run.findtext("{*}instrText") or attribute(run.getparent(), "instr")):
        return PAGE_NUMBER
    if _is_struck(run, styles) or is_on(styles.run_property(run, "vanish")):
        return ""
    return "".join(part.text or "" if local_name(part) == "t" else "\t" for part in run.iter(*_MARGIN_TAGS))


def _name(root: Any, name: str) -> str:
    """In the document's own namespace, which differs in Strict files."""
    return f"{root.tag.partition('}')[0]}}}{name}"


def _run(root: Any, text: str) -> Any:
    from lxml import etree

    run = etree.Element(_name(root, "r"))
    etree.SubElement(run, _name(root, "t")).text = text
    return run
