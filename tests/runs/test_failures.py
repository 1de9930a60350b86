import pytest

from smallfolk import Agent, ReplyError, gather, resume, run, step, workflow
from smallfolk.errors import ModelError
from smallfolk.testing import ScriptedModel

WRONG = ["many"] * 3


@workflow
async def forgiving() -> str:
    try:
        count = await Agent("counter").ask("How many?", returns=int)
    except ReplyError:
        count = "no"
    return await Agent("writer").ask(f"Write about {count} cats.")


@workflow
async def strict() -> list[int]:
    return await gather(*(Agent(name).ask("How many?", returns=int) for name in "AB"))


def test_a_step_that_raises_stop_iteration_fails_the_run_and_does_not_hang_it():
    @step
    def first(names: list[str]) -> str:
        return next(iter(names))

    @workflow
    async def pick() -> str:
        return await first([])

    with pytest.raises(RuntimeError, match="StopIteration"):
        run(pick, model="scripted")


def test_a_failed_ask_that_was_caught_fails_again_on_resume():
    with pytest.raises(ModelError, match="down"):
        run(forgiving, model=ScriptedModel([*WRONG, ModelError("down")]))
    model = ScriptedModel(["Cats."])
    finished = resume("last", forgiving, model=model)
    assert [request.text for request in model.requests] == ["Write about no cats."]
    assert (finished.result, finished.usage.calls) == ("Cats.", 4)


def test_a_failed_ask_that_ended_the_run_is_tried_again_on_resume():
    with pytest.raises(ReplyError):
        run(strict, model=ScriptedModel(lambda _: "many"))
    assert resume("last", strict, model=ScriptedModel(["1", "2"])).result == [1, 2]
