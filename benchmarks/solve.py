"""How often `solve` is right, against one agent that reasons freely, and against voting at equal tokens.

    python benchmarks/solve.py gsm8k.jsonl --replies replies.jsonl

A line of the file has `problem` and `answer`. Rows are shuffled with a fixed seed. The team was tuned on the
first 100: report with `--skip 100`. The methods share their samples, so chance favours none.
"""

import argparse
import asyncio
import json
import math
import random
import re
import statistics
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from kept_replies import Replies, Sampler

from smallfolk import arun, workflow
from smallfolk.batch.scoring import interval
from smallfolk.engine.pool import ModelPool
from smallfolk.models.protocol import Message
from smallfolk.workflows.solve import solve
from smallfolk.workflows.solve.experts import reason
from smallfolk.workflows.solve.voting import SAMPLING

MAX_TOKENS = solve.parameters["max_tokens"].default
AT_ONCE = 16


class Meter(Sampler):
    """Counts the tokens that one method writes on one problem, and those that it reads, once each."""

    def __init__(self, replies):
        super().__init__(replies)
        self.tokens, self.written, self.read = 0, 0, set()

    async def generate(self, request, on_text):
        reply = await super().generate(request, on_text)
        self.tokens += reply.usage.generated_tokens
        self.written += reply.usage.generated_tokens
        if request.messages not in self.read:
            self.read.add(request.messages)
            earlier = await self.count(request.messages[:-1] or [Message("user", "")])
            added = await self.count(request.messages) - earlier
            self.tokens += added
        return reply


@workflow
async def one_attempt(problem: str, temperature: float) -> str:
    return (await reason(problem, MAX_TOKENS, temperature)).answer.text


def numbers_in(text):
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text.replace(",", ""))]


def result_in(answer, problem):
    """What every method is scored by: the last number that the problem did not give, or else the first."""
    numbers = numbers_in(answer)
    new = [number for number in numbers if number not in numbers_in(problem)]
    return new[-1] if new else next(iter(numbers), None)


@dataclass
class Score:
    meter: Meter
    values: list = field(default_factory=list)

    @property
    def tally(self):
        """The answers by their votes. The earlier one wins a tie."""
        return Counter(round(value, 4) for value in self.values if value is not None).most_common()

    @property
    def lead(self):
        """By how many votes the first answer is ahead."""
        first, second, *_ = [*(votes for _, votes in self.tally), 0, 0]
        return first - second


class Trial:
    """One problem, with a score for each method."""

    def __init__(self, number, problem, gold, replies, pool):
        self.number, self.problem, self.gold, self.pool = number, problem, gold, pool
        self.scores = {method: Score(Meter(replies)) for method in ("team", "voting", "alone")}

    def is_right(self, method):
        tally = self.scores[method].tally
        return bool(tally) and tally[0][0] == self.gold

    async def solve(self):
        self.solution = await self._run("team", solve, {"problem": self.problem})
        self.scores["team"].values.append(result_in(self.solution.answer, self.problem))
        print(self.number, self.gold, self.solution.answer, self.solution.other_answers, file=sys.stderr)

    async def ask(self, method):
        values = self.scores[method].values
        arguments = {"problem": self.problem, "temperature": SAMPLING if values else 0}
        values.append(result_in(await self._run(method, one_attempt, arguments), self.problem))

    async def _run(self, method, flow, arguments):
        model, seed = self.scores[method].meter, 100 * self.number + len(self.scores[method].values)
        return (await arun(flow, arguments, model=model, models=self.pool, seed=seed, answerer=None)).result


def read_problems(path):
    """Pairs of a problem and its answer."""
    if path.suffix == ".json":
        rows = json.loads(path.read_text())
        return [(f"{row['Body'].strip()} {row['Question'].strip()}", row["Answer"]) for row in rows]
    rows = map(json.loads, path.read_text().splitlines())
    return [(row["problem"], float(row["answer"].replace(",", ""))) for row in rows]


async def each(jobs):
    places = asyncio.Semaphore(AT_ONCE)

    async def in_turn(job):
        async with places:
            await job

    await asyncio.gather(*map(in_turn, jobs))


def tokens(trials, method):
    return statistics.mean(trial.scores[method].meter.tokens for trial in trials)


def right(trials, method):
    return sum(trial.is_right(method) for trial in trials)


def votes_at_equal_tokens(trials):
    """How many attempts of the lone agent cost at least as much as the team. Its prompt is read once."""
    written = statistics.mean(trial.scores["alone"].meter.written for trial in trials)
    return 1 + math.ceil((tokens(trials, "team") - tokens(trials, "alone")) / written)


async def vote(trial, votes):
    """The majority of so many attempts. It stops once the rest cannot change that."""
    score = trial.scores["voting"]
    while (left := votes - len(score.values)) and score.lead <= left:
        await trial.ask("voting")


def report(trials, method):
    low, high = interval(right(trials, method), len(trials))
    gains = [100 * (trial.is_right("team") - trial.is_right(method)) for trial in trials]
    margin = 1.96 * statistics.stdev(gains) / math.sqrt(len(trials))
    print(
        f"{method:13} {right(trials, method)} of {len(trials)} ({low:.0%} to {high:.0%}), "
        f"{tokens(trials, method):.0f} tokens; the team leads by {statistics.mean(gains):.1f} ± {margin:.1f}",
        flush=True,
    )


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--replies", type=Path, required=True, help="keeps the model's replies for reruns")
    parser.add_argument("--model", default="smol3-3b")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--skip", type=int, default=0)
    given = parser.parse_args()
    problems = read_problems(given.data)
    random.Random(0).shuffle(problems)
    chosen = list(enumerate(problems))[given.skip : given.skip + given.count]
    async with ModelPool() as pool:
        replies = Replies(await pool.get(given.model), given.replies)
        trials = [Trial(number, *problem, replies, pool) for number, problem in chosen]
        await each(trial.solve() for trial in trials)
        await each(trial.ask("alone") for trial in trials)
        for method in ("team", "alone"):
            report(trials, method)
        for sure in (True, False):
            group = [trial for trial in trials if trial.solution.sure == sure]
            print(f"sure={sure}: {right(group, 'team')} right of {len(group)}", flush=True)
        votes = votes_at_equal_tokens(trials)
        await each(vote(trial, votes) for trial in trials)
        report(trials, "voting")


if __name__ == "__main__":
    asyncio.run(main())
