"""Sleep: a last thought, memories cut down to a few, and fresh goals."""

from dataclasses import dataclass, replace

from smallfolk.runs import gather
from smallfolk.workflows.city.minds import either
from smallfolk.workflows.city.today import Today
from smallfolk.workflows.city.village import NOTABLE, Citizen, Memory, Wish
from smallfolk.workflows.city.wording import item_key, to_their_face
from smallfolk.workflows.city.world import Goal

MEMORIES, NEWS, NEWS_DAYS = 5, 6, 3
GOALS, PATIENCE = 2, 5
"""A citizen with fewer goals takes on a new one, and gives one up after so many days."""
_MUSINGS = (
    "The strangest thing today was",
    "Tomorrow I will finally",
    "I should never have",
    "I wonder whether",
)


@dataclass(frozen=True)
class _Dream:
    thought: str
    goal: Goal | None


async def sleep(today: Today) -> None:
    citizens = list(today.citizens.values())
    dreams = await gather(*(_dream(today, citizen) for citizen in citizens))
    for citizen, dream in zip(citizens, dreams, strict=True):
        if dream.thought:
            today.record.thoughts[citizen.name] = dream.thought
        _refresh_goals(today, citizen, dream.goal)
        citizen.memories = compress(citizen.memories, today.number)
        citizen.news = [news for news in citizen.news if today.number - news.day < NEWS_DAYS][-NEWS:]
        citizen.treasured = list(dict.fromkeys(citizen.treasured))


def compress(memories: list[Memory], day: int) -> list[Memory]:
    """The few that weigh most once age is taken off, each once, in the order in which they came."""
    distinct = list({memory.text: memory for memory in memories}.values())
    kept = sorted(distinct, key=lambda memory: memory.weight - (day - memory.day))[-MEMORIES:]
    return [memory for memory in distinct if memory in kept]


async def _dream(today: Today, citizen: Citizen) -> _Dream:
    mind, chance, thought = today.mind(citizen.name), today.chance("night", citizen.name), ""
    if citizen.name != today.player:
        alone = replace(mind, secret="")  # Nobody hears a thought, so it may dwell on the secret.
        thought = (await alone.say("You lie in bed, thinking.", [], "", chance.choice(_MUSINGS))).text
    if len(_kept_goals(today, citizen)) >= GOALS:
        return _Dream(thought, None)
    had = set(map(item_key, (*citizen.inventory, *citizen.needs)))
    shelf = [item for item in today.world.goods if item_key(item) not in had]
    if options := chance.sample(shelf, min(3, len(shelf))):
        item = await mind.choose(f"What do you want next: {either(options)}?", options, "I want")
    else:
        item = await mind.thing("What do you want next?", "I want")
    aim = item and await mind.phrase(f"Why do you want {item}?", f"With {item} I could finally")
    return _Dream(thought, Goal(aim=aim, needs=item) if aim else None)


def _kept_goals(today: Today, citizen: Citizen) -> list[Wish]:
    """All but the oldest, if patience with it has run out."""
    oldest = min(citizen.goals, key=lambda wish: wish.since, default=None)
    return [wish for wish in citizen.goals if wish is not oldest or today.number - wish.since < PATIENCE]


def _refresh_goals(today: Today, citizen: Citizen, new: Goal | None) -> None:
    kept, name = _kept_goals(today, citizen), citizen.name
    for goal in (wish.goal for wish in citizen.goals if wish not in kept):
        text = f"{name} gave up on {goal.needs or f'trying to {goal.aim}'}."
        today.record.resolutions.append(text)
        today.remember(name, to_their_face(text, name), NOTABLE)
    citizen.goals = kept
    if new:
        citizen.goals.append(Wish(goal=new, since=today.number))
        today.record.resolutions.append(f"{name} now wants {new.needs}, to {new.aim}.")
