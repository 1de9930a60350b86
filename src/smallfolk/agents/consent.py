"""Agents from files that the user did not name. They may be a stranger's, and send nothing unasked."""

from collections.abc import Sequence
from contextvars import ContextVar
from pathlib import Path

from smallfolk.agents.agent import Agent
from smallfolk.errors import UsageError
from smallfolk.runs import ask_person, notice

SERVED: ContextVar[Sequence[Path]] = ContextVar("smallfolk_served", default=())
"""The folders in which another program, and not the user, picks the files."""


def is_served(path: Path) -> bool:
    return any(path.absolute().is_relative_to(folder) for folder in SERVED.get())


async def with_consent(agents: Sequence[Agent], place: Path) -> list[Agent]:
    """Those that stay on this device, and the others if the user agrees."""
    if not (senders := [agent for agent in agents if agent.reach]):
        return list(agents)
    lines = [f"Agents in {place} can send your text off this device:", *(agent.reach for agent in senders)]
    if (await ask_person("\n".join([*lines, "Use them?"]), choices=("yes", "no"))).choice == "yes":
        return list(agents)
    if len(senders) == len(agents):
        raise UsageError(f"{place} has no other agents. Name other ones.")
    await notice(f"Left out: {', '.join(agent.name for agent in senders)}.")
    return [agent for agent in agents if not agent.reach]
