"""Models by name, loaded on demand and kept within a memory budget."""

import asyncio
from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from smallfolk.errors import UsageError, with_remedy
from smallfolk.events import Listener, ignore
from smallfolk.models import news
from smallfolk.models.protocol import Model
from smallfolk.settings import number_setting
from smallfolk.threads import in_thread, on_this_loop

if TYPE_CHECKING:
    from smallfolk.engine.local import LocalModel


class ModelPool:
    """Use it with `async with`. Runs that are given one pool share its engines and their caches."""

    def __init__(self) -> None:
        self._models: dict[str, Model] = {}
        self._finding: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._engines: list[LocalModel] = []
        """Those that were loaded longest ago come first."""
        self._budget = self._gpu_budget = 0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        for model in {id(model): model for model in self._models.values()}.values():
            await model.close()

    def retire(self, run_id: str) -> None:
        """A run has ended, so the engines need no longer keep all that it has read."""
        for engine in self._engines:
            engine.retire(run_id)

    async def get(self, model: str | Model, listener: Listener = ignore) -> Model:
        """The model of this name, downloaded if need be. Its engine starts with its first call.

        From now on, the listener hears what any model tells the calling task.
        """
        news.LISTENER.set(listener := on_this_loop(listener))
        if not isinstance(model, str):
            return model
        if not (name := model.strip()):
            raise with_remedy(UsageError("The model's name is empty."), "list", "models")
        async with self._finding[name]:
            if name not in self._models:
                found = await self._find(name, listener)
                self._models[name] = self._models.setdefault(found.name, found)
        return self._models[name]

    async def _find(self, name: str, listener: Listener) -> Model:
        # Imported here, so that a command that needs no model does not pay for them.
        from smallfolk.engine.build import start_tuning
        from smallfolk.engine.local import LocalModel
        from smallfolk.engine.remote import RemoteLlama
        from smallfolk.models import backends, hardware, locate, scripted

        if name == "scripted":
            return scripted.ScriptedModel()
        if name.lower().startswith("llama:"):
            return RemoteLlama(name.partition(":")[2])
        if remote := backends.connect(name):
            return remote
        if not (file := await in_thread(locate.check_name, name)):
            start_tuning(listener)
            file = await in_thread(locate.locate, name, listener)
        machine = await in_thread(hardware.detect)
        self._budget = (
            self._budget or (number_setting("memory_mb") or 0) * 2**20 or int(machine.memory_free * 0.8)
        )
        # As it was before any of our engines took some. They give it back when another needs it.
        self._gpu_budget = max(self._gpu_budget, machine.gpu_memory)
        return LocalModel(file, replace(machine, gpu_memory=self._gpu_budget), self._make_room)

    async def _make_room(self, wanted: "LocalModel") -> None:
        """Unload idle engines until this one fits, and wait for busy ones. Alone, it may always try."""
        while (others := [engine for engine in self._engines if engine.loaded and engine is not wanted]) and (
            sum(engine.sizing.memory for engine in (*others, wanted)) > self._budget
            or sum(engine.sizing.gpu_memory for engine in (*others, wanted)) > self._gpu_budget
        ):
            if idle := next((engine for engine in others if not engine.busy), None):
                await idle.close()
            else:
                await asyncio.sleep(0.05)
        self._engines = [*others, wanted]
