"""The seventeen agents, and how much each depth asks of them."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal, get_args

from smallfolk import Agent
from smallfolk.agents.markdown import load_agent

Depth = Literal["quick", "normal", "deep"]
Style = Literal["formal", "informal", "technical", "brief"]
STYLES: tuple[Style, ...] = get_args(Style)


@dataclass(frozen=True)
class Budget:
    ranked: int
    """Passages that a search hands to the ranker."""
    read: int
    """How many of those the reader reads."""
    findings: int
    """Sentences kept for a topic. A question keeps fewer beside its answer."""
    documents: int
    """The most that one summary covers."""
    pages: int
    """Results of a web search that are fetched."""
    rounds: int
    """Times that the question generators are asked."""
    summaries: int


BUDGETS: dict[Depth, Budget] = {
    "quick": Budget(ranked=4, read=2, findings=4, documents=10, pages=3, rounds=0, summaries=0),
    "normal": Budget(ranked=6, read=3, findings=6, documents=20, pages=5, rounds=1, summaries=2),
    "deep": Budget(ranked=8, read=5, findings=8, documents=40, pages=8, rounds=3, summaries=2),
}


@cache
def team() -> dict[str, list[Agent]]:
    """The agents of each role. Those with no persona do their work in code and with the small models."""

    def persona(name: str) -> Agent:
        return load_agent(Path(__file__).parent / "personas" / f"{name}.md")

    def several(agent: Agent, count: int) -> list[Agent]:
        return [replace(agent, name=f"{agent.name} {number}") for number in range(1, count + 1)]

    return {
        "task master": [persona("task-master")],
        "question generator": several(persona("question-generator"), 3),
        "scraper": several(Agent("scraper"), 2),
        "summariser": several(persona("summariser"), 2),
        "fact checker": several(persona("fact-checker"), 2),
        "content creator": [persona(style) for style in STYLES],
        "memory curator": several(Agent("memory curator"), 2),
        "output formatter": [Agent("output formatter")],
    }
