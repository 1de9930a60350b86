"""What one citizen could do on meeting another."""

from dataclasses import dataclass

from smallfolk.workflows.city import deals
from smallfolk.workflows.city.knowledge import wanting
from smallfolk.workflows.city.records import Deal
from smallfolk.workflows.city.today import Today
from smallfolk.workflows.city.village import News
from smallfolk.workflows.city.wording import dollars, listing

MOST_NEWS = 2


@dataclass(frozen=True)
class Topic:
    name: str
    """It follows "talked of"."""
    direction: str = ""
    """What its speaker is told to do. It holds a fact, so that they need not make one up."""
    news: News | None = None
    deal: Deal | None = None


def topics(today: Today, name: str, other: str) -> dict[str, Topic]:
    """The topics by the words with which they are offered."""
    chat = Topic("this and that") if today.is_played(name) else _chat(today, name, other)
    found = {}
    fresh = [
        news
        for news in today.citizens[name].news
        if not {name, other} & {*news.about} and not today.citizens[other].knows(news)
    ]
    for news in fresh[-MOST_NEWS:]:
        found[f"gossip about {listing(news.about)}"] = Topic("gossip", f"Tell {other} that {news.text}", news)
    for deal in deals.offers(today, name, other):
        terms = deals.terms(deal, other)
        found[terms] = Topic(f"a {deal.kind}", f"You want to {terms}. Ask {other}.", deal=deal)
    return found | {"something else": chat}


def _chat(today: Today, name: str, other: str) -> Topic:
    """By lot, something of which neither has talked today. A debt comes first."""
    debts = [
        Topic(f"{other}'s debt", f"Remind {other} of the {dollars(loan.owed)} that you lent.")
        for loan in today.village.loans
        if (loan.lender, loan.borrower) == (name, other)
    ]
    rest = [Topic("the day's news", f"Tell {other} what you think of the news: {today.record.event}")]
    rest += [
        Topic(f"{name}'s wish to {goal.aim}", f"Tell {other} that you {wanting(goal)}.")
        for goal in (wish.goal for wish in today.citizens[name].goals)
    ]
    today.chance("chat", name, other).shuffle(rest)
    raised = {talk.topic for talk in today.record.conversations if {name, other} & {*talk.citizens}}
    opinion = Topic("each other", f"Tell {other} to their face what you think of them.")
    return next((topic for topic in debts + rest if topic.name not in raised), opinion)
