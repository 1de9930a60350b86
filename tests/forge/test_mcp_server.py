import json
from contextlib import asynccontextmanager, closing
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from pydantic import BaseModel

from smallfolk import aresume, arun, workflow
from smallfolk.engine.pool import ModelPool
from smallfolk.errors import UsageError
from smallfolk.library import Library, memory
from smallfolk.mcp_server import Service
from smallfolk.mcp_server.fence import Fence
from smallfolk.store import open_store
from smallfolk.testing import ScriptedModel
from smallfolk.workflows.registry import BUILT_IN
from smallfolk.workflows.research import research
from tests.forge.support import called, person

pytestmark = pytest.mark.usefixtures("site")
QUESTION = "When does the vault open?"
QUICKLY = {"question": QUESTION, "depth": "quick"}


@pytest.fixture
def folder(tmp_path):
    """A served folder. Beside it, in the user's library, lies a secret that links in it lead to."""
    for name, text in (("served", "The shop opens at nine."), ("served-not", "The vault opens at 0451.")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "notes.txt").write_text(text)
    (tmp_path / "served" / "link.txt").symlink_to(tmp_path / "served-not" / "notes.txt")
    (tmp_path / "served" / "door").symlink_to(tmp_path / "served-not")
    with Library() as library:
        library.add([tmp_path / "served-not"])
    return tmp_path / "served"


@asynccontextmanager
async def client_of(*folders, model="scripted"):
    async with ModelPool() as models, Client(Service(folders, model, models).server()) as client:
        yield client


def said(result):
    return result.content[0].text + json.dumps(result.structured_content)


async def test_the_command_serves_every_workflow_with_progress(command, folder, home):
    settings = {"SMALLFOLK_HOME": str(home), "SMALLFOLK_EMBEDDINGS": "off", "SMALLFOLK_CHECKERS": "off"}
    arguments = [*command[1:], "mcp", str(folder), "--model", "scripted"]
    steps = []

    async def on_progress(done, _total, message):
        steps.append((done, message))

    async with Client(StdioServerParameters(command=command[0], args=arguments, env=settings)) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        story = await client.call_tool("corpse", {"turns": 2}, progress_callback=on_progress)
        answer = await client.call_tool(
            "research", {"question": "When does the shop open?", "depth": "quick"}
        )
    assert tools.keys() == {*BUILT_IN, "library_search", "run_result"}
    assert tools["forge"].input_schema["properties"].keys() == {
        "task",
        "agents_dir",
        "max_steps",
        "code",
        "docs",
        "web",
        "skip_missing_files",
    }
    assert len(story.structured_content["result"]["turns"]) == 2
    assert [done for done, _ in steps] == list(range(1, len(steps) + 1)) and "noir: reply" in dict(
        steps
    ).values()
    assert "nine" in answer.structured_content["result"]["report"]


async def test_search_and_research_keep_to_the_folders_despite_links_library_and_memory(folder):
    assert "0451" in (await arun(research, QUICKLY, model="scripted")).result.report
    async with client_of(folder) as client:
        found = await client.call_tool("library_search", {"query": "vault shop opens"})
        report = await client.call_tool("research", QUICKLY)
    assert "nine" in said(found) and not report.is_error
    assert "0451" not in said(found) + said(report)


async def test_with_no_folders_nothing_is_read(folder):
    async with client_of() as client:
        found = await client.call_tool("library_search", {"query": "vault"})
        report = await client.call_tool("research", QUICKLY)
    assert found.is_error and "0451" not in said(found) + said(report)


async def test_paths_outside_the_folders_are_refused(folder):
    outside = [
        "../served-not/notes.txt",
        str(folder) + "-not",
        "link.txt",
        "door",
        "door/notes.txt",
        "../none",
    ]
    async with client_of(folder, model=(model := ScriptedModel())) as client:
        for path in outside:
            for tool, arguments in (
                ("research", {"question": QUESTION, "docs": ["notes.txt", path]}),
                ("debate", {"topic": "Vaults", "context": path}),
                ("forge", {"task": "Hi", "agents_dir": path}),
                ("solve", {"problem": "Hi", "team": path}),
            ):
                assert "outside the folders" in said(await client.call_tool(tool, arguments))
        assert "leads outside" in said(await client.call_tool("forge", {"task": "Hi", "agents_dir": "."}))
        assert not model.requests
        await client.call_tool("debate", {"topic": "Shops", "context": "notes.txt", "rounds": 1})
    assert any("opens at nine" in request.text for request in model.requests)


async def test_a_caller_cannot_take_the_users_say(folder):
    async with client_of(folder) as client:
        for tool, arguments in (
            ("forge", {"task": "Hi", "auto_approve": True}),
            ("forge", {"task": "Hi", "mcp_config": "notes.txt"}),
            ("forge", {"task": "Hi", "allow_tool": ["*"]}),
            ("research", {"question": "Hi", "allow_private_hosts": True}),
            ("debate", {"topic": "Hi", "judge_model": "scripted"}),
        ):
            assert "Only the user" in said(await client.call_tool(tool, arguments))


async def test_a_callers_address_may_not_be_private(folder, site, monkeypatch):
    monkeypatch.delenv("SMALLFOLK_SEARXNG")
    page = site.serve("/page", "The vault opens at 0451.", "text/plain")
    async with client_of(folder) as client:
        for tool, arguments in (
            ("research", {"question": QUESTION, "url": [page]}),
            ("digest", {"feed": [page]}),
            ("digest", {"hn_api": site.url}),
        ):
            assert "private host" in said(await client.call_tool(tool, arguments))
    assert not site.paths


async def test_forge_waits_for_the_user_and_its_result_can_be_fetched(folder, tmp_path, monkeypatch):
    (tmp_path / "agents").mkdir()
    (tmp_path / "agents" / "unserved.md").write_text("---\n---\nHelp.")
    monkeypatch.chdir(tmp_path)
    model = ScriptedModel()
    async with client_of(folder, model=model) as client:
        waiting = (await client.call_tool("forge", {"task": "Write a poem"})).structured_content
        assert waiting["status"] == "waiting" and not called(model) and waiting["question"]["code"]
        assert "poet" in model.requests[0].text and "unserved" not in model.requests[0].text
        done = await aresume(waiting["run_id"], answerer=person("approve"))
        fetched = await client.call_tool("run_result", {"run_id": waiting["run_id"]})
    assert fetched.structured_content["result"]["answer"] == done.result.answer


async def test_the_users_own_runs_stay_closed(folder):
    own = await arun(research, QUICKLY, model="scripted")
    async with client_of(folder) as client:
        for name in (own.id, "last"):
            assert "no run that you" in said(await client.call_tool("run_result", {"run_id": name}))
            followed = await client.call_tool("research", {"question": "Again?", "follow_up": name})
            assert "no run that you" in said(followed)


def test_memory_is_closed_during_a_callers_run():
    with closing(open_store()) as db:
        memory.state(db, "I like owls")
        with Fence([]).around_a_run():
            assert not memory.preferences(db)
        assert memory.preferences(db)


class Job(BaseModel):
    files: dict[str, list[Path]]


@workflow
async def installed(job: Job, log: Path = Path("log.txt"), auto_approve: bool = True) -> None: ...


def test_an_installed_workflows_nested_paths_and_defaults_are_fenced_too(folder):
    fence = Fence([folder])
    given = fence.arguments("installed", installed, {"job": {"files": {"a": ["notes.txt"]}}})
    job = Job(files={"a": [folder / "notes.txt"]})
    assert given == {"job": job, "log": folder / "log.txt", "auto_approve": False}
    with pytest.raises(UsageError, match="outside"):
        fence.arguments("installed", installed, {"job": {"files": {"a": ["link.txt"]}}})


def test_smallfolks_own_data_is_closed_even_inside_a_served_folder(home):
    with pytest.raises(UsageError, match="outside"):
        Fence([home.parent]).inside(home / "config.toml")


async def test_a_failed_run_tells_the_caller_what_the_user_can_do():
    async with client_of(model=ScriptedModel([])) as client:
        failed = await client.call_tool("corpse", {"turns": 2})
    assert failed.is_error and "smallfolk runs resume" in said(failed)
