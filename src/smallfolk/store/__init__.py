"""SQLite files with a numbered schema."""

import glob
import logging
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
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
    """Carry out deletions in order: in one transaction, or in as many as a full disk has room to log."""
    if not statements:
        return
    try:
        with transaction(db):
            for sql, values in statements:
                db.execute(sql, values)
    except UnwritableError:
        if len(statements) == 1 or not empty_log(db):
            raise
        half = len(statements) // 2
        for part in (statements[:half], statements[half:]):
            write_in_parts(db, part)
            empty_log(db)


def scrub(db: sqlite3.Connection) -> bool:
    """Leave no bytes of deleted rows in the file or its log. False, with a warning, if that must wait.

    `secure_delete` is not enough: when SQLite moves rows between pages, old copies stay in the gaps.
    """
    rebuilt = False
    with suppress(UnwritableError):  # It needs room for a second copy, and people delete to make room.
        empty_log(db)
        (size,) = db.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).fetchone()
        db.execute(f"PRAGMA temp_store={'MEMORY' if size < 4 * MOST_BYTES else 'DEFAULT'}")
        db.execute("VACUUM")
        rebuilt = True
    if not (is_clean := empty_log(db) and rebuilt):
        logging.getLogger("smallfolk").warning(
            "What was deleted is gone from the store. The disk is too full, or another program too busy, "
            "to rewrite its file, so scraps may stay in unused parts until the next deletion."
        )
    return is_clean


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
    (version,) = db.execute("PRAGMA user_version").fetchone()
    newest = scripts[-1][0]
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
