"""Starting, watching and steering runs on the page."""

import re
import subprocess
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.web.browsing import (
    confirm,
    download,
    file,
    is_done,
    on_desktop,
    on_phone,
    press,
    show,
    visiting,
)
from tests.web.server import running
from tests.web.serving import FLOWS, Api, Gated, serving


def test_a_debate_streams_and_a_reload_loses_and_doubles_nothing(page):
    def lenient_chair(request):
        views = re.search(r"Views:\n- .*\n- (.*)", request.text)
        return views and views[1]

    model = Gated(lenient_chair, holds=lambda request: request.agent == "Advocate")
    with visiting(page, model, default="gated") as api:
        page.get_by_role("link", name="Debate").click()
        page.get_by_label("Topic").fill("Cats are better than dogs.")
        page.get_by_label("Rounds").fill("2")
        press(page, "Start")
        expect(page.locator(".live")).to_contain_text(re.compile(r"Advocate.{30}"))
        so_far = page.locator(".live .said").text_content()
        page.reload()
        expect(page.locator(".live .said")).to_have_text(so_far)
        model.gate.set()
        expect(page.get_by_role("region", name="Result")).to_contain_text("Verdict")
        turns = [turn["text"] for turn in api.until("last")["result"]["turns"]]
        assert len(turns) == 4 and api.token not in page.url
        expect(page.locator(".speech .said")).to_have_text(turns)
        expect(page.locator(".live")).to_have_count(0)


@on_desktop
def test_drafts_stream_side_by_side_but_not_to_someone_who_is_on_the_team(page):
    with visiting(page, Gated(), default="gated") as api:
        show(page, api.start("solve", problem="Why is the sky blue?", attempts=2))
        expect(page.locator(".live.draft")).to_have_count(2)
        left, right = (card.bounding_box() for card in page.locator(".live").all())
        assert left["y"] == right["y"]
        show(page, api.start("solve", problem="Why is the sea salty?", attempts=2, interactive=True))
        expect(page.locator(".busy")).to_contain_text("are thinking")
        expect(page.locator(".live")).to_have_count(0)


def test_code_is_denied_edited_and_approved(page):
    with visiting(page) as api:
        show(page, api.start("forge", task="Write a poem about the sea."))
        press(page, "Deny…")
        page.get_by_label("Why not?").fill("Too long.")
        press(page, "Deny")
        expect(page.locator(".speech.answer")).to_contain_text("Denied: Too long.")
        press(page, "Edit")
        page.get_by_label("The code").fill('final_answer(f"{6 * 7}\u202e")')
        press(page, "Save and review")
        expect(page.locator(".question pre")).to_have_text('final_answer(f"{6 * 7}\\u202e")')
        assert api.get("/runs/last").json()["status"] == "running"
        press(page, "Approve")
        expect(page.get_by_role("region", name="Result")).to_contain_text("42")


def test_a_human_answers_and_a_draft_outlives_a_reload(page):
    with visiting(page) as api:
        show(page, api.start("chat"))
        page.get_by_label("Your answer").fill("Herons,")
        page.reload()
        expect(page.get_by_label("Your answer")).to_have_value("Herons,")
        page.keyboard.type(" mostly.\n")
        expect(page.locator(".speech.answer")).to_contain_text("Herons, mostly.")
        expect(page.get_by_label("Your answer")).to_be_empty()
        press(page, "Pass")
        is_done(page)
        assert api.until("last")["result"] == ["Herons, mostly.", ""]


def test_the_server_is_killed_and_the_open_page_resumes_the_run(page, command, tmp_path):
    @contextmanager
    def server(port):
        serve = [*command, "serve", f"{FLOWS}:relay", "--no-browser", "--port", port]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as process:
            try:
                link = next(line for line in process.stdout if "token=" in line).strip()
                with Api(*link.split("/?token=")) as api:
                    yield api
            finally:
                process.kill()

    page.expected = "net::ERR_"  # Chromium's own words for a server that is not there.
    with server("0") as api:
        run_id = api.start("relay", "scripted", folder=str(tmp_path))
        page.goto(f"{api.link}#/run/{run_id}")
        expect(page.locator(".speech")).to_have_count(1)
        api.until(run_id, lambda _: len(api.get(f"/runs/{run_id}/export?format=json").json()["steps"]) == 2)
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    with server(api.root.rpartition(":")[2]) as api:
        (tmp_path / "go").touch()
        press(page, "Resume")
        is_done(page)
        expect(page.locator(".speech .said")).to_have_text(api.until(run_id)["result"])
        expect(page.get_by_text("Reconnecting")).to_be_hidden()
    assert (tmp_path / "log").read_text() == "began\n"


def test_markup_from_a_model_stays_text_and_nothing_is_fetched(page):
    with running() as site:
        image = site.serve("/a.png", "x")
        markup = f'<script>window.ran = 1</script><img src="{image}" onerror="window.ran = 1"> ![a]({image}).'
        model = Gated(lambda request: markup)
        with visiting(page, model) as api:
            show(page, api.start("corpse", "gated", seed=markup, turns=1))
            expect(page.locator(".live")).to_contain_text("<script>window.ran = 1</script>")
            model.gate.set()
            for place in (page.locator(".result"), page.locator("h1")):
                expect(place).to_contain_text(markup)
            show(page, api.start("panel", "gated", proposal="x"))
            expect(page.locator(".speech .said")).to_have_text([markup, markup])
            expect(page.locator(".result")).to_contain_text(markup)
            assert page.evaluate("window.ran") is None and page.locator("main :is(img, script)").count() == 0
        assert site.paths == []


@on_desktop
def test_a_form_is_made_from_a_users_signature_and_a_run_is_forked_exported_and_deleted(page):
    page.expected = "status of 422"
    with visiting(page, to="new/panel", default="distant") as api:
        page.get_by_label("Proposal").fill("Four-day weeks.")
        page.get_by_label("Reviewers").fill("3")
        page.get_by_label("Tone").select_option(label="Harsh")
        page.get_by_label("Loud").check()
        page.get_by_label("Tags").fill("work\n\n time ")
        page.get_by_label("Limits").fill('{"words": 9}')
        press(page, "Start")
        expect(page.locator(".field", has_text="Reviewers")).to_contain_text("multiple of 2")
        page.get_by_label("Reviewers").fill("2")
        press(page, "Start")
        expect(page.locator(".job")).to_contain_text("40 of 100 MB")
        press(page, "Stop")
        api.pool.arrived.set()
        press(page, "Resume")
        is_done(page)
        given = api.until("last")["arguments"]
        assert list(given.values()) == ["Four-day weeks.", 2, "harsh", True, ["work", "time"], {"words": 9}]

        page.get_by_role("button", name="Fork from here").first.click()
        page.get_by_label("What reviewer 1 says").fill("Make it three.")
        press(page, "Fork")
        expect(page.locator(".result")).to_contain_text("Make it three.")
        press(page, "Export")
        assert "Make it three." in download(page, "Markdown")
        page.keyboard.press("Escape")
        press(page, "Delete")
        confirm(page, "Delete")
        expect(page.locator("a.entry")).to_have_count(1)
        page.get_by_label("Search runs").fill("three")
        expect(page.get_by_text("Nothing matches")).to_be_visible()


@on_phone
def test_a_story_is_rated_and_a_document_joins_and_leaves_the_library(page):
    article = "<p>The harbour wall was mended in May, after the winter storms had broken it twice.</p>" * 5
    with running() as site, visiting(page, to="library") as api:
        page.get_by_label("Add documents").set_input_files(file("wall.html", article))
        expect(page.locator(".entry")).to_contain_text("passages · uploaded")
        press(page, "Remove wall.html")
        press(page, "Remove")
        expect(page.get_by_text("No documents yet")).to_be_visible()

        item = f"<item><title>Wall mended</title><link>{site.serve('/wall', article)}</link></item>"
        feed = site.serve(
            "/feed", f'<rss version="2.0"><channel>{item}</channel></rss>', "application/rss+xml"
        )
        show(page, api.start("digest", feed=[feed], allow_private_hosts=True))
        press(page, "Dislike “Wall mended”")
        expect(page.locator("[aria-pressed=true]")).to_have_count(1)
        page.reload()
        expect(page.locator("[aria-pressed=true]")).to_have_accessible_name("Dislike “Wall mended”")


@on_phone
def test_without_the_token_the_page_asks_for_the_link_and_then_can_be_installed(page):
    page.expected = "status of 401|net::ERR_"
    with serving() as api:
        page.goto(api.root)
        page.get_by_label("The link").fill(api.link)
        press(page, "Open")
        expect(page.get_by_role("link", name="Research")).to_be_visible()
        manifest = page.context.new_cdp_session(page).send("Page.getAppManifest")
        assert manifest["errors"] == [] and api.token in manifest["data"]
        page.evaluate("navigator.serviceWorker.ready.then(() => true)")
    page.reload()
    expect(page.get_by_text("smallfolk is not running")).to_be_visible()
