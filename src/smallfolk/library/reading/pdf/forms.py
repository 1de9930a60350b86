"""What was filled into a PDF's form, or typed onto it. That is no part of a page's own text."""

import ctypes
from collections.abc import Iterator
from typing import Any

import pypdfium2.raw as pdfium

from smallfolk.library.reading.pdf.page import Span

LETTER_WIDTH = 0.42  # In font sizes. Too much would join columns.


def typed_spans(form: Any, note: Any, box: tuple[float, float, float, float]) -> Iterator[Span]:
    """The lines of one annotation. PDFium does not say where they stand in its box, so we estimate."""
    left, bottom, _, top = box
    size = min(10, top - bottom or 10)
    for index, line in enumerate(_typed_text(form, note).splitlines()):
        baseline = -top + min((top - bottom) / 2, 12) + (0.4 + 1.2 * index) * size
        yield Span(line, left, left + LETTER_WIDTH * size * len(line), baseline, size)


def _typed_text(form: Any, note: Any) -> str:
    if pdfium.FPDFAnnot_GetFlags(note) & pdfium.FPDF_ANNOT_FLAG_HIDDEN:
        return ""
    if pdfium.FPDFAnnot_GetSubtype(note) == pdfium.FPDF_ANNOT_FREETEXT:
        return _string(pdfium.FPDFAnnot_GetStringValue, note, b"Contents")
    kind = pdfium.FPDFAnnot_GetFormFieldType(form, note)
    value = _string(pdfium.FPDFAnnot_GetFormFieldValue, form, note)
    if kind in (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON):
        return "☐" if (_string(pdfium.FPDFAnnot_GetStringValue, note, b"AS") or value) in ("Off", "") else "☒"
    is_secret = pdfium.FPDFAnnot_GetFormFieldFlags(form, note) & pdfium.FPDF_FORMFLAG_TEXT_PASSWORD
    if is_secret or kind == pdfium.FPDF_FORMFIELD_PUSHBUTTON:
        return ""
    options = range(pdfium.FPDFAnnot_GetOptionCount(form, note))
    chosen = (number for number in options if pdfium.FPDFAnnot_IsOptionSelected(form, note, number))
    return ", ".join(_string(pdfium.FPDFAnnot_GetOptionLabel, form, note, n) for n in chosen) or value


def _string(getter: Any, *arguments: Any) -> str:
    """PDFium first tells a text's size, and then writes it, with a closing zero."""
    buffer = (ctypes.c_ushort * (getter(*arguments, None, 0) // 2))()
    getter(*arguments, buffer, ctypes.sizeof(buffer))
    return bytes(buffer)[:-2].decode("utf-16-le", errors="replace")
