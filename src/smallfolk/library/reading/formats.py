"""Which reader takes which file, and how large a file may be."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import PurePath

from smallfolk.library.reading.blocks import Document, Unreadable
from smallfolk.text.files import MAX_TEXT_BYTES, decode

MAX_BINARY_BYTES = 200_000_000
OCR_ADVICE = "install smallfolk[ocr] to read"


@dataclass(frozen=True)
class Format:
    name: str
    reader: str
    """`module:function` in this package. It is imported when first needed."""
    is_text: bool = True
    """Its reader takes text, and not bytes."""
    max_bytes: int = MAX_TEXT_BYTES


def _binary(name: str, reader: str) -> Format:
    return Format(name, reader, is_text=False, max_bytes=MAX_BINARY_BYTES)


CODE = Format("text file", "plain:read_code")
PLAIN = Format("text file", "plain:read_plain")
MARKDOWN = Format("Markdown file", "markdown:read_markdown")
CSV = Format("CSV file", "sheets:read_csv", max_bytes=60_000_000)
WEBPAGE = Format("web page", "webpage:read_webpage")
PICTURE = Format("picture", "pdf:read_picture", is_text=False, max_bytes=50_000_000)
MAIL = _binary("mail", "mail:read_mail")
FORMATS = {
    **dict.fromkeys([".txt", ".text"], PLAIN),
    **dict.fromkeys([".md", ".markdown", ".mdown", ".mdx"], MARKDOWN),
    **dict.fromkeys([".csv", ".tsv"], CSV),
    **dict.fromkeys([".html", ".htm", ".xhtml"], WEBPAGE),
    **dict.fromkeys([".eml", ".mbox"], MAIL),
    **dict.fromkeys([".xlsx", ".xlsm"], _binary("Excel file", "sheets:read_workbook")),
    **dict.fromkeys([".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"], PICTURE),
    **dict.fromkeys([".ics", ".ical"], Format("calendar", "calendars:read_calendar", is_text=False)),
    **dict.fromkeys([".mht", ".mhtml"], _binary("saved web page", "mail:read_web_archive")),
    ".org": Format("Org file", "markup:read_org"),
    ".adoc": Format("AsciiDoc file", "markup:read_asciidoc"),
    ".rst": Format("reStructuredText file", "markup:read_rst"),
    ".tex": Format("LaTeX file", "latex:read_latex"),
    ".ipynb": Format("notebook", "markdown:read_notebook", max_bytes=100_000_000),
    ".pdf": _binary("PDF", "pdf:read_pdf"),
    ".docx": _binary("Word file", "word:read_word"),
    ".pptx": _binary("PowerPoint file", "slides:read_slides"),
    ".odt": _binary("OpenDocument text", "opendocument:read_opendocument"),
    ".epub": _binary("EPUB book", "epub:read_epub"),
}
SAVE_AS = {
    **dict.fromkeys([".doc", ".rtf", ".pages"], "DOCX or PDF"),
    **dict.fromkeys([".ppt", ".odp"], "PPTX or PDF"),
    **dict.fromkeys([".xls", ".ods", ".numbers"], "XLSX or CSV"),
    **dict.fromkeys([".msg", ".emlx"], "EML"),
    **dict.fromkeys([".pst", ".ost", ".olm"], "MBOX"),
    ".heic": "JPEG",
}


@cache
def has_ocr() -> bool:
    return find_spec("rapidocr") is not None


def format_of(name: str, size: int, otherwise: Format = CODE) -> Format:
    """By the name's suffix. A file of an unknown kind is read as text."""
    suffix = PurePath(name).suffix.lower()
    if suffix in SAVE_AS:
        raise Unreadable(f"{suffix} files cannot be read; save it as {SAVE_AS[suffix]}")
    found = FORMATS.get(suffix, otherwise)
    if found is PICTURE and not has_ocr():
        raise Unreadable(f"it is a picture; {OCR_ADVICE} pictures")
    if size > found.max_bytes:
        raise Unreadable(f"it is larger than the limit of {found.max_bytes / 1e6:g} MB")
    return found


@contextmanager
def failures_explained(kind: Format) -> Iterator[None]:
    """Turn whatever goes wrong into `Unreadable`."""
    try:
        yield
    except Unreadable:
        raise
    except ImportError as error:
        raise Unreadable(f"its reader needs the Python module {error.name}, which is missing") from error
    except MemoryError:
        raise Unreadable("reading it takes too much memory") from None
    except Exception as error:  # A damaged file makes a library raise nearly anything.
        raise Unreadable(f"it is damaged, or is no {kind.name}") from error


def parse_inner(name: str, data: bytes) -> Document:
    """A document inside another. If it cannot be read, that is only a problem of the outer one."""
    try:
        kind = format_of(name, len(data))
        with failures_explained(kind):
            return parse(data, kind)
    except Unreadable as error:
        return Document([], problems=[str(error)])


def parse(data: bytes, kind: Format, charset: str | None = None) -> Document:
    module, _, function = kind.reader.partition(":")
    read: Callable[[str | bytes], Document] = getattr(import_module(f"{__package__}.{module}"), function)
    if not kind.is_text:
        return read(data)
    try:
        text, doubt = decode(data, charset)
    except UnicodeError:
        raise Unreadable("it is not text; save it as UTF-8 text") from None
    document = read(text)
    if doubt:
        document.problems.append(doubt)
    return document
