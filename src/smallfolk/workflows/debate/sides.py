"""The two sides of a debate: what each holds, and how its debater is kept to that."""

from typing import Annotated, Self

from pydantic import BaseModel, StringConstraints, model_validator

from smallfolk import Agent, ReplyError, notice
from smallfolk.models.grammar import one_of
from smallfolk.text import words

CHAIR = Agent(
    "Chair",
    "Turn the topic into a motion, in its own words and language, and then negate that. Add nothing.",
    temperature=0,
    max_tokens=100,
)
# It has no `max_length`: told of a limit, a model fills it with reasons, and may leave out the topic.
Statement = Annotated[str, StringConstraints(strip_whitespace=True, min_length=4)]
LONGEST_MOTION = 400
LISTENER = Agent(CHAIR.name, "Say which view the speech argues for in the end.", temperature=0)
CLEARLY = 0.8
"""A probability. A turn that argues both ways gets less."""


class Positions(BaseModel):
    advocate: str
    critic: str


class _Motions(BaseModel):
    motion: Statement
    negated_motion: Statement

    @model_validator(mode="after")
    def _are_two_sides(self) -> Self:
        are_the_same = words(self.motion) == words(self.negated_motion)
        if are_the_same or {self.motion[-1], self.negated_motion[-1]} & {"?", "？"}:
            raise ValueError("give two statements that contradict each other")
        if max(len(self.motion), len(self.negated_motion)) > LONGEST_MOTION:
            raise ValueError("give one short sentence for each")
        return self


_EXAMPLES = [
    (
        "Topic: Should museums be free?",
        _Motions(motion="Museums should be free.", negated_motion="Museums should not be free."),
    ),
    (
        "Topic: Trains or planes?",
        _Motions(motion="Trains are better than planes.", negated_motion="Planes are better than trains."),
    ),
]


async def state_positions(topic: str, advocate: str | None, critic: str | None) -> Positions:
    """The positions that the person stated, and the model's for those that they did not."""
    if advocate and critic:
        return Positions(advocate=advocate, critic=critic)
    topic = advocate or critic or topic
    try:
        stated = await CHAIR.ask(f"Topic: {topic}", examples=_EXAMPLES, returns=_Motions, quiet=True)
        claim, opposite = stated.motion, stated.negated_motion
    except ReplyError:
        await notice("The model found no two sides, so they are for and against. You can state your own.")
        claim, opposite = f"For: {topic}", f"Against: {topic}"
    if critic:
        return Positions(advocate=opposite, critic=critic)
    return Positions(advocate=advocate or claim, critic=opposite)


def cue(position: str, *, attacks: bool, has_evidence: bool) -> str:
    """What a debater is asked. It ends with the position, so that it is what the model read last."""
    source = " from the evidence" if has_evidence else ""
    reason = f"give your best reason{source} that was not yet given"
    # Told to "answer" a point, a model begins by granting it, and may end on the other side.
    rebuttal = f"attack your opponent's last point, and add an argument{source} that was not yet made"
    return f"In under 50 words, {rebuttal if attacks else reason}. Convince the judge that: {position}"


async def argues_for(position: str, opposite: str, turn: str) -> bool:
    """The position is listed last, since a small model then errs least."""
    try:
        heard = await LISTENER.ask(
            f"Speech: {turn}\n\nViews:\n- {opposite}\n- {position}",
            returns=one_of([position, opposite]),
            opening='It argues that: "',
            probabilities=True,
            quiet=True,
        )
    except ReplyError:
        return True
    return heard.odds[position] >= CLEARLY
