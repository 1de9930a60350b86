"""The indexes that `--docs` makes, apart from the user's library. They are a cache."""

import hashlib
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from contextvars import ContextVar
from pathlib import Path

from smallfolk import settings
from smallfolk.store import delete_database

UNUSED_DAYS = 30
WHOLE_LIBRARY = ("cache", "Your library")
"""An empty folder in the home, by which a follow-up names the library. With no paths, it keeps the last."""
FOLDER: ContextVar[Path | None] = ContextVar("side_indexes", default=None)
"""Where they lie, if not in the cache."""


def file_for(roots: Sequence[str]) -> Path:
    """The index of these paths. Those that have long been unused are deleted."""
    folder = FOLDER.get() or settings.folder("cache", "indexes")
    file = folder / f"{hashlib.sha256(repr(roots).encode()).hexdigest()[:24]}.db"
    file.touch()
    for old in folder.glob("*.db"):
        with suppress(OSError):  # Another process may be deleting it too.
            if time.time() - old.stat().st_mtime > UNUSED_DAYS * 86400:
                delete(old)
    return file


def note_use(db: sqlite3.Connection, run: str) -> None:
    """An index stays for as long as a run that used it does."""
    if run and not db.execute("SELECT 1 FROM used_by WHERE run = ?", (run,)).fetchone():
        db.execute("INSERT OR IGNORE INTO used_by VALUES (?)", (run,))


def delete(file: Path) -> None:
    """Delete an index, and then its lock files."""
    delete_database(file)
    for lock in file.parent.glob(f"{file.name}.*"):
        lock.unlink(missing_ok=True)


def delete_unused(is_stored: Callable[[str], bool]) -> None:
    """Delete each index that holds anything that no stored run has read."""
    _delete_where(lambda db: not any(is_stored(run) for (run,) in db.execute("SELECT run FROM used_by")))


def delete_outdated(stamps: Mapping[str, str | None]) -> None:
    """Delete each index that holds one of these documents with another stamp. None stands for any."""

    def is_outdated(db: sqlite3.Connection) -> bool:
        held = db.execute("SELECT path, stamp FROM documents")
        return any(stamps.get(path, stamp) != stamp for path, stamp in held)

    _delete_where(is_outdated)


def _delete_where(is_unwanted: Callable[[sqlite3.Connection], bool]) -> None:
    for file in sorted((settings.home() / "cache" / "indexes").glob("*.db")):
        try:
            with closing(sqlite3.connect(file)) as db:
                unwanted = is_unwanted(db)
        except sqlite3.DatabaseError:  # It is damaged, or of an older format.
            unwanted = True
        if unwanted:
            delete(file)
