import json

import pytest

# Each call to `work` is written to a log outside the run, so that a test can count what was repeated.
FLOWS = """
import asyncio
import os
from pathlib import Path
from typing import Literal

from smallfolk import Agent, step, workflow

from helping import shout


@step
async def work(name: str, number: int, log: str, pause: float) -> int:
    if log:
        with open(log, "a") as file:
            file.write(f"{name} {number} {os.getpid()}\\n")
    await asyncio.sleep(pause)
    return number


@workflow
async def count(name: str, steps: int = 2, log: str = "", pause: float = 0.0) -> dict[str, str]:
    print("noise")
    if name == "broken":
        raise ValueError("this row is broken")
    if name == "poison":
        os._exit(1)
    for number in range(steps):
        await work(name, number, log, pause)
    return {"answer": shout(name), "said": await Agent("Echo").ask(name)}


@step
async def read(path: Path) -> tuple[Path, str]:
    return path, path.read_text()


@workflow
async def quote(name: str, notes: Path, log: str = "", pause: float = 0.0) -> tuple[Path, str]:
    path, _ = await read(notes / "note.txt")
    for number in range(3):
        await work(name, number, log, pause)
    return await read(path)


@workflow
async def kinds(
    text: str, size: int = 1, share: float = 0.5, on: bool = False,
    tone: Literal["dry", "warm"] = "dry", tags: tuple[str, ...] = (),
) -> str:
    return text
"""


@pytest.fixture
def flows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "helping.py").write_text("def shout(text):\n    return text.upper()\n")
    (tmp_path / "flows.py").write_text(FLOWS)
    return tmp_path / "flows.py"


@pytest.fixture
def rows(tmp_path):
    def write(*records):
        (path := tmp_path / "rows.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    return write
