"""`smallfolk memory`: findings and preferences."""

import sys
from contextlib import closing
from datetime import date
from typing import Annotated, Literal

from cyclopts import App, Parameter

from smallfolk.cli.console import AsJson, print_json, print_table
from smallfolk.errors import UsageError
from smallfolk.library import memory, ratings
from smallfolk.runs.journal import find_run
from smallfolk.runs.loading import load_workflow
from smallfolk.store import open_store, room_to_delete
from smallfolk.text.inert import for_terminal

app = App(name="memory", help="See and change what smallfolk remembers.")
app.default_parameter = Parameter(negative=())


@app.command(name="list")
def list_memories(*, json: AsJson = False) -> None:
    """List preferences and findings, oldest first."""
    with closing(open_store()) as db:
        kept = memory.memories(db)
    if json:
        print_json([one.model_dump() for one in kept])
    elif not kept:
        print('Nothing is remembered yet. Try `smallfolk memory add "I like databases"`.', file=sys.stderr)
    else:
        rows = ((one.id, date.fromtimestamp(one.made), one.kind, _told(one), one.source) for one in kept)
        print_table(("id", "date", "kind", "memory", "source"), rows)


@app.command
def add(
    *words: Annotated[str, Parameter(help='Such as "I like space, but no sport" or "brief answers".')],
) -> None:
    """State a preference: topics for the digest to rank first or last, or a style for reports."""
    with closing(open_store()) as db:
        kept = memory.state(db, " ".join(words))
    print(f"Memory {kept.id} is kept.")


@app.command
def rate(
    run: Annotated[str, Parameter(help="A run's id, the start of one, or `last`.")],
    rating: Annotated[Literal["up", "down"], Parameter(help="Whether you liked it.")],
    /,
    *,
    story: Annotated[int | None, Parameter(help="In a digest, the story's number.")] = None,
) -> None:
    """Rate a report, or a story of a digest. It says what that changes in later runs."""
    found = find_run(run)
    kept = ratings.rate(found.id, liked=rating == "up", story=story, workflow=load_workflow(found.source))
    print(for_terminal(f"Memory {kept.id} is kept: {_told(kept)}. {kept.effect}"))


@app.command
def forget(
    *ids: Annotated[int, Parameter(help="Numbers from `memory list`.")],
    all: Annotated[
        bool, Parameter(help="Forget everything, and which stories were seen.", show_default=False)
    ] = False,
) -> None:
    """Delete memories for good."""
    if bool(ids) == all:
        raise UsageError("Give either the numbers of memories, from `smallfolk memory list`, or --all.")
    with room_to_delete(), closing(open_store()) as db:
        if all:
            print(f"Forgot everything ({memory.forget_all(db):,} in all).")
            return
        for gone in memory.forget(db, ids):
            print(for_terminal(f"Forgot {gone.id}: {_told(gone)}"))


@app.command
def gc(
    *,
    keep: Annotated[
        int | None, Parameter(help="Keep at most this many findings and ratings. Default: 2000.")
    ] = None,
    json: AsJson = False,
) -> None:
    """Drop duplicate, stale and unused memories. Stated preferences, documents and runs all stay."""
    if keep is not None and keep < 0:
        raise UsageError(f"--keep is {keep}; use 0 or more.")
    with room_to_delete(), closing(open_store()) as db:
        done = memory.collect(db, memory.MAX_MEMORIES if keep is None else keep)
    if json:
        print_json(done.model_dump())
    else:
        print(
            f"Dropped {done.duplicate} duplicate, {done.stale} stale, {done.unused} unused "
            f"and {done.over_cap} over the cap. Kept {done.kept:,}."
        )


def _told(kept: memory.Memory) -> str:
    if kept.kind != "learned":
        return kept.text
    what = "the story" if kept.source else f"the {kept.style} report on" if kept.style else "the report on"
    return f"{'Liked' if kept.liked else 'Disliked'} {what} “{kept.text}”"
