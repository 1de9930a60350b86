"""Questions to one citizen, who answers from what they know."""

from typing import Annotated

from pydantic import BaseModel, Field

from smallfolk import Agent, ArgumentError, Human, Input, Message, Text, emit, load_run, step
from smallfolk.text import for_markdown
from smallfolk.workflows.city.knowledge import GROUNDED, persona, secret_of, standing
from smallfolk.workflows.city.stored import load_village
from smallfolk.workflows.city.wording import listing
from smallfolk.workflows.city.workflows import VillageRun, cast_of, city

QUESTIONS_IN_MIND, LINES_IN_MIND, LINE_LENGTH, ANSWER_TOKENS = 6, 16, 300, 150


class Exchange(BaseModel):
    question: str
    answer: str


class Interview(BaseModel):
    citizen: str
    day: int
    """The last day that had ended."""
    exchanges: list[Exchange] = []

    def to_markdown(self) -> str:
        said = (f"**You:** {one.question}\n\n**{self.citizen}:** {one.answer}" for one in self.exchanges)
        return for_markdown("\n\n".join([f"# An interview with {self.citizen}", *said])) + "\n"


def _prepare(
    run: str, citizen: str, day: int | None, moment: int | None, after: str | None
) -> tuple[Interview, str]:
    """The interview so far, and all that the citizen knows."""
    with ArgumentError.about("run"):
        stored = load_village(run)
    world, last = stored.chronicle.world, len(stored.chronicle.days)
    if day is not None and day > last:
        raise ArgumentError("day", f"is {day}, but the village's last day is day {last}")
    village, lived = stored.at(last, moment) if day is None else stored.at(day, moment or 0)
    if not (person := world.find(citizen)) or person.name not in village.citizens:
        names = listing(village.citizens, "or")
        raise ArgumentError("citizen", f'is "{citizen}", who does not live there; choose {names}')
    name, own = person.name, village.citizens[person.name]
    memories = [memory.text for memory in own.memories]
    talked = [
        f"{one.agent} said to {listing(one.data['recipients'])}: {one.text[:LINE_LENGTH]}"
        for one in lived
        if one.data.get("recipients") and name in (one.agent, *one.data["recipients"])
    ]
    facts = [
        persona(world, person, own),
        secret_of(person),
        *memories,
        *(f"You know that {news.text}" for news in own.news if news.text not in "".join(memories)),
        *standing(village, name),
        *talked[-LINES_IN_MIND:],
        f"A visitor asks you questions. Answer briefly, as {name}, and keep your secret. {GROUNDED}",
    ]
    with ArgumentError.about("after"):
        earlier = after and load_run(after, of="interview").result
    so_far = Interview(citizen=name, day=village.day, exchanges=earlier["exchanges"] if earlier else [])
    return so_far, "\n".join(filter(None, facts))


@city.sequel("interview", check=_prepare)
async def interview(
    run: VillageRun,
    citizen: Annotated[Text, Field(description="Whom to interview."), Input(suggest=cast_of)],
    question: Annotated[
        tuple[Text, ...], Field(description="A question; give it again for more. Default: type them in turn.")
    ] = (),
    day: Annotated[int | None, Field(ge=0, description="The night of this day. Default: the latest.")] = None,
    moment: Annotated[int | None, Field(ge=0, description="So many events into the next day.")] = None,
    after: Annotated[Text | None, Field(description="An interview to go on from."), Input("run")] = None,
) -> Interview:
    """Interview a citizen. The village is left as it was."""
    result, known = await step(_prepare)(run, citizen, day, moment, after)
    agent, given = Agent(result.citizen, known, temperature=0.5, max_tokens=ANSWER_TOKENS), iter(question)
    if question:
        await emit("title", f"{agent.name}: {question[0]}", quiet=True)
    prompt = f"Ask {agent.name} something. (Nothing, to stop.)"
    while asked := next(given, "") if question else (await Human("You").ask(prompt)).strip():
        history = []
        for earlier in result.exchanges[-QUESTIONS_IN_MIND:]:
            history += [Message("user", earlier.question), Message("assistant", earlier.answer)]
        answer = await agent.speak(asked, history=history, others=["Visitor"], sentences=3)
        result.exchanges.append(Exchange(question=asked, answer=answer))
    return result
