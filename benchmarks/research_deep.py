"""`research --depth deep`: its speed against plain calls, its memory, and a resume after a kill."""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from harness import Recorder, busy_seconds, distinct_prefix_tokens, peak_memory, replay, warm

from smallfolk import arun
from smallfolk.engine.pool import ModelPool
from smallfolk.library import Library
from smallfolk.library.checking.encoder import Encoder
from smallfolk.library.checking.small import ENTAILMENT, RANKER, READER
from smallfolk.models.files import models_folder
from smallfolk.runs.journal import Journal
from smallfolk.workflows.research import research


def clock_small_models():
    spent, states = [], Encoder.states

    def clocked(*arguments):
        began = time.process_time()
        found = states(*arguments)
        spent.append(time.process_time() - began)
        return found

    Encoder.states = clocked
    return spent


async def speed(question, docs, name):
    with Library.of(docs) as library:
        library.update()
    small = clock_small_models()
    with peak_memory() as peak:
        async with ModelPool() as pool:
            model = await pool.get(name)
            await warm(model)
            recorder, began = Recorder(model), time.process_time()
            arguments = {"question": question, "docs": docs, "depth": "deep"}
            run = await arun(research, arguments, model=recorder, seed=1)
            own = time.process_time() - began - sum(small)
    usage, plain = run.usage, await replay(model, recorder.calls)
    busy = busy_seconds(recorder.calls)
    rest, least = usage.seconds - busy, distinct_prefix_tokens(recorder.calls)
    read = sum(one.encoder.tokens_read for one in (ENTAILMENT, RANKER, READER) if one.encoder)
    print(run.result.report)
    print(f"{len({task.agent for task in run.result.tasks} - {''})} agents, {usage.calls} calls")
    print(f"evaluated {usage.evaluated_tokens} of {usage.prompt_tokens} prompt tokens", end=" ")
    print(f"({usage.evaluated_tokens / least:.2f}x the least), generated {usage.generated_tokens}")
    print(f"the calls: {busy:.1f} s; singly, with no cache: {plain:.1f} s ({plain / busy:.2f}x)")
    print(
        f"the whole run: {usage.seconds:.1f} s; with those calls in it: {(plain + rest) / usage.seconds:.2f}x"
    )
    print(f"small models: {read} tokens, {sum(small):.1f} s of CPU; other CPU of this process: {own:.1f} s")
    print(f"peak memory of all processes: {peak.bytes / 1e9:.2f} GB")


def kill_and_resume(question, docs, name, after_calls=6):
    smallfolk = [sys.executable, "-m", "smallfolk"]
    command = [*smallfolk, "research", question, "--depth", "deep", "--model", name]
    command += [f"--docs={path}" for path in docs]
    with Journal() as journal:
        known, replies, run = {run.id for run in journal.runs()}, [], None
        child = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while len(replies) < after_calls and child.poll() is None:
            time.sleep(0.2)
            run = run or next((run for run in journal.runs() if run.id not in known), None)
            replies = [event for event in journal.events(run.id) if event.kind == "reply"] if run else []
        child.kill()
        child.wait()
        status = journal.find(run.id).status
        resumed = subprocess.run(
            [*smallfolk, "runs", "resume", run.id, "--json"], capture_output=True, check=True
        )
        after = [event for event in journal.events(run.id) if event.kind == "reply"]
    result = json.loads(resumed.stdout)
    print(result["result"]["report"])
    print(
        f"killed after {len(replies)} replies ({status}); resumed: {result['status']}, {len(after)} replies,",
        end=" ",
    )
    print(f"earlier ones kept: {after[: len(replies)] == replies}, answered: {result['result']['answered']}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("speed", "resume"))
    parser.add_argument("question")
    parser.add_argument("docs", type=Path, nargs="+")
    parser.add_argument("--model", default="smol")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"SMALLFOLK_MODELS_DIR": str(models_folder()), "SMALLFOLK_HOME": home}
        if options.what == "speed":
            asyncio.run(speed(options.question, options.docs, options.model))
        else:
            with peak_memory() as most:
                kill_and_resume(options.question, options.docs, options.model)
            print(f"peak memory of all processes: {most.bytes / 1e9:.2f} GB")
