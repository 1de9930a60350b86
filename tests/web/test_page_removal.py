"""Replacing and removing on the page, and where its token is kept."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from smallfolk.testing import ScriptedModel
from tests.library.documents import pdf
from tests.web.browsing import confirm, file, on_phone, press, show, visiting
from tests.web.server import running
from tests.web.serving import serving

FERRY = "The ferry leaves at 9:40 every morning."
QUESTION = "When does the ferry leave?"


def upload(api, name, content, **more):
    return api.post("/uploads", params={"name": name, **more}, content=content).json()["path"]


def library(api):
    return [one["source"] for one in api.get("/documents").json() if one["in_library"]]


def replace(page, name, content):
    page.get_by_label("Add documents").set_input_files(file(name, content))
    confirm(page, "Replace")
    expect(page.locator(".uploader[aria-busy]")).to_have_count(0)


def searched(api, run_id="last"):
    """All that a finished run has stored, and so all that it has read."""
    assert api.until(run_id)["status"] == "done"
    return api.get(f"/runs/{run_id}/export", params={"format": "json"}).text


@on_phone
def test_a_damaged_file_does_not_replace_a_good_one(page):
    page.expected = "status of 422"
    with visiting(page) as api:
        api.post("/documents", json={"path": (good := upload(api, "ferry.pdf", pdf([FERRY])))})
        page.get_by_role("link", name="Library").click()
        replace(page, "ferry.pdf", pdf([FERRY])[:60])
        expect(page.locator(".toast")).to_contain_text("Nothing was replaced.")
        assert [(one["source"], one["passages"]) for one in api.get("/documents").json()] == [(good, 1)]


def test_a_folder_with_one_damaged_file_does_not_replace_a_good_one():
    with serving() as api:
        folders = []
        for key, content in (("a", pdf([FERRY])), ("b", b"%PDF-1.4 cut")):
            upload(api, "notes/bus.txt", "The bus is red.", folder_key=key * 16)
            folders.append(upload(api, "notes/ferry.pdf", content, folder_key=key * 16))
        api.post("/documents", json={"path": folders[0]})
        before = [one for one in api.get("/documents").json() if one["in_library"]]
        refused = api.post("/documents", json={"path": folders[1], "replaces": folders[:1]})
        assert refused.status_code == 422 and "ferry.pdf" in refused.json()["detail"]
        assert api.get("/documents").json() == before


@on_phone
def test_a_conversation_keeps_its_version_of_a_replaced_file_until_it_is_deleted(page):
    with visiting(page) as api:
        api.post("/documents", json={"path": (old := upload(api, "ferry.txt", FERRY))})
        api.until(first := api.start("research", question=QUESTION, docs=[old]))
        page.get_by_role("link", name="Library").click()
        replace(page, "ferry.txt", FERRY.replace("9:40", "8:15"))
        assert len(library(api)) == 1 and old not in library(api)
        show(page, first)
        page.get_by_label("Ask a follow-up").fill("When does the ferry leave in the morning?")
        press(page, "Ask")
        expect(page.locator(".turn .result")).to_have_count(2)
        assert "9:40 every" in searched(api)
        press(page, "Delete")
        confirm(page, "Delete")
        expect(page.get_by_text("No runs yet")).to_be_visible()
        assert not Path(old).exists()


@on_phone
@pytest.mark.parametrize("turns", [1, 2])
def test_the_last_document_removed_under_change_is_not_read_again(page, turns):
    with visiting(page, ScriptedModel(lambda asked: None if asked.options else QUESTION)) as api:
        api.until(last := api.start("research", question=QUESTION, docs=[upload(api, "old.txt", FERRY)]))
        if turns == 2:  # As from a terminal, where a follow-up names no documents.
            api.until(last := api.start("research", question=QUESTION, follow_up=last))
        show(page, last)
        page.get_by_role("link", name="Change").click()
        press(page, "Remove old.txt")
        page.get_by_label("Question").fill(QUESTION)
        press(page, "Start")
        expect(page.get_by_text("There is nothing to read yet.")).to_be_visible()

        api.post("/documents", json={"path": upload(api, "new.txt", "The ferry leaves at 8:15 now.")})
        page.reload()
        expect(page.locator(".chips li")).to_have_count(0)
        press(page, "Start")
        expect(page.locator(".turn .result")).to_have_count(turns + 1)
        expect(page.locator(".kept")).to_contain_text("Your library")
        assert "8:15 now" in searched(api) and "old.txt" not in str(api.until("last")["result"]["claims"])
        page.get_by_label("Ask a follow-up").fill(QUESTION)
        press(page, "Ask")
        expect(page.locator(".turn .result")).to_have_count(turns + 2)
        assert "8:15 now" in searched(api) and "old.txt" not in str(api.until("last")["result"]["claims"])


@on_phone
def test_a_removed_upload_leaves_memory_the_indexes_and_the_runs_that_read_it(page, traces):
    flows = Path(__file__).parents[1] / "stores"
    with visiting(page, own=[f"{flows / 'flows.py'}:skim", f"{flows / 'test_deleting.py'}:look_up"]) as api:
        secret = upload(api, "diary.txt", "Before the ferry leaves, the key is hidden under the quokka.")
        docs = [secret, upload(api, "ferry.txt", FERRY)]
        assert "quokka" in searched(api, api.start("skim", query="ferry", docs=docs))
        api.until(api.start("look_up", question="morning", docs=docs))
        assert any(name.startswith("cache") for name in traces("quokka"))
        page.get_by_role("link", name="Library").click()
        for name in ("diary.txt", "ferry.txt"):
            assert api.get("/memories").json()
            press(page, f"Remove {name}")
            confirm(page, "Remove")
            expect(page.locator(".entry", has_text=name)).to_have_count(0)
            assert traces("quokka") == []
        page.get_by_role("link", name="Memory").click()
        expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()


@on_phone
def test_a_deleted_turn_leaves_one_conversation_that_does_not_hold_it(page, traces):
    with visiting(page) as api:
        docs, ids = [upload(api, "ferry.txt", FERRY)], [None]
        for question in (QUESTION, "May Xerxes take the ferry?", "Does the ferry leave every morning?"):
            ids.append(api.start("research", question=question, docs=docs, follow_up=ids[-1]))
            api.until(ids[-1])
        show(page, f"{ids[2]}?steps")
        press(page, "Delete")
        confirm(page, "Delete")
        expect(page.locator("a.entry")).to_have_text([re.compile("When does the ferry.*2 questions")])
        page.locator("a.entry").click()
        expect(page.locator(".asked")).to_have_text([re.compile("^When"), re.compile("^Does")])
        assert traces("xerx") == []


def test_no_other_server_on_the_host_gets_the_token_and_an_old_cookie_is_cleared(browser):
    with serving() as api, running() as neighbour, browser.new_context() as context:
        name = f"smallfolk-{api.root.rpartition(':')[2]}"
        context.add_cookies([{"name": name, "value": api.token, "url": api.root, "httpOnly": True}])
        page = context.new_page()
        for address in (api.root, api.link, f"{api.root}/?token=wrong", api.root):
            page.goto(address)
            expect(page.get_by_role("link", name="Research")).to_be_visible()
            assert context.cookies() == []
        page.goto(neighbour.serve("/", "<p>Another program"))
        assert page.evaluate("localStorage.length") == 0
        assert not any(api.token in str(request.headers) for request in neighbour.requests)
