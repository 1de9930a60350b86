"""Threads: runs that each go on from an earlier one, by a parameter that is declared a `thread`."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

from smallfolk.runs.definition import Workflow
from smallfolk.runs.history import History
from smallfolk.runs.journal import StoredRun


def threads(history: History, workflows: Iterable[Workflow[..., Any]]) -> dict[str, list[str]]:
    """For each run of a workflow that has threads, the ids of all runs in its thread, oldest first."""
    found: dict[str, list[str]] = {}
    for workflow in workflows:
        if parameter := workflow.thread_parameter:
            for run_id, earlier in history.arguments_named(parameter, workflow.source):
                found[run_id] = found.get(earlier, [])
                found[run_id].append(run_id)
    return found


def later_turns(
    history: History, workflow: Workflow[..., Any], deleted: Collection[str]
) -> Iterator[StoredRun]:
    """The runs that go on from deleted ones, as they are to be stored: in one thread still, without those."""
    if not (parameter := workflow.thread_parameter):
        return
    before = dict(history.arguments_named(parameter, workflow.source))
    affected = set(deleted)
    for run_id, earlier in list(before.items()):
        if run_id in deleted or earlier not in affected:
            continue
        affected.add(run_id)
        run = history.find(run_id)
        arguments = dict(run.arguments)
        while earlier in deleted:
            sources = history.find(earlier).arguments  # A turn that names none reads those before.
            for name in (*workflow.parameters_of("documents"), *workflow.parameters_of("collection")):
                if sources.get(name) and not arguments.get(name):
                    arguments[name] = sources[name]
            if before.get(earlier) not in before:  # The first turn goes, and this one takes its place.
                before[earlier], earlier = run_id, None
            else:
                earlier = before[earlier]
        yield replace(run, arguments=arguments | {parameter: earlier}, result=_without(run.result, deleted))


def _without(value: Any, deleted: Collection[str]) -> Any:
    """A JSON value, less each item of a list that has the `run_id` of a deleted run."""
    if isinstance(value, dict):
        return {key: _without(item, deleted) for key, item in value.items()}
    if isinstance(value, list):
        kept = (item for item in value if not (isinstance(item, dict) and str(item.get("run_id")) in deleted))
        return [_without(item, deleted) for item in kept]
    return value
