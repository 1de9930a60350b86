"""Starting a llama-server, where our own engine cannot run: from the xllamacpp wheel, or from PATH."""

import os
import secrets
import shutil
import threading
from collections.abc import Mapping
from functools import reduce
from importlib.util import find_spec
from pathlib import Path

from smallfolk.children.inside import run_program
from smallfolk.engine.server import LlamaServer
from smallfolk.engine.sizing import Sizing
from smallfolk.errors import ModelError
from smallfolk.models.backends.own_server import OwnServer
from smallfolk.models.libllama import TYPE_Q8_0
from smallfolk.settings import number_setting, setting

SLOTS = 4
"""A server holds a copy of a shared prefix for each slot, so more of them are slower."""
SWITCHES = ("--host", "127.0.0.1", "--kv-unified", "--jinja", "--no-webui", "--no-warmup", "--offline")


async def launch(name: str, path: Path, sizing: Sizing, env: Mapping[str, str]) -> LlamaServer:
    program = setting("llama_server") or (None if find_spec("xllamacpp") else "llama-server")
    if program and not shutil.which(program):
        raise ModelError(
            f"There is no engine to run {name}: {program} was not found. "
            "Install llama.cpp (in Termux: pkg install llama-cpp)."
        )
    key = secrets.token_urlsafe(24)
    server = OwnServer(f"The engine for {name}", key=key)
    server.timeout = 86_400  # A phone may read one prompt for longer than a remote server is given.
    # Each by its flag, and by its name in the wheel.
    values = {
        ("--model", "model.path"): str(path),
        ("--port", "port"): server.port,
        ("--threads", "cpuparams.n_threads"): sizing.threads,
        ("--threads-batch", "cpuparams_batch.n_threads"): sizing.threads,
        ("--parallel", "n_parallel"): number_setting("slots") or SLOTS,
        ("--ctx-size", "n_ctx"): sizing.limits.capacity,
        ("--batch-size", "n_batch"): sizing.limits.batch,
        ("--cache-ram", "cache_ram_mib"): 0
        if sizing.low_power
        else 1024,  # For prompts that lost their slot.
    }
    if sizing.cache_in_8_bits:
        values |= {(f"--cache-type-{x}", f"cache_type_{x}"): "q8_0" if program else TYPE_Q8_0 for x in "kv"}
    env = {**env, "LLAMA_API_KEY": key}  # Other users of the machine can read a command line.
    if program:
        flags = [str(word) for (flag, _), value in values.items() for word in (flag, value)]
        await server.start(env, run_program, [program, *flags, *SWITCHES])
    else:
        named = {field: value for (_, field), value in values.items()}
        await server.start(env, serve_wheel, named | {"kv_unified": True, "warmup": False})
    launched = LlamaServer(server, sizing.limits.capacity)
    launched.has_llguidance = not program
    return launched


def serve_wheel(settings: Mapping[str, object]) -> None:
    """In a child: the wheel's server, closed to others, with llama.cpp's defaults but for `settings`."""
    import xllamacpp

    params = xllamacpp.CommonParams()
    closed = {"hostnames": ["127.0.0.1"], "api_keys": [os.environ["LLAMA_API_KEY"]], "ui": False}
    closed |= {"cors_origins": f"http://127.0.0.1:{settings['port']}", "offline": True, "verbosity": 1}
    for path, value in {**closed, **settings}.items():
        *parents, name = path.split(".")
        setattr(reduce(getattr, parents, params), name, value)
    _server = xllamacpp.Server(params)
    threading.Event().wait()
