"""Forms: a mistake is named at its field, and nothing that was typed is lost."""

import re

from playwright.sync_api import expect

from smallfolk.testing import ScriptedModel
from tests.web.browsing import field, file, is_done, on_desktop, on_phone, press, show, visiting
from tests.web.server import running


def open_form(page, address, **values):
    page.evaluate("address => { location.hash = `#/new/${address}` }", address)
    for label, value in values.items():
        page.get_by_label(label, exact=True).fill(value)
    page.get_by_text("More options").click()


def is_refused(page, label, words):
    press(page, "Start")
    problem = field(page, label).locator(".problem")
    expect(problem).to_contain_text(words)
    expect(problem).to_be_in_viewport()
    assert not re.search(r"--\w|`|uploads", problem.text_content())


@on_phone
def test_a_mistake_is_named_at_its_field_and_starts_no_run(page):
    page.expected = "status of 422"
    with visiting(page) as api:
        open_form(page, "debate", Topic="Cats?")
        page.get_by_label("Max tokens", exact=True).fill("100000")
        is_refused(page, "Max tokens", "This is 100,000, but scripted holds only")
        page.get_by_label("Model", exact=True).select_option(label="Another model…")
        page.get_by_label("The model's name").fill("smoll")
        is_refused(page, "Model", "Did you mean smol?")
        for text in ("/no/such.txt", "Cats purr, and dogs bark."):
            page.get_by_label("Context").fill(text)
            is_refused(page, "Context", "There is no file")

        open_form(page, "solve", Problem="Why?")
        field(page, "Team").get_by_label("Upload a file").set_input_files(file("team.yaml", "members: [1"))
        expect(page.locator(".chips")).to_have_text("team.yaml")
        is_refused(page, "Team", "team.yaml")

        open_form(page, "city", Days="1")
        page.get_by_label("Premise").fill("A port.")
        page.get_by_label("Upload a file").set_input_files(file("world.toml", "name = 'Osk'"))
        expect(page.locator(".chips")).to_have_text("world.toml")
        is_refused(page, "Premise", "cannot be given with a world file")
        assert api.get("/runs").json() == []

        village = api.until(api.start("city", hours=1, turns=2))["run_id"]
        page.goto(f"{api.root}/#/new/fork_city?run={village}")
        page.get_by_label("Event").fill("The well runs dry.")
        page.get_by_role("spinbutton", name="Day optional", exact=True).fill("9")
        is_refused(page, "Day", "no day 9")
        assert len(api.get("/runs").json()) == 1


@on_desktop
def test_what_would_fail_a_run_at_once_is_named_at_its_field_and_nothing_typed_is_lost(page, tmp_path):
    page.expected = "status of 422"
    (empty := tmp_path / "empty").mkdir()
    (team := tmp_path / "team.yaml").write_text("- name: Ann\n  model: smoll\n- name: Bo\n")
    (long := tmp_path / "long.txt").write_text("Cats purr, and dogs bark. " * 5000)
    (broken := tmp_path / "broken.pdf").write_text("no PDF")
    with visiting(page) as api:
        for workflow, first, label, value, words in (
            ("solve", "Problem", "Team", empty, "agent"),
            ("solve", "Problem", "Team", team, "smoll"),
            ("debate", "Topic", "Context", long, "This is too long"),
            ("forge", "Task", "Documents", broken, "broken.pdf"),
            ("forge", "Task", "SearXNG server", "not an address", "address"),
        ):
            page.evaluate("location.hash = '#/'; sessionStorage.clear()")
            expect(page.locator(".workflows")).to_be_visible()
            open_form(page, workflow, **{first: "Why is the sky blue?"})
            typed = field(page, label).get_by_role("textbox")
            typed.fill(str(value))
            is_refused(page, label, words)
            expect(typed).to_have_value(str(value))
            expect(page.get_by_label(first, exact=True)).to_have_value("Why is the sky blue?")
        assert api.get("/runs").json() == []


@on_phone
def test_neither_an_upload_nor_a_typed_path_is_dropped_without_a_word(page, tmp_path):
    (typed := tmp_path / "dogs.txt").write_text("Dogs bark.")
    with visiting(page) as api:
        open_form(page, "debate", Topic="Cats?", Rounds="1")
        page.get_by_label("Upload a file").set_input_files(file("cats.txt", "Cats purr."))
        expect(page.locator(".chips")).to_have_text("cats.txt")
        page.get_by_label("Context").fill(str(typed))
        for _ in range(2):
            is_refused(page, "Context", "Remove cats.txt, or clear the path.")
            page.reload()
        press(page, "Remove cats.txt")
        press(page, "Start")
        is_done(page)
        assert [run["arguments"]["context"] for run in api.get("/runs").json()] == [str(typed)]


@on_phone
def test_a_draft_outlives_back_and_a_reload_and_a_run_can_be_edited_and_started_again(page):
    def is_as_typed():
        expect(page.get_by_label("Topic")).to_have_value("Cats?")
        expect(page.get_by_label("Rounds")).to_have_value("1")
        expect(page.locator(".chips")).to_have_text("facts.txt")
        expect(page.locator(".chips")).to_be_visible()

    with visiting(page) as api:
        open_form(page, "debate", Topic="Cats?", Rounds="1")
        page.get_by_label("Upload a file").set_input_files(file("facts.txt", "Cats purr."))
        is_as_typed()
        page.reload()
        is_as_typed()
        page.go_back()
        page.get_by_role("link", name="Debate").click()
        is_as_typed()
        press(page, "Start")
        is_done(page)
        page.go_back()
        is_as_typed()
        page.go_forward()
        page.get_by_role("link", name="Edit and start again").click()
        is_as_typed()
        page.get_by_label("Topic").fill("Dogs?")
        press(page, "Start")
        is_done(page)
        second, first = (run["arguments"] for run in api.get("/runs").json())
        assert second == first | {"topic": "Dogs?"}
        page.get_by_role("link", name="Start", exact=True).click()
        page.locator(".workflow", has_text="Debate").click()
        expect(page.get_by_label("Topic")).to_be_empty()


@on_desktop
def test_only_a_model_that_worked_is_the_next_forms_default(page):
    with visiting(page, ScriptedModel(name="good")):
        for name, status in (("good", "Done"), ("unreachable", "Failed")):
            page.evaluate("location.hash = '#/new/panel'")
            page.get_by_label("Proposal").fill("x")
            page.get_by_label("Model", exact=True).select_option(label="Another model…")
            page.get_by_label("The model's name").fill(name)
            press(page, "Start")
            expect(page.locator(".facts .status")).to_have_text(status)
        page.locator(".alert").get_by_role("link", name="Edit and start again").click()
        expect(page.get_by_label("The model's name")).to_have_value("unreachable")
        page.evaluate("location.hash = '#/new/debate'")
        expect(page.get_by_label("Topic")).to_be_visible()
        expect(page.get_by_label("The model's name")).to_have_value("good")


@on_phone
def test_a_field_offers_what_its_workflow_suggests_and_feeds_are_not_folded_away(page):
    with visiting(page, to="new/tour"):
        expect(page.locator(".suggested button")).to_have_text(["The station"])
        page.get_by_label("Town").fill("Oslo")
        press(page, "Fram")
        expect(page.get_by_label("Sight")).to_have_value("Fram")
        page.evaluate("location.hash = '#/new/digest'")
        expect(page.get_by_label("Feeds")).to_be_visible()


@on_desktop
def test_no_message_names_a_flag_a_command_or_an_empty_line(page):
    page.expected = "status of 422"
    with running() as site, running() as other, visiting(page, to="memory") as api:
        page.get_by_label("A preference").fill("Herons. " * 80)
        press(page, "Remember")
        expect(page.locator("form .problem")).to_have_text(
            "A preference has at most 500 characters, and this has 639."
        )

        item = f"<item><title>Wall mended</title><link>{other.url}/wall</link></item>"
        feed = site.serve(
            "/feed", f'<rss version="2.0"><channel>{item}</channel></rss>', "application/rss+xml"
        )
        show(page, api.start("digest", feed=[feed]))
        expect(page.locator(".result")).to_contain_text("allow private hosts")
        assert "--allow" not in page.locator("main").text_content()

        show(page, api.start("solve", problem="Why is the sky blue?", attempts=2, interactive=True))
        expect(page.locator(".question")).to_contain_text("Write to")
        page.get_by_label("Every step").check()
        assert "empty line" not in page.locator("main").text_content()
