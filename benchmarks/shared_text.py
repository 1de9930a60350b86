"""Eight agents each write 64 tokens about one 800-token text: smallfolk against a stock llama-server."""

import argparse
import asyncio
import statistics
from dataclasses import replace
from pathlib import Path

from harness import Recorder, distinct_prefix_tokens, replay, warm

from smallfolk import Agent, arun, gather, workflow
from smallfolk.engine.pool import ModelPool
from smallfolk.models.protocol import Message

READERS = ("lawyer", "teacher", "engineer", "poet", "doctor", "banker", "farmer", "sailor")


@workflow
async def readers(text: str) -> list[str]:
    agents = [Agent(reader, f"You are a {reader}.", max_tokens=64) for reader in READERS]
    return await gather(*(agent.ask("Comment.", context=text, quiet=True) for agent in agents))


async def text_of(model, tokens):
    """The start of the project's own manual, cut to so many tokens."""
    words = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text("utf-8").split()
    empty = await model.count([Message("user", "")])
    while (extra := await model.count([Message("user", " ".join(words))]) - empty - tokens) > 0:
        del words[-max(1, extra // 4) :]
    return " ".join(words)


async def tuned(name, **sizing):
    """One run on a fresh engine. Returns the model, the run and its calls."""
    async with ModelPool() as pool:
        model = await pool.get(name)
        model.sizing = replace(model.sizing, **sizing)
        model.sampling["ignore_eos"] = True  # So that every way does the same work.
        await warm(model)
        recorder = Recorder(model)
        return model, await arun(readers, {"text": await text_of(model, 800)}, model=recorder), recorder.calls


async def main(name, repeats):
    ratios = {"all at once": [], "one at a time": []}
    for _ in range(repeats):
        model, run, calls = await tuned(name)
        print(
            f"smallfolk: {run.usage.seconds:.1f} s; generated {run.usage.generated_tokens}, "
            f"evaluated {run.usage.evaluated_tokens} of at least {distinct_prefix_tokens(calls)}"
        )
        for way, found in ratios.items():
            seconds = await replay(model, calls, cache=True, together=way == "all at once")
            found.append(seconds / run.usage.seconds)
            print(f"stock, {way}: {seconds:.1f} s ({found[-1]:.2f}x)")
    for way, found in ratios.items():
        print(f"median against stock, {way}: {statistics.median(found):.2f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smol")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    asyncio.run(main(options.model, options.repeats))
