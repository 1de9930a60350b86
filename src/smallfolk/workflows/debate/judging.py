"""How the judge decides, and explains the decision."""

from statistics import mean
from typing import Literal

from pydantic import BaseModel

from smallfolk import Agent, gather
from smallfolk.models.grammar import one_of
from smallfolk.text import sentences

JUDGE = Agent("Judge", "You are the judge of this debate. Weigh only the reasons given.", temperature=0)
DRAW_MARGIN = 0.02
"""A side must be this far above an even chance to win."""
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
    turns: list[str]
    best: str = ""


async def decide(judge: Agent, transcript: str, advocate: Case, critic: Case) -> Verdict:
    async def best_argument(case: Case) -> str:
        said = [sentence for turn in case.turns for sentence in sentences(turn)]
        reasons = [sentence for sentence in said if sentence != case.position] or said
        prompt = f"Quote the sentence of the {case.side} that gives the best reason for: {case.position}"
        return await judge.ask(prompt, context=transcript, returns=one_of(reasons), quiet=True)

    async def chance_of(first: Case, second: Case) -> float:
        """How much the judge prefers the side that is named first, from 0 to 1."""
        vote = await judge.ask(
            f"A: {first.position} {first.best}\nB: {second.position} {second.best}\n"
            "Which side argued better?",
            context=transcript,
            returns=Literal["A", "B"],
            probabilities=True,
            quiet=True,
        )
        return vote.probabilities["A"] if vote.probabilities else float(vote.value == "A")

    advocate.best, critic.best = await gather(best_argument(advocate), best_argument(critic))
    # Both orders, since a small judge favours one place in a list.
    advocate_first, critic_first = await gather(chance_of(advocate, critic), chance_of(critic, advocate))
    lead = mean([advocate_first, 1 - critic_first]) - 0.5
    winner = None if abs(lead) < DRAW_MARGIN else advocate if lead > 0 else critic
    return Verdict(
        winner=winner.side if winner else "draw",
        reason=await _explain(judge, transcript, winner) if winner else DRAW,
        best_for_advocate=advocate.best,
        best_for_critic=critic.best,
    )


async def _explain(judge: Agent, transcript: str, winner: Case) -> str:
    """The verdict is given, so that the reason cannot argue for another."""
    return await judge.speak(
        f"You ruled for the {winner.side}, who holds: {winner.position}\n"
        f"Their best argument was: {winner.best}\nSay in two sentences why the {winner.side} won.",
        context=transcript,
        sentences=3,
        quiet=True,
    )
