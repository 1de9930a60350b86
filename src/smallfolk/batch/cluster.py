"""The submitter's side of a batch on a dask cluster.

Dask finds the workers and carries the messages. The queue stays here, beside the journal: a dask task
would have no way to hand back its steps one by one, and to wait until each is stored.
"""

import asyncio
import logging
import math
import pickle
import secrets
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from smallfolk.batch import needs, worker
from smallfolk.batch.local import MODEL_FAILURES_IN_A_ROW
from smallfolk.batch.plan import Batch, Job
from smallfolk.batch.rows import Row
from smallfolk.batch.worker import Assignment, Ended, News, Stepped, Unfit
from smallfolk.errors import SmallfolkError, StoreError, UsageError
from smallfolk.events import Event
from smallfolk.runs import Workflow
from smallfolk.runs.journal import StoredRun
from smallfolk.runs.loading import describe
from smallfolk.settings import number_setting

SILENT_SECONDS = 30
MOST_LOSSES = 3
_MESSAGE_BYTES = 4_000_000


def for_a_cluster(workflow: Workflow[..., Any], rows: Sequence[Row]) -> list[Row]:
    """The rows, with nothing left for a workflow to look up on the machine where it runs."""
    collections = workflow.parameters_of("collection")
    # A collection can travel only as the documents that it stands for.
    travels = any(workflow.declared(name).implicit for name in workflow.parameters_of("documents"))
    local = [*workflow.parameters_of("run"), *(() if travels else collections)]

    def portable(row: Row, arguments: dict[str, Any]) -> Row:
        if name := next(filter(row.arguments.get, local), None):
            return replace(row, problem=f"{name} is only on this machine; leave out --cluster")
        return replace(row, arguments=arguments | dict.fromkeys(collections))

    return list(map(portable, rows, needs.spelled_out(workflow, rows)))


async def run_on_cluster(batch: Batch, address: str, concurrency: int) -> None:
    try:
        from distributed import Client
    except ImportError:
        raise UsageError(
            "--cluster needs dask. Install smallfolk with its extra: smallfolk[cluster]."
        ) from None
    for name in ("distributed", "distributed.client"):  # Their failures are told in our words.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    client = Client(address, asynchronous=True, timeout=10, set_as_default=False)
    try:
        try:
            await client
        except Exception as error:
            raise SmallfolkError(_unreachable(address, error)) from error
        await _Cluster(batch, client, concurrency).run()
    finally:
        with suppress(OSError):
            await asyncio.wait_for(client.close(), 5)


def _unreachable(address: str, error: Exception) -> str:
    if "ssl_context" in str(error):
        return "tls:// needs a certificate. Set DASK_DISTRIBUTED__COMM__TLS__CA_FILE, as docs/batch.md shows."
    return (
        f"Cannot reach a dask scheduler at {address}: {str(error.__cause__ or error).rstrip('.')}. "
        "Start one with `dask scheduler`, and give the address that it prints."
    )


class _Cluster:
    def __init__(self, batch: Batch, client: Any, concurrency: int) -> None:
        self.batch, self.client, self.concurrency = batch, client, concurrency
        self.patience = number_setting("worker_silence") or SILENT_SECONDS
        self.queue, self.links = deque(batch.todo), dict[str, asyncio.Task[None]]()
        self.suspects: deque[Job] = deque()
        """Jobs that were on several workers that died. Each runs alone, so that the guilty one shows."""
        self.losses: Counter[Job] = Counter()
        self.refused: dict[str, str] = {}

    async def run(self) -> None:
        try:
            while self.batch.left:
                present = await self._workers()
                for address in present - self.links.keys() - self.refused.keys():
                    self.links[address] = asyncio.create_task(_Link(self, address).work())
                if present and not self.links:
                    raise SmallfolkError(f"No worker can do this batch. {self.refused[min(present)]}")
                if not self.links:
                    self.batch.overhear(
                        Event("notice", "Waiting for a worker. Start one with `dask worker`.")
                    )
                    await asyncio.sleep(1)
                    continue
                await asyncio.wait(self.links.values(), timeout=1)
                for address in [address for address, task in self.links.items() if task.done()]:
                    self.links.pop(address).result()
                    await asyncio.sleep(0.2 if self.batch.left else 0)
        finally:
            for task in self.links.values():
                task.cancel()
            await asyncio.gather(*self.links.values(), return_exceptions=True)

    def take(self, held: Sequence[Job]) -> list[Job]:
        """The next jobs for a worker that holds these. A short queue is shared out evenly."""
        if any(self.losses[job] == MOST_LOSSES - 1 for job in held):
            return []
        if self.suspects and not held and not self.queue:
            return [self.suspects.popleft()]
        room = min(self.concurrency, math.ceil(self.batch.left / len(self.links))) - len(held)
        return [self.queue.popleft() for _ in range(min(room, len(self.queue)))]

    def lose(self, job: Job) -> None:
        self.losses[job] += 1
        if self.losses[job] < MOST_LOSSES:
            (self.queue if self.losses[job] < MOST_LOSSES - 1 else self.suspects).appendleft(job)
            return
        problem, journal = f"{MOST_LOSSES} workers were lost while they ran it.", self.batch.journal
        journal.save(replace(journal.find(job.run_id), status="failed", error=problem))
        self.batch.ended(job, problem)

    async def _workers(self) -> set[str]:
        try:
            return set(await asyncio.wait_for(self.client.nthreads(), self.patience))
        except Exception as error:
            raise SmallfolkError(
                "The scheduler is gone. Once one runs again, the same command goes on."
            ) from error


class _Link:
    """All dealings with one worker. Once it ends, nothing more that the worker says is stored."""

    def __init__(self, cluster: _Cluster, address: str) -> None:
        self._cluster, self._batch, self._address = cluster, cluster.batch, address
        self._token = secrets.token_hex(8)
        self._held: dict[str, tuple[Job, ExitStack]] = {}
        self._sent: set[str] = set()
        self._failures = 0

    async def work(self) -> None:
        batch, cluster, reachable = self._batch, self._cluster, True
        try:
            await self._call("open", version("smallfolk"))
            await self._send_files(needs.code_of(batch.workflow))
            await self._call("load", batch.workflow.source)
            while batch.left:
                jobs = [
                    job for job in cluster.take([job for job, _ in self._held.values()]) if self._own(job)
                ]
                assignments = await self._assign(jobs)
                if news := await self._call("exchange", assignments):
                    self._store(news)
        except OSError as error:
            reachable, lost = False, self._release_all()
            cause = "it is silent" if isinstance(error, TimeoutError) else "it is gone"
            if lost:
                batch.listener(Event("notice", f"{self._address}: {cause}. Its runs go on elsewhere."))
            for job in lost:
                cluster.lose(job)
        except Unfit as error:
            cluster.refused[self._address] = f"{self._address} is left out: {error}"
            batch.listener(Event("notice", cluster.refused[self._address]))
            cluster.queue.extendleft(self._release_all())
        finally:
            self._release_all()
            if reachable:
                with suppress(OSError, Unfit):
                    await asyncio.wait_for(self._call("close"), 5)

    async def _call(self, method: str, *arguments: object) -> Any:
        running = self._cluster.client.run(
            worker.call, self._token, method, *arguments, workers=[self._address]
        )
        try:
            return pickle.loads((await asyncio.wait_for(running, self._cluster.patience))[self._address])
        except Exception as error:
            # An OSError with a file's name comes from the worker's disk; any other, from the way there.
            if isinstance(error, OSError) and not error.filename:
                raise
            raise Unfit(describe(error)) from error

    def _own(self, job: Job) -> bool:
        lock = ExitStack()
        try:
            lock.enter_context(self._batch.journal.own(job.run_id))
        except StoreError:
            raise
        except SmallfolkError as error:
            self._batch.ended(job, str(error))
            return False
        self._held[job.run_id] = (job, lock)
        return True

    def _release(self, run_id: str) -> Job:
        job, lock = self._held.pop(run_id)
        lock.close()
        return job

    def _release_all(self) -> list[Job]:
        return list(map(self._release, list(self._held)))

    async def _assign(self, jobs: Sequence[Job]) -> list[Assignment]:
        batch, journal, assignments = self._batch, self._batch.journal, []
        if not jobs:
            return []
        with journal.together():
            runs = [batch.begin(job, journal) for job in jobs]
        for run in runs:
            await self._send_files(roots := needs.paths_in(batch.workflow, run.arguments))
            assignments.append(Assignment(run, journal.steps(run.id), roots))
        return assignments

    def _store(self, news: Sequence[News]) -> None:
        batch, journal = self._batch, self._batch.journal
        with journal.together():
            for item in news:
                if isinstance(item, Stepped):
                    journal.commit(item.run_id, item.step, item.events, (), item.seconds)
                elif isinstance(item, StoredRun):
                    journal.save(item)
        for item in news:
            if isinstance(item, Event):
                batch.overhear(item)
            elif isinstance(item, Unfit):
                raise item
            elif isinstance(item, Ended):
                batch.ended(self._release(item.run_id), item.problem)
                self._failures = self._failures + 1 if item.models_fault else 0
                if self._failures == MODEL_FAILURES_IN_A_ROW:
                    raise Unfit(f"its model failed {self._failures} runs in a row: {item.problem}")

    async def _send_files(self, roots: Iterable[str]) -> None:
        message: list[tuple[str, int, bytes | None]] = []
        size = 0
        for root in [root for root in roots if root not in self._sent]:
            for part in self._parts(root):
                message.append(part)
                if (size := size + len(part[2] or b"") + 200) >= _MESSAGE_BYTES:
                    await self._call("receive", message)
                    message, size = [], 0
            self._sent.add(root)
        if message:
            await self._call("receive", message)

    def _parts(self, root: str) -> Iterator[tuple[str, int, bytes | None]]:
        if Path(root).is_dir():
            yield root, 0, None
        for path in needs.files_under(self._batch.workflow, root):
            if str(path) in self._sent:
                continue
            self._sent.add(str(path))
            try:
                with path.open("rb") as file:
                    for offset in range(0, path.stat().st_size or 1, _MESSAGE_BYTES):
                        yield str(path), offset, file.read(_MESSAGE_BYTES)
            except OSError as error:
                self._batch.overhear(Event("notice", f"Cannot send {path}: {error.strerror}."))
