"""A batch's runs: which there are, which are done, and in what order the rest go.

A run's id is made from the batch and the row's content, so the same command finds its runs again,
even after rows were added, mended or moved.
"""

import json
import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from smallfolk.batch import needs
from smallfolk.batch.rows import MOST_RUNS, Row
from smallfolk.errors import SmallfolkError, UsageError
from smallfolk.events import Event, Listener, progress
from smallfolk.runs import Workflow
from smallfolk.runs.journal import Journal, StoredRun
from smallfolk.runs.runner import check_seed
from smallfolk.runs.scope import digest
from smallfolk.settings import folder
from smallfolk.store import open_store, transaction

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


class Batch:
    def __init__(self, order: Order, salt: str, journal: Journal, listener: Listener) -> None:
        self.order, self.workflow, self.journal, self.listener = order, order.workflow, journal, listener
        self.jobs = list(_jobs(order, salt))
        """In the file's order, bad rows too."""
        good = [job for job in self.jobs if not job.row.problem]
        self.todo = _by_prefix([job for job in good if not (run := self.run_of(job)) or run.status != "done"])
        self.total, self.left = len(good), len(self.todo)
        self._noticed: set[str] = set()

    def run_of(self, job: Job) -> StoredRun | None:
        try:
            return self.journal.find(job.run_id)
        except UsageError:
            return None

    def begin(self, job: Job) -> None:
        """Make the job's run, unless it has one."""
        if not self.run_of(job):
            workflow, model = self.workflow, self.order.model
            self.journal.create(
                job.run_id, workflow.name, workflow.source, job.row.arguments, model, job.seed
            )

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
    with lock, Journal() as journal, closing(open_store()) as db:
        roots = _roots(order)
        salt, again = secrets.token_hex(8), order.again
        if known := db.execute("SELECT * FROM batches WHERE key = ?", (key,)).fetchone():
            stamps = json.loads(known["stamps"] or "{}")
            changed = (r for r in roots if r in stamps and stamps[r] != needs.stamp(order.workflow, r))
            if file := next(changed, None):
                listener(Event("notice", f"{file} has changed, so every row is run again."))
            elif not again or (known["again"] and known["stamps"] is None):
                salt = known["salt"]
        with transaction(db):
            db.execute("INSERT OR REPLACE INTO batches VALUES (?, ?, ?, NULL)", (key, salt, again))
        yield Batch(order, salt, journal, listener)
        # Taken at the end, since a workflow may write to a path that it is given.
        stamps = {root: needs.stamp(order.workflow, root) for root in roots}
        with transaction(db):
            db.execute("UPDATE batches SET stamps = ? WHERE key = ?", (json.dumps(stamps), key))


def _roots(order: Order) -> set[str]:
    unsaid = needs.implied(order.workflow)
    good = (needs.spelled_out(row.arguments, unsaid) for row in order.rows if not row.problem)
    named = {path for arguments in good for path in needs.paths_in(order.workflow, arguments)}
    return named.union(needs.code_of(order.workflow))


def _jobs(order: Order, salt: str) -> Iterator[Job]:
    seen: Counter[str] = Counter()
    for row in order.rows:
        seen[content := digest(row.arguments)] += 1
        for repeat in range(1, 2 if row.problem else order.repeat + 1):
            name = digest(salt, content, seen[content], repeat)
            seed = int(name[-7:], 16) if order.seed is None else order.seed + repeat - 1
            yield Job(row, repeat, f"a{name[:15]}", seed)  # No other run's id starts with a vowel.


def _by_prefix(jobs: list[Job]) -> list[Job]:
    """Put together rows that share the most: first by the argument with the fewest values, and so on."""
    written = {job: {name: str(value) for name, value in job.row.arguments.items()} for job in jobs}
    names = sorted(
        written[jobs[0]] if jobs else (), key=lambda name: len({w[name] for w in written.values()})
    )
    return sorted(jobs, key=lambda job: [written[job][name] for name in names])
