"""Agent Forge: a coordinator that does a task by writing Python which calls agents and tools."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from smallfolk import ArgumentError, Input, Text, Toolbox, ask_person, notice, step, workflow
from smallfolk.text import for_markdown
from smallfolk.tools.mcp import mcp_tools
from smallfolk.workflows.forge.actions import Action, act
from smallfolk.workflows.forge.coordinator import COORDINATOR, Coordinator, shortlist
from smallfolk.workflows.forge.documents import Research, check_files, missing_files, read_files
from smallfolk.workflows.forge.functions import Member, by_function_name
from smallfolk.workflows.forge.replies import UnusableCode, final_code
from smallfolk.workflows.research import Claim, Sources
from smallfolk.workflows.research.sources import check_sources, collection_number

BUNDLED = Path(__file__).with_name("agents")


class Forged(BaseModel):
    answer: str
    """Empty unless `ending` is "answered"."""
    actions: list[Action]
    ending: Literal["answered", "quit", "out_of_steps"] = "answered"
    missing_files: list[str] = []
    """Files that the task needs, and that were not among its documents."""
    claims: list[Claim] = []
    """What research took from the documents, each with its quote."""

    def to_markdown(self) -> str:
        if self.ending != "answered":
            why = "you stopped the run" if self.ending == "quit" else "the coordinator ran out of steps"
            return f"There is no answer: {why}."
        # Code stays as it is in its fences, and elsewhere each line stays a line, as a poem needs.
        parts = re.split(r"(?ms)(^```\w*\n(?:(?!```).)*?\n```$)", self.answer)
        if "~~~" in self.answer or any("```" in part for part in parts[::2]):
            parts = [self.answer]  # Other fences could turn these inside out.
        parts[::2] = [re.sub(r"(?<=\S)\n(?=\S)", "  \n", for_markdown(part)) for part in parts[::2]]
        if self.missing_files:
            parts.append(f"\n\n{for_markdown(_not_given(self.missing_files))}")
        return "".join(parts)


def _not_given(files: list[str]) -> str:
    return f"Not among the documents that were given: {', '.join(files)}."


def own_folder() -> Path | None:
    return Path("agents").absolute() if Path("agents").is_dir() else None


AgentsFolder = Annotated[
    Path | None,
    Field(description="A folder of agents. Default: agents/ if it exists, else the bundled ones."),
    Input("folder", implicit=own_folder, fallback=BUNDLED),
]


def _check(
    agents_dir: Path | None,
    auto_approve: bool,
    docs: tuple[Path, ...],
    collection: str | None,
    searxng: str | None,
) -> None:
    check_sources(docs, collection, searxng)
    with ArgumentError.about("docs"):
        check_files(docs)
    with ArgumentError.about("agents_dir"):
        # The run tells of what is left out.
        agents = Toolbox().load_agents(agents_dir or own_folder() or BUNDLED, notify=lambda _: None)
    reach = " ".join(agent.reach for agent in agents if agent.reach)
    if reach and auto_approve and not agents_dir and own_folder():
        advice = "Nobody approves this run, so give the folder `agents` here if you trust it."
        raise ArgumentError("agents_dir", f"{reach} {advice}")


@workflow(check=_check)
async def forge(
    task: Annotated[Text, Field(description="What to do.")],
    agents_dir: AgentsFolder = None,
    auto_approve: Annotated[bool, Field(description="Run each action without asking.")] = False,
    max_steps: Annotated[int, Field(ge=1, le=100, description="The most actions to try.")] = 12,
    code: Annotated[
        Literal["auto", "outline", "subset", "free"],
        Field(description="How much of Python the coordinator may write. auto goes by the model."),
    ] = "auto",
    mcp_config: Annotated[
        Path | None,
        Field(description="An mcpServers file, whose tools to use."),
        Input("file", terminal_only=True),
    ] = None,
    allow_tool: Annotated[
        tuple[str, ...],
        Field(description="An MCP tool whose calls need no approval. Repeatable."),
        Input(terminal_only=True),
    ] = (),
    searxng: Annotated[str | None, Field(description="A SearXNG instance to search the web with.")] = None,
    allow_private_hosts: Annotated[
        bool, Field(description="Let agents read pages on this device and its local network.")
    ] = False,
    docs: Annotated[
        tuple[Path, ...],
        Field(description="A file or folder for the agents to read. Repeatable."),
        Input("documents"),
    ] = (),
    web: Annotated[
        bool, Field(description="Let the bundled web researcher search even when nobody approves.")
    ] = False,
    skip_missing_files: Annotated[
        bool, Field(description="Go on even if the task needs a file that was not given.")
    ] = False,
    collection: Annotated[
        str | None,
        Field(description="A collection of your library for the agents to work from."),
        Input("collection"),
    ] = None,
) -> Forged:
    """Have a coordinator do a task by writing Python that calls other agents."""
    async with mcp_tools(mcp_config, allow=allow_tool) as tools:
        folder = agents_dir or await step(own_folder)()
        toolbox = Toolbox(tools, searxng, allow_private_hosts)
        # A folder that the user did not name may have come with a download.
        agents = await toolbox.load_team(folder or BUNDLED, trusted=bool(agents_dir or not folder))
        if auto_approve and not (folder or web or searxng):
            # With nobody to approve a search, a wrong choice of agent must not send the task anywhere.
            agents = [agent for agent in agents if not agent.uses_web]
            await notice("The web is not searched, as nobody approves the actions and web is off.")
        files = await read_files(docs, task)
        sources = Sources(
            docs=files.documents, collection=await collection_number(collection) if collection else 0
        )
        research = [Research(sources)] if files.documents or collection else []
        members = by_function_name([*research, *agents, *tools])

        # Of a collection, research itself says what it cannot find.
        missing = [] if collection else await missing_files(task, files.names)
        if missing:
            # Only a person can say that a file need not be read. A tool may be able to read it.
            question = f"The task needs {', '.join(missing)}, which was not given. Go on without it?"
            if not (skip_missing_files or tools):
                answer = await ask_person(question, agent="coordinator", choices=("yes", "no"))
                if answer.choice == "no":
                    return Forged(answer="", actions=[], ending="quit", missing_files=missing)
            task += f"\n({_not_given(missing)} Do not guess at what is inside.)"

        if code == "auto":
            code = "subset" if (await COORDINATOR.capabilities()).steerable else "free"
        coordinator = Coordinator(task, await shortlist(task, members), code, has_docs=bool(files.plain_text))
        variables = {"task": repr(task)} | ({"docs": repr(files.plain_text)} if files.plain_text else {})
        forged = await _coordinate(coordinator, members, variables, max_steps, auto_approve)
        return forged.model_copy(update={"missing_files": missing})


@forge.command("--list")
def list_agents(agents_dir: Path | None) -> list[dict[str, Any]]:
    """List the agents, and stop."""
    return Toolbox().describe(agents_dir or own_folder() or BUNDLED)


async def _coordinate(
    coordinator: Coordinator,
    members: dict[str, Member],
    variables: dict[str, str],
    max_steps: int,
    auto_approve: bool,
) -> Forged:
    """Ask for code, run it, and tell the coordinator what came of it, until there is an answer."""
    actions, claims = coordinator.actions, list[Claim]()
    for steps_left in reversed(range(max_steps)):
        reply = await coordinator.write(list(variables), last=not steps_left)
        try:
            if (proposed := final_code(reply)) is None:
                return Forged(answer=reply, actions=actions, claims=claims)
        except UnusableCode as error:
            await notice(f"The coordinator is asked again. {error}")
            coordinator.hear(Action(code=error.code, approved=False, output=str(error), error=str(error)))
            continue
        acted = await act(proposed, coordinator.task, members, variables, auto_approve=auto_approve)
        coordinator.hear(acted.action)
        variables |= acted.variables
        claims += acted.cited
        if acted.quit:
            return Forged(answer="", actions=actions, ending="quit")
        if acted.answer is not None:
            return Forged(answer=acted.answer, actions=actions, claims=claims)
    await notice(f"The coordinator has no answer after {max_steps} steps. Allow more, or reword the task.")
    return Forged(answer="", actions=actions, ending="out_of_steps")
