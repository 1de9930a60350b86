"""Reading text, Markdown, PDF and Word documents into paragraphs and headings."""

import io
import logging
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from smallfolk.errors import UsageError
from smallfolk.library.html import read_html
from smallfolk.library.passages import Block
from smallfolk.text.files import MAX_TEXT_BYTES, read_text

MAX_BINARY_BYTES = 200_000_000
MAX_UNPACKED_XML_BYTES = 50_000_000
MAX_PAGES = 5000

MARKDOWN = frozenset({".md", ".markdown", ".mdown", ".mdx"})
HTML = frozenset({".html", ".htm", ".xhtml"})
READABLE = MARKDOWN | HTML | {".txt", ".text", ".rst", ".org", ".adoc", ".pdf", ".docx"}
OTHER_DOCUMENTS = frozenset({".doc", ".odt", ".rtf", ".epub", ".pages", ".ppt", ".pptx", ".xls", ".xlsx"})


class Unreadable(UsageError):
    """A document cannot be read. The text is the reason, without the document's name."""


@dataclass(frozen=True)
class Reading:
    title: str
    blocks: list[Block]
    problem: str | None = None
    """What part of it could not be read."""


def read_file(path: Path) -> Reading:
    """Read a file by its suffix. One that is unknown is read as text."""
    suffix = path.suffix.lower()
    if suffix in OTHER_DOCUMENTS:
        raise Unreadable(f"{suffix} files cannot be read; save it as PDF, DOCX or text")
    limit = MAX_BINARY_BYTES if suffix in (".pdf", ".docx") else MAX_TEXT_BYTES
    if path.stat().st_size > limit:
        raise Unreadable(f"it is larger than the limit of {limit / 1e6:g} MB")
    if suffix == ".pdf":
        return read_pdf(path.read_bytes())
    if suffix == ".docx":
        return read_docx(path.read_bytes())
    try:
        text = read_text(path)
    except UsageError as error:
        if isinstance(error.__cause__, OSError):
            raise error.__cause__ from None
        raise Unreadable("it is not text; save it as UTF-8 text") from error
    return Reading(*read_html(text)) if suffix in HTML else read_plain(text, markdown=suffix in MARKDOWN)


_FRONT_MATTER = re.compile(r"---[ \t]*\n((?:[\w-]+:.*\n)(?:.*\n){0,200}?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_TITLE_FIELD = re.compile(r"^title:[ \t]*(.+)", re.MULTILINE | re.IGNORECASE)
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_HASHES = re.compile(r" {0,3}#{1,6}[ \t]+(?=\S)")


def read_plain(text: str, *, markdown: bool = False) -> Reading:
    front = _FRONT_MATTER.match(text) if markdown else None
    named = front and _TITLE_FIELD.search(front[1])
    blocks = list(_paragraphs(text.split("\n"), front[0].count("\n") if front else 0, markdown))
    opening = blocks[0].text if blocks and blocks[0].is_heading else ""
    return Reading(named[1].strip("\"' ") if named else opening, blocks)


def _paragraphs(lines: list[str], skip: int, markdown: bool) -> Iterator[Block]:
    start, last_end, fenced = None, skip, False
    for number, line in enumerate([*lines[skip:], ""], skip):
        if line.lstrip().startswith(("```", "~~~")) and line.count("```") < 2:
            fenced = not fenced
        hashes = _HASHES.match(line) if markdown and not fenced else None
        if start == number - 1 and not fenced and _UNDERLINE.fullmatch(line.strip()):
            yield Block(lines[number - 1].strip(), number, is_heading=True)
            start = None
        elif hashes or not line.strip():
            if start is not None:
                before = lines[last_end - 1]
                gap = "\n".join([before[len(before.rstrip()) :], *lines[last_end:start], ""])
                yield Block("\n".join(lines[start:number]), start + 1, gap=gap)
                start, last_end = None, number
            if hashes:
                yield Block(line[hashes.end() :].strip().removesuffix(" #"), number + 1, is_heading=True)
        elif start is None:
            start = number


_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\0": ""})


def read_pdf(data: bytes) -> Reading:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # It logs each flaw that it gets past.
    try:
        pdf = pypdf.PdfReader(io.BytesIO(data))
        if pdf.is_encrypted and not pdf.decrypt(""):
            raise Unreadable("it is encrypted; save a copy without a password")
        if len(pdf.pages) > MAX_PAGES:
            raise Unreadable(f"it has more than the limit of {MAX_PAGES} pages")
        title = str(pdf.metadata.title or "") if pdf.metadata else ""
        blocks, scanned, size = [], [], 0
        for number, page in enumerate(pdf.pages, 1):
            text = page.extract_text().translate(_LIGATURES).encode(errors="replace").decode()
            if (size := size + len(text)) > MAX_TEXT_BYTES:
                raise Unreadable(f"its text is larger than the limit of {MAX_TEXT_BYTES / 1e6:g} MB")
            blocks += [Block(paragraph, page=number) for paragraph in _unwrapped(text)]
            if not text.strip() and len(page.images):
                scanned.append(number)
    except Unreadable:
        raise
    except pypdf.errors.DependencyError as error:
        raise Unreadable("it is encrypted; save a copy without protection") from error
    except Exception as error:  # A damaged file makes pypdf raise nearly anything.
        raise Unreadable("it is damaged, or is no PDF") from error
    if not blocks:
        raise Unreadable("it holds no text, so it is probably scanned; run OCR on it")
    listed = ", ".join(map(str, scanned[:10])) + (f" and {len(scanned) - 10} more" if scanned[10:] else "")
    return Reading(title.strip(), blocks, f"scanned pages were not read: {listed}" if scanned else None)


def _unwrapped(page: str) -> list[str]:
    """A PDF has only lines. One that stops well short of the margin ends its paragraph."""
    lines = [" ".join(line.split()) for line in page.splitlines()]
    full = sorted(map(len, lines))[len(lines) * 3 // 4] if lines else 0
    text = ""
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if following[:1].islower() and line:
            text += line if re.search(r"\w-\Z", line[-2:]) else line + " "
        else:
            text += line + ("\n" if len(line) < 0.7 * full else " ")
    return [paragraph.strip() for paragraph in text.split("\n") if paragraph.strip()]


def read_docx(data: bytes) -> Reading:
    import docx
    from docx.oxml.ns import qn

    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Unreadable("it is encrypted, or in Word's old format; save it as DOCX without a password")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = archive.infolist()
        markup = sum(part.file_size for part in parts if "/media/" not in part.filename)
        if markup > MAX_UNPACKED_XML_BYTES or sum(part.file_size for part in parts) > 2 * MAX_BINARY_BYTES:
            raise Unreadable(f"it unpacks to more than the limit of {MAX_UNPACKED_XML_BYTES / 1e6:g} MB")
        document = docx.Document(io.BytesIO(data))
        headings = {s.style_id for s in document.styles if (s.name or "").startswith(("Heading", "Title"))}
    except Unreadable:
        raise
    except Exception as error:  # As with PDFs, damage shows as any kind of error.
        raise Unreadable("it is damaged, or is no Word file") from error
    blocks: list[Block] = []
    last_row = None
    # The XML is walked because the library's own lists leave out tracked insertions and content controls.
    for number, paragraph in enumerate(document.element.body.iter(qn("w:p")), 1):
        own = (r for r in paragraph.iter(qn("w:r")) if next(r.iterancestors(qn("w:p"))) is paragraph)
        if not (text := "".join(run.text for run in own).replace("\n", " ").strip()):
            continue
        row = next(paragraph.iterancestors(qn("w:tr")), None)
        if row is not None and row is last_row:
            blocks[-1] = Block(f"{blocks[-1].text} | {text}", blocks[-1].line)
        else:
            blocks.append(Block(text, number, is_heading=paragraph.style in headings))
        last_row = row
    return Reading(blocks[0].text if blocks and blocks[0].is_heading else "", blocks)
