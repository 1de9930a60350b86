"""What the routes have in common."""

import json
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.responses import JSONResponse
from pydantic import StringConstraints

from smallfolk.errors import UsageError
from smallfolk.runs.journal import Journal, StoredRun
from smallfolk.web.offer import Offer
from smallfolk.web.stage import Stage


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        # ASCII, since a file's name may hold bytes that UTF-8 cannot carry.
        return json.dumps(content).encode()


async def _stage(request: Request) -> Any:
    return request.app.state.stage


async def _offer(request: Request) -> Any:
    return request.app.state.offer


async def _run(run_id: str) -> StoredRun:
    with Journal() as journal:
        try:
            return journal.find(run_id)
        except UsageError:
            raise HTTPException(404, "There is no such run. It may have been deleted.") from None


TheStage = Annotated[Stage, Depends(_stage)]
TheOffer = Annotated[Offer, Depends(_offer)]
TheRun = Annotated[StoredRun, Depends(_run)]
Words = Annotated[str, StringConstraints(max_length=100_000)]
