"""Erasing what runs read, but never showed, of something that the user has removed.

A run shows its arguments, its events and its result. The results of its steps, and its quiet replies, are
its working notes. Any note may be made from any other, so a run loses all its steps' results or none.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any

from smallfolk.runs.journal import ERASED
from smallfolk.store import Statement, write_in_parts
from smallfolk.text.splitting import sentences, words

PHRASE_WORDS = 8
TELLING_WORDS, TELLING_BYTES = 4, 24
"""A shorter phrase could be from anywhere. Bytes count for scripts that have no spaces."""

_IS_QUIET = "iif(kind = 'reply', json_extract(data, '$.quiet'), 0) IS 1"
_ERASE = f"UPDATE steps SET request = '{ERASED}', result = 'null' WHERE run = ? AND path = ?"


class Removed:
    """Documents or memories, as they are recognised in a run: by a path, or by a phrase of a text."""

    def __init__(self, texts: Iterable[str] = (), paths: Collection[str] = ()) -> None:
        self.paths = set(paths)
        self.words: set[str] = set()
        self._phrases: dict[int, set[int]] = {}  # Their hashes, by their number of words.
        self._tiny: set[int] = set()  # Texts of a word or two, which count only where they stand alone.
        for text in texts:
            self.words.update(whole := words(text))
            if len(whole) > 2:
                for phrase in list(_phrases_of(text)) or [whole[:PHRASE_WORDS]]:
                    self._phrases.setdefault(len(phrase), set()).add(hash(tuple(phrase)))
            elif whole:
                self._tiny.add(hash(tuple(whole)))

    def phrases_in(self, texts: Iterable[str]) -> set[int]:
        found = set()
        for said in map(words, set(texts)):
            found |= self._tiny & {hash(tuple(said))}
            for length, known in self._phrases.items():
                if length <= len(said):
                    spans = zip(*(said[start:] for start in range(length)), strict=False)
                    found |= known.intersection(map(hash, spans))
        return found


class WorkingNotes:
    """One run's working notes."""

    def __init__(self, db: sqlite3.Connection, run_id: str) -> None:
        self._db, self._run_id = db, run_id
        sql = f"SELECT path, result FROM steps WHERE run = ? AND kind = 'step' AND request != '{ERASED}'"
        self._steps: dict[str, str] = dict(self._rows(sql))
        sql = f"""SELECT path, text || ' ' || coalesce(json_extract(data, '$.reasoning'), '')
                  FROM events WHERE run = ? AND {_IS_QUIET}"""
        self._replies: dict[str, str] = dict(self._rows(sql))

    def hold(self, removed: Removed) -> bool:
        """Whether the run was given it or read it, or else holds words of it that it did not show."""
        notes = [*_texts(self._steps.values()), *self._replies.values()]
        arguments = chain(*self._rows("SELECT arguments FROM runs WHERE id = ?"))
        if not removed.paths.isdisjoint(chain(notes, _texts(arguments))):
            return True
        held = removed.phrases_in(notes)
        return bool(held and held - removed.phrases_in(self.shown))

    def erasure(self, removed: Removed) -> list[Statement]:
        """The writes that erase its steps' results, and each quiet reply with a word that was not shown."""
        shown = set(words(" ".join(self.shown)))
        replies = [path for path, text in self._replies.items() if (set(words(text)) - shown) & removed.words]
        blank = f"UPDATE events SET text = '', data = '{{\"quiet\": true}}' WHERE {_IS_QUIET} AND run = ?"
        return [
            *((_ERASE, (self._run_id, path)) for path in (*self._steps, *replies)),
            *((f"{blank} AND path = ?", (self._run_id, path)) for path in replies),
        ]

    @cached_property
    def shown(self) -> list[str]:
        events = self._rows(f"SELECT text, data FROM events WHERE run = ? AND NOT ({_IS_QUIET})")
        ends = self._rows("SELECT arguments, coalesce(result, 'null') FROM runs WHERE id = ?")
        return [*(text for text, _ in events), *_texts([*(data for _, data in events), *chain(*ends)])]

    def _rows(self, sql: str) -> list[Any]:
        return self._db.execute(sql, (self._run_id,)).fetchall()


def erase_from_runs(db: sqlite3.Connection, removed: Removed) -> bool:
    """Leave each run that read it only what the run showed. Says whether the store is due a `scrub`."""
    writes = []
    if removed.paths or removed.words:
        for (run_id,) in db.execute("SELECT id FROM runs").fetchall():
            if (notes := WorkingNotes(db, run_id)).hold(removed):
                writes += notes.erasure(removed)
    write_in_parts(db, writes)
    return bool(writes)


def _phrases_of(text: str) -> Iterator[list[str]]:
    """Each sentence in pieces, so that any sentence that a run has copied holds one."""
    for said in map(words, sentences(text.replace("\n", "\n\n"))):
        for start in range(0, len(said), PHRASE_WORDS):
            phrase = said[max(0, min(start, len(said) - PHRASE_WORDS)) : start + PHRASE_WORDS]
            if len(phrase) >= TELLING_WORDS or len("".join(phrase).encode()) >= TELLING_BYTES:
                yield phrase


def _texts(stored: Iterable[str]) -> Iterator[str]:
    """Every string in these JSON values, keys too."""
    values = [json.loads(value) for value in stored]
    while values:
        if isinstance(value := values.pop(), str):
            yield value
        elif isinstance(value, list | dict):
            values += [*value, *value.values()] if isinstance(value, dict) else value
