"""Bringing a library's database into step with the files."""

import os
import shutil
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel

from smallfolk.events import Event, Listener, progress
from smallfolk.library import collection, memory, reading, stored
from smallfolk.library.folders import Survey, places, shown, survey, within
from smallfolk.library.passages import Passage
from smallfolk.library.reading import latex_inputs
from smallfolk.store import (
    Database,
    Statement,
    UnwritableError,
    empty_log,
    room_to_delete,
    transaction,
    write_in_parts,
)

RESERVED_BYTES = 20_000_000  # Left free, so that runs can still be stored.
BYTES_PER_CHARACTER = 6  # The text, its words and its vectors, in the log and then in the database.
MOST_MISFITS = 3  # After so many, a search does not wait while the rest are read in vain.
NO_ROOM = "the disk has no room for its index; it is read once there is"
_UNHELD = "SELECT path FROM documents WHERE path NOT IN (SELECT path FROM members)"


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
    """All that cannot be read, or only in part, whether or not that is new. Left-out things only if it is."""
    other_kinds: dict[str, int] = {}
    """Files that are no documents, counted by suffix."""


def take_out(db: Database, number: int, paths: Collection[str], *, replaced: bool = False) -> list[str]:
    """Take documents out of a collection. Delete, and return, all that no collection holds any more."""
    sql = "DELETE FROM members WHERE collection = ? AND path = ?"
    write_in_parts(db, [(sql, (number, path)) for path in paths])
    unheld = [path for (path,) in db.execute(_UNHELD)]
    _delete(db, () if replaced else unheld, unheld if replaced else ())
    return unheld


def _delete(db: Database, removed: Collection[str], outdated: Collection[str]) -> None:
    """Delete documents and their findings. Runs lose their unshown copies of the removed ones only."""
    memory.forget_outdated(dict.fromkeys(outdated, ""))
    texts = ("\n".join(passage.text for passage in stored.passages_of(db, path)) for path in removed)
    memory.forget_documents(set(removed), texts)
    passages = "SELECT passages.id FROM passages JOIN documents ON documents.id = document WHERE path = ?"
    statements: list[Statement] = []
    for path in (*removed, *outdated):
        # Row by row, so that a full disk can take it in parts. If that is cut off, the file is read again.
        statements.append(("UPDATE documents SET stamp = '', reader = '' WHERE path = ?", (path,)))
        statements += [
            ("DELETE FROM passages WHERE id = ?", tuple(row)) for row in db.execute(passages, (path,))
        ]
        statements.append(("DELETE FROM documents WHERE path = ?", (path,)))
    write_in_parts(db, statements)


class Update:
    """One comparison of a collection with its files. Each document is stored whole or not at all."""

    def __init__(self, db: Database, number: int, listener: Listener) -> None:
        self._db, self._number, self._listener = db, number, listener
        self._is_held = collection.holds(number)
        self.outdated: dict[str, str | None] = {}
        """The new stamp of each document that was edited, and None for each that was deleted."""
        self._readable: set[str] = set()
        """The files that gave passages, or were read on, in this update."""
        self._files: set[str] = set()  # All that were found. A LaTeX file may take in no other.

    def run(self) -> Changes:
        db, reader = self._db, reading.version()
        sql = "SELECT path, anchor FROM roots WHERE collection = ?"
        anchors = dict(db.execute(sql, (self._number,)).fetchall())
        found = survey(anchors, collection.paths(db, "exclusions", self._number), anchors)
        held = collection.paths(db, "members", self._number)
        self._files = set(found.stamps)
        latex_inputs.fold(found.stamps, self._files)
        known, read_otherwise = {}, set()  # Of every collection, so that no file is read twice.
        for path, stamp, read_by in db.execute("SELECT path, stamp, reader FROM documents"):
            known[path] = stamp
            if read_by != reader:
                read_otherwise.add(path)
        found.set_aside_own_output(known)
        edited = {path for path, stamp in found.stamps.items() if known.get(path) != stamp}
        stale = edited | (read_otherwise & found.stamps.keys())
        self.outdated = {path: found.stamps[path] for path in edited if path in known}
        misfits = self._read_all(sorted(stale), found, edited)
        joined = found.stamps.keys() - stale - held
        try:
            self._hold(joined)
        except UnwritableError:
            misfits, joined = misfits | joined, set()
        found.problems |= dict.fromkeys(misfits, NO_ROOM)
        # After reading, so that a moved file finds its old vectors.
        missing = held - found.stamps.keys()
        away = {path for path in missing if within(path, found.away)}
        self._report_away(away - found.problems.keys(), found)
        self._drop(missing - away, misfits & self.outdated.keys(), away)
        with suppress(UnwritableError):
            for root, anchor in found.anchors.items() - anchors.items():
                sql = "UPDATE roots SET anchor = ? WHERE collection = ? AND path = ?"
                db.execute(sql, (anchor, self._number, root))
        sql = (
            f"SELECT path, problem FROM documents WHERE problem IS NOT NULL AND NOT away AND {self._is_held}"
        )
        # Most documents have a picture or a comment. That is said when they are read, and not at every use.
        told = {
            path: why
            for path, why in db.execute(sql)
            if path in stale or not why.startswith(reading.LEFT_OUT)
        }
        problems = told | found.problems
        return Changes(
            added=len((self._readable | joined) - (held & known.keys())),
            changed=len((stale - misfits) & held & known.keys()),
            removed=len(missing - away),
            unchanged=len(found.stamps) - len(stale) - len(joined),
            unread=[Unread(source=shown(path), reason=why) for path, why in sorted(problems.items())],
            other_kinds=dict(found.other_kinds.most_common()),
        )

    @cached_property
    def _remembered(self) -> set[str]:
        return memory.sources_of_findings()

    def _read_all(self, paths: Sequence[str], found: Survey, edited: Collection[str]) -> set[str]:
        """Read these files, and return those that did not fit on the disk."""
        misfits: set[str] = set()
        for done, path in enumerate(paths):
            self._listener(progress("Reading", done, len(paths), unit="files"))
            if len(misfits) >= MOST_MISFITS or not self._read(path, found, path in edited):
                misfits.add(path)
        if paths:
            self._listener(progress("Reading", len(paths), len(paths), unit="files"))
        if misfits:
            others = f" and {len(misfits) - 1:,} more" if len(misfits) > 1 else ""
            self._listener(Event("notice", f"The disk has no room to index {min(misfits)}{others}."))
        return misfits

    def _read(self, path: str, found: Survey, is_edited: bool) -> bool:
        """False if the document does not fit on the disk."""
        title, stamp = Path(path).stem.replace("_", " "), found.stamps[path]
        try:
            document = reading.read_document(Path(path), stored.bookmark_of(self._db, path), self._files)
        except reading.Unreadable as error:
            document = reading.Reading(title, [], str(error))
        except OSError as error:
            document, stamp = reading.Reading(title, [], f"it cannot be read: {error.strerror}"), ""
        try:
            # A file that cannot be opened for now, or is only read by a newer reader, still says the same.
            if is_edited and stamp and not document.continues and path in self._remembered:
                memory.forget_outdated({path: "\n".join(passage.text for passage in document.passages)})
            if not self._has_room_for(document.passages):
                return False
            with transaction(self._db):
                stored.put_document(self._db, path, document, stamp, _names(path, found.anchors))
                self._hold([path])
        except UnwritableError:
            empty_log(self._db)  # The part that was written fills the disk.
            return False
        if document.continues:  # It has only grown, so none of its words are outdated.
            self.outdated.pop(path, None)
        if document.passages or document.continues:
            self._readable.add(path)
        return True

    def _hold(self, paths: Collection[str]) -> None:
        if paths:
            with transaction(self._db):
                rows = [(self._number, path) for path in paths]
                self._db.executemany("INSERT OR IGNORE INTO members VALUES (?, ?)", rows)

    def _has_room_for(self, passages: Sequence[Passage]) -> bool:
        disk = shutil.disk_usage(self._db.path.parent)
        needed = BYTES_PER_CHARACTER * sum(len(passage.text) for passage in passages)
        return disk.free >= needed + min(RESERVED_BYTES, disk.total // 10)

    def _report_away(self, away: set[str], found: Survey) -> None:
        counts = Counter(place for path in away for place in places(path))
        for folder in sorted(found.away):
            if count := counts[folder]:
                found.problems[folder] = reason = (
                    f"it is missing or empty, so its {count:,} document{'s are' if count > 1 else ' is'} "
                    "set aside until it is back"
                )
                self._listener(Event("notice", f"{folder}: {reason}."))

    def _drop(self, gone: set[str], outdated: set[str], away: set[str]) -> None:
        """Take out the documents that are gone or outdated, and set aside just those that are away."""
        db = self._db
        were_away = {
            path for (path,) in db.execute(f"SELECT path FROM documents WHERE away AND {self._is_held}")
        }
        # A removal that was cut off leaves documents that no collection holds.
        if gone or outdated or away != were_away or db.execute(_UNHELD).fetchone():
            with room_to_delete():
                deleted = (
                    path for path in gone if not os.path.lexists(path)
                )  # Those leave every collection.
                write_in_parts(db, [("DELETE FROM members WHERE path = ?", (path,)) for path in deleted])
                self.outdated |= dict.fromkeys(take_out(db, self._number, gone))
                _delete(db, (), outdated)
            with transaction(self._db):
                flags = [(path in away, path) for path in away ^ were_away]
                self._db.executemany("UPDATE documents SET away = ? WHERE path = ?", flags)


def _names(path: str, roots: Collection[str]) -> str:
    """The names of a file and its folders, up to the outermost that was added, or else its own."""
    top = min((place for place in places(path) if place in roots), key=len, default=path)
    folders = Path(path).parent.parts[len(Path(top).parts) - 1 - (top == path) :]
    return " ".join([*folders, Path(path).stem]).replace("_", " ")
