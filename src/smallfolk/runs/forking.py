"""Making a new run that shares an old one's past, up to a chosen step."""

import asyncio
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

from smallfolk.engine.pool import ModelPool
from smallfolk.errors import ArgumentError, EditError, ReplayError, UsageError
from smallfolk.events import Event, Question, ignore
from smallfolk.models.scripted import ScriptedModel
from smallfolk.runs.definition import Workflow
from smallfolk.runs.journal import ERASED, Journal, StoredRun, StoredStep, Write, erased_error
from smallfolk.runs.loading import describe, load_workflow
from smallfolk.runs.scope import Execution, Scope
from smallfolk.runs.steps import NobodyThere


def fork(
    run_id: str,
    at: int,
    *,
    reply: str | None = None,
    redo: bool = False,
    workflow: Workflow[..., Any] | None = None,
) -> str:
    """Copy a run up to step number `at`, and return the copy's id, ready to resume.

    That step is kept, or has its text replaced by `reply`, or is left to be done again with `redo`.
    A reply that the workflow cannot use is refused, and no copy is made.
    """
    with Journal() as journal:
        run = journal.find(run_id)
        steps = journal.steps(run.id)
        chosen = next((step for step in steps if step.number == at), None)
        if chosen is None:
            raise UsageError(f"Run {run.id} has no step {at}. Its steps go up to {len(steps)}.")
        if reply is not None and redo:
            raise UsageError("A step is either given a reply or done again. Choose one.")
        inside = f"{chosen.path}."
        kept = [s for s in steps if _stands_without(s, chosen) or (s.path.startswith(inside) and not redo)]
        if not redo:
            kept.append(chosen if reply is None else _edited(chosen, reply))
        if any(step.request == ERASED for step in kept):
            raise erased_error(run.id)
        if reply is not None and chosen.kind == "ask":
            _check_edit(workflow or load_workflow(run.source), run, _Replay(kept, chosen.path))
        paths = {step.path for step in kept}
        events = [
            replace(event, text=reply, data={**event.data, "edited": True})
            if reply is not None and event.path == chosen.path and event.kind in ("reply", "answer")
            else event
            for event in journal.events(run.id)
            if event.path in paths
        ]
        return journal.copy(run, sorted(kept, key=lambda step: step.number), events)


class _Replay:
    """A journal that hands back some steps, stores nothing, and ends the run where new work would begin."""

    def __init__(self, steps: Sequence[StoredStep], edited: str) -> None:
        self._steps, self._edited = {step.path: step for step in steps}, edited
        self._wanted = ""

    def step(self, run_id: str, path: str) -> StoredStep | None:
        self._wanted = path
        return self._steps.get(path)

    async def flush(self) -> None:
        """It is called as the work of a step begins. Only a step around the edited one may be entered."""
        if not self._edited.startswith(f"{self._wanted}."):
            raise NobodyThere(Question(""))

    def commit(
        self, run_id: str, step: StoredStep, events: Sequence[Event], writes: Sequence[Write], seconds: float
    ) -> list[Event]:
        return []

    def save(self, run: StoredRun) -> None:
        """Nothing is stored."""


def _check_edit(workflow: Workflow[..., Any], run: StoredRun, steps: _Replay) -> None:
    """Only the workflow knows what form a reply needs, so it is replayed as far as these steps go."""

    async def replay() -> None:
        async with ModelPool() as models:
            execution = Execution(run, steps, ScriptedModel(), models, ignore, None)
            with suppress(NobodyThere):
                await Scope(execution).enter(workflow.start(workflow.check(run.arguments)))

    try:
        with ThreadPoolExecutor(1) as thread:  # The caller may have an event loop of its own.
            thread.submit(asyncio.run, replay()).result()
    except EditError as error:
        raise ArgumentError("reply", str(error).removesuffix(".") + ".") from None
    except ReplayError:
        raise UsageError(
            f"{run.workflow} has changed since this run, so it cannot be forked there."
        ) from None
    except Exception as error:
        raise ArgumentError("reply", f"makes the workflow fail: {describe(error).rstrip('.')}") from error


def _stands_without(step: StoredStep, chosen: StoredStep) -> bool:
    """Whether a step came before the chosen one or beside it, and so cannot depend on it."""
    for ours, theirs in zip(step.path.split("."), chosen.path.split("."), strict=False):
        if ours == theirs:
            continue
        if ours.isdecimal() and theirs.isdecimal():
            return int(ours) < int(theirs)
        return ours.startswith("b") or step.number < chosen.number
    return False


def _edited(step: StoredStep, reply: str) -> StoredStep:
    if not reply.strip():
        raise ArgumentError("reply", "is empty; give some text")
    if step.kind == "ask":
        return replace(step, result=json.dumps({"text": reply, "probabilities": None, "edited": True}))
    if step.kind == "answer":
        return replace(step, result=json.dumps({**json.loads(step.result), "text": reply, "closed": False}))
    raise UsageError(f'Step {step.number} ("{step.name}") is not a reply, so it has no text to edit.')
