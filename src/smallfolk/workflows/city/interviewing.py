"""Questions to one citizen, who answers from what they know."""

from typing import Annotated

from pydantic import BaseModel, Field

from smallfolk import Agent, ArgumentError, Human, Input, Message, Text, step
from smallfolk.text import for_markdown
from smallfolk.workflows.city.chronicle import Chronicle, load_village
from smallfolk.workflows.city.minds import briefing, secret_of
from smallfolk.workflows.city.wording import dollars, either, listing
from smallfolk.workflows.city.workflows import VillageRun, cast_of, city
from smallfolk.workflows.city.world import Person

IN_MIND, MOST_NAMED = 6, 5
"""A citizen keeps so many earlier questions in mind, and so many friends and foes."""


class Exchange(BaseModel):
    question: str
    answer: str


class Interview(BaseModel):
    citizen: str
    day: int
    exchanges: list[Exchange]

    def to_markdown(self) -> str:
        name = for_markdown(self.citizen)
        said = (
            f"**You:** {for_markdown(one.question)}\n\n**{name}:** {for_markdown(one.answer)}"
            for one in self.exchanges
        )
        return "\n\n".join([f"# An interview with {name}, after day {self.day}", *said]) + "\n"


def _check(run: str, citizen: str, day: int | None) -> None:
    with ArgumentError.about("run"):
        chronicle = load_village(run).chronicle
    _interviewee(chronicle, citizen, day)


@city.sequel("interview", check=_check)
async def interview(
    run: VillageRun,
    citizen: Annotated[Text, Field(description="Whom to interview."), Input(suggest=cast_of)],
    question: Annotated[
        tuple[Text, ...], Field(description="A question; give it again for more. Default: type them in turn.")
    ] = (),
    day: Annotated[int | None, Field(ge=0, description="The night of this day. Default: the last.")] = None,
) -> Interview:
    """Interview a citizen. The village is left as it was."""
    chronicle, person = _interviewee((await step(load_village)(run)).chronicle, citizen, day)
    agent = Agent(
        person.name, _knowledge(chronicle, person), temperature=0.5, max_tokens=chronicle.rules.max_tokens
    )
    result, given = Interview(citizen=person.name, day=len(chronicle.days), exchanges=[]), iter(question)
    prompt = f"Ask {person.name} something. (Nothing, to stop.)"
    while asked := next(given, "") if question else (await Human("You").ask(prompt)).strip():
        history = []
        for earlier in result.exchanges[-IN_MIND:]:
            history += [Message("user", earlier.question), Message("assistant", earlier.answer)]
        answer = await agent.speak(asked, history=history, others=chronicle.citizens, sentences=3)
        result.exchanges.append(Exchange(question=asked, answer=answer))
    return result


def _interviewee(chronicle: Chronicle, name: str, day: int | None) -> tuple[Chronicle, Person]:
    """The chronicle up to the night of the interview, and the citizen of that name."""
    last = len(chronicle.days)
    if day is not None and day > last:
        raise ArgumentError("day", f"is {day}, but the village's last day is day {last}")
    chronicle = chronicle.until(last if day is None else day)
    if not (person := chronicle.world.find(name)):
        raise ArgumentError(
            "citizen", f'is "{name}", who does not live there; choose {either(chronicle.citizens)}'
        )
    return chronicle, person


def _knowledge(chronicle: Chronicle, person: Person) -> str:
    village, name = chronicle.states[-1], person.name
    citizen = village.citizens[name]
    known = briefing(chronicle.world, person, citizen)
    ranked = sorted(citizen.feelings, key=citizen.feelings.__getitem__)
    friends = [other for other in reversed(ranked) if citizen.feelings[other] > 0][:MOST_NAMED]
    foes = [other for other in ranked if citizen.feelings[other] < 0][:MOST_NAMED]
    facts = [
        secret_of(person),
        *(f"You know that {news.text}" for news in citizen.news if news.text not in known),
        f"You like {listing(friends) or 'nobody'}, and dislike {listing(foes) or 'nobody'}.",
        f"You own {listing(citizen.inventory) or 'nothing'}. You have {dollars(village.balances[name])}.",
        *(f"You owe {loan.lender} {dollars(loan.owed)}." for loan in village.loans if loan.borrower == name),
        *(f"{loan.borrower} owes you {dollars(loan.owed)}." for loan in village.loans if loan.lender == name),
    ]
    cue = f"A visitor asks you questions. Answer as {name}, from these facts."
    return "\n".join(filter(None, [known, *facts, cue]))
