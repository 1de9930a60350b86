"""A server in a child process, which dies with this one even on kill -9."""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import httpx
from filelock import FileLock

from smallfolk.errors import ModelError, StoreError
from smallfolk.settings import folder

START_SECONDS = 900
# llama.cpp's server closes a connection after a stream without saying so, which would look like a crash.
NO_REUSE = httpx.Limits(max_connections=None, max_keepalive_connections=0)
OWN_GROUP: dict[str, Any]
"""Options for a child that Ctrl-C must not reach, as the run has to be stored before its model goes."""
if sys.platform == "win32":
    OWN_GROUP = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    OWN_GROUP = {"process_group": 0}


class Child:
    """Make one, build the command from its `port` and `scratch`, then `start` it."""

    def __init__(self, name: str) -> None:
        self.name = name
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port: int = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        try:
            _sweep(folder("scratch"))
            self.scratch = Path(tempfile.mkdtemp(dir=folder("scratch")))
            """A private folder that goes when the child does."""
            self._in_use = FileLock(self.scratch / "lock", thread_local=False)
            self._in_use.acquire()
        except OSError as error:
            raise StoreError(f"Cannot write to {folder('scratch')}: {error.strerror}.") from error
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    async def start(self, command: Sequence[str], env: Mapping[str, str], *, ready: str = "/health") -> None:
        """Start it with these additions to the environment, and wait until `ready` answers 200."""
        try:
            with (self.scratch / "log").open("wb") as log:
                self._process = subprocess.Popen(
                    tethered(command, self.scratch),
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    env={**os.environ, **env},
                    **OWN_GROUP,
                )
            await self._until_ready(ready)
        except BaseException as error:
            self.stop()
            if isinstance(error, OSError):
                raise ModelError(f"Cannot start {self.name}: {error.strerror}.") from error
            raise

    def last_words(self) -> str:
        with (self.scratch / "log").open("rb") as log:
            return last_words(log)

    def stop(self) -> None:
        self._in_use.release()  # First: Windows cannot delete a folder while a file in it is open.
        if self._process is not None and self._process.stdin is not None:
            self._process.stdin.close()
            self._process.wait()
        shutil.rmtree(self.scratch, ignore_errors=True)

    async def _until_ready(self, path: str) -> None:
        deadline = time.monotonic() + START_SECONDS
        async with loopback_client(self.url) as client:
            while self.alive:
                if time.monotonic() > deadline:
                    raise ModelError(f"{self.name} was not ready in {START_SECONDS} s: {self.last_words()}")
                try:
                    if (await client.get(path, timeout=5)).is_success:
                        return
                except httpx.TransportError:
                    pass
                await asyncio.sleep(0.03)
        raise ModelError(f"{self.name} stopped while it was starting: {self.last_words()}")


def tethered(command: Sequence[str], scratch: Path) -> list[str]:
    """The command, made to end when its standard input closes. Its scratch folder is then deleted."""
    return [sys.executable, "-I", "-S", str(Path(__file__).with_name("tether.py")), str(scratch), *command]


def last_words(log: IO[bytes]) -> str:
    """The lines of a child's log that most likely say why it stopped."""
    log.seek(max(0, log.seek(0, os.SEEK_END) - 8000))
    lines = log.read().decode(errors="replace").strip().splitlines()
    errors = [line.strip() for line in lines if "error" in line.lower() or "failed" in line.lower()]
    return " | ".join(errors[:2] or lines[-1:])[:400] or "it said nothing; memory may have run out"


def _sweep(scratches: Path) -> None:
    """Remove the folders that a power cut left behind. A new one may not be locked yet."""
    for scratch in scratches.iterdir():
        with suppress(OSError):  # A Timeout is one: the folder is in use.
            if time.time() - scratch.stat().st_mtime > 60:
                with FileLock(scratch / "lock", timeout=0):
                    pass  # Nobody takes an old folder's lock but to sweep it.
                shutil.rmtree(scratch)


def loopback_client(url: str, key: str = "") -> httpx.AsyncClient:
    """A client for our own child: no proxy, no time limit, and no certificates to load."""
    return httpx.AsyncClient(
        base_url=url,
        headers={"Authorization": f"Bearer {key}"} if key else {},
        timeout=None,
        trust_env=False,
        verify=False,
        limits=NO_REUSE,
    )
