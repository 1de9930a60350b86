"""Whether `debate` is fair: each topic is debated twice, once as a claim and once as the opposite claim.

    python benchmarks/debate.py --replies replies.jsonl

It prints every debate. Read them to see whether a debater argued against its own side.
"""

import argparse
import asyncio
from collections import Counter
from pathlib import Path

from kept_replies import Replies, Sampler

from smallfolk import arun
from smallfolk.engine.pool import ModelPool
from smallfolk.workflows.debate import debate

AT_ONCE = 8
TOPICS = [
    ("Homework should be abolished.", "Homework should be kept."),
    ("Renting a home is wiser than buying one.", "Buying a home is wiser than renting one."),
    ("Voting should be compulsory.", "Voting should not be compulsory."),
    ("Nuclear power should be expanded.", "Nuclear power should be phased out."),
    ("Remote work is better than office work.", "Office work is better than remote work."),
    ("Zoos should be closed.", "Zoos should stay open."),
    ("Public transport should be free.", "Public transport should not be free."),
    ("Schools should require uniforms.", "Schools should not require uniforms."),
    ("Cash should be abolished.", "Cash should be kept."),
    ("People should be sent to Mars.", "Only robots should be sent to Mars."),
    ("Paper books are better than e-books.", "E-books are better than paper books."),
    ("Sugary drinks should be taxed.", "Sugary drinks should not be taxed."),
]


async def main(options):
    async with ModelPool() as pool:
        replies = Replies(await pool.get(options.model), options.replies)
        places = asyncio.Semaphore(AT_ONCE)

        async def debated(topic):
            arguments = {"topic": topic, "rounds": options.rounds}
            async with places:
                result = (await arun(debate, arguments, model=Sampler(replies), models=pool, seed=1)).result
            print(result.to_markdown(), flush=True)
            return result.verdict.winner

        winners = await asyncio.gather(
            *(debated(topic) for pair in TOPICS[: options.count] for topic in pair)
        )
    print("Winners:", dict(Counter(winners)))
    same = sum({*pair} == {"advocate", "critic"} for pair in zip(winners[::2], winners[1::2], strict=True))
    print(f"The same position won both ways round in {same} of {len(winners) // 2} topics.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="smol3-3b")
    parser.add_argument("--replies", type=Path, help="keeps the model's replies for reruns")
    parser.add_argument("--count", type=int, default=len(TOPICS))
    parser.add_argument("--rounds", type=int, default=3)
    asyncio.run(main(parser.parse_args()))
