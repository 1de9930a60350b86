"""A village on the page: its slider, its map, its sequels and its interviews."""

import asyncio
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from pathlib import Path

import pytest
from playwright.sync_api import expect

import smallfolk
from smallfolk import emit, workflow
from smallfolk.errors import ModelError
from smallfolk.testing import ScriptedModel
from smallfolk.workflows.city import city, default_world
from tests.city.support import CHAT, PAIR, choosing, playing
from tests.web.browsing import confirm, download, is_done, on_desktop, on_phone, press, show, visiting

CAST = [person.name for person in default_world().citizens]
# Every event is a fine, so money moves in the morning too. Ann borrows on day 1, and repays on day 4.
FINED = PAIR.replace('"Nothing happens."', '"A fine."\nwho = "everyone"\nmoney = -5')
LENDING = ("Ann", "Bob", "borrow", "accept", "work", CHAT, "pleasant")
EVERY_POSITION = """read => {
  const slider = document.querySelector(".time input");
  const all = (selector) => [...document.querySelectorAll(selector)].filter((one) => one.checkVisibility());
  const texts = (selector) => all(selector).map((one) => one.textContent);
  return Array.from({ length: Number(slider.max) + 1 }, (_, at) => {
    slider.value = at;
    slider.dispatchEvent(new Event("input"));
    return (READ)(all, texts);
  });
}"""


def at_every_position(page, read):
    """What a JavaScript function of `all` and `texts`, which take selectors, finds as the slider moves."""
    expect(page.locator(".result")).to_be_visible()
    return page.evaluate(EVERY_POSITION.replace("READ", f"(all, texts) => {read}"))


def run(*arguments, **options):
    """In a thread, since Playwright's loop holds this one."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(smallfolk.run, *arguments, **options).result()


def stored(folder, model, **arguments):
    (folder / "world.toml").write_text(FINED, "utf-8")
    given = {"world": folder / "world.toml", "hours": 1, "seed": 1, **arguments}
    return run(city, given, model=model, seed=1)


def slide_to(page, caption):
    captions = at_every_position(page, "texts('.caption')[0]")
    at = next(at for at, text in enumerate(captions) if caption in text)
    page.get_by_role("slider", name="Time").fill(str(at))
    return at


def open_card(page, name):
    page.get_by_role("button", name=f"{name}, at").click()
    return page.get_by_role("dialog")


def hushed(request):
    return f"Hush {request.seed}." if "you meet" in request.text else None


def more_days(page):
    before = page.url
    page.get_by_role("link", name="More days").click()
    press(page, "Start")
    page.wait_for_url(lambda url: "#/run/" in url and url != before)


@on_desktop
def test_wealth_and_the_cards_agree_with_the_ledger_at_every_position(page, tmp_path):
    finished = stored(tmp_path, choosing(*LENDING), days=4)
    with visiting(page, to=f"run/{finished.id}"):
        seen = at_every_position(
            page,
            """{
              const cards = all(".citizen").map((citizen) => {
                citizen.click();
                const card = all("dialog").at(-1);
                const said = [card.ariaLabel, card.querySelector(".who strong").textContent.split("· ")[1]];
                card.remove();
                return said.join("");
              });
              return [texts(".caption")[0], texts(".legend li").sort(), cards.sort()];
            }""",
        )
    money, ledger = dict(finished.result.starting_balances), list(finished.result.ledger)
    for caption, legend, cards in seen:
        # The words of each moment say how many of the ledger's entries it holds.
        is_one = re.match(r"\w+ (lent|repaid|worked and earned) ", caption)
        for _ in range(2 if caption.startswith("Day ") else 1 if is_one else 0):
            entry = ledger.pop(0)
            money[entry.payer] -= entry.amount
            money[entry.payee] += entry.amount
        assert legend == cards == [f"{name}${money[name]:,}" for name in ("Ann", "Bob")], caption
    assert ledger == [] and "repayment of a loan" in {entry.reason for entry in finished.result.ledger}


@on_desktop
def test_the_conversation_the_feelings_and_the_memories_move_with_the_slider(page, tmp_path):
    finished = stored(tmp_path, choosing(*LENDING), days=3)
    with visiting(page, to=f"run/{finished.id}"):
        last = page.locator(".talk .feed > li").last
        expect(last).to_be_in_viewport()
        for caption, said in at_every_position(page, "[texts('.caption')[0], texts('.talk li').at(-1)]")[1:]:
            assert said.endswith(caption.split(": ", 1)[-1])
        at = slide_to(page, "Bob lent Ann $865.")
        expect(last).to_have_text("Bob lent Ann $865.")
        expect(last).to_be_in_viewport()
        expect(page.get_by_title("Ann for Bob")).to_have_text("+1")
        expect(open_card(page, "Ann")).to_contain_text("Bob lent Ann $865.")
        press(page, "Close")
        page.get_by_role("slider", name="Time").fill(str(at - 1))
        expect(page.get_by_title("Ann for Bob")).to_have_text("·")
        expect(open_card(page, "Ann")).not_to_contain_text("Bob lent")


WHOLE_SCREEN = """[
  ...[".clock", ".caption", ".legend li", ".feelings td", ".talk li"].map(texts),
  all(".citizen").map((one) => one.ariaLabel).sort(),
]"""


@on_desktop
def test_more_days_leave_day_one_as_it_was_and_say_where_they_came_from(page, tmp_path):
    first = stored(tmp_path, choosing(*LENDING))
    with visiting(page, ScriptedModel(), to=f"run/{first.id}"):
        before = at_every_position(page, WHOLE_SCREEN)
        assert all(text in str(before) for text in ("Bob lent Ann", "Ann worked", "Day 1, evening"))
        for length in (2, 3):
            origin = page.url
            more_days(page)
            assert at_every_position(page, WHOLE_SCREEN)[: len(before)] == before
            expect(page.locator("h1")).to_contain_text(f"{length} days")
        page.get_by_role("link", name="See where it came from").click()
        expect(page).to_have_url(origin)
        page.get_by_role("link", name="History").click()
        expect(page.locator("a.entry strong")).to_contain_text(["3 days", "2 days", "1 day"])


@on_phone
def test_more_days_remember_whom_you_played_and_what_was_hidden_from_you(page):
    model = choosing(*CAST[1:], says=hushed)
    arguments = {"hours": 1, "join": "Rosa"}
    first = run(city, arguments, model=model, answerer=playing("nobody", "work"), seed=1)
    assert first.result.days[0].conversations
    with visiting(page, model, to=f"run/{first.id}") as api:
        before = at_every_position(page, WHOLE_SCREEN)
        more_days(page)
        press(page, "Nobody")
        press(page, "Work")
        after = at_every_position(page, WHOLE_SCREEN)
        assert after[: len(before)] == before and "Hush" not in str(after)
        show(page, watched := api.start("continue_city", run=first.id, watch=True))
        api.until(watched)
        assert at_every_position(page, WHOLE_SCREEN)[: len(before)] == before


@on_phone
def test_play_as_lists_the_cast(page, tmp_path):
    finished = stored(tmp_path, ScriptedModel())
    with visiting(page, to="new/city") as api:
        expect(page.locator(".suggested button")).to_have_text(CAST)
        page.get_by_label("Premise").fill("A colony on Mars")
        expect(page.locator(".suggested button")).to_have_count(0)
        page.goto(f"{api.root}/#/new/continue_city?run={finished.id}")
        expect(page.locator(".suggested button")).to_have_text(["Ann", "Bob"])


@on_desktop
def test_a_village_of_the_first_release_shows_its_days_and_goes_on(page):
    chronicle = json.loads((Path(__file__).parents[1] / "city/format-1.json").read_text("utf-8"))

    @workflow
    async def earlier_release() -> None:
        await emit("village", chronicle=chronicle)

    old = run(earlier_release, model=ScriptedModel())
    with visiting(page) as api:
        show(page, api.start("continue_city", run=old.id))
        captions = at_every_position(page, "texts('.caption')[0]")
        for day in api.until("last")["result"]["days"]:
            assert captions.count(day["summary"]) == 1
        expect(page.locator(".talk")).to_contain_text(
            chronicle["days"][0]["conversations"][0]["lines"][0]["text"]
        )


def overlap(one, other):
    sides = [("left", "right"), ("top", "bottom")]
    return all(min(one[end], other[end]) - max(one[start], other[start]) > 1 for start, end in sides)


@pytest.mark.parametrize("citizens", [None, 20])
def test_everybody_stands_at_their_own_place_and_hides_nothing(page, citizens):
    arguments = {"hours": 1 if citizens else 4, "turns": 2, "citizens": citizens}
    finished = run(city, arguments, model=choosing(*CAST), seed=1)
    with visiting(page, to=f"run/{finished.id}"):
        seen = at_every_position(
            page,
            """{
              const box = (one) => one.getBoundingClientRect().toJSON();
              return [
                all(".citizen").map((one) => [one.ariaLabel.split(", at the ")[1], box(one)]),
                Object.fromEntries(all(".place").map((one) => [one.textContent, box(one)])),
                all(".map-speech span").map(box),
                all(".place > *").map(box),
              ];
            }""",
        )
    assert any(bubbles for _, _, bubbles, _ in seen) == (page.viewport_size["width"] > 390)
    for people, places, bubbles, buildings in seen:
        assert len(people) == (citizens or 6)
        assert not any(overlap(*two) for two in combinations([*bubbles, *(box for _, box in people)], 2))
        for place, box in people:
            assert not any(overlap(box, building) for building in buildings)
            assert [name for name in places if overlap(places[name], box)] == [place]


def ask(card, question):
    card.get_by_role("textbox").fill(question)
    press(card, "Ask")


@on_phone
def test_an_interview_goes_on_after_a_failure_and_needs_nobody_after_a_reload(page, tmp_path):
    answers = {"Your trade?": "Iron.", "Why?": ModelError("The engine stopped."), "Rich?": "Not yet."}
    model = ScriptedModel(lambda request: answers.get(request.messages[-1].content))
    finished = stored(tmp_path, model)
    said = ["Your trade?", "Iron.", "Why?", "Rich?", "Not yet."]
    with visiting(page, model, to=f"run/{finished.id}") as api:
        card = open_card(page, "Ann")
        ask(card, "Your trade?")
        expect(card.locator(".speech .said")).to_have_text(said[:2])
        ask(card, "Why?")
        expect(card.get_by_role("alert")).to_contain_text("The engine stopped.")
        ask(card, "Rich?")
        expect(card.locator(".speech .said")).to_have_text(said)
        assert "Iron." in model.requests[-1].text
        page.reload()
        expect(open_card(page, "Ann").locator(".speech .said")).to_have_text(said)
        assert [one["status"] for one in api.get("/runs").json()] == ["done", "failed", "done", "done"]
        press(page, "Close")
        more_days(page)
        is_done(page)
        expect(open_card(page, "Ann").locator(".speech .said")).to_have_text(said)
        press(page, "Close")
        ask(open_card(page, "Bob"), "Rich?")
        expect(card.locator(".speech .said")).to_have_text(said[-2:])


@on_phone
def test_an_interview_knows_what_was_lived_until_the_sliders_moment_and_no_more(page, tmp_path):
    finished, model = stored(tmp_path, choosing(*LENDING), days=2), ScriptedModel()
    answer = finished.result.days[0].conversations[0].lines[1].text
    with visiting(page, model, to=f"run/{finished.id}"):
        at = slide_to(page, "Bob lent Ann $865.")
        for number, position in enumerate((at - 2, at), 1):
            page.get_by_role("slider", name="Time").fill(str(position))
            ask(card := open_card(page, "Ann"), "Any news?")
            expect(card.locator(".feed .speech")).to_have_count(2 * number)
            press(page, "Close")
    before, after = (request.text for request in model.requests)
    for fact in ("Bob lent Ann $865.", "You have $900.", answer):
        assert (fact in before, fact in after) == (False, True)
    assert "You have $35." in before and "You worked" not in after


def play(page, api, folder):
    """Ann, played by a person, meets Bob."""
    (folder / "world.toml").write_text(PAIR, "utf-8")
    started = api.start("city", world=str(folder / "world.toml"), hours=2, seed=1, join="Ann")
    show(page, started)
    press(page, "Bob")
    return started


@on_phone
def test_leaving_a_talk_takes_back_a_gift_and_you_are_not_asked_again(page, tmp_path):
    with visiting(page, choosing("Ann", "Bob", CHAT, "accept", "work")) as api:
        started = play(page, api, tmp_path)
        page.get_by_role("button", name="Give Bob $").click()
        press(page, "Leave the talk")
        confirm(page, "Leave")
        is_done(page)
        expect(page.locator(".talk")).to_contain_text("The model plays Ann for the rest of this run.")
        result = api.until(started)["result"]
    talk = result["days"][0]["conversations"][0]
    assert (talk["lines"], talk["deal"]) == ([], None)
    assert [entry["reason"] for entry in result["ledger"]] == ["wages as smith"]


@on_phone
def test_a_long_line_is_said_and_answered(page, tmp_path):
    speech = " ".join(f"Point {number} is mine." for number in range(80))
    model = choosing("Ann", says=lambda _: "How long you talk.")
    with visiting(page, model) as api:
        play(page, api, tmp_path)
        press(page, "Something else")
        page.get_by_label("Your answer").fill(speech)
        press(page, "Send")
        expect(page.locator(".talk .speech .said")).to_contain_text([speech, "How long you talk."])
        expect(page.locator(".talk .note").last).to_contain_text("takes in the first 1,000")
    assert speech[:1000] in model.requests[-1].text


@on_desktop
def test_a_player_is_shown_nothing_of_the_talks_of_others(page):
    model = choosing("gossip", "borrow", "accept", *CAST[1:], says=hushed)
    answer = playing("nobody", "work")
    finished = run(city, {"join": "Rosa", "hours": 3}, model=model, answerer=answer, seed=1)
    talks = finished.result.days[0].conversations
    assert any(talk.news for talk in talks) and any(talk.deal for talk in talks)
    with visiting(page, to=f"run/{finished.id}"):
        seen = str(at_every_position(page, WHOLE_SCREEN))
        expect(page.get_by_text("Every step")).to_be_hidden()
        for name in CAST:
            seen += open_card(page, name).text_content()
            press(page, "Close")
    assert "Day 1, night" in seen
    assert not re.search("Hush| told |Word went| lent |You talked", seen)


@on_phone
def test_a_what_if_leads_with_its_comparison_and_outlives_its_original(page, tmp_path):
    original = stored(tmp_path, ScriptedModel())
    with visiting(page) as api:
        show(page, api.start("fork_city", run=original.id, event="The well runs dry."))
        is_done(page)
        page.reload()
        expect(page.get_by_role("heading", name="What changed, by the end of day 1")).to_be_in_viewport()
        expect(page.locator(".result")).to_contain_text("In the original, it was “A fine.”")
        expect(page.locator("main")).not_to_contain_text(original.id)
        expect(page.locator(f"a[href$='{original.id}']")).to_be_visible()
        api.delete(f"/runs/{original.id}")
        page.reload()
        expect(page.get_by_text("Its original was deleted")).to_be_visible()
        expect(page.locator(f"a[href$='{original.id}'], a[href*='again=']")).to_have_count(0)
        more_days(page)
        is_done(page)


@on_phone
def test_an_exported_page_has_the_charts_of_the_village_and_loads_nothing(page, tmp_path):
    finished = stored(tmp_path, choosing(*LENDING), days=2)
    charts = ".legend li, .feelings td"
    with visiting(page, to=f"run/{finished.id}"):
        expect(page.locator(".result")).to_be_visible()
        shown = page.locator(charts).all_text_contents()
        press(page, "Export")
        saved = download(page, "web page")
        page.goto("about:blank")
        page.set_content(saved)
        expect(page.locator(charts)).to_have_text(shown)
        expect(page.locator(".series")).to_have_count(2)


@on_phone
def test_a_stopped_village_exports_its_finished_days(page):
    opened = threading.Event()

    class Slow(ScriptedModel):
        """It founds the village only once the page is open, and never gets through day 2."""

        async def generate(self, request, on_text):
            while not opened.is_set() or "Day 2" in request.text:
                await asyncio.sleep(0.01)
            return await super().generate(request, on_text)

    with visiting(page, Slow()) as api:
        show(page, api.start("city", days=3, hours=1, citizens=2))
        expect(page.locator(".facts .status")).to_have_text("Running")
        opened.set()
        expect(page.locator(".clock")).to_have_text("Day 2, morning")
        press(page, "Stop")
        expect(page.locator(".facts .status")).to_have_text("Stopped")
        press(page, "Export")
        saved = {form: download(page, form) for form in ("Markdown", "web page", "CSV")}
    assert saved["Markdown"].startswith("# The chronicle of Little Wick")
    assert re.findall(r"<h2>Day \d", saved["web page"]) == ["<h2>Day 1"]
    assert {row.split(",")[0] for row in saved["CSV"].splitlines()[1:]} == {"1"}
