"""Ollama and OpenAI on a mock, for the failures that a real server does not make on demand."""

import asyncio
import json
import logging
import math
import os
import threading
import time
import traceback
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from smallfolk import Agent, arun, workflow
from smallfolk.agents.call import retrying
from smallfolk.errors import ModelError, UsageError, WindowError
from smallfolk.models.backends import OllamaModel, OpenAIModel, connect
from smallfolk.models.backends.draft import Draft
from smallfolk.models.backends.ollama import ollama_address
from smallfolk.models.backends.openai import strict
from smallfolk.models.backends.server import Server
from smallfolk.models.protocol import Message, Request
from tests.models.support import Answer, as_json

KEY = "sk-very-secret-123"
CHAT = "/v1/chat/completions"
HELLO = Request((Message("system", "Be kind."), Message("user", "Hello")), max_tokens=50, agent="poet")


def event(value):
    return f"data: {json.dumps(value, ensure_ascii=False)}\r\n\r\n".encode()


class OpenAI:
    prefix, route = "openai", CHAT
    end = (
        event({"choices": [{"delta": {}, "finish_reason": "length"}]})
        + event({"choices": [], "usage": {"prompt_tokens": 21, "completion_tokens": 7}})
        + b": keepalive\n\ndata: [DONE]\n\n"
    )
    error = event({"error": {"message": "out of memory"}})

    @staticmethod
    def piece(text, thought=""):
        return event({"choices": [{"delta": {"content": text, "reasoning": thought}}]})


class Ollama:
    prefix, route = "ollama", "/api/chat"
    end = b'{"done": true, "done_reason": "length", "prompt_eval_count": 21, "eval_count": 7}\n'
    error = b'{"error": "out of memory"}\n'

    @staticmethod
    def piece(text, thought=""):
        return (
            json.dumps({"message": {"content": text, "thinking": thought}}, ensure_ascii=False).encode()
            + b"\n"
        )


@pytest.fixture(autouse=True)
def servers(mock, empty_home, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", mock.url)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{mock.url}/v1/")
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    monkeypatch.setattr("smallfolk.agents.call.PAUSES", (0, 0))
    mock.routes["/api/show"] = as_json(
        {"model_info": {"general.architecture": "x", "x.context_length": 4096}}
    )
    for kind in (OpenAI, Ollama):
        mock.routes[kind.route] = saying(kind, "Hi", " there")


@pytest.fixture(params=[OpenAI, Ollama])
def kind(request):
    return request.param


def saying(kind, *pieces):
    return Answer([*map(kind.piece, pieces), kind.end])


async def ask(model, request=HELLO, listener=lambda _: None):
    """The reply, and the text that was streamed, as an agent's call gets them. The listener hears notices."""
    model = connect(f"{model.prefix}:m") if isinstance(model, type) else model
    replies, pieces = [], []

    async def attempt():
        pieces.clear()
        return await model.generate(request, pieces.append)

    @workflow
    async def call() -> None:
        replies.append(await retrying(attempt))

    await arun(call, model=model, listener=lambda event: event.kind == "notice" and listener(event))
    return replies[0], "".join(pieces)


async def test_a_reply_streams_with_its_usage_and_its_reasoning_apart(mock, kind):
    mock.routes[kind.route] = Answer([kind.piece("", "buy?"), kind.piece("work"), kind.end])
    reply, streamed = await ask(kind)
    assert (reply.text, streamed, reply.reasoning, reply.cut_off) == ("work", "work", "buy?", True)
    assert (reply.usage.prompt_tokens, reply.usage.generated_tokens) == (21, 7)


async def test_a_character_split_between_chunks_is_one(mock, kind):
    before, after = kind.piece("más\u2028\x85").split(b"\xa1")
    mock.routes[kind.route] = Answer([before, lambda: time.sleep(0.05), b"\xa1" + after, kind.end])
    assert (await ask(kind))[1] == "más\u2028\x85"


async def test_a_rate_limit_is_waited_out(mock, kind, monkeypatch):
    waits, events, sleep = [], [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: sleep(waits.append(seconds) or 0))
    mock.routes[kind.route] = [as_json({"error": "slow down"}, 429, Retry_After="7"), saying(kind, "Hi")]
    assert (await ask(kind, listener=events.append))[0].text == "Hi"
    assert 7 in waits
    assert "429" in events[0].text


@pytest.mark.parametrize("failure", ["error", "drop", "early end"])
async def test_a_broken_stream_is_tried_again_and_never_passes_for_a_reply(mock, kind, failure):
    broken = Answer([kind.piece("Hi"), kind.error if failure == "error" else b""], drop=failure == "drop")
    mock.routes[kind.route] = [broken, saying(kind, "Hi", " there"), broken]
    reply, streamed = await ask(kind)
    assert reply.text == streamed == "Hi there"
    with pytest.raises(ModelError, match="out of memory" if failure == "error" else "dropped the connection"):
        await ask(kind)
    assert len(mock.bodies(kind.route)) == 2 + 3


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (as_json({"error": "come back"}, 503, Retry_After="3600"), "3600 seconds"),
        (as_json({"error": "model 'm' not found"}, 404), r'ollama pull m|did not find "m"'),
        (Answer([b"<html>\n<h1>Welcome</h1>"]), "Check the address"),
    ],
)
async def test_a_lasting_failure_is_named_at_once(mock, kind, answer, message):
    mock.routes[kind.route] = answer
    with pytest.raises(ModelError, match=message):
        await ask(kind)
    assert len(mock.bodies(kind.route)) == 1


async def test_a_server_that_is_down_is_named(mock, kind):
    mock.close()
    with pytest.raises(ModelError, match=f"Cannot reach .*{mock.url}.*Start it"):
        await ask(kind)


async def test_silence_times_out_but_waiting_in_a_queue_does_not(mock, monkeypatch):
    monkeypatch.setenv("SMALLFOLK_TIMEOUT", "1")
    served = threading.Event()
    slow = Answer([*[Ollama.piece("a"), lambda: time.sleep(0.1)] * 13, served.set, Ollama.end])
    mock.routes[Ollama.route] = [slow, Answer([served.wait, Ollama.end]), Answer([mock.over.wait])]
    model = connect("ollama:m")
    await asyncio.gather(ask(model), ask(model))
    with pytest.raises(ModelError, match="SMALLFOLK_TIMEOUT"):
        await ask(model)


@pytest.mark.parametrize("filler", [b"\n", None])
async def test_keep_alives_do_not_put_off_the_timeout(mock, kind, filler, monkeypatch):
    monkeypatch.setenv("SMALLFOLK_TIMEOUT", "1")
    mock.routes[kind.route] = Answer([*[filler or kind.piece(""), lambda: time.sleep(0.1)] * 100, kind.end])
    with pytest.raises(ModelError, match="SMALLFOLK_TIMEOUT"):
        await ask(kind)


async def test_requests_in_turn_share_one_connection(mock, kind):
    mock.routes[kind.route] = Answer([kind.piece("Hi"), kind.end], headers={"Connection": "keep-alive"})
    model = connect(f"{kind.prefix}:m")
    for _ in range(6):
        await ask(model)
    await model.close()
    # On a busy machine, the end of a reply may come too late to be waited for.
    assert len({asked.client_port for asked in mock.asked if asked.path == kind.route}) <= 3


async def test_a_header_that_is_set_later_reaches_an_open_connection(mock):
    mock.routes["/health"] = as_json({})
    server = Server("The server", mock.url)
    await server.ask("health")
    server.headers["Connection"] = "close"
    await server.ask("health")
    await server.close()
    assert mock.asked[-1].headers["Connection"] == "close"


async def test_half_a_surrogate_pair_is_joined_or_replaced(mock, kind):
    halves = [kind.piece("@").replace(b"@", text) for text in (rb"a\ud83d", rb"\ude00", rb"\ud800b")]
    mock.routes[kind.route] = Answer([*halves, kind.end])
    assert (await ask(kind))[0].text == "a\U0001f600\ufffdb"


@pytest.mark.parametrize("count", [b"1e999", b"-4", b'"many"', b"9" * 30, b"true"])
async def test_an_absurd_token_count_gives_way_to_an_estimate(mock, kind, count):
    mock.routes[kind.route] = Answer([kind.piece("Hi"), kind.end.replace(b"21", count).replace(b"7", count)])
    usage = (await ask(kind))[0].usage
    assert (usage.prompt_tokens, usage.generated_tokens) == (17, 1)


async def test_a_choice_gets_its_probabilities_from_the_log_probabilities(mock, kind):
    def scored(token, **others):
        listed = [{"token": text, "logprob": math.log(share)} for text, share in others.items()]
        return {"token": token, "logprob": math.log(1 - sum(others.values())), "top_logprobs": listed}

    tokens = [scored('{"value": "'), scored("re", acc=0.2, hm=0.2), scored("ject", vise=0.5), scored('"}')]
    text = "".join(token["token"] for token in tokens)
    chunk = {"message": {"content": text}, "logprobs": tokens}
    as_openai = event({"choices": [{"delta": {"content": text}, "logprobs": {"content": tokens}}]})
    line = as_openai if kind is OpenAI else json.dumps(chunk).encode() + b"\n"
    mock.routes[kind.route] = [Answer([line, kind.end]), saying(kind, text)]
    choice = replace(HELLO, options=("accept", "reject", "revise", "wait"))
    shares = (await ask(kind, choice))[0].probabilities
    assert shares == pytest.approx({"accept": 0.25, "reject": 0.375, "revise": 0.375, "wait": 0})
    assert mock.bodies(kind.route)[0]["logprobs"] is True
    assert (await ask(kind, choice))[0].probabilities is None


@pytest.mark.parametrize("window", [1700, 1950, 4000])
async def test_a_prompt_that_is_cut_a_little_is_caught(mock, window):
    def cutting(asked):
        count = min(window, len(asked.body["messages"][0]["content"]) // 4)
        return Answer([OpenAI.piece("Hi"), OpenAI.end.replace(b"21", b"%d" % count)])

    mock.routes[CHAT], model = cutting, connect("openai:m")
    request = Request((Message("user", "Unremarkable filler words here. " * 250),))
    if window < 2000:
        with pytest.raises(WindowError, match=f"read only {window:,} tokens"):
            await ask(model, request)
    else:
        assert [(await ask(model, request))[0].text for _ in range(3)] == ["Hi"] * 3
        assert len(mock.bodies(CHAT)) == 3 + 1


async def test_a_listener_can_end_a_reply(mock, kind):
    mock.routes[kind.route] = Answer([kind.piece("Enough."), mock.over.wait])
    reply = await connect(f"{kind.prefix}:m").generate(HELLO, lambda _: True)
    assert reply.text == "Enough."
    assert reply.usage.prompt_tokens > reply.usage.generated_tokens > 0


@given(st.lists(st.text("ab\n", max_size=3)), st.text("ab\n", min_size=1, max_size=3))
def test_a_stop_text_is_never_shown_however_it_is_split(pieces, stop):
    shown = []
    draft = Draft(replace(HELLO, stop=(stop,)), shown.append)
    any(draft.add(piece, "") for piece in pieces)
    draft.finish()
    assert "".join(shown) == draft.text == "".join(pieces).partition(stop)[0]


@pytest.mark.parametrize(
    "words", ["System role not supported", "Conversation roles must alternate user/assistant"]
)
async def test_a_strict_template_gets_folded_messages(mock, kind, words):
    mock.routes[kind.route] = [as_json({"error": {"message": words}}, 500), saying(kind, "Hi")]
    await ask(kind)
    assert mock.bodies(kind.route)[-1]["messages"] == [{"role": "user", "content": "Be kind.\n\nHello"}]


async def test_ollama_is_told_its_window_and_never_to_cut(mock):
    mock.routes["/api/show"] = as_json({"parameters": "num_ctx   16384", "template": "Q: {{ .Prompt }}"})
    await ask(Ollama, replace(HELLO, schema={"type": "object"}))
    (body,) = mock.bodies(Ollama.route)
    assert (body["options"]["num_ctx"], body["truncate"], body["shift"]) == (16384, False, False)
    assert body["format"] == {"type": "object"}
    assert "Be kind." in body["messages"][-1]["content"]


async def test_a_template_that_is_built_into_ollama_keeps_the_system_role(mock):
    modelfile = "FROM m\nTEMPLATE {{ .Prompt }}\nRENDERER qwen3-coder\n"
    mock.routes["/api/show"] = as_json({"template": "{{ .Prompt }}", "modelfile": modelfile})
    await ask(Ollama)
    assert mock.bodies(Ollama.route)[0]["messages"][0] == {"role": "system", "content": "Be kind."}


async def test_a_rate_limit_that_names_billing_is_waited_out(mock, kind):
    limit = as_json({"error": {"message": "Try again in 1s, or see settings/billing"}}, 429, Retry_After="0")
    mock.routes[kind.route] = [limit, saying(kind, "Hi")]
    await ask(kind)
    assert len(mock.bodies(kind.route)) == 2


async def test_runs_that_share_a_model_each_hear_their_own_notices(mock):
    def fussy(asked):
        refused = "response_format" in asked.body
        return as_json({"error": "Invalid response_format"}, 400) if refused else saying(OpenAI, "1")

    mock.routes[CHAT], model, typed, plain = fussy, OpenAIModel("m"), [], []
    await asyncio.gather(
        ask(model, replace(HELLO, schema={"type": "integer"}), typed.append), ask(model, HELLO, plain.append)
    )
    assert (len(typed), plain) == (1, [])


async def test_a_refused_schema_does_not_turn_others_off(mock):
    refusal = as_json({"error": {"message": "Invalid schema for response_format"}}, 400)
    mock.routes[CHAT] = [refusal, *(saying(OpenAI, "1") for _ in range(3))]
    model = OpenAIModel("m")
    for kind in ("array", "integer", "array"):
        await ask(model, replace(HELLO, schema={"type": kind}))
    assert ["response_format" in body for body in mock.bodies(CHAT)] == [True, False, True, False]


async def test_options_reach_the_server_and_a_refused_one_is_an_error(mock):
    ollama, openai = OllamaModel("m"), OpenAIModel("m")
    ollama.options, openai.options = {"num_ctx": 1024, "top_k": 3}, {"seed": 5}
    await ask(ollama)
    assert mock.bodies(Ollama.route)[0]["options"].items() >= ollama.options.items()
    assert await ollama.window() == 1024
    mock.routes[CHAT] = as_json({"error": "Unsupported parameter: seed"}, 400)
    with pytest.raises(ModelError, match="seed"):
        await ask(openai)
    assert [body["seed"] for body in mock.bodies(CHAT)] == [5]


async def test_a_server_that_cuts_the_prompt_is_caught(mock):
    mock.routes[CHAT] = Answer([event({"choices": [], "usage": {"prompt_tokens": 2048}}), b"data: [DONE]\n"])
    with pytest.raises(WindowError, match=r"2,048 tokens of a prompt of 6,000 words"):
        await ask(OpenAI, Request((Message("user", "filler " * 6000),)))


async def test_the_window_is_the_one_that_the_server_lists(mock):
    mock.routes["/v1/models"] = as_json(
        {"data": [{"id": "n", "max_model_len": 1}, {"id": "m", "max_model_len": 99}]}
    )
    assert await connect("openai:m").window() == 99


async def test_fields_that_a_server_refuses_are_adapted(mock):
    def fussy(asked):
        refused = next((field for field in ("max_tokens", "temperature") if field in asked.body), None)
        return (
            as_json({"error": f"Unsupported parameter: '{refused}'"}, 400)
            if refused
            else saying(OpenAI, "Hi")
        )

    mock.routes[CHAT], events = fussy, []
    await ask(OpenAI, replace(HELLO, stop=tuple("uvwxyz")), events.append)
    body = mock.bodies(CHAT)[-1]
    assert (body["max_completion_tokens"], len(body["stop"])) == (50, 4)
    assert ["temperature" in event.text for event in events] == [True]


def test_a_schema_is_strict_unless_its_keys_are_free():
    class Inner(BaseModel):
        default: int = 1

    class Outer(BaseModel):
        inners: list[Inner] | None = None

    class Free(BaseModel):
        scores: list[dict[str, int]]

    inner = strict(Outer.model_json_schema())["$defs"]["Inner"]
    assert (inner["required"], inner["additionalProperties"]) == (["default"], False)
    assert inner["properties"] == {"default": {"title": "Default", "type": "integer"}}
    assert strict(Free.model_json_schema()) is None


@pytest.mark.parametrize("status", [200, 400, 401, 403, 404, 500])
@pytest.mark.parametrize("login", [False, True])
async def test_a_secret_reaches_only_the_server(mock, caplog, status, login):
    caplog.set_level(logging.DEBUG)
    mock.routes[CHAT], events = as_json({"error": {"message": f"Wrong key {KEY}"}}, status), []
    address = mock.url.replace("//", f"//ann:{KEY}@") if login else mock.url
    model = OpenAIModel("m", address, "" if login else None)
    with pytest.raises(ModelError, match="rejects the API key" if status == 401 else "Wrong key") as caught:
        await ask(model, listener=events.append)
    assert mock.asked[-1].headers["Authorization"].startswith("Basic " if login else f"Bearer {KEY}")
    assert KEY not in f"{traceback.format_exception(caught.value)}{model.name}{events}{caplog.text}"


@pytest.mark.parametrize("address", ["http://ann:se/cret@127.0.0.1", "http://ann:12/cret@127.0.0.1", "cret"])
def test_a_bad_address_is_refused_without_quoting_it(address):
    with pytest.raises(UsageError, match="not valid") as caught:
        OpenAIModel("m", address)
    assert "cret" not in str(caught.value)


async def test_an_address_in_a_name_comes_back_but_draws_out_no_key(mock, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{mock.url}/another")
    await ask(connect(OpenAIModel("m", mock.url).name))
    assert mock.asked[-1].path == CHAT
    assert "Authorization" not in mock.asked[-1].headers
    assert connect(OllamaModel("m:1b", mock.url).name).name == f"ollama:m:1b@{mock.url}"


@pytest.mark.parametrize("words", ["Unknown name store", "Bad request"])
async def test_a_server_is_told_not_to_store_unless_it_refuses_the_field(words, mock):
    fine, refusal = saying(OpenAI, "Hi"), as_json({"error": {"message": words}}, 400)
    mock.routes[CHAT] = lambda asked: refusal if "store" in asked.body else fine
    assert (await OpenAIModel("m").generate(HELLO, lambda _: None)).text == "Hi"
    assert mock.bodies(CHAT)[0]["store"] is False


async def test_openai_itself_is_never_asked_without_store_false(mock, monkeypatch):
    monkeypatch.setattr("smallfolk.models.backends.openai.OPENAI", f"{mock.url}/v1")
    mock.routes[CHAT] = as_json({"error": {"message": "Unknown name store"}}, 400)
    with pytest.raises(ModelError):
        await OpenAIModel("m").generate(HELLO, lambda _: None)
    assert {body.get("store") for body in mock.bodies(CHAT)} == {False}


async def test_nothing_goes_to_openai_without_a_key(monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setattr("smallfolk.models.backends.server.Server.lines", None)
    with pytest.raises(ModelError, match="needs OPENAI_API_KEY"):
        await ask(OpenAI)


async def test_plain_http_goes_by_no_proxy(mock, kind, monkeypatch):
    monkeypatch.setattr("smallfolk.models.backends.server.is_loopback", lambda _: False)
    monkeypatch.setenv("http_proxy", mock.url)
    monkeypatch.setenv("no_proxy", "")
    await ask(kind)
    assert not any(asked.proxied for asked in mock.asked)


@pytest.mark.parametrize(
    ("host", "address"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":9", "http://127.0.0.1:9"),
        ("box", "http://box:11434"),
        ("box:80", "http://box"),
        ("http://box", "http://box"),
        ("::", "http://[::1]:11434"),
        ('"https://box:8/ollama"', "https://box:8/ollama"),
    ],
)
def test_a_host_means_what_it_does_to_ollama(host, address):
    assert ollama_address(host) == address


def test_only_backends_are_connected():
    assert [connect(name) for name in ("smol", "hf:a/b", "llama:http://x", r"C:\m.gguf", "ollama")] == [
        None
    ] * 5
    assert connect("Ollama: qwen3:4b").name == "ollama:qwen3:4b"
    with pytest.raises(UsageError, match="Name a model"):
        connect("openai:")


@pytest.mark.parametrize("backend", ["mlx", "transformers"])
async def test_a_server_that_is_not_installed_says_how_to_get_it(backend, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    with pytest.raises(ModelError, match="uv tool install"):
        await ask(connect(f"{backend}:a/b"))


@workflow
async def relay() -> list[str]:
    """Two agents on two backends."""
    first = await Agent("first", "Greet.", model="ollama:m").ask("Hello")
    return [first, await Agent("second", "Greet.", model="openai:m").ask(first)]


def test_a_run_that_mixes_backends_resumes_once_its_key_is_mended(mock, cli, empty_home):
    mock.routes[CHAT] = [as_json({"error": f"Wrong key {KEY}"}, 401), saying(OpenAI, "Good day.")]
    mock.routes[Ollama.route] = saying(Ollama, "Hi.")
    failed = cli("run", f"{__file__}:relay", "--model", "ollama:m")
    assert failed.returncode == 1
    assert "OPENAI_API_KEY" in failed.stderr
    assert json.loads(cli("runs", "resume", "last", "--json").stdout)["result"] == ["Hi.", "Good day."]
    assert len(mock.bodies(Ollama.route)) == 1
    assert not any(KEY.encode() in path.read_bytes() for path in empty_home.rglob("*") if path.is_file())


@pytest.mark.skipif(os.name != "posix", reason="the stand-in is a shell script")
async def test_a_server_that_outlives_its_failed_load_is_not_waited_for(tmp_path, monkeypatch):
    program = tmp_path / "mlx_lm.server"
    program.write_text("#!/bin/sh\necho 'ERROR - generation thread died: 1 bit is too few'\nexec sleep 60\n")
    program.chmod(0o700)
    (tmp_path / "config.json").write_text("{}")
    monkeypatch.setattr("shutil.which", lambda *_, **__: str(program))
    with pytest.raises(ModelError, match=r"mlx:.* did not start: 1 bit is too few"):
        await ask(connect(f"mlx:{tmp_path}"))
