"""The stored embeddings of a library's passages."""

import sqlite3
from collections.abc import Collection
from typing import TYPE_CHECKING

from smallfolk.events import Event, Listener, progress
from smallfolk.library.embeddings import WIDTH, cosines, embedder, understands
from smallfolk.library.search import embedded_text
from smallfolk.store import transaction

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from smallfolk.library.embeddings import Vectors

BATCH = 64


def known_vector(db: sqlite3.Connection, digest: bytes) -> bytes | None:
    """The vector of the oldest passage with the same words, which is the first to get one."""
    sql = "SELECT vector FROM vectors WHERE passage = (SELECT min(id) FROM passages WHERE digest = ?)"
    row = db.execute(sql, (digest,)).fetchone()
    return row[0] if row else None


def fill(db: sqlite3.Connection, listener: Listener, at_most: int | None) -> None:
    """Embed the passages that have no vector. Each batch is kept, so an interruption loses little."""
    if at_most == 0:
        return
    lacking = (
        "SELECT id FROM passages INDEXED BY passages_document WHERE id NOT IN (SELECT passage FROM vectors)"
    )
    waiting = sorted(row[0] for row in db.execute(lacking))
    if not waiting or not (model := embedder(listener)):
        return
    now = waiting[:at_most]
    for start in range(0, len(now), BATCH):
        listener(progress("Embedding", start, len(now), unit="passages"))
        batch = now[start : start + BATCH]
        sql = f"SELECT id, heading, text, digest FROM passages WHERE id IN ({','.join('?' * len(batch))})"
        made = [
            (known_vector(db, digest) or model.embed([embedded_text(heading, text)]).tobytes(), passage)
            for passage, heading, text, digest in db.execute(sql, batch).fetchall()
        ]
        with transaction(db):  # Another process may have removed a passage meanwhile.
            db.executemany("INSERT OR IGNORE INTO vectors SELECT id, ? FROM passages WHERE id = ?", made)
    listener(progress("Embedding", len(now), len(now), unit="passages"))
    if left := len(waiting) - len(now):
        listener(Event("notice", f"{left:,} passages are matched by words alone; each run embeds more."))


class Matrix:
    """A library's vectors in memory, read again only when the library has changed."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._version: tuple[int, int] | None = None
        self._passages: NDArray[np.int64]
        self._vectors: Vectors

    def nearest(
        self, query: str, count: int, also: Collection[int], only: str, listener: Listener
    ) -> dict[int, float]:
        """The cosines of the nearest passages that meet the SQL condition `only`, and of those in `also`."""
        if not understands(query) or not self._db.execute("SELECT 1 FROM vectors").fetchone():
            return {}
        if not (model := embedder(listener)):
            return {}
        import numpy as np

        self._load(only)
        found = cosines(self._vectors, model.embed([query])[0])
        best = np.argpartition(-found, count)[:count] if len(found) > count else np.arange(len(found))
        rows = np.union1d(best, np.flatnonzero(np.isin(self._passages, list(also))))
        return dict(zip(self._passages[rows].tolist(), found[rows].tolist(), strict=True))

    def _load(self, only: str) -> None:
        import numpy as np

        version = self._db.execute("PRAGMA data_version").fetchone()[0], self._db.total_changes
        if version == self._version:
            return
        passages, data = [], bytearray()
        for passage, vector in self._db.execute(f"SELECT passage, vector FROM vectors WHERE {only}"):
            passages.append(passage)
            data += vector
        self._passages = np.array(passages, np.int64)
        self._vectors = np.frombuffer(data, np.int8).reshape(-1, WIDTH)
        self._version = version
