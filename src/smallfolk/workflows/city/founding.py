"""Making up a cast, or a whole village from a premise. Code deals the numbers, and the model the words."""

import random
import tomllib
from functools import cache
from itertools import cycle, pairwise, product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from smallfolk import gather, notice
from smallfolk.workflows.city.minds import Mind
from smallfolk.workflows.city.night import goal_for
from smallfolk.workflows.city.records import Rules
from smallfolk.workflows.city.wording import bare, item_key, mid_sentence, sentence
from smallfolk.workflows.city.world import (
    EVERYONE,
    RESERVED,
    SOMEONE,
    Goal,
    Happening,
    Label,
    Person,
    Relationship,
    Sentence,
    World,
)

FRIENDLY, HOSTILE = 3, -2
_EFFECTS: dict[str, dict[str, Any]] = {
    "prices rise": {"prices": 40},
    "wages fall": {"wages": -50},
    "wages rise": {"wages": 50},
    "everyone pays": {"who": EVERYONE, "money": -15},
    "everyone is paid": {"who": EVERYONE, "money": 20},
}


class _Good(BaseModel):
    thing: Label
    dollars: Annotated[int, Field(ge=1, le=9999)]


class _News(BaseModel):
    effect: Literal["prices rise", "wages fall", "wages rise", "everyone pays", "everyone is paid"]
    what_happened: Sentence


class _Setting(BaseModel):
    name: Label
    meeting_places: Annotated[list[Label], Field(min_length=5, max_length=5)]
    jobs: Annotated[list[Label], Field(min_length=6, max_length=12)]
    for_sale: Annotated[list[_Good], Field(min_length=6, max_length=6)]
    news: Annotated[list[_News], Field(min_length=4, max_length=5)]


@cache
def _stock() -> dict[str, list[str]]:
    stock = tomllib.loads(Path(__file__).with_name("founding.toml").read_text("utf-8"))
    return stock | {"names": stock["names"].split()}


async def found(base: World, rules: Rules, count: int, premise: str | None) -> World:
    """The world with a new cast and, given a premise, with new places, goods and events too."""
    chance, fields = random.Random(rules.seed), dict(base)
    names, roles = (chance.sample(_stock()[kind], len(_stock()[kind])) for kind in ("names", "roles"))
    if premise:
        author = Mind("Founder", f"You are writing a story. Its setting: {premise}", rules)
        fields["premise"] = f"The setting: {sentence(premise)}"[:500]
        asked = 'Make up its village. Begin each place with "the", and each thing for sale with "a".'
        if setting := await author.invent(asked, _Setting):
            fields, roles = fields | _parts_of(setting, base), setting.jobs
        else:
            await notice("The model made up no places, goods or events. Stock ones fill the gap.")
        names = await _names(author, count, names)
    else:
        fields["events"] = [_for_any_cast(event, base) for event in base.events]
    draft, names = World.model_construct(**fields), names[:count]
    ties = _ties(names, chance)
    characters = chance.sample(list(product(_stock()["tempers"], _stock()["quirks"])), count)
    cast = [
        Person(
            name=name,
            role=bare(role),
            personality=" and ".join(character),
            money=chance.randrange(20, 301, 10),
            income=chance.randrange(10, 51, 5),
            place=chance.choice(draft.schedule).place,
            relationships=ties[name],
        )
        for name, role, character in zip(names, cycle(roles), characters)
    ]
    people = await gather(*(_imagine(draft, person, rules) for person in cast))
    return World.model_validate(fields | {"citizens": people})


def _for_any_cast(event: Happening, world: World) -> Happening:
    """The event without the names of the old cast."""
    who = SOMEONE if world.find(event.who) else event.who
    goal = None if event.goal and event.goal.friend else event.goal
    return event.model_copy(update={"who": who, "goal": goal})


def _ties(names: list[str], chance: random.Random) -> dict[str, dict[str, Relationship]]:
    """Each citizen's relationships. Neighbours in the list are friends and foes in turn, on both sides."""
    ties: dict[str, dict[str, Relationship]] = {name: {} for name in names}
    kinds = cycle([("friends", FRIENDLY), ("foes", HOSTILE)])
    for (one, other), (kind, feeling) in zip(pairwise(names), kinds, strict=False):
        ties[one][other] = ties[other][one] = Relationship(
            feeling=feeling, note=chance.choice(_stock()[kind])
        )
    return ties


async def _imagine(world: World, person: Person, rules: Rules) -> Person:
    """The person with a secret, a thing that they own, and a reason to want another."""
    goods = list(world.goods) or ["a new hat"]
    want, *owned = random.Random(f"{rules.seed} {person.name}").sample(goods, min(2, len(goods)))
    who = f"{world.premise} You are {person.name}, the {person.role}: {person.personality}."
    mind = Mind(person.name, who.strip(), rules)
    secret = await mind.complete("Confess your most embarrassing secret.", "I once")
    foes = [other for other, tie in person.relationships.items() if tie.feeling == HOSTILE]
    goals = [await goal_for(mind, want), *(Goal(aim=f"make peace with {foe}", friend=foe) for foe in foes)]
    return person.model_copy(
        update={"secret": secret and f"I once {secret}.", "goals": [*filter(None, goals)], "inventory": owned}
    )


def _parts_of(setting: _Setting, base: World) -> dict[str, Any]:
    places = zip(base.schedule, cycle(setting.meeting_places))
    goods = {item_key(good.thing): good for good in setting.for_sale}.values()
    return {
        "name": setting.name,
        "schedule": [slot.model_copy(update={"place": mid_sentence(place)}) for slot, place in places],
        "goods": {mid_sentence(good.thing): good.dollars for good in goods},
        "events": [{"text": news.what_happened, **_EFFECTS[news.effect]} for news in setting.news],
    }


async def _names(author: Mind, count: int, stock: list[str]) -> list[str]:
    """Different first names: the model's own, and then the stock's."""
    shape = Annotated[list[Label], Field(min_length=count, max_length=count)]
    invented: list[str] = await author.invent(f"List {count} first names for its people.", shape) or []
    names = {name.title(): name for name in invented if name.casefold() not in RESERVED}
    if len(names) < count:
        await notice(f"Asked for {count} names, the model made up {len(names)}. Stock ones fill the gap.")
    return [*names.values(), *(name for name in stock if name not in names)]
