"""Learning preferences from the user's ratings. A workflow declares what can be rated."""

from contextlib import closing
from typing import Any

from smallfolk.errors import UsageError
from smallfolk.library import memory
from smallfolk.runs import Workflow
from smallfolk.runs.history import built_in_workflow
from smallfolk.runs.journal import StoredRun, find_run
from smallfolk.store import open_store


class Rating(memory.Memory, frozen=True):
    effect: str
    """What it changes in later runs, or that it changes nothing."""


def rate(
    run: str, *, liked: bool, story: int | None = None, workflow: Workflow[..., Any] | None = None
) -> Rating:
    """Rate a finished run, or its story with this rank, from 1. Give `workflow` unless it is built in."""
    found = find_run(run)
    rated = _what_is_rated(found, workflow or built_in_workflow(found), story)
    with closing(open_store()) as db:
        style_before = memory.rated_style(db)
        kept = memory.learn(
            db,
            rated["subject"],
            liked=liked,
            run_id=found.id,
            style=rated.get("style", ""),
            source=_source(rated, story),
        )
        style = memory.rated_style(db)
    return Rating(**kept.model_dump(), effect=_effect(kept, style_before, style))


def rateable(run: StoredRun, workflow: Workflow[..., Any] | None) -> list[dict[str, Any]]:
    """What a run offers to rate: each with its `story`, None for the whole, and `liked`, None if unrated."""
    if workflow is None or workflow.rated is None or run.status != "done":
        return []
    try:
        rated = workflow.rated(run.arguments, run.result)
    except (LookupError, TypeError, ValueError):  # The workflow's result has changed its type since.
        return []
    stories = {None: rated}.items() if isinstance(rated, dict) else enumerate(rated, 1)
    with closing(open_store()) as db:
        given = {one.source: one.liked for one in memory.preferences(db) if one.run_id == run.id}
    return [{**item, "story": story, "liked": given.get(_source(item, story))} for story, item in stories]


def _source(rated: dict[str, str], story: int | None) -> str:
    """Without one, the stories of a run would replace each other's ratings."""
    return rated.get("source") or (f"story {story}" if story else "")


def _what_is_rated(run: StoredRun, workflow: Workflow[..., Any] | None, story: int | None) -> dict[str, str]:
    if workflow is None or workflow.rated is None:
        raise UsageError(f"Run {run.id} is a {run.workflow} run, which cannot be rated.")
    if run.status != "done":
        raise UsageError(f"Run {run.id} is {run.status}, so there is nothing to rate yet.")
    rated = workflow.rated(run.arguments, run.result)
    if isinstance(rated, dict):
        if story is not None:
            raise UsageError(f"Run {run.id} has no stories. Rate it as a whole.")
        return rated
    if not rated:
        raise UsageError(f"Run {run.id} has no stories to rate.")
    if story is None or not 1 <= story <= len(rated):
        raise UsageError(f"Say which story you mean, by its number from 1 to {len(rated)}.")
    return rated[story - 1]


def _effect(rating: memory.Memory, style_before: str | None, style: str | None) -> str:
    effects = []
    if style and (style != style_before or (rating.liked and style == rating.style)):
        effects.append(f"Later reports are written in the {style} style, unless you asked for another.")
    elif style != style_before:
        effects.append(f"Later reports no longer prefer the {style_before} style.")
    # A bad report says nothing against its topic.
    if rating.liked or rating.source:
        effects.append(f"Later digests move similar stories {'up' if rating.liked else 'down'}.")
    return " ".join(effects) or "It changes nothing in later runs."
