"""A journal for many runs at once, whose commits share their waits for the disk."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

from smallfolk.events import Event
from smallfolk.runs.journal import StoredRun, StoredStep, Write
from smallfolk.runs.notes import Notes
from smallfolk.store import explained


class GroupJournal(Notes):
    """Group commit. Use it with `async with`, on one event loop.

    A commit is written to SQLite's log at once, so it outlives the process. A thread then syncs the log,
    once for all the commits made meanwhile, so that they outlive a power cut too.
    """

    def __init__(self) -> None:
        super().__init__()
        self._db.execute("PRAGMA synchronous=NORMAL")
        self._log = Path(f"{self._db.path.resolve()}-wal")
        self._written = self._synced = 0
        self._syncing: asyncio.Task[None] | None = None

    async def __aenter__(self) -> "GroupJournal":
        return self

    async def __aexit__(self, *_: object) -> None:
        with self:
            await self.synced(self._written)

    def sync_soon(self) -> int:
        """Call this after a write. It returns the write's number."""
        self._written += 1
        self._start_sync()
        return self._written

    async def synced(self, write: int) -> None:
        """Return once the write with this number is on the disk."""
        while self._synced < write:
            await asyncio.shield(self._start_sync())

    def _start_sync(self) -> "asyncio.Task[None]":
        if self._syncing is None:
            self._syncing = asyncio.create_task(self._sync())
        return self._syncing

    async def _sync(self) -> None:
        """If this fails, its task stays in place, and so every later wait raises the error."""
        written = self._written
        await asyncio.to_thread(self._sync_log)
        self._synced, self._syncing = written, None
        if self._synced < self._written:
            self._start_sync()

    def _sync_log(self) -> None:
        # SQLite holds no lock on the log, so closing it here releases none.
        with explained(self._log), self._log.open("r+b", buffering=0) as log:
            os.fsync(log.fileno())


class RunRecorder:
    """One run's side of a group journal. Before its next step, the run waits for its own commits only."""

    def __init__(self, journal: GroupJournal) -> None:
        self._journal, self._last_write = journal, 0

    def step(self, run_id: str, path: str) -> StoredStep | None:
        return self._journal.step(run_id, path)

    def commit(
        self, run_id: str, step: StoredStep, events: Sequence[Event], writes: Sequence[Write], seconds: float
    ) -> list[Event]:
        numbered = self._journal.commit(run_id, step, events, writes, seconds)
        self._last_write = self._journal.sync_soon()
        return numbered

    def save(self, run: StoredRun) -> None:
        self._journal.save(run)
        self._last_write = self._journal.sync_soon()

    async def flush(self) -> None:
        await self._journal.synced(self._last_write)
