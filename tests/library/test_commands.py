import json

import pytest

from smallfolk import run
from smallfolk.testing import ScriptedModel
from smallfolk.workflows.research import research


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
    assert "more of “bees”, less of “wasps”" in cli("memory", "add", "I like bees but not wasps").stdout
    assert "brief reports" in cli("memory", "add", "Keep answers short").stdout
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
    (tmp_path / "ferry.txt").write_text("The last ferry leaves the north pier at nine in the evening.")
    arguments = {"question": "When does the last ferry leave?", "docs": [tmp_path], "depth": "normal"}
    run(research, arguments | {"style": "technical"}, model=ScriptedModel())
    assert "Liked the technical report" in cli("memory", "rate", "last", "up").stdout
    assert run(research, arguments, model=ScriptedModel()).result.style == "technical"
