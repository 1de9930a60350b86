"""A model file, run by an engine of our own that starts on first use."""

from collections.abc import Awaitable, Callable

from smallfolk.engine.dispatch import Dispatcher
from smallfolk.engine.launch import launch
from smallfolk.engine.model import LlamaModel
from smallfolk.engine.scheduler import Scheduler
from smallfolk.engine.server import ServerGone
from smallfolk.engine.sizing import size_engine
from smallfolk.errors import ModelError
from smallfolk.events import Listener
from smallfolk.models.child import Child
from smallfolk.models.hardware import Hardware
from smallfolk.models.info import ModelInfo
from smallfolk.models.locate import ModelFile


class LocalModel(LlamaModel):
    def __init__(
        self,
        file: ModelFile,
        info: ModelInfo,
        hardware: Hardware,
        listener: Listener,
        make_room: Callable[["LocalModel"], Awaitable[None]],
    ) -> None:
        super().__init__(file.name, listener, file.sampling)
        self.file, self.sizing = file, size_engine(info, hardware)
        self.loaded = False
        """It holds memory, or is about to."""
        self._can_cut, self._control_tokens, self._make_room = info.can_cut, info.control_tokens, make_room
        self._child: Child | None = None

    async def window(self) -> int:
        return self.sizing.window

    async def close(self) -> None:
        child, self._child, self.loaded = self._child, None, False
        if child:
            child.stop()
        await super().close()

    async def _open(self) -> Dispatcher:
        await self._make_room(self)
        self.loaded, sizing = True, self.sizing
        try:
            self._child, server = await launch(self.name, self.file.path, sizing)
        except BaseException:
            self.loaded = False
            raise
        scheduler = Scheduler(sizing.slots, sizing.capacity, sizing.file_capacity, self._can_cut)
        return Dispatcher(server, scheduler, self._child.scratch, self._notify)

    def _lost(self, error: ServerGone, *, for_good: bool) -> None:
        if for_good:
            why = self._child.last_words() if self._child else error
            raise ModelError(f"The engine for {self.name} keeps stopping: {why}") from error
        self._notify(f"The engine for {self.name} stopped, and is being started again.")
