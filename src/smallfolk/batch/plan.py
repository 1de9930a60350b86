"""A batch's runs: which there are, which are done, and in what order the rest go.

A run's id is made from the batch and the row's content, so the same command finds its runs again,
even after rows were added, mended or moved.
"""

import json
import secrets
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from smallfolk.batch import needs
from smallfolk.batch.rows import MOST_RUNS, Row
from smallfolk.batch.used_files import UsedFiles
from smallfolk.errors import SmallfolkError, StoreError, UsageError
from smallfolk.events import Event, Listener, progress
from smallfolk.library import library_paths
from smallfolk.runs import Workflow
from smallfolk.runs.checks import check_seed
from smallfolk.runs.journal import Journal, StoredRun
from smallfolk.runs.notes import Notes
from smallfolk.runs.scope import digest
from smallfolk.settings import folder
from smallfolk.store import open_store

MOST_NOTICES = 20


@dataclass(frozen=True, eq=False)
class Job:
    row: Row
    repeat: int
    """Which of the row's runs this is, from 1."""
    run_id: str
    seed: int


@dataclass(frozen=True)
class Order:
    """What the user asked for."""

    workflow: Workflow[..., Any]
    file: Path
    rows: Sequence[Row]
    model: str
    seed: int | None = None
    repeat: int = 1
    again: bool = False
    output: Path | None = None


class Batch:
    def __init__(self, order: Order, salt: str, journal: Notes, listener: Listener, used: UsedFiles) -> None:
        self.order, self.workflow, self.journal, self.listener = order, order.workflow, journal, listener
        self.used = used
        self.jobs = list(_jobs(order, salt))
        """In the file's order, bad rows too."""
        good = [job for job in self.jobs if not job.row.problem]
        self.todo = _by_prefix([job for job in good if not (run := self.run_of(job)) or run.status != "done"])
        self.total, self.left = len(good), len(self.todo)
        self._noticed: set[str] = set()

    def run_of(self, job: Job) -> StoredRun | None:
        return self.journal.get(job.run_id)

    def begin(self, job: Job, journal: Journal) -> StoredRun:
        """The job's run, stored as running. The caller owns it."""
        workflow, model = self.workflow, self.order.model
        if (run := journal.get(job.run_id)) is None:
            return journal.create(
                job.run_id, workflow.name, workflow.source, job.row.arguments, model, job.seed
            )
        run = replace(run, status="running", error=None, question=None)
        journal.save(run)
        return run

    def ended(self, job: Job, problem: str | None) -> None:
        self.left -= 1
        if problem:
            self.listener(Event("problem", f"{self.order.file}, line {job.row.line}: {problem}"))
        self.show_progress()

    def show_progress(self) -> None:
        self.listener(progress(self.workflow.name, self.total - self.left, self.total, unit="runs"))

    def overhear(self, event: Event) -> None:
        """Of what the runs tell, pass on progress and the first few notices. Each run stores its own."""
        if event.kind == "notice" and event.text not in self._noticed and len(self._noticed) < MOST_NOTICES:
            self._noticed.add(event.text)
            self.listener(event)
        elif event.kind == "progress" and event.data["unit"] == "bytes":
            self.listener(event)


@contextmanager
def open_batch(order: Order, listener: Listener) -> Iterator[Batch]:
    """Be the one process that works on this batch. If the block ends well, every row has been tried."""
    if len(order.rows) * order.repeat > MOST_RUNS:
        raise UsageError(f"That would be more than the limit of {MOST_RUNS:,} runs. Lower --repeat.")
    check_seed(order.seed and abs(order.seed) + order.repeat)
    key = digest(order.workflow.source, ascii(order.file.resolve()), order.model, order.seed)
    try:
        lock = FileLock(folder("locks") / f"batch-{key}").acquire(timeout=0.3)
    except Timeout:
        raise SmallfolkError("This batch is already running. Wait for it, or stop it there.") from None
    with lock, Notes() as journal, closing(open_store()) as db:
        roots, code = _roots(order), needs.code_hash(order.workflow)
        used = UsedFiles(roots if order.workflow.built_in else set(), order.output)
        loaded = used.while_loading(order.file, needs.code_of(order.workflow))
        stamps, salt = loaded | _stamps(order, roots), secrets.token_hex(8)
        if known := db.execute("SELECT * FROM batches WHERE key = ?", (key,)).fetchone():
            earlier = (job.run_id for job in _jobs(order, known["salt"]))
            if changed := _what_changed(order, known, code, stamps) or used.changed(journal, earlier):
                listener(Event("notice", f"{changed} has changed, so every row is run again."))
            elif not order.again or (known["again"] and not known["ended"]):
                salt = known["salt"]

        def record(stamps: Mapping[str, str], *, ended: bool) -> None:
            # Paths are hashed, so that a deleted run leaves no name of its files behind.
            hashed = json.dumps({digest(ascii(root)): stamp for root, stamp in stamps.items()})
            values = (key, salt, order.again, hashed, code, ended)
            db.execute("INSERT OR REPLACE INTO batches VALUES (?, ?, ?, ?, ?, ?)", values)

        def afterwards() -> dict[str, str]:
            """What a workflow has itself written is no change. Ours write nothing."""
            return stamps if order.workflow.built_in else loaded | _stamps(order, roots)

        # A path with no files yet is one that the workflow may write to. After a kill, that is no change.
        record({root: stamp for root, stamp in stamps.items() if stamp}, ended=False)
        try:
            yield Batch(order, salt, journal, listener, used)
        except BaseException:
            with suppress(StoreError):
                record(afterwards(), ended=False)
            raise
        record(afterwards(), ended=True)


def _what_changed(order: Order, known: sqlite3.Row, code: str, stamps: Mapping[str, str]) -> str | None:
    """What would make the rows that are done differ from those that are left."""
    before = json.loads(known["stamps"] or "{}")
    # Format 1 stored no hash of the code, and plain paths. Built-in workflows have changed since.
    if known["code"] != code and (known["code"] or order.workflow.built_in):
        return f"The code of {order.workflow.name}"
    for root, stamp in sorted(stamps.items()):
        if before.get(digest(ascii(root)), before.get(root, stamp)) != stamp:
            return root
    return None


def _stamps(order: Order, roots: Iterable[str]) -> dict[str, str]:
    return {root: needs.stamp(order.workflow, root, order.output) for root in roots}


def _roots(order: Order) -> set[str]:
    workflow, good = order.workflow, [row for row in order.rows if not row.problem]
    named = {row.arguments.get(name) for name in workflow.parameters_of("collection") for row in good}
    roots = {str(path) for collection in filter(None, named) for path in library_paths(collection)}
    return roots.union(*(needs.paths_in(workflow, each) for each in needs.spelled_out(workflow, good)))


def _jobs(order: Order, salt: str) -> Iterator[Job]:
    seen: Counter[str] = Counter()
    seeds = order.workflow.parameters_of("seed")
    for row in order.rows:
        seen[content := digest(row.arguments)] += 1
        own_seed = next(map(row.arguments.get, seeds), None)
        first_seed = own_seed if order.seed is None else order.seed
        for repeat in range(1, 2 if row.problem else order.repeat + 1):
            name = digest(salt, content, seen[content], repeat)
            seed = int(name[-7:], 16) if first_seed is None else first_seed + repeat - 1
            yield Job(row, repeat, f"a{name[:15]}", seed)  # No other run's id starts with a vowel.


def _by_prefix(jobs: list[Job]) -> list[Job]:
    """Put together rows that share the most: first by the argument with the fewest values, and so on."""
    written = {job: {name: str(value) for name, value in job.row.arguments.items()} for job in jobs}
    names = sorted(
        written[jobs[0]] if jobs else (), key=lambda name: len({w[name] for w in written.values()})
    )
    return sorted(jobs, key=lambda job: [written[job][name] for name in names])
