"""How the default team decides: separate attempts, until two of them agree."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from smallfolk import Agent, Team, gather
from smallfolk.tools.sandbox import has_interpreter
from smallfolk.workflows.solve.answers import Answer, are_equal
from smallfolk.workflows.solve.experts import RESTATE, Attempt, program, reason

CHECKER = Agent("Checker", description="compares the answers", temperature=0)
SAMPLING = 0.7
"""A sampled attempt is wrong more often than the model's likeliest, so every other way is tried first."""


@dataclass
class Candidate:
    """An answer, the working that first reached it, and how many attempts did."""

    answer: Answer
    working: str
    votes: int = 1


async def vote(team: Team, problem: str, attempts: int, max_tokens: int) -> list[Candidate]:
    """Every answer that was given, by its votes. The earlier one wins a tie."""
    candidates: list[Candidate] = []
    ways = [
        partial(reason, problem, max_tokens),
        *([partial(program, problem, max_tokens)] if has_interpreter() else []),
        partial(reason, problem, max_tokens, how=RESTATE),
        *[partial(reason, problem, max_tokens, SAMPLING)] * attempts,
    ]
    # The first two are always needed, so they are made side by side.
    for batch in [ways[:2], *([way] for way in ways[2:attempts])]:
        for attempt in await gather(*(way() for way in batch)):
            await team.send(attempt.expert, CHECKER.name, attempt.working)
            await _count(attempt, candidates)
        if any(each.votes > 1 for each in candidates):
            break
    return sorted(candidates, key=lambda each: -each.votes)


async def _count(attempt: Attempt, candidates: list[Candidate]) -> None:
    if attempt.answer is None:
        return
    for candidate in candidates:
        if await _agree(candidate.answer, attempt.answer):
            candidate.votes += 1
            return
    candidates.append(Candidate(attempt.answer, attempt.working))


async def _agree(one: Answer, other: Answer) -> bool:
    if (equal := are_equal(one, other)) is not None:
        return equal
    question = f"First answer: {one.text}\nSecond answer: {other.text}\nDo they come to the same result?"
    verdict: str = await CHECKER.ask(question, returns=Literal["different", "same"], quiet=True)
    return verdict == "same"
