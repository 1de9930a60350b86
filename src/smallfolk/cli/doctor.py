"""`smallfolk doctor`: what this machine has, how fast it runs a model, and what would be faster."""

import asyncio
import os
import platform
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated, NamedTuple

from cyclopts import Parameter

from smallfolk.cli.console import print_json
from smallfolk.engine.build import has_own_engine, why_not_tuned
from smallfolk.engine.pool import ModelPool
from smallfolk.events import Listener, progress
from smallfolk.models import catalogue, hardware
from smallfolk.models.hardware import EngineBuild, Hardware, tuned_kernels
from smallfolk.models.protocol import Message, Model, Request
from smallfolk.settings import default_model, home, number_setting
from smallfolk.terminal.view import TerminalView
from smallfolk.text.inert import for_terminal

WHEELS = "https://xorbitsai.github.io/xllamacpp/whl"
WHEEL_FOR = {"NVIDIA": "cu128", "AMD": "vulkan", "Intel": "vulkan"}
FAST_INSTRUCTIONS = {"AVX-512": "AVX512", "AVX-VNNI": "AVX_VNNI", "DOTPROD": "DOTPROD", "I8MM": "MATMUL_INT8"}
"""Instruction sets that speed a model up, with llama.cpp's name for each."""
AGENTS = 4
TOKENS = 24
PASSAGE = "The keeper climbed the stairs each evening, trimmed the lamp, and wrote the weather in a book. "
TASK = "Write a long story about a lighthouse keeper."


class Timing(NamedTuple):
    start: float
    first_token: float
    end: float
    read: int
    written: int


def doctor(
    *,
    model: str | None = None,
    quality: Annotated[bool, Parameter(negative=())] = False,
    json: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Show the hardware and the model, measure its speed, and say what would be faster.

    Parameters
    ----------
    model
        The model to measure, which is downloaded if need be. By default, the one that runs use.
    quality
        Instead, try the model on small tasks for a few minutes, and say what it is good for.
    json
        Print one object.
    """
    if quality:
        from smallfolk.cli.quality import report

        report(model, as_json=json)
        return

    def show(label: str, text: str) -> None:
        if not json:
            print(f"{label:<18}{for_terminal(text)}", flush=True)

    machine = hardware.detect()
    show("Cores", str(machine.cores))
    show("Instruction sets", " ".join(machine.instruction_sets) or "unknown")
    show("Memory", f"{machine.memory_free / 1e9:.1f} GB free of {machine.memory_total / 1e9:.1f} GB")
    show("GPU", machine.gpu or "none that the engine can use")
    show("Home", str(home()))
    busy = hasattr(os, "getloadavg") and os.getloadavg()[0] > 0.75 * (os.cpu_count() or 1)
    with TerminalView() as listener:
        name, speed = asyncio.run(_measure(model or default_model(), listener))
    build = hardware.engine_build(hardware.tuned_kernels())  # A first run may just have tuned it.
    show("Engine", engine := _engine(build))
    show("Model", name)
    show("Reads", f"{speed['reading']:.0f} tokens/s")
    show(
        "Writes",
        f"{speed['writing']:.0f} tokens/s alone; {speed['together']:.0f} for {AGENTS} agents at once",
    )
    advice = list(what_would_be_faster(machine, build, hardware.gpu_vendors(), name))
    if busy:
        advice.insert(0, "Other programs were keeping the processor busy. Close them, and measure again.")
    for number, line in enumerate(advice):
        show("" if number else "Faster", line)
    if json:
        facts = {"hardware": asdict(machine), "engine": engine, "model": name}
        print_json(facts | {"tokens_per_second": speed, "advice": advice})


def _engine(build: EngineBuild | None) -> str:
    if not has_own_engine():
        return "a llama-server"
    state = f"for {' '.join(build.features)}" if build else "which does not load"
    if tuned_kernels():
        return f"llama.cpp tuned here, {state}"
    why = why_not_tuned() or "no local model has run yet"
    return f"llama.cpp from the wheel, {state}. It is not tuned, since {why}."


async def _measure(name: str, listener: Listener) -> tuple[str, dict[str, float]]:
    async with ModelPool() as pool:
        model = await pool.get(name, listener)
        job = f"Measuring {model.name}"
        listener(progress(job, 0, 3))
        await _timed(model, TASK, 1)  # Loading is not timed.
        listener(progress(job, 1, 3))
        # The clock's digits come first, so that no cache has this prompt.
        alone = await _timed(model, f"{time.time_ns() % 9973}. {PASSAGE * 8}{TASK}", TOKENS)
        listener(progress(job, 2, 3))
        several = await asyncio.gather(*(_timed(model, TASK, TOKENS, seed) for seed in range(AGENTS)))
        listener(progress(job, 3, 3))
    reading = alone.read / (alone.first_token - alone.start)
    return model.name, {"reading": reading, "writing": _writing([alone]), "together": _writing(several)}


async def _timed(model: Model, prompt: str, tokens: int, seed: int = 0) -> Timing:
    start, arrivals = time.perf_counter(), list[float]()
    request = Request((Message("user", prompt),), max_tokens=tokens, seed=seed, agent="doctor")
    usage = (await model.generate(request, lambda _: arrivals.append(time.perf_counter()))).usage
    end = time.perf_counter()
    return Timing(start, min(arrivals, default=end), end, usage.evaluated_tokens, usage.generated_tokens)


def _writing(replies: list[Timing]) -> float:
    """Tokens a second, from the first token of any reply to the last of all."""
    seconds = max(reply.end for reply in replies) - min(reply.first_token for reply in replies)
    return sum(max(0, reply.written - 1) for reply in replies) / max(seconds, 1e-6)


def what_would_be_faster(
    machine: Hardware, build: EngineBuild | None, gpu_vendors: list[str], model: str
) -> Iterator[str]:
    can_build = sys.platform not in ("win32", "android")
    if not machine.gpu and gpu_vendors and build:
        yield (
            f"The engine cannot use your {gpu_vendors[0]} GPU. Install the wheel that can, then run "
            f'`smallfolk models pull auto`: uv pip install --python "{sys.executable}" --reinstall --no-deps '
            f"xllamacpp --index-url {WHEELS}/{WHEEL_FOR[gpu_vendors[0]]} (from a clone, then use "
            "`uv run --no-sync`)."
            + (" Or, with CUDA's or Vulkan's tools, run `smallfolk engine build`." if can_build else "")
        )
    elif not machine.gpu:
        yield "A GPU or Apple Silicon; or a server on another machine, with --model llama:URL or ollama:NAME."
    if sys.platform == "darwin" and "ARM64" in platform.version() and not machine.apple_silicon:
        yield "This Python is built for Intel, and runs through Rosetta. One built for arm64 uses the GPU."
    if build and not machine.gpu and (unused := _unused_instructions(machine, build)):
        how = (
            "Run `smallfolk engine build`" if can_build else "Build llama.cpp, and set SMALLFOLK_LLAMA_SERVER"
        )
        yield f"This processor has {' and '.join(unused)}, which the engine does not use. {how}."
    if (threads := number_setting("threads")) and threads != machine.cores:
        yield f"SMALLFOLK_THREADS is {threads}, and there are {machine.cores} cores. Unset it."
    if machine.memory_free < catalogue.ENOUGH_FREE:
        yield "Memory is short, so the engine keeps less in its cache. Close other programs."
    if (entry := catalogue.find(model)) and (
        smaller := [other for other in catalogue.entries() if other.parameters <= entry.parameters / 2]
    ):
        best = max(smaller, key=lambda other: (other.parameters, other.gigabytes))
        yield f"A smaller model, which is less able: --model {best.name}."


def _unused_instructions(machine: Hardware, build: EngineBuild) -> list[str]:
    return [
        name
        for name, feature in FAST_INSTRUCTIONS.items()
        if name in machine.instruction_sets and feature not in build.features
    ]
