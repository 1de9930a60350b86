"""`llama:URL`: a llama-server that someone else started."""

import os

from smallfolk.engine.model import LlamaModel
from smallfolk.engine.server import LlamaServer
from smallfolk.errors import UsageError
from smallfolk.models.backends.server import Server, parse_address

TITLE, KEY = "The llama-server", "LLAMA_API_KEY"


class RemoteLlama(LlamaModel):
    def __init__(self, address: str) -> None:
        url = parse_address(TITLE, address if "://" in address else f"http://{address}")
        if url.userinfo or url.query:
            raise UsageError(f"An address is stored with the run, so put the server's key in {KEY}.")
        self._url = str(url).rstrip("/").removesuffix("/v1")
        super().__init__(f"llama:{self._url}", {})
        self._window = 0

    async def window(self) -> int:
        async with self._using():
            return self._window

    async def _open(self) -> None:
        server = Server(TITLE, self._url, key=os.environ.get(KEY, ""), variable=KEY, advice="Start it.")
        self._backend = backend = LlamaServer(server)
        await backend.connect()
        found = backend.properties
        self._control_tokens = [found[name] for name in ("bos_token", "eos_token") if found.get(name)]
        self._window = backend.window
