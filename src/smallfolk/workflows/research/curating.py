"""The memory curators' work, and what a follow-up takes from the run before it."""

from contextlib import closing
from sqlite3 import Connection

from pydantic import BaseModel

from smallfolk import step
from smallfolk.errors import UsageError
from smallfolk.library import Passage, memory
from smallfolk.library.tastes import preferred_style
from smallfolk.runs import on_commit, tell
from smallfolk.runs.journal import Journal
from smallfolk.store import open_store
from smallfolk.workflows.research.report import Claim, Report
from smallfolk.workflows.research.sources import Shelf
from smallfolk.workflows.research.team import STYLES, Style

RECALLED = 2


class Recalled(BaseModel):
    passages: list[Passage]
    style: Style | None


class Earlier(BaseModel):
    question: str
    answer: str
    docs: list[str]
    urls: list[str]


@step
def recall(request: str, shelf: Shelf) -> Recalled:
    """A memory is only a lead. It counts if this run may read its source, and the quote is still there."""
    with closing(open_store()) as db:
        memories = memory.recall(db, request, 3 * RECALLED, tell)
        style = preferred_style(memory.preferences(db), STYLES)
    found = [(m.id, p) for m in memories for p in shelf.passages(m.source) if m.quote in p.text][:RECALLED]
    on_commit(lambda db: memory.mark_used(db, [number for number, _ in found]))
    passages = list(dict.fromkeys(passage for _, passage in found))
    return Recalled.model_validate({"passages": passages, "style": style})


@step
def remember(request: str, claims: list[Claim]) -> int:
    def write(db: Connection) -> None:
        for claim in claims:
            question = claim.question or request
            memory.remember(db, claim.text, quote=claim.quote, source=claim.source, question=question)

    on_commit(write)
    return len(claims)


@step
def earlier_run(name: str) -> Earlier:
    with Journal() as journal:
        # This run is itself the last one.
        finished = (run for run in journal.runs() if run.workflow == "research" and run.status == "done")
        run = next(finished, None) if name.strip().lower() == "last" else journal.find(name)
    if run is None or run.workflow != "research" or run.status != "done":
        raise UsageError(f'"{name}" is no finished research run. `smallfolk runs list` shows the runs.')
    report = Report.model_validate(run.result)
    return Earlier(
        question=report.read_as or report.question,
        answer=report.answer if report.answered else "",
        docs=[str(path) for path in report.sources.docs],
        urls=report.sources.urls,
    )
