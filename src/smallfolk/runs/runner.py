"""Starting and resuming runs."""

import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Generic, TypedDict, TypeVar, Unpack

from smallfolk.engine.pool import ModelPool
from smallfolk.errors import ReplyError, StoreError, UsageError, WaitingError
from smallfolk.events import Answerer, Event, Listener
from smallfolk.models.protocol import Model, Usage
from smallfolk.runs import outputs
from smallfolk.runs.checks import check_start
from smallfolk.runs.definition import Workflow
from smallfolk.runs.journal import Journal, StoredRun, StoredStep, dropping, new_id
from smallfolk.runs.loading import describe, load_workflow, stop_if_loading
from smallfolk.runs.scope import Execution, Pending, Scope
from smallfolk.runs.steps import NobodyThere, to_stored
from smallfolk.text.inert import for_terminal
from smallfolk.threads import on_this_loop

T = TypeVar("T")


@dataclass(frozen=True)
class Run(Generic[T]):
    """A finished run."""

    id: str
    model: str
    result: T
    usage: Usage


class Options(TypedDict, total=False):
    model: str | Model | None
    """The model of agents that name none. Default: the `model` setting, else `auto`."""
    listener: Listener
    """Gets every event. By default, notices and downloads are logged as warnings."""
    answerer: Answerer | None
    """Answers questions. Without one, a question stops the run as waiting."""
    models: ModelPool
    """Keeps models loaded from one run to the next, and lets runs share them."""


async def arun(
    workflow: Workflow[..., T],
    arguments: Mapping[str, Any] | None = None,
    *,
    seed: int | None = None,
    **options: Unpack[Options],
) -> Run[T]:
    """Check the arguments, store a new run, and carry it out."""
    stop_if_loading()
    if not isinstance(workflow, Workflow):
        raise UsageError("Only a workflow can be run. Put @workflow on the function.")
    listener = options.get("listener") or _logger()
    async with ModelPool() as own:
        models = options.get("models", own)
        start = await check_start(
            workflow, arguments or {}, models, model=options.get("model"), seed=seed, download=listener
        )
        model = await models.get(start.model, listener)
        run_id = new_id()
        with Journal() as journal, journal.own(run_id):
            start.create(journal, run_id, workflow)
            return await _execute(workflow, journal.find(run_id), journal, model, models, options)


async def aresume(
    run_id: str, workflow: Workflow[..., T] | None = None, **options: Unpack[Options]
) -> Run[T]:
    """Carry on with a stored run."""
    stop_if_loading()
    with Journal() as journal, journal.own(run_id := journal.find(run_id).id):
        stored = journal.find(run_id)
        workflow = workflow or load_workflow(stored.source)
        if stored.status == "done":
            return _delivered(_finished(workflow, stored, journal))
        async with ModelPool() as own:
            models, chosen = options.get("models", own), options.get("model")
            listener = options.get("listener") or _logger()
            model = await models.get(stored.model if chosen is None else chosen, listener)
            going = replace(stored, status="running", model=model.name, error=None, question=None)
            journal.save(going)
            return _delivered(await _execute(workflow, going, journal, model, models, options, stored.error))


def _delivered(finished: Run[T]) -> Run[T]:
    outputs.keep_promise(finished.id, finished.result)
    return finished


def _logger() -> Listener:
    """The listener of a program that gave none: it logs notices, and that a download has begun."""
    downloads: set[str] = set()

    def log(event: Event) -> None:
        if event.kind == "notice" or (event.data.get("unit") == "bytes" and event.text not in downloads):
            downloads.add(event.text)
            logging.getLogger("smallfolk").warning("%s", for_terminal(event.text))

    return log


async def _execute(
    workflow: Workflow[..., T],
    run: StoredRun,
    journal: Journal,
    model: Model,
    models: ModelPool,
    options: Options,
    last_error: str | None = None,
) -> Run[T]:
    listener = on_this_loop(options.get("listener") or _logger())
    execution = Execution(run, journal, model, models, listener, options.get("answerer"))
    listener(Event("started", run.workflow, data={"run_id": run.id, "model": run.model}))
    for event in journal.events(run.id):
        listener(event)
    return _finished(workflow, await carry_out(workflow, execution, last_error), journal)


async def _result(workflow: Workflow[..., T], execution: Execution, last_error: str | None) -> T:
    """The workflow's result. If it fails just as it did last time, the replies to blame are asked again."""
    arguments = workflow.check(execution.run.arguments)
    try:
        return await Scope(execution).enter(workflow.start(arguments))
    except Exception as error:
        blamed = execution.to_blame()
        if describe(error) != last_error or not (blamed or isinstance(error, ReplyError)):
            raise
    told = Event("notice", "The run failed on the model's last reply, so the model is asked again.")
    before_all = StoredStep("0", "event", "notice", "again", "null", Usage())
    execution.commit(before_all, Pending([told], [dropping(execution.run.id, blamed)]))
    execution.failed, execution.asks_again = [], True
    return await Scope(execution).enter(workflow.start(arguments))


async def carry_out(
    workflow: Workflow[..., Any], execution: Execution, last_error: str | None = None
) -> StoredRun:
    """Run a workflow from its last step on, and record how it ended, even where that raises."""
    run = execution.run

    def end(**changes: Any) -> StoredRun:
        ended = replace(run, seconds=execution.seconds, **changes)
        execution.journal.save(ended)
        return ended

    try:
        value = await _result(workflow, execution, last_error)
        execution.commit_failures()
        result = json.loads(to_stored(workflow.result, value, workflow.name))
    except NobodyThere as nobody:
        end(status="waiting", question=nobody.question)
        answer = " | ".join(nobody.question.choices) or '"your answer"'
        raise WaitingError(
            f"Run {run.id} is waiting for a person. Answer in a terminal with "
            f"`smallfolk runs resume {run.id}`, or add `--answer {answer}`."
        ) from None
    except Exception as error:
        # On a full disk the status cannot be stored; the run then reads as interrupted.
        with suppress(StoreError):
            end(status="failed", error=describe(error))
        error.add_note(f"Once the cause is mended: smallfolk runs resume {run.id}")
        raise
    except BaseException:
        with suppress(StoreError):
            end(status="interrupted")
        raise
    finally:
        execution.models.retire(run.id)
    return end(status="done", result=result)


def _finished(workflow: Workflow[..., T], run: StoredRun, journal: Journal) -> Run[T]:
    return Run(run.id, run.model, workflow.result.validate_json(json.dumps(run.result)), journal.usage(run))
