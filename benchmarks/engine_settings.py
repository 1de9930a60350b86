"""The measurements behind the engine's settings: slots, speculation and how threads wait."""

import argparse
import asyncio
import os
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from dataclasses import replace

from harness import warm

from smallfolk.engine.pool import ModelPool
from smallfolk.models.protocol import Message, Request

TOKENS = 32
TEXT = (
    "The ferry leaves the north pier at seven, calls at both islands before noon, and returns with the post, "
    "the milk churns and whoever has business at the bank."
)
TOPICS = ("rain", "bread", "trains", "owls", "maps", "salt", "bells", "ice") * 2
WRITING = [f"Write a long story about {topic}, part {number}." for number, topic in enumerate(TOPICS)]


@asynccontextmanager
async def engine(name, **sizing):
    async with ModelPool() as pool:
        model = await pool.get(name)
        model.sizing = replace(model.sizing, **sizing)
        model.sampling["ignore_eos"] = True
        await warm(model)
        yield model


async def rate(model, prompts, opening=""):
    """Generated tokens a second, from the first of them to the last."""
    times = []
    requests = [
        Request((Message("user", p),), max_tokens=TOKENS, temperature=0, opening=opening) for p in prompts
    ]
    await asyncio.gather(*(model.generate(r, lambda _: times.append(time.perf_counter())) for r in requests))
    return f"{(len(prompts) * TOKENS - 1) / (times[-1] - times[0]):.0f}"


async def main(name):
    for slots in (4, 8, 16):
        async with engine(name, slots=slots) as model:
            print(f"{slots} slots, all writing: {await rate(model, WRITING[:slots])} tokens/s")
    for speculate in (False, True):
        async with engine(name, speculate=speculate) as model:
            copying = await rate(model, [f"Repeat this: {TEXT}"], "The ferry leaves")
            rewording = await rate(model, [f"{TEXT}\n\nExplain what this tells us about the islands."])
            print(f"speculation {speculate}: copying {copying}, writing about a text {rewording} tokens/s")
    for policy in ("passive", "active"):
        os.environ["OMP_WAIT_POLICY"] = policy
        async with engine(name) as model:
            idle = await rate(model, WRITING[:1])
            with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
                try:
                    busy = await rate(model, WRITING[1:2])
                finally:
                    rival.kill()
            print(f"threads wait {policy}: idle machine {idle}, one core busy {busy} tokens/s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smol")
    asyncio.run(main(parser.parse_args().model))
