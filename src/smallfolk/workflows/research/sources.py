"""What a run may read, and the steps that read it."""

from collections import Counter
from itertools import zip_longest
from pathlib import Path

from pydantic import BaseModel

from smallfolk import gather, step
from smallfolk.library import Document, Library, Passage, Unread, rank
from smallfolk.runs import tell
from smallfolk.settings import setting
from smallfolk.text.phrases import counted
from smallfolk.tools.web import Fetcher, Page, read_page, search_web


class Sources(BaseModel, frozen=True):
    docs: list[Path] = []
    """Files and folders. With none, the library is read."""
    urls: list[str] = []
    web: bool = False
    searxng: str | None = None
    allow_private_hosts: bool = False
    library: bool = True
    """Whether the library is read when there are no `docs`."""


class Shelf(BaseModel):
    """What has been opened so far."""

    sources: Sources
    documents: int = 0
    pages: list[Page] = []
    unread: list[Unread] = []
    remembered: list[Passage] = []
    """Passages in which the quotes of earlier runs were found again."""
    only: list[str] = []
    """If there are any, searches keep to these sources."""

    def shelve(self, pages: list[Page]) -> None:
        for page in pages:
            if page.url not in {*(known.url for known in self.pages), *(u.source for u in self.unread)}:
                self.pages += [page] if page.passages else []
                self.unread += (
                    [Unread(source=page.url, reason=page.unread_reason)] if page.unread_reason else []
                )

    def search(self, query: str, limit: int) -> list[Passage]:
        """The best passages of the documents, and those of the pages, in turn."""
        found = (
            [rank(query, [p for page in self.pages for p in page.passages], limit, tell)]
            if self.pages
            else []
        )
        if self.documents:
            with Library.of(self.sources.docs, tell) as library:
                found.append(library.search(query, limit * (4 if self.only else 1)))
        passages = [hit.passage for hits in zip_longest(*found) for hit in hits if hit]
        return [p for p in passages if not self.only or p.source in self.only][:limit]

    def passages(self, source: str) -> list[Passage]:
        """A page or document as it is now; nothing if this run may not read it."""
        for page in self.pages:
            if page.url == source:
                return page.passages
        if not self.documents:
            return []
        with Library.of(self.sources.docs, tell) as library:
            return library.passages(source)


@step
def open_documents(docs: list[Path]) -> tuple[int, list[Unread]]:
    """Bring the index up to date. Gives the number of documents, and those that cannot be read."""
    with Library.of(docs, tell) as library:
        changes = library.update()
        count = sum(map(_is_readable, library.documents()))
    others = Counter(changes.other_kinds if docs else {})
    if others:
        kinds = ", ".join(suffix or "no suffix" for suffix, _ in others.most_common(5))
        files = counted(others.total(), "other file")
        changes.unread.append(
            Unread(source=files, reason=f"not a kind of document that can be read ({kinds})")
        )
    return count, changes.unread


@step
def list_documents(docs: list[Path]) -> list[tuple[str, str]]:
    """The source and title of each."""
    with Library.of(docs, tell) as library:
        return [
            (document.source, document.title) for document in library.documents() if _is_readable(document)
        ]


class Web:
    """One run's way to the web. Each search and each page is a step of its own."""

    def __init__(self, sources: Sources) -> None:
        self._searxng = sources.searxng
        self._fetcher = Fetcher(allow_private_hosts=sources.allow_private_hosts)

    async def read(self, urls: list[str], *, typed: bool) -> list[Page]:
        @step
        async def fetch(url: str) -> Page:
            return await read_page(self._fetcher, url, typed=typed)

        return await gather(*(fetch(url) for url in dict.fromkeys(urls)))

    async def search(self, query: str, limit: int) -> list[Page]:
        @step
        async def search(query: str) -> tuple[list[str], str | None]:
            server = self._searxng or setting("searxng")
            found = await search_web(self._fetcher, query, limit=limit, searxng=server)
            return [result.url for result in found.results], found.problem

        urls, problem = await search(query)
        if problem:
            return [Page(url=f'Web search for "{query}"', unread_reason=problem)]
        return await self.read(urls, typed=False)


def _is_readable(document: Document) -> bool:
    return document.passages > 0 and not document.away
