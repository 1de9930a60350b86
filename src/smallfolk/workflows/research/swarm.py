"""The team at work: take the most urgent tasks, do them side by side, and queue what follows from them.

Each method does one kind of task. Its agents work in one `gather`, and their results are then taken in
a fixed order, so timing never decides what the report says.
"""

from collections.abc import Awaitable, Callable
from pathlib import PurePath
from typing import cast

from smallfolk import Agent, gather
from smallfolk.library.checking import check
from smallfolk.library.checking.wording import is_english, terms
from smallfolk.runs import notice
from smallfolk.workflows.research import curating, scraping, writing
from smallfolk.workflows.research.board import Board, Task
from smallfolk.workflows.research.brief import Brief, names_document
from smallfolk.workflows.research.case import Case, Note
from smallfolk.workflows.research.report import Report
from smallfolk.workflows.research.sources import Shelf, Sources, Web, list_documents, open_documents
from smallfolk.workflows.research.team import BUDGETS, STYLES, Depth, Style, team

Jobs = list[tuple[Agent, Task]]
# How the question generators begin when they have no lead, round by round.
OPENINGS = (("What", "How", "Why"), ("When", "Who", "How"), ("Why", "What", "Where"))
GENERATORS = 3
FAIRLY_SURE = 4.0
LONG_QUOTE_WORDS = 25


class Swarm:
    report: Report

    def __init__(
        self, brief: Brief, sources: Sources, depth: Depth, style: Style | None, setting: str = ""
    ) -> None:
        self.case = Case(brief, Shelf(sources=sources), style)
        self.board, self.web = Board(team()), Web(sources)
        self.depth, self.budget, self.setting = depth, BUDGETS[depth], setting
        self.wants_prose = depth != "quick" or brief.kind == "piece" or style is not None
        self.rounds = 0
        self.drafts: dict[int, str] = {}
        """What was written, by the number of the task that wrote it."""

    async def run(self) -> Report:
        board, sources = self.board, self.case.shelf.sources
        if sources.docs or sources.library:
            await board.add("open", "Open the documents" if sources.docs else "Open the library", "documents")
        if sources.urls:
            await board.add("open", "Fetch the pages given", "urls")
        for query in self.case.brief.queries if sources.web else ():
            await board.add("open", f"Search the web: {query}", f"web {query} {self.setting}".strip())
        await board.add("recall", "Recall earlier findings and preferences")
        await board.add("plan", "Plan the report")
        await board.add("format", "Lay out the report")
        while jobs := await board.take():
            work: Callable[[Jobs], Awaitable[list[str]]] = getattr(self, f"_{jobs[0][1].kind}")
            for (_, task), outcome in zip(jobs, await work(jobs), strict=True):
                await board.move(task, "done", outcome)
        return self.report

    async def _open(self, jobs: Jobs) -> list[str]:
        shelf = self.case.shelf

        async def opened(what: str) -> Shelf:
            if what == "documents":
                count, unread = await open_documents(shelf.sources.docs)
                return Shelf(sources=shelf.sources, documents=count, unread=unread)
            if what == "urls":
                return Shelf(sources=shelf.sources, pages=await self.web.read(shelf.sources.urls, typed=True))
            return Shelf(sources=shelf.sources, pages=await self.web.search(what[4:], self.budget.pages))

        found = await gather(*(opened(task.subject) for _, task in jobs))
        for one in found:
            shelf.documents += one.documents
            shelf.unread += one.unread
            shelf.shelve(one.pages)
        return [f"{one.documents + sum(bool(page.passages) for page in one.pages):,} read" for one in found]

    async def _recall(self, jobs: Jobs) -> list[str]:
        case = self.case
        recalled = await curating.recall(" ".join(case.brief.queries) or case.brief.request, case.shelf)
        case.shelf.remembered = recalled.passages
        if recalled.style and not case.style and self.wants_prose:
            case.style = recalled.style
            case.remarks.append(f"The style is {case.style}, as you prefer.")
        if documents := await self._documents_meant():
            case.shelf.only = [source for source, _ in documents]
            for source, title in documents:
                await self.board.add("skim", title if len(documents) > 1 else f"Skim {title}", source)
        else:
            for query in case.brief.queries:
                await self.board.add("search", query)
        return [f"{len(recalled.passages)} found again in the sources"]

    async def _documents_meant(self) -> list[tuple[str, str]]:
        """For a task about whole documents, such as "summarise these": their sources and titles."""
        brief, shelf = self.case.brief, self.case.shelf
        if brief.kind == "question":
            return []
        found = [(page.url, page.title or page.url) for page in shelf.pages]
        if shelf.documents and (shelf.sources.docs or brief.queries or not shelf.sources.urls):
            found += await list_documents(shelf.sources.docs)
        if brief.queries:
            named = [
                [
                    d
                    for d in found
                    if any(names_document(query, n) for n in (d[1], PurePath(d[0]).name, PurePath(d[0]).stem))
                ]
                for query in brief.queries
            ]
            found = (
                [document for some in named for document in some]
                if all(named) and brief.kind == "summary"
                else []
            )
        if len(found) > self.budget.documents:
            remark = f"This covers the first {self.budget.documents} of {len(found):,} documents."
            remark += " For others, name a topic or use --docs."
            self.case.remarks.append(remark)
            await notice(remark)
        return found[: self.budget.documents]

    async def _search(self, jobs: Jobs) -> list[str]:
        case, queries = self.case, self.case.brief.queries
        hauls = await gather(
            *(
                scraping.answer_question(task.text, case.shelf, self.budget, self.setting)
                if case.brief.kind == "question"
                else scraping.cover_topic(
                    task.text, case.shelf, self.budget, self.budget.findings // len(queries)
                )
                for _, task in jobs
            )
        )
        for (_, task), haul in zip(jobs, hauls, strict=True):
            case.notes += [Note(answer, task.text, is_answer=True) for answer in haul.answers]
            case.note(haul.findings, task.text if len(queries) > 1 and not haul.answers else "")
            case.leads += haul.leads
            case.nearest = case.nearest or haul.nearest
            case.open_questions += [] if haul.answers or haul.findings else [task.text]
        await self._ask_again()
        return [f"{len(haul.answers) + len(haul.findings)} found" for haul in hauls]

    async def _skim(self, jobs: Jobs) -> list[str]:
        case, documents = self.case, len(self.case.shelf.only)
        count = max(self.budget.findings // 2, self.budget.findings // documents) if documents < 10 else 2
        hauls = await gather(*(scraping.skim_document(task.subject, case.shelf, count) for _, task in jobs))
        for (_, task), haul in zip(jobs, hauls, strict=True):
            case.note(haul.findings, task.text if documents > 1 and case.brief.kind == "summary" else "")
            case.leads += haul.leads[: 1 if documents > 1 else None]
        await self._ask_again()
        return [f"{len(haul.findings)} found" for haul in hauls]

    async def _ask_again(self) -> None:
        case = self.case
        if self.rounds == self.budget.rounds or self.board.waiting("ask") or not self._can_write():
            return
        self.rounds += 1
        for number in range(GENERATORS):
            if self.rounds == 1 and number < len(case.leads):
                await self.board.add("ask", "Ask about a lead", str(number))
            else:
                await self.board.add("ask", "Ask what is still open")

    async def _ask(self, jobs: Jobs) -> list[str]:
        case, context = self.case, writing.notes(self.case.findings)
        questions = await gather(
            *(
                writing.ask_about(agent, case.leads[int(task.subject)])
                if task.subject
                else writing.ask_further(agent, context, opening)
                for (agent, task), opening in zip(jobs, OPENINGS[self.rounds - 1], strict=True)
            )
        )
        seen = " ".join(f"{one.passage.title} {one.quote}" for one in case.findings + case.leads)
        for (_, task), question in zip(jobs, questions, strict=True):
            queued = await self.board.add("pursue", question, task.subject)
            if queued.state == "waiting" and (flaw := writing.flaw(question, f"{case.brief.request} {seen}")):
                await self.board.move(queued, "dropped", flaw)
        if len(self.board.waiting("pursue")) > 1:
            await self.board.add("prioritise", "Choose the question to pursue first")
        await self._ask_again()
        return questions

    async def _prioritise(self, jobs: Jobs) -> list[str]:
        waiting = {task.text: task for task in self.board.waiting("pursue")}
        context = writing.notes(self.case.findings)
        chosen = await writing.most_useful(jobs[0][0], self.case.brief.request, context, list(waiting))
        waiting[chosen].priority += 5
        await self.board.move(waiting[chosen], "waiting")
        return [chosen]

    async def _pursue(self, jobs: Jobs) -> list[str]:
        case = self.case
        # A question made from the user's own documents must not reach a search engine.
        if case.shelf.sources.web and case.is_public:
            for pages in await gather(*(self.web.search(task.text, 2) for _, task in jobs)):
                case.shelf.shelve(pages)
        request = "" if case.shelf.only else " ".join(case.brief.queries)
        hauls = await gather(*(scraping.pursue_question(task.text, request, case.shelf) for _, task in jobs))
        outcomes = []
        for (_, task), haul in zip(jobs, hauls, strict=True):
            found = [answer for answer in haul.answers if answer.score >= FAIRLY_SURE]
            fits = all(writing.fits(task.text, answer) for answer in found)
            # A lead is worth having even where the question about it is no fit heading.
            new = (fits or task.subject) and case.note(found, task.text if fits else "")
            # One that is about a lead, or only in the words of the notes, was badly put and is not open.
            if (
                not haul.answers
                and not task.subject
                and not terms(task.text) <= terms(writing.notes(case.findings))
            ):
                case.open_questions.append(task.text)
            outcomes.append("answered" if new else "nothing new" if haul.answers else "left open")
        return outcomes

    async def _plan(self, jobs: Jobs) -> list[str]:
        case, before = self.case, len(self.board.tasks)
        if self._can_write():
            by_length = sorted(range(len(case.notes)), key=lambda n: -len(case.notes[n].finding.quote))
            long = [
                n
                for n in by_length
                if not case.notes[n].is_answer and len(case.notes[n].finding.quote.split()) > LONG_QUOTE_WORDS
            ]
            if self.depth == "deep" and len(long) < 2:
                long = by_length[:2]
            for number in long[: self.budget.summaries]:
                await self.board.add("summarise", f"Condense finding {number + 1}", str(number))
            for style, agent in zip(STYLES, team()["content creator"], strict=True):
                if self.wants_prose and (self.depth == "deep" or style == (case.style or "formal")):
                    await self.board.add("write", f"Write the {style} version", style, agent=agent.name)
        if case.notes:
            await self.board.add("remember", "Remember the findings")
        return [f"{len(self.board.tasks) - before} queued"]

    async def _summarise(self, jobs: Jobs) -> list[str]:
        findings = self.case.findings
        drafts = await gather(
            *(writing.condense(agent, findings[int(task.subject)].quote) for agent, task in jobs)
        )
        return await self._to_be_checked(jobs, drafts)

    async def _write(self, jobs: Jobs) -> list[str]:
        case = self.case
        long = (case.style or "formal") if case.brief.kind == "piece" else None
        drafts = await gather(
            *(writing.compose(agent, case.findings, long=task.subject == long) for agent, task in jobs)
        )
        return await self._to_be_checked(jobs, drafts)

    async def _to_be_checked(self, jobs: Jobs, drafts: list[str]) -> list[str]:
        for (agent, task), draft in zip(jobs, drafts, strict=True):
            self.drafts[task.id] = draft
            await self.board.add("check", f"Check the draft of {agent.name}", str(task.id))
        return ["drafted"] * len(jobs)

    async def _check(self, jobs: Jobs) -> list[str]:
        case = self.case
        written = [self.board.tasks[int(task.subject) - 1] for _, task in jobs]

        def quotes(task: Task) -> list[str]:
            used = (
                writing.noted(case.findings) if task.kind == "write" else [case.findings[int(task.subject)]]
            )
            return [finding.quote for finding in used]

        results = await gather(
            *(
                check(self.drafts[task.id], quotes(task), judge=agent, agent=agent.name)
                for (agent, _), task in zip(jobs, written, strict=True)
            )
        )
        for task, checked in zip(written, results, strict=True):
            if task.kind == "write":
                case.versions[cast(Style, task.subject)] = checked
            elif len(checked) == 1 and checked[0].paraphrased:
                note = case.notes[int(task.subject)]
                # A summary that has lost the answer is true, and of no use.
                if not note.is_answer and terms(note.finding.answer) <= terms(checked[0].text):
                    note.summary = checked[0]
        return [
            f"{sum(one.paraphrased for one in checked)} of {len(checked)} reworded" for checked in results
        ]

    async def _remember(self, jobs: Jobs) -> list[str]:
        case = self.case
        kept = await curating.remember(case.brief.request, [case.claim(note) for note in case.notes])
        return [f"{kept} kept"]

    async def _format(self, jobs: Jobs) -> list[str]:
        self.report = self.case.report(self.board.tasks)
        return [f"{len(self.report.claims)} claims"]

    def _can_write(self) -> bool:
        """Nothing that a model writes can be checked unless it is English."""
        return bool(self.case.notes) and is_english(writing.notes(self.case.findings))
