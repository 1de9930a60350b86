"""Starting a llama-server, where our own engine cannot run: from the xllamacpp wheel, or from PATH."""

import json
import secrets
import shutil
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from smallfolk.engine.server import Server
from smallfolk.engine.sizing import Sizing
from smallfolk.errors import ModelError
from smallfolk.models.child import Child, loopback_client
from smallfolk.models.libllama import TYPE_Q8_0
from smallfolk.settings import number_setting, setting

SLOTS = 4
"""A server holds a copy of a shared prefix for each slot, so more of them are slower."""


async def launch(name: str, path: Path, sizing: Sizing, env: Mapping[str, str]) -> tuple[Child, Server]:
    program = setting("llama_server") or (None if find_spec("xllamacpp") else "llama-server")
    if program and not shutil.which(program):
        raise ModelError(
            f"There is no engine to run {name}: {program} was not found. "
            "Install llama.cpp (in Termux: pkg install llama-cpp)."
        )
    child = Child(f"The engine for {name}")
    command = _program(program, path, sizing, child) if program else _tuned_wheel(path, sizing, child)
    server = await serve(name, child, command, env)
    server.capacity = sizing.limits.capacity
    return child, server


async def serve(name: str, child: Child, command: list[str], env: Mapping[str, str]) -> Server:
    # In the environment, because other users of the machine can read a command line.
    key = secrets.token_urlsafe(24)
    await child.start(command, {**env, "LLAMA_API_KEY": key})
    server = Server(name, loopback_client(child.url, key))
    try:
        await server.connect()
    except BaseException:
        child.stop()
        await server.close()
        raise
    return server


def wheel_command(path: Path, child: Child, settings: Mapping[str, object]) -> list[str]:
    """The wheel's server on the child's port, with llama.cpp's defaults but for `settings`."""
    ours = {"model.path": str(path), "hostnames": ["127.0.0.1"], "port": child.port, "verbosity": 1}
    closed = {"ui": False, "cors_origins": child.url, "offline": True}
    return [
        sys.executable,
        "-P",
        str(Path(__file__).with_name("host.py")),
        json.dumps({**ours, **closed, **settings}),
    ]


def _tuned_wheel(path: Path, sizing: Sizing, child: Child) -> list[str]:
    settings: dict[str, object] = {
        "cpuparams.n_threads": sizing.threads,
        "cpuparams_batch.n_threads": sizing.threads,
        "n_parallel": number_setting("slots") or SLOTS,
        "n_ctx": sizing.limits.capacity,
        "n_batch": sizing.limits.batch,
        "kv_unified": True,
        "cache_ram_mib": _cache_megabytes(sizing),
        "warmup": False,
    }
    if sizing.cache_in_8_bits:
        settings |= {"cache_type_k": TYPE_Q8_0, "cache_type_v": TYPE_Q8_0}
    return wheel_command(path, child, settings)


def _program(program: str, path: Path, sizing: Sizing, child: Child) -> list[str]:
    flags = {
        "--model": path,
        "--host": "127.0.0.1",
        "--port": child.port,
        "--threads": sizing.threads,
        "--parallel": number_setting("slots") or SLOTS,
        "--ctx-size": sizing.limits.capacity,
        "--batch-size": sizing.limits.batch,
        "--cache-ram": _cache_megabytes(sizing),
        **({"--cache-type-k": "q8_0", "--cache-type-v": "q8_0"} if sizing.cache_in_8_bits else {}),
    }
    switches = ["--kv-unified", "--jinja", "--no-webui", "--no-warmup", "--offline"]
    return [program, *(str(word) for pair in flags.items() for word in pair), *switches]


def _cache_megabytes(sizing: Sizing) -> int:
    """Memory for the prompts that have lost their slot. The server's own default is 8 GB."""
    return 0 if sizing.low_power else 1024
