"""A web address as passages of text."""

import asyncio
import codecs
import re

from pydantic import BaseModel

from smallfolk.library.html import read_html
from smallfolk.library.passages import Passage, cut
from smallfolk.library.readers import Reading, Unreadable, read_docx, read_pdf, read_plain
from smallfolk.tools.web.fetcher import Fetcher, Response
from smallfolk.tools.web.guard import FetchError

_HTML = re.compile(r"\s*<(?:!doctype html|html|head|body|\?xml|!--)", re.IGNORECASE)
_WALL = re.compile(
    r"(?:enable|requires?|turn on) (?:javascript|js\b|cookies)"
    r"|javascript is (?:disabled|required|not available)"
    r"|checking your browser|are you a robot|verify(?:ing)? (?:that )?you are (?:a )?human"
    r"|(?:subscribe|sign in|log in) to (?:continue|read|keep reading)",
    re.IGNORECASE,
)
WALL_CHARS = 500


class Page(BaseModel, frozen=True):
    url: str
    title: str = ""
    passages: list[Passage] = []
    unread_reason: str | None = None
    """Why it could not be read. With passages, why a part of it could not."""

    @property
    def text(self) -> str:
        return "\n\n".join(passage.text for passage in self.passages)


async def read_page(fetcher: Fetcher, url: str, *, typed: bool = False) -> Page:
    """Fetch and read HTML, PDF, DOCX or text. A failure is a page with an `unread_reason`."""
    try:
        reading = await asyncio.to_thread(_read, await fetcher.get(url, typed=typed))
    except (FetchError, Unreadable) as error:
        return Page(url=url, unread_reason=str(error))
    title = reading.title[:200]
    passages = [passage.model_copy(update={"line": None}) for passage in cut(reading.blocks, url, title)]
    page = Page(url=url, title=title, passages=passages, unread_reason=reading.problem)
    if not passages:
        return Page(url=url, title=title, unread_reason="it holds no text; it may need JavaScript")
    if len(page.text) < WALL_CHARS and _WALL.search(page.text):
        return Page(url=url, title=title, unread_reason="it asks for JavaScript, cookies or signing in")
    return page


def _read(response: Response) -> Reading:
    kind = response.media_type
    if kind == "application/pdf" or response.body.startswith(b"%PDF-"):
        return read_pdf(response.body)
    if kind.endswith("wordprocessingml.document"):
        return read_docx(response.body)
    if kind and not kind.startswith("text/") and not kind.endswith(("xml", "json", "octet-stream")):
        raise Unreadable(f"it is not a page or a document, but {kind[:60]}")
    text = _text(response).removeprefix("\ufeff").replace("\r\n", "\n")
    if "html" in kind or (kind != "text/plain" and _HTML.match(text)):
        return Reading(*read_html(text))
    return read_plain(text, markdown=kind == "text/markdown" or response.url.endswith(".md"))


def _text(response: Response) -> str:
    """In the charset that the server names; else in the one that the page names or appears to have."""
    import chardet

    if response.charset and not response.body.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE)):
        try:
            name = codecs.lookup(response.charset).name
            # Browsers read these labels as their larger successors, and pages rely on that.
            name = {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030"}.get(name, name)
            return response.body.decode(name, errors="replace")
        except (LookupError, ValueError):
            pass
    found = chardet.detect(response.body, max_bytes=len(response.body) or 1, prefer_superset=True)
    if found["encoding"] is None:
        raise Unreadable("it is not text")
    return response.body.decode(found["encoding"], "replace")
