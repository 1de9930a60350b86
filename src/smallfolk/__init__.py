"""Teams of AI agents that do real work on small language models, on your own device."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from smallfolk.agents.agent import Agent
    from smallfolk.agents.human import Human
    from smallfolk.agents.markdown import load_agent, load_agents
    from smallfolk.agents.team import Team
    from smallfolk.errors import SmallfolkError
    from smallfolk.runs import Run, aresume, arun, gather, notice, resume, rng, run, step, workflow
    from smallfolk.tools.tool import Tool, tool

__all__ = [
    "Agent",
    "Human",
    "Run",
    "SmallfolkError",
    "Team",
    "Tool",
    "aresume",
    "arun",
    "gather",
    "load_agent",
    "load_agents",
    "notice",
    "resume",
    "rng",
    "run",
    "step",
    "tool",
    "workflow",
]

_HOMES = {
    "Agent": "agents.agent",
    "Human": "agents.human",
    "SmallfolkError": "errors",
    "Team": "agents.team",
    "Tool": "tools.tool",
    "load_agent": "agents.markdown",
    "load_agents": "agents.markdown",
    "tool": "tools.tool",
}


def __getattr__(name: str) -> object:
    # Imported on first use, so that `smallfolk --help` loads none of it.
    if name not in __all__:
        raise AttributeError(f"module 'smallfolk' has no attribute {name!r}")
    return getattr(import_module(f"smallfolk.{_HOMES.get(name, 'runs')}"), name)
