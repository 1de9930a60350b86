"""Something concrete to talk about, and the words that start each line.

A very small model has little to say from nothing, and much once a sentence is under way. Facts are put in
a citizen's mouth by code, so news arrives unchanged however often it is retold.
"""

import random
from dataclasses import dataclass

from smallfolk.workflows.city.today import Today
from smallfolk.workflows.city.village import News
from smallfolk.workflows.city.wording import as_you, bare, capital, dollars, to_their_face

GOSSIP_CHANCE = 0.75
_GOSSIP = (
    "Have you heard?",
    "Keep this to yourself.",
    "You will never believe it.",
    "Listen to this!",
    "Psst!",
)
_GUESSES = ("I bet", "My guess is that", "It must be because", "I suspect that", "It can only mean that")
_REACTIONS = (
    "No! That explains why",
    "I knew it! Last week I saw",
    "Ha! If you ask me,",
    "Good heavens! Next thing you know,",
    "Scandalous! In my day,",
)
_CHARGES = ("People are talking.", "I know what you did.", "Do not deny it.")
_EXCUSES = (
    "Nonsense! I was only",
    "I can explain! I was trying to",
    "Keep your voice down! I only did it because",
)
_FRIENDLY = (
    "My dear {other}, what you need is",
    "Cheer up! At least",
    "If I were you, I would",
    "Oh, I once",
)
_COLD = ("Bah! The trouble with you is that", "How dare you! I", "Spare me, {other}. You could not even")
_COMEBACKS = (
    "Then tonight we must",
    "I have a better idea. Let's",
    "That reminds me of the time I",
    "Speaking as the {role}, I",
    "Between you and me, I have always",
    "But what if",
    "Mark my words, one day",
)
_LAST_WORDS = (
    "Very well, but only if",
    "All I know is that",
    "Just promise me that you",
    "Fine, I will bring",
)


@dataclass(frozen=True)
class Topic:
    name: str
    facts: str
    lead: str
    answers: tuple[str, ...] = ()
    """Ways for the other to start their answer. If there are none, their feeling decides."""
    news: News | None = None


def topics(today: Today, name: str, other: str, chance: random.Random) -> list[Topic]:
    """What one citizen could bring up with another, the likeliest first."""
    citizen, listener = today.citizens[name], today.citizens[other]
    found = [
        Topic(
            "the day's news",
            today.record.event,
            chance.choice(("It is all because", "I am afraid that", "Now I must")),
        ),
        Topic(
            f"being the {today.people[other].role}",
            "",
            f"Tell me, {today.people[other].role}, why do you always",
        ),
    ]
    for goal in (wish.goal for wish in citizen.goals):
        if goal.needs:
            lead = chance.choice(("The trouble is that", "Without it, I", "Just imagine:", "My plan is to"))
            facts = f"I need {goal.needs}, to {as_you(goal.aim, other)}."
            found.append(Topic(f"wanting {goal.needs}", facts, lead))
        elif goal.friend and today.world.spelled(goal.friend) == other:
            found.append(Topic("friendship", f"Let us be friends, {other}.", "I have always admired your"))
    found += [
        Topic(f"the {bare(item)}", f"Look, I have {item} now!", "Tomorrow I am going to")
        for item in citizen.treasured[-1:]
    ]
    found += [
        Topic(
            "a debt", f"You owe me {dollars(loan.owed)}.", "Pay up, or I will", ("Have mercy! I spent it on",)
        )
        for loan in today.village.loans
        if (loan.lender, loan.borrower) == (name, other) and loan.due <= today.number + 1
    ]
    chance.shuffle(found)
    found.sort(key=lambda topic: topic.name in today.raised)
    fresh = [news for news in citizen.news if name not in news.about and not listener.knows(news)]
    if fresh:
        gossip = _gossip(chance.choice(fresh[-2:]), other, chance)
        found.insert(0 if chance.random() < GOSSIP_CHANCE else 1, gossip)
    return found


def lead(today: Today, topic: Topic, turn: int, name: str, other: str, chance: random.Random) -> str:
    """The first words of a turn after the first, which is number 0."""
    if turn == 1:
        leads = topic.answers or (_COLD if today.citizens[name].feelings.get(other, 0) < 0 else _FRIENDLY)
    else:
        leads = _LAST_WORDS if turn == today.rules.turns - 1 else _COMEBACKS
    return chance.choice(leads).format(other=other, role=today.people[name].role)


def _gossip(news: News, listener: str, chance: random.Random) -> Topic:
    if listener in news.about:
        facts = f"{chance.choice(_CHARGES)} {to_their_face(news.text, listener)}"
        return Topic(
            "a rumour", facts, chance.choice(("Were you", "Are you", "Is it because")), _EXCUSES, news
        )
    facts = f"{chance.choice(_GOSSIP)} {capital(news.text)}"
    return Topic("gossip", facts, chance.choice(_GUESSES), _REACTIONS, news)
