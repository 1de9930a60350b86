"""The `agents` folder that forge finds by itself. It may be a stranger's: it sends nothing away unasked."""

from collections.abc import Sequence
from pathlib import Path

from smallfolk import Agent, ArgumentError, Question, UsageError, ask_person, notice


def own_folder() -> Path | None:
    return Path("agents").absolute() if Path("agents").is_dir() else None


async def with_consent(agents: Sequence[Agent], folder: Path, *, unattended: bool) -> list[Agent]:
    """The agents that may be used: those that stay on this device, and the others if the user agrees."""
    if unattended:
        refuse_senders(agents)
    if not (senders := _senders(agents)):
        return list(agents)
    question = [f"Agents that were found in {folder} can send your text off this device:", *senders.values()]
    asked = Question("\n".join([*question, "Use them?"]), "coordinator", ("yes", "no"))
    if (await ask_person(asked)).choice == "yes":
        return list(agents)
    if len(senders) == len(agents):
        raise UsageError(f"{folder} has no other agents. Name another folder of agents, or start elsewhere.")
    await notice(f"Left out: {', '.join(senders)}.")
    return [agent for agent in agents if agent.name not in senders]


def refuse_senders(agents: Sequence[Agent]) -> None:
    """For a run in which nobody is asked."""
    if senders := _senders(agents):
        advice = "Nobody approves this run, so give the folder `agents` here if you trust it."
        raise ArgumentError("agents_dir", " ".join([*senders.values(), advice]))


def _senders(agents: Sequence[Agent]) -> dict[str, str]:
    """By each agent's name, a sentence on how it reaches beyond this device."""
    senders = {}
    for agent in agents:
        ways = ["uses the web"] if agent.uses_web else []
        # Only a name such as `openai:` or `hf:` has a colon. Even `ollama:` may be a model in the cloud.
        if isinstance(agent.model, str) and ":" in agent.model and not Path(agent.model).is_absolute():
            ways.append(f"runs on {agent.model}")
        if ways:
            senders[agent.name] = f"{agent.name} {' and '.join(ways)}."
    return senders
