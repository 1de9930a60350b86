"""The memory curators' work, and what a follow-up takes from the run before it."""

from pydantic import BaseModel

from smallfolk import Agent, UsageError, load_run, step
from smallfolk.library import MemoryStore, Passage
from smallfolk.workflows.research.reading import choose, likeliest
from smallfolk.workflows.research.report import Claim, Report, Turn
from smallfolk.workflows.research.sources import Corpus
from smallfolk.workflows.research.tasks import STYLES, Style

RECALLED_PASSAGES = 2
PREFERENCES_READ = 20

WHICH_STYLE = (
    "Which style of answer does this person ask for: formal, informal, technical or brief? "
    "The first line that says so counts. If they only name their interests, answer none."
)


class Recalled(BaseModel):
    passages: list[Passage] = []
    stated: list[str] = []
    """What the user has said that they prefer, newest first."""
    style: Style | None = None


async def recall(name: str, question: str, corpus: Corpus, *, with_style: bool) -> Recalled:
    """Earlier findings, and the style that the user last asked for or else has rated best."""
    recalled = await read_memory(question, corpus)
    if with_style and recalled.stated:
        odds = await choose(Agent(name, WHICH_STYLE), "\n".join(recalled.stated), ["none", *STYLES], "")
        stated = likeliest(odds)
        recalled.style = next((style for style in STYLES if style == stated), recalled.style)
    return recalled


@step
def read_memory(question: str, corpus: Corpus) -> Recalled:
    """A memory is only a lead. It counts if this run may read its source, and the quote is still there."""
    memory = MemoryStore()
    found = [
        (finding.id, passage)
        for finding in memory.recall(question, 3 * RECALLED_PASSAGES, sources=set(corpus.sources()))
        for passage in corpus.passages(finding.source)
        if finding.quote in passage.text
    ][:RECALLED_PASSAGES]
    memory.mark_used(number for number, _ in found)
    passages = list(dict.fromkeys(passage for _, passage in found))
    stated = [one.text for one in reversed(memory.preferences()) if one.kind == "stated"]
    rated = memory.rated_style()
    style = next((style for style in STYLES if style == rated), None)
    return Recalled(passages=passages, stated=stated[:PREFERENCES_READ], style=style)


@step
def remember(question: str, claims: list[Claim]) -> int:
    memory = MemoryStore()
    for claim in claims:
        memory.remember(claim.text, quote=claim.quote, source=claim.source, question=question)
    return len(claims)


@step
def earlier_report(run_id: str) -> Report:
    """What a follow-up keeps of a run: its sources, its depth, and its thread with itself at the end."""
    run = load_run(run_id, of="research")
    if run.status != "done":
        raise UsageError(f"Run {run.id} is {run.status}, so it has no answer to follow up.")
    report = Report.model_validate({"depth": run.arguments.get("depth"), **run.result})
    turn = Turn(run_id=run.id, **report.model_dump(include=set(Turn.model_fields)))
    return Report(
        question="",
        sources=report.sources,
        depth=report.depth,
        read=report.read,
        thread=[*report.thread, turn],
    )
