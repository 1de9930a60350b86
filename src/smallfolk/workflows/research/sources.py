"""What a run may read, and the steps that open it."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from pydantic import BaseModel

from smallfolk import ArgumentError, gather, step
from smallfolk.library import Hit, Library, Passage, Unread, rank
from smallfolk.text import counted
from smallfolk.tools.web import Fetcher


class Sources(BaseModel, frozen=True):
    docs: list[Path] = []
    """Files and folders. With none, the library is read."""
    collection: int = 0
    """The number of the library's collection. A thread never leaves the one that it began in."""
    urls: list[str] = []
    web: bool = False
    searxng: str | None = None
    allow_private_hosts: bool = False
    library: bool = True
    """Whether the library is read when there are no `docs`."""


def in_turns(searches: Sequence[Sequence[Hit]]) -> list[Hit]:
    """The best hit of each search, then the second best of each, and so on."""
    return [hit for hits in zip_longest(*searches) for hit in hits if hit]


def check_sources(docs: Sequence[Path], collection: str | None, searxng: str | None) -> None:
    """For a workflow that has parameters of these names."""
    with ArgumentError.about("searxng"):
        if searxng:
            Fetcher.address(searxng)
    if collection and docs:
        raise ArgumentError("collection", "Name a collection or other documents, not both.")
    with ArgumentError.about("collection"):
        if collection:
            number_of(collection)


class Corpus(BaseModel):
    """The documents and pages that a run has opened. Its methods block, so steps call them."""

    docs: list[Path] = []
    collection: int = 0
    documents: int = 0
    document_passages: int = 0
    pages: dict[str, list[Passage]] = {}
    """By their addresses."""
    unread: list[Unread] = []

    @property
    def size(self) -> int:
        return self.documents + len(self.pages)

    def add(self, other: "Corpus") -> None:
        self.documents += other.documents
        self.document_passages += other.document_passages
        self.pages |= {url: page for url, page in other.pages.items() if url not in self.pages}
        self.unread += [unread for unread in other.unread if unread not in self.unread]

    def library(self) -> Library:
        return Library.of(self.docs, collection=self.collection)

    def search(self, query: str, limit: int) -> list[Hit]:
        """The best passages of the documents, and those of the pages, in turn."""
        results = []
        if self.documents:
            with self.library() as library:
                results.append(library.search(query, limit))
        if self.pages:
            results.append(rank(query, [one for page in self.pages.values() for one in page], limit))
        return in_turns(results)[:limit]

    def sources(self) -> list[str]:
        """The address of each page, and the path of each document."""
        sources = list(self.pages)
        if self.documents:
            with self.library() as library:
                sources += [document.source for document in library.documents() if document.is_read]
        return sources

    def everything(self, at_most: int) -> list[Passage]:
        """All passages, or none if there are more than this."""
        if self.document_passages + sum(map(len, self.pages.values())) > at_most:
            return []
        return [passage for source in self.sources() for passage in self.passages(source)]

    def passages(self, source: str) -> list[Passage]:
        """A page or document as it is now. Nothing, if this run may not read it."""
        if source in self.pages:
            return self.pages[source]
        if not self.documents:
            return []
        with self.library() as library:
            return library.passages(source)


@step
def open_documents(docs: list[Path], collection: int = 0) -> Corpus:
    """Bring the index of these paths, or else that collection of the library, up to date."""
    with Library.of(docs, collection=collection) as library:
        changes = library.update()
        sizes = [document.passages for document in library.documents() if document.is_read]
    corpus = Corpus(documents=len(sizes), document_passages=sum(sizes), unread=changes.unread)
    if docs and (others := Counter(changes.other_kinds)):
        kinds = ", ".join(suffix or "no suffix" for suffix, _ in others.most_common(5))
        reason = f"not a kind of document that can be read ({kinds})"
        corpus.unread.append(Unread(source=counted(others.total(), "other file"), reason=reason))
    return corpus


def number_of(collection: str) -> int:
    with Library(collection=collection) as library:
        return library.number


collection_number = step(number_of)


class Web:
    """One run's way to the web. Each search and each page is a step of its own."""

    def __init__(self, sources: Sources) -> None:
        self._searxng = sources.searxng
        self._fetcher = Fetcher(allow_private_hosts=sources.allow_private_hosts)

    async def read(self, urls: list[str], *, typed: bool) -> Corpus:
        @step
        async def fetch(url: str) -> Corpus:
            page = await self._fetcher.read(url, typed=typed)
            unread = [Unread(source=url, reason=page.unread_reason)] if page.unread_reason else []
            return Corpus(pages={url: page.passages} if page.passages else {}, unread=unread)

        corpus = Corpus()
        for fetched in await gather(*map(fetch, dict.fromkeys(urls))):
            corpus.add(fetched)
        return corpus

    async def search(self, query: str, limit: int) -> Corpus:
        @step
        async def search(query: str) -> tuple[list[str], str | None]:
            found = await self._fetcher.search(query, limit=limit, searxng=self._searxng)
            return [result.url for result in found.results], found.problem

        urls, problem = await search(query)
        if problem:
            return Corpus(unread=[Unread(source=f'Web search for "{query}"', reason=problem)])
        return await self.read(urls, typed=False)
