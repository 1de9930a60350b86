"""A model with random weights still gives a valid value, so it is the backend that holds it to the type."""

import shutil
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from smallfolk import Agent, arun, workflow


class Rating(BaseModel):
    kind: Literal["tea", "coffee"]
    code: Annotated[str, Field(pattern=r"^[A-Z]{2}-\d{2}$")]
    share: Annotated[float, Field(gt=0, le=1)]


@workflow
async def rate() -> tuple[Rating, int]:
    rater = Agent("rater", max_tokens=100)
    stars = Annotated[int, Field(ge=1, le=5)]
    return await rater.ask("?", returns=Rating), await rater.ask("?", returns=stars, opening="Stars:")


@pytest.mark.parametrize("backend", ["engine", "wheel", "llama-server"])
async def test_a_value_parses_at_the_first_try(tiny, pool, monkeypatch, backend):
    if backend == "llama-server":
        monkeypatch.setenv(
            "SMALLFOLK_LLAMA_SERVER", shutil.which(backend) or pytest.skip("It is not on PATH.")
        )
    finished = await arun(rate, model=await tiny(server=backend != "engine"), models=pool, seed=1)
    assert finished.usage.calls == 2
