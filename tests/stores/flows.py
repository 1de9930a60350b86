"""Workflows of a user's own, which read more than they show."""

from pathlib import Path
from typing import Annotated, Any

from smallfolk import Agent, Input, Question, ask_person, load_run, step, workflow
from smallfolk.library import Library, MemoryStore


@step
def search(query: str, docs: list[Path]) -> list[str]:
    """Bare texts: nothing says where they are from."""
    with Library.of(docs) as library:
        library.update()
        return [hit.passage.text for hit in library.search(query)]


@step
def backwards(texts: list[str]) -> list[str]:
    return [word.upper() for text in texts for word in reversed(text.split())]


@step
def preferred() -> str:
    return "The user said: " + " and ".join(memory.text for memory in MemoryStore().preferences())


@workflow
async def skim(query: str, docs: tuple[Path, ...] = (), pause: bool = False) -> str:
    """Search, and show only the shortest text that was found."""
    texts = await search(query, list(docs))
    await preferred()
    if pause:
        await ask_person(Question("Go on?"))
    await backwards(texts)
    return min(texts, key=len)


@workflow
async def muse(query: str) -> str:
    for text in await search(query, []):
        await Agent("reader").ask(text, quiet=True)
    return "Nothing to say."


@step
def turns_until(run_id: str) -> list[dict[str, str]]:
    run = load_run(run_id)
    return [*run.result["earlier"], {"run_id": run.id, "said": run.arguments["said"]}]


@workflow
async def talk(
    said: str,
    after: Annotated[str | None, Input("run", thread=True)] = None,
    docs: Annotated[tuple[Path, ...], Input("documents")] = (),
) -> dict[str, Any]:
    return {"earlier": await turns_until(after) if after else []}
