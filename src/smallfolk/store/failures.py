"""What SQLite's and the disk's failures mean for the user."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from smallfolk.errors import StoreError
from smallfolk.store.reserve import keep_reserve


class DamagedError(StoreError):
    """A database file is not as SQLite left it."""

    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(
            f"{path} is damaged ({cause}). To keep the runs and memories that can still be read, "
            "stop any other smallfolk, and run `smallfolk runs repair`."
        )
        self.path = path


class UnwritableError(StoreError):
    """The disk is full, or may not be written. What is stored can still be read."""


def is_writable(path: Path) -> bool:
    """Whether a database may be written, and with it the log that SQLite keeps beside it."""
    return os.access(path.parent, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))


def explain(error: sqlite3.DatabaseError | OSError, place: Path) -> Exception:
    """The error to raise in place of this one."""
    if isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError):
        return error
    name = getattr(error, "sqlite_errorname", None) or ""
    cause = getattr(error, "strerror", None) or error
    # Python's own decoding of a cell has no error code.
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or str(error).startswith("Could not decode"):
        return DamagedError(place, cause if name else "it holds bytes that are not text")
    if name.startswith("SQLITE_BUSY"):
        return StoreError(f"Another program has kept {place} locked for a minute. Let it end, and try again.")
    if name.startswith("SQLITE_READONLY") and is_writable(place):
        cause = "the disk had no room to open it for writing"
    elif name.startswith("SQLITE_READONLY") or getattr(error, "errno", 0) in (errno.EACCES, errno.EROFS):
        return UnwritableError(f"Cannot write {place}: it is read-only. Mend that, or set SMALLFOLK_HOME.")
    if name == "SQLITE_ERROR":
        return StoreError(f"Cannot use the store at {place}: {cause}.")
    return UnwritableError(
        f"Cannot use the store at {place}: {cause}. Nothing stored earlier was changed. "
        "Check that the disk has room and can be written."
    )


@contextmanager
def explained(place: Path) -> Iterator[None]:
    """Turn a full disk or a damaged file into a message."""
    try:
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        raise explain(error, place) from error


class Database(sqlite3.Connection):
    """A connection whose failures are messages that name its file."""

    path: Path

    def execute(self, sql: str, values: Any = (), /) -> sqlite3.Cursor:
        return self.cursor(_Cursor).execute(sql, values)

    def executemany(self, sql: str, rows: Any, /) -> sqlite3.Cursor:
        with explained(self.path):
            return super().executemany(sql, rows)

    def close(self) -> None:
        super().close()
        keep_reserve()  # The file may have grown.


class _Cursor(sqlite3.Cursor):
    """SQLite reads a page only when a row needs it, so damage can show at any row."""

    connection: Database

    def execute(self, sql: str, values: Any = (), /) -> Self:
        try:
            return super().execute(sql, values)
        except sqlite3.DatabaseError as error:
            raise explain(error, self.connection.path) from error

    def __next__(self) -> Any:
        try:
            return super().__next__()
        except sqlite3.DatabaseError as error:
            raise explain(error, self.connection.path) from error

    def fetchone(self) -> Any:
        return next(self, None)

    def fetchall(self) -> list[Any]:
        return list(self)
