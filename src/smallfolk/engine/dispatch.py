"""Carries out the scheduler's plans on a server."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from smallfolk.engine.scheduler import (
    Action,
    Delete,
    Erase,
    Job,
    Prefill,
    Restore,
    Save,
    Scheduler,
    Start,
    Tokens,
)
from smallfolk.engine.server import Server, ServerGone
from smallfolk.errors import ModelError
from smallfolk.models.protocol import Message

GATHERING_SECONDS = 1.0
"""The longest that planning waits for prompts which are still being tokenized."""


@dataclass
class Seat:
    """A job's place at the engine."""

    slot: "asyncio.Future[int]" = field(default_factory=lambda: asyncio.get_running_loop().create_future())
    prefilled: int = 0
    """Tokens that were evaluated ahead for this job and those that share its prefix."""
    holds: Tokens = ()
    """What its slot is known to hold; the job keeps this up to date."""


class Dispatcher:
    def __init__(
        self, server: Server, scheduler: Scheduler, files: Path | None, notify: Callable[[str], None]
    ) -> None:
        self.server, self._scheduler, self._files, self._notify = server, scheduler, files, notify
        self._seats: dict[Job, Seat] = {}
        self._prefills: dict[asyncio.Task[None], Tokens] = {}
        self._rendered: dict[tuple[Message, ...], str] = {}
        self._tokenized: dict[str, Tokens] = {}
        self._preparing, self._few = 0, asyncio.Semaphore(4)
        self._changed = asyncio.Event()
        self._failure: BaseException | None = None
        self._task = asyncio.create_task(self._work())

    async def tokens(self, messages: Sequence[Message], opening: str = "") -> Tokens:
        """A prompt's tokens. Recent ones are kept, as each is wanted twice: to count, then to send."""
        key = tuple(messages)
        self._preparing += 1
        try:
            if (prompt := self._rendered.get(key)) is None:
                async with self._few:
                    prompt = self._rendered[key] = await self.server.render(key)
            if (tokens := self._tokenized.get(prompt + opening)) is None:
                async with self._few:
                    tokens = self._tokenized[prompt + opening] = await self.server.tokenize(prompt + opening)
        finally:
            self._preparing -= 1
        for recent in (self._rendered, self._tokenized):
            if len(recent) > 256:
                recent.clear()
        return tokens

    @asynccontextmanager
    async def seat(self, job: Job) -> AsyncIterator[Seat]:
        """Wait for a slot that holds as much of the job's prompt as can be had."""
        if self._failure:
            raise self._failure
        seat = self._seats[job] = Seat()
        self._scheduler.waiting.append(job)
        self._changed.set()
        try:
            await asyncio.shield(seat.slot)
            yield seat
        finally:
            del self._seats[job]
            if job in self._scheduler.waiting:
                self._scheduler.waiting.remove(job)
                self._drop_unwanted_prefills()
            elif seat.slot.done() and not seat.slot.exception():
                self._scheduler.release(seat.slot.result(), seat.holds)
            self._changed.set()

    async def close(self) -> None:
        self._fail(ServerGone(f"{self.server.name} was stopped."))
        tasks = [self._task, *self._prefills]
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await self.server.close()

    async def _work(self) -> None:
        try:
            while await self._changed.wait():
                # The branches of a gather arrive within moments. Planned together, they can share.
                with suppress(TimeoutError):
                    async with asyncio.timeout(GATHERING_SECONDS):
                        await asyncio.sleep(0)
                        while self._preparing:
                            await asyncio.sleep(0.002)
                self._changed.clear()
                await self._carry_out(self._scheduler.plan())
        except Exception as error:
            self._fail(error)

    async def _carry_out(self, actions: list[Action]) -> None:
        # Copies go first, all of them: a server that has begun a batch does nothing else until it ends.
        for action in actions:
            if not isinstance(action, Start | Prefill):
                await self._copy(action)
        for action in actions:
            if isinstance(action, Prefill):
                task = asyncio.create_task(self._prefill(action))
                self._prefills[task] = action.tokens
                task.add_done_callback(self._prefills.pop)
            elif isinstance(action, Start) and action.job in self._seats:
                self._seats[action.job].slot.set_result(action.slot)
            elif isinstance(action, Start):
                self._scheduler.release(action.slot, ())
                self._changed.set()

    async def _copy(self, action: Save | Restore | Erase | Delete) -> None:
        if not self._scheduler.file_capacity:
            return  # The server clears idle slots by itself when it needs their room.
        name = "" if isinstance(action, Erase) else f"smallfolk-{action.file}.bin"
        if isinstance(action, Delete):
            if self._files:
                (self._files / name).unlink(missing_ok=True)
            return
        try:
            await self.server.slot(action.slot, type(action).__name__.lower(), name)
        except ServerGone:
            raise
        except ModelError as error:
            if isinstance(action, Restore) and not self._files:
                return  # On a shared server, other clients' work can leave no room for it just now.
            self._scheduler.stop_copying()
            for file in self._files.glob("*.bin") if self._files else ():
                file.unlink()
            self._notify(
                f"Prompt caches cannot be copied (is the disk full?), so this will be slower. {error}"
            )

    async def _prefill(self, action: Prefill) -> None:
        body = {"prompt": action.tokens, "id_slot": action.slot, "n_predict": 0, "cache_prompt": True}
        holds: Tokens = ()
        try:
            async with aclosing(self.server.complete(body)) as chunks:
                async for chunk in chunks:
                    if chunk.get("stop") and (seat := self._seats.get(action.job)):
                        seat.prefilled += chunk["timings"]["prompt_n"]
            holds = action.tokens
        except ModelError as error:
            if action.job in self._scheduler.waiting and not (slot := self._seats[action.job].slot).done():
                self._scheduler.waiting.remove(action.job)
                slot.set_exception(error)
        finally:
            self._scheduler.release(action.slot, holds)
            self._changed.set()

    def _drop_unwanted_prefills(self) -> None:
        for task, prefix in self._prefills.items():
            if not any(job.prompt[: len(prefix)] == prefix for job in self._scheduler.waiting):
                # Not at once: a task that is cancelled before it has begun never frees its slot.
                asyncio.get_running_loop().call_soon(task.cancel)

    def _fail(self, error: BaseException) -> None:
        self._failure = self._failure or error
        for seat in self._seats.values():
            if not seat.slot.done():
                seat.slot.set_exception(error)
