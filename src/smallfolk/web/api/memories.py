"""Memories, and the ratings that become some."""

from contextlib import closing
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from smallfolk.library import memory, ratings
from smallfolk.library.memory import Memory
from smallfolk.store import open_store, room_to_delete
from smallfolk.web.api.shared import Served, TheRun, Words

router = APIRouter(tags=["memories"])


class Preference(BaseModel, extra="forbid"):
    text: Words


class Rating(BaseModel, extra="forbid"):
    liked: bool
    story: Annotated[int | None, Field(description="In a digest, the story's rank, from 1.")] = None


@router.get("/memories")
def list_memories() -> list[Memory]:
    """Preferences and findings, newest first."""
    with closing(open_store()) as db:
        return memory.memories(db)[::-1]


@router.post("/memories", status_code=201)
def state_preference(preference: Preference) -> Memory:
    with closing(open_store()) as db:
        return memory.state(db, preference.text)


@router.delete("/memories/{number}", status_code=204)
def forget_memory(number: int) -> None:
    with room_to_delete(), closing(open_store()) as db:
        memory.forget(db, [number])


@router.post("/runs/{run_id}/rating", status_code=201)
def rate_run(run: TheRun, rating: Rating, served: Served) -> ratings.Rating:
    """Rate a result, or one of its stories. `effect` says what that changes in later runs."""
    return ratings.rate(run.id, liked=rating.liked, story=rating.story, workflow=served.of(run))
