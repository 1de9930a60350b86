"""A PDF's pages from PDFium, which knows where each letter stands."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from statistics import median
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from smallfolk.library.reading.blocks import Unreadable
from smallfolk.library.reading.pdf.drawing import MAX_SHAPES, Box, Drawing
from smallfolk.library.reading.pdf.ocr import MAX_PIXELS
from smallfolk.library.reading.pdf.page import Page, Rule, Span, join_words
from smallfolk.library.reading.pdf.vertical import downward_runs

_BOLD_FONT = re.compile(r"bold|-bd|black|heavy|demi|-medi|cmbx", re.IGNORECASE)
_DOWNWARDS = 3  # In quarter turns to the left.
# PDFium marks a hyphen at a line's end with one of these two, and puts no space after it.
_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")


class Style(NamedTuple):
    size: float
    baseline: float
    is_bold: bool
    quarter_turns: int | None
    """None if it is at a slant, as a watermark is."""


class Pdf(pypdfium2.PdfDocument):  # type: ignore[misc]
    def __init__(self, data: bytes) -> None:
        try:
            super().__init__(data)
        except pypdfium2.PdfiumError as error:
            if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
                raise Unreadable("it is encrypted; save a copy without a password") from error
            raise
        self.init_forms()

    def get_formtype(self) -> Any:
        """Any file may have fields. Programs that join PDFs keep those, but not the list of them."""
        return pdfium.FORMTYPE_ACRO_FORM

    def page(self, number: int) -> Page:
        source = self[number - 1]
        drawing = Drawing(source)
        text = _Text(source.get_textpage(), drawing)
        upright = source.get_rotation() // 90
        by_turns: dict[int, list[Span]] = {}
        for span, turns in text.words():
            by_turns.setdefault(turns, []).append(span)
        parts = []
        for turns in sorted(by_turns, key=lambda turns: turns != upright) or [upright]:
            parts.append(part := Page(number, by_turns.get(turns, [])))
            _, part.top, _, part.bottom = _turned(source.get_bbox(), turns)
            _add_shapes(part, drawing.shapes, turns, area=math.prod(source.get_size()))
            if part is not parts[0] and upright in by_turns:
                parts[0].adopt_column_names(part, (turns - upright) % 4)
        page, *page.turned = parts
        page.fill_in(drawing.typed)
        page.left_out += text.left_out + Counter(comment=drawing.comment_count)
        source.close()
        for part in parts:
            join_words(part)
        return page

    def picture(self, number: int) -> Any:
        source = self[number - 1]
        return source.render(scale=min(200 / 72, MAX_PIXELS / max(source.get_size()))).to_pil()


def _turned(box: Box, turns: int) -> Box:
    """A PDF's left, bottom, right and top, as left, top, right and bottom for a reader of the turned text."""
    left, bottom, right, top = box
    for _ in range(turns):
        left, bottom, right, top = bottom, -right, top, -left
    return left, -top, right, -bottom


class _Text:
    """Asking PDFium about every letter would take too long, so only the ends of a word are measured."""

    def __init__(self, text_page: Any, drawing: Drawing) -> None:
        self._owner, self._page, self._drawing = text_page, text_page.raw, drawing
        self._strokes = {  # The heights of lines that may strike words out.
            round(-(bottom + top) / 2) for (_, bottom, _, top), _ in drawing.shapes if top - bottom < 3
        }
        self._boxes = pdfium.FS_RECTF(), pdfium.FS_RECTF()
        self.left_out: Counter[str] = Counter()

    def words(self) -> Iterator[tuple[Span, int]]:
        """Words with their quarter turns. To save time, plain neighbours come as one span."""
        text = self._seen_text()
        for run in list(downward_runs(text, self._origin, cache(lambda index: self._style(index).size))):
            yield self._column(text[run.start : run.stop], run), _DOWNWARDS
            text = text[: run.start] + " " * len(run) + text[run.stop :]
        span, shape, turns, may_join = None, b"", None, False
        for letters, first, last, own, starts_word in self._pieces(text):
            if is_new := own != shape:
                shape, (size, baseline, is_bold, turns) = own, self._style(first)
                middle = round(baseline - 0.3 * size)
                may_join = self._strokes.isdisjoint(range(middle - 2, middle + 3))
            if turns is None or size < 1:
                self.left_out["slanted word" if turns is None else "hidden word"] += 1
                continue
            left, right = self._extent(first, last, turns)
            if turns and span and abs(left - span.right) < 0.05 * size:
                starts_word = False  # In turned text, PDFium sees a new word wherever a text object starts.
            if span and may_join and starts_word and not is_new and 0 <= left - span.right < 0.45 * size:
                span.text += f" {letters}"
                span.right = right
            else:
                span = Span(letters, left, right, baseline, size, is_bold, starts_word)
                yield span, turns

    def _seen_text(self) -> str:
        """The letter at each of PDFium's indexes, if it can be seen."""
        count, text = self._owner.count_chars(), str(self._owner.get_text_range())
        if len(text) != count:
            text = "".join(chr(pdfium.FPDFText_GetUnicode(self._page, index)) for index in range(count))
        if not self._drawing.suspects:
            return text
        seen = "".join(
            letter
            if letter.isspace()
            else self._drawing.as_seen(letter, self._shape(index), self._owner, index)
            for index, letter in enumerate(text)
        )
        words = _WORD.finditer(text)
        self.left_out["hidden word"] += sum(word[0] != seen[word.start() : word.end()] for word in words)
        return seen

    def _column(self, letters: str, run: range) -> Span:
        """Letters that run down the page, as a line of the page turned on its side."""
        size = self._style(run.start).size
        across = median(self._origin(index)[0] for index in run)
        words = re.sub(r"(?<![!-~])\s+|\s+(?![!-~])", "", letters)
        words = re.sub("[\ufe10-\ufe4f]", lambda form: unicodedata.normalize("NFKC", form[0]), words)
        return Span(words, *self._extent(run[0], run[-1], _DOWNWARDS), -across, size, starts_word=False)

    def _pieces(self, text: str) -> Iterator[tuple[str, int, int, bytes, bool]]:
        """Each word, or each part of it in one style: its letters, first and last index, and text object."""
        shown = text.replace("\x02", "-").replace("\ufffe", "-")
        shape = b""
        for word in _WORD.finditer(text):
            start, end = word.span()
            if self._shape(end - 1) == shape:
                yield shown[start:end], start, end - 1, shape, True
                continue
            for shape, run in groupby(range(start, end), key=self._shape):
                indexes = list(run)
                yield shown[indexes[0] : indexes[-1] + 1], indexes[0], indexes[-1], shape, indexes[0] == start

    def _shape(self, index: int) -> bytes:
        """The identity of the text object that a letter is in. All its letters have one style."""
        return bytes(pdfium.FPDFText_GetTextObject(self._page, index))

    def _extent(self, first: int, last: int, turns: int) -> tuple[float, float]:
        (head, tail), page = self._boxes, self._page
        pdfium.FPDFText_GetLooseCharBox(page, first, head)
        pdfium.FPDFText_GetLooseCharBox(page, last, tail)
        if not turns and (left := head.left) <= tail.left:  # Nearly every word.
            return left, tail.right
        sides = [
            side
            for box in (head, tail)
            for side in _turned((box.left, box.bottom, box.right, box.top), turns)[::2]
        ]
        return min(sides), max(sides)

    def _origin(self, index: int) -> tuple[float, float]:
        x, y = ctypes.c_double(), ctypes.c_double()
        pdfium.FPDFText_GetCharOrigin(self._page, index, x, y)
        return x.value, y.value

    def _style(self, index: int) -> Style:
        matrix, name, (x, y) = pdfium.FS_MATRIX(), ctypes.create_string_buffer(128), self._origin(index)
        pdfium.FPDFText_GetMatrix(self._page, index, matrix)
        pdfium.FPDFText_GetFontInfo(self._page, index, name, len(name), None)
        size = abs(pdfium.FPDFText_GetFontSize(self._page, index)) * math.hypot(matrix.c, matrix.d)
        angle = math.atan2(matrix.b, matrix.a) / (math.pi / 2)
        turns = round(angle) % 4
        baseline = _turned((x, y, x, y), turns)[1]
        is_bold = bool(_BOLD_FONT.search(name.value.decode("latin-1")))
        return Style(size, baseline, is_bold, turns if abs(angle - round(angle)) < 0.15 else None)


def _add_shapes(page: Page, shapes: list[tuple[Box, str]], turns: int, area: float) -> None:
    for box, kind in shapes:
        left, top, right, bottom = _turned(box, turns)
        if kind == "picture":
            page.picture_share += (share := (right - left) * (bottom - top) / max(area, 1))
            page.left_out["picture"] += share > 0.02  # A smaller one is a sign or a logo.
        elif len(shapes) > MAX_SHAPES:
            continue
        elif kind == "rectangle":
            page.edges += [Rule(top, left, right), Rule(bottom, left, right)]
        elif 2 < right - left < 7 and abs((right - left) - (bottom - top)) < 0.5:
            page.dots.append((right, (top + bottom) / 2))
        elif bottom - top < 3 < right - left:
            page.across.append(Rule((top + bottom) / 2, left, right))
        elif right - left < 3 < bottom - top:
            page.down.append(Rule((left + right) / 2, top, bottom))
    if len(shapes) > 100 and not page.spans:  # Letters that were turned into outlines.
        page.picture_share = 1
