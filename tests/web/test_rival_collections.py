"""Two collections with rival facts never mix, whichever view asks."""

import json
from contextlib import closing

import pytest
from mcp import Client
from playwright.sync_api import expect

from smallfolk.engine.pool import ModelPool
from smallfolk.library import Library, memory
from smallfolk.mcp_server import Service
from smallfolk.runs.export import record
from smallfolk.runs.journal import Journal
from smallfolk.store import open_store
from tests.web.browsing import on_desktop, press, visiting
from tests.web.serving import serving

WHEN, AGAIN = "When does the office open?", "And when does the office open on Fridays?"
FACTS = {"work": "The office opens at seven.", "home": "The office opens at eleven."}


@pytest.fixture(autouse=True)
def rivals(tmp_path):
    """Each fact is in a collection, and in memory as the answer to this very question."""
    for name, fact in (FACTS | {"default": "The office opens at noon."}).items():
        (file := tmp_path.resolve() / f"{name}.txt").write_text(fact)
        with Library(collection=name) as library, closing(open_store()) as db:
            library.add([file])
            memory.remember(db, fact, quote=fact, source=str(file), question=WHEN)


def turns():
    """For each run, oldest first: whose facts any step of it saw, and how many turns came before it."""
    with Journal() as journal:
        runs = [record(journal, run) for run in reversed(list(journal.runs()))]
    assert "opens at noon" not in json.dumps(runs)
    return [
        (*(name for name, fact in FACTS.items() if fact in json.dumps(run)), len(run["result"]["thread"]))
        for run in runs
    ]


def test_through_the_command(cli):
    def research(*arguments):
        return cli("research", *arguments, "--model", "scripted")

    research(WHEN, "--collection", "home")
    research(WHEN, "--collection", "work")
    assert FACTS["work"] in research(AGAIN, "--follow-up", "last").stdout
    assert research(AGAIN, "--follow-up", "last", "--collection", "home").returncode == 2
    assert turns() == [("home", 0), ("work", 0), ("work", 1)]


async def test_through_mcp(tmp_path):
    (folder := tmp_path / "served").mkdir()
    async with (
        ModelPool() as models,
        Client(Service([folder], "scripted", models, ["work", "Home"]).server()) as client,
    ):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        await client.call_tool("research", {"question": WHEN, "collection": "home"})
        await client.call_tool("research", {"question": WHEN, "collection": "work"})
        await client.call_tool("research", {"question": AGAIN, "follow_up": "last"})
        for refused in ({"follow_up": "last", "collection": "home"}, {"collection": "default"}):
            assert (await client.call_tool("research", {"question": AGAIN, **refused})).is_error
        found = await client.call_tool("library_search", {"query": WHEN, "collection": "home"})
        assert (await client.call_tool("library_search", {"query": WHEN, "collection": "default"})).is_error
    assert [passage["text"] for passage in found.structured_content["passages"]] == [FACTS["home"]]
    assert tools["research"].input_schema["properties"]["collection"]["enum"] == ["work", "home"]
    assert not any(tool.annotations.destructive_hint for tool in tools.values())
    assert turns() == [("home", 0), ("work", 0), ("work", 1)]


async def test_an_mcp_server_that_was_given_no_collection_reads_and_names_none():
    async with ModelPool() as models, Client(Service([], "scripted", models).server()) as client:
        tools = (await client.list_tools()).tools
        refused = await client.call_tool("research", {"question": WHEN, "collection": "work"})
    assert refused.is_error and "home" not in refused.content[0].text
    assert not any("collection" in tool.input_schema["properties"] for tool in tools)


def test_through_the_endpoint_when_one_talk_changes_its_model():
    messages = []
    with serving() as api:
        for name, question in (("home", WHEN), ("work", WHEN), ("work", AGAIN), ("home", AGAIN)):
            messages.append({"role": "user", "content": question})
            asked = {"model": f"research:{name}", "messages": messages}
            reply = api.post(f"{api.root}/v1/chat/completions", json=asked).json()["choices"][0]["message"]
            assert FACTS[name] in reply["content"]
            messages.append(reply)
    assert turns() == [("home", 0), ("work", 0), ("work", 1), ("home", 1)]


@on_desktop
def test_through_the_page(page):
    with visiting(page, to="library"):
        for name in ("home", "work"):
            page.get_by_role("link", name="Library", exact=True).click()
            page.get_by_role("group", name="Collections").get_by_role("link", name=name).click()
            page.get_by_role("link", name=f"Ask {name}").click()
            page.get_by_label("Question").fill(WHEN)
            press(page, "Start")
            expect(page.locator(".turn .result")).to_have_count(1)
        page.get_by_label("Ask a follow-up").fill(AGAIN)
        press(page, "Ask")
        expect(page.locator(".turn .result")).to_have_count(2)
    assert turns() == [("home", 0), ("work", 0), ("work", 1)]


@pytest.mark.parametrize("name", ["research", "forge"])
def test_a_form_is_offered_the_collections(name):
    with serving() as api:
        offered = api.post(f"{api.root}/api/workflows/{name}/suggestions", json={}).json()
    assert offered["collection"] == ["home", "work"]
