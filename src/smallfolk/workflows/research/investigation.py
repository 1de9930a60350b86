"""What one run works with: its budget, its queue, its opened sources, and the report so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from smallfolk.text import counted
from smallfolk.workflows.research.evidence import Reach, search
from smallfolk.workflows.research.memory import Recalled
from smallfolk.workflows.research.quotes import Quote
from smallfolk.workflows.research.report import Claim, Depth, Report
from smallfolk.workflows.research.sources import Corpus, Web, open_documents
from smallfolk.workflows.research.tasks import Job, Style, TaskQueue

CLOSEST_PASSAGES = CLOSEST_QUOTES = 3


@dataclass(frozen=True)
class Budget:
    reach: Reach
    generators: int
    """How many question generators say what else to look up."""
    attempts: int
    """How often the model is asked for the answer, with more evidence each time."""
    pages: int
    """Results of a web search that are fetched."""
    sections: int
    """The most that one summary covers."""


BUDGETS: dict[Depth, Budget] = {
    "quick": Budget(Reach(10, 3, margin=2.5, tokens=300), generators=0, attempts=1, pages=3, sections=20),
    "normal": Budget(Reach(16, 4, margin=2.5, tokens=320), generators=1, attempts=2, pages=5, sections=30),
    "deep": Budget(Reach(30, 8, margin=6, tokens=1000), generators=3, attempts=3, pages=8, sections=100),
}


@dataclass
class Investigation:
    report: Report
    style: Style | None
    """The style that the user asked for."""
    queue: TaskQueue = field(default_factory=TaskQueue)
    recalled: Recalled = field(default_factory=Recalled)
    searches: dict[str, list[Quote]] = field(default_factory=dict)
    """What each query found, in the order of searching."""
    referenced: list[Quote] = field(default_factory=list)
    """Quotes of the documents that the first search's passages name."""
    remarks: list[str] = field(default_factory=list)
    """What the report's last paragraph should tell."""

    def __post_init__(self) -> None:
        self.budget = BUDGETS[self.report.depth]
        self.corpus = Corpus(docs=self.report.sources.docs)
        self.web = Web(self.report.sources)

    @property
    def question(self) -> str:
        return self.report.read_as or self.report.question

    @property
    def is_public(self) -> bool:
        """Whether all that the model has read came from a web search. Only then may its words go there."""
        sources = self.report.sources
        is_private = self.corpus.documents or sources.urls
        return sources.web and not is_private and all(turn.is_public for turn in self.report.thread)

    async def open_sources(self) -> None:
        sources, jobs = self.report.sources, []
        if sources.docs or sources.library:
            text = "Open the documents" if sources.docs else "Open the library"
            jobs.append(Job("scraper", text, lambda _: open_documents(sources.docs), _read))
        if sources.urls:
            jobs.append(
                Job("scraper", "Fetch the pages", lambda _: self.web.read(sources.urls, typed=True), _read)
            )
        for opened in await self.queue.do_all(jobs):
            self.corpus.add(opened)
        if sources.web:
            # A rewritten follow-up can hold words of an earlier answer from private documents.
            is_safe = all(turn.is_public for turn in self.report.thread)
            await self.search_web([self.question if is_safe else self.report.question], self.budget.pages)

    async def search_web(self, queries: Sequence[str], pages: int) -> None:
        async def work(query: str, _agent: str) -> Corpus:
            return await self.web.search(query, pages)

        jobs = [Job("scraper", f"Search the web: {query}", partial(work, query), _read) for query in queries]
        for opened in await self.queue.do_all(jobs):
            self.corpus.add(opened)

    async def search(self, queries: Sequence[str]) -> None:
        """Add what these queries find to `searches`."""

        async def work(query: str, _agent: str) -> list[Quote]:
            return await search(query, self.corpus, self.budget.reach, self.recalled.passages)

        new = [query for query in dict.fromkeys(queries) if query not in self.searches]
        jobs = [Job("scraper", f"Search: {query}", partial(work, query), _found) for query in new]
        self.searches.update(zip(new, await self.queue.do_all(jobs), strict=True))

    def decline(self, reason: str) -> None:
        """Give no answer. Show the best quotes of the closest passage, and the best one of the next."""
        by_passage: dict[object, list[Quote]] = {}
        for quote in self.searches.get(self.question, []):
            by_passage.setdefault(quote.passage, []).append(quote)
        closest: list[Quote] = []
        for quotes in list(by_passage.values())[:CLOSEST_PASSAGES]:
            closest += sorted(quotes[: 1 if closest else CLOSEST_QUOTES], key=lambda quote: quote.start)
        self.report.answer = reason
        self.report.closest = [Claim.of(quote) for quote in closest]


def _read(corpus: Corpus) -> str:
    return f"{corpus.size:,} read"


def _found(quotes: list[Quote]) -> str:
    return counted(len({quote.passage for quote in quotes}), "passage")
