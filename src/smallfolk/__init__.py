"""Teams of AI agents that do real work on small language models, on your own device."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from smallfolk.agents.agent import Agent, Decision
    from smallfolk.agents.human import Human
    from smallfolk.agents.markdown import Toolbox, describe_agents, load_agent, load_agents, load_team
    from smallfolk.agents.team import Team
    from smallfolk.agents.team_file import open_team, read_team_file
    from smallfolk.errors import ArgumentError, ReplyError, SmallfolkError, UsageError, WindowError
    from smallfolk.events import Question
    from smallfolk.models.protocol import Message
    from smallfolk.running import aresume, arun, resume, run
    from smallfolk.runs.definition import Workflow, workflow
    from smallfolk.runs.inputs import Input, Text
    from smallfolk.runs.loading import load_workflow
    from smallfolk.runs.past import load_run
    from smallfolk.runs.runner import Run
    from smallfolk.runs.steps import (
        ask_person,
        attempt,
        emit,
        gather,
        keyed,
        meter,
        notice,
        rng,
        step,
        tell,
    )
    from smallfolk.tools.tool import Tool, tool

__all__ = [
    "Agent",
    "ArgumentError",
    "Decision",
    "Human",
    "Input",
    "Message",
    "Question",
    "ReplyError",
    "Run",
    "SmallfolkError",
    "Team",
    "Text",
    "Tool",
    "Toolbox",
    "UsageError",
    "WindowError",
    "Workflow",
    "aresume",
    "arun",
    "ask_person",
    "attempt",
    "describe_agents",
    "emit",
    "gather",
    "keyed",
    "load_agent",
    "load_agents",
    "load_run",
    "load_team",
    "load_workflow",
    "meter",
    "notice",
    "open_team",
    "read_team_file",
    "resume",
    "rng",
    "run",
    "step",
    "tell",
    "tool",
    "workflow",
]

# From the lowest layer up, so that a name loads little that it does not need.
_MODULES = (
    *("errors", "events", "models.protocol", "runs.inputs", "runs.steps", "runs.definition", "runs.loading"),
    *("runs.past", "runs.runner", "tools.tool", "agents.agent", "agents.human", "running", "agents.team"),
    *("agents.markdown", "agents.team_file"),
)


def __getattr__(name: str) -> object:
    # Imported on first use, so that `smallfolk --help` loads none of it.
    for module in _MODULES if name in __all__ else ():
        if found := vars(import_module(f"smallfolk.{module}")).get(name):
            return found
    raise AttributeError(f"module 'smallfolk' has no attribute {name!r}")
