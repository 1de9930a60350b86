"""The runs that this server is working on. They share its models, and outlive any page."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from smallfolk.engine.pool import ModelPool
from smallfolk.events import Answer, Event, InFlight, Listener, Question, ignore
from smallfolk.runs.export import without_upload_folders
from smallfolk.runs.steering import Ready

_RATE_SECONDS = 4


class LiveRun:
    """What the journal does not hold of a run: replies and jobs in flight, and the person it waits for."""

    task: asyncio.Task[None]

    def __init__(self) -> None:
        self.notices: list[str] = []
        self._asking: asyncio.Future[Answer] | None = None
        self._flight = InFlight()
        self._token_times: deque[float] = deque(maxlen=1000)

    def follow(self, event: Event) -> None:
        self._flight.follow(event)
        if event.kind == "token":
            self._token_times.append(time.monotonic())
        elif event.kind == "notice" and not event.number:
            self.notices.append(without_upload_folders(event.text))

    def snapshot(self) -> dict[str, Any]:
        """All of it each time, so that a viewer who missed one has missed nothing."""
        recent = [when for when in self._token_times if when > time.monotonic() - _RATE_SECONDS]
        span = recent[-1] - recent[0] if recent else 0
        return {
            "speaking": [
                {
                    "path": one.path,
                    "agent": one.agent,
                    "text": one.text,
                    "quiet": one.data.get("quiet", False),
                }
                for one in self._flight.speaking.values()
            ],
            "jobs": [
                {"text": without_upload_folders(name), **job.data} for name, job in self._flight.jobs.items()
            ],
            "notices": self.notices,
            "tokens_per_second": round((len(recent) - 1) / span, 1) if span > 0.5 else None,
        }

    async def ask(self, question: Question) -> Answer:
        self._asking = asyncio.get_running_loop().create_future()
        return await self._asking

    def answer(self, answer: Answer) -> bool:
        """False if someone else was first."""
        if not self._asking or self._asking.done():
            return False
        self._asking.set_result(answer)
        return True


class ActiveRuns:
    def __init__(self) -> None:
        self.models = ModelPool()
        self.live: dict[str, LiveRun] = {}
        self.closing = False
        self.viewers = 0
        self.past_notices: dict[str, list[str]] = {}
        """Those that no step stored, of runs that have ended. A short run may end before its page opens."""

    @contextmanager
    def viewed(self) -> Iterator[None]:
        self.viewers += 1
        try:
            yield
        finally:
            self.viewers -= 1

    def work_on(self, ready: Ready[Any], listener: Listener = ignore) -> LiveRun:
        """Work on a run until it ends or is stopped. How it ended is stored, and its task raises nothing."""
        live = self.live[ready.id] = LiveRun()

        def tell(event: Event) -> None:
            listener(event)
            # An engine keeps the listener of the run that loaded it. Once that is over, others should hear.
            for one in list(self.live.values()) if live.task.done() and event.kind == "notice" else [live]:
                one.follow(event)

        async def work() -> None:
            with suppress(Exception, SystemExit):
                await ready.finish(self.models, tell, live.ask)

        live.task = asyncio.create_task(work())
        live.task.add_done_callback(lambda _: self._leave(ready.id))
        return live

    async def stop(self, run_id: str) -> None:
        if live := self.live.get(run_id):
            live.task.cancel()
            await asyncio.wait([live.task])

    async def close(self) -> None:
        self.closing = True
        await asyncio.gather(*map(self.stop, list(self.live)))
        await self.models.close()

    def _leave(self, run_id: str) -> None:
        self.past_notices[run_id] = self.live.pop(run_id).notices
