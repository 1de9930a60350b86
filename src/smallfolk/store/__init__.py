"""SQLite files with a numbered schema."""

import glob
import logging
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path

from smallfolk.errors import StoreError
from smallfolk.settings import folder, home
from smallfolk.store.failures import DamagedError, Database, UnwritableError, explained, is_writable
from smallfolk.store.reserve import MOST_BYTES, room_to_delete

__all__ = [
    "SCHEMA",
    "DamagedError",
    "Database",
    "Statement",
    "UnwritableError",
    "delete_database",
    "empty_log",
    "explained",
    "is_writable",
    "open_database",
    "open_store",
    "room_to_delete",
    "schema_scripts",
    "scrub",
    "store_path",
    "transaction",
    "write_in_parts",
]

BUSY_SECONDS = 60
PART = 50  # Statements or pages that are logged at once on a full disk.
SCHEMA = Path(__file__).parent / "schema"
Statement = tuple[str, Sequence[object]]
"""SQL, and its values."""


def store_path() -> Path:
    return home() / "smallfolk.db"


def open_store() -> Database:
    """The database of runs and memories. They share a file so that one transaction covers both."""
    folder()
    return open_database(store_path(), SCHEMA)


def schema_scripts(schema: Path) -> list[tuple[int, Path]]:
    """The files `N-*.sql` in a folder, in order, each with the version N that it is a part of."""
    return sorted((int(script.name.split("-")[0]), script) for script in schema.glob("*.sql"))


def open_database(path: Path, schema: Path) -> Database:
    """Open a database and bring it up to date. One that cannot be written is opened for reading."""
    scripts = schema_scripts(schema)
    if is_writable(path):
        try:
            return _open_to_write(path, scripts)
        except UnwritableError:  # Even to read, SQLite wants room for its log's index.
            if not path.exists() or not path.stat().st_size:
                raise
    with explained(path):
        return _open_to_read(path, scripts)


def delete_database(path: Path) -> None:
    """Delete a database that the caller has closed, with its log and whatever else is named `NAME-*`."""
    with explained(path):
        for part in (*path.parent.glob(f"{glob.escape(path.name)}-*"), path):
            part.unlink(missing_ok=True)


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    """Write everything in the block or nothing. Inside another transaction, it joins that one."""
    if db.in_transaction:
        yield db
        return
    with explained(db.path if isinstance(db, Database) else home()):
        db.execute("BEGIN IMMEDIATE")
        try:
            yield db
            db.commit()
        except BaseException:
            db.rollback()
            raise


def write_in_parts(db: sqlite3.Connection, statements: Sequence[Statement]) -> None:
    """Carry out deletions in order: in one transaction, or in small ones if the disk has no room to log it.

    `scrub` the database afterwards.
    """
    if not statements:
        return
    is_tight = shutil.disk_usage(home()).free < 2 * _size(db)
    length = PART if is_tight else len(statements)
    with _freeing_unwiped(db) if is_tight else nullcontext():
        for start in range(0, len(statements), length):
            if is_tight:
                empty_log(db)
            with transaction(db):
                for sql, values in statements[start : start + length]:
                    db.execute(sql, values)


def scrub(db: sqlite3.Connection) -> bool:
    """Leave no bytes of deleted rows in the file or its log. False, with a warning, if that must wait.

    `secure_delete` is not enough: when SQLite moves rows between pages, old copies stay in the gaps.
    """
    empty_log(db)
    with suppress(UnwritableError):  # It needs room for a second copy, and people delete to make room.
        db.execute(f"PRAGMA temp_store={'MEMORY' if _size(db) < 4 * MOST_BYTES else 'DEFAULT'}")
        db.execute("VACUUM")
        if empty_log(db):
            return True
    with suppress(UnwritableError):
        _wipe_free_pages(db)
    empty_log(db)
    logging.getLogger("smallfolk").warning(
        "What was deleted is gone from the store. The disk is too full, or another program too busy, "
        "to rewrite its file, so scraps may stay in unused parts until the next deletion."
    )
    return False


def _wipe_free_pages(db: sqlite3.Connection) -> None:
    """Fill them with zeros, a few at a time."""
    empty_log(db)
    db.execute("CREATE TABLE IF NOT EXISTS zeros (bytes)")
    while (free := _pragma(db, "freelist_count")) and empty_log(db):
        db.execute(
            "INSERT INTO zeros VALUES (zeroblob(?))", (min(free, PART) * (_pragma(db, "page_size") - 4),)
        )
    with _freeing_unwiped(db):
        db.execute("DROP TABLE zeros")


@contextmanager
def _freeing_unwiped(db: sqlite3.Connection) -> Iterator[None]:
    """Pages that are freed in this block are not overwritten, and so need no room in the log."""
    db.execute("PRAGMA secure_delete=FAST")
    try:
        yield
    finally:
        db.execute("PRAGMA secure_delete=ON")


def _size(db: sqlite3.Connection) -> int:
    return _pragma(db, "page_count") * _pragma(db, "page_size")


def _pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])


def empty_log(db: sqlite3.Connection) -> bool:
    """Move the write-ahead log into the database, and free its space. False if that could not be done."""
    with suppress(UnwritableError):
        busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not busy
    return False


def _connect(path: Path, name: str | Path) -> Database:
    db = sqlite3.connect(
        name, uri=True, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, factory=Database
    )
    db.path, db.row_factory = path, sqlite3.Row
    return db


@contextmanager
def _closed_on_failure(db: Database) -> Iterator[Database]:
    try:
        yield db
    except BaseException:
        db.close()
        raise


def _migration(db: Database, scripts: list[tuple[int, Path]]) -> str:
    """The SQL that brings a database up to date."""
    version, newest = _pragma(db, "user_version"), scripts[-1][0]
    if version > newest:
        raise StoreError(
            f"{db.path} has format {version}, and this smallfolk reads up to {newest}. Upgrade smallfolk."
        )
    steps = "\n".join(script.read_text("utf-8") for made, script in scripts if made > version)
    return steps and f"BEGIN IMMEDIATE;\n{steps}\nPRAGMA user_version={newest}; COMMIT;"


def _open_to_write(path: Path, scripts: list[tuple[int, Path]]) -> Database:
    from filelock import FileLock

    # Changing the journal mode does not wait for other processes, as other statements do.
    with explained(path), FileLock(f"{path}.lock"), _closed_on_failure(_connect(path, path)) as db:
        due = _migration(db, scripts)
        db.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
            f"PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON; {due}"
        )
        return db


def _open_to_read(path: Path, scripts: list[tuple[int, Path]]) -> Database:
    # With no log to read, SQLite would still try to make one, unless told that the file cannot change.
    log = Path(f"{path}-wal")
    mode = "mode=ro" if log.exists() and log.stat().st_size else "immutable=1"
    db = _connect(path, f"{path.absolute().as_uri()}?{mode}" if path.exists() else ":memory:")
    with _closed_on_failure(db):
        due = _migration(db, scripts)
    if due:  # An older format is brought up to date in memory.
        with closing(db) as stored:
            db = _connect(path, ":memory:")
            stored.backup(db)
        db.executescript(due)
    db.execute("PRAGMA query_only=ON")
    return db
