"""The command: world files, continuing, forking, interviews and exports."""

import csv
import json
import re
from pathlib import Path

import pytest

from smallfolk import ArgumentError, SmallfolkError, emit, run, workflow
from smallfolk.errors import ModelError
from smallfolk.testing import ScriptedModel
from smallfolk.workflows.city import (
    Chronicle,
    city,
    continue_city,
    default_world,
    fork_city,
    interview,
    load_village,
    read_world,
)
from tests.city.support import CHAT, PAIR, assert_sound_books, choosing, first_of, options, playing, village

QUICK = ("--model", "scripted", "--hours", 1)


def result(finished):
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)["result"]


def test_the_result_has_its_fields_and_a_seed_repeats_it(cli):
    first, second, other = (result(cli("city", *QUICK, "--seed", seed, "--json")) for seed in (0, 0, 1))
    assert first == second != other
    assert first["citizens"] == ["Rosa", "Viktor", "Luna", "Marco", "Sombra", "Elena"]
    assert (
        first["starting_balances"].keys()
        == first["balances"].keys()
        == {*first["citizens"], "store", "outside"}
    )
    assert list(first["ledger"][0]) == ["day", "payer", "payee", "amount", "reason"]
    assert {"event", "conversations", "summary"} <= first["days"][0].keys()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--hours", 11], "--hours is 11; it should be less than or equal to 10"),
        (["--citizens", 1], "--citizens is 1; it should be greater than or equal to 2"),
        (["--world", "missing.toml"], "missing.toml"),
        (["--join", "Store"], "another use for the name"),
        (["continue", "last"], "There is no finished city run"),
    ],
)
def test_bad_usage_gets_a_clear_message(cli, arguments, message):
    finished = cli("city", *arguments, "--model", "scripted")
    assert (finished.returncode, message in finished.stderr) == (2, True), finished.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"Bob"', '" ann"', 'the name "Ann" is given to two citizens'),
        ("money = 40", "money = -5", "citizens > Ann > money is -5; it cannot be negative"),
        ("money = 40", 'money = "-$5"', "cannot be negative"),
        ("money = 40", "money = 4.5", "money is 4.5"),
        ("money = 40", 'money = "1.000"', "whole dollars"),
        ("money = 40", "money = $40", "is not valid TOML"),
        ("money = 40", "mony = 40", "Ann > mony is not a field; use name, role,"),
        ("money = 40", "relationships.Zed = { feeling = 1 }", 'names "Zed", who is not another citizen'),
        ('"Bob"', '"nobody"', "another use for that name"),
        ('role = "cook"', "", "Bob > role is required"),
        (
            "\n",
            'schedule = [{ time = "Time", place = "Place" }]\n',
            "time is 'Time'; it should be a time of day",
        ),
        ("\n", 'schedule = [{ time = "3:00", place = "bed" }]\n', "from 7:00 to 23:30"),
    ],
)
def test_a_wrong_world_file_is_explained(cli, tmp_path, old, new, message):
    (path := tmp_path / "world.toml").write_text(PAIR.replace(old, new, 1))
    finished = cli("city", *QUICK, "--world", path)
    assert (finished.returncode, message in finished.stderr) == (2, True), finished.stderr


@pytest.mark.parametrize("name", ["world.toml", "world.json"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_default_world_is_written_out_and_read_back(cli, tmp_path, name, encoding):
    path = tmp_path / name
    assert cli("city", "world", path).returncode == 0
    path.write_text(path.read_text("utf-8").replace("money", "Money"), encoding, newline="\r\n")
    assert read_world(path) == default_world()
    assert "may hold your edits" in cli("city", "world", path).stderr


def test_a_made_up_world_can_be_written_out(cli, tmp_path):
    made = result(cli("city", *QUICK, "--citizens", 3, "--json"))["world"]
    path = tmp_path / "made.toml"
    assert cli("city", "world", path, "--run", "last").returncode == 0
    assert read_world(path).model_dump() == made


def test_continuing_needs_no_old_prompt_and_no_old_run(cli, monkeypatch):
    first = run(city, {"days": 2, "hours": 2}, model=ScriptedModel(), seed=1)
    monkeypatch.setattr("smallfolk.workflows.city.today.GROUNDED", "Be truthful.")
    second = Chronicle(**result(cli("city", "continue", first.id, "--json")))
    cli("runs", "delete", first.id)
    model = ScriptedModel()
    third = run(continue_city, {"run": "last", "days": 2}, model=model).result
    assert [day.day for day in third.days] == [1, 2, 3, 4, 5]
    assert (third.days[:3], second.days[:2]) == (second.days, first.result.days)
    first_asked = model.requests[0]
    assert all(one.text in first_asked.text for one in second.states[3].citizens[first_asked.agent].memories)
    assert_sound_books(third)


def test_the_whole_days_of_a_failed_run_can_be_exported_and_continued(cli):
    model = ScriptedModel(lambda request: ModelError("Gone.") if "Day 2" in request.text else None)
    with pytest.raises(ModelError):
        run(city, {"days": 3, "hours": 1}, model=model)
    assert re.findall(r"## Day \d", cli("city", "export", "last").stdout) == ["## Day 1"]
    assert re.findall(r"## Day \d", cli("runs", "export", "last").stdout) == ["## Day 1"]
    assert len(result(cli("city", "continue", "last", "--json"))["days"]) == 2


def test_wrong_arguments_are_refused_before_a_run_exists(cli, tmp_path):
    village(tmp_path, ScriptedModel())
    for flow, arguments, parameter in [
        (fork_city, {"run": "last", "event": "Rain", "day": 9}, "day"),
        (interview, {"run": "last", "citizen": "Ann", "day": 9}, "day"),
        (interview, {"run": "last", "citizen": "Zed"}, "citizen"),
        (city, {"setup": "Mars", "world": tmp_path / "world.toml"}, "setup"),
    ]:
        with pytest.raises(ArgumentError) as refusal:
            run(flow, arguments, model=ScriptedModel())
        assert refusal.value.parameter == parameter
    assert len(json.loads(cli("runs", "list", "--json").stdout)) == 1


def test_more_days_remember_the_player_and_keep_earlier_days_as_they_were_shown():
    def days_of(flow, **arguments):
        events, model, answer = (
            [],
            choosing("Luna", "Marco", "Elena", "Viktor", "Sombra"),
            playing("nobody", "work"),
        )
        run(flow, arguments, model=model, answerer=answer, listener=events.append, seed=1)
        start = next(event.data for event in events if event.kind == "village")
        shown = [
            {
                "kind": e.kind,
                "text": e.text,
                "agent": e.agent,
                "data": {"day": len(start["chronicle"]["days"]) + 1, **e.data},
            }
            for e in events
            if "day" in e.data or e.kind == "answer"
        ]
        return start, shown

    _, first = days_of(city, hours=1, join="Rosa")
    start, second = days_of(continue_city, run="last")
    assert (start["player"], start["earlier"]) == ("Rosa", first)
    assert all(any(event["data"].get("private") for event in day) for day in (first, second))
    start, _ = days_of(continue_city, run="last", watch=True)
    assert (start["player"], start["earlier"]) == (None, first + second)
    assert days_of(fork_city, run="last", day=2, event="Rain")[0]["earlier"] == first


def test_a_newcomer_to_an_old_village_is_in_the_books(cli):
    run(city, {"hours": 1}, model=ScriptedModel())
    answer = playing("nobody", "work")
    joined = run(continue_city, {"run": "last", "join": "Pip"}, model=ScriptedModel(), answerer=answer).result
    assert_sound_books(joined)
    assert "Pip moved in with $100." in joined.days[1].summary
    assert "Pip" in joined.to_html()
    assert (
        "Pip"
        not in result(cli("city", "fork", "last", "It snows", "--day", 2, "--watch", "--json"))["citizens"]
    )


def test_a_fork_shares_the_past_and_compares_the_outcomes():
    original = run(city, {"days": 3, "hours": 1}, model=ScriptedModel(), seed=1)

    def reply(request):
        if request.agent == "Narrator":
            return {"news": "bad", "changes_most": "money", "everyone_must_buy": "a bucket"}
        return None

    model = ScriptedModel(reply)
    fork = run(fork_city, {"run": original.id, "day": 2, "event": "the well runs dry"}, model=model).result
    assert [day.event for day in fork.days] == [
        original.result.days[0].event,
        "The well runs dry.",
        original.result.days[2].event,
    ]
    assert fork.days[0] == original.result.days[0] == load_village(original.id).chronicle.days[0]
    assert any(entry.reason == "The well runs dry" for entry in fork.ledger)
    assert "Everyone now wants a bucket." in fork.days[1].effects
    for name in fork.citizens:
        assert fork.comparison.original[name].balance == original.result.balances[name]
        assert fork.comparison.fork[name].balance == fork.balances[name]
    assert re.findall("## .*", fork.to_markdown())[0] == "## What changed, by the end of day 3"
    assert_sound_books(fork)


def test_a_citizen_is_interviewed_on_what_they_know(cli, tmp_path):
    village(tmp_path, choosing("nobody", "work"))
    model = ScriptedModel(["I have fifty dollars.", "I would not say."])
    arguments = {"run": "last", "citizen": "ann", "question": ["Rich?", "Sure?"]}
    answers = run(interview, arguments, model=model).result.exchanges
    assert [one.answer for one in answers] == ["I have fifty dollars.", "I would not say."]
    assert all(text in model.requests[1].text for text in ("You have $50.", "Rich?", "fifty dollars"))
    assert "choose Ann or Bob" in cli("city", "interview", "last", "Zed", "--question", "Hm?").stderr
    assert "has no day 9" in cli("city", "fork", "last", "--event", "Rain", "--day", 9).stderr
    assert (
        "**You:** Who are you?"
        in cli("city", "interview", "last", "Bob", "--question", "Who are you?").stdout
    )


def test_an_interview_after_a_stop_knows_the_unfinished_day_and_goes_on_from_another(tmp_path):
    def reply(request):
        if "alone in bed" in request.text:
            return ModelError("Gone.")
        return first_of(("Ann", "Bob", CHAT, "work"), options(request))

    with pytest.raises(ModelError):
        village(tmp_path, ScriptedModel(reply))
    model, asked = ScriptedModel(["Fifty.", "Quite."]), {"run": load_village("last").run_id, "citizen": "Ann"}
    first = run(interview, {**asked, "question": ["Rich?"]}, model=model)
    second = run(interview, {**asked, "question": ["Sure?"], "after": first.id}, model=model).result
    assert all(text in model.requests[1].text for text in ("You have $50.", "Bob said to Ann: ", "Fifty."))
    assert [one.answer for one in second.exchanges] == ["Fifty.", "Quite."]


def test_a_village_stored_in_format_1_opens_whole_and_goes_on():
    stored = json.loads(Path(__file__).with_name("format-1.json").read_text("utf-8"))

    @workflow
    async def earlier_release() -> None:
        await emit("village", chronicle=stored)

    old = run(earlier_release, model=ScriptedModel())
    opened = load_village(old.id).chronicle.model_dump(mode="json")
    assert all(opened[field] == stored[field] for field in ("ledger", "balances", "citizens"))
    assert opened["states"][-1]["loans"] == stored["states"][-1]["loans"] != []
    assert_sound_books(run(continue_city, {"run": old.id, "days": 3}, model=ScriptedModel()).result)


def test_a_village_from_a_later_release_is_refused(monkeypatch):
    run(city, {"hours": 1, "citizens": 2}, model=ScriptedModel())
    monkeypatch.setattr("smallfolk.workflows.city.stored.FORMAT", 0)
    with pytest.raises(SmallfolkError, match="newer smallfolk"):
        load_village("last")


def test_exports_keep_outside_text_as_text(cli, tmp_path):
    name = "=1|<script>x</script>"
    model = choosing("Bob", name, "work", CHAT, says=lambda r: f" ![a](http://a.example/{r.seed}) <img>.")
    village(tmp_path, model, PAIR.replace('"Ann"', f'"{name}"'), days=2)
    for form in ("html", "csv", "md"):
        assert cli("city", "export", "last", "--output", tmp_path / f"out.{form}").returncode == 0
    page = (tmp_path / "out.html").read_text("utf-8")
    assert re.findall("<script[^>]*>|<img|<a ", page) == ['<script type="module">']
    assert page.count("<td>") == 10
    assert not re.search(r"(?<!\\)[<\[]", (tmp_path / "out.md").read_text("utf-8").rpartition("<!--")[0])
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["payee"], int(row["amount"])) for row in rows] == [(f"'{name}", 10)] * 2
    assert list(csv.DictReader(cli("runs", "export", "last", "--format", "csv").stdout.splitlines())) == rows
