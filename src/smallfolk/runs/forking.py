"""Making a new run that shares an old one's past, up to a chosen step."""

import json
from dataclasses import replace

from smallfolk.errors import UsageError
from smallfolk.runs.journal import Journal, StoredStep


def fork(run_id: str, at: int, *, reply: str | None = None, redo: bool = False) -> str:
    """Copy a run up to step number `at`, and return the copy's id, ready to resume.

    That step is kept, or has its text replaced by `reply`, or is left to be done again with `redo`.
    """
    with Journal() as journal:
        run = journal.find(run_id)
        steps = journal.steps(run.id)
        chosen = next((step for step in steps if step.number == at), None)
        if chosen is None:
            raise UsageError(f"Run {run.id} has no step {at}. See `smallfolk runs show {run.id}`.")
        if reply is not None and redo:
            raise UsageError("A step is either given a reply or done again. Choose one.")
        inside = f"{chosen.path}."
        kept = [s for s in steps if _stands_without(s, chosen) or (s.path.startswith(inside) and not redo)]
        if not redo:
            kept.append(chosen if reply is None else _edited(chosen, reply))
        paths = {step.path for step in kept}
        events = [
            replace(event, text=reply, data={**event.data, "edited": True})
            if reply is not None and event.path == chosen.path and event.kind in ("reply", "answer")
            else event
            for event in journal.events(run.id)
            if event.path in paths
        ]
        return journal.copy(run, sorted(kept, key=lambda step: step.number), events)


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
        raise UsageError("The new reply is empty; give some text.")
    if step.kind == "ask":
        return replace(step, result=json.dumps(reply))
    if step.kind == "answer":
        return replace(step, result=json.dumps({**json.loads(step.result), "text": reply, "closed": False}))
    raise UsageError(f'Step {step.number} ("{step.name}") is not a reply, so it has no text to edit.')
