"""Thirty model-labelled tasks for forge's coordinator, and for smolagents' CodeAgent on the same model file.

A task counts as fitting if the agents called are exactly those of its label. On both sides the agents are
the bundled ones with short replies, and the web researcher is a plain agent, so nothing uses the network.
Time is the engine's CPU seconds, which other work on the machine changes little.
"""

import argparse
import ast
import asyncio
import json
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from harness import Recorder, distinct_prefix_tokens, stock_server, warm

from smallfolk import arun
from smallfolk.agents.markdown import read_folder
from smallfolk.engine.pool import ModelPool
from smallfolk.workflows.forge import BUNDLED, forge

HERE = Path(__file__).parent
AGENT_TOKENS = 24


def engine_seconds():
    total = 0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += sum(child.cpu_times()[:2]) * any(part.endswith("host.py") for part in child.cmdline())
    return total


def parses(code):
    try:
        return bool(ast.parse(code).body)
    except SyntaxError:
        return False


async def ours(model, tasks, options):
    await warm(model)
    recorder, began, own = Recorder(model), time.perf_counter(), time.process_time()
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for file in read_folder(BUNDLED)[0]:
            fields = f"description: {file.description}\ntemp: {file.temp}\nmax_tokens: {AGENT_TOKENS}"
            Path(folder, f"{file.name}.md").write_text(f"---\n{fields}\n---\n{file.instructions}")
        for task in tasks:
            events, first = [], len(recorder.calls)
            arguments = {"task": task["task"], "agents_dir": folder, "auto_approve": True}
            arguments |= {"max_steps": options.steps, "code": options.code}
            run = await arun(forge, arguments, model=recorder, listener=events.append, seed=1)
            calls = recorder.calls[first:]
            ratios.append(sum(call.evaluated for call in calls) / distinct_prefix_tokens(calls))
            asked = any(event.kind == "speaking" and event.agent == "coordinator" for event in events)
            yield {
                "code": [action.code for action in run.result.actions],
                "answer": run.result.answer,
                "called": [e.agent for e in events if e.kind == "reply" and e.agent != "coordinator"],
                "first_prompt": len(calls[0].prompt) if asked else 0,
                "evaluated": run.usage.evaluated_tokens,
                "generated": run.usage.generated_tokens,
            }
    ratio = sum(call.evaluated for call in recorder.calls) / distinct_prefix_tokens(recorder.calls)
    own, wall = time.process_time() - own, time.perf_counter() - began
    print(f"Evaluated / distinct prefix tokens: at most {max(ratios):.2f} in a run, {ratio:.2f} across runs.")
    print(f"Own CPU {own:.1f} s, wall {wall:.0f} s.")


async def theirs(model, tasks, options):
    async with stock_server(model) as server:
        job = {
            "url": str(server._client.base_url),
            "headers": {"Authorization": server._client.headers["Authorization"]},
            "agents": [file.model_dump() for file in read_folder(BUNDLED)[0]],
            "agent_tokens": AGENT_TOKENS,
            "steps": options.steps,
            "tokens": options.tokens,
        }
        pipe = asyncio.subprocess.PIPE
        child = await asyncio.create_subprocess_exec(
            options.smolagents, "-P", HERE / "forge_smolagents.py", stdin=pipe, stdout=pipe
        )
        child.stdin.write(json.dumps(job).encode() + b"\n")
        for task in tasks:
            child.stdin.write(json.dumps(task["task"]).encode() + b"\n")
            yield json.loads(await child.stdout.readline())
        child.stdin.close()
        await child.wait()


def report(rows):
    for kind in ("single", "chain", "fan-out", "all"):
        some = [row for row in rows if kind in (row["kind"], "all")]
        print(
            f"{kind}: {len(some)} tasks,",
            f"all code parses in {sum(bool(r['code']) and all(map(parses, r['code'])) for r in some)},",
            f"answered {sum(bool(r['answer']) for r in some)},",
            f"fitting {sum(set(r['called']) == set(r['agents']) for r in some)}",
        )
    prompts = [row["first_prompt"] for row in rows if row["first_prompt"]]
    print(f"Coordinator asked in {len(prompts)}; its first prompt at most {max(prompts, default=0)} tokens.")
    print({key: round(sum(row[key] for row in rows)) for key in ("evaluated", "generated", "engine_seconds")})


async def main(options):
    tasks = [json.loads(line) for line in options.tasks.read_text("utf-8").splitlines()]
    rows = [json.loads(line) for line in options.out.read_text().splitlines()] if options.out.exists() else []
    tasks = [task for task in tasks if task["task"] not in {row["task"] for row in rows}]
    if tasks:
        async with ModelPool() as pool:
            side, spent, waiting = theirs if options.smolagents else ours, 0, iter(tasks)
            async for outcome in side(await pool.get(options.model), tasks, options):
                before, spent = spent, engine_seconds()
                rows.append({**next(waiting), **outcome, "engine_seconds": spent - before})
                with options.out.open("a") as file:
                    print(json.dumps(rows[-1]), file=file)
    report(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="Gets a line for each task. Tasks already in it are skipped.")
    parser.add_argument("--model", default="smol")
    parser.add_argument("--tasks", type=Path, default=HERE / "forge_tasks.jsonl")
    parser.add_argument("--steps", type=int, default=1)
    parser.add_argument("--code", default="auto", help="forge's --code.")
    parser.add_argument("--smolagents", metavar="PYTHON", help="Run CodeAgent, with a Python that has it.")
    parser.add_argument("--tokens", type=int, default=80, help="The most that CodeAgent writes in a step.")
    asyncio.run(main(parser.parse_args()))
