"""Runs, their steps and their events, in SQLite."""

import json
import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Protocol, Self

from filelock import FileLock, Timeout

from smallfolk.errors import SmallfolkError, UsageError, with_remedy
from smallfolk.events import Event, Question
from smallfolk.models.protocol import Usage
from smallfolk.settings import folder, home
from smallfolk.store import DamagedError, explained, open_store, transaction

Status = Literal["running", "waiting", "interrupted", "failed", "done"]
Write = Callable[[sqlite3.Connection], object]
ERASED = ""
"""The `request` of a step whose result was erased, with the document or memory that it held."""
_USAGE = ("calls", "prompt_tokens", "evaluated_tokens", "generated_tokens")


@dataclass(frozen=True)
class StoredStep:
    path: str
    kind: Literal["ask", "answer", "event", "step"]
    name: str
    request: str
    result: str
    usage: Usage
    number: int = 0


@dataclass(frozen=True)
class StoredRun:
    id: str
    workflow: str
    source: str
    arguments: dict[str, Any]
    model: str
    seed: int
    started: float
    status: Status
    seconds: float = 0.0
    result: Any = None
    error: str | None = None
    question: Question | None = None
    forked_from: str | None = None


def erased_error(run_id: str) -> UsageError:
    error = UsageError(
        f"Run {run_id} read something that has since been removed, so it keeps only what it showed, "
        "and cannot be resumed or forked. Start it again."
    )
    return with_remedy(error, "restart", run_id)


def new_id() -> str:
    # It starts with a letter, so that no shell, flag parser or spreadsheet takes it for a number.
    return secrets.choice("bcdfghjkmnpqrstvwxz") + secrets.token_hex(4)[1:]


def dropping(run_id: str, paths: Sequence[str]) -> Write:
    """Takes these steps out of a run, so that they are done again. What they showed stays."""
    rows = [(run_id, path) for path in paths]
    return lambda db: db.executemany("DELETE FROM steps WHERE run = ? AND path = ?", rows)


class Recorder(Protocol):
    """What a running workflow needs of a journal, which may be on another machine."""

    def step(self, run_id: str, path: str) -> StoredStep | None: ...

    def commit(
        self, run_id: str, step: StoredStep, events: Sequence[Event], writes: Sequence[Write], seconds: float
    ) -> list[Event]: ...

    def save(self, run: StoredRun) -> None: ...

    async def flush(self) -> None:
        """Return once all that was committed is on a disk."""


class Journal:
    def __init__(self) -> None:
        self._db = open_store()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    @contextmanager
    def own(self, run_id: str) -> Iterator[None]:
        """Be the one process that works on a run. The system frees the lock if the process dies."""
        path = self._locks / run_id
        with explained(path):
            lock = FileLock(path)
            owned = _try(lock, seconds=0.3)  # Someone who only lists runs holds it for an instant.
        if not owned:
            raise SmallfolkError(f"Run {run_id} is already running. Wait for it, or stop it there.")
        try:
            yield
        finally:
            # While it is still held, so that it cannot be the next owner's. On Windows, releasing deletes it.
            with suppress(OSError):
                path.unlink()
            lock.release()

    def create(
        self, run_id: str, workflow: str, source: str, arguments: dict[str, Any], model: str, seed: int
    ) -> StoredRun:
        started = time.time()
        with transaction(self._db):
            self._db.execute(
                "INSERT INTO runs (id, workflow, source, arguments, model, seed, started, status)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, 'running')",
                (run_id, workflow, source, json.dumps(arguments), model, seed, started),
            )
        return StoredRun(run_id, workflow, source, arguments, model, seed, started, "running")

    def copy(self, run: StoredRun, steps: Sequence[StoredStep], events: Sequence[Event]) -> str:
        """Make a new run, ready to resume, that has these steps behind it."""
        run_id = new_id()
        with transaction(self._db):
            self.create(run_id, run.workflow, run.source, run.arguments, run.model, run.seed)
            self._db.execute(
                "UPDATE runs SET status = 'interrupted', forked_from = ? WHERE id = ?", (run.id, run_id)
            )
            for step in steps:
                self._add_step(run_id, step)
            for event in events:
                self._add_event(run_id, event)
        return run_id

    def commit(
        self, run_id: str, step: StoredStep, events: Sequence[Event], writes: Sequence[Write], seconds: float
    ) -> list[Event]:
        """Store a step with its events and writes, all or nothing. Returns the events, numbered."""
        with transaction(self._db):
            self._add_step(run_id, step)
            numbered = [self._add_event(run_id, event) for event in events]
            for write in writes:
                write(self._db)
            self._db.execute("UPDATE runs SET seconds = ? WHERE id = ?", (seconds, run_id))
        return numbered

    def save(self, run: StoredRun) -> None:
        """Store where a run stands."""
        question = run.question and json.dumps(asdict(run.question))
        with transaction(self._db):
            self._db.execute(
                "UPDATE runs SET status = ?, model = ?, seconds = ?, result = ?, error = ?, question = ?"
                " WHERE id = ?",
                (run.status, run.model, run.seconds, json.dumps(run.result), run.error, question, run.id),
            )

    async def flush(self) -> None:
        """A commit is on the disk when it returns."""

    def together(self) -> AbstractContextManager[object]:
        """Make the changes in this block one write to the disk."""
        return transaction(self._db)

    def find(self, name: str) -> StoredRun:
        """A run by its id, the start of its id, or `last`."""
        name = name.strip().lower()
        if name == "last":
            rows = self._rows("SELECT * FROM runs ORDER BY started DESC LIMIT 1")
        else:
            rows = self._rows("SELECT * FROM runs WHERE id BETWEEN ? AND ? LIMIT 2", name, name + "~")
        if not rows or not name:
            if name == "last":
                raise UsageError("There are no runs yet.")
            raise with_remedy(UsageError(f'There is no run "{name}".'), "list", "runs")
        if len(rows) > 1:
            raise UsageError(f'Several runs start with "{name}". Give more of the id.')
        return self._run(rows[0])

    def get(self, run_id: str) -> StoredRun | None:
        """The run with exactly this id, if there is one."""
        rows = self._rows("SELECT * FROM runs WHERE id = ?", run_id)
        return self._run(rows[0]) if rows else None

    def runs(self, limit: int | None = None) -> list[StoredRun]:
        """Newest first."""
        rows = self._rows("SELECT * FROM runs ORDER BY started DESC LIMIT ?", -1 if limit is None else limit)
        return [self._run(row) for row in rows]

    def count(self) -> int:
        return int(self._rows("SELECT count(*) FROM runs")[0][0])

    def step(self, run_id: str, path: str) -> StoredStep | None:
        rows = self._rows("SELECT * FROM steps WHERE run = ? AND path = ?", run_id, path)
        return _step(rows[0]) if rows else None

    def steps(self, run_id: str) -> list[StoredStep]:
        return [_step(row) for row in self._rows("SELECT * FROM steps WHERE run = ? ORDER BY number", run_id)]

    def events(self, run_id: str, after: int = 0) -> list[Event]:
        rows = self._rows("SELECT * FROM events WHERE run = ? AND number > ? ORDER BY number", run_id, after)
        return [
            Event(row["kind"], row["text"], row["agent"], self._json(row["data"]), row["path"], row["number"])
            for row in rows
        ]

    def usage(self, run: StoredRun) -> Usage:
        sums = ", ".join(f"coalesce(sum({column}), 0)" for column in _USAGE)
        (row,) = self._rows(f"SELECT {sums} FROM steps WHERE run = ? AND kind = 'ask'", run.id)
        return replace(Usage(*row), seconds=round(run.seconds, 3))

    @cached_property
    def _locks(self) -> Path:
        return folder("locks")

    def _rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        return self._db.execute(query, values).fetchall()

    def _json(self, text: str) -> Any:
        try:
            return json.loads(text)
        except (ValueError, TypeError) as error:
            raise DamagedError(self._db.path, "a stored value is garbled") from error

    def _add_step(self, run_id: str, step: StoredStep) -> None:
        last = "SELECT request FROM steps WHERE run = ? AND kind = 'step' ORDER BY number DESC LIMIT 1"
        # A run that was going on during a removal still holds the words, and must not store them again.
        if step.kind == "step" and any(request == ERASED for (request,) in self._rows(last, run_id)):
            step = replace(step, request=ERASED, result="null")
        self._db.execute(
            "INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(run_id, step.path, self._next("steps", run_id), step.kind, step.name),
                *(step.request, step.result, *(getattr(step.usage, column) for column in _USAGE)),
            ),
        )

    def _add_event(self, run_id: str, event: Event) -> Event:
        number = self._next("events", run_id)
        self._db.execute(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)",
            (run_id, number, event.path, event.kind, event.agent, event.text, json.dumps(event.data)),
        )
        return replace(event, number=number)

    def _next(self, table: Literal["steps", "events"], run_id: str) -> int:
        (last,) = self._db.execute(f"SELECT max(number) FROM {table} WHERE run = ?", (run_id,)).fetchone()
        return int(last or 0) + 1

    def _run(self, row: sqlite3.Row) -> StoredRun:
        fields = dict(row)
        if fields["status"] == "running" and not _is_owned(row["id"]):
            # It was killed, or it ended after the row was read.
            fields = dict(*self._rows("SELECT * FROM runs WHERE id = ?", row["id"])) or fields
            if fields["status"] == "running":
                fields["status"] = "interrupted"
        for name in ("arguments", "result", "question"):
            fields[name] = self._json(fields[name] or "null")
        if asked := fields["question"]:
            fields["question"] = Question(**{**asked, "choices": tuple(asked["choices"])})
        return StoredRun(**fields)


def _is_owned(run_id: str) -> bool:
    path = home() / "locks" / run_id
    if not path.exists():
        return False
    with suppress(OSError):  # In a read-only home, nothing runs.
        lock = FileLock(path)
        if not _try(lock, seconds=0):
            return True
        lock.release()
    return False


def _try(lock: FileLock, seconds: float) -> bool:
    try:
        lock.acquire(timeout=seconds)
    except Timeout:
        return False
    return True


def _step(row: sqlite3.Row) -> StoredStep:
    usage = Usage(*(row[column] for column in _USAGE))
    return StoredStep(
        row["path"], row["kind"], row["name"], row["request"], row["result"], usage, row["number"]
    )


def find_run(name: str) -> StoredRun:
    """`Journal.find`, for those who need no more of the journal."""
    with Journal() as journal:
        return journal.find(name)
