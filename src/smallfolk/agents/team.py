"""A team: members, and the log of what they said."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

from smallfolk.agents.agent import Agent, AskOptions


@dataclass(frozen=True)
class Turn:
    speaker: str
    text: str


class Team:
    def __init__(self, members: Sequence[Agent], *, brief: str = "") -> None:
        self.members, self.brief = tuple(members), brief
        self.turns: list[Turn] = []

    @property
    def transcript(self) -> str:
        """The brief and every turn. It only grows, so all members share its cache."""
        return "\n\n".join(
            filter(None, [self.brief, *(f"{turn.speaker}: {turn.text}" for turn in self.turns)])
        )

    async def speak(self, member: Agent, prompt: str, **options: Unpack[AskOptions]) -> str:
        """Have a member take a turn that everyone hears."""
        options["context"] = self.transcript
        others = [other.name for other in self.members if other is not member]
        heard = "\n\n".join(turn.text for turn in self.turns)
        text = await member.speak(prompt, others=others, heard=heard, **options)
        self.turns.append(Turn(member.name, text))
        return text
