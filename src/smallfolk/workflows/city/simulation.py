"""A village's days, one after another."""

from pydantic import ValidationError

from smallfolk import ArgumentError, emit
from smallfolk.workflows.city.chronicle import Chronicle, Night
from smallfolk.workflows.city.evening import evening
from smallfolk.workflows.city.meeting import meet
from smallfolk.workflows.city.minds import Player
from smallfolk.workflows.city.morning import morning
from smallfolk.workflows.city.narrator import summarise
from smallfolk.workflows.city.night import sleep
from smallfolk.workflows.city.stored import StoredVillage
from smallfolk.workflows.city.today import Today
from smallfolk.workflows.city.world import MOST_CITIZENS, Person, World

NEWCOMER_MONEY, NEWCOMER_INCOME = 100, 25


async def live(
    chronicle: Chronicle,
    days: int,
    *,
    player: str | None,
    event: str | None = None,
    origin: StoredVillage | None = None,
) -> None:
    """Add days to a chronicle. An `event` takes the place of the first morning's own."""
    world, rules = chronicle.world, chronicle.rules
    await emit(
        "village",
        chronicle=chronicle,
        player=player,
        origins=origin.lineage if origin else {},
        earlier=origin.moments if origin else [],
    )
    person = Player(player, rules) if player else None
    for number in range(days):
        today = Today(world, chronicle.states[-1].model_copy(deep=True), rules, person)
        await morning(today, event if number == 0 else None)
        for slot in world.slots(rules.hours):
            await meet(today, slot)
        await evening(today)
        today.record.summary = summarise(today.record, player)
        await today.show("message", today.record.summary, agent="Narrator")
        await sleep(today)
        today.village.day = today.number
        night = Night(record=today.record, ledger=today.ledger.entries, state=today.village)
        chronicle.add(night)
        await today.show("night", "", record=night.record, ledger=night.ledger, state=night.state)


def with_player(world: World, name: str | None) -> tuple[World, str | None]:
    """The world with that citizen in it, as a newcomer if need be, and their name as it is spelled there."""
    if name is None:
        return world, None
    if person := world.find(name):
        return world, person.name
    if len(world.citizens) >= MOST_CITIZENS:
        raise ArgumentError("join", f"must be one of the citizens, as the village is full at {MOST_CITIZENS}")
    try:
        person = Person(name=name, role="newcomer", money=NEWCOMER_MONEY, income=NEWCOMER_INCOME)
    except ValidationError:
        raise ArgumentError("join", f'is "{name}", but the village has another use for the name') from None
    return world.model_copy(update={"citizens": [*world.citizens, person]}), person.name
