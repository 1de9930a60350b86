"""Making up a cast, or a whole village from a premise. Code deals the numbers, and the model the words."""

import random
import re
import tomllib
from collections.abc import Awaitable, Callable, Sequence
from functools import cache
from itertools import cycle, product
from pathlib import Path
from typing import Any

from smallfolk.runs import gather, notice
from smallfolk.workflows.city.evening import make_up_price
from smallfolk.workflows.city.minds import Mind
from smallfolk.workflows.city.records import Rules
from smallfolk.workflows.city.wording import bare, item_key, listing, sentence
from smallfolk.workflows.city.world import EVERYONE, RESERVED, SOMEONE, Goal, Happening, Person, World

PLACES, GOODS, ROLES, ROUNDS = 5, 6, 12, 2
# How an event begins decides what it does, so its words and its effects agree.
_EVENTS: dict[str, dict[str, Any]] = {
    "Prices have soared because": {"prices": 40},
    "Work has all but stopped because": {"wages": -50},
    "Everyone must pay to repair": {"who": EVERYONE, "money": -15},
    "Everyone has been rewarded for": {"who": EVERYONE, "money": 20},
    "There is extra work for all because": {"wages": 50},
}


@cache
def _stock() -> dict[str, list[str]]:
    stock = tomllib.loads(Path(__file__).with_name("founding.toml").read_text("utf-8"))
    return stock | {"names": stock["names"].split()}


async def found(base: World, rules: Rules, count: int, premise: str | None) -> World:
    """The world with a new cast and, given a premise, with new places, goods and events too."""
    chance, fields = random.Random(rules.seed), dict(base)
    names, roles = (chance.sample(_stock()[kind], len(_stock()[kind])) for kind in ("names", "roles"))
    if premise:
        premise = " ".join(premise.split())
        author = Mind("Founder", f"You are writing a story. Its setting: {premise}", rules)
        fields |= await _setting(author, base) | {"premise": f"The setting: {sentence(premise)}"[:500]}
        roles = await _several("jobs", min(count, ROLES), roles, lambda taken: _role(author, taken))
        names = await _several("names", count, names, lambda taken: _name(author, taken))
    else:
        # Whatever names the old cast cannot stay.
        fields["events"] = [
            event.model_copy(
                update={
                    "who": SOMEONE if base.find(event.who) else event.who,
                    "goal": None if event.goal and event.goal.friend else event.goal,
                }
            )
            for event in base.events
        ]
    draft, names = World.model_construct(**fields), names[:count]
    characters = chance.sample(list(product(_stock()["tempers"], _stock()["quirks"])), count)
    cast = [
        _dealt(draft, names[number:] + names[:number], role, " and ".join(character), chance)
        for number, (role, character) in enumerate(zip(cycle(roles), characters))
    ]
    wants = [chance.choice(list(draft.goods) or ["a new hat"]) for _ in cast]
    people = await gather(
        *(_imagine(draft, person, want, rules) for person, want in zip(cast, wants, strict=True))
    )
    return World.model_validate(fields | {"citizens": people})


def _dealt(world: World, ring: list[str], role: str, personality: str, chance: random.Random) -> Person:
    """The first of a ring of names, with the next for a friend and the one after for a foe."""
    ties = {
        other: {"feeling": feeling, "note": chance.choice(_stock()[kind])}
        for other, kind, feeling in zip(ring[1:], ("friends", "foes"), (3, -2), strict=False)
    }
    return Person.model_validate(
        {
            "name": ring[0],
            "role": role,
            "personality": personality,
            "money": chance.randrange(20, 301, 10),
            "income": chance.randrange(10, 51, 5),
            "place": chance.choice(world.schedule).place,
            "inventory": chance.sample(list(world.goods), min(1, len(world.goods) // 2)),
            "goals": [{"aim": f"make peace with {foe}", "friend": foe} for foe in ring[2:3]],
            "relationships": ties,
        }
    )


async def _imagine(world: World, person: Person, want: str, rules: Rules) -> Person:
    name, who = person.name, f"You are {person.name}, the {person.role}: {person.personality}."
    mind = Mind(name, f"{world.premise}\n{who}".strip(), rules)
    secret = await mind.phrase("Confess your most embarrassing secret.", "The truth is that", "I once")
    aim = await mind.phrase(f"Why do you want {want}?", f"With {want} I could finally")
    if not (secret and aim):
        await notice(
            f"The model made up no {'goal' if secret else 'secret'} for {name}, who gets a plain one."
        )
    return person.model_copy(
        update={
            "secret": sentence(secret or "I never learned the first thing about my job"),
            "goals": [Goal(aim=aim or "be the envy of everyone", needs=want), *person.goals],
            "inventory": [item for item in person.inventory if item != want],
        }
    )


async def _setting(author: Mind, base: World) -> dict[str, Any]:
    async def place(taken: str) -> str:
        return await author.thing(f"Name a place there where people meet.{taken}", "People meet in", "the")

    async def good(taken: str) -> str:
        return await author.thing(f"Name a thing that people there buy.{taken}", "At the shop they can buy")

    title = _proper(await author.phrase("What is the place called?", "The place is called"), 3)
    places = await _several("places", PLACES, [slot.place for slot in base.schedule], place)
    goods = await _several("goods", GOODS, list(base.goods), good)
    prices = await gather(*map(make_up_price, goods))
    texts = await gather(
        *(author.phrase("What is the news there today?", "Today's news:", e) for e in _EVENTS)
    )
    events = [
        Happening(text=sentence(text), **effects)
        for text, effects in zip(texts, _EVENTS.values(), strict=True)
        if text
    ]
    if not (events and title):
        await notice(
            f"The model made up no {'name' if events else 'events'} for the village; the default is used."
        )
    return {
        "name": title or base.name,
        "schedule": [
            slot.model_copy(update={"place": new}) for slot, new in zip(base.schedule, cycle(places))
        ],
        "goods": dict(zip(goods, prices, strict=True)),
        "events": events or base.events,
    }


async def _role(author: Mind, taken: str) -> str:
    return bare(await author.thing(f"Name a job that someone has there.{taken}", "One of them works as"))


async def _name(author: Mind, taken: str) -> str:
    name = _proper(
        await author.phrase(f"Give a character a first name.{taken}", "The character's name is"), 1
    )
    return "" if name.casefold() in RESERVED else name


def _proper(text: str, most: int) -> str:
    """The words with capitals that a text starts with."""
    found = re.match(rf"(?:[A-Z][^\W\d]{{2,18}}(?: |\b)){{1,{most}}}", text.removeprefix("the "))
    return found[0].strip() if found else ""


async def _several(
    what: str, count: int, stock: Sequence[str], invent: Callable[[str], Awaitable[str]]
) -> list[str]:
    """So many different things of a kind: the model's own, and what is still lacking from a stock."""
    found: dict[str, str] = {}
    for _ in range(ROUNDS):
        taken = f" Not {listing(list(found.values())[-8:], 'or')}." if found else ""
        for thing in filter(None, await gather(*(invent(taken) for _ in range(count - len(found))))):
            found.setdefault(item_key(thing), thing)
    if len(found) < count:
        await notice(f"The model made up {len(found)} different {what} of {count}; stock ones fill the gap.")
    for thing in stock:
        found.setdefault(item_key(thing), thing)
    return list(found.values())[:count]
