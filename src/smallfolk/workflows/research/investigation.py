"""The scrapers' work in one run: opening its sources, searching them, and gathering the evidence."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from smallfolk import Agent, meter, step
from smallfolk.library import Hit, Passage
from smallfolk.text import counted
from smallfolk.workflows.research import gathering, memory, querying, surveying, understanding
from smallfolk.workflows.research.reading import Reading, or_else
from smallfolk.workflows.research.report import Depth, Report
from smallfolk.workflows.research.sources import Corpus, Web, open_documents
from smallfolk.workflows.research.tasks import Job, Style, TaskQueue

T = TypeVar("T")


class Budget(NamedTuple):
    candidates: int
    """Passages that the reranker scores for one search."""
    tokens: int
    """About how long the evidence may be, on a slow model."""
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
    section: int = 0
    """The same, when a document is read whole."""
    found: list[Hit] = field(default_factory=list)
    """What the request's own words found."""
    findings: list[surveying.Finding] = field(default_factory=list)
    """What each document gave, if every one was asked."""
    extent: str = ""
    """If whole documents were read: how many, of how many."""
    is_whole: bool = True
    """Nothing casts doubt on a query's result or a survey's."""

    def __post_init__(self) -> None:
        self.budget = BUDGETS[self.report.depth]
        self.corpus = Corpus(docs=self.report.sources.docs, collection=self.report.sources.collection)
        self.web = Web(self.report.sources)

    @property
    def request(self) -> str:
        return self.report.read_as or self.report.question

    @property
    def asked(self) -> str:
        """The request, after the talk that led to it and the user's own words."""
        # Shown a question that was declined, a small model answers that one, or repeats the refusal.
        talk = understanding.talk([turn for turn in self.report.thread if turn.answered])
        parts = [
            talk and f"Earlier talk, which needs no reply:\n{talk}",
            self.report.read_as and f"Last message: {self.report.question}",
            f"Request: {self.request}",
        ]
        return "\n\n".join(filter(None, parts))

    async def open_sources(self) -> None:
        sources, jobs = self.report.sources, []
        if sources.docs or sources.library:
            text = "Open the documents" if sources.docs else "Open the library"
            jobs.append(
                Job("scraper", text, lambda _: open_documents(sources.docs, sources.collection), _read)
            )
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

    async def gather(self) -> Reading:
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
        if whole := await self._query() or await self._read_documents():
            return whole
        searches = [self.found, *await self.queue.do_all([self._searching(side) for side in sides])]
        passages = await gathering.select(
            searches, self.corpus, self.room, remembered=recalled.passages, earlier=self.report.read
        )
        return Reading(passages, self.request, self.asked, self.kind)

    async def _query(self) -> Reading | None:
        """The result of a query, if the request is about a table."""
        if self.kind in ("summary", "writing"):
            return None
        if not (tables := await querying.find_tables(self.request, self.corpus, self.found)):
            return None
        choosing = partial(querying.choose_table, request=self.request, tables=tables)
        if not (table := await self._decide("Choose a table", choosing, None)):
            if self.found and self.found[0].passage.table and tables[0].size > querying.FEW_ROWS:
                self._doubt_rows()
            return None
        work = partial(querying.query_table, request=self.request, table=table, corpus=self.corpus)
        job = Job(
            "scraper", f"Query {table.name}", work, lambda done: done[0].sql if done[0] else "no result"
        )
        query, is_agreed = await self.queue.do(job)
        if not query:
            self._doubt_rows()
            return None
        self.report.query, self.is_whole = query, is_agreed and not query.doubts
        self.report.remarks += querying.remarks(query, table, is_agreed)
        return querying.as_reading(query, self.request, self.asked)

    def _doubt_rows(self) -> None:
        self.report.remarks.append("No query of the table gave a result, so only some rows were read.")
        self.is_whole = False

    async def _read_documents(self) -> Reading | None:
        """What each document gives, if the request is about all of them or wants a summary."""
        extent = "summary" if self.kind == "summary" else "passage"
        if self.kind in ("question", "comparison") and (near := surveying.spread(self.found)):
            deciding = partial(understanding.extent_of, request=self.request, files=near)
            extent = await self._decide("See how much must be read", deciding, extent)
        asking = partial(understanding.question_for_each, request=self.request)
        each = await self._decide("Word the question for each", asking, None) if extent == "every" else None
        if extent != "summary" and not each:
            return None
        choosing = partial(
            surveying.choose_files,
            request=self.request,
            corpus=self.corpus,
            hits=self.found,
            several=extent == "every",
        )
        if not (files := await self._decide("Choose the files", choosing, None)):
            return None
        scope = await surveying.open_scope(
            files, self.corpus, self.request, each.keyword if each else "", self.section
        )
        passages = [passage for piece in scope.pieces for passage in piece.passages]
        self.extent, self.is_whole = scope.said, self.is_whole and scope.is_whole
        if each and len(scope.pieces) > 1:
            return await self._survey(scope, each)
        if each or gathering.tokens(passages) <= self.section:
            self.extent = "" if each else self.extent
            return None if each else Reading(passages, self.request, self.asked, "summary")
        is_plain = (
            len({piece.name for piece in scope.pieces}) > 1 and not self.style and self.report.depth != "deep"
        )
        telling = partial(understanding.names_a_form, request=self.request)
        if is_plain and not await self._decide("See whether a form is asked for", telling, True):
            self.findings = await surveying.sum_up_each(self.queue, scope, self.request, self.asked)
            return Reading([], self.request, self.asked, "each")
        return await surveying.brief(self.queue, scope, self.request, self.asked)

    async def _survey(self, scope: surveying.Scope, each: understanding.Each) -> Reading | None:
        """If no document has anything and some are in doubt, they were likely asked the wrong question."""
        reading, findings = await surveying.survey(self.queue, scope, each, self.request, self.asked)
        if not any(one.statements for one in findings) and not all(one.is_sure for one in findings):
            self.report.remarks.append("No document gave a clear answer, so the closest passages were read.")
            self.extent, self.is_whole = "", False
            return None
        self.findings = findings
        if near := "; ".join(one.name for one in findings if one.is_near_miss):
            self.report.remarks.append(f"Not counted, though they mention “{each.keyword}”: {near}.")
        return reading

    async def _decide(self, text: str, work: Callable[[str], Awaitable[T]], fallback: T) -> T:
        job = Job("task master", text, lambda name: or_else(work(name), fallback), lambda _: "done")
        return await self.queue.do(job)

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
        self.room = min(wanted, window * 2 // 5)
        self.section = min(4 * wanted, window // 2)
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
