"""What the routes have in common."""

import json
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.responses import JSONResponse
from pydantic import StringConstraints

from smallfolk.errors import UsageError
from smallfolk.runs.journal import StoredRun, find_run
from smallfolk.web.active_runs import ActiveRuns
from smallfolk.web.served_workflows import ServedWorkflows


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        # ASCII, since a file's name may hold bytes that UTF-8 cannot carry.
        return json.dumps(content).encode()


async def _active(request: Request) -> Any:
    return request.app.state.active


async def _served(request: Request) -> Any:
    return request.app.state.served


async def _run(run_id: str) -> StoredRun:
    try:
        return find_run(run_id)
    except UsageError:
        raise HTTPException(404, "There is no such run. It may have been deleted.") from None


Active = Annotated[ActiveRuns, Depends(_active)]
Served = Annotated[ServedWorkflows, Depends(_served)]
TheRun = Annotated[StoredRun, Depends(_run)]
Words = Annotated[str, StringConstraints(max_length=100_000)]
