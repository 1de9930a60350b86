"""Where in a run the current code is, which gives each step its path.

A path's parts are joined by dots. A number counts steps in sequence, `b2` is a branch of a `gather`,
and `k…` is a keyed call. So `3.b2.1` is the first step of the second branch of the third thing done.
"""

import asyncio
import hashlib
import json
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

from pydantic_core import to_json

from smallfolk.engine.pool import ModelPool
from smallfolk.errors import ModelError, ReplayError, ReplyError, SmallfolkError, WindowError, with_remedy
from smallfolk.events import Answerer, Event, Listener
from smallfolk.models.protocol import Model, Usage
from smallfolk.runs.journal import ERASED, Recorder, StoredRun, StoredStep, Write, erased_error

T = TypeVar("T")

AS_AT_HOME: ContextVar[Callable[[str], str]] = ContextVar("smallfolk_as_at_home", default=str)
"""Where a run works on copies of its files, this turns their paths, in JSON, into those of the originals."""


@dataclass
class Execution:
    """What all the steps of one running workflow share."""

    run: StoredRun
    journal: Recorder
    model: Model
    models: ModelPool
    listener: Listener
    answerer: Answerer | None
    one_question: asyncio.Lock = field(default_factory=asyncio.Lock)
    began: float = field(default_factory=time.monotonic)
    failed: list[tuple[StoredStep, "Pending"]] = field(default_factory=list)
    """Asks that failed. Each is stored once the workflow goes on past it, and else is tried on resume."""
    trail: list[tuple[str, str]] = field(default_factory=list)
    """The kind and path of each step whose result the workflow was handed, in order."""
    raised: "tuple[Exception, Scope] | None" = None
    """The latest exception, and the innermost scope that it left."""
    asks_again: bool = False
    """The replies that made the run fail were dropped, so the model should not repeat them."""

    @property
    def seconds(self) -> float:
        return self.run.seconds + time.monotonic() - self.began

    def commit(self, step: StoredStep, pending: "Pending") -> None:
        events = [replace(event, path=step.path) for event in pending.events]
        for event in self.journal.commit(self.run.id, step, events, pending.writes, self.seconds):
            self.listener(event)

    def commit_failures(self, reached: str = "") -> None:
        """Store the failures that the workflow must have caught to reach this path; by default, its end."""
        for failure in [each for each in self.failed if _may_depend(reached, each[0].path)]:
            self.failed.remove(failure)
            self.commit(*failure)

    def to_blame(self) -> list[str]:
        """The paths of the replies that led straight to the latest exception, and of the events since.

        No other step has used these replies, so no work and no action is repeated if they are dropped.
        """
        if not self.raised:
            return []
        scope = self.raised[1]
        blamed: list[str] = []
        standing: list[str] = []
        for kind, path in reversed(self.trail):
            # The failure of a step's own work, such as a download, is no fault of the replies before it.
            is_outside = scope.pending is not None and not path.startswith(f"{scope.path}.")
            if is_outside or not _may_depend(scope.path, path):
                continue
            if not any(_may_depend(later, path) for later in standing):
                blamed += [path] if kind in ("ask", "event") else []
                standing += [path] if kind != "event" else []
        return blamed if set(blamed) & set(standing) else []


def _may_depend(path: str, earlier: str) -> bool:
    """Whether the step at `path` may depend on an earlier one. One in another branch cannot."""
    for ours, theirs in zip(path.split("."), earlier.split("."), strict=False):
        if ours != theirs:
            return not ours.startswith("b")
    return True


@dataclass
class Meter:
    usage: Usage = field(default_factory=Usage)

    @property
    def tokens(self) -> int:
        """Evaluated plus generated tokens: what the calls cost."""
        return self.usage.evaluated_tokens + self.usage.generated_tokens


@dataclass
class Pending:
    """What is stored together with a step's result."""

    events: list[Event] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)


@dataclass
class Scope:
    execution: Execution
    path: str = ""
    pending: Pending | None = None
    meters: tuple[Meter, ...] = ()
    task: "asyncio.Task[Any] | None" = None
    used: int = 0

    @property
    def seed(self) -> int:
        """For a model's reply. A fork keeps the run's seed, but should not be bound to say the same words."""
        run = self.execution.run
        salt = run.seconds if self.execution.asks_again else run.forked_from and run.id
        return int(digest(run.seed, self.path, salt)[:7], 16)

    def child(self, part: str) -> "Scope":
        return replace(self, path=f"{self.path}.{part}" if self.path else part, used=0)

    def next(self) -> "Scope":
        """Reserve the next place in this scope's sequence."""
        self.used += 1
        return self.child(str(self.used))

    async def enter(self, work: Awaitable[T]) -> T:
        self.task = asyncio.current_task()
        token = _SCOPE.set(self)
        try:
            return await work
        except Exception as error:
            if not self.execution.raised or self.execution.raised[0] is not error:
                self.execution.raised = error, self
            raise
        finally:
            _SCOPE.reset(token)

    def spend(self, usage: Usage) -> None:
        for meter in self.meters:
            meter.usage += replace(usage, seconds=0.0)


_SCOPE: ContextVar[Scope] = ContextVar("smallfolk_scope")


def is_in_run() -> bool:
    return _SCOPE.get(None) is not None


def nearest() -> Scope:
    """The scope around the caller, who may be in a thread or task that a step started."""
    if (scope := _SCOPE.get(None)) is None:
        raise SmallfolkError("Agents and steps work inside a @workflow. Start one with `run` or `arun`.")
    return scope


def current() -> Scope:
    """The caller's own scope, from which it may take places."""
    scope = nearest()
    if scope.task is not asyncio.current_task():
        raise SmallfolkError(
            "A step was started from a bare asyncio task, where it could not be resumed. "
            "Use `smallfolk.gather` in place of asyncio.gather, create_task or TaskGroup."
        )
    return scope


def digest(*values: object) -> str:
    """A short hash that is the same in every process."""
    written = to_json(_ordered(values), fallback=_type_name, bytes_mode="hex").decode()
    return hashlib.sha256(AS_AT_HOME.get()(written).encode()).hexdigest()[:24]


def _ordered(value: object) -> object:
    """Sets in a fixed order, since Python gives them another in each process."""
    if isinstance(value, set | frozenset):
        return sorted(digest(item) for item in value)
    if isinstance(value, list | tuple):
        return [_ordered(item) for item in value]
    if isinstance(value, dict):
        return [(str(key), _ordered(item)) for key, item in value.items()]
    if hasattr(value, "__dataclass_fields__") or hasattr(value, "__pydantic_fields__"):
        return _ordered(getattr(value, "__dict__", None)) or value
    return value


def _type_name(value: object) -> str:
    return type(value).__qualname__


async def journaled(
    kind: Literal["ask", "answer", "event", "step"],
    name: str,
    request: object,
    work: Callable[[Scope, Pending], Awaitable[str]],
) -> str:
    """Do some work once in a run's life, and return its result, which is JSON."""
    outer = current()
    execution, scope, asked = outer.execution, outer.next(), digest(kind, name, request)
    run_id = execution.run.id
    if stored := execution.journal.step(run_id, scope.path):
        if stored.request == ERASED:  # It is not done anew, since it may have been an action.
            raise erased_error(run_id)
        if stored.request == asked:
            scope.spend(stored.usage)
            execution.trail.append((kind, scope.path))
            if kind == "ask":
                _raise_if_failed(stored.result)
            return stored.result
        # Inside a step that was cut off, the world may have changed since: there the work is done anew.
        if outer.pending is None:
            changed = ReplayError(
                f'Step {stored.number} ("{stored.name}") is not what the workflow asks for now ("{name}" '
                "with other inputs), so its code or its files have changed. Undo that, or start again."
            )
            raise with_remedy(changed, "redo", run_id, stored.number)
    execution.commit_failures(scope.path)
    if kind != "event":
        await execution.journal.flush()  # So that a crash repeats only the work in flight.
    spent, pending = Meter(), Pending()
    scope.pending, scope.meters = pending, (*scope.meters, spent)
    try:
        result = await scope.enter(work(scope, pending))
    except ModelError as error:
        if kind == "ask":
            failure = json.dumps({"error": type(error).__name__, "message": str(error)})
            execution.failed.append(
                (StoredStep(scope.path, kind, name, asked, failure, spent.usage), pending)
            )
        raise
    execution.commit_failures(scope.path)
    execution.commit(StoredStep(scope.path, kind, name, asked, result, spent.usage), pending)
    execution.trail.append((kind, scope.path))
    return result


def last_reply_was_edited() -> bool:
    """Whether a person wrote, in a fork, the reply that the current code was just handed."""
    scope = current()
    step = scope.execution.journal.step(scope.execution.run.id, scope.child(str(scope.used)).path)
    stored = step and json.loads(step.result)
    return isinstance(stored, dict) and "edited" in stored


def _raise_if_failed(result: str) -> None:
    if isinstance(stored := json.loads(result), dict) and "error" in stored:
        kinds = {"ReplyError": ReplyError, "WindowError": WindowError}
        raise kinds.get(stored["error"], ModelError)(stored["message"])
