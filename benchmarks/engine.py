"""The engine by itself.

python benchmarks/engine.py cache       the KV cache of 32 agents on one text, against that of one
python benchmarks/engine.py guessing    n-gram speculation, on and off
python benchmarks/engine.py calls       our own CPU time for a call, as the agents grow in number
python benchmarks/engine.py sampling    choosing one token, against llama.cpp on the whole vocabulary
python benchmarks/engine.py kernels     reading and writing on the tuned kernels, against the wheel's
"""

import argparse
import asyncio
import ctypes
import os
import random
import statistics
import time
import timeit
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from harness import warm
from speed_work import PARAGRAPHS

from smallfolk.engine.backend import Completion
from smallfolk.engine.pool import ModelPool
from smallfolk.engine.runner import Runner
from smallfolk.engine.scheduler import Chunk, Job, Scheduler
from smallfolk.models.hardware import tuned_kernels
from smallfolk.models.protocol import Message, Request

TASKS = {
    "copy": f"{PARAGRAPHS[1]}\n\nCopy this text, word for word.",
    "answer": f"{PARAGRAPHS[1]}\n\nWhy did the lighthouse close, and what happened then?",
    "invent": f"{PARAGRAPHS[1]}\n\nWrite a poem about this.",
}


def words(count):
    return random.choices(range(1000, 9000), k=count)


async def cache(model):
    """Each agent has 12 tokens of its own after the text. The bytes are llama.cpp's count of its state.

    The one agent's reply is still in the cache when the 32 are measured.
    """
    runner = Runner(tuned_kernels(), model.file.path, model.sizing)
    size = runner._llama.llama_state_get_size
    size.restype, size.argtypes = ctypes.c_size_t, [ctypes.c_void_p]
    scheduler, text = Scheduler(runner, model.sizing.limits), words(4000)
    lengths, sizes = (16, 64), {}
    for agents in (1, 32):
        for _ in range(agents):
            scheduler.add(Job(text + words(12), max(lengths)))
        for length in lengths:
            while not scheduler.running or any(job.read < 4012 + length for job in scheduler.running):
                chunks = scheduler.schedule()
                runner.decode(chunks)
                for chunk in chunks:
                    chunk.job.tokens += words(chunk.outputs)
                    scheduler.advance(chunk)
            sizes[agents, length] = size(runner._context)
        for job in list(scheduler.running):
            scheduler.remove(job)
    for length in lengths:
        one, many = sizes[1, length], sizes[32, length]
        print(
            f"replies of {length} tokens: {many / 1e6:.0f} MB against {one / 1e6:.0f} MB, {many / one:.2f}x"
        )


async def guessing(model):
    usual, speeds = model.sizing, {}
    for _ in range(3):
        for draft_batch in (usual.limits.draft_batch, 0):
            await model.close()
            model.sizing = replace(usual, limits=replace(usual.limits, draft_batch=draft_batch))
            await warm(model)
            for task, prompt in TASKS.items():
                speeds.setdefault((task, draft_batch > 0), []).append(await writing_speed(model, prompt))
    for task in TASKS:
        ratios = [on / off for on, off in zip(speeds[task, True], speeds[task, False], strict=True)]
        print(f"{task}: {statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})")


async def writing_speed(model, prompt):
    arrivals = []
    request = Request((Message("user", prompt),), max_tokens=48, temperature=0)
    reply = await model.generate(request, lambda _: arrivals.append(time.perf_counter()))
    return (reply.usage.generated_tokens - 1) / (arrivals[-1] - arrivals[0])


async def calls(model):
    text = "\n\n".join(PARAGRAPHS)
    await model.generate(Request((Message("user", text),), max_tokens=1), lambda _: None)
    for agents in (8, 32, 128):
        requests = [
            Request((Message("user", f"{text}\n\n{agents}.{n}"),), max_tokens=2) for n in range(agents)
        ]
        began = time.process_time()
        await asyncio.gather(*(model.generate(request, lambda _: None) for request in requests))
        client = time.process_time() - began
        prompts = [await model.tokens(request.messages) for request in requests]
        print(f"{agents} agents: {client / agents * 1e3:.2f} ms in smallfolk's process, ", end="")
        print(f"{scheduling(model, prompts) / agents * 1e3:.2f} ms in the scheduler")


class NoMemory:
    can_cut = True

    def copy(self, source, target, length):
        pass

    def cut(self, sequence, length):
        pass


def scheduling(model, prompts):
    """The scheduler's CPU time for these prompts and eight tokens after each, with no model behind it."""
    scheduler, began = Scheduler(NoMemory(), model.sizing.limits), time.process_time()
    for prompt in prompts:
        scheduler.add(Job(prompt, 8))
    while chunks := scheduler.schedule():
        for chunk in chunks:
            chunk.job.tokens += words(chunk.outputs)
            scheduler.advance(chunk)
            if len(chunk.job.tokens) == chunk.job.prompt_length + 8:
                scheduler.remove(chunk.job)
    return time.process_time() - began


async def sampling(model):
    runner = Runner(tuned_kernels(), model.file.path, model.sizing)
    prompt = runner.tokenizer.prompt(PARAGRAPHS[0])
    row = runner.decode([Chunk(Job(prompt, 1), 0, 0, prompt, 1)])[0][0]
    whole = runner._llama.llama_sampler_sample
    whole.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int32]
    logits, chance = runner.logits(row), np.random.default_rng(0)
    masks = {"no grammar": None, "within a string": 0.97, "between values": 0.002}
    for name, share in masks.items():
        allowed = share and chance.random(len(logits)) < share
        sampler = runner.new_sampler(Completion(prompt, 1, 0.7, 1, (), None, "", False, {}, ""))
        ours = min(timeit.repeat(partial(sampler.sample, logits, allowed), number=200)) / 200
        theirs = min(timeit.repeat(partial(whole, sampler._chain, runner._context, row), number=200)) / 200
        print(f"{name}: {ours * 1e6:.0f} µs against {theirs * 1e6:.0f} µs with no mask, {theirs / ours:.1f}x")


async def kernels(model):
    request = Request((Message("user", " ".join(PARAGRAPHS[:4])),), max_tokens=1)
    speeds = {}
    for _, engine in product(range(3), ("auto", "wheel")):
        await model.close()
        os.environ["SMALLFOLK_ENGINE"] = engine
        await warm(model)
        began, reply = time.perf_counter(), await model.generate(request, lambda _: None)
        reading = reply.usage.evaluated_tokens / (time.perf_counter() - began)
        speeds.setdefault(engine, []).append((reading, await writing_speed(model, "Tell a long story.")))
    for place, work in enumerate(("reads", "writes")):
        tuned, wheel = (statistics.median(pair[place] for pair in found) for found in speeds.values())
        print(f"{work} {tuned:.1f} tokens/s against {wheel:.1f}, {tuned / wheel:.2f}x")


async def main(measure, name):
    async with ModelPool() as pool:
        await measure(await pool.get(name))


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (cache, guessing, calls, sampling, kernels)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--model", default="smol")
    given = parser.parse_args()
    asyncio.run(main(measures[given.measure], given.model))
