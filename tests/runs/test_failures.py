import pytest

from smallfolk import Agent, ReplyError, emit, gather, resume, run, step, workflow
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


def test_a_run_that_a_stored_reply_made_fail_asks_only_that_step_again():
    @workflow
    async def counting() -> list[int]:
        topic = await Agent("chair").ask("Of what?")

        async def count(name):
            reply = await Agent(name).ask(f"How many {topic}?")
            await emit("counted", reply)
            return int(reply)

        return await gather(count("A"), count("B"))

    def model(said_by_b):
        replies = {"chair": "cats", "A": "1", "B": said_by_b}
        return ScriptedModel(lambda r: replies[r.agent], latency=lambda r: 0.02 * (r.agent == "B"))

    with pytest.raises(ValueError, match="many"):
        run(counting, model=model("many"))
    with pytest.raises(ValueError, match="some"):
        resume("last", counting, model=model("some"))
    better, events = model("2"), []
    assert resume("last", counting, model=better, listener=events.append).result == [1, 2]
    assert [request.agent for request in better.requests] == ["B"]
    assert [event.text for event in events if event.kind == "counted"][-1] == "2"


@pytest.mark.parametrize("cause", ["a step fails", "a step used the reply", "the code is mended"])
def test_a_reply_that_is_not_to_blame_is_kept(cause):
    broken = [True]

    @step
    def send(text: str) -> None:
        if broken and cause == "a step fails":
            raise OSError("no network")

    @workflow
    async def mailing() -> str:
        text = await Agent("writer").ask("Write.")
        if cause != "the code is mended":
            await send(text)
        if broken:
            raise OSError("a bug")
        return text

    with pytest.raises(OSError):
        run(mailing, model=ScriptedModel(["Hello."]))
    if cause != "the code is mended":
        with pytest.raises(OSError):
            resume("last", mailing, model=ScriptedModel([]))
    broken.clear()
    assert resume("last", mailing, model=ScriptedModel([])).result == "Hello."
