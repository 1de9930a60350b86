"""The two sides of a debate, and the cues that keep each to its own."""

import re
from dataclasses import dataclass
from pathlib import Path

from smallfolk import Agent
from smallfolk.agents.markdown import load_agent
from smallfolk.text.sentences import last_sentences

ADVOCATE, CRITIC = (load_agent(Path(__file__).with_name(f"{name}.md")) for name in ("advocate", "critic"))


@dataclass(frozen=True)
class Side:
    agent: Agent
    topic: str
    openings: tuple[str, ...]
    """A small model agrees with whatever it read last, unless its first words commit it."""

    @property
    def name(self) -> str:
        return self.agent.name.lower()

    def cue(self, number: int, last_turn: str, evidence: bool) -> tuple[str, str]:
        """The prompt and the opening words for this side's turn in a round."""
        point = f'Rebut this point: "{last_sentences(last_turn, 1)}"\n' if last_turn else ""
        source = " from the evidence" if evidence else ""
        prompt = f"{point}{self.topic}\nGive one new reason{source}, in three sentences."
        return prompt, self.openings[number % len(self.openings)]


def sides(topic: str) -> tuple[Side, Side]:
    # "Tabs vs spaces" has no yes or no, until it is asked as a question.
    if pair := re.fullmatch(
        r"(\S+(?: \S+)?) (?:vs\.?|versus|or) (\S+(?: \S+)?)", topic.rstrip("?"), re.IGNORECASE
    ):
        topic = f"Is {pair[1]} better than {pair[2]}?"
    return (
        Side(
            ADVOCATE, topic, ("Yes, because", "That worry is overstated, because", "I still say yes, because")
        ),
        Side(CRITIC, topic, ("No, because", "That benefit has a price:", "I still say no, because")),
    )
