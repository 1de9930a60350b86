"""How the default team decides: separate attempts, until one answer is two votes ahead."""

from dataclasses import dataclass
from typing import Literal

from smallfolk import Agent, Team, gather
from smallfolk.tools.sandbox import has_interpreter
from smallfolk.workflows.solve.answers import Answer, are_equal
from smallfolk.workflows.solve.experts import Attempt, program, reason

CHECKER = Agent("Checker", description="compares the answers", temperature=0)
WINNING_LEAD = 2
SAMPLING = 0.7
"""The first attempts are the model's likeliest. Later ones have this temperature, so that they differ."""


@dataclass
class Candidate:
    """An answer, the working that first reached it, and how many attempts did."""

    answer: Answer
    working: str
    votes: int = 1


async def vote(team: Team, problem: str, attempts: int, max_tokens: int) -> list[Candidate]:
    """Every answer that was given, by its votes. The earlier one wins a tie."""
    candidates: list[Candidate] = []
    second = program(problem, max_tokens) if has_interpreter() else reason(problem, max_tokens, SAMPLING)
    batch = [reason(problem, max_tokens, temperature=0), second]
    while batch:
        for attempt in await gather(*batch):
            await team.send(attempt.expert, CHECKER.name, attempt.working)
            await _count(attempt, candidates)
        attempts -= len(batch)
        most, next_most, *_ = sorted([0, *(each.votes for each in candidates)], reverse=True)
        # Just as many as could settle it, side by side.
        wanted = min(attempts, WINNING_LEAD - (most - next_most))
        batch = [reason(problem, max_tokens, SAMPLING) for _ in range(wanted)]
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
