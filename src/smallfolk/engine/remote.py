"""`llama:URL`: a llama-server that someone else started."""

import os

import httpx

from smallfolk.certificates import certificates
from smallfolk.engine.backend import Backend, EngineGone
from smallfolk.engine.model import LlamaModel
from smallfolk.engine.server import Server
from smallfolk.errors import UsageError
from smallfolk.events import Listener
from smallfolk.models.backends.server import DEFAULT_TIMEOUT, parse_address
from smallfolk.models.child import NO_REUSE
from smallfolk.settings import number_setting


class RemoteLlama(LlamaModel):
    def __init__(self, address: str, listener: Listener) -> None:
        url = parse_address("the llama-server", address if "://" in address else f"http://{address}")
        if url.userinfo or url.query:
            raise UsageError("An address is stored with the run, so put the server's key in LLAMA_API_KEY.")
        self._url = str(url).rstrip("/").removesuffix("/v1")
        super().__init__(f"llama:{self._url}", listener, {})
        self._window = 0

    async def window(self) -> int:
        async def read(_: Backend) -> int:
            return self._window

        return await self._using(read)

    async def _open(self) -> Server:
        key = os.environ.get("LLAMA_API_KEY", "").strip()
        if not (key.isascii() and key.isprintable()):
            raise UsageError("LLAMA_API_KEY holds characters that no key has. Set it again.")
        client = httpx.AsyncClient(
            base_url=self._url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(number_setting("timeout") or DEFAULT_TIMEOUT, connect=10),
            limits=NO_REUSE,
            verify=certificates(),
            # A proxy is for the internet; prompts for a plain-HTTP server nearby must not go through it.
            trust_env=self._url.startswith("https"),
        )
        server = Server(self.name, client)
        try:
            await server.connect()
        except BaseException:
            await server.close()
            raise
        found = server.properties
        self._control_tokens = [found[name] for name in ("bos_token", "eos_token") if found.get(name)]
        self._window = server.window
        return server

    def _lost(self, error: EngineGone, *, for_good: bool) -> None:
        if for_good:
            raise error
        self._notify(f"The connection to {self.name} was lost, and is being made again.")
