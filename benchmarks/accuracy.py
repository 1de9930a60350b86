"""How often `solve` is right, against one agent and against plain voting at the team's token cost.

    python benchmarks/accuracy.py SVAMP.json --count 200 --samples samples.jsonl
    python benchmarks/accuracy.py AI2-Elementary.jsonl --count 100 --samples samples.jsonl

Rows are shuffled with a fixed seed. The first 200 are for reporting: tune with `--skip 200`.
"""

import argparse
import asyncio
import itertools
import json
import math
import random
import statistics
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from harness import Recorder, distinct_prefix_tokens

from smallfolk import arun, workflow
from smallfolk.batch.scoring import interval
from smallfolk.engine.pool import ModelPool
from smallfolk.errors import ReplyError
from smallfolk.models.grammar import one_of, to_gbnf
from smallfolk.models.protocol import Reply, Usage
from smallfolk.runs.scope import digest
from smallfolk.workflows.solve import solve
from smallfolk.workflows.solve.checks import Calculation, is_simple, soundest
from smallfolk.workflows.solve.experts import LOGIC, at_work
from smallfolk.workflows.solve.problems import Problem
from smallfolk.workflows.solve.working import stated_number

METHODS = ("one agent", "voting", "team")
AT_ONCE = 8


class Remembering:
    """Wraps a model, and answers from a file each request that it has had before."""

    def __init__(self, model, path):
        self.model, self.path = model, path
        self.replies = dict(map(json.loads, path.read_text().splitlines() if path.exists() else []))

    def __getattr__(self, name):
        return getattr(self.model, name)

    async def generate(self, request, on_text):
        grammar = request.grammar and to_gbnf(request.grammar)
        chance = (request.temperature, request.seed) if request.temperature else 0
        key = digest(
            self.name, request.messages, request.opening, grammar, request.max_tokens, request.stop, chance
        )
        if key not in self.replies:
            self.replies[key] = asdict(await self.model.generate(request, on_text))
            with self.path.open("a") as file:
                print(json.dumps([key, self.replies[key]]), file=file)
        stored = self.replies[key]
        return Reply(**{**stored, "usage": Usage(**stored["usage"])})


def read_problems(path):
    """Pairs of a problem and its right answer: a number, or an option's label."""
    if path.suffix == ".json":
        rows = json.loads(path.read_text())
        return [(f"{row['Body'].strip()} {row['Question'].strip()}", row["Answer"]) for row in rows]
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    listed = [" ".join(f"({c['label']}) {c['text']}" for c in row["question"]["choices"]) for row in rows]
    return [(f"{r['question']['stem']} {o}", r["answerKey"]) for r, o in zip(rows, listed, strict=True)]


@workflow
async def one_agent(text: str, temperature: float) -> str:
    """The team's own instructions, and no calculator. An option is named in words, which beats its letter."""
    problem, agent = Problem(text), at_work(LOGIC, temperature)
    if not problem.options:
        return stated_number(problem, await agent.ask(text)) or ""
    labels = {option: label for label, option in problem.options.items()}
    listed = problem.stem + "".join(f"\n- {option}" for option in labels)
    return labels[await agent.ask(listed, opening="The answer is", returns=one_of(labels))]


def cost(recorder):
    """Tokens generated, and prompt tokens that a problem's calls do not share with each other."""
    return distinct_prefix_tokens(recorder.calls) + sum(call.generated for call in recorder.calls)


def is_right(answer, gold):
    return answer[:1] == gold if isinstance(gold, str) else Calculation(answer).value == gold


class Trial:
    """One problem. Each method's entry in `scores` is whether it was right, and the tokens that it took."""

    def __init__(self, number, text, gold, model, pool):
        self.number, self.text, self.gold, self.pool = number, text, gold, pool
        self.team, self.plain = Recorder(model), Recorder(model)
        self.samples, self.scores, self.decided_by = [], {}, "failure"

    async def first(self):
        answer = ""
        with suppress(ReplyError):
            solution = await self._run(solve, {"problem": self.text}, self.team, self.number)
            answer, self.decided_by = solution.answer, solution.decided_by
        await self._sample(0)
        self.scores["team"] = (is_right(answer, self.gold), cost(self.team))
        self.scores["one agent"] = self.scores["voting"]
        print(self.number, repr(answer), self.gold, self.decided_by, self.scores, file=sys.stderr, flush=True)

    async def vote_again(self):
        """Two more samples, since a second alone can outvote nothing. The first wins a tie."""
        for _ in range(2):
            await self._sample(0.7)

    async def _sample(self, temperature):
        arguments, seed = (
            {"text": self.text, "temperature": temperature},
            1000 * self.number + len(self.samples),
        )
        self.samples.append(await self._run(one_agent, arguments, self.plain, seed))
        votes = Counter(filter(None, self.samples))
        self.scores["voting"] = (is_right(max(votes, key=votes.get, default=""), self.gold), cost(self.plain))

    async def _run(self, flow, arguments, model, seed):
        return (await arun(flow, arguments, model=model, models=self.pool, seed=seed, answerer=None)).result


def tokens(trials, method):
    return sum(trial.scores[method][1] for trial in trials)


def rules_alone(text, gold):
    """With no model: the chance that a blind pick among the allowed calculations is right."""
    if not is_simple(problem := Problem(text)):
        return 0
    return statistics.mean(way.value == gold for way in soundest(problem))


def wilson(right, count):
    low, high = interval(right, count)
    return f"{right / count:.1%} ({low:.0%} to {high:.0%})"


def report(trials):
    count = len(trials)
    right = {method: [trial.scores[method][0] for trial in trials] for method in METHODS}
    print(f"{count} problems; 95% intervals; tokens a problem")
    for method in METHODS:
        print(f"{method:10} {wilson(sum(right[method]), count)}  {tokens(trials, method) / count:.0f} tokens")
    for method in METHODS[:2]:
        gains = [100 * (team - other) for team, other in zip(right["team"], right[method], strict=True)]
        margin = 1.96 * statistics.stdev(gains) / math.sqrt(count)
        print(f"team minus {method}, paired: {statistics.mean(gains):+.1f} ± {margin:.1f} points")
    print(f"problems by their number of votes: {dict(Counter(len(trial.samples) for trial in trials))}")
    for how, times in Counter(trial.decided_by for trial in trials).most_common():
        won = sum(trial.scores["team"][0] for trial in trials if trial.decided_by == how)
        print(f"decided by {how}: {won} right of {times}")


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--samples", type=Path, required=True, help="keeps the model's replies for reruns")
    parser.add_argument("--model", default="smol", help="a local model")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--skip", type=int, default=0)
    given = parser.parse_args()
    problems = read_problems(given.data)
    random.Random(0).shuffle(problems)
    chosen = list(enumerate(problems))[given.skip : given.skip + given.count]
    async with ModelPool() as pool:
        model, places = Remembering(await pool.get(given.model), given.samples), asyncio.Semaphore(AT_ONCE)
        trials = [Trial(number, *problem, model, pool) for number, problem in chosen]

        async def in_turn(trial):
            async with places:
                await trial.first()

        await asyncio.gather(*map(in_turn, trials))
        # Voting goes round the problems until it has spent at least what the team did.
        turns = itertools.cycle(trials)
        while tokens(trials, "voting") < tokens(trials, "team"):
            await asyncio.gather(*(next(turns).vote_again() for _ in range(min(AT_ONCE, len(trials)))))
        report(trials)
    if given.data.suffix == ".json":
        print(
            f"the checker's rules and a blind pick: {statistics.mean(rules_alone(*p) for _, p in chosen):.1%}"
        )


if __name__ == "__main__":
    asyncio.run(main())
