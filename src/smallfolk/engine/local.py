"""A model file, run by a child process that starts on first use."""

import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.util import find_spec

from smallfolk.engine.backend import Backend, EngineGone
from smallfolk.engine.build import tune
from smallfolk.engine.launch import launch
from smallfolk.engine.model import LlamaModel
from smallfolk.engine.process import EngineProcess
from smallfolk.engine.sizing import Sizing, size_engine
from smallfolk.engine.wire import Load
from smallfolk.errors import ModelError
from smallfolk.events import Listener
from smallfolk.models import libllama
from smallfolk.models.child import Child
from smallfolk.models.hardware import Hardware, tuned_kernels
from smallfolk.models.info import ModelInfo
from smallfolk.models.locate import ModelFile
from smallfolk.settings import setting
from smallfolk.threads import in_thread


def has_own_engine() -> bool:
    """Otherwise a llama-server runs in its place."""
    return not setting("llama_server") and bool(find_spec("llguidance") and libllama.wheel_library())


class LocalModel(LlamaModel):
    def __init__(
        self,
        file: ModelFile,
        info: ModelInfo,
        hardware: Hardware,
        listener: Listener,
        make_room: Callable[["LocalModel"], Awaitable[None]],
    ) -> None:
        super().__init__(file.name, listener, info.sampling | file.sampling)
        self.file, self.sizing = file, size_engine(info, hardware)
        self.own_engine = has_own_engine()
        self.loaded = False
        """It holds memory, or is about to."""
        self._template, self._control_tokens = info.chat_template, info.control_tokens
        self._make_room = make_room
        self._child: Child | EngineProcess | None = None

    async def window(self) -> int:
        return self.sizing.window

    def retire(self, run_id: str) -> None:
        if isinstance(self._backend, EngineProcess):
            self._backend.retire(run_id)

    async def close(self) -> None:
        child, self._child, self.loaded = self._child, None, False
        if isinstance(child, Child):
            child.stop()
        await super().close()

    async def _open(self) -> Backend:
        await in_thread(tune, self.listener)
        await self._make_room(self)
        self.loaded = True
        try:
            env = _huge_pages() | await _thread_settings(self.sizing)
            if not self.own_engine:
                self._child, server = await launch(self.name, self.file.path, self.sizing, env)
                return server
            self._child = engine = EngineProcess(self.name)
            await engine.start(Load(tuned_kernels(), self.file.path, self.sizing), self._template, env)
            return engine
        except BaseException as error:
            self.loaded = False
            if isinstance(error, ModelError) and (advice := self._advice()):
                raise ModelError(f"{error}{advice}") from error
            raise

    def _lost(self, error: EngineGone, *, for_good: bool) -> None:
        if for_good:
            why = self._child.last_words() if self._child else error
            raise ModelError(f"The engine for {self.name} keeps stopping: {why}{self._advice()}") from error
        self._notify(f"The engine for {self.name} stopped, and is being started again.")

    def _advice(self) -> str:
        if self.own_engine and tuned_kernels():
            return " (To try the wheel's kernels instead of the tuned ones, set SMALLFOLK_ENGINE=wheel.)"
        return ""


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
                load += 0 if "smallfolk.engine.worker" in process.cmdline() else process.cpu_percent()
        return load

    own_load()
    idle = sum(100 - busy for busy in psutil.cpu_percent(0.1, percpu=True))
    return (idle + own_load()) / 100
