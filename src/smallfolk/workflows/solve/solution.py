"""The result of `solve`, and how it is shown."""

from typing import Literal

from pydantic import BaseModel

from smallfolk.text import for_markdown

DecidedBy = Literal["agreement", "vote", "talk", "person", "revision", "checker"]
"""The last two occur only in stored runs of the first release."""

_EARLY_ENDINGS = {
    "rounds": "The team used up its rounds.",
    "tokens": "The team used up its tokens.",
    "loop": "The talk was going in a circle.",
    "silence": "Nobody had more to say.",
}
_DECISIONS = {
    "agreement": "All attempts agreed.",
    "talk": "A member gave it as the final answer. Nobody checked it.",
    "person": "You gave it as the final answer.",
}


class Message(BaseModel):
    sender: str
    recipients: list[str]
    text: str


class Solution(BaseModel):
    answer: str
    """As it was given, with its unit."""
    value: float | None = None
    """The answer's number, if it is one number."""
    unit: str = ""
    sure: bool = False
    """Two attempts reached this answer, and none reached another."""
    other_answers: list[str] = []
    working: str
    """The message that the answer comes from."""
    messages: list[Message] = []
    ended_by: Literal["final", "rounds", "tokens", "loop", "silence"] = "final"
    decided_by: DecidedBy

    @property
    def doubtful(self) -> bool:
        return self.decided_by == "vote" or self.ended_by != "final"

    def to_markdown(self) -> str:
        if self.working == self.answer:
            return self.to_ending()
        # A block, so that lines stay apart, and 2 * 3 * 4 keeps its signs.
        block = "".join(f"    {line}\n" for line in self.working.splitlines())
        return f"{block}\n{self.to_ending()}"

    def to_ending(self) -> str:
        return f"**Answer:** {for_markdown(self.answer)}\n\n{for_markdown(self.standing())}\n"

    def standing(self) -> str:
        """How the answer was reached, and any doubt about it."""
        if self.ended_by != "final":
            return _EARLY_ENDINGS[self.ended_by]
        if self.decided_by in _DECISIONS:
            return _DECISIONS[self.decided_by]
        if self.other_answers:
            others = "; ".join(answer.rstrip(".") for answer in self.other_answers)
            return f"Not sure. Other attempts gave: {others}."
        return "Not sure. No second attempt confirmed it."
