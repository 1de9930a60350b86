"""The research swarm: answers whose every claim is checked against its source."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints

from smallfolk import workflow
from smallfolk.errors import UsageError
from smallfolk.text.sentences import words
from smallfolk.tools.web import typed_address
from smallfolk.workflows.research.brief import subject_of, understand
from smallfolk.workflows.research.curating import earlier_run
from smallfolk.workflows.research.report import Claim, Report
from smallfolk.workflows.research.sources import Sources
from smallfolk.workflows.research.swarm import Swarm
from smallfolk.workflows.research.team import Depth, Style

__all__ = ["Claim", "Report", "Sources", "answer", "research"]

Request = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]


@workflow
async def research(
    question: Annotated[Request, Field(description='A question, or a task such as "summarise these".')],
    docs: Annotated[
        tuple[Path, ...], Field(description="A file or folder to read, in place of the library. Repeatable.")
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
        Depth, Field(description="quick only answers; deep puts all 17 agents to work.")
    ] = "normal",
    style: Annotated[Style | None, Field(description="Default: the one that you prefer.")] = None,
    follow_up: Annotated[
        str | None, Field(description="A research run to go on from: its id, or last.")
    ] = None,
    allow_private_hosts: Annotated[
        bool, Field(description="Let search results and redirects reach this machine and its network.")
    ] = False,
) -> Report:
    """Answer from your documents, with every claim checked against its source."""
    if not words(question):
        raise UsageError("The question has no words. Ask something, or give a task such as: summarise these.")
    brief, setting = understand(question), ""
    if follow_up is not None:
        earlier = await earlier_run(follow_up)
        brief, setting = understand(question, earlier.question, earlier.answer), subject_of(earlier.question)
        if not docs and not url:
            docs, url = tuple(map(Path, earlier.docs)), tuple(earlier.urls)
    sources = Sources(
        docs=list(docs),
        urls=[typed_address(address) for address in url],
        web=web or searxng is not None,
        searxng=searxng and typed_address(searxng),
        allow_private_hosts=allow_private_hosts,
    )
    return await Swarm(brief, sources, depth, style, setting).run()


async def answer(question: str, sources: Sources, depth: Depth = "quick") -> Report:
    """Research as one part of another workflow, or as a tool. At `quick`, no language model is asked."""
    return await Swarm(understand(question), sources, depth, None).run()
