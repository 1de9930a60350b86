"""Starting, resuming and forking runs. Every view does so here.

Each of the three checks what it is given, and hands back a stored run that is `Ready`. The view then
awaits `finish`, in a task of its own if the run is to outlive a request. Cancelling that stops the run.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar, Unpack

from pydantic import ValidationError

from smallfolk.engine.pool import ModelPool
from smallfolk.errors import (
    ArgumentError,
    ReplayError,
    StoreError,
    UsageError,
    WaitingError,
    remedies,
    with_remedy,
)
from smallfolk.events import Answer, Answerer, Event, Listener, Question
from smallfolk.models.protocol import Model
from smallfolk.runs import forking, outputs
from smallfolk.runs.checks import Choices, check_model, check_start
from smallfolk.runs.definition import Workflow
from smallfolk.runs.journal import Journal, StoredRun, new_id
from smallfolk.runs.loading import describe
from smallfolk.runs.runner import Run, carry_out
from smallfolk.runs.scope import Execution
from smallfolk.threads import in_thread, on_this_loop

T = TypeVar("T")


@dataclass(frozen=True)
class Ready(Generic[T]):
    """A stored run, and what it goes on with."""

    id: str
    workflow: Workflow[..., T]
    model: str | Model | None = None
    """In place of the stored one."""
    answers: dict[Question, Answer] = field(default_factory=dict)
    """Each serves once, for exactly its question."""
    is_new: bool = False

    async def finish(self, models: ModelPool, listener: Listener, answerer: Answerer | None = None) -> Run[T]:
        """Work on the run to its end. If this raises, the run's status and error are stored."""
        with Journal() as journal, journal.own(self.id):
            run = journal.find(self.id)
            if run.status != "done":
                try:
                    run = await self._work(run, journal, models, on_this_loop(listener), answerer)
                except WaitingError:
                    raise
                except (Exception, SystemExit) as error:
                    failure = self._explained(error)
                    with suppress(StoreError):  # On a full disk, the run then reads as interrupted.
                        failed = replace(journal.find(self.id), status="failed", question=None)
                        journal.save(replace(failed, error=describe(failure)))
                    raise failure  # noqa: B904 (it is that error, or has it as its cause)
            result = self.workflow.result.validate_json(json.dumps(run.result))
            if not self.is_new:
                outputs.keep_promise(self.id, result)
            return Run(run.id, run.model, result, journal.usage(run))

    async def _work(
        self, run: StoredRun, journal: Journal, models: ModelPool, listener: Listener, person: Answerer | None
    ) -> StoredRun:
        async def ask(question: Question) -> Answer | None:
            return self.answers.pop(question, None) or (await person(question) if person else None)

        model = await models.get(run.model if self.model is None else self.model, listener)
        last_error = run.error
        run = replace(run, status="running", model=model.name, error=None, question=None)
        journal.save(run)
        listener(Event("started", run.workflow, data={"run_id": run.id, "model": run.model}))
        for event in journal.events(run.id):
            listener(event)
        execution = Execution(run, journal, model, models, listener, ask)
        return await carry_out(self.workflow, execution, last_error)

    def _explained(self, error: BaseException) -> BaseException:
        # A step asks for something else, a parameter is gone, or a stored result has another type.
        if self.is_new or not isinstance(error, ReplayError | ArgumentError | ValidationError):
            return error if remedies(error) else with_remedy(error, "resume", self.id)
        if self.workflow.built_in:
            cause = f"{self.workflow.name}, or a file that it reads, has changed since it began"
            changed = ReplayError(f"Run {self.id} cannot go on: {cause}.")
            changed.__cause__, error = error, changed
        return with_remedy(error, "restart", self.id)


async def start(
    workflow: Workflow[..., T], arguments: Mapping[str, Any], models: ModelPool, **chosen: Unpack[Choices]
) -> Ready[T]:
    """Store a new run, or raise ArgumentError. A model that is not fetched now is fetched by `finish`."""
    if not isinstance(workflow, Workflow):
        raise UsageError("Only a workflow can be run. Put @workflow on the function.")
    stored, model, seed = await check_start(workflow, arguments, models, **chosen)
    with Journal() as journal:
        name = model if isinstance(model, str) else model.name
        run = journal.create(new_id(), workflow.name, workflow.source, stored, name, seed)
    given = chosen.get("model")
    return Ready(run.id, workflow, None if isinstance(given, str) else given, is_new=True)


async def resume(
    run: StoredRun,
    workflow: Workflow[..., T],
    *,
    model: str | Model | None = None,
    answer: Answer | None = None,
) -> Ready[T]:
    """Go on with a stored run. `answer` is for the question at which it waits."""
    await _check(model)
    return Ready(run.id, workflow, model, {run.question: answer} if run.question and answer else {})


async def fork(
    run: StoredRun,
    workflow: Workflow[..., T],
    at: int,
    *,
    reply: str | None = None,
    redo: bool = False,
    model: str | None = None,
) -> Ready[T]:
    """Store a new run that shares this one's past, as `forking.fork` says."""
    await _check(model)
    forked = await in_thread(forking.fork, run.id, at, reply=reply, redo=redo, workflow=workflow)
    return Ready(forked, workflow, model)


async def _check(model: str | Model | None) -> None:
    if isinstance(model, str):
        with ArgumentError.about("model"):
            await in_thread(check_model, model)
