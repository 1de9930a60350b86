"""Each backend on its real server, with the smallest model."""

import asyncio
import hashlib
import os
import shutil
from typing import Literal

import httpx
import pytest
from pydantic import BaseModel

from smallfolk import Agent, arun, workflow
from smallfolk.children.inside import run_program
from smallfolk.engine.pool import ModelPool
from smallfolk.errors import ModelError, WindowError
from smallfolk.models.backends import connect
from smallfolk.models.backends.own_server import OwnServer
from smallfolk.models.locate import locate
from smallfolk.models.protocol import Message, Request
from tests.conftest import MODELS

pytestmark = pytest.mark.real
KEY = "a-key-for-this-test"
WINDOW = 512
THREADS = os.environ.get("SMALLFOLK_THREADS", "2")


class Choice(BaseModel):
    fruit: Literal["quince", "medlar"]


@workflow
async def chat() -> tuple[str, Choice]:
    """A plain reply and a typed one."""
    agent = Agent("guide", "Answer briefly.", temperature=0)
    said = await agent.ask("What is the capital of France?", max_tokens=12)
    return said, await agent.ask("Pick a fruit.", returns=Choice, max_tokens=30)


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH; see docs/tested.md")


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """A folder for the servers, which outlive each test's own home; and the model's file."""
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("servers")
        patch.setenv("SMALLFOLK_HOME", str(folder))
        patch.setenv("SMALLFOLK_MODELS_DIR", str(MODELS))
        yield folder, locate("smol-135m").path


@pytest.fixture(scope="module")
def ollama(place):
    command, (folder, path), server = program("ollama"), place, OwnServer("ollama")
    env = {"HOME": str(folder), "OLLAMA_MODELS": str(folder / "blobs"), "OLLAMA_HOST": server.url}
    asyncio.run(
        server.start(env | {"OLLAMA_NO_CLOUD": "1"}, run_program, [command, "serve"], ready="/api/version")
    )
    try:
        data = path.read_bytes()
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        with httpx.Client(base_url=server.url, trust_env=False, timeout=120) as client:
            client.post(f"/api/blobs/{digest}", content=data).raise_for_status()
            model = {"model": "smol", "files": {"smol.gguf": digest}, "parameters": {"num_ctx": WINDOW}}
            client.post("/api/create", json=model | {"stream": False}).raise_for_status()
        yield server.url
    finally:
        server.child.stop()


@pytest.fixture(scope="module")
def llama_server(place):
    command, server = program("llama-server"), OwnServer("llama-server")
    flags = f"--port {server.port} --host 127.0.0.1 -c {2 * WINDOW} -np 2 -t {THREADS} --no-warmup".split()
    files = ["-m", str(place[1])]
    env = {"LLAMA_API_KEY": KEY, "OMP_WAIT_POLICY": "passive"}
    asyncio.run(server.start(env, run_program, [command, *flags, *files]))
    yield server.url
    server.child.stop()


@pytest.fixture(params=["ollama", "ollama as openai", "llama-server as openai", "llama-server"])
def name(request, monkeypatch):
    """The name of the model on each server, with the environment that leads to it."""
    url = request.getfixturevalue("ollama" if request.param.startswith("ollama") else "llama_server")
    for variable, value in {"OLLAMA_HOST": url, "OPENAI_BASE_URL": f"{url}/v1"}.items():
        monkeypatch.setenv(variable, value)
    for variable in ("OPENAI_API_KEY", "LLAMA_API_KEY"):
        monkeypatch.setenv(variable, KEY)
    return {"ollama": "ollama:smol", "llama-server": f"llama:{url}"}.get(request.param, "openai:smol")


async def test_a_run_gets_plain_and_typed_replies_and_stores_no_key(name, home):
    finished = await arun(chat, {}, model=name)
    said, choice = finished.result
    assert "Paris" in said
    assert isinstance(choice, Choice)
    assert finished.usage.calls == 2  # The server held the reply to its schema, so no retry was needed.
    assert finished.usage.prompt_tokens > finished.usage.generated_tokens > 4
    assert not any(KEY.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


async def test_a_prompt_past_the_window_is_refused_and_never_cut(name):
    prompt = f"The code word is heron. {'Filler. ' * 3000}What is the code word?"
    async with ModelPool() as pool:
        model = await pool.get(name)
        assert await model.window() == WINDOW
        with pytest.raises(WindowError, match=str(WINDOW)):
            await model.generate(Request((Message("user", prompt),), max_tokens=5), print)


@pytest.mark.parametrize("name", ["ollama", "llama-server as openai"], indirect=True)
async def test_a_choice_has_probabilities(name):
    options = ("Lyon", "Paris")
    schema = {"type": "object", "properties": {"value": {"enum": list(options)}}, "required": ["value"]}
    question = (Message("user", "What is the capital of France?"),)
    async with ModelPool() as pool:
        model = await pool.get(name)
        request = Request(question, max_tokens=30, temperature=0, schema=schema, options=options)
        reply = await model.generate(request, lambda _: None)
    assert reply.probabilities["Paris"] > 0.6
    assert sum(reply.probabilities.values()) == pytest.approx(1)


async def test_a_model_that_is_not_pulled_is_named(ollama):
    with pytest.raises(ModelError, match="ollama pull absent"):
        await connect(f"ollama:absent@{ollama}").window()


@pytest.mark.parametrize("form", ["openai:smol", "llama:{}"])
async def test_a_wrong_key_is_named(llama_server, monkeypatch, form):
    monkeypatch.setenv("OPENAI_BASE_URL", llama_server)
    for variable in ("OPENAI_API_KEY", "LLAMA_API_KEY"):
        monkeypatch.setenv(variable, "not-the-key")
    with pytest.raises(ModelError, match="_API_KEY") as caught:
        await arun(chat, {}, model=form.format(llama_server))
    assert "not-the-key" not in str(caught.value)


@pytest.mark.parametrize(("backend", "needs"), [("mlx", "mlx_lm.server"), ("transformers", "transformers")])
async def test_a_launched_server_answers(backend, needs):
    program(needs)
    model = connect(f"{backend}:HuggingFaceTB/SmolLM2-135M-Instruct")
    pieces = []
    try:
        question = Request((Message("user", "What is the capital of France?"),), max_tokens=8, temperature=0)
        reply = await model.generate(question, pieces.append)
    finally:
        await model.close()
    assert "Paris" in reply.text == "".join(pieces)
    assert reply.usage.prompt_tokens == 37
