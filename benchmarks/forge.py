"""How often forge's coordinator picks the right agents, on model-labelled tasks.

A plan is right if it calls exactly the agents of the task's label. No plan is run, so nothing uses the web.
The prompt was chosen on the tasks of the set `tuning`. Figures come from the set `new`.
"""

import argparse
import asyncio
import json
import re
from pathlib import Path

from kept_replies import Replies, Sampler

from smallfolk import arun
from smallfolk.engine.pool import ModelPool
from smallfolk.events import Answer
from smallfolk.workflows.forge import BUNDLED, forge


async def quit_at_once(_question):
    return Answer(choice="quit")


async def planned(task, model, pool):
    arguments = {"task": task["task"], "agents_dir": BUNDLED, "skip_missing_files": True}
    run = await arun(forge, arguments, model=model, models=pool, answerer=quit_at_once, seed=1)
    code = run.result.actions[0].code
    called = set(re.findall(r"(\w+)\((?:task|\")", code)) & {file.stem for file in BUNDLED.iterdir()}
    print(f"{task['task']} {task['agents']}\n{code}\n", flush=True)
    return {**task, "right": called == set(task["agents"]), "covered": called >= set(task["agents"])}


async def main(options):
    tasks = [json.loads(line) for line in options.tasks.read_text("utf-8").splitlines()]
    tasks = [task for task in tasks if task["set"] == options.set][:: options.every]
    async with ModelPool() as pool:
        replies = Replies(await pool.get(options.model), options.replies)
        rows = await asyncio.gather(*(planned(task, Sampler(replies), pool) for task in tasks))
    for kind in ("single", "chain", "fan-out", "all"):
        some = [row for row in rows if kind in (row["kind"], "all")]
        right, covered = (sum(row[mark] for row in some) for mark in ("right", "covered"))
        print(f"{kind}: of {len(some)}, {right} call exactly the label's agents, {covered} at least those")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smol3-3b")
    parser.add_argument("--replies", type=Path, help="keeps the model's replies for reruns")
    parser.add_argument("--set", choices=("tuning", "new"), default="new")
    parser.add_argument("--every", type=int, default=1, help="take only every nth task")
    parser.add_argument("--tasks", type=Path, default=Path(__file__).with_name("forge_tasks.jsonl"))
    asyncio.run(main(parser.parse_args()))
