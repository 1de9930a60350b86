"""The stored embeddings of a library's passages.

English documents are embedded by the English model, and others by the multilingual one. Vectors of two
models cannot be compared, so a question in another language needs multilingual vectors of everything.
Those of English documents are made only when such a question comes.
"""

import glob
import sqlite3
import struct
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from uuid import uuid4

from smallfolk.events import Event, Listener, progress
from smallfolk.library.collection import searches
from smallfolk.library.embeddings import WIDTH, cosines, embed
from smallfolk.library.helpers.catalogue import EMBEDDER, MULTILINGUAL_EMBEDDER
from smallfolk.library.languages import is_english
from smallfolk.library.search import embedded_text
from smallfolk.library.search_terms import terms
from smallfolk.library.stored import digest_of, known_vectors, passages_by_id
from smallfolk.models.files import publish
from smallfolk.store import UnwritableError, transaction

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

BATCH = 64
ROWS_EMBEDDED = 50
"""Of a file with a large table, so many passages are embedded. Words and queries find the rest."""
_LARGE_TABLES = "SELECT document FROM tables WHERE json_extract(outline, '$.size') > 1000"
EMBEDDERS = {"english": EMBEDDER, "multilingual": MULTILINGUAL_EMBEDDER}


class Group(NamedTuple):
    """One model's vectors of either the English documents or the others."""

    model: str
    of_english: bool


ENGLISH = Group("english", of_english=True)
FOREIGN = Group("multilingual", of_english=False)
ACROSS = Group("multilingual", of_english=True)
GROUPS = (ENGLISH, FOREIGN, ACROSS)


def fill(db: sqlite3.Connection, collection: int, listener: Listener, at_most: int | None) -> None:
    """Embed the passages that have no vector for their language."""
    if at_most != 0 and EMBEDDER.is_on():
        for group in (ENGLISH, FOREIGN):
            _fill_group(db, collection, group, listener, at_most)


def fill_for(db: sqlite3.Connection, collection: int, query: str, listener: Listener, at_most: int) -> None:
    """Embed the English passages for a query that is in another language."""
    if EMBEDDER.is_on() and not is_english(query):
        try:
            _fill_group(db, collection, ACROSS, listener, at_most)
        except UnwritableError as error:
            listener(Event("notice", f"English passages are matched by words alone. {error}"))


def _in_group(collection: int) -> str:
    """An SQL condition on the table `passages`. Its parameter is a group's `of_english`."""
    is_so = "(coalesce(language, 'en') = 'en') = ?"
    return f"document IN (SELECT id FROM documents WHERE {searches(collection)} AND {is_so})"


def _fill_group(
    db: sqlite3.Connection, collection: int, group: Group, listener: Listener, at_most: int | None
) -> None:
    """Each batch is kept, so an interruption loses little."""
    lacking = f"""SELECT id FROM passages INDEXED BY passages_document
                  WHERE id NOT IN (SELECT passage FROM vectors WHERE model = ?) AND {_in_group(collection)}
                  AND (position < {ROWS_EMBEDDED} OR document NOT IN ({_LARGE_TABLES}))"""
    waiting = sorted(row[0] for row in db.execute(lacking, group))
    if not waiting or not (model := EMBEDDERS[group.model].load(listener)):
        return
    now = waiting[:at_most]
    for start in range(0, len(now), BATCH):
        listener(progress("Embedding", start, len(now), unit="passages"))
        made = []
        for row, passage in passages_by_id(db, now[start : start + BATCH]).items():
            known = known_vectors(db, digest_of(passage)).get(group.model)
            vector = known or embed(model, embedded_text(passage.context, passage.text)).tobytes()
            made.append((group.model, vector, row))
        with transaction(db):  # Another process may have removed a passage meanwhile.
            db.executemany("INSERT OR IGNORE INTO vectors SELECT id, ?, ? FROM passages WHERE id = ?", made)
    listener(progress("Embedding", len(now), len(now), unit="passages"))
    if left := len(waiting) - len(now):
        listener(Event("notice", f"{left:,} passages are matched by words alone; each run embeds more."))


class Matrix:
    """A collection's vectors as one array, group after group.

    Reading 100,000 rows takes longer than searching them, so the array is also kept in a file. Its first
    record holds the revision that it was made from.
    """

    def __init__(self, db: sqlite3.Connection, library: Path, collection: int) -> None:
        self._db, self._library, self._collection = db, library, collection
        self._file = Path(f"{library}-vectors{collection or ''}")
        self._records: NDArray[np.void] | None = None

    def nearest(self, query: str, count: int, also: Collection[int], listener: Listener) -> dict[int, float]:
        """The cosines of each group's nearest passages, and of those in `also`."""
        if not (EMBEDDER.is_on() and terms(query) and self._has_vectors()):
            return {}
        import numpy as np

        nearest: dict[int, float] = {}
        for group in (ENGLISH if is_english(query) else ACROSS, FOREIGN):
            records = self._of(group)
            if not len(records) or not (model := EMBEDDERS[group.model].load(listener)):
                continue
            passages, found = records["passage"], cosines(records["vector"], embed(model, query))
            best = np.argpartition(-found, count)[:count] if len(found) > count else np.arange(len(found))
            rows = np.union1d(best, np.flatnonzero(np.isin(passages, list(also))))
            nearest.update(zip(passages[rows].tolist(), found[rows].tolist(), strict=True))
        return nearest

    def discard(self) -> None:
        """Delete the files of all collections, since each is stale after any change."""
        self._records = None
        for file in self._library.parent.glob(f"{glob.escape(self._library.name)}-vectors*"):
            with suppress(OSError):  # Windows keeps a file that another process is reading.
                file.unlink()

    def renew(self) -> None:
        """After a change: keep nothing deleted in the file, and spare the next search the work."""
        self.discard()
        if self._has_vectors():
            with transaction(self._db):
                self._current()

    def _has_vectors(self) -> bool:
        return bool(self._db.execute("SELECT 1 FROM vectors").fetchone())

    def _of(self, group: Group) -> "NDArray[np.void]":
        records, number = self._current()[1:], GROUPS.index(group)
        return records[bisect_left(records["group"], number) : bisect_right(records["group"], number)]

    def _current(self) -> "NDArray[np.void]":
        import numpy as np

        record = np.dtype([("passage", "<i8"), ("group", "<i8"), ("vector", "i1", WIDTH)])
        (revision,) = self._db.execute("SELECT number FROM revision").fetchone()
        if self._records is None:
            with suppress(OSError, ValueError):
                self._records = np.asarray(np.memmap(self._file, record, "r"))
        if self._records is None or self._records["passage"][:1].tolist() != [revision]:
            data = bytearray(struct.pack("<qq", revision, 0) + bytes(WIDTH))
            sql = f"""SELECT passage, vector FROM vectors WHERE model = ?
                      AND passage IN (SELECT id FROM passages WHERE {_in_group(self._collection)})"""
            for number, group in enumerate(GROUPS):
                for passage, vector in self._db.execute(sql, group):
                    data += struct.pack("<qq", passage, number) + vector
            self._records = np.frombuffer(data, record)
            self._save(data)
        return self._records

    def _save(self, data: bytearray) -> None:
        partial = self._file.with_name(f"{self._file.name}.{uuid4().hex}")
        with suppress(OSError):  # Without the file, searches are only slower.
            try:
                partial.write_bytes(data)
                publish(partial, self._file)
            finally:
                partial.unlink(missing_ok=True)
