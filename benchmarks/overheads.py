"""For a workflow with its defaults: tokens against the least possible, our own share of the time, and memory.

python benchmarks/overheads.py debate topic="Should homework be banned?"
python benchmarks/overheads.py --help-time
"""

import argparse
import asyncio
import statistics
import subprocess
import sys
import time
from pathlib import Path

from harness import Recorder, distinct_prefix_tokens, peak_memory

from smallfolk import arun
from smallfolk.engine.pool import ModelPool
from smallfolk.terminal.view import TerminalView
from smallfolk.workflows.registry import find_workflow


async def measure(name, arguments, model):
    flow = find_workflow(name)
    async with ModelPool() as pool:
        recorder = Recorder(await pool.get(model))
        with peak_memory() as peak, TerminalView() as view:
            began = time.process_time()
            run = await arun(flow, arguments, model=recorder, models=pool, listener=view)
            own = time.process_time() - began
    least = distinct_prefix_tokens(recorder.calls)
    print(run.result.to_markdown(), run.usage, sep="\n")
    evaluated = run.usage.evaluated_tokens
    print(f"evaluated {evaluated} of at least {least}: {evaluated / least:.2f}x")
    print(f"own CPU time, with this measuring: {own:.2f} s, {own / run.usage.seconds:.1%} of the wall time")
    print(f"peak resident memory of all processes: {peak.bytes / 1e9:.2f} GB")


def help_time():
    program = Path(sys.executable).with_name("smallfolk")
    for command in ([sys.executable, "-c", ""], [program, "--help"], [program, "debate", "--help"]):
        times = []
        for _ in range(7):
            began = time.perf_counter()
            subprocess.run(command, capture_output=True, check=True)
            times.append(time.perf_counter() - began)
        print(f"{Path(command[0]).name} {' '.join(command[1:])}: {statistics.median(times):.3f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workflow", nargs="?", default="corpse")
    parser.add_argument("arguments", nargs="*", metavar="NAME=VALUE")
    parser.add_argument("--model", default="smol")
    parser.add_argument(
        "--help-time", action="store_true", help="Time --help, beside an empty Python program."
    )
    options = parser.parse_args()
    if options.help_time:
        help_time()
    else:
        asyncio.run(
            measure(options.workflow, dict(pair.split("=", 1) for pair in options.arguments), options.model)
        )
