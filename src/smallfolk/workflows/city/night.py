"""Sleep: a last thought, memories cut down to a few, and fresh goals."""

from smallfolk import gather
from smallfolk.workflows.city.knowledge import secret_of
from smallfolk.workflows.city.minds import NAME_LENGTH, Mind, Player
from smallfolk.workflows.city.today import Today
from smallfolk.workflows.city.village import NOTABLE, Citizen, Memory, Wish
from smallfolk.workflows.city.wording import item_key
from smallfolk.workflows.city.world import Goal

MEMORIES, NEWS, NEWS_DAYS = 5, 6, 3
GOALS, PATIENCE = 2, 5
"""A citizen with fewer goals takes on a new one, and gives one up after so many days."""


async def sleep(today: Today) -> None:
    citizens, record = list(today.citizens.values()), today.record
    thoughts = await gather(*(_thought(today, citizen) for citizen in citizens))
    record.thoughts = {name: text for name, text in zip(today.citizens, thoughts, strict=True) if text}
    for citizen in citizens:
        _give_up(today, citizen)
    idle = [citizen for citizen in citizens if len(citizen.goals) < GOALS]
    for citizen, goal in zip(idle, await gather(*(_new_goal(today, one) for one in idle)), strict=True):
        if goal:
            citizen.goals.append(Wish(goal=goal, since=today.number))
            record.resolutions.append(f"{citizen.name} now wants {goal.needs}, “to {goal.aim}”.")
    for citizen in citizens:
        citizen.memories = compress(citizen.memories, today.number)
        citizen.news = [news for news in citizen.news if today.number - news.day < NEWS_DAYS][-NEWS:]
        citizen.treasured = list(dict.fromkeys(citizen.treasured))


def compress(memories: list[Memory], day: int) -> list[Memory]:
    """The few that weigh most once age is taken off, each once, in the order in which they came."""
    distinct = list({memory.text: memory for memory in memories}.values())
    kept = sorted(distinct, key=lambda memory: memory.weight - (day - memory.day))[-MEMORIES:]
    return [memory for memory in distinct if memory in kept]


async def goal_for(mind: Mind | Player, item: str) -> Goal | None:
    aim = item and await mind.complete(f"In a few words, why do you want {item}?", f"I want {item} to")
    return Goal(aim=aim, needs=item) if aim else None


async def _thought(today: Today, citizen: Citizen) -> str:
    if citizen.name == today.player:
        return ""
    weightiest = max(citizen.memories, key=lambda memory: (memory.day, memory.weight))
    scene = f"{secret_of(today.people[citizen.name])} You are alone in bed, and remember: {weightiest.text}"
    return await today.mind(citizen.name, memories=False).say("What do you say to yourself?", scene.strip())


def _give_up(today: Today, citizen: Citizen) -> None:
    oldest = min(citizen.goals, key=lambda wish: wish.since, default=None)
    if oldest and today.number - oldest.since >= PATIENCE:
        citizen.goals.remove(oldest)
        text = f"{citizen.name} gave up on {oldest.goal.needs or f'trying to {oldest.goal.aim}'}."
        today.record.resolutions.append(text)
        today.remember(citizen.name, text, NOTABLE)


async def _new_goal(today: Today, citizen: Citizen) -> Goal | None:
    mind, had = (
        today.mind(citizen.name, memories=False),
        set(map(item_key, (*citizen.inventory, *citizen.needs))),
    )
    shelf = [item for item in today.world.goods if item_key(item) not in had]
    if options := today.chance("night", citizen.name).sample(shelf, min(3, len(shelf))):
        return await goal_for(mind, await mind.choose("What do you want next?", options))
    return await goal_for(mind, await mind.complete("Name one thing that you want.", "I want", NAME_LENGTH))
