"""Reasoning models on mocks that follow each service: the reasoning is turned off, or kept apart."""

from dataclasses import replace

import pytest

from smallfolk import Agent, arun, workflow
from smallfolk.errors import ModelError
from smallfolk.models.backends import connect
from tests.models.support import Answer, as_json
from tests.models.test_backends import CHAT, HELLO, Ollama, OpenAI, ask, event, servers  # noqa: F401

STOPPED = event({"choices": [{"delta": {}, "finish_reason": "stop"}]})
DONE = b'{"done": true, "done_reason": "stop"}\n'
WITH_SWITCH = "assistant\n{{ if and $.IsThinkSet (not $.Think) }}<think></think>{{ end }}"
WITHOUT_SWITCH = (
    "{{ if and $.IsThinkSet .Thinking }}<think>{{ .Thinking }}</think>{{ end }}assistant\n<think>"
)


@pytest.mark.parametrize(
    ("template", "architecture", "think"),
    [(WITH_SWITCH, "qwen3", False), (WITHOUT_SWITCH, "qwen3", True), ("", "gptoss", "low")],
)
async def test_ollama_thinks_apart_where_it_cannot_stop(mock, template, architecture, think):
    facts = {"general.architecture": architecture}
    mock.routes["/api/show"] = as_json(
        {"capabilities": ["thinking"], "template": template, "model_info": facts}
    )
    await ask(Ollama)
    (body,) = mock.bodies(Ollama.route)
    assert body["think"] == think
    assert (body["options"]["num_predict"] > 1000) is bool(think)


@pytest.mark.parametrize("opening", ["", "<think>"])
async def test_reasoning_that_comes_as_text_is_not_the_answer(mock, opening):
    pieces = [opening, "Buy? No.", "\n</th", "ink>", "\n\n", "Work", "."]
    mock.routes[Ollama.route] = Answer([*map(Ollama.piece, pieces), DONE])
    model = connect("ollama:m")
    first, _ = await ask(model)
    second, streamed = await ask(model, replace(HELLO, stop=("?",)))
    assert (first.text, first.reasoning) == (second.text, second.reasoning) == ("Work.", "Buy? No.")
    assert streamed == "Work."


async def test_a_closing_tag_that_is_quoted_stays(mock):
    @workflow
    async def explain() -> str:
        return await Agent("teacher").ask("Explain </think>.")

    mock.routes[Ollama.route] = Answer([Ollama.piece("It ends with\n</think>"), DONE])
    assert (await arun(explain, model="ollama:m")).result == "It ends with\n</think>"


async def test_a_compatible_server_is_told_both_ways_to_stop_thinking(mock):
    await ask(OpenAI)
    (body,) = mock.bodies(CHAT)
    assert (body["reasoning_effort"], body["chat_template_kwargs"]) == ("none", {"enable_thinking": False})


def reasoning_in_secret(tokens):
    """A model that takes no effort below `low`, and spends this many tokens unseen."""

    def answer(asked):
        if asked.body["reasoning_effort"] != "low":
            return as_json({"error": {"message": "Reasoning is mandatory for this endpoint"}}, 400)
        if asked.body["max_tokens"] <= tokens:
            return Answer([OpenAI.end])
        usage = event({"choices": [], "usage": {"completion_tokens_details": {"reasoning_tokens": tokens}}})
        return Answer([OpenAI.piece("Work."), STOPPED, usage])

    return answer


async def test_hidden_reasoning_gets_room_and_the_least_effort(mock):
    mock.routes[CHAT], events = reasoning_in_secret(900), []
    model = connect("openai:m")
    assert (await ask(model, listener=events.append))[0].text == "Work."
    mock.asked.clear()
    assert (await ask(model, listener=events.append))[0].text == "Work."
    assert len(mock.asked) == 1
    assert sum("cannot stop reasoning" in event.text for event in events) == 1


async def test_endless_hidden_reasoning_is_named(mock):
    mock.routes[CHAT] = reasoning_in_secret(10**6)
    with pytest.raises(ModelError, match="tokens on hidden reasoning"):
        await ask(OpenAI)


async def test_the_room_for_reasoning_does_not_lengthen_the_answer(mock):
    mock.routes[CHAT] = Answer([OpenAI.piece("", "Hm."), *[OpenAI.piece("word ")] * 500, OpenAI.end])
    reply, _ = await ask(OpenAI)
    assert reply.cut_off
    assert len(reply.text.split()) == HELLO.max_tokens + 1


@pytest.mark.parametrize("words", ["Unrecognized request argument supplied: reasoning_effort", "Bad request"])
async def test_a_server_that_knows_no_reasoning_still_answers(mock, words):
    plain = Answer([OpenAI.piece("Hi"), STOPPED])
    mock.routes[CHAT] = lambda asked: (
        as_json({"error": words}, 400) if "reasoning_effort" in asked.body else plain
    )
    assert (await ask(OpenAI))[0].text == "Hi"
