"""A journal for many runs at once, whose commits share their waits for the disk."""

import asyncio
import os
from pathlib import Path

from smallfolk.runs.notes import Notes
from smallfolk.store import explained


class GroupJournal(Notes):
    """Group commit, on one event loop. `flush` it before it is closed.

    A commit is written to SQLite's log at once, so it outlives the process. `flush` syncs the log in a
    thread, once for all the runs that wait, so that their commits outlive a power cut too.
    """

    def __init__(self) -> None:
        super().__init__()
        self._db.execute("PRAGMA synchronous=NORMAL")
        self._log = Path(f"{self._db.path.resolve()}-wal")
        self._synced, self._syncing = self._db.total_changes, asyncio.Lock()

    async def flush(self) -> None:
        wanted = self._db.total_changes
        async with self._syncing:
            if self._synced < wanted:
                covered = self._db.total_changes
                await asyncio.to_thread(self._sync_log)
                self._synced = covered

    def _sync_log(self) -> None:
        # SQLite holds no lock on the log, so closing it here releases none.
        with explained(self._log), self._log.open("r+b", buffering=0) as log:
            os.fsync(log.fileno())
