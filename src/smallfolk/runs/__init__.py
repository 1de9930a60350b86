"""Journaled runs of workflows."""

from smallfolk.runs.definition import Workflow, workflow
from smallfolk.runs.runner import Run
from smallfolk.runs.steps import (
    ask_person,
    attempt,
    emit,
    gather,
    keyed,
    meter,
    notice,
    on_commit,
    rng,
    step,
    tell,
)

__all__ = [
    "Run",
    "Workflow",
    "ask_person",
    "attempt",
    "emit",
    "gather",
    "keyed",
    "meter",
    "notice",
    "on_commit",
    "rng",
    "step",
    "tell",
    "workflow",
]
