"""PowerPoint files: each slide's text, tables, charts and speaker's notes."""

import io
from collections import Counter
from collections.abc import Iterator
from typing import Any

from smallfolk.library.reading.archives import open_archive, parse_xml
from smallfolk.library.reading.blocks import Block, Document, Grid, Heading, Paragraph, Row
from smallfolk.library.reading.drawings import drawn_text, never_read, read_graphic
from smallfolk.library.reading.numbering import numeral, numeral_style
from smallfolk.library.reading.slide_order import in_reading_order, is_figure
from smallfolk.library.reading.typography import one_line

_MARGINS = ("sldNum", "ftr", "dt", "hdr")


def read_slides(data: bytes) -> Document:
    import pptx

    open_archive(data)
    document = Document([])
    for number, slide in enumerate(pptx.Presentation(io.BytesIO(data)).slides, 1):
        if slide.element.get("show") in ("0", "false"):
            document.left_out["hidden slide"] += 1
        else:
            document.take_in(_slide(slide), f"slide {number}")
    return document


def _slide(slide: Any) -> Document:
    _unwrap_alternatives(slide.element)
    ordered = list(in_reading_order(slide.shapes))
    titles = [box for box, *_ in ordered if box.has_text_frame and _role(box) in ("title", "ctrTitle")]
    own = Document([Heading(" ".join(_frame_text(title.text_frame) for title in titles), 1)])
    own.left_out = never_read(slide.element)
    for link in slide.part.rels.values():
        if link.reltype.endswith("/comments"):
            own.left_out["comment"] += len(parse_xml(link.target_part.blob))
    for shapes in ordered:
        blocks = [block for shape in shapes if shape not in titles for block in _shape_blocks(shape, own)]
        own.blocks += _labelled(blocks) if len(shapes) > 1 else blocks
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None:
        own.blocks += _paragraphs(notes, is_list=False)
    return own


def _labelled(blocks: list[Block]) -> list[Block]:
    """A card's figure and its label go on one line. Or a figure would stand between two labels."""
    match blocks:
        case [Paragraph(first, is_item=False), Paragraph(second, is_item=False), *rest]:
            if is_figure(first) != is_figure(second):
                return [Paragraph(f"{first.rstrip(':')}: {second}"), *rest]
    return blocks


def _unwrap_alternatives(slide: Any) -> None:
    """A box that holds an equation is saved in two forms, and python-pptx sees neither."""
    for choice in slide.findall(".//{*}AlternateContent/{*}Choice"):
        for shape in list(choice):
            choice.getparent().addprevious(shape)


def _role(shape: Any) -> str:
    placeholder = shape.element.find("*/{*}nvPr/{*}ph")
    return "" if placeholder is None else str(placeholder.get("type", "body"))


def _shape_blocks(shape: Any, slide: Document) -> list[Block]:
    role = _role(shape)
    if shape.has_text_frame and role not in _MARGINS:
        is_list = role in ("body", "obj") and len(shape.text_frame.paragraphs) > 1
        return list(_paragraphs(shape.text_frame, is_list))
    if getattr(shape, "has_table", False):
        return [_table(shape.table)]
    for link in shape.element.iter("{*}chart", "{*}relIds"):
        graphic = read_graphic(link, lambda key: shape.part.related_part(key).blob)
        slide.left_out += graphic.left_out
        return graphic.blocks
    return []


def _paragraphs(frame: Any, is_list: bool) -> Iterator[Paragraph]:
    counts: Counter[int] = Counter()
    for paragraph in frame.paragraphs:
        if not (text := drawn_text(paragraph._p)):
            continue
        element, depth = paragraph._p, paragraph.level
        counts = Counter({level: count for level, count in counts.items() if level <= depth})
        if (numbered := element.find("{*}pPr/{*}buAutoNum")) is not None:
            style = numeral_style(numbered.get("type", ""))
            marker = f"{numeral(int(numbered.get('startAt', 1)) + counts[depth], style)}. "
            counts[depth] += 1
        elif element.find("{*}pPr/{*}buChar") is not None or (
            is_list and element.find("{*}pPr/{*}buNone") is None
        ):
            marker = "- "
        else:
            marker = ""
        yield Paragraph("  " * depth + marker + one_line(text), is_item=True) if marker else Paragraph(text)


def _frame_text(frame: Any) -> str:
    return " ".join(drawn_text(paragraph._p) for paragraph in frame.paragraphs)


def _table(table: Any) -> Grid:
    rows = [Row([_frame_text(cell.text_frame) for cell in row.cells]) for row in table.rows]
    for top, row in enumerate(table.rows):
        for left, cell in enumerate(row.cells):
            if cell.is_merge_origin:
                for covered in rows[top : top + cell.span_height]:
                    covered.cells[left : left + cell.span_width] = [rows[top].cells[left]] * cell.span_width
    return Grid(rows, header_rows=int(table.first_row))
