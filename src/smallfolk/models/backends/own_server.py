"""A model server that smallfolk starts, on loopback, and that dies with this process."""

import asyncio
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from smallfolk.children import Child
from smallfolk.errors import ModelError
from smallfolk.models.backends.server import Server
from smallfolk.models.protocol import PassingError
from smallfolk.threads import in_thread

START_SECONDS = 900


class OwnServer(Server):
    """Make one, and then `start` a function that listens on its `port`."""

    def __init__(self, title: str, path: str = "", *, key: str = "", fatal: str = "") -> None:
        """`fatal` is what it logs, before the cause, if it can no longer generate and yet keeps running."""
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port: int = probe.getsockname()[1]
        super().__init__(title, f"http://127.0.0.1:{self.port}{path}", key=key)
        self._fatal, self._cause, self._ready = fatal, "", False

    def __str__(self) -> str:
        return self.title

    async def start(
        self,
        env: Mapping[str, str],
        function: Callable[..., object],
        *arguments: object,
        ready: str = "/health",
    ) -> None:
        """Returns once the route `ready` answers."""
        self.child, deadline = Child("server", env, self._hear), time.monotonic() + START_SECONDS
        try:
            self.child.start(function, *arguments)
            while self.child.alive and not self._cause and time.monotonic() < deadline:
                with suppress(ModelError, TimeoutError):
                    async with asyncio.timeout(5):
                        [line async for line in self.lines(ready)]
                    self.alive = self._ready = not self._cause
                    if self._ready:
                        return
                await asyncio.sleep(0.03)
            raise ModelError(f"{self} did not start: {self._why()}.")
        except BaseException:
            await self.close()
            raise

    async def close(self) -> None:
        self.alive = False
        await in_thread(self.child.stop)
        await super().close()

    def dropped(self) -> ModelError:
        self.alive = False
        return PassingError(f"{self} stopped: {self._why()}." if self._ready else f"{self} is starting.")

    def _unreachable(self, error: Exception) -> ModelError:
        return self.dropped()

    def _why(self) -> str:
        return (self._cause or self.child.last_words()).rstrip(".")

    def _hear(self, line: str) -> None:
        if self._fatal and self._fatal in line:
            self.alive, self._cause = False, line.partition(self._fatal)[2].strip()[:400]
