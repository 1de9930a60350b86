"""Workflows of a user's own, for the server to offer."""

import asyncio
from enum import Enum
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from smallfolk import Agent, Human, Input, Team, gather, step, workflow


@step
async def wait_for(file: Path) -> None:
    while not file.exists():
        await asyncio.sleep(0.02)


@step
def note(file: Path, line: str) -> None:
    with file.open("a") as log:
        log.write(f"{line}\n")


@workflow
async def relay(folder: Path) -> list[str]:
    """Say one thing, wait for the file `go`, and say another."""
    first = await Agent("first").ask("Begin.")
    await note(folder / "log", "began")
    await wait_for(folder / "go")
    return [first, await Agent("second").ask(f"Go on from: {first}")]


class Tone(Enum):
    KIND = "kind"
    HARSH = "harsh"


class Limits(BaseModel):
    words: int


@workflow
async def panel(
    proposal: str,
    reviewers: Annotated[int, Field(ge=1, multiple_of=2, description="An even number.")] = 2,
    tone: Tone = Tone.KIND,
    loud: bool = False,
    tags: tuple[str, ...] = (),
    limits: Limits | None = None,
) -> dict[str, list[str]]:
    """Have several reviewers judge one proposal."""
    asked = (
        Agent(f"reviewer {n}").ask(f"Be {tone.value}.", context=proposal) for n in range(1, reviewers + 1)
    )
    return {"reviews": await gather(*asked)}


@workflow
async def chat() -> list[str]:
    """Ask the person the same thing twice."""
    return [await Human().ask("Well?"), await Human().ask("Well?")]


def _sights(town: str | None) -> list[str]:
    return {"Oslo": ["Opera", "Fram"]}.get(town, ["The station"])


@workflow(rated=lambda arguments, result: {"subject": arguments["town"]})
async def tour(town: str, sight: Annotated[str | None, Input(suggest=_sights)] = None) -> bool:
    """Say whether a sight is worth the trip."""
    return await Agent("guide").ask(f"Is {sight} in {town} worth the trip?", returns=bool)


class Written(BaseModel):
    markdown: str
    citations: dict[int, list[dict]] = {}
    query: dict | None = None

    def to_markdown(self) -> str:
        return self.markdown


@workflow
async def present(written: Written) -> Written:
    """Give a result that the test has written."""
    return written


@workflow
async def count() -> int:
    """Fail if the reply is no number."""
    return int(await Agent("counter").ask("How many?"))


@workflow
async def echo() -> None:
    """Send messages that repeat each other's words."""
    ann, bo = Agent("Ann"), Agent("Bo")
    team = Team([ann, bo])
    first, second = await gather(ann.ask("First?", quiet=True), ann.ask("Second?", quiet=True))
    for text in (first, second):
        await team.send("Ann", "Bo", text)
    await team.send("Bo", "Ann", first)


@workflow
async def crowd(calls: int) -> list[str]:
    """Queue many short calls at once."""
    asked = (Agent("counter").ask(f"Count from {calls + n}.", max_tokens=8) for n in range(calls))
    return await gather(*asked)
