import asyncio
import time
from datetime import date
from typing import Annotated, Literal

import pytest
from pydantic import Field

from smallfolk import Agent, Tool, resume, run, tool, workflow
from smallfolk.errors import ModelError, UsageError, WaitingError
from smallfolk.events import Answer
from smallfolk.testing import ScriptedModel
from smallfolk.tools.calculator import calculator
from tests.models.test_grammar import fits


def asking(*tools, prompt="Go.", **settings):
    @workflow
    async def ask() -> str:
        return await Agent("A", tools=tools, **settings).ask(prompt)

    return ask


def told(used, arguments, **options):
    """What an agent reads before its answer, after one call."""
    model = ScriptedModel([used.name, *([arguments] if arguments else []), "none", "Done."])
    assert run(asking(used), model=model, **options).result == "Done."
    return model.requests[-1].text


@tool
def book(day: date, seats: Annotated[int, Field(ge=1, le=4)], area: Literal["in", "out"] = "in") -> dict:
    """Book a table."""
    return {"weekday": day.strftime("%A"), "seats": seats}


def test_arguments_are_constrained_and_converted():
    model = ScriptedModel(["book", {"day": "2027-01-01", "seats": 2, "area": "in"}, "none", "Booked."])
    run(asking(book), model=model)
    choosing, writing, _, answering = model.requests
    assert "book(day, seats, area): Book a table." in choosing.text
    rest = '{"day":"2027-01-01","seats":%d,"area":"out"}'
    assert fits(writing.schema, rest % 4) and not fits(writing.schema, rest % 5)
    assert '{"weekday":"Friday","seats":2}' in answering.text


def test_an_optional_argument_may_be_left_out_and_a_date_is_taken_as_written():
    model = ScriptedModel(["book", {"day": "1 January 2027", "seats": 2}, "none", "Booked."])
    run(asking(book), model=model)
    assert fits(model.requests[1].schema, '{"day":"1 January 2027","seats":2}')
    assert "book(day='2027-01-01', seats=2) gave" in model.requests[-1].text


def test_bad_arguments_and_errors_go_back_to_the_agent():
    async def fail() -> str:
        raise KeyError("no such city")

    assert "Not run: seats" in told(book, {"day": "2027-01-01", "seats": 9})
    assert "KeyError: 'no such city'" in told(tool(fail), {})


@pytest.mark.parametrize("wait", [lambda: time.sleep(5), lambda: asyncio.sleep(5)])
def test_a_slow_tool_times_out(wait):
    assert "no result within 0.05 seconds" in told(tool(name="slow", timeout=0.05)(wait), {})


def test_a_tool_from_a_schema():
    async def shout(**arguments):
        return arguments["word"].upper()

    schema = {"type": "object", "properties": {"word": {"type": "string"}}}
    assert "gave: HELLO" in told(Tool("shout", "Shout.", schema, shout), {"word": "hello"})


def test_a_call_runs_only_once_approved_and_never_twice():
    paid = []

    @tool(approval=True)
    def pay(amount: int) -> str:
        paid.append(amount)
        return "paid"

    async def deny(question):
        return Answer("too much", "deny")

    async def approve(question):
        assert question.code == "pay(amount=5)"
        return Answer(choice="approve")

    assert "did not allow this. too much" in told(pay, {"amount": 900}, answerer=deny)
    model, events = ScriptedModel(["pay", {"amount": 5}, ModelError("down"), "none", "Done."]), []
    with pytest.raises(WaitingError):
        run(asking(pay), model=model, answerer=None, listener=events.append)
    assert paid == []
    with pytest.raises(ModelError):
        resume(events[0].data["run_id"], asking(pay), model=model, answerer=approve)
    assert resume(events[0].data["run_id"], asking(pay), model=model, answerer=None).result == "Done."
    assert paid == [5]


def test_an_agent_that_only_calls_tools_is_made_to_answer():
    calls = [reply for n in range(2) for reply in ("calculator", {"expression": f"{n} + 1"})]
    model = ScriptedModel([*calls, "Two."])
    assert run(asking(calculator, max_tool_calls=2), model=model).result == "Two."


def test_a_result_too_long_for_the_window_is_cut_with_a_notice():
    events = []
    text = told(tool(name="dump")(lambda: "word " * 50_000), {}, listener=events.append)
    assert "[cut short]" in text and 1000 < text.count("word") < 2000
    assert any(event.kind == "notice" and "250,000 characters" in event.text for event in events)


def test_tools_that_cannot_work_are_refused_when_they_are_made():
    with pytest.raises(UsageError, match="is taken"):
        Agent("A", tools=[calculator, calculator])
    with pytest.raises(UsageError, match="cannot be given by name"):
        tool(lambda *words: "")


@pytest.mark.real
def test_a_real_model_uses_the_calculator():
    ask = asking(calculator, prompt="What is 1234 * 5678?", temperature=0, max_tokens=30)
    assert "7006652" in run(ask, model="smol").result.replace(",", "")
