"""One time slot: who is out, who meets whom, and what their talks change."""

import random
from collections import Counter
from collections.abc import Mapping

from smallfolk import gather
from smallfolk.workflows.city import deals
from smallfolk.workflows.city.narrator import describe_talk
from smallfolk.workflows.city.records import Conversation, Hour
from smallfolk.workflows.city.talk import VERDICTS, Talk
from smallfolk.workflows.city.today import Today
from smallfolk.workflows.city.village import NOTABLE, TRIFLE
from smallfolk.workflows.city.wording import listing
from smallfolk.workflows.city.world import NOBODY, Slot

CLOSE, OFFERED = 2, 5
"""A citizen picks among so many, their closest ties included, so a prompt does not grow with the village."""
QUOTED = 400
"""So many characters of a player's line are remembered."""


async def meet(today: Today, slot: Slot) -> None:
    free, place = _off_duty(today, slot), _open_place(today, slot)
    wishes = await gather(*(_choose_company(today, name, free, slot) for name in free))
    choices = dict.fromkeys(today.citizens) | dict(zip(free, wishes, strict=True))
    pairs = pair_up(choices, today.chance("pairs", slot.time), first=today.player)
    out = [name for name in free if choices[name]]
    places = {name: place if name in out else today.people[name].place for name in choices}
    hour = Hour(time=slot.time, place=place, choices=choices, pairs=pairs, places=places)
    today.record.hours.append(hour)
    met = listing(f"{one} meets {other}" for one, other in pairs) or "nobody talks"
    await today.show("slot", f"{slot.time}, {place}: {met}.", **hour.model_dump())
    # No talk changes the village while others go on: their effects are applied here, in a fixed order.
    for talk in await gather(*(Talk(today, hour, pair).hold() for pair in pairs)):
        _take_effect(today, talk, out)
        balances = {name: today.balances[name] for name in talk.citizens}
        await today.show("talk", describe_talk(talk), talk.citizens, conversation=talk, balances=balances)


def pair_up(
    choices: Mapping[str, str | None], chance: random.Random, first: str | None = None
) -> list[tuple[str, str]]:
    """Mutual choices first, then the others by lot. Whoever chose nobody is left alone."""
    order = chance.sample(list(choices), len(choices))
    order.sort(key=lambda name: (name != first, choices.get(choices[name] or "") != name))
    free, pairs = {name for name in order if choices[name]}, []
    for name in order:
        if (other := choices[name]) and other != name and {name, other} <= free:
            free -= {name, other}
            pairs.append((name, other))
    return pairs


def _open_place(today: Today, slot: Slot) -> str:
    if slot.place != today.closed:
        return slot.place
    others = [other.place for other in today.world.schedule if other.place != today.closed]
    return today.chance("instead").choice(others or ["the street"])


def _off_duty(today: Today, slot: Slot) -> list[str]:
    """The player, and those who have talked least: two in three, and each for one talk in two slots."""
    talks = Counter(name for talk in today.record.conversations for name in talk.citizens)
    names = today.chance("off duty", slot.time).sample([*today.citizens], len(today.citizens))
    names.sort(key=lambda name: (name != today.player, talks[name]))
    rested = [name for name in names if name == today.player or 2 * talks[name] <= len(today.record.hours)]
    return rested[: len(names) - len(names) // 3]


async def _choose_company(today: Today, name: str, free: list[str], slot: Slot) -> str | None:
    options = [other for other in free if other != name]
    if not today.is_played(name):
        feelings = today.citizens[name].feelings
        met = {one for talk in today.record.conversations if name in talk.citizens for one in talk.citizens}
        options = [other for other in options if other not in met] or options
        today.chance("company", slot.time, name).shuffle(options)
        close = sorted(options, key=lambda other: -abs(feelings.get(other, 0)))[:CLOSE]
        options = list(dict.fromkeys([*close, *options]))[:OFFERED]
    chosen = await today.mind(name).choose("Whom do you go to see?", [*options, NOBODY])
    return None if chosen == NOBODY else chosen


def _take_effect(today: Today, talk: Conversation, around: list[str]) -> None:
    today.record.conversations.append(talk)
    opener, partner = talk.citizens
    for name, other in ((opener, partner), (partner, opener)):
        if name == partner and talk.news:
            talk.news = today.citizens[name].learn(talk.news)
            today.remember(name, f"{other} told you: {talk.news.text}", NOTABLE)
        elif name in talk.verdicts:
            today.remember(name, f"You talked of {talk.topic} with {other}.", TRIFLE)
        if name in talk.verdicts:
            today.change_feeling(name, other, VERDICTS[talk.verdicts[name]])
        # A player's words come from no record, so they are remembered as they were said.
        typed = (line.text for line in talk.lines if line.speaker == other)
        if other == today.player and (longest := max(typed, key=len, default="")):
            today.remember(name, f"{other} said to you: '{longest[:QUOTED]}'", NOTABLE)
    if talk.deal:
        deals.settle(today, talk.deal, around)
    elif set(talk.verdicts.values()) == {"annoying"}:
        today.witness(f"{opener} quarrelled with {partner} at {talk.place}.", talk.citizens, around)
