"""The scrapers' work in one run: opening its sources, searching them, and gathering the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

from smallfolk import Agent, meter, step
from smallfolk.library import Hit, Passage
from smallfolk.text import counted
from smallfolk.workflows.research import gathering, memory, understanding
from smallfolk.workflows.research.reading import or_else
from smallfolk.workflows.research.report import Depth, Report
from smallfolk.workflows.research.sources import Corpus, Web, open_documents
from smallfolk.workflows.research.tasks import Job, Style, TaskQueue


class Budget(NamedTuple):
    candidates: int
    """Passages that the reranker scores for one search."""
    tokens: int
    """About how long the evidence may be, on a slow model. A summary reads twice as much."""
    pages: int
    """Results of a web search that are fetched."""


BUDGETS: dict[Depth, Budget] = {
    "quick": Budget(candidates=10, tokens=450, pages=3),
    "normal": Budget(candidates=20, tokens=900, pages=5),
    "deep": Budget(candidates=30, tokens=1800, pages=8),
}
SLOW, MOST_SPEEDUP = 150, 3
"""The budget is multiplied by the model's tokens a second divided by `SLOW`, up to `MOST_SPEEDUP`."""


@dataclass
class Investigation:
    report: Report
    style: Style | None
    """The style that the user asked for, or else prefers."""
    queue: TaskQueue = field(default_factory=TaskQueue)
    kind: str = "question"
    room: int = 0
    """How many tokens of evidence one prompt may have."""
    found: list[Hit] = field(default_factory=list)
    """What the request's own words found."""

    def __post_init__(self) -> None:
        self.budget = BUDGETS[self.report.depth]
        self.corpus = Corpus(docs=self.report.sources.docs)
        self.web = Web(self.report.sources)

    @property
    def request(self) -> str:
        return self.report.read_as or self.report.question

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
            await self._search_web([self.request if is_safe else self.report.question], self.budget.pages)
            self.report.is_public = is_safe and not (self.corpus.documents or sources.urls)

    async def gather(self) -> list[Passage]:
        """The evidence. The model reads the request while the index and the helper models load."""
        recall = partial(memory.recall, question=self.request, corpus=self.corpus, with_style=not self.style)
        jobs: list[Job[Any]] = [
            Job("task master", "Understand the request", self._understand, lambda _: self.kind),
            self._searching(self.request),
            Job(
                "memory curator",
                "Recall findings and preferences",
                recall,
                lambda recalled: f"{len(recalled.passages)} found again",
            ),
        ]
        sides, self.found, recalled = await self.queue.do_all(jobs)
        self.style = self.style or recalled.style
        if self.kind == "summary":
            whole = await gathering.select_documents(self.found, self.corpus, self.room)
            self.report.remarks += filter(None, [whole.remark])
            return whole.passages
        searches = [self.found, *await self.queue.do_all([self._searching(side) for side in sides])]
        return await gathering.select(searches, self.corpus, self.room, remembered=recalled.passages)

    async def look_up(self, queries: Sequence[str], read: Sequence[Passage]) -> list[list[Passage]]:
        """For each of the team's own questions, evidence that was not yet read."""
        if self.report.is_public:  # Only then may the model's words go to a search engine.
            await self._search_web(queries, pages=2)
        searches = await self.queue.do_all([self._searching(query) for query in queries])
        return [await gathering.select([found], self.corpus, self.room // 2, read=read) for found in searches]

    async def _understand(self, name: str) -> list[str]:
        """Settles the kind and the room, and gives what else to search for."""
        window = await Agent(name).room(understanding.talk(self.report.thread))  # This waits for the engine.
        began = await _clock()
        with meter() as spent:
            self.kind = await or_else(understanding.kind_of(name, self.request), self.kind)
        speed = spent.tokens / (abs(await _clock() - began) or 0.001)
        wanted = self.budget.tokens * max(1, min(MOST_SPEEDUP, int(speed / SLOW)))
        # The rest of the window is for a second search, and for the answer.
        self.room = min(wanted * (2 if self.kind == "summary" else 1), window * 2 // 5)
        if self.kind != "comparison":
            return []
        return await or_else(understanding.sides_of(name, self.request), [])

    def _searching(self, query: str) -> Job[list[Hit]]:
        return Job(
            "scraper",
            f"Search: {query}",
            lambda _: gathering.search(query, self.corpus, self.budget.candidates),
            lambda hits: counted(len(hits), "passage"),
        )

    async def _search_web(self, queries: Sequence[str], pages: int) -> None:
        async def work(query: str, _agent: str) -> Corpus:
            return await self.web.search(query, pages)

        jobs = [Job("scraper", f"Search the web: {query}", partial(work, query), _read) for query in queries]
        for opened in await self.queue.do_all(jobs):
            self.corpus.add(opened)


@step
def _clock() -> float:
    return monotonic()


def _read(corpus: Corpus) -> str:
    return f"{corpus.size:,} read"
