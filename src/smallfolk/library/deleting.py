"""Deleting runs, with all that only they brought into the home."""

import shutil
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from smallfolk.library import side_indexes
from smallfolk.library.index import Library
from smallfolk.runs import Workflow
from smallfolk.runs.history import History, any_workflow
from smallfolk.runs.journal import StoredRun
from smallfolk.runs.threads import later_turns
from smallfolk.settings import home
from smallfolk.store import explained, room_to_delete


@room_to_delete()
def delete_runs(
    run_ids: Collection[str], workflow_of: Callable[[StoredRun], Workflow[..., Any] | None] = any_workflow
) -> None:
    """Delete all of these runs, or none if one is running. `workflow_of` tells which runs form a thread."""
    with History() as history, explained(home()):
        uploads = [
            upload
            for upload in sorted((home() / "uploads").glob("[!.]*"))
            if history.mentions(_name(upload), run_ids)
        ]
        uploads = _outside_the_library(uploads)
        followed = {run.source: run for run in history.followed(run_ids)}
        workflows = filter(None, map(workflow_of, followed.values()))
        history.delete(run_ids, [turn for flow in workflows for turn in later_turns(history, flow, run_ids)])
        side_indexes.delete_unused(lambda run_id: history.get(run_id) is not None)
        # Pages are kept for an hour only, so they all go, whichever run fetched them.
        _delete(home() / "cache" / "web")
        for upload in uploads:
            if not history.mentions(_name(upload)):
                _delete(upload)
        history.scrub()  # Last, when the disk has the most room.


def _name(upload: Path) -> str:
    return str(upload.relative_to(home()))


def _outside_the_library(uploads: list[Path]) -> list[Path]:
    if not uploads:
        return []
    with Library() as library:
        kept = library.places()
    return [upload for upload in uploads if str(upload.resolve()) not in kept]


def _delete(folder: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)
