"""Starting llama.cpp's server: from the xllamacpp wheel, or a `llama-server` on PATH."""

import json
import os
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
from smallfolk.settings import setting
from smallfolk.threads import in_thread

_Q8_0, _NGRAM_SIMPLE = 8, 6  # Values of llama.cpp's enums.


async def launch(name: str, path: Path, sizing: Sizing) -> tuple[Child, Server]:
    program = setting("llama_server") or (None if find_spec("xllamacpp") else "llama-server")
    if program and not shutil.which(program):
        raise ModelError(
            f"There is no engine to run {name}: {program} was not found. "
            "Install llama.cpp (in Termux: pkg install llama-cpp)."
        )
    child = Child(f"The engine for {name}")
    command = _program(program, path, sizing, child) if program else _tuned_wheel(path, sizing, child)
    # Threads that spin while they wait are faster with a core each, and much slower without.
    spin = "OMP_WAIT_POLICY" in os.environ or (
        not sizing.low_power and await _idle_cores() > sizing.threads - 0.7
    )
    return child, await serve(name, child, command, {} if spin else {"OMP_WAIT_POLICY": "passive"})


async def _idle_cores() -> float:
    if not find_spec("psutil"):
        return 0
    import psutil

    return sum(1 - busy / 100 for busy in await in_thread(psutil.cpu_percent, 0.1, percpu=True))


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
        "n_parallel": sizing.slots,
        "n_ctx": sizing.capacity,
        "n_batch": sizing.batch,
        "n_ubatch": min(512, sizing.batch),
        "n_threads_http": sizing.slots + 16,
        "kv_unified": True,
        # The scheduler decides what is kept. The server's own cache would clear slots behind its back.
        "cache_ram_mib": 0,
        "cache_idle_slots": False,
        "slot_save_path": f"{child.scratch}{os.sep}",
        "warmup": False,
    }
    if sizing.low_power:
        settings |= {"cache_type_k": _Q8_0, "cache_type_v": _Q8_0}
    if sizing.speculate:
        settings |= {
            "speculative.types": [_NGRAM_SIMPLE],
            "speculative.ngram_simple.size_n": 4,
            "speculative.ngram_simple.size_m": 8,
        }
    return wheel_command(path, child, settings)


def _program(program: str, path: Path, sizing: Sizing, child: Child) -> list[str]:
    flags = {
        "--model": path,
        "--host": "127.0.0.1",
        "--port": child.port,
        "--threads": sizing.threads,
        "--parallel": sizing.slots,
        "--ctx-size": sizing.capacity,
        "--batch-size": sizing.batch,
        "--threads-http": sizing.slots + 16,
        "--cache-ram": 0,
        "--slot-save-path": child.scratch,
        **({"--cache-type-k": "q8_0", "--cache-type-v": "q8_0"} if sizing.low_power else {}),
    }
    switches = ["--kv-unified", "--jinja", "--no-webui", "--no-warmup", "--offline"]
    return [program, *(str(word) for pair in flags.items() for word in pair), *switches]
