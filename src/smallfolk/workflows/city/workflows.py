"""Start a village, go on with one, or fork one."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints

from smallfolk.errors import UsageError
from smallfolk.runs import notice, rng, step, workflow
from smallfolk.workflows.city.chronicle import Chronicle, load_village
from smallfolk.workflows.city.founding import found
from smallfolk.workflows.city.history import Comparison
from smallfolk.workflows.city.records import Rules
from smallfolk.workflows.city.simulation import live, with_player
from smallfolk.workflows.city.village import Village
from smallfolk.workflows.city.world import MOST_CITIZENS, MOST_SLOTS, World
from smallfolk.workflows.city.world_file import default_world, read_world
from smallfolk.workflows.parameters import Text

MOST_DAYS = 365
RunName = Annotated[Text, Field(description="A village's run: its id, the start of that, or `last`.")]
Days = Annotated[int, Field(ge=1, le=MOST_DAYS, description="How many days to simulate.")]
Join = Annotated[
    Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)] | None,
    Field(description="Play the citizen of this name yourself. A new name moves in as a newcomer."),
]
_Premise = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
_Event = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]


@workflow
async def city(
    days: Days = 1,
    hours: Annotated[int, Field(ge=1, le=MOST_SLOTS, description="Time slots a day, up to 10.")] = 6,
    max_tokens: Annotated[int, Field(ge=1, le=2000, description="The most tokens for one line.")] = 150,
    seed: Annotated[
        int | None,
        Field(gt=-(10**18), lt=10**18, description="The random seed: it repeats the village's luck."),
    ] = None,
    citizens: Annotated[
        int | None,
        Field(ge=2, le=MOST_CITIZENS, description="Make up so many citizens in place of the cast."),
    ] = None,
    setup: Annotated[_Premise | None, Field(description="Make up a village from this premise.")] = None,
    world: Annotated[Path | None, Field(description="A world file; `city world` writes one to edit.")] = None,
    join: Join = None,
    turns: Annotated[int, Field(ge=2, le=20, description="The most turns in a talk, before a deal.")] = 4,
    sentences: Annotated[int, Field(ge=1, le=10, description="Sentences that the model adds to a line.")] = 1,
) -> Chronicle:
    """Simulate a village whose people talk, remember, work and trade."""
    if setup and world:
        raise UsageError("A village comes either from a setup or from a world file. Give one of the two.")
    seed = rng().randrange(2**31) if seed is None else seed
    rules = Rules(seed=seed, hours=hours, max_tokens=max_tokens, turns=turns, sentences=sentences)
    setting = await open_world(world)
    if hours > (slots := len(setting.schedule)):
        await notice(f"The schedule of {world} has only {slots} of the {hours} time slots asked for.")
        rules.hours = slots
    if setup or citizens:
        setting = await found(setting, rules, citizens or len(setting.citizens), setup)
    setting, player = with_player(setting, join)
    chronicle = Chronicle(world=setting, rules=rules, states=[Village.of(setting)])
    await live(chronicle, days, player=player)
    return chronicle


@workflow
async def continue_city(run: RunName, days: Days = 1, join: Join = None) -> Chronicle:
    """Go on with a village for more days, as a new run."""
    stored = (await step(load_village)(run)).chronicle
    chronicle = stored.until(len(stored.days))
    chronicle.world, player = with_player(chronicle.world, join)
    await live(chronicle, days, player=player)
    return chronicle


@workflow
async def fork_city(
    run: RunName,
    event: Annotated[_Event, Field(description='What happens that morning, such as "the well runs dry".')],
    day: Annotated[int | None, Field(ge=1, description="The day of the event. Default: the last.")] = None,
    days: Annotated[
        int | None, Field(ge=1, le=MOST_DAYS, description="Days from then on. Default: to the run's last.")
    ] = None,
    join: Join = None,
) -> Chronicle:
    """Live a village's days again with an event of your own, and compare the outcomes."""
    stored = await step(load_village)(run)
    original, last = stored.chronicle, len(stored.chronicle.days)
    day = day or max(1, last)
    if day > last + 1:
        raise UsageError(f"Run {stored.run_id} has no day {day}. Fork at a day from 1 to {last + 1}.")
    chronicle = original.until(day - 1)
    chronicle.world, player = with_player(chronicle.world, join)
    await live(chronicle, days or max(1, last - day + 1), player=player, event=event)
    if day <= last:
        until = min(last, len(chronicle.days))
        chronicle.comparison = Comparison(
            run_id=stored.run_id,
            day=day,
            until=until,
            replaced_event=original.days[day - 1].event,
            original=original.outcomes(until),
            fork=chronicle.outcomes(until),
        )
    else:
        await notice(f"Run {stored.run_id} has no day {day}, so there is nothing to compare this one with.")
    return chronicle


@step
def open_world(path: Path | None) -> World:
    return read_world(path) if path else default_world()
