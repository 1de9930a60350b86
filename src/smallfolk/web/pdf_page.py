"""A page of a PDF as a picture, with a quote marked."""

import io
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from smallfolk.library.reading.formats import FORMATS, failures_explained
from smallfolk.library.reading.isolation import isolated

LONGER_SIDE_PIXELS = 1600
SECONDS = 30
LEAST_LIKENESS = 90
MARKER = (255, 200, 0, 90)


def page_picture(path: Path, number: int, quotes: list[str]) -> bytes:
    """A PNG, or `Unreadable`. It is drawn in another process, as the file may crash or hang its reader."""
    return isolated(_draw, path, number, quotes, seconds=SECONDS)


def _draw(path: Path, number: int, quotes: list[str]) -> bytes:
    with failures_explained(FORMATS[".pdf"]):
        import pypdfium2
        from PIL import ImageDraw

        with pypdfium2.PdfDocument(path) as pdf:
            pdf.init_forms()
            page = pdf[number - 1]
            bitmap = page.render(scale=LONGER_SIDE_PIXELS / max(page.get_size()))
            picture, to_pixels = bitmap.to_pil().convert("RGB"), bitmap.get_posconv(page).to_bitmap
            pen = ImageDraw.Draw(picture, "RGBA")
            for left, bottom, right, top in _boxes(page.get_textpage(), quotes):
                xs, ys = zip(to_pixels(left - 1, bottom - 2), to_pixels(right + 1, top + 2), strict=True)
                pen.rectangle((min(xs), min(ys), max(xs), max(ys)), fill=MARKER)
        picture.save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def _boxes(text: Any, quotes: list[str]) -> Iterator[tuple[float, float, float, float]]:
    """Where the quotes stand. One may start with an unmarked lead-in, which ends in `⟦`."""
    from pypdfium2.raw import FPDFText_GetUnicode
    from rapidfuzz.fuzz import partial_ratio_alignment

    characters = [_letters(chr(FPDFText_GetUnicode(text, index))) for index in range(text.count_chars())]
    places = [index for index, letters in enumerate(characters) for _ in letters]
    page = "".join(characters)
    for quote in quotes:
        lead_in, _, wanted = map(_letters, quote.rpartition("⟦"))
        if (start := page.find(lead_in + wanted)) >= 0:
            start, end = start + len(lead_in), start + len(lead_in + wanted)
        elif near := partial_ratio_alignment(wanted, page, score_cutoff=LEAST_LIKENESS):
            start, end = near.dest_start, near.dest_end  # Such as with a footnote's mark inside it.
        else:
            continue
        if end > start:
            first, last = places[start], places[end - 1]
            yield from map(text.get_rect, range(text.count_rects(first, last - first + 1)))


def _letters(text: str) -> str:
    """Only letters and digits are compared, as reading undoes wraps, hyphens and ligatures."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text)))
