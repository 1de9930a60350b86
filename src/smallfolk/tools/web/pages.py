"""A web address as passages of text."""

import re
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from pydantic import BaseModel

from smallfolk.library.passages import Passage
from smallfolk.library.reading import Unreadable, read_bytes
from smallfolk.library.reading.formats import FORMATS, PLAIN, WEBPAGE, Format
from smallfolk.tools.web.cache import Response

_MEDIA_TYPES = {
    "/pdf": ".pdf",
    "wordprocessingml.document": ".docx",
    "spreadsheetml.sheet": ".xlsx",
    "presentationml.presentation": ".pptx",
    "opendocument.text": ".odt",
    "epub+zip": ".epub",
    "/markdown": ".md",
    "/csv": ".csv",
}
_HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|head|body|\?xml|!--)", re.IGNORECASE)


class Page(BaseModel, frozen=True):
    url: str
    title: str = ""
    passages: list[Passage] = []
    unread_reason: str | None = None
    """Why it could not be read. With passages, why a part of it could not."""

    @property
    def text(self) -> str:
        return "\n\n".join(passage.text for passage in self.passages)


def page_of(url: str, response: Response) -> Page:
    try:
        kind = _format(response)
        reading = read_bytes(response.body, kind, source=url, charset=response.charset)
    except Unreadable as error:
        is_empty = str(error) == "it holds no text"
        return Page(url=url, unread_reason=f"{error}; it may need JavaScript" if is_empty else str(error))
    passages = reading.passages
    if kind.is_text:  # Nobody looks for a line in a page's source.
        passages = [passage.model_copy(update={"line": None, "line_starts": ()}) for passage in passages]
    return Page(url=url, title=reading.title, passages=passages, unread_reason=reading.problem)


def _format(response: Response) -> Format:
    kind = response.media_type
    if response.body.startswith(b"%PDF-"):
        return FORMATS[".pdf"]
    for ending, suffix in _MEDIA_TYPES.items():
        if kind.endswith(ending):
            return FORMATS[suffix]
    if kind and not kind.startswith("text/") and not kind.endswith(("xml", "json", "octet-stream")):
        raise Unreadable(f"it is not a page or a document, but {kind[:60]}")
    if "html" in kind or (kind != "text/plain" and _HTML.match(response.body)):
        return WEBPAGE
    by_name = FORMATS.get(PurePosixPath(urlsplit(response.url).path).suffix.lower(), PLAIN)
    return PLAIN if by_name is WEBPAGE else by_name
