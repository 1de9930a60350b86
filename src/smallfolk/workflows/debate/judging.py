"""How the judge decides, and explains the decision."""

from math import log
from statistics import mean
from typing import Literal

from pydantic import BaseModel

from smallfolk import Agent, gather

JUDGE = Agent("Judge", "You judge a debate. Weigh only the reasons given, not your own view.", temperature=0)
DRAW_MARGIN = 0.1
"""A side must lead by these log odds to win, which is a chance of about 52%."""
DRAW = "The judge preferred neither side, once it had heard them in both orders."


class Verdict(BaseModel):
    winner: Literal["advocate", "critic", "draw"]
    reason: str
    best_for_advocate: str
    best_for_critic: str


class Case(BaseModel):
    """One side, as the judge sees it."""

    side: Literal["advocate", "critic"]
    position: str
    turns: list[str] = []


async def decide(judge: Agent, brief: str, advocate: Case, critic: Case) -> Verdict:
    """Each round is judged by itself, so a debate of any length is read whole."""

    async def odds_of(first: Case, second: Case, round: int) -> float:
        """The log odds of the side that the judge reads first. It is not told who has which role."""
        vote = await judge.ask(
            f"A holds: {first.position}\nA said: {first.turns[round]}\n\n"
            f"B holds: {second.position}\nB said: {second.turns[round]}\n\nWho argued better?",
            context=brief,
            returns=Literal["A", "B"],
            probabilities=True,
            quiet=True,
        )
        return log((vote.odds["A"] + 1e-4) / (vote.odds["B"] + 1e-4))

    async def advocates_lead(round: int) -> float:
        """A judge may favour one place by 30 to 1. In log odds, that cancels between the two orders."""
        one, other = await gather(odds_of(advocate, critic, round), odds_of(critic, advocate, round))
        return (one - other) / 2

    leads = await gather(*map(advocates_lead, range(len(advocate.turns))))
    best = {
        "advocate": advocate.turns[leads.index(max(leads))],
        "critic": critic.turns[leads.index(min(leads))],
    }
    winner = None if abs(mean(leads)) < DRAW_MARGIN else advocate if mean(leads) > 0 else critic
    return Verdict(
        winner=winner.side if winner else "draw",
        reason=await _explain(judge, brief, winner, best[winner.side]) if winner else DRAW,
        best_for_advocate=best["advocate"],
        best_for_critic=best["critic"],
    )


async def _explain(judge: Agent, brief: str, winner: Case, argument: str) -> str:
    """It reads only the winner's words, so it cannot credit them with a point of the other side."""
    return await judge.speak(
        f"The {winner.side} holds: {winner.position}\n"
        f"The {winner.side} said: {argument}\n\n"
        f"In two short sentences, tell the audience why the {winner.side} won. Add no points of your own.",
        context=brief,
        sentences=3,
        quiet=True,
    )
