"""Carrying out a workflow, and recording how it ended."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from smallfolk.errors import ReplyError, StoreError, WaitingError, with_remedy
from smallfolk.events import Event
from smallfolk.models.protocol import Usage
from smallfolk.runs.definition import Workflow
from smallfolk.runs.journal import StoredRun, StoredStep, dropping
from smallfolk.runs.loading import describe
from smallfolk.runs.scope import Execution, Pending, Scope
from smallfolk.runs.steps import NobodyThere, to_stored

T = TypeVar("T")


@dataclass(frozen=True)
class Run(Generic[T]):
    """A finished run."""

    id: str
    model: str
    result: T
    usage: Usage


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
        waiting = WaitingError(f"Run {run.id} is waiting for a person.")
        raise with_remedy(waiting, "answer", run.id, answer) from None
    except Exception as error:
        # On a full disk the status cannot be stored; the run then reads as interrupted.
        with suppress(StoreError):
            end(status="failed", error=describe(error))
        raise
    except BaseException:
        with suppress(StoreError):
            end(status="interrupted")
        raise
    finally:
        execution.models.retire(run.id)
    return end(status="done", result=result)
