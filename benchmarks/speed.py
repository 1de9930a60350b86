"""Record a workflow's calls once, and time them on several engines in turn.

    python benchmarks/speed.py record FOLDER --model smol
    python benchmarks/speed.py replay FOLDER --model smol --ways installed stock

The ways are `installed` (our engine as the first run leaves it), `wheel` (on the wheel's kernels), `stock`
(the wheel's llama-server) and `ollama`. docs/benchmarks.md has the method.
"""

import argparse
import asyncio
import math
import os
import pickle
import statistics
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from unittest import mock

from harness import Recorder, distinct_prefix_tokens
from speed_engines import Engines
from speed_work import PATTERNS, WORKFLOWS, work

from smallfolk import arun
from smallfolk.engine.pool import ModelPool
from smallfolk.events import ignore
from smallfolk.models.files import models_folder
from smallfolk.models.protocol import Request, Usage

OURS = ("installed", "wheel")


@dataclass
class Replayed:
    request: Request
    prompt: str
    after: list[int]
    """The calls that had ended when this one was made. All others may run beside it."""


async def record(folder, model_name, name, most):
    async with ModelPool() as pool:
        model = await pool.get(model_name)
        recorder = Recorder(model)
        with tempfile.TemporaryDirectory() as home:
            apart = {"SMALLFOLK_MODELS_DIR": str(models_folder()), "SMALLFOLK_HOME": home}
            with mock.patch.dict(os.environ, apart), work(name, Path(home)) as (flow, arguments):
                running = asyncio.create_task(arun(flow, arguments, model=recorder, seed=1, listener=ignore))
                while not running.done() and len(recorder.calls) < (most or math.inf):
                    await asyncio.wait([running], timeout=0.1)
                running.cancel()
                with suppress(asyncio.CancelledError):
                    await running
        calls = sorted(recorder.calls, key=lambda call: call.asked)
        replayed = [
            Replayed(
                # With its seed, our engine alone would write the recorded words and have them cached.
                replace(
                    call.request, max_tokens=call.generated or 1, spare_tokens=0, seed=call.request.seed + 1
                ),
                await model.prompt(call.request.messages, call.request.opening),
                [number for number, other in enumerate(calls) if other.ended <= call.asked],
            )
            for call in calls
        ]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.pickle").write_bytes(pickle.dumps(replayed))
    print(
        f"{name}: {len(calls)} calls, {sum(len(call.prompt) for call in calls)} prompt tokens "
        f"({distinct_prefix_tokens(calls)} distinct), {sum(call.generated for call in calls)} written",
        flush=True,
    )


async def timed(engines, way, calls):
    async with engines.fresh(way) as send:
        tasks = []

        async def make(call):
            await asyncio.gather(*(tasks[number] for number in call.after))
            return await send(call)

        began = time.perf_counter()
        tasks += [asyncio.create_task(make(call)) for call in calls]
        usage = sum(await asyncio.gather(*tasks), Usage())
        return replace(usage, seconds=time.perf_counter() - began)


async def replay(options):
    files = {name: options.folder / f"{name}.pickle" for name in options.only}
    recorded = {name: pickle.loads(file.read_bytes())[: options.calls] for name, file in files.items()}
    seconds = {(name, way): [] for name, way in product(recorded, options.ways)}
    # The stock server runs with one slot and with its default four, and then only in the faster way.
    slots = {
        name: ["stock-1", "stock-4"] if overlaps(calls) else ["stock-1"] for name, calls in recorded.items()
    }
    async with Engines(options.model) as engines:
        for _, (name, way) in product(range(options.repeats), seconds):
            times = {}
            for variant in slots[name] if way == "stock" else [way]:
                usage = await timed(engines, variant, recorded[name])
                times[variant] = usage.seconds
                read = f"read {usage.evaluated_tokens}, " if variant != "ollama" else ""
                print(
                    f"{name}, {variant}: {usage.seconds:.2f} s, {read}wrote {usage.generated_tokens}",
                    flush=True,
                )
            seconds[name, way].append(min(times.values()))
            if way == "stock":
                slots[name] = [min(times, key=times.get)]
    report(seconds, list(recorded), options.ways)


def overlaps(calls):
    return any(len(call.after) < number for number, call in enumerate(calls))


def report(seconds, names, ways):
    """Each of our ways against each other one: the median of the paired runs' ratios, and their range."""
    pairs = [(ours, other) for ours, other in product(ways, ways) if ours in OURS and other not in OURS]
    medians = {pair: [] for pair in pairs}
    print("| Work |", *(f"{way} |" for way in ways), *(f"{ours} against {other} |" for ours, other in pairs))
    for name in names:
        cells = [f"{statistics.median(seconds[name, way]):.1f} s" for way in ways]
        for ours, other in pairs:
            ratios = [
                theirs / own for own, theirs in zip(seconds[name, ours], seconds[name, other], strict=True)
            ]
            medians[ours, other].append(statistics.median(ratios))
            cells.append(f"{statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})")
        print(f"| {name} |", *(f"{cell} |" for cell in cells))
    means = [f"{statistics.geometric_mean(found):.2f}x |" for found in medians.values()]
    print("| Geometric mean |", *["|"] * len(ways), *means)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=("record", "replay"))
    parser.add_argument("folder", type=Path, help="Where the recorded calls are kept.")
    parser.add_argument("--model", default="smol")
    parser.add_argument("--only", nargs="+", choices=(*PATTERNS, *WORKFLOWS), default=WORKFLOWS)
    parser.add_argument(
        "--ways", nargs="+", choices=(*OURS, "stock", "ollama"), default=("installed", "stock")
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--calls", type=int, help="Take only the first calls of a long workflow.")
    given = parser.parse_args()
    if given.action == "replay":
        asyncio.run(replay(given))
    else:
        for chosen in given.only:
            asyncio.run(record(given.folder, given.model, chosen, given.calls))
