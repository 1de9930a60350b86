"""The engines that `speed.py` compares. Each gives a `send(call)` that returns a `Usage`."""

import asyncio
import hashlib
import os
import secrets
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

import httpx
from harness import warm

from smallfolk.children.inside import run_program
from smallfolk.engine.launch import serve_wheel
from smallfolk.engine.model import LlamaModel
from smallfolk.engine.pool import ModelPool
from smallfolk.engine.server import LlamaServer
from smallfolk.models import libllama
from smallfolk.models.backends.own_server import OwnServer
from smallfolk.models.hardware import tuned_kernels
from smallfolk.models.protocol import Usage


def serve_on(kernels, settings):
    libllama.load(kernels)
    serve_wheel(settings)


class StockServer(LlamaModel):
    """The wheel's llama-server at its defaults, on the same file, threads and kernels."""

    def __init__(self, local, slots):
        super().__init__("stock", local.sampling)
        self._local, self._slots = local, slots

    async def window(self):
        return await self._local.window()

    async def _open(self):
        key, threads = secrets.token_hex(), self._local.sizing.threads
        server = OwnServer("The stock server", key=key)
        settings = {"model.path": str(self._local.file.path), "port": server.port}
        settings |= {"n_parallel": self._slots, "kv_unified": self._slots > 1}
        settings |= {"cpuparams.n_threads": threads, "cpuparams_batch.n_threads": threads}
        await server.start({"LLAMA_API_KEY": key}, serve_on, tuned_kernels(), settings)
        self._backend = LlamaServer(server)
        await self._backend.connect()


class Engines(AsyncExitStack):
    def __init__(self, model):
        super().__init__()
        self._model, self._ollama = model, None

    @asynccontextmanager
    async def fresh(self, way):
        os.environ["SMALLFOLK_ENGINE"] = "wheel" if way == "wheel" else "auto"
        async with ModelPool() as pool:
            local = await pool.get(self._model)
            if way == "ollama":
                yield await self._through_ollama(local)
                return
            stock = way.startswith("stock")
            model = StockServer(local, slots=int(way.removeprefix("stock-"))) if stock else local

            async def send(call):
                # A server needs a request for each branch of a choice, so it gets the grammar alone.
                request = replace(call.request, options=()) if stock else call.request
                return (await model.generate(request, lambda _: None)).usage

            try:
                await warm(model)
                yield send
            finally:
                await model.close()

    async def _through_ollama(self, local):
        """Ollama at its defaults. It gets the very same prompt, and is spared the grammar."""
        self._ollama = self._ollama or await self._start_ollama(local.file.path)

        async def generate(prompt, **options):
            options |= local.sampling | {"num_thread": local.sizing.threads}
            body = {"model": "bench", "prompt": prompt, "raw": True, "stream": False, "keep_alive": -1}
            answer = (
                await self._ollama.post("/api/generate", json=body | {"options": options})
            ).raise_for_status()
            return Usage(1, generated_tokens=answer.json().get("eval_count", 0))

        async def send(call):
            request = call.request
            sampling = {"temperature": request.temperature, "seed": request.seed % 2**31}
            return await generate(call.prompt, num_predict=request.max_tokens, **sampling)

        await generate("Hi.", num_predict=2)  # It has one slot, so this also empties its cache.
        return send

    async def _start_ollama(self, path):
        folder, server = self.enter_context(tempfile.TemporaryDirectory()), OwnServer("Ollama")
        env = {"HOME": folder, "OLLAMA_MODELS": folder, "OLLAMA_HOST": server.url, "OLLAMA_NO_CLOUD": "1"}
        await server.start(env, run_program, ["ollama", "serve"], ready="/api/version")
        self.push_async_callback(server.close)
        client = httpx.AsyncClient(base_url=server.url, timeout=None, trust_env=False)
        await self.enter_async_context(client)
        data = await asyncio.to_thread(path.read_bytes)
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        (await client.post(f"/api/blobs/{digest}", content=data)).raise_for_status()
        model = {"model": "bench", "files": {"model.gguf": digest}, "stream": False}
        (await client.post("/api/create", json=model)).raise_for_status()
        return client
