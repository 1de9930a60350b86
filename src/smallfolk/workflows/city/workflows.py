"""Start a village, go on with one, or fork one."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, StringConstraints

from smallfolk import ArgumentError, Input, Text, emit, notice, rng, step, workflow
from smallfolk.text import counted
from smallfolk.workflows.city.chronicle import Chronicle, Comparison
from smallfolk.workflows.city.founding import found
from smallfolk.workflows.city.records import Rules
from smallfolk.workflows.city.simulation import live, with_player
from smallfolk.workflows.city.stored import StoredVillage, load_village, village_in
from smallfolk.workflows.city.village import Village
from smallfolk.workflows.city.world import MOST_CITIZENS, MOST_SLOTS, World
from smallfolk.workflows.city.world_file import default_world, read_world

MOST_DAYS = 365
VillageRun = Annotated[
    Text, Field(description="A village's run: its id, the start of that, or `last`."), Input("run")
]
Days = Annotated[int, Field(ge=1, le=MOST_DAYS, description="How many days to simulate.")]
_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
Watch = Annotated[bool, Field(description="Let the model take over the citizen whom you played.")]
_Premise = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
_Event = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]


def _first_cast(world: Path | None, setup: str | None, citizens: int | None) -> list[str]:
    """A cast that is made up has no names yet."""
    return [] if setup or citizens else [person.name for person in _open_world(world).citizens]


def cast_of(run: str | None) -> list[str]:
    return load_village(run).chronicle.citizens if run else []


Join = Annotated[
    _Name | None,
    Field(description="Play the citizen of this name yourself. A new name moves in as a newcomer."),
    Input(suggest=_first_cast),
]
Rejoin = Annotated[
    _Name | None,
    Field(description="Play this citizen, or a newcomer of this name. Default: whom you played before."),
    Input(suggest=cast_of),
]


def _finished_days(run: Any) -> Chronicle | None:
    village = village_in(run)
    return village.chronicle if village else None


def _check_start(setup: str | None, world: Path | None, join: str | None) -> None:
    if setup and world:
        raise ArgumentError(
            "setup", "cannot be given with a world file, as a village comes from one of the two"
        )
    with ArgumentError.about("world"):
        setting = _open_world(world)
    with_player(setting, join)


def _check_continuation(run: str, join: str | None) -> Chronicle:
    with ArgumentError.about("run"):
        chronicle = load_village(run).chronicle
    with_player(chronicle.world, join)
    return chronicle


def _check_fork(run: str, join: str | None, day: int | None) -> None:
    next_day = len(_check_continuation(run, join).days) + 1
    if day and day > next_day:
        raise ArgumentError(
            "day", f"is {day}, but the village has no day {day}; choose one from 1 to {next_day}"
        )


@workflow(check=_check_start, unfinished=_finished_days)
async def city(
    days: Days = 1,
    hours: Annotated[int, Field(ge=1, le=MOST_SLOTS, description="Time slots a day, up to 10.")] = 6,
    max_tokens: Annotated[int, Field(ge=1, le=2000, description="The most tokens for one line.")] = 150,
    seed: Annotated[
        int | None,
        Field(gt=-(10**18), lt=10**18, description="The random seed: it repeats the village's luck."),
        Input("seed"),
    ] = None,
    citizens: Annotated[
        int | None,
        Field(ge=2, le=MOST_CITIZENS, description="Make up so many citizens in place of the cast."),
    ] = None,
    setup: Annotated[_Premise | None, Field(description="Make up a village from this premise.")] = None,
    world: Annotated[
        Path | None, Field(description="A file with a world of your own."), Input("file")
    ] = None,
    join: Join = None,
    turns: Annotated[int, Field(ge=2, le=20, description="The most lines in a talk.")] = 4,
    sentences: Annotated[int, Field(ge=1, le=10, description="How many sentences a line should have.")] = 1,
) -> Chronicle:
    """Simulate a village whose people talk, remember, work and trade."""
    seed = rng().randrange(2**31) if seed is None else seed
    rules = Rules(seed=seed, hours=hours, max_tokens=max_tokens, turns=turns, sentences=sentences)
    setting = await step(_open_world)(world)
    if hours > (slots := len(setting.schedule)):
        await notice(f"The schedule of {world} has only {slots} of the {hours} time slots asked for.")
        rules.hours = slots
    if setup or citizens:
        setting = await found(setting, rules, citizens or len(setting.citizens), setup)
    setting, player = with_player(setting, join)
    chronicle = Chronicle(world=setting, rules=rules, states=[Village.of(setting)])
    await live(chronicle, days, player=player)
    return chronicle


@city.sequel("continue", check=_check_continuation, unfinished=_finished_days)
async def continue_city(
    run: VillageRun, days: Days = 1, join: Rejoin = None, watch: Watch = False
) -> Chronicle:
    """Go on with a village for more days, as a new run."""
    stored = await step(load_village)(run)
    return await _go_on(stored.until(len(stored.chronicle.days)), days, join, watch)


@city.sequel("fork", check=_check_fork, unfinished=_finished_days)
async def fork_city(
    run: VillageRun,
    event: Annotated[_Event, Field(description='What happens that morning, such as "the well runs dry".')],
    day: Annotated[int | None, Field(ge=1, description="The day of the event. Default: the last.")] = None,
    days: Annotated[
        int | None, Field(ge=1, le=MOST_DAYS, description="Days from then on. Default: to the run's last.")
    ] = None,
    join: Rejoin = None,
    watch: Watch = False,
) -> Chronicle:
    """Live a village's days again with an event of your own, and compare the outcomes."""
    stored = await step(load_village)(run)
    original, last = stored.chronicle, len(stored.chronicle.days)
    day = day or max(1, last)
    chronicle = await _go_on(stored.until(day - 1), days or max(1, last - day + 1), join, watch, event)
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
        await notice(f"The original has no day {day}, so there is nothing to compare this one with.")
    return chronicle


async def _go_on(
    stored: StoredVillage, days: int, join: str | None, watch: bool, event: str | None = None
) -> Chronicle:
    chronicle, played = stored.chronicle, None if watch else stored.player
    chronicle.world, player = with_player(chronicle.world, join or played)
    length = f"{counted(len(chronicle.days) + days, 'day')} in the village"
    await emit("title", f"{length}: {event}" if event else length, origin=stored.run_id, quiet=True)
    await live(chronicle, days, player=player, event=event, origin=stored)
    return chronicle


def _open_world(path: Path | None) -> World:
    return read_world(path) if path else default_world()
