"""A library: an index of the documents under some paths, kept in step with the files."""

import hashlib
import os
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from pathlib import Path
from typing import Self

from filelock import FileLock
from pydantic import BaseModel

from smallfolk import settings
from smallfolk.errors import UsageError
from smallfolk.events import Event, Listener, ignore, progress
from smallfolk.library import vectors
from smallfolk.library.folders import Survey, places, survey, within
from smallfolk.library.passages import Passage, cut
from smallfolk.library.readers import Unreadable, read_file
from smallfolk.library.search import CANDIDATES, Hit, embedded_text, fuse, indexed_words, match_words
from smallfolk.store import explained, open_database, transaction

EMBEDDED_IN_PASSING = 1000  # A question waits for no more than these; `add` embeds everything.
SIDE_INDEX_DAYS = 30
SIDE_INDEXES: ContextVar[Path | None] = ContextVar("side_indexes", default=None)
"""Where the indexes that `Library.of` makes lie, if not in the cache."""
_PASSAGES = """SELECT path AS source, title, heading, text, position, page, line
               FROM passages JOIN documents ON documents.id = document"""


class Document(BaseModel, frozen=True):
    source: str
    title: str
    passages: int
    problem: str | None = None
    """Why it, or a part of it, could not be read."""
    away: bool = False
    """Its folder cannot be reached for now. It is kept, but not searched."""


class Unread(BaseModel, frozen=True):
    source: str
    reason: str


class Changes(BaseModel):
    """What an update found."""

    added: int = 0
    changed: int = 0
    removed: int = 0
    unchanged: int = 0
    unread: list[Unread] = []
    """All that cannot be read, or only in part, whether or not that is new."""
    other_kinds: dict[str, int] = {}
    """Files that are no documents, counted by suffix."""


class Library:
    """The user's library. `listener` hears of progress and fallbacks. One thread uses it at a time."""

    def __init__(self, listener: Listener = ignore, *, file: Path | None = None) -> None:
        self._listener = listener
        self._file = file or settings.folder() / "library.db"
        self._db = open_database(self._file, Path(__file__).parent / "schema")
        # A power cut can then lose the last files read, which the next update reads again.
        self._db.execute("PRAGMA synchronous=NORMAL")
        self._matrix = vectors.Matrix(self._db, Path(f"{self._file}-vectors"))
        self._one_update: AbstractContextManager[object] = nullcontext()

    @classmethod
    def of(cls, paths: Sequence[str | Path], listener: Listener = ignore) -> Self:
        """An index of just these paths, apart from the user's library; with no paths, that library.

        Call `update` before searching it.
        """
        if not paths:
            return cls(listener)
        roots = sorted(set(_existing(paths)))
        folder = SIDE_INDEXES.get() or settings.folder("cache", "indexes")
        file = folder / f"{hashlib.sha256(repr(roots).encode()).hexdigest()[:24]}.db"
        file.touch()
        for old in folder.glob("*.db"):
            if time.time() - old.stat().st_mtime > SIDE_INDEX_DAYS * 86400:
                for part in folder.glob(f"{old.name}*"):
                    part.unlink(missing_ok=True)
        library = cls(listener, file=file)
        # Runs that start together would each read everything. The user's own library has no such lock,
        # since a question would then wait for a long `add`.
        library._one_update = FileLock(f"{file}.update")
        if library.roots() != roots:
            library._keep(roots)
        return library

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def add(self, paths: Sequence[str | Path]) -> Changes:
        """Take in files and folders, and bring the whole library up to date."""
        roots = _existing(paths)
        survey(roots)  # One that is past the limit must be refused before it is kept.
        self._keep(roots)
        return self.update(embed_at_most=None)

    def update(self, *, embed_at_most: int | None = EMBEDDED_IN_PASSING) -> Changes:
        """Read new and changed files, and drop deleted ones."""
        with explained(self._file), self._one_update:
            writes = self._db.total_changes
            found = survey(self.roots(), self._paths("exclusions"))
            known = dict(self._db.execute("SELECT path, stamp FROM documents").fetchall())
            stale = sorted(path for path, stamp in found.stamps.items() if known.get(path) != stamp)
            for done, path in enumerate(stale):
                self._listener(progress("Reading", done, len(stale), unit="files"))
                self._read(path, found.stamps[path])
            if stale:
                self._listener(progress("Reading", len(stale), len(stale), unit="files"))
            # After reading, so that a moved file finds its old vectors.
            removed = self._drop_missing(known.keys() - found.stamps.keys(), found)
            vectors.fill(self._db, self._listener, embed_at_most)
            if self._db.total_changes != writes:
                self._matrix.renew()
            sql = "SELECT path, problem FROM documents WHERE problem IS NOT NULL AND NOT away"
            problems = dict(self._db.execute(sql).fetchall()) | found.problems
        added = sum(path not in known for path in stale)
        return Changes(
            added=added,
            changed=len(stale) - added,
            removed=removed,
            unchanged=len(found.stamps) - len(stale),
            unread=[Unread(source=_shown(path), reason=why) for path, why in sorted(problems.items())],
            other_kinds=dict(found.other_kinds.most_common()),
        )

    def remove(self, paths: Sequence[str | Path]) -> int:
        """Take files or folders out of the library, and say how many documents went. No file is touched."""
        gone = {_absolute(path) for path in paths}
        roots, known = self.roots(), self._paths("documents")
        if unknown := gone - {place for path in (*roots, *known) for place in places(path)}:
            raise UsageError(f"{min(unknown)} is not in the library. `smallfolk library list` shows what is.")
        documents = [(path,) for path in known if within(path, gone)]
        left = {root for root in roots if not within(root, gone)}
        with transaction(self._db):
            self._db.executemany("DELETE FROM documents WHERE path = ?", documents)
            self._db.executemany("DELETE FROM roots WHERE path = ?", [(r,) for r in set(roots) - left])
            excluded = [(path,) for path in self._paths("exclusions") | gone if within(path, left)]
            self._db.execute("DELETE FROM exclusions")
            self._db.executemany("INSERT INTO exclusions VALUES (?)", excluded)
            self._db.execute("INSERT INTO words (words) VALUES ('optimize')")  # Or their words would linger.
            self._matrix.renew()
        return len(documents)

    def roots(self) -> list[str]:
        """The files and folders that were added."""
        return sorted(self._paths("roots"))

    def extent(self) -> list[str]:
        """Paths that hold all its documents that can be reached, and none that was removed."""
        roots, excluded = [root for root in self.roots() if Path(root).exists()], self._paths("exclusions")
        return sorted(survey(roots, excluded).stamps) if excluded else roots

    def holds(self, path: str | Path) -> bool:
        """Whether anything in this file or folder can be searched."""
        sql = """SELECT 1 FROM documents WHERE (path = :path OR path BETWEEN :in AND :in || char(1114111))
                 AND NOT away AND EXISTS (SELECT 1 FROM passages WHERE document = documents.id)"""
        place = _absolute(path)
        with explained(self._file):
            return bool(
                self._db.execute(sql, {"path": place, "in": place.rstrip(os.sep) + os.sep}).fetchone()
            )

    def documents(self) -> list[Document]:
        sql = """SELECT path AS source, title, problem, away,
                        (SELECT count(*) FROM passages WHERE document = documents.id) AS passages
                 FROM documents ORDER BY path"""
        with explained(self._file):
            return [Document(**row) for row in self._db.execute(sql)]

    def passages(self, source: str) -> list[Passage]:
        """One document's passages, in order."""
        with explained(self._file):
            rows = self._db.execute(f"{_PASSAGES} WHERE path = ? ORDER BY position", (source,))
            return [Passage(**row) for row in rows]

    def search(self, query: str, limit: int = 5) -> list[Hit]:
        """The passages that best match any text, best first. Unrelated ones are left out."""
        count = max(limit, CANDIDATES)
        with explained(self._file):
            self._db.execute("BEGIN")  # One view of the library, whatever other processes write.
            try:
                by_words = match_words(self._db, query, count, vectors.SEARCHED)
                by_meaning = self._matrix.nearest(query, count, by_words, self._listener)
                return [
                    Hit(passage=self._passage(row), score=score, similarity=by_meaning.get(row))
                    for row, score in fuse(by_words, by_meaning)[:limit]
                ]
            finally:
                self._db.rollback()

    def _passage(self, row: int) -> Passage:
        return Passage(**self._db.execute(f"{_PASSAGES} WHERE passages.id = ?", (row,)).fetchone())

    def _paths(self, table: str) -> set[str]:
        with explained(self._file):
            return {row[0] for row in self._db.execute(f"SELECT path FROM {table}")}

    def _keep(self, roots: list[str]) -> None:
        with transaction(self._db):
            self._db.executemany("INSERT OR IGNORE INTO roots VALUES (?)", [(root,) for root in roots])
            self._db.executemany("DELETE FROM exclusions WHERE path = ?", [(root,) for root in roots])

    def _read(self, path: str, stamp: str) -> None:
        title = name = Path(path).stem.replace("_", " ")
        passages = []
        try:
            reading = read_file(Path(path))
            title = reading.title[:200] or title
            passages = cut(reading.blocks, path, title)
            problem = reading.problem if passages else "it holds no text"
        except Unreadable as error:
            problem = str(error)
        except OSError as error:
            problem, stamp = f"it cannot be read: {error.strerror}", ""
        rows = [(passage, _digest(passage), indexed_words(passage, name)) for passage in passages]
        db = self._db
        with transaction(db):
            kept = {digest: vectors.known_vector(db, digest) for _, digest, _ in rows}
            db.execute("DELETE FROM documents WHERE path = ?", (path,))
            sql = "INSERT INTO documents (path, stamp, title, problem) VALUES (?, ?, ?, ?)"
            document = db.execute(sql, (path, stamp, title, problem)).lastrowid
            for p, digest, words in rows:
                values = document, p.position, p.page, p.line, p.heading, p.text, digest
                row = db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", values).lastrowid
                db.execute("INSERT INTO words (rowid, body, context) VALUES (?, ?, ?)", (row, *words))
                if kept[digest]:
                    db.execute("INSERT INTO vectors VALUES (?, ?)", (row, kept[digest]))

    def _drop_missing(self, missing: set[str], found: Survey) -> int:
        away = {path for path in missing if within(path, found.away)}
        counts = Counter(place for path in away for place in places(path))
        for folder in sorted(found.away):
            if count := counts[folder]:
                found.problems[folder] = reason = (
                    f"it is missing or empty, so its {count:,} document{'s are' if count > 1 else ' is'} "
                    "set aside until it is back"
                )
                self._listener(Event("notice", f"{folder}: {reason}."))
        were_away = {row[0] for row in self._db.execute("SELECT path FROM documents WHERE away")}
        if missing - away or away != were_away:
            with transaction(self._db):
                self._db.executemany("DELETE FROM documents WHERE path = ?", [(p,) for p in missing - away])
                flags = [(path in away, path) for path in away ^ were_away]
                self._db.executemany("UPDATE documents SET away = ? WHERE path = ?", flags)
        return len(missing - away)


def _digest(passage: Passage) -> bytes:
    return hashlib.blake2b(embedded_text(passage.heading, passage.text).encode(), digest_size=16).digest()


def _shown(path: str) -> str:
    return path.encode(errors="replace").decode()


def _absolute(path: str | Path) -> str:
    """A folder by its real place. A link to a file keeps its own name, whose suffix says what it is."""
    place = Path(os.path.expanduser(path))  # noqa: PTH111 (this one never raises)
    if os.path.isfile(place):  # noqa: PTH113
        return str(Path(os.path.realpath(place.parent), place.name))
    return os.path.realpath(place)


def _existing(paths: Iterable[str | Path]) -> list[str]:
    roots = []
    for path in paths:
        root = _absolute(path)
        if not str(path) or not (os.path.isfile(root) or os.path.isdir(root)):  # noqa: PTH112, PTH113
            raise UsageError(f'There is no file or folder "{_shown(str(path))}".')
        if _shown(root) != root:
            raise UsageError(f"The name of {_shown(root)} is not valid Unicode. Rename it.")
        roots.append(root)
    return roots
