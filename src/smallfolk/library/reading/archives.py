"""Opening the formats that are zip files of XML, within a limit on what they unpack to."""

import io
import posixpath
import zipfile
from typing import Any
from urllib.parse import unquote

from smallfolk.library.reading.blocks import Unreadable

MAX_UNPACKED_TEXT_BYTES = 100_000_000
MAX_UNPACKED_BYTES = 400_000_000
_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".bmp", ".emf", ".wmf", ".mp4", ".mov", ".mp3")


def open_archive(data: bytes, max_text_bytes: int | None = None) -> zipfile.ZipFile:
    """zipfile gives no more of a part than its stated size, so the stated sizes can be trusted."""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Unreadable("it is encrypted, or in an old Office format; save it again without a password")
    archive = zipfile.ZipFile(io.BytesIO(data))
    parts = archive.infolist()
    text = sum(part.file_size for part in parts if not part.filename.lower().endswith(_MEDIA))
    everything = sum(part.file_size for part in parts)
    for size, limit in (text, max_text_bytes or MAX_UNPACKED_TEXT_BYTES), (everything, MAX_UNPACKED_BYTES):
        if size > limit:
            raise Unreadable(f"it unpacks to more than the limit of {limit / 1e6:g} MB")
    return archive


def read_xml(archive: zipfile.ZipFile, name: str) -> Any:
    return parse_xml(archive.read(name))


def parse_xml(data: bytes) -> Any:
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return etree.fromstring(data, parser)


def local_name(element: Any) -> str:
    """An element's tag without its namespace."""
    return str(element.tag).rpartition("}")[2]


def attribute(element: Any, name: str) -> str:
    """Whatever its namespace. Empty if the element or the attribute is missing."""
    attributes = {} if element is None else element.attrib
    return next((str(text) for key, text in attributes.items() if key.endswith(f"}}{name}")), "")


def target(name: str, link: str) -> str:
    """The name of the part that a link in the part `name` leads to."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), unquote(link))).lstrip("/")
