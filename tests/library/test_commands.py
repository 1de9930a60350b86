import json

import pytest

from smallfolk import run, workflow
from smallfolk.library import ratings
from smallfolk.testing import ScriptedModel
from smallfolk.workflows.research import research
from tests.workflows.research_team import team


def test_add_search_list_and_remove(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ferry.md").write_text("# Ferry\n\n" + "It leaves at seven. " * 9 + "\x1b[31m[bold]")
    (tmp_path / "scan.pdf").write_text("no")
    added = cli("library", "add", ".")
    assert (added.returncode, "1 passage from 1 document" in added.stdout) == (0, True)
    assert "scan.pdf: it is damaged" in added.stderr
    shown = cli("library", "search", "when", "does it leave?").stdout
    assert "ferry.md, line 3" in shown
    assert r"\x1b[31m[bold]" in shown
    assert "it is damaged" in cli("library", "list").stdout
    (tmp_path / "ferry.md").write_text("It leaves at noon.")
    assert json.loads(cli("library", "search", "leaves", "--json").stdout)[0]["text"] == "It leaves at noon."
    assert "1 document" in cli("library", "remove", "ferry.md").stdout
    assert "No passage matches" in cli("library", "search", "leaves").stderr


def test_adding_nothing_readable_fails(cli, tmp_path):
    (tmp_path / "photo.png").write_text("x")
    added = cli("library", "add", tmp_path)
    assert added.returncode == 1
    assert "Nothing could be read" in added.stderr


def test_memory_add_list_gc_and_forget(cli):
    assert cli("memory", "add", "I like bees but not wasps").stdout == "Memory 1 is kept.\n"
    cli("memory", "add", "Keep answers short")
    assert "Kept 2" in cli("memory", "gc", "--keep", 0).stdout
    cli("memory", "forget", 1)
    assert [one["text"] for one in json.loads(cli("memory", "list", "--json").stdout)] == [
        "Keep answers short"
    ]
    cli("memory", "forget", "--all")
    assert json.loads(cli("memory", "list", "--json").stdout) == []


@pytest.mark.parametrize(
    "line",
    [
        "library add",
        "library add no-such-folder",
        "library search",
        "library search a --limit 0",
        "library remove nothing",
        "memory add",
        "memory forget",
        "memory forget 99999999999999999999",
        "memory rate last up",
        "memory gc --keep -1",
    ],
)
def test_bad_usage_gets_a_message(cli, line):
    done = cli(*line.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr


def test_a_rated_report_sets_the_style_of_the_next(tmp_path, cli):
    reply = team("It leaves at nine.")
    (tmp_path / "ferry.txt").write_text("The last ferry leaves the north pier at nine in the evening.")
    arguments = {"question": "When does the last ferry leave?", "docs": [tmp_path], "depth": "normal"}
    run(research, arguments | {"style": "technical"}, model=ScriptedModel(reply))
    told = cli("memory", "rate", "last", "up").stdout
    assert "Liked the technical report" in told and "are written in the technical style" in told
    assert run(research, arguments, model=ScriptedModel(reply)).result.style == "technical"


@workflow(rated=lambda arguments, style: {"subject": "Why tides?", "style": style})
async def report(style: str = "") -> str:
    return style


@workflow(rated=lambda arguments, titles: [{"subject": title, "source": title} for title in titles])
async def stories() -> list[str]:
    return ["Tides", "Bees"]


@pytest.mark.parametrize(("flow", "story"), [(report, None), (stories, 1)])
def test_a_rating_replaces_only_an_earlier_one_of_the_same_run(cli, flow, story):
    first, second = (run(flow, model=ScriptedModel()).id for _ in range(2))
    for run_id, liked in ((first, False), (second, False), (first, True)):
        ratings.rate(run_id, liked=liked, story=story, workflow=flow)
    kept = json.loads(cli("memory", "list", "--json").stdout)
    assert {one["run_id"]: one["liked"] for one in kept} == {first: True, second: False}


def test_a_rating_claims_only_the_effect_that_it_has(cli):
    def effect(run_id, liked, flow=report, story=None):
        return ratings.rate(run_id, liked=liked, story=story, workflow=flow).effect

    plain, formal = (run(report, {"style": style}, model=ScriptedModel()).id for style in ("", "formal"))
    assert effect(plain, False) == effect(formal, False) == "It changes nothing in later runs."
    assert effect(plain, True) == "Later digests move similar stories up."
    assert effect(formal, True).startswith("Later reports are written in the formal style,")
    assert effect(formal, False) == "Later reports no longer prefer the formal style."
    digest = run(stories, model=ScriptedModel()).id
    assert effect(digest, False, stories, 2) == "Later digests move similar stories down."
