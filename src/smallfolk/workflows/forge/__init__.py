"""Agent Forge: a coordinator that does a task by writing Python which calls agents and tools."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from smallfolk.agents.agent import Agent
from smallfolk.agents.markdown import Toolbox, load_team
from smallfolk.runs import notice, step, workflow
from smallfolk.text.inert import for_markdown
from smallfolk.tools.mcp import mcp_tools
from smallfolk.tools.sandbox import parse
from smallfolk.workflows.forge.actions import Action, act
from smallfolk.workflows.forge.coordinator import brief, fitting_style
from smallfolk.workflows.forge.functions import by_function_name, uses_web
from smallfolk.workflows.forge.outline import outline
from smallfolk.workflows.forge.replies import UnfinishedCode, final_code
from smallfolk.workflows.parameters import Text

BUNDLED = Path(__file__).with_name("agents")
_ASKS_FOR_WEB = re.compile(
    r"\b(?:web|online|internet|(?:re)?search|look (?:\w+ )?up|latest|news|google|find out|web_researcher)\b",
    re.I,
)


class Forged(BaseModel):
    answer: str
    """Empty unless `ending` is "answered"."""
    actions: list[Action]
    ending: Literal["answered", "quit", "out_of_steps"] = "answered"

    def to_markdown(self) -> str:
        if self.ending != "answered":
            why = "you stopped the run" if self.ending == "quit" else "the coordinator ran out of steps"
            return f"There is no answer: {why}."
        # Code stays as it is in its fences, and elsewhere each line stays a line, as a poem needs.
        parts = re.split(r"(?ms)(^```\w*\n(?:(?!```).)*?\n```$)", self.answer)
        if "~~~" in self.answer or any("```" in part for part in parts[::2]):
            parts = [self.answer]  # Other fences could turn these inside out.
        parts[::2] = [re.sub(r"(?<=\S)\n(?=\S)", "  \n", for_markdown(part)) for part in parts[::2]]
        return "".join(parts)


@workflow
async def forge(
    task: Annotated[Text, Field(description="What to do.")],
    agents_dir: Annotated[
        Path | None,
        Field(description="A folder of agents. Default: agents/ if it exists, else the bundled ones."),
    ] = None,
    auto_approve: Annotated[bool, Field(description="Run each action without asking.")] = False,
    max_steps: Annotated[int, Field(ge=1, le=100, description="The most actions to try.")] = 12,
    code: Annotated[
        Literal["auto", "outline", "subset", "free"],
        Field(description="How much of Python the coordinator may write. auto goes by the model's size."),
    ] = "auto",
    mcp_config: Annotated[Path | None, Field(description="An mcpServers file, whose tools to use.")] = None,
    allow_tool: Annotated[
        tuple[str, ...], Field(description="An MCP tool whose calls need no approval. Repeatable.")
    ] = (),
    searxng: Annotated[str | None, Field(description="A SearXNG instance to search the web with.")] = None,
    allow_private_hosts: Annotated[
        bool, Field(description="Let agents read pages on this device and its local network.")
    ] = False,
) -> Forged:
    """Have a coordinator do a task by writing Python that calls other agents."""
    async with mcp_tools(mcp_config, allow=allow_tool) as tools:
        folder = agents_dir or await step(own_folder)()
        agents = await load_team(folder or BUNDLED, Toolbox(tools, searxng, allow_private_hosts))
        if auto_approve and not folder and not searxng:
            agents = _offline_unless_asked(agents, task)
        members = by_function_name([*agents, *tools])
        coordinator = await brief(task, members, await fitting_style() if code == "auto" else code)
        variables = {"task": repr(task)} | ({"text": repr(text)} if (text := coordinator.plan.text) else {})
        actions, free = coordinator.actions, coordinator.style == "free"
        for steps_left in reversed(range(max_steps)):
            reply = await coordinator.write(list(variables), last=not steps_left)
            try:
                if (proposed := final_code(reply)) is None:
                    return Forged(answer=reply, actions=actions)
                parse(proposed)
            except (UnfinishedCode, SyntaxError) as error:
                coordinator.hear(await _unusable(reply, error))
                continue
            acted = await act(proposed, members, variables, auto_approve=auto_approve, free=free)
            coordinator.hear(acted.action)
            variables |= acted.result.variables
            if acted.quit:
                return Forged(answer="", actions=actions, ending="quit")
            if acted.result.answer is not None:
                return Forged(answer=acted.result.answer, actions=actions)
        await notice(
            f"The coordinator has no answer after {max_steps} steps. Raise --max-steps, or reword the task."
        )
        return Forged(answer="", actions=actions, ending="out_of_steps")


def own_folder() -> Path | None:
    return Path("agents").absolute() if Path("agents").is_dir() else None


def _offline_unless_asked(agents: list[Agent], task: str) -> list[Agent]:
    """With nobody to approve a search, a wrong choice of agent must not send the task to a search engine."""
    asked = any(_ASKS_FOR_WEB.search(part.request) for part in outline(task).parts)
    return [agent for agent in agents if asked or not uses_web(agent)]


async def _unusable(reply: str, error: Exception) -> Action:
    if isinstance(error, SyntaxError):
        code, problem = final_code(reply) or "", f"SyntaxError: {error.msg} (line {error.lineno or 1})"
    else:
        code, problem = "", "The code block has no end, so it was not run. Write less at a time."
    await notice(f"The coordinator is asked again. {problem}")
    return Action(code=code, approved=False, output=problem, error=problem)
