"""A PDF's pages from pypdf, where PDFium cannot be had. It does not say where a text ends, so we estimate."""

import io
import logging
import math
from collections.abc import Iterator
from typing import Any

import pypdf

from smallfolk.library.reading.blocks import Unreadable
from smallfolk.library.reading.pdf.page import BOLD_FONT, Page, Span

LETTER_WIDTH = 0.42  # In font sizes, where the font does not say. Too much would join columns.
_RADIO_OR_BOX = "/Btn"
_PUSH_BUTTON, _PASSWORD, _HIDDEN = 1 << 16, 1 << 13, 1 << 1


class PurePdf:
    def __init__(self, data: bytes) -> None:
        logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # It logs each flaw that it gets past.
        try:
            self._pdf = pypdf.PdfReader(io.BytesIO(data))
            if self._pdf.is_encrypted and not self._pdf.decrypt(""):
                raise Unreadable("it is encrypted; save a copy without a password")
        except pypdf.errors.DependencyError as error:
            raise Unreadable("it is encrypted; save a copy without protection") from error
        self.title = str(self._pdf.metadata.title or "") if self._pdf.metadata else ""
        self.page_count = len(self._pdf.pages)
        self.attachment_count = len(self._pdf.attachments)

    def page(self, number: int) -> Page:
        source = self._pdf.pages[number - 1]
        box = source.cropbox
        visitor = _Visitor([] if box == source.mediabox else list(box))
        source.extract_text(visitor_text=visitor.text, visitor_operand_before=visitor.operator)
        page = Page(number, visitor.spans, -box.top, -box.bottom, has_typed_fields=True)
        page.left_out["hidden word"] = visitor.cropped_words
        if len(visitor.spans) < 20 and len(source.images):
            page.picture_share = visitor.drawn_area / max(box.width * box.height, 1) or 1
        return page

    def typed_fields(self, number: int) -> Iterator[Span]:
        """What was filled into the page's form, or typed onto it."""
        for reference in self._pdf.pages[number - 1].annotations or []:
            note = reference.get_object()
            if isinstance(note, dict) and "/Rect" in note and not note.get("/F", 0) & _HIDDEN:
                left, bottom, _, top = map(float, note["/Rect"])
                size = min(10, abs(top - bottom) or 10)
                for index, line in enumerate(_typed_text(note).splitlines()):
                    baseline = -max(top, bottom) + min(abs(top - bottom) / 2, 12) + (0.4 + 1.2 * index) * size
                    yield Span(line, left, left + LETTER_WIDTH * size * len(line), baseline, size)


def _typed_text(note: Any) -> str:
    if note.get("/Subtype") == "/FreeText":
        return str(note.get("/Contents", ""))
    if note.get("/Subtype") != "/Widget" or note.get_inherited("/Ff", 0) & (_PUSH_BUTTON | _PASSWORD):
        return ""
    value = note.get_inherited("/V", "")
    if note.get_inherited("/FT", "") == _RADIO_OR_BOX:
        return "☐" if note.get("/AS", value) in ("/Off", "") else "☒"
    shown = {pair[0]: pair[1] for pair in note.get_inherited("/Opt", []) if isinstance(pair, list)}
    chosen = value if isinstance(value, list) else [value]
    return ", ".join(shown.get(each, each) for each in chosen if isinstance(each, str))


def _width(text: str, font: Any) -> float:
    """In font sizes. Most fonts number their Latin letters as ASCII does."""
    widths = font["/Widths"] if font and "/Widths" in font and font.get("/Subtype") != "/Type3" else []
    first = int(font.get("/FirstChar", 0)) if widths else 0
    known = {
        letter: float(widths[ord(letter) - first].get_object()) / 1000
        for letter in set(text)
        if letter.isascii() and 0 <= ord(letter) - first < len(widths)
    }
    return sum(0.25 if letter == " " else known.get(letter) or LETTER_WIDTH for letter in text)


class _Visitor:
    def __init__(self, crop: list[float]) -> None:
        self._crop, self.cropped_words = crop, 0
        self.spans: list[Span] = []
        self.drawn_area = 0.0
        self._rise = self._rise_of_text = 0.0
        self._start = (math.nan, math.nan)
        self._is_after_space = True

    def operator(self, name: bytes, operands: list[Any], page_matrix: list[float], _: Any) -> None:
        if name == b"Ts":
            self._rise = float(operands[0])
        elif name in (b"Tj", b"TJ"):
            self._rise_of_text = self._rise
        elif name == b"Do":
            self.drawn_area += abs(page_matrix[0] * page_matrix[3] - page_matrix[1] * page_matrix[2])

    def text(
        self, text: str, page_matrix: list[float], text_matrix: list[float], font: Any, size: float
    ) -> None:
        if not (words := " ".join(text.split())):
            self._is_after_space |= " " in text
            return
        a, b, c, d, x, y = pypdf.mult(text_matrix, page_matrix)
        if self._crop:
            (west, east), (south, north) = sorted(self._crop[::2]), sorted(self._crop[1::2])
            if not (south <= y <= north and west - size * a * _width(words, font) <= x <= east):
                self.cropped_words += len(words.split())
                return
        size = abs(size) * math.hypot(c, d) or 10
        along = math.hypot(a, b) or 1
        left, baseline = (x * a + y * b) / along, (x * b - y * a) / along
        is_in_place = (left, baseline) == self._start  # The text goes on where the last ended.
        self._start = left, baseline
        if self.spans and abs(baseline - self.spans[-1].baseline) < 0.6 * size:
            before = self.spans[-1]
            if is_in_place:
                left = before.right + 0.3 * size * (self._is_after_space or text[0].isspace())
            elif before.left < left < before.right + 0.15 * (before.right - before.left):
                before.right = left - 0.3 * size * (self._is_after_space or text[0].isspace())
        is_bold = bool(font and BOLD_FONT.search(str(font.get("/BaseFont", ""))))
        right = left + size * _width(words, font)
        starts_word = self._is_after_space or text[0].isspace()
        self.spans.append(Span(words, left, right, baseline - self._rise_of_text, size, is_bold, starts_word))
        self._is_after_space = text[-1].isspace()
