"""What a page of PDFium's draws besides its text, and which letters that leaves unseen."""

import ctypes
import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from smallfolk.library.reading.pdf.forms import typed_spans
from smallfolk.library.reading.pdf.ocr import MAX_PIXELS
from smallfolk.library.reading.pdf.page import BLACKED_OUT, Span

MAX_SHAPES = 5000  # A page with more is a map or a drawing, whose lines are no table's.
MAX_COVERS = 1000
DARK = 90  # Of 255.
LEAST_INK = 0.15  # The share of its box that a letter must change, to be seen.
_FIELDS = (pdfium.FPDF_ANNOT_WIDGET, pdfium.FPDF_ANNOT_FREETEXT)
_MARKUP = (pdfium.FPDF_ANNOT_LINK, pdfium.FPDF_ANNOT_POPUP, pdfium.FPDF_ANNOT_WIDGET)

Box = tuple[float, float, float, float]
"""Left, bottom, right and top."""
Colour = tuple[int, ...]
_WHITE = (255, 255, 255)


class _Painted(NamedTuple):
    order: float
    box: Box
    colour: Colour = ()
    """Empty for a picture, or for letters that are not painted."""


class Drawing:
    def __init__(self, source: Any) -> None:
        self._source, self._box = source, source.get_bbox()
        self.shapes: list[tuple[Box, str]] = []
        """The box of each `picture`, `rectangle` and other `path`."""
        self.typed: list[Span] = []
        self.comment_count = 0
        self._covers: list[_Painted] = []
        texts = []
        for order, (shape, kind, box) in enumerate(_objects(source.raw)):
            if kind == pdfium.FPDF_PAGEOBJ_TEXT:
                texts.append((shape, _Painted(order, box, _ink(shape))))
            elif _overlap(box, self._box):
                self._add_shape(shape, kind, box, order)
        self._add_annotations()
        self._covers = self._covers[-MAX_COVERS:]
        self.suspects = {bytes(shape): (shape, text) for shape, text in texts if self._may_be_unseen(text)}
        """The text objects whose letters are each to be looked at."""

    def _add_shape(self, shape: Any, kind: int, box: Box, order: int) -> None:
        thickness = min(box[2] - box[0], box[3] - box[1])
        if kind == pdfium.FPDF_PAGEOBJ_IMAGE:
            self.shapes.append((box, "picture"))
            self._covers.append(_Painted(order, box))
        elif kind == pdfium.FPDF_PAGEOBJ_PATH:
            is_rectangle = thickness > 8 and pdfium.FPDFPath_CountSegments(shape) in (4, 5)
            self.shapes.append((box, "rectangle" if is_rectangle else "path"))
            if thickness > 4 and (colour := _paint(shape)):
                self._covers.append(_Painted(order, box, colour))

    def _add_annotations(self) -> None:
        corners, sides = pdfium.FS_QUADPOINTSF(), pdfium.FS_RECTF()
        for index in range(pdfium.FPDFPage_GetAnnotCount(self._source)):
            note = pdfium.FPDFPage_GetAnnot(self._source, index)
            kind = pdfium.FPDFAnnot_GetSubtype(note)
            pdfium.FPDFAnnot_GetRect(note, sides)
            (left, right), (bottom, top) = (
                sorted([sides.left, sides.right]),
                sorted([sides.bottom, sides.top]),
            )
            box = left, bottom, right, top
            if kind == pdfium.FPDF_ANNOT_STRIKEOUT:
                for number in range(pdfium.FPDFAnnot_CountAttachmentPoints(note)):
                    pdfium.FPDFAnnot_GetAttachmentPoints(note, number, corners)
                    left, right = sorted([corners.x1, corners.x2])
                    middle = (corners.y1 + corners.y3) / 2
                    self.shapes.append(((left, middle, right, middle), "path"))
            elif kind not in _MARKUP:
                self._covers.append(_Painted(math.inf, box, (0, 0, 0)))
            if kind in _FIELDS:
                self.typed += typed_spans(self._source.formenv, note, box)
            elif kind not in _MARKUP and pdfium.FPDFAnnot_GetStringValue(note, b"Contents", None, 0) > 2:
                self.comment_count += 1
            pdfium.FPDFPage_CloseAnnot(note)

    def _may_be_unseen(self, text: _Painted) -> bool:
        """It is past the page's edge, or under something, or in the colour of what is behind it."""
        if not _holds(self._box, text.box):
            return True
        for cover in reversed(self._covers):
            if not _overlap(cover.box, text.box):
                continue
            if cover.order > text.order:
                if cover.colour or _area(cover.box) < 0.5 * _area(self._box):  # A scan may lie over its OCR.
                    return True
            elif _are_alike(cover.colour, text.colour):
                return True
            elif _holds(cover.box, text.box):
                break
        else:
            if _are_alike(text.colour, _WHITE):
                return not self._is_depicted(text)
        return not text.colour and not self._is_depicted(text)

    def _is_depicted(self, text: _Painted) -> bool:
        """A scan or an outline may show the words in its stead, so it need not be seen itself."""
        return any(
            (not cover.colour and cover.order > text.order) or (not text.colour and cover.colour != _WHITE)
            for cover in self._covers
            if _overlap(cover.box, text.box)
        )

    def as_seen(self, letter: str, shape: bytes, text_page: Any, index: int) -> str:
        """The letter if it changes how the page looks, and otherwise a space or `BLACKED_OUT`."""
        if shape not in self.suspects:
            return letter
        is_depicted = self._is_depicted(self.suspects[shape][1])
        left, bottom, right, top = text_page.get_charbox(index, loose=is_depicted)
        x, y, height = (left + right) / 2, (bottom + top) / 2, top - bottom
        if not _holds(self._box, (x, y, x, y)):
            return " "
        if not height:  # Its font is missing.
            return letter
        if is_depicted:  # Where it stands is only roughly known.
            left, bottom, right, top = x - height / 4, y - height / 4, x + height / 4, y + height / 4
        scale, pixels, changed = self._looks
        page_left, _, _, page_top = self._box
        rows = slice(max(int(scale * (page_top - top)), 0), math.ceil(scale * (page_top - bottom)))
        columns = slice(max(int(scale * (left - page_left)), 0), math.ceil(scale * (right - page_left)))
        if changed[rows, columns].mean() > LEAST_INK:
            return letter
        return BLACKED_OUT if pixels[rows, columns].mean() < DARK else letter if is_depicted else " "

    @cached_property
    def _looks(self) -> tuple[float, Any, Any]:
        """The page is drawn with the suspects and without. Gives the scale, its pixels, and which differ."""
        scale, renderings = min(2, MAX_PIXELS / max(self._source.get_size())), []
        for is_active in False, True:
            for shape, _ in self.suspects.values():
                pdfium.FPDFPageObj_SetIsActive(shape, is_active)
            upright = -self._source.get_rotation() % 360
            bitmap = self._source.render(scale, upright, grayscale=True, may_draw_forms=False)
            renderings.append(bitmap.to_numpy().astype("int16"))
        return scale, renderings[1], abs(renderings[1] - renderings[0]) > 4


def _objects(parent: Any, matrix: Any = None) -> Iterator[tuple[Any, int, Box]]:
    """All that is drawn, in order, with its kind and box. What a group holds comes in the group's place."""
    count, get = (
        (pdfium.FPDFFormObj_CountObjects, pdfium.FPDFFormObj_GetObject)
        if matrix
        else (pdfium.FPDFPage_CountObjects, pdfium.FPDFPage_GetObject)
    )
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    for index in range(count(parent)):
        kind = pdfium.FPDFPageObj_GetType(shape := get(parent, index))
        if kind == pdfium.FPDF_PAGEOBJ_FORM:
            pdfium.FPDFPageObj_GetMatrix(shape, raw := pdfium.FS_MATRIX())
            own = pypdfium2.PdfMatrix.from_raw(raw)
            yield from _objects(shape, own.multiply(matrix) if matrix else own)
        elif pdfium.FPDFPageObj_GetBounds(shape, left, bottom, right, top):
            box = left.value, bottom.value, right.value, top.value
            yield shape, kind, matrix.on_rect(*box) if matrix else box


def _colour(getter: Any, shape: Any) -> Colour:
    red, green, blue, opacity = ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint(255)
    getter(shape, red, green, blue, opacity)
    return (red.value, green.value, blue.value) if opacity.value else ()


def _ink(text: Any) -> Colour:
    is_unpainted = pdfium.FPDFTextObj_GetTextRenderMode(text) == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE
    return () if is_unpainted else _colour(pdfium.FPDFPageObj_GetFillColor, text)


def _paint(path: Any) -> Colour:
    """The colour of a path that is filled, or is as thick as a marker's stroke."""
    is_filled, width = ctypes.c_int(), ctypes.c_float()
    pdfium.FPDFPath_GetDrawMode(path, is_filled, ctypes.c_int())
    if is_filled.value:
        return _colour(pdfium.FPDFPageObj_GetFillColor, path)
    pdfium.FPDFPageObj_GetStrokeWidth(path, width)
    return _colour(pdfium.FPDFPageObj_GetStrokeColor, path) if width.value > 4 else ()


def _are_alike(first: Colour, second: Colour) -> bool:
    return bool(first and second) and math.dist(first, second) < 16


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _overlap(first: Box, second: Box) -> bool:
    return first[0] < second[2] and second[0] < first[2] and first[1] < second[3] and second[1] < first[3]


def _holds(outer: Box, inner: Box) -> bool:
    return outer[0] <= inner[0] and outer[1] <= inner[1] and inner[2] <= outer[2] and inner[3] <= outer[3]
