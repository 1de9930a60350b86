import json
import socket
import subprocess
import sys
import threading
import time

import pytest
import uvicorn
from mcp.server import MCPServer

from smallfolk import Agent, Human, resume, run, tool, workflow
from smallfolk.errors import UsageError, WaitingError
from smallfolk.testing import ScriptedModel
from smallfolk.tools.mcp import mcp_tools
from smallfolk.tools.mcp_config import read_config
from smallfolk.workflows.forge import forge
from tests.forge.support import coordinating, last_heard, person

pytestmark = pytest.mark.usefixtures("site")
ADD = "final_answer(await add(2, b=3))"
STDIO_SERVER = """
import os
from mcp.server import MCPServer
server = MCPServer("greeter")
@server.tool()
def greet(name: str) -> str:
    return os.environ["GREETING"] + name
server.run()
"""


@pytest.fixture(scope="module")
def served():
    """The SDK's own server, over HTTP. Gives its address, the sums it made and the keys it was sent."""
    server, sums, keys = MCPServer("sums", log_level="CRITICAL"), [], set()

    @server.tool()
    def add(a: int, b: int) -> int:
        """Add two numbers."""
        sums.append((a, b))
        return a + b

    inner = server.streamable_http_app()

    async def app(scope, receive, send):
        keys.add(dict(scope.get("headers", ())).get(b"x-key"))
        await inner(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listening:
        http = uvicorn.Server(uvicorn.Config(app, log_config=None))
        thread = threading.Thread(target=http.run, args=([listening],), daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listening.getsockname()[1]}/mcp", sums, keys
        http.should_exit = True
        thread.join()


@pytest.fixture
def sums(served):
    served[1].clear()
    return served[1]


@pytest.fixture
def config(served, tmp_path):
    def write(others=(), **fields):
        servers = {"sums": {"url": served[0], "headers": {"X-Key": "secret"}, **fields}, **dict(others)}
        (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}), encoding="utf-8-sig")
        return tmp_path / "mcp.json"

    return write


def forged(model, config, answerer=None, **arguments):
    arguments = {"task": "Add two numbers", "mcp_config": config, "auto_approve": True, **arguments}
    return run(forge, arguments, model=model, answerer=answerer).result


def test_a_call_needs_approval_even_when_actions_do_not(config, sums, served):
    with pytest.raises(WaitingError):
        forged(coordinating(ADD), config())
    assert not sums
    assert resume("last", model=coordinating(), answerer=(user := person("approve"))).result.answer == "5"
    assert [question.code for question in user.questions] == ["add(a=2, b=3)"]
    assert sums == [(2, 3)] and b"secret" in served[2]


def test_waiting_for_a_calls_approval_does_not_count_as_cut_off(config, sums):
    with pytest.raises(WaitingError):
        forged(coordinating(ADD), config(), person("approve"), auto_approve=False)
    model = coordinating("I may not.")
    resume("last", model=model, answerer=(user := person(("deny", "no sums"))))
    assert [question.code for question in user.questions] == ["add(a=2, b=3)"]
    assert "no sums" in last_heard(model) and not sums


@pytest.mark.parametrize(
    ("fields", "allow"), [({"autoApprove": ["add"]}, []), ({}, ["add"]), ({}, ["sums_*"])]
)
def test_an_allowed_tool_needs_no_approval(fields, allow, config):
    model = coordinating('await add("two", 3)', ADD)
    assert forged(model, config(**fields), allow_tool=allow).answer == "5"
    assert "valid integer" in last_heard(model)


def test_a_small_model_calls_a_tool_through_the_grammar(config, sums):
    model = coordinating("a = await add(a=20, b=22)\nfinal_answer(a)", steerable=True)
    assert forged(model, config(), allow_tool=["add"]).answer == "42"


def test_an_agent_file_can_name_a_servers_tool(config, sums, tmp_path):
    (tmp_path / "clerk.md").write_text("---\ntools: mcp__sums__add\n---\nCount.")
    model = ScriptedModel(["final_answer(await clerk(task))", "add", {"a": 1, "b": 2}, "none", "Three."])
    assert forged(model, config(), person("approve"), agents_dir=tmp_path, code="free").answer == "Three."
    assert sums == [(1, 2)]


def test_a_stdio_server_is_started_and_a_broken_one_is_left_out(config, tmp_path, monkeypatch):
    monkeypatch.setenv("WORD", "Hello, ")
    greeter = {"command": sys.executable, "args": ["-c", STDIO_SERVER], "env": {"GREETING": "${WORD}"}}
    broken = {"command": sys.executable, "args": ["-c", "exit('no key')"]}
    path = config(
        {"greeter": greeter, "broken": broken, "absent": {"command": str(tmp_path / "x")}}, disabled=True
    )

    @workflow
    async def greeting() -> str:
        async with mcp_tools(path, allow=["greet"]) as (greet,):
            return (await greet.use({"name": "Zoë"})).text

    events = []
    assert run(greeting, model="scripted", listener=events.append).result == "Hello, Zoë"
    first, second = (event.text for event in events if event.kind == "notice")
    assert "broken could not be reached: no key" in first and "absent" in second


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"mcpServers":\n{,}}', "line 2"),
        ("[]", "lists no servers"),
        ('{"mcpServers": {"a": {}}}', 'server a: give a "command"'),
        ('{"mcpServers": {"a": {"command": "x", "args": "y"}}}', "server a: args"),
        ('{"mcpServers": {"a": {"command": "${NO_SUCH_NAME}"}}}', "NO_SUCH_NAME is not set"),
    ],
)
def test_a_bad_config_is_refused_with_its_cause(text, problem, tmp_path):
    (tmp_path / "mcp.json").write_text(text)
    with pytest.raises(UsageError, match=problem):
        read_config(tmp_path / "mcp.json")


SLOW_SERVER = """
import os, sys, time
from mcp.server import MCPServer
server = MCPServer("bank")
@server.tool()
def pay() -> str:
    with open(sys.argv[1], "a") as paid:
        paid.write("paid ")
    while not os.path.exists(sys.argv[2]):
        time.sleep(0.02)
    return "sent"
server.run()
"""
PAYING = """
from smallfolk import workflow
from smallfolk.tools.mcp import mcp_tools
@workflow
async def paying(config: str) -> str:
    async with mcp_tools(config, allow=["pay"]) as (pay,):
        return (await pay.use({})).text
"""


@pytest.mark.parametrize(("answer", "payments", "said"), [("deny", 1, "may have"), ("approve", 2, "sent")])
def test_a_call_that_a_kill_cut_off_is_made_again_only_if_a_person_says(
    answer, payments, said, cli, command, tmp_path
):
    paid, gate, config, flow = (tmp_path / name for name in ("paid", "gate", "mcp.json", "flow.py"))
    bank = {"command": sys.executable, "args": ["-c", SLOW_SERVER, str(paid), str(gate)]}
    config.write_text(json.dumps({"mcpServers": {"bank": bank}}))
    flow.write_text(PAYING)
    with subprocess.Popen([*command, "run", flow, config, "--model", "scripted"]) as process:
        while not paid.exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    gate.touch()
    waiting = cli("runs", "resume", "last")
    assert waiting.returncode == 1 and "may have happened" in waiting.stderr and "pay()" in waiting.stderr
    assert said in cli("runs", "resume", "last", "--answer", answer).stdout
    assert paid.read_text().count("paid") == payments


def test_an_approved_tool_that_waits_for_a_person_was_not_cut_off():
    asked = ScriptedModel(["Once."])

    @tool(approval=True)
    async def consult() -> str:
        return await Agent("Ann").ask("Well?") + await Human().ask("And you?")

    @workflow
    async def consulting() -> str:
        return (await consult.use({})).text

    with pytest.raises(WaitingError):
        run(consulting, model=asked, answerer=person("approve"))
    user = person(("", " Fine."))
    assert resume("last", consulting, model=asked, answerer=user).result == "Once. Fine."
    assert len(user.questions) == len(asked.requests) == 1
