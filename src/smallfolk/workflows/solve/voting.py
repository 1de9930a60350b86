"""How the default team decides: independent attempts, a vote that stops early, and talk only if it must."""

from collections import Counter
from collections.abc import Awaitable
from dataclasses import dataclass, field, replace
from typing import Literal

from smallfolk import Team, gather, step
from smallfolk.errors import ReplyError
from smallfolk.models.grammar import one_of
from smallfolk.workflows.solve import experts
from smallfolk.workflows.solve.checks import is_simple, objections, soundest
from smallfolk.workflows.solve.experts import CHECKER, LOGIC, MATH, Attempt
from smallfolk.workflows.solve.problems import Problem

TINY_BILLIONS = 1.0
DecidedBy = Literal["agreement", "vote", "revision", "checker", "talk"]


@step
async def model_is_tiny() -> bool:
    """A tiny model is right less often than the checker's rules are, and so they may overrule it."""
    billions = getattr(getattr(await CHECKER.load_model(), "file", None), "parameters", None)
    return billions is not None and bool(billions < TINY_BILLIONS)


@dataclass
class Vote:
    team: Team
    problem: Problem
    tiny: bool
    max_tokens: int
    attempts: list[Attempt] = field(default_factory=list)

    async def decide(self, most: int) -> tuple[Attempt, DecidedBy]:
        """The team's answer, from at most `most` attempts."""
        await self._attempt(min(3, most))
        if [votes for _, votes in self._ranked()] == [len(self.attempts)]:
            return self.attempts[0], "agreement"
        # Attempts in words rarely agree to the word, so more of them would settle nothing.
        countable = self.problem.wants_number or self.problem.options
        while countable and len(self.attempts) < most and not self._is_settled():
            await self._attempt(min(2, most - len(self.attempts)))
        ranked = self._ranked()
        if not ranked and self._ruled:
            return await self._revise(), "revision"
        if not ranked:
            raise ReplyError("No expert arrived at a number. Reword the problem, or try a larger model.")
        tied = [attempt for attempt, votes in ranked if votes == ranked[0][1]]
        if len(tied) == 1 or self.tiny:  # A tiny checker only picks by place in the list.
            return tied[0], "vote"
        return await self._arbitrate(tied), "checker"

    @property
    def _ruled(self) -> bool:
        return self.tiny and is_simple(self.problem)

    def _way(self, number: int) -> Awaitable[Attempt]:
        """The attempt with this number, from 0."""
        problem, expert = self.problem, MATH if number % 3 else LOGIC
        if problem.options and (self.tiny or expert is MATH):
            return experts.choose(problem, expert, number)
        if number == 0:
            return experts.reason(problem, LOGIC, 0, self.max_tokens)
        if number > 2 and not self.tiny:
            return experts.reason(problem, LOGIC, 0.7, self.max_tokens)
        temperature = 0 if number == 1 else 1.0
        if problem.wants_number:
            return experts.calculate(problem, temperature, own_numbers=self._ruled)
        return experts.answer_directly(problem, MATH, temperature)

    async def _attempt(self, count: int) -> None:
        made = len(self.attempts)
        await self._submit(*await gather(*map(self._way, range(made, made + count))))

    async def _submit(self, *attempts: Attempt) -> None:
        for attempt in attempts:
            await self.team.send(attempt.expert, CHECKER.name, attempt.text)
            self.attempts.append(attempt)

    def _faults(self, attempt: Attempt) -> list[str]:
        return objections(self.problem, attempt.calculation) if self._ruled and attempt.calculation else []

    def _ranked(self) -> list[tuple[Attempt, int]]:
        """The answers that draw no objection, with their votes. Of equals, the earlier comes first."""
        sound = [attempt for attempt in self.attempts if attempt.answer and not self._faults(attempt)]
        first = {attempt.key: attempt for attempt in reversed(sound)}
        return [(first[key], votes) for key, votes in Counter(a.key for a in sound).most_common()]

    def _is_settled(self) -> bool:
        """Whether one answer is two votes ahead, or the rules leave nothing to vote between."""
        votes = [count for _, count in self._ranked()]
        return sum(votes[:1]) - sum(votes[1:2]) >= 2 or (self._ruled and len(votes) < 2)

    async def _revise(self) -> Attempt:
        faults = dict.fromkeys(
            f"{attempt.calculation.expression}: {' '.join(self._faults(attempt))}"
            for attempt in self.attempts
            if attempt.calculation
        )
        await self.team.send(CHECKER.name, MATH.name, "\n".join([*faults, "Please try again."]))
        # A tiny model cannot act on criticism, so the objections reach it as a narrower grammar.
        await self._submit(await experts.revise(self.problem, soundest(self.problem)))
        return self.attempts[-1]

    async def _arbitrate(self, tied: list[Attempt]) -> Attempt:
        answers = {attempt.answer: attempt for attempt in tied}
        cases = "\n\n".join(f"{attempt.text}\nAnswer: {attempt.answer}" for attempt in tied)
        checker = replace(experts.at_work(CHECKER, 0), max_tokens=self.max_tokens)
        prompt = f"{self.problem.text}\n\nThe experts disagree.\n\n{cases}\n\n"
        review = await checker.ask(f"{prompt}Check their answers in a few sentences.", quiet=True)
        await self.team.send(CHECKER.name, [LOGIC.name, MATH.name], review)
        prompt += f"Your check:\n{review}\n\nWhich answer is right?"
        return answers[await checker.ask(prompt, returns=one_of(answers), quiet=True)]
