"""The two sides of a debate: what each holds, and how its debater is asked to speak."""

from typing import Annotated, Self

from pydantic import BaseModel, StringConstraints, model_validator

from smallfolk import Agent, ReplyError, notice
from smallfolk.text import words

CHAIR = Agent(
    "Chair",
    "State the two sides of a debate, as a claim and the opposite claim. Each is one short, whole sentence "
    "without reasons, in the language of the topic. If the topic is a claim, it is the first.",
    temperature=0,
    max_tokens=100,
)
Statement = Annotated[str, StringConstraints(strip_whitespace=True, min_length=4, max_length=400)]


class Positions(BaseModel):
    advocate: str
    critic: str


class _Claims(BaseModel):
    claim: Statement
    opposite_claim: Statement

    @model_validator(mode="after")
    def _are_two_sides(self) -> Self:
        are_the_same = words(self.claim) == words(self.opposite_claim)
        if are_the_same or {self.claim[-1], self.opposite_claim[-1]} & {"?", "？"}:
            raise ValueError("give two statements that contradict each other")
        return self


# Told only to give no reasons, a model still does.
_EXAMPLES = [
    (
        "Topic: Should museums be free?",
        _Claims(claim="Museums should be free.", opposite_claim="Museums should not be free."),
    ),
    (
        "Topic: Trains or planes?",
        _Claims(claim="Trains are better than planes.", opposite_claim="Planes are better than trains."),
    ),
]


async def state_positions(topic: str, advocate: str | None, critic: str | None) -> Positions:
    """The positions that the person stated, and the model's for those that they did not."""
    if advocate and critic:
        return Positions(advocate=advocate, critic=critic)
    topic = advocate or critic or topic
    try:
        stated = await CHAIR.ask(f"Topic: {topic}", examples=_EXAMPLES, returns=_Claims, quiet=True)
        claim, opposite = stated.claim, stated.opposite_claim
    except ReplyError:
        await notice("The model found no two sides, so they are for and against. You can state your own.")
        claim, opposite = f"For: {topic}", f"Against: {topic}"
    if critic:
        return Positions(advocate=opposite, critic=critic)
    return Positions(advocate=advocate or claim, critic=opposite)


def cue(turn: int, position: str, *, has_evidence: bool) -> str:
    """What a debater is asked. It ends with the position, so that it is what the model read last."""
    reason = "reason from the evidence" if has_evidence else "reason"
    task = (
        f"answer your opponent's last point, and give one new {reason}"
        if turn
        else f"give your best {reason}"
    )
    return f"In under 50 words, {task}. Concede nothing. Convince the judge that: {position}"
