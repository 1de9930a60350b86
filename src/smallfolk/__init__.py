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
    from smallfolk.runs.definition import workflow
    from smallfolk.runs.inputs import Input, Text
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

_MODULES = {
    "agents.agent": ("Agent", "Decision"),
    "agents.human": ("Human",),
    "agents.markdown": ("Toolbox", "describe_agents", "load_agent", "load_agents", "load_team"),
    "agents.team": ("Team",),
    "agents.team_file": ("open_team", "read_team_file"),
    "errors": ("ArgumentError", "ReplyError", "SmallfolkError", "UsageError", "WindowError"),
    "events": ("Question",),
    "models.protocol": ("Message",),
    "runs.definition": ("workflow",),
    "runs.inputs": ("Input", "Text"),
    "runs.past": ("load_run",),
    "running": ("aresume", "arun", "resume", "run"),
    "runs.runner": ("Run",),
    "runs.steps": (
        "ask_person",
        "attempt",
        "emit",
        "gather",
        "keyed",
        "meter",
        "notice",
        "rng",
        "step",
        "tell",
    ),
    "tools.tool": ("Tool", "tool"),
}


def __getattr__(name: str) -> object:
    # Imported on first use, so that `smallfolk --help` loads none of it.
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"smallfolk.{module}"), name)
    raise AttributeError(f"module 'smallfolk' has no attribute {name!r}")
