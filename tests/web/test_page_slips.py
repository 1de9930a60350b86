"""Slips of the finger, ratings, forks, and text that must stay readable."""

import re

from playwright.sync_api import expect

from smallfolk.errors import ModelError
from smallfolk.testing import ScriptedModel
from tests.web.browsing import (
    confirm,
    double_tap,
    download,
    is_done,
    on_desktop,
    on_phone,
    press,
    show,
    visiting,
)
from tests.web.server import running

POEM = '```python\na = await poet("the sea")\nfinal_answer(a)\n```'
BROKEN_WORDS = """names => names.flatMap((name) => [...name.textContent.matchAll(/\\w+/g)].filter((word) => {
  const range = new Range();
  range.setStart(name.firstChild, word.index);
  range.setEnd(name.firstChild, word.index + word[0].length);
  return range.getClientRects().length > 1;
}).map(String))"""


def forging(answer=None):
    return ScriptedModel(lambda request: POEM if request.agent == "coordinator" else answer)


def start_forge(page, api, **more):
    show(page, api.start("forge", task="Write a poem about the sea.", code="free", **more))


def choices(api):
    events = api.get("/runs/last/export?format=json").json()["events"]
    return [event["data"]["choice"] for event in events if event["kind"] == "answer"]


def fork_at(page, speaker):
    page.locator(".speech", has=page.locator("strong", has_text=speaker)).first.get_by_role("button").click()


@on_phone
def test_a_double_tap_neither_approves_code_nor_ends_a_run(page):
    with visiting(page, forging()) as api:
        start_forge(page, api)
        press(page, "Edit")
        page.get_by_label("The code").fill("final_answer(1)")
        double_tap(page, "Save and review")
        double_tap(page, "Deny…")
        double_tap(page, "Deny")
        double_tap(page, "End the run")
        confirm(page, "Cancel")
        assert choices(api) == ["edit", "deny"]
        press(page, "End the run")
        confirm(page, "End it")
        expect(page.locator(".result")).to_contain_text("you stopped the run")


@on_phone
def test_a_button_that_appears_under_a_finger_is_not_pressed(page):
    with visiting(page, forging()) as api:
        start_forge(page, api)
        press(page, "Deny…")
        under_finger = page.get_by_role("button", name="Back").evaluate(
            """back => {
              back.click();
              const approve = document.querySelector(".question .primary");
              const { x, y } = approve.getBoundingClientRect();
              return [approve.textContent, approve.contains(document.elementFromPoint(x + 9, y + 9))];
            }"""
        )
        assert under_finger == ["Approve", False]


@on_phone
def test_a_double_tap_on_a_bin_forgets_nothing_until_that_is_confirmed(page):
    with visiting(page) as api:
        for number in range(12):
            api.post("/memories", json={"text": f"I like trains of {number} cars"})
        page.get_by_role("link", name="Memory").click()
        double_tap(page, "Forget: I like trains of 5")
        assert len(api.get("/memories").json()) == 12
        double_tap(page.get_by_role("dialog"), "Forget")
        expect(page.locator(".entry")).to_have_count(11)
        assert not any(" 5 " in one["text"] for one in api.get("/memories").json())


@on_desktop
def test_a_rating_belongs_to_its_run_and_says_what_it_changes(page, tmp_path):
    def pressed():
        return page.locator("[aria-pressed=true]")

    text = "The harbour wall was mended in May, after the winter storms had broken it twice."
    (tmp_path / "wall.txt").write_text(text)
    with running() as site, visiting(page) as api:
        link = site.serve("/wall", f"<p>{text}</p>" * 5)
        item = f"<item><title>Wall mended</title><link>{link}</link></item>"
        feed = site.serve(
            "/feed", f'<rss version="2.0"><channel>{item}</channel></rss>', "application/rss+xml"
        )
        report = {"question": "When was the wall mended?", "docs": [str(tmp_path)], "depth": "quick"}
        for workflow, arguments, what, effect in (
            ("research", report, "this result", "It changes nothing in later runs."),
            (
                "digest",
                {"feed": [feed], "allow_private_hosts": True},
                "“Wall mended”",
                "similar stories down.",
            ),
            ("tour", {"town": "Oslo"}, "this result", "It changes nothing in later runs."),
        ):
            runs = {
                verb: api.until(api.start(workflow, **arguments))["run_id"] for verb in ("Like", "Dislike")
            }
            for verb, run_id in runs.items():
                show(page, run_id)
                expect(pressed()).to_have_count(0)
                press(page, f"{verb} {what}")
                expect(pressed()).to_have_count(1)
            expect(page.locator(".toast").last).to_contain_text(effect)
            show(page, runs["Like"])
            expect(pressed()).to_have_accessible_name(f"Like {what}")


@on_desktop
def test_a_result_keeps_its_signs_and_its_download_starts_with_it(page):
    answer = "2*3*4 = 24, says __init__."
    with visiting(page, forging(answer)) as api:
        start_forge(page, api, auto_approve=True)
        expect(page.locator(".result")).to_have_text(answer)
        press(page, "Export")
        assert download(page, "Markdown").startswith(answer)


@on_desktop
def test_a_fork_after_edited_code_goes_on_from_the_edited_reply(page):
    with visiting(page, forging("Not mine.")) as api:
        start_forge(page, api)
        press(page, "Edit")
        page.get_by_label("The code").fill('final_answer(await planner("a picnic"))')
        press(page, "Save and review")
        press(page, "Approve")
        is_done(page)
        fork_at(page, "Planner")
        page.get_by_label("What planner says").fill("My own plan.")
        press(page, "Fork")
        expect(page.locator(".result")).to_have_text("My own plan.")
        assert choices(api) == ["edit", "approve"]


@on_phone
def test_a_fork_at_a_calculation_uses_it_and_a_doubtful_answer_stands_out(page):
    def reply(request):
        if request.opening == "Answer:":
            return f"Answer: {request.messages[-2].content.split()[-1]}"
        return {"Logic Expert": "3 * 12 = 36", "Programmer": "```python\nprint(3 * 12 - 5)\n```"}[
            request.agent
        ]

    with visiting(page, ScriptedModel(reply)) as api:
        show(page, api.start("solve", problem="Ann has 3 boxes of 12 pears and eats 5.", attempts=2))
        expect(page.locator(".result.doubtful")).to_contain_text("Not sure. Other attempts gave: 31.")
        fork_at(page, "Logic Expert")
        page.get_by_label("What Logic Expert says").fill("3 * 12 - 5 = 31")
        press(page, "Fork")
        expect(page.locator(".result:not(.doubtful)")).to_contain_text("All attempts agreed.")


@on_phone
def test_an_edit_is_checked_in_its_dialog_and_outlives_a_click_outside(page):
    page.expected = "status of 422"
    with visiting(page) as api:
        show(page, api.start("tour", town="Oslo"))
        fork_at(page, "Guide")
        edit = page.get_by_label("What guide says")
        edit.fill("It depends on the weather.")
        page.mouse.click(195, 20)
        press(page, "Fork")
        expect(page.locator("dialog .problem")).to_contain_text(
            re.compile("form that this step needs.*yes", re.I)
        )
        page.keyboard.press("Escape")
        fork_at(page, "Guide")
        expect(edit).to_have_value("It depends on the weather.")
        assert len(api.get("/runs").json()) == 1


@on_phone
def test_a_persons_message_shows_once_and_no_name_breaks(page):
    model = ScriptedModel(lambda request: "question" if "sunsets" in request.messages[-1].content else None)
    with visiting(page, model) as api:
        show(page, api.start("solve", problem="Why is the sky blue?", attempts=2, interactive=True))
        page.get_by_label("Your answer").fill("To: Logic Expert, Programmer, Math Expert\nThink of sunsets.")
        press(page, "Send")
        for _ in range(2):
            own = page.locator(".speech", has_text="Think of sunsets.")
            expect(own.locator("header")).to_have_text([re.compile("^You.*to Logic Expert")])
            assert page.locator(".speech strong").evaluate_all(BROKEN_WORDS) == []
            page.reload()
        press(page, "Leave the talk")
        confirm(page, "Leave")
        is_done(page)


@on_phone
def test_a_turn_says_whose_it_is_and_a_persons_final_answer_comes_first(page, tmp_path):
    (team := tmp_path / "team.yaml").write_text("- name: Ann\n- name: Bo\n- name: Cy\n  human: true\n")
    said = {"Ann": "To: Bo, Cy\nWhat do you say?", "Bo": "Final answer: red"}
    with visiting(page, ScriptedModel(lambda request: said.get(request.agent))) as api:
        show(page, api.start("solve", problem="Which colour?", team=str(team)))
        expect(page.locator(".question h2")).to_have_text("Your turn, as Cy")
        page.get_by_label("Your answer").fill("Final answer: blue")
        press(page, "Send")
        expect(page.locator(".result")).to_contain_text("blue")
        assert api.until("last")["result"]["answer"] == "blue"


@on_desktop
def test_a_run_that_failed_on_a_reply_goes_on_after_resume_or_with_another_model(page):
    weak, good = ScriptedModel(["Many.", "3", "Many."]), ScriptedModel(["4"], name="good")
    with visiting(page, weak, good) as api:
        show(page, api.start("count"))
        expect(page.locator(".alert")).to_contain_text("Many.")
        press(page, "Resume")
        expect(page.locator(".result p")).to_have_text("3")

        show(page, api.start("count"))
        press(page, "Try another model")
        page.get_by_label("Model", exact=True).select_option(label="Another model…")
        page.get_by_label("The model's name").fill("good")
        press(page, "Resume with this model")
        expect(page.locator(".result p")).to_have_text("4")


@on_desktop
def test_a_debate_whose_model_fails_goes_on_with_another(page):
    broken = ScriptedModel(lambda request: ModelError("It broke.") if request.agent == "Critic" else None)
    with visiting(page, broken, ScriptedModel(name="good")) as api:
        show(page, api.start("debate", topic="Cats or dogs?", rounds=1))
        press(page, "Try another model")
        page.get_by_label("Model", exact=True).select_option(label="Another model…")
        page.get_by_label("The model's name").fill("good")
        press(page, "Resume with this model")
        expect(page.locator(".result")).to_contain_text("Verdict")
        expect(page.locator(".alert")).to_have_count(0)


@on_desktop
def test_the_fork_button_edits_the_reply_beside_it_and_no_other(page):
    model = ScriptedModel(lambda request: "Yes.", latency=lambda request: 0.05 * ("First" in request.text))
    with visiting(page, model) as api:
        for at, expected in enumerate([["No.", "Yes.", "No."], ["Yes.", "No.", "Yes."]]):
            show(page, api.until(api.start("echo"))["run_id"])
            expect(page.locator(".speech .said")).to_have_text(["Yes."] * 3)
            fork_at(page, "Bo")
            expect(page.locator("dialog blockquote")).to_have_text("Yes.")
            expect(page.locator("dialog textarea")).to_have_count(0)
            press(page, "Close")
            page.get_by_role("button", name="Fork from here").nth(at).click()
            page.get_by_label("What Ann says").fill("No.")
            press(page, "Fork")
            expect(page.locator(".speech .said")).to_have_text(expected)


@on_phone
def test_history_finds_the_words_that_its_list_shows(page):
    with visiting(page) as api:
        story = api.until(api.start("corpse", seed="A ferry left Tromsø.", turns=1))["run_id"]
        api.until(api.start("chat"), lambda run: run["question"])
        api.until(api.post(f"/runs/{story}/fork", json={"at": 1}).json()["run_id"])
        page.get_by_role("link", name="History").click()
        for words, found in (
            ("exquisite tromso", ["fork", "Exquisite corpse"]),
            ('"Needs you"', ["Chat"]),
            ("fork", ["Exquisite corpse"]),
            ("exquisite zebra", []),
            ('"just now"', ["fork", "Chat", "Exquisite corpse"]),
        ):
            page.get_by_label("Search runs").fill(words)
            expect(page.locator("a.entry")).to_have_text([re.compile(text) for text in found])


@on_phone
def test_a_long_task_can_be_read_in_full(page):
    proposal = "We should all work four days a week. " * 30 + "\nThe end."
    with visiting(page) as api:
        show(page, api.start("panel", proposal=proposal))
        press(page, "Show all")
        assert page.locator("h1").evaluate("h1 => [h1.innerText, h1.scrollHeight - h1.clientHeight]") == [
            proposal,
            0,
        ]
        show(page, api.start("panel", proposal="Short."))
        expect(page.locator("h1")).to_have_text("Short.")
        expect(page.get_by_role("button", name="Show all")).to_be_hidden()


@on_phone
def test_history_keeps_its_search_after_back(page):
    with visiting(page) as api:
        api.until(api.start("panel", proposal="A ferry to Tromsø"))
        api.until(api.start("panel", "unreachable", proposal="To a ferry"))
        page.get_by_role("link", name="History").click()
        for words, found in (
            ("tromso", "A ferry to Tromsø"),
            ("failed", "To a ferry"),
            ('"ferry to"', "A ferry to Tromsø"),
        ):
            page.get_by_label("Search runs").fill(words)
            expect(page.locator("a.entry strong")).to_have_text([found])
        page.locator("a.entry").click()
        is_done(page)
        page.go_back()
        expect(page.get_by_label("Search runs")).to_have_value('"ferry to"')
        expect(page.locator("a.entry")).to_have_count(1)
