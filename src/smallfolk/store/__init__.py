"""SQLite files with a numbered schema."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from smallfolk.errors import StoreError
from smallfolk.settings import folder

BUSY_SECONDS = 60


def open_store() -> sqlite3.Connection:
    """The database of runs and memories. They share a file so that one transaction covers both."""
    return open_database(folder() / "smallfolk.db", Path(__file__).parent / "schema")


def open_database(path: Path, schema: Path) -> sqlite3.Connection:
    """Open a database and bring it up to date. The files `N-*.sql` in `schema` make version N."""
    from filelock import FileLock

    scripts = sorted((int(script.name.split("-")[0]), script) for script in schema.glob("*.sql"))
    newest = scripts[-1][0]
    # Changing the journal mode does not wait for other processes, as other statements do.
    with explained(path), FileLock(f"{path}.lock"):
        db = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > newest:
                raise StoreError(
                    f"{path} has format {version}, and this smallfolk reads up to {newest}. "
                    "Upgrade smallfolk."
                )
            db.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
                "PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON;"
            )
            if version < newest:
                steps = "\n".join(script.read_text("utf-8") for made, script in scripts if made > version)
                db.executescript(f"BEGIN IMMEDIATE;\n{steps}\nPRAGMA user_version={newest}; COMMIT;")
        except BaseException:
            db.close()
            raise
    db.row_factory = sqlite3.Row
    return db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    """Write everything in the block or nothing. Inside another transaction, it joins that one."""
    if db.in_transaction:
        yield db
        return
    with explained(folder()):
        db.execute("BEGIN IMMEDIATE")
        try:
            yield db
            db.commit()
        except BaseException:
            db.rollback()
            raise


@contextmanager
def explained(place: Path) -> Iterator[None]:
    """Turn a full disk or a damaged file into a message."""
    try:
        yield
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
        raise
    except (sqlite3.DatabaseError, OSError) as error:
        raise StoreError(
            f"Cannot use the store at {place}: {error}. Nothing stored earlier was changed. "
            "Check that the disk has room and can be written."
        ) from error
