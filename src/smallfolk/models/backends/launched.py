"""MLX and transformers, through their own servers, which are started here and die with this process."""

import asyncio
import os
import re
import shutil
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from smallfolk import settings
from smallfolk.children.inside import run_program
from smallfolk.errors import ModelError, UsageError
from smallfolk.models import news
from smallfolk.models.backends.openai import OpenAIModel
from smallfolk.models.backends.own_server import OwnServer
from smallfolk.models.backends.served import DEFAULT_WINDOW
from smallfolk.models.backends.server import Refusal
from smallfolk.models.checkpoint import read_json
from smallfolk.models.files import REPOSITORY
from smallfolk.models.protocol import Capabilities
from smallfolk.models.sources import snapshot
from smallfolk.threads import in_thread

# We download the model, so the server has no need of the network, whatever a request names.
ENVIRONMENT = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}


@dataclass(frozen=True)
class Launcher:
    program: str
    arguments: tuple[str, ...]
    """The model's folder follows these."""
    install: str
    left_out: frozenset[str]
    """Fields of a request that its server is better off without."""
    fatal: str = ""
    """See `OwnServer`."""


LAUNCHERS = {
    "mlx": Launcher(
        "mlx_lm.server",
        ("--allowed-origins", "http://none.invalid", "--model"),  # By default, any web page may use it.
        '`uv tool install mlx-lm` on Apple Silicon, or `uv tool install "mlx-lm[cpu]"` on Linux',
        frozenset({"model", "response_format", "seed"}),  # A seed turns its batching off.
        fatal="generation thread died: ",
    ),
    "transformers": Launcher(
        "transformers",
        ("serve",),
        '`uv tool install "transformers[serving]" --with torch`',
        frozenset({"model", "response_format"}),
    ),
}


class LaunchedModel(OpenAIModel):
    capabilities = Capabilities()

    def __init__(self, backend: str, source: str) -> None:
        """`source` is a repository on the hub, or a folder."""
        super().__init__(source, "http://127.0.0.1", "")
        folder = Path(os.path.expanduser(source))  # noqa: PTH111  Path's own raises for an unknown user.
        self._folder = folder.absolute() if os.path.isdir(folder) else None  # noqa: PTH112
        if not self._folder and not re.fullmatch(REPOSITORY, source):
            raise UsageError(
                f'"{backend}:" takes OWNER/REPO or a model\'s folder, and what follows it is neither.'
            )
        self.name, self._launcher = f"{backend}:{self._folder or source}", LAUNCHERS[backend]
        self._left_out = {*self._launcher.left_out, "logprobs", "reasoning_effort"}
        self._may_cut = self._server.alive = False
        self._starting = asyncio.Lock()

    async def window(self) -> int:
        async with self._starting:
            if not self._server.alive:
                await self.close()
                await self._start()
        return self._window

    async def _start(self) -> None:
        launcher = self._launcher
        search = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
        if not (program := shutil.which(launcher.program, path=search)):
            raise ModelError(
                f"{self.name} needs the program {launcher.program}, which is not on PATH. "
                f"Install it with {launcher.install}."
            )
        folder = self._folder or await in_thread(snapshot, self._model, news.LISTENER.get())
        config = read_json(folder / "config.json")
        wanted = settings.number_setting("window") or DEFAULT_WINDOW
        self._window = min(wanted, config.get("text_config", config).get("max_position_embeddings") or wanted)
        server = OwnServer(f"The server for {self.name}", "/v1", fatal=launcher.fatal)
        address = ("--host", "127.0.0.1", "--port", str(server.port))
        await server.start(ENVIRONMENT, run_program, [program, *launcher.arguments, str(folder), *address])
        self._server = server

    def _not_found(self, refusal: Refusal) -> ModelError:
        return refusal
