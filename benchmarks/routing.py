"""Whether every message of a real model reaches a member, and every team ends.

python benchmarks/routing.py --model smol --messages 200
"""

import argparse
import asyncio
import itertools
import re
import sys
from collections import Counter

from smallfolk import Agent, Team, arun, workflow
from smallfolk.agents.mail import USER
from smallfolk.agents.team import Ending
from smallfolk.engine.pool import ModelPool
from smallfolk.errors import SmallfolkError

ROSTERS = (
    {"Logic Expert": "reasons in words", "Math Expert": "calculates", "Checker": "checks answers"},
    {"Editor": "leads", "Poet": "writes verse", "Critic": "finds faults", "Reader": "says what is unclear"},
    {"Ana": "plans", "Anabel": "keeps the budget"},
)
TASKS = (
    "Find a name for a bakery.",
    "A box holds 12 eggs. How many eggs are in 7 boxes?",
    "Plan a picnic for six people.",
    "Write a two-line poem about rain.",
    "Should the town build a bridge or a ferry?",
    "What is the best way to learn a language?",
    "Choose a book for a reading club.",
)


@workflow
async def talk(roster: dict[str, str], task: str, max_tokens: int) -> Ending:
    members = [Agent(name, description=does, max_tokens=max_tokens) for name, does in roster.items()]
    return await Team(members).run(task, to=roster, max_rounds=6)


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smol")
    parser.add_argument("--messages", type=int, default=200)
    parser.add_argument("--max-tokens", type=int, default=32)
    given = parser.parse_args()
    counts, endings = Counter(), Counter()
    jobs = enumerate(zip(itertools.cycle(ROSTERS), itertools.cycle(TASKS)))

    async def work(pool):
        while counts["written"] < given.messages:
            seed, (roster, task) = next(jobs)
            events, arguments = [], {"roster": roster, "task": task, "max_tokens": given.max_tokens}
            try:
                done = await arun(
                    talk, arguments, model=given.model, models=pool, seed=seed, listener=events.append
                )
            except SmallfolkError as error:
                sys.exit(f"A team did not end: {error}")
            endings[done.result.ended_by] += 1
            sent = [mail for mail in done.result.messages if USER not in (mail.sender, *mail.recipients)]
            # Counted from the model's raw replies, so that a message lost on the way would show.
            for reply in (event for event in events if event.kind == "reply" and not event.data.get("typed")):
                if re.match(r"Pass\.|Final answer:", reply.text):
                    continue
                for message in dict.fromkeys(map(str.strip, re.split(r"\n(?=To:)", reply.text))):
                    counts["written"] += 1
                    routed = any(
                        m.sender == reply.agent and m.text in message and set(m.recipients) <= set(roster)
                        for m in sent
                    )
                    counts["routed"] += routed
                    print(f"{'' if routed else 'LOST '}{reply.agent}: {message!r}", file=sys.stderr)
            counts["asked again"] += sum(event.kind == "reply" and "typed" in event.data for event in events)
            print(f"-> {done.result.ended_by}: {done.result.answer!r}\n", file=sys.stderr, flush=True)

    async with ModelPool() as pool:
        await asyncio.gather(work(pool), work(pool), work(pool))
    print(
        f"{counts['routed']} of {counts['written']} messages routed; {counts['asked again']} by asking again"
    )
    print(f"all {endings.total()} teams ended: {dict(endings)}")


if __name__ == "__main__":
    asyncio.run(main())
