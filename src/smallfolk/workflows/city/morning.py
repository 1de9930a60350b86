"""Morning: newcomers arrive, an event changes the world, and neighbours see odd things."""

import random
from collections.abc import Sequence
from typing import Literal, TypeVar

from pydantic import BaseModel

from smallfolk.text import words
from smallfolk.workflows.city.knowledge import secret_of, standing
from smallfolk.workflows.city.ledger import OUTSIDE
from smallfolk.workflows.city.minds import Mind
from smallfolk.workflows.city.today import Today
from smallfolk.workflows.city.village import TRIFLE, Citizen, Wish
from smallfolk.workflows.city.wording import dollars, item_key, sentence
from smallfolk.workflows.city.world import EVERYONE, Goal, Happening, Label

T = TypeVar("T")
CITIZENS_PER_SIGHTING = 3
# What an event of the user's own does, by what the model takes it to touch: if it is good, and if bad.
_IMPACTS = {"prices": (-30, 50), "wages": (50, -50), "money": (25, -25)}
_WHAT_IT_MEANS = 'What does it mean for the villagers? Name one thing to buy, as in "a lamp".'


class _Meaning(BaseModel):
    news: Literal["good", "bad"]
    changes_most: Literal["prices", "wages", "money"]
    everyone_must_buy: Label


async def morning(today: Today, own_event: str | None) -> None:
    _welcome_newcomers(today)
    stock = _dealt(today, today.world.events, today.number - 1)
    _apply(today, await _interpret(today, own_event) if own_event else stock)
    _see_odd_things(today)
    record = today.record
    text = " ".join([f"Day {today.number}. {record.event}", *record.effects])
    places = {name: today.people[name].place for name in today.citizens}
    await today.show("morning", text, event=record.event, closed=today.closed, places=places)
    if name := today.player:
        known = (today.brief(name), secret_of(today.people[name]), *standing(today.village, name))
        await today.show("briefing", "\n".join(filter(None, known)))


def _dealt(today: Today, deck: Sequence[T], number: int) -> T:
    """The card of that number, from a deck that is shuffled once, so none comes twice in a round."""
    return random.Random(today.rules.seed).sample(deck, len(deck))[number % len(deck)]


def _welcome_newcomers(today: Today) -> None:
    for name, person in today.people.items():
        if name not in today.citizens:
            today.citizens[name], today.balances[name] = Citizen.of(person, today.world, today.number), 0
            today.ledger.transfer(OUTSIDE, name, person.money, "savings brought to the village")
            today.record.effects.append(f"{name} moved in with {dollars(person.money)}.")


async def _interpret(today: Today, text: str) -> Happening:
    """Give effects to an event that the user wrote, unless the world already has it."""
    if known := next((event for event in today.world.events if words(event.text) == words(text)), None):
        return known
    event = Happening.model_construct(text=sentence(" ".join(text.split())), who=EVERYONE)
    judge = Mind("Narrator", f"News from the village of {today.world.name}: {event.text}", today.rules)
    if not (meaning := await judge.invent(_WHAT_IT_MEANS, _Meaning)):
        return event
    is_bad = meaning.news == "bad"
    aim = "be ready for what comes next" if is_bad else "make the most of the news"
    goal = Goal(aim=aim, needs=meaning.everyone_must_buy)
    return event.model_copy(
        update={meaning.changes_most: _IMPACTS[meaning.changes_most][is_bad], "goal": goal}
    )


def _apply(today: Today, event: Happening) -> None:
    names, effects = list(today.citizens), today.record.effects
    named = today.world.find(event.who)
    one = named.name if named else today.chance("event").choice(names)
    touched = names if event.who.lower() == EVERYONE else [one]
    whom = "Everyone" if len(touched) > 1 else one
    today.record.event = sentence(event.text.replace("{name}", one))
    if event.money:
        effects.append(f"{whom} {_settle(today, touched, event.money)}.")
    for name in names:
        today.remember(name, f"Day {today.number}: {today.record.event}", TRIFLE)
    for citizen in (today.citizens[name] for name in touched):
        if event.gives:
            citizen.inventory.append(event.gives)
        if event.goal and event.goal not in (wish.goal for wish in citizen.goals):
            citizen.goals.insert(0, Wish(goal=event.goal, since=today.number))
    for name in names:
        today.check_needs(name)
    if event.gives:
        effects.append(f"{whom} now has {event.gives}.")
    if event.goal:
        effects.append(f"{whom} now wants {event.goal.needs or f'to {event.goal.aim}'}.")
    today.price_change, today.wage_change = event.prices, event.wages
    for what, change in (("New prices", event.prices), ("Wages", event.wages)):
        if change:
            effects.append(f"{what} are {'up' if change > 0 else 'down'} {abs(change)}% today.")
    for slot in today.world.schedule:
        if event.closes and not today.closed and item_key(slot.place) == item_key(event.closes):
            today.closed = slot.place
            effects.append(sentence(f"{slot.place} is shut"))


def _settle(today: Today, names: list[str], money: int) -> str:
    """Move an event's money, and say what was done. Whoever cannot pay it all pays what they have."""
    reason, is_short = today.record.event.rstrip("."), any(today.balances[name] < -money for name in names)
    for name in names:
        if money > 0:
            today.ledger.transfer(OUTSIDE, name, money, reason)
        else:
            today.ledger.transfer(name, OUTSIDE, min(-money, today.balances[name]), reason)
    if money > 0:
        return f"got {dollars(money)}"
    return f"owed {dollars(-money)}, and paid what they could" if is_short else f"paid {dollars(-money)}"


def _see_odd_things(today: Today) -> None:
    names = list(today.citizens)
    each_day = max(1, len(names) // CITIZENS_PER_SIGHTING)
    for number in range((today.number - 1) * each_day, today.number * each_day):
        name = _dealt(today, names, number)
        if own := today.people[name].rumours[number // len(names) :]:
            text = own[0]
        elif today.world.rumours:
            text = _dealt(today, today.world.rumours, number)
        else:
            continue
        if seen := today.witness(sentence(text.replace("{name}", name)), [name], names):
            today.record.sightings.append(seen)
