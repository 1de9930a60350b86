"""The research team: the model answers from documents, and code verifies each statement."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, StringConstraints

from smallfolk import ArgumentError, Input, emit, load_run, workflow
from smallfolk.library import library_paths
from smallfolk.text import counted, words
from smallfolk.tools.web import Fetcher
from smallfolk.workflows.research import memory, rendering, understanding
from smallfolk.workflows.research.answering import answer_request
from smallfolk.workflows.research.investigation import Investigation
from smallfolk.workflows.research.report import Claim, Depth, Report, Turn
from smallfolk.workflows.research.sources import Sources, check_sources, collection_number, number_of
from smallfolk.workflows.research.tasks import Job, Style

__all__ = ["Claim", "Report", "Sources", "answer", "research"]

Request = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
NO_SOURCES = "There is nothing to read. Add documents to the library, or name some files or web pages."
NONE_READ = "No source could be read, so there is no answer."


def _check(
    question: str,
    docs: tuple[Path, ...],
    collection: str | None,
    url: tuple[str, ...],
    searxng: str | None,
    follow_up: str | None,
) -> None:
    if not words(question):
        raise ArgumentError("question", "has no words")
    with ArgumentError.about("url"):
        for address in url:
            Fetcher.address(address)
    check_sources(docs, None if follow_up else collection, searxng)
    with ArgumentError.about("collection"):
        if collection and follow_up:
            _check_collection(collection, follow_up)


def _check_collection(name: str, follow_up: str) -> None:
    """A thread holds what its collection said, so it may not go on in another."""
    earlier = load_run(follow_up, of="research")
    if name == earlier.arguments.get("collection"):  # It may have been renamed since.
        return
    number = number_of(name)
    if earlier.result and number != Sources(**earlier.result.get("sources", {})).collection:
        raise ArgumentError("collection", "This conversation began in another collection. Start a new one.")


def _rated(arguments: dict[str, Any], result: dict[str, Any]) -> dict[str, str]:
    return {"subject": arguments["question"], "style": result.get("style") or ""}


@workflow(check=_check, rated=_rated)
async def research(
    question: Annotated[Request, Field(description='A question, or a task such as "summarise these".')],
    docs: Annotated[
        tuple[Path, ...],
        Field(description="A file or folder to read, in place of the library. Repeatable."),
        Input("documents", implicit=library_paths),
    ] = (),
    url: Annotated[
        tuple[str, ...], Field(max_length=100, description="A web page to read. Repeatable.")
    ] = (),
    web: Annotated[
        bool, Field(description="Search the web too. This sends the question to DuckDuckGo.")
    ] = False,
    searxng: Annotated[
        str | None, Field(description="Search the web with this SearXNG server instead.")
    ] = None,
    depth: Annotated[
        Depth | None,
        Field(
            description="deep puts all 17 agents to work. Default: normal, or a follow-up's earlier depth."
        ),
    ] = None,
    style: Annotated[Style | None, Field(description="Default: the one that you prefer.")] = None,
    follow_up: Annotated[
        str | None,
        Field(description="A research run to go on from: its id, or last."),
        Input("run", thread=True),
    ] = None,
    as_typed: Annotated[
        bool, Field(description="Search for a follow-up as it is, without rewriting it.")
    ] = False,
    talk: Annotated[
        tuple[tuple[str, str], ...],
        Field(description="An earlier question and its answer, from elsewhere. Repeatable."),
        Input("talk", terminal_only=True),
    ] = (),
    allow_private_hosts: Annotated[
        bool, Field(description="Let search results and redirects reach this machine and its network.")
    ] = False,
    collection: Annotated[
        str | None,
        Field(description="The collection of the library to read. A follow-up stays in its own."),
        Input("collection"),
    ] = None,
) -> Report:
    """Answer from your documents, with every claim checked against its source."""
    earlier = await memory.earlier_report(follow_up) if follow_up else Report(question="")
    is_given = bool(docs or url)
    sources = Sources(
        collection=await collection_number(collection)
        if collection and not follow_up
        else earlier.sources.collection,
        docs=list(docs) if is_given else earlier.sources.docs,
        urls=[Fetcher.address(address) for address in url] if is_given else earlier.sources.urls,
        web=web or searxng is not None,
        searxng=searxng and Fetcher.address(searxng),
        allow_private_hosts=allow_private_hosts,
    )
    thread = [*earlier.thread, *(Turn(run_id="", question=asked, answer=said) for asked, said in talk)]
    report = Report(
        question=question, sources=sources, depth=depth or earlier.depth, thread=thread, read=earlier.read
    )
    run = Investigation(report, style)
    if thread and not as_typed:
        await _rewrite(run)
    return await _investigate(run)


async def _rewrite(run: Investigation) -> None:
    report = run.report
    work = partial(understanding.standalone, message=report.question, thread=report.thread)
    rewritten = await run.queue.do(Job("task master", "Make the follow-up stand alone", work))
    if words(rewritten) != words(report.question):
        report.read_as = rewritten
        await emit("read_as", rewritten)


async def answer(question: str, sources: Sources, depth: Depth = "quick") -> Report:
    """Research as one part of another workflow, or as a tool."""
    return await _investigate(Investigation(Report(question=question, sources=sources, depth=depth), None))


async def _investigate(run: Investigation) -> Report:
    report, queue = run.report, run.queue
    await run.open_sources()
    if run.corpus.size:
        await answer_request(run)
    else:
        report.answer = NONE_READ if run.corpus.unread or report.sources.docs else NO_SOURCES
    if findings := [claim for claim in report.claims if claim.verified and report.read]:
        await queue.do(
            Job(
                "memory curator",
                "Remember the findings",
                lambda _: memory.remember(run.request, findings),
                "{} kept".format,
            )
        )

    async def lay_out(_name: str) -> int:
        rendering.name_sources(
            [*report.claims, *report.closest, *(one for own in report.versions.values() for one in own)]
        )
        report.nearest = None if report.answered else next(iter(report.closest), None)
        report.unread, report.tasks = run.corpus.unread, queue.tasks
        report.report = rendering.as_markdown(report)
        return len(report.citations)

    await queue.do(
        Job("output formatter", "Lay out the report", lay_out, lambda count: counted(count, "source"))
    )
    return report
