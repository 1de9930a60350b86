"""PDF files and pictures."""

import re
from collections import Counter
from collections.abc import Sequence

from smallfolk.library.reading import deadline, formats
from smallfolk.library.reading.blocks import Document, Unreadable
from smallfolk.library.reading.pdf import ocr
from smallfolk.library.reading.pdf.layout import lay_out
from smallfolk.library.reading.pdf.native import Pdf
from smallfolk.library.reading.pdf.page import Page
from smallfolk.text.files import MAX_TEXT_BYTES

MAX_PAGES = 5000


def read_pdf(data: bytes) -> Document:
    pdf = Pdf(data)
    if len(pdf) > MAX_PAGES:
        raise Unreadable(f"it has more than the limit of {MAX_PAGES} pages")
    pages, scans, damaged = [], [], []
    size = 0
    for number in range(1, len(pdf) + 1):
        deadline.renew()
        try:
            page = pdf.page(number)
        except Exception:  # A damaged page makes a PDF library raise nearly anything.
            damaged.append(number)
            continue
        if page.is_scan and formats.has_ocr():
            page = ocr.recognise(pdf.picture(number), number)
        elif page.is_scan:
            scans.append(number)
            del page.left_out["picture"]
        pages.append(page)
        size += sum(len(span.text) for part in (page, *page.turned) for span in part.spans)
        if size > MAX_TEXT_BYTES:
            raise Unreadable(f"its text is larger than the limit of {MAX_TEXT_BYTES / 1e6:g} MB")
    problems = []
    if scans:
        problems.append(f"{_pages_are(scans)} scanned; {formats.OCR_ADVICE} scans")
    if damaged:
        problems.append(f"{_pages_are(damaged)} damaged")
    left_out = sum((page.left_out for page in pages), Counter({"attached file": pdf.count_attachments()}))
    has_text = any(page.spans and page.number not in scans for page in pages)
    deadline.renew()
    title = _title(pdf.get_metadata_value("Title"))
    return Document(lay_out(pages) if has_text else [], title, problems=problems, left_out=left_out)


def read_picture(data: bytes) -> Document:
    pages: list[Page] = []
    for number, picture in enumerate(ocr.pictures(data), 1):
        deadline.renew()
        pages.append(ocr.recognise(picture, number))
    return Document(lay_out(pages))


def _pages_are(numbers: Sequence[int]) -> str:
    if len(numbers) == 1:
        return f"page {numbers[0]} is"
    more = f" and {len(numbers) - 10} more" if len(numbers) > 10 else ""
    return f"pages {', '.join(map(str, numbers[:10]))}{more} are"


def _title(stated: str) -> str:
    """Programs fill this field with "untitled", or with the name of some file."""
    is_filler = stated.casefold().strip("() ") in ("untitled", "anonymous") or re.search(
        r"\.\w{3,4}$| Word - ", stated
    )
    return "" if is_filler else stated
