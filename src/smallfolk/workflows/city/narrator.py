"""The narrator. It is code that reads the day's record, so it cannot name what did not happen."""

from smallfolk.workflows.city.records import Conversation, Day, Deal, Errand, Repayment
from smallfolk.workflows.city.wording import dollars, listing
from smallfolk.workflows.city.world import KEEPER

MOST_NAMED = 6
"""Of each kind of happening, a summary names so many and counts the rest."""
_ENDINGS = {
    "repetition": "The talk began to go in circles.",
    "secret": "Something nearly slipped out, and the talk broke off.",
    "silence": "The talk ended in silence.",
}


def summarise(day: Day, player: str | None) -> str:
    """A player is told nothing of the talks that they had no part in."""
    talks = [talk for talk in day.conversations if player in (None, *talk.citizens)]
    deals = [describe_deal(talk.deal) for talk in talks if talk.deal and talk.deal.agreed]
    heard = [talk.news for talk in talks if talk.news and talk.news.text not in deals]
    furthest = max(heard, key=lambda news: len(news.route), default=None)
    shoppers = [errand for errand in day.evening if errand.outcome in ("bought", "could not afford")]
    friendships = [done for done in day.achievements if done.friend]
    lucky = {done.citizen: None for done in day.achievements if not done.friend}
    parts = [
        day.event,
        *day.effects,
        *_some(deals, "deals"),
        f"Word went from {' to '.join(furthest.route)}: {furthest.text}" if furthest else "",
        *_some([_outcome(errand) for errand in shoppers], "visits to the store"),
        *_some([describe_repayment(repayment) for repayment in day.repayments], "debts due"),
        *_some([f"{done.citizen} won over {done.friend} at last." for done in friendships], "friendships"),
        # An aim may be a model's words, so the summary does not name it.
        f"{listing(lucky) if len(lucky) <= MOST_NAMED else 'Many'} met a goal." if lucky else "",
    ]
    return " ".join(filter(None, parts))


def describe_deal(deal: Deal) -> str:
    payer, payee, amount = deal.payer, deal.payee, dollars(deal.amount)
    if deal.kind == "gift":
        return f"{payer} gave {payee} {amount}." if deal.agreed else f"{payee} refused {amount} from {payer}."
    if deal.kind == "loan":
        return f"{payer} {'lent' if deal.agreed else 'refused to lend'} {payee} {amount}."
    if deal.agreed:
        return f"{payee} sold {payer} {deal.item} for {amount}."
    if deal.proposer == payer:
        return f"{payee} refused to sell {payer} {deal.item} for {amount}."
    return f"{payer} refused to buy {deal.item} from {payee} for {amount}."


def describe_talk(talk: Conversation) -> str:
    """What a talk changed, and how it ended. This is what counts, whatever its lines say."""
    ending = describe_deal(talk.deal) if talk.deal else _ENDINGS.get(talk.ended, "")
    told = f"{' told '.join(talk.citizens)}: {talk.news.text}" if talk.news else ""
    return f"{told} {ending}".strip()


def describe_errand(errand: Errand) -> str:
    return _outcome(errand) + (f" {KEEPER}: “{errand.remark}”" if errand.remark else "")


def _outcome(errand: Errand) -> str:
    name, item, amount = errand.citizen, errand.item, dollars(errand.amount)
    return {
        "worked": f"{name} worked {f'and earned {amount}' if errand.amount else 'for no pay'}.",
        "bought": f"{name} bought {item} for {amount}.",
        "could not afford": f"{name} could not afford {item} at {amount}.",
        "declined": f"{name} would not pay {amount} for {item}.",
        "browsed": f"{name} looked round the store and left.",
    }[errand.outcome]


def describe_repayment(debt: Repayment) -> str:
    if not debt.paid:
        return f"{debt.borrower} still owes {debt.lender} {dollars(debt.owed)}."
    rest = f", and still owes {dollars(debt.owed)}" if debt.owed else ""
    return f"{debt.borrower} repaid {debt.lender} {dollars(debt.paid)}{rest}."


def _some(lines: list[str], what: str) -> list[str]:
    more = len(lines) - MOST_NAMED
    return [*lines[:MOST_NAMED], f"There were {more} more {what}."] if more > 1 else lines
