"""A model file, run by a child process that starts on first use."""

import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.util import find_spec

from smallfolk.engine.build import has_own_engine, tune
from smallfolk.engine.launch import launch
from smallfolk.engine.model import LlamaModel
from smallfolk.engine.process import ROLE, EngineProcess
from smallfolk.engine.sizing import Sizing, size_engine
from smallfolk.models import news
from smallfolk.models.hardware import Hardware
from smallfolk.models.locate import ModelFile
from smallfolk.threads import in_thread


class LocalModel(LlamaModel):
    def __init__(
        self, file: ModelFile, hardware: Hardware, make_room: Callable[["LocalModel"], Awaitable[None]]
    ) -> None:
        super().__init__(file.name, file.info.sampling | file.sampling)
        self.file, self.sizing = file, size_engine(file.info, hardware)
        self.own_engine = has_own_engine()
        self.loaded = False
        """It holds memory, or is about to."""
        self._control_tokens, self._make_room = file.info.control_tokens, make_room

    async def window(self) -> int:
        return self.sizing.window

    def retire(self, run_id: str) -> None:
        if isinstance(self._backend, EngineProcess):
            self._backend.retire(run_id)

    async def close(self) -> None:
        self.loaded = False
        await super().close()

    async def _open(self) -> None:
        await in_thread(tune, news.LISTENER.get())
        await self._make_room(self)
        self.loaded = True
        env = _huge_pages() | await _thread_settings(self.sizing)
        if self.own_engine:
            self._backend = engine = EngineProcess(self.name, env)
            await engine.start(self.file.path, self.sizing, self.file.info.chat_template)
        else:
            self._backend = server = await launch(self.name, self.file.path, self.sizing, env)
            await server.connect()


def _huge_pages() -> dict[str, str]:
    """Attention strides through the whole cache, which is faster in huge pages. Only glibc reads this."""
    return {"GLIBC_TUNABLES": os.environ.get("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")}


async def _thread_settings(sizing: Sizing) -> dict[str, str]:
    """Threads that spin while they wait are faster with a core each, and much slower without."""
    if "OMP_WAIT_POLICY" in os.environ:
        return {}
    if not sizing.low_power and await in_thread(_cores_left_to_us) > sizing.threads - 0.7:
        return {}
    return {"OMP_WAIT_POLICY": "passive"}


def _cores_left_to_us() -> float:
    """Those that other programs leave idle. Our own loading of indexes and helpers will soon be over."""
    if not find_spec("psutil"):
        return 0
    import psutil

    ours = [psutil.Process(), *psutil.Process().children(recursive=True)]

    def own_load() -> float:
        """Since the last call. An engine is not counted, since it may go on working."""
        load = 0.0
        for process in ours:
            with suppress(psutil.Error):
                load += 0 if ROLE in process.cmdline() else process.cpu_percent()
        return load

    own_load()
    idle = sum(100 - busy for busy in psutil.cpu_percent(0.1, percpu=True))
    return (idle + own_load()) / 100
