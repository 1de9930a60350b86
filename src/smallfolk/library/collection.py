"""Collections: the named parts of a library, which are searched apart.

Each has a number too. It outlives a renaming, so it is what a stored run keeps.
"""

import secrets
import sqlite3
import unicodedata

from smallfolk.errors import UsageError
from smallfolk.store import transaction

DEFAULT = 0
"""The number of the collection that is meant when none is named."""
MAX_NAME_CHARS = 60


def names(db: sqlite3.Connection) -> dict[int, str]:
    """By number, the default first."""
    return dict(db.execute("SELECT id, name FROM collections ORDER BY id != 0, lower(name)").fetchall())


def number_of(db: sqlite3.Connection, collection: str | int) -> int:
    known = names(db)
    if isinstance(collection, int):
        if collection not in known:
            raise UsageError("That collection has been deleted.")
        return collection
    if (number := _find(db, collection)) is None:
        raise UsageError(f'There is no collection "{collection}". Choose from: {", ".join(known.values())}.')
    return number


def make(db: sqlite3.Connection, name: str) -> None:
    """Unless it is there already."""
    with transaction(db):
        if _find(db, name) is None:
            # Below 2**53, since a browser reads it as a float.
            db.execute("INSERT INTO collections VALUES (?, ?)", (secrets.randbits(48) + 1, _checked(name)))


def rename(db: sqlite3.Connection, number: int, name: str) -> None:
    with transaction(db):
        if _find(db, name) not in (None, number):
            raise UsageError(f'There is already a collection "{name}".')
        db.execute("UPDATE collections SET name = ? WHERE id = ?", (_checked(name), number))


def paths(db: sqlite3.Connection, table: str, number: int) -> set[str]:
    """A collection's `roots`, `exclusions` or `members`."""
    return {row[0] for row in db.execute(f"SELECT path FROM {table} WHERE collection = ?", (number,))}


def holds(number: int) -> str:
    """An SQL condition on the table `documents`."""
    return f"path IN (SELECT path FROM members WHERE collection = {number:d})"


def searches(number: int) -> str:
    """An SQL condition on the table `documents`."""
    return f"(NOT away AND {holds(number)})"


def searched_words(db: sqlite3.Connection, number: int) -> str:
    """An SQL condition on the table `words`. It costs a look-up for each row that matches."""
    if not db.execute(f"SELECT 1 FROM documents WHERE NOT {searches(number)}").fetchone():
        return "1"
    return f"""EXISTS (
        SELECT 1 FROM passages JOIN documents ON documents.id = document JOIN members USING (path)
        WHERE passages.id = words.rowid AND collection = {number:d} AND NOT away)"""


def _find(db: sqlite3.Connection, name: str) -> int | None:
    wanted = _tidy(name).casefold()
    return next((number for number, known in names(db).items() if known.casefold() == wanted), None)


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


def _checked(name: str) -> str:
    name = _tidy(name)
    if not (0 < len(name) <= MAX_NAME_CHARS and name.isprintable()):
        raise UsageError(f"A collection's name has 1 to {MAX_NAME_CHARS} printable characters.")
    return name
