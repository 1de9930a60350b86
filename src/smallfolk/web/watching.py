"""A run as a viewer sees it, and as a stream of server-sent events.

Each viewer reads the journal from its own place, so nothing is queued for a slow one, a reconnecting one
goes on by number, and a run in another process is followed like one of ours.
"""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import Any

from smallfolk.errors import UsageError
from smallfolk.runs.export import without_upload_folders
from smallfolk.runs.history import History
from smallfolk.runs.journal import StoredRun
from smallfolk.runs.scope import digest
from smallfolk.text.code import visible
from smallfolk.web.active_runs import ActiveRuns

PAGE = 500
TICK_SECONDS, SLOWEST_TICK_SECONDS, USAGE_SECONDS, HEARTBEAT_SECONDS = 0.1, 3.0, 1.0, 10.0
VIEWERS_SHARE = 0.1
"""Of the event loop's time, which runs need too. Many viewers look less often, and get more each time."""
_VERBATIM = ("reply", "message", "answer", "code", "output")
_AT_REST: dict[str, Any] = {"speaking": [], "jobs": [], "tokens_per_second": None}


def standing(active: ActiveRuns, history: History, run: StoredRun) -> dict[str, Any]:
    """Where a run stands. One that is still fetching its model is running too."""
    here = run.id in active.live
    question = run.question and {
        **asdict(run.question),
        "text": without_upload_folders(run.question.text),
        "code": visible(run.question.code),
        "id": question_id(history, run),
    }
    return {
        "status": "running" if here else run.status,
        "elsewhere": run.status == "running" and not here,
        "model": run.model,
        "error": None if here else run.error and without_upload_folders(run.error),
        "question": question,
    }


def question_id(history: History, run: StoredRun) -> str:
    """An answer names this, so that a stale page cannot approve code that it never showed."""
    return digest(run.question, history.answers_given(run.id))


def _shown(event: dict[str, Any]) -> dict[str, Any]:
    return event if event["kind"] in _VERBATIM else event | {"text": without_upload_folders(event["text"])}


async def stream(active: ActiveRuns, run_id: str, after: int) -> AsyncIterator[str]:
    """Stored events, numbered by `id`; a `state` whenever that changes; and `end` once the run is at rest."""
    said, said_at, counted_at, usage = "", 0.0, 0.0, {}
    with History() as history, active.viewed():
        while not active.closing:
            now = time.monotonic()
            try:
                run = history.find(run_id)  # Before its events, so that the last ones come before the end.
            except UsageError:
                yield "event: deleted\ndata: {}\n\n"
                return
            events = [_shown(event) for event in history.page(run_id, after, PAGE)]
            text = "".join(f"id: {event['number']}\ndata: {json.dumps(event)}\n\n" for event in events)
            after = events[-1]["number"] if events else after
            if len(events) == PAGE:
                yield text
                await asyncio.sleep(0)
                continue
            state, live = standing(active, history, run), active.live.get(run_id)
            over = state["status"] != "running"
            if over or now - counted_at > USAGE_SECONDS:
                usage, counted_at = asdict(history.usage(run)), now
            passing = (
                live.snapshot() if live else {**_AT_REST, "notices": active.past_notices.get(run_id, [])}
            )
            saying = json.dumps({**state, **passing, "usage": usage})
            fair = min(SLOWEST_TICK_SECONDS, (time.monotonic() - now) * active.viewers / VIEWERS_SHARE)
            if events or saying != said or now - said_at > HEARTBEAT_SECONDS:
                said, said_at = saying, now
                yield f"{text}event: state\ndata: {saying}\n\n" + "event: end\ndata: {}\n\n" * over
            if over:
                return
            await asyncio.sleep(max(fair, TICK_SECONDS if live and not run.question else 3 * TICK_SECONDS))
