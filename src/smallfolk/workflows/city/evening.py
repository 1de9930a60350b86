"""Evening: each citizen works, or visits the store that sells anything for a price."""

from typing import Annotated

from pydantic import Field

from smallfolk import gather
from smallfolk.workflows.city.deals import UNPRICED, collect_debts
from smallfolk.workflows.city.ledger import OUTSIDE, STORE
from smallfolk.workflows.city.minds import NAME_LENGTH, Mind
from smallfolk.workflows.city.narrator import describe_errand
from smallfolk.workflows.city.records import Errand
from smallfolk.workflows.city.today import Today
from smallfolk.workflows.city.village import NOTABLE, TRIFLE, WEIGHTY
from smallfolk.workflows.city.wording import dollars, item_key, listing
from smallfolk.workflows.city.world import KEEPER

SHOP, BROWSE = f"{KEEPER}'s General Store", "shop around"
_KEEPER = f"You are {KEEPER}, a grumpy old shopkeeper who sells anything for a price."


async def evening(today: Today) -> None:
    names = list(today.citizens)
    wanted = await gather(*(_plan(today, name) for name in names))
    await _quote(today, [item for item in wanted if item])
    for errand in await gather(*(_errand(today, *wish) for wish in zip(names, wanted, strict=True))):
        _take_effect(today, errand, names)
        name = errand.citizen
        places = {name: today.people[name].place if errand.outcome == "worked" else SHOP}
        balances = {name: today.balances[name]}
        await today.show(
            "errand", describe_errand(errand), [name], errand=errand, places=places, balances=balances
        )
    await collect_debts(today)


async def _plan(today: Today, name: str) -> str | None:
    """What a citizen asks for at the store, which may be nothing. None if they work."""
    mind, money = today.mind(name), today.balances[name]
    buys = {f"buy {item}": item for item in today.citizens[name].needs if (today.price(item) or 0) <= money}
    enough = f", enough for {listing(buys.values(), 'or')}" if buys else ""
    question = (
        f"Work pays {dollars(today.wage(name))}. You have {dollars(money)}{enough}. What do you do tonight?"
    )
    if (plan := await mind.choose(question, ["work", *buys, BROWSE])) != BROWSE:
        return buys.get(plan)
    return await mind.complete("The store sells anything. Name one thing.", "I ask for", NAME_LENGTH)


async def _quote(today: Today, items: list[str]) -> None:
    """Fix the price of each item, once and for everyone."""
    asked = {item_key(item): item for item in items}
    unlisted = [key for key, item in asked.items() if today.price(item) is None]
    keeper, price = Mind(KEEPER, _KEEPER, today.rules), Annotated[int, Field(ge=1, le=9999)]
    prices = await gather(*(keeper.invent(f"How many dollars for {asked[key]}?", price) for key in unlisted))
    made_up = dict(zip(unlisted, prices, strict=True))
    for key, item in asked.items():
        today.village.prices[key] = today.price(item) or today.marked_up(made_up[key] or UNPRICED)


async def _errand(today: Today, name: str, item: str | None) -> Errand:
    if item is None:
        return Errand(citizen=name, outcome="worked", amount=today.wage(name))
    if not item:
        return Errand(citizen=name, outcome="browsed")
    price, money = today.village.prices[item_key(item)], today.balances[name]
    errand = Errand(citizen=name, outcome="bought", amount=price, item=item)
    scene = f"{name} has just paid you {dollars(price)} for {item}. What do you say?"
    if price > money:
        errand.outcome, scene = "could not afford", f"{name} cannot afford {item}. What do you say?"
    elif today.is_played(name) or not today.citizens[name].wants(item):
        question = f"{KEEPER} asks {dollars(price)} for {item}. You have {dollars(money)}."
        if await today.mind(name).choose(question, ("buy", "leave")) == "leave":
            return errand.model_copy(update={"outcome": "declined"})
    errand.remark = await Mind(KEEPER, _KEEPER, today.rules).say(scene)
    return errand


def _take_effect(today: Today, errand: Errand, around: list[str]) -> None:
    name, amount = errand.citizen, dollars(errand.amount)
    today.record.evening.append(errand)
    if errand.outcome == "worked":
        today.ledger.transfer(OUTSIDE, name, errand.amount, f"wages as {today.people[name].role}")
        today.remember(name, f"You worked for {amount}.", TRIFLE)
    elif errand.outcome == "bought" and errand.item:
        today.ledger.transfer(name, STORE, errand.amount, f"purchase of {errand.item}")
        today.citizens[name].inventory.append(errand.item)
        today.remember(name, f"You bought {errand.item} for {amount}.", WEIGHTY)
        today.check_needs(name)
        today.witness(f"{name} spent {amount} on {errand.item}.", [name], around)
    elif errand.outcome == "could not afford":
        today.remember(name, f"You could not afford {errand.item} at {amount}.", NOTABLE)
