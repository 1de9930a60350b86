"""A library: an index of the documents under some paths, kept in step with the files."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TypeVar

from filelock import FileLock
from pydantic import BaseModel

from smallfolk import settings
from smallfolk.errors import UsageError, with_remedy
from smallfolk.events import Event, Listener
from smallfolk.library import collection, memory, side_indexes, stored, vectors
from smallfolk.library.folders import (
    absolute_path,
    existing_paths,
    no_documents,
    places,
    survey,
    within,
)
from smallfolk.library.library_file import LibraryFile
from smallfolk.library.passages import Passage
from smallfolk.library.queries import Dataset
from smallfolk.library.reading.latex_inputs import parts_in
from smallfolk.library.reading.typed_tables import Outline, TypedTable
from smallfolk.library.scrubbing import scrub_if_due
from smallfolk.library.search import CANDIDATES, Hit, copies_last, fuse, match_words
from smallfolk.library.updating import Changes, Update, take_out
from smallfolk.runs import tell
from smallfolk.store import (
    DamagedError,
    Database,
    UnwritableError,
    empty_log,
    explained,
    is_writable,
    room_to_delete,
    scrub,
    transaction,
)

MOST_CANDIDATES = 1000
EMBEDDED_IN_PASSING = 1000  # A question waits for no more than these; `add` embeds everything.

P = ParamSpec("P")
T = TypeVar("T")


class Document(BaseModel, frozen=True):
    source: str
    title: str
    passages: int
    problem: str | None = None
    """Why it, or a part of it, could not be read."""
    away: bool = False
    """Its folder cannot be reached for now. It is kept, but not searched."""

    @property
    def is_read(self) -> bool:
        return bool(self.passages) and not self.away


def _rebuilt_if_damaged(
    method: Callable[Concatenate["Library", P], T],
) -> Callable[Concatenate["Library", P], T]:
    @wraps(method)
    def call(library: "Library", /, *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return method(library, *args, **kwargs)
        except DamagedError as error:
            if error.path != library._file.path:
                raise
        vars(library).pop("_matrix", None)
        library._file.renew()
        library._update(EMBEDDED_IN_PASSING)
        return method(library, *args, **kwargs)

    return call


class Library:
    """One collection of the user's library, by its name or number. `add` makes one that is new.

    `listener` hears of progress and fallbacks; by default, the run that uses it.
    One thread uses it at a time.
    """

    def __init__(
        self,
        listener: Listener = tell,
        *,
        collection: str | int | None = None,
        file: Path | None = None,
        _of: Sequence[str] = (),
    ) -> None:
        self._listener, self._collection = listener, collection
        path = file or settings.folder() / "library.db"
        self._file = LibraryFile(path, listener, self._prepare_side_index, is_cache=bool(_of))
        self._side_roots = _of
        self._is_unfilled = False
        """A side index that is new, or was deleted since its last use. It is filled before it is read."""
        self._file.open()

    @classmethod
    def of(
        cls, paths: Sequence[str | Path], listener: Listener = tell, collection: str | int | None = None
    ) -> Self:
        """An index of just these paths, apart from the user's library; with no paths, its `collection`.

        Call `update` before searching it.
        """
        if not paths or [*map(Path, paths)] == [settings.home().joinpath(*side_indexes.WHOLE_LIBRARY)]:
            return cls(listener, collection=collection)
        roots = sorted(set(existing_paths(paths)))
        with explained(settings.home()):
            file = side_indexes.file_for(roots)
        return cls(listener, file=file, _of=roots)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        vars(self).pop("_matrix", None)  # Windows cannot delete a file that is mapped.
        self._db.close()

    @cached_property
    def number(self) -> int:
        """The collection's number, which stays when it is renamed."""
        return (
            collection.DEFAULT
            if self._collection is None
            else collection.number_of(self._db, self._collection)
        )

    @property
    def name(self) -> str:
        return collection.names(self._db)[self.number]

    def collections(self) -> dict[str, int]:
        """How many documents each collection holds, the default first."""
        counts = dict(self._db.execute("SELECT collection, count(*) FROM members GROUP BY 1").fetchall())
        return {name: counts.get(number, 0) for number, name in collection.names(self._db).items()}

    def places(self) -> set[str]:
        """Each document that any collection holds, and each folder that one lies under."""
        return {place for (path,) in self._db.execute("SELECT path FROM members") for place in places(path)}

    def rename(self, name: str) -> None:
        self._refuse_default("renamed")
        collection.rename(self._db, self.number, name)

    @room_to_delete()
    def delete(self) -> int:
        """Remove all that the collection holds, and then the collection. Says how many documents went."""
        self._refuse_default("deleted")
        count = self._remove(self._paths("roots") | self._paths("members"), replaced=False)
        self._db.execute("DELETE FROM collections WHERE id = ?", (self.number,))
        self._matrix.discard()
        scrub(self._db)
        return count

    @_rebuilt_if_damaged
    def add(self, paths: Sequence[str | Path]) -> Changes:
        """Take in files and folders, and bring the whole collection up to date."""
        roots = existing_paths(paths)
        survey(roots)  # One that is past the limit must be refused before it is kept.
        if isinstance(self._collection, str):
            collection.make(self._db, self._collection)
        self._keep(roots)
        return self._update(embed_at_most=None)

    @_rebuilt_if_damaged
    def update(self, *, embed_at_most: int | None = EMBEDDED_IN_PASSING) -> Changes:
        """Read new and changed files, and drop deleted ones."""
        if not is_writable(self._file.path):
            self._listener(Event("notice", "The library is read-only, so it is used as it was last read."))
            return Changes()
        return self._update(embed_at_most)

    @_rebuilt_if_damaged
    @room_to_delete()
    def remove(self, paths: Sequence[str | Path], *, replaced: bool = False) -> int:
        """Take files or folders out of the collection, and say how many documents went. No file is touched.

        A document that no other collection holds is erased. Runs then lose what they read of it and did not
        show, unless it is only `replaced` by a newer version.
        """
        gone = {absolute_path(path) for path in paths}
        roots, known = self.roots(), self._paths("members")
        # A file that did not fit on the disk has no row, but can be kept out all the same.
        unknown = gone - {place for path in (*roots, *known) for place in places(path)}
        if unknown := {path for path in unknown if not (within(path, set(roots)) and Path(path).exists())}:
            where = f'the collection "{self.name}"' if self.number else "the library"
            raise with_remedy(UsageError(f"{min(unknown)} is not in {where}."), "list", "library")
        return self._remove(gone, replaced=replaced)

    def _remove(self, gone: set[str], *, replaced: bool) -> int:
        self.close()
        self._file.open()  # On a full disk, it was opened only to be read.
        roots = self._paths("roots")
        sql = "SELECT path, stamp FROM members LEFT JOIN documents USING (path) WHERE collection = ?"
        documents = [
            path
            for path, stamp in self._db.execute(sql, (self.number,))
            if any(within(file, gone) for file in (path, *parts_in(stamp or "")))
        ]
        left = {root for root in roots if not within(root, gone)}
        erased = take_out(self._db, self.number, documents, replaced=replaced)
        with transaction(self._db):
            self._set("roots", without=roots - left)
            excluded = self._paths("exclusions") | gone
            self._set("exclusions", [path for path in excluded if within(path, left)], without=excluded)
        self._matrix.discard()  # It may be the room that clearing needs.
        self._clear_traces(dict.fromkeys(erased))
        self._matrix.renew()
        return len(documents)

    @_rebuilt_if_damaged
    def roots(self) -> list[str]:
        """The files and folders that were added."""
        return sorted(self._paths("roots"))

    @_rebuilt_if_damaged
    def extent(self) -> list[str]:
        """Paths that hold all its documents that can be reached, and none that was removed."""
        roots, excluded = [root for root in self.roots() if Path(root).exists()], self._paths("exclusions")
        return sorted(survey(roots, excluded).stamps) if excluded else roots

    @_rebuilt_if_damaged
    def holds(self, path: str | Path) -> bool:
        """Whether anything in this file or folder can be searched."""
        sql = f"""SELECT 1 FROM documents WHERE (path = :path OR path BETWEEN :in AND :in || char(1114111))
                  AND {collection.searches(self.number)}
                  AND EXISTS (SELECT 1 FROM passages WHERE document = documents.id)"""
        place = absolute_path(path)
        self._fill()
        return bool(self._db.execute(sql, {"path": place, "in": place.rstrip(os.sep) + os.sep}).fetchone())

    @_rebuilt_if_damaged
    def documents(self) -> list[Document]:
        sql = f"""SELECT path AS source, title, problem, away,
                         (SELECT count(*) FROM passages WHERE document = documents.id) AS passages
                  FROM documents WHERE {collection.holds(self.number)} ORDER BY path"""
        self._fill()
        return [Document(**row) for row in self._db.execute(sql)]

    @_rebuilt_if_damaged
    def passages(self, source: str) -> list[Passage]:
        """One document's passages, in order."""
        self._fill()
        sql = "SELECT 1 FROM members WHERE collection = ? AND path = ?"
        is_held = self._db.execute(sql, (self.number, source)).fetchone()
        return stored.passages_of(self._db, source) if is_held else []

    @_rebuilt_if_damaged
    def tables(self) -> list[dict[int, Outline]]:
        """Its tables by their ids. Those with the same columns, such as one a month, are together."""
        self._fill()
        alike: dict[tuple[str, ...], dict[int, Outline]] = {}
        for row, outline in stored.outlines(self._db, collection.searches(self.number)).items():
            alike.setdefault(tuple(one.name.casefold() for one in outline.columns), {})[row] = outline
        return list(alike.values())

    def dataset(self, tables: Collection[int], without: Collection[str] = ()) -> Dataset:
        """Tables with the same columns, ready for queries, without the totals rows that have these words."""
        known = stored.outlines(self._db, collection.searches(self.number))
        if not known.keys() >= set(tables):
            raise UsageError("The table's file has changed meanwhile. Ask again.")
        return Dataset([TypedTable(known[row], stored.table_data(self._db, row)) for row in tables], without)

    @_rebuilt_if_damaged
    def search(self, query: str, limit: int = 5) -> list[Hit]:
        """The passages that best match any text, best first and copies last. Unrelated ones are left out."""
        self._fill()
        vectors.fill_for(self._db, self.number, query, self._listener, EMBEDDED_IN_PASSING)
        count = max(limit, CANDIDATES)
        while True:
            hits, distinct = copies_last(self._candidates(query, count))
            if distinct >= limit or len(hits) < count or count >= MOST_CANDIDATES:
                return hits[:limit]
            count *= 5  # Copies have taken the places of other passages.

    def _candidates(self, query: str, count: int) -> list[Hit]:
        self._db.execute("BEGIN")  # One view of the library, whatever other processes write.
        try:
            searched = collection.searched_words(self._db, self.number)
            by_words = match_words(self._db, query, stored.languages(self._db), count, searched)
            by_meaning = self._matrix.nearest(query, count, by_words, self._listener)
            best = dict(fuse(by_words, by_meaning)[:count])
            passages = stored.passages_by_id(self._db, best)
        finally:
            self._db.rollback()
        return [Hit(passage=passages[row], score=best[row], similarity=by_meaning.get(row)) for row in best]

    @cached_property
    def _matrix(self) -> vectors.Matrix:
        return vectors.Matrix(self._db, self._file.path, self.number)

    @property
    def _db(self) -> Database:
        return self._file.db

    def _prepare_side_index(self) -> None:
        if self._side_roots:
            self._is_unfilled = not self._db.execute("SELECT 1 FROM documents").fetchone()
            if self._paths("roots") != set(self._side_roots):
                self._keep(self._side_roots)
            side_indexes.note_use(self._db, memory.current_run())

    def _fill(self) -> None:
        if self._is_unfilled:
            self._update(EMBEDDED_IN_PASSING)

    def _update(self, embed_at_most: int | None) -> Changes:
        # Runs that start together would each read everything. The user's own library has no such lock,
        # since a question would then wait for a long `add`.
        alone: AbstractContextManager[object] = nullcontext()
        if self._side_roots:
            alone = FileLock(f"{self._file.path}.update")
        with explained(self._file.path), alone:
            writes, update = self._db.total_changes, Update(self._db, self.number, self._listener)
            changes = update.run()
            self._is_unfilled = False
            try:
                vectors.fill(self._db, self.number, self._listener, embed_at_most)
            except UnwritableError:
                empty_log(self._db)
                self._listener(Event("notice", "The disk is full, so some passages match by words alone."))
            if self._db.total_changes != writes:
                self._matrix.renew()
            self._clear_traces(update.outdated)
        return changes

    def _clear_traces(self, outdated: dict[str, str | None]) -> None:
        """Leave the old words of these documents in no index, nor in the unused parts of this file."""
        if outdated and not self._side_roots:
            with explained(settings.home()):
                side_indexes.delete_outdated(outdated)
        scrub_if_due(self._db)

    def _refuse_default(self, done: str) -> None:
        if self.number == collection.DEFAULT:
            raise UsageError(f"The default collection cannot be {done}.")

    def _paths(self, table: str) -> set[str]:
        return collection.paths(self._db, table, self.number)

    def _set(self, table: str, paths: Iterable[str] = (), *, without: Iterable[str] = ()) -> None:
        sql = f"DELETE FROM {table} WHERE collection = ? AND path = ?"
        self._db.executemany(sql, [(self.number, path) for path in without])
        sql = f"INSERT OR IGNORE INTO {table} (collection, path) VALUES (?, ?)"
        self._db.executemany(sql, [(self.number, path) for path in paths])

    def _keep(self, roots: Collection[str]) -> None:
        with transaction(self._db):
            self._set("roots", roots)
            self._set("exclusions", without=roots)


def library_paths(collection: str | None = None) -> list[Path]:
    """What to name as `docs` to read a collection's documents. It is never empty, which would mean all."""
    with Library(collection=collection) as library:
        return [Path(path) for path in library.extent()] or [no_documents()]


def collection_names() -> list[str]:
    """The collections that the user has made."""
    with Library() as library:
        return list(library.collections())[1:]
