"""After a removal, a run keeps what it showed. The rest is in no byte of the home, and in no export."""

import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smallfolk import resume, run
from smallfolk.errors import WaitingError
from smallfolk.events import Answer
from smallfolk.library import Library
from smallfolk.runs.erasing import Removed
from smallfolk.runs.forking import fork
from smallfolk.runs.history import History
from smallfolk.runs.threads import threads
from smallfolk.store import open_store
from smallfolk.testing import ScriptedModel
from tests.stores.flows import muse, skim, talk

SHOWN = "The ferry leaves at nine."
SECRET = "Before the ferry leaves, the harbour master hides the key under the quokka statue."


@pytest.fixture(autouse=True)
def notes(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (folder / "ferry.txt").write_text(SHOWN)
    (folder / "diary.txt").write_text(SECRET)
    (folder / "car.txt").write_text("The mechanic changed the oil.")
    return folder


@pytest.fixture
def library(notes):
    """As under `smallfolk serve`, the stores stay open, so SQLite does not delete their logs by itself."""
    with closing(open_store()) as db, Library() as library:
        db.execute("SELECT * FROM runs").fetchall()
        library.add([notes])
        yield library


@pytest.fixture
def exports(cli):
    """Every form of every run, in lower case. Each run must have Markdown and JSON."""

    def export():
        texts = []
        for one in json.loads(cli("runs", "list", "--json").stdout):
            for form in ("markdown", "json", "html", "csv"):
                done = cli("runs", "export", one["run_id"], "--format", form)
                assert done.returncode == 0 or form in ("html", "csv"), done.stderr
                texts.append(done.stdout.lower())
        return "\n".join(texts)

    return export


def all_steps():
    with History() as history:
        return [step for one in history.runs() for step in history.steps(one.id)]


def start(workflow, model=None, **arguments):
    return run(workflow, arguments, model=model or ScriptedModel())


@pytest.mark.parametrize("way", ["remove the file", "remove the folder", "delete the file"])
def test_runs_that_only_searched_a_document_lose_it(library, notes, traces, exports, way):
    finished = start(skim, query="ferry")
    start(skim, query="ferry", docs=[notes])
    fork(finished.id, 3)
    with pytest.raises(WaitingError):
        start(skim, query="ferry", pause=True)
    assert "quokka" in exports()
    if way == "delete the file":
        (notes / "diary.txt").unlink()
        library.update()
    else:
        library.remove([notes / "diary.txt" if way == "remove the file" else notes])
    assert traces("quokka") == [] and "quokka" not in exports()
    assert resume(finished.id, skim).result == SHOWN


@pytest.mark.parametrize("workflow", ["research", "extract", "forge"])
def test_built_in_workflows_keep_only_what_they_showed(library, notes, cli, traces, exports, workflow):
    later = "".join(
        f"\n\n# Day {day}\n\nThe ferry was late. Wombat{day}x dug a hole there." for day in range(40)
    )
    (diary := notes / "diary.txt").write_text(f"{SHOWN}\n\n# Later\n\n{SECRET}{later}")
    library.update()
    arguments = {
        "research": ["When does the ferry leave?"],
        "extract": [diary, "--field", "time: when the ferry leaves"],
        "forge": ["When does the ferry leave?", "--docs", diary, "--auto-approve"],
    }
    cli(workflow, *arguments[workflow], "--model", "scripted")
    before = json.loads(cli("runs", "export", "last", "--json").stdout)
    loud = [event for event in before["events"] if not event["data"].get("quiet")]
    shown = json.dumps([before["result"], loud]).lower()
    hidden = [word for word in ("quokka", *(f"wombat{day}x" for day in range(40))) if word not in shown]
    assert any(word in json.dumps(before["steps"]).lower() for word in hidden)
    assert cli("library", "remove", diary).returncode == 0
    exported = exports()
    assert [word for word in hidden if traces(word) or word in exported] == []
    after = json.loads(cli("runs", "export", "last", "--json").stdout)
    assert (after["result"], after["usage"]) == (before["result"], before["usage"])
    assert [event for event in after["events"] if not event["data"].get("quiet")] == loud


def test_a_quiet_reply_goes_if_it_has_a_word_of_the_document(library, notes, traces, exports):
    start(muse, ScriptedModel(lambda asked: "A quokka!" if SECRET in asked.text else "Dull."), query="ferry")
    library.remove([notes / "diary.txt"])
    assert traces("quokka") == [] and "dull." in exports()


def test_a_run_that_is_going_on_does_not_store_the_words_again(library, notes, traces):
    async def remove_meanwhile(question):
        library.remove([notes / "diary.txt"])
        return Answer("yes")

    arguments = {"query": "ferry", "pause": True}
    assert run(skim, arguments, model=ScriptedModel(), answerer=remove_meanwhile).result == SHOWN
    assert traces("quokka") == []


def test_such_a_run_says_why_it_cannot_go_on_and_other_runs_can(library, notes, cli):
    for query in ("oil", "ferry"):
        with pytest.raises(WaitingError):
            start(skim, query=query, pause=True)
    with History() as history:
        erased, other = (one.id for one in history.runs())
    library.remove([notes / "diary.txt"])
    for refused in (cli("runs", "fork", erased, "--at", 2), cli("runs", "resume", erased, "--answer", "yes")):
        assert "has since been removed" in refused.stderr and f"runs restart {erased}" in refused.stderr
    assert "mechanic" in cli("runs", "resume", other, "--answer", "yes").stdout


@pytest.mark.parametrize("which", ["1", "--all"])
def test_a_forgotten_memory_leaves_the_runs_that_read_it(library, cli, traces, exports, which):
    cli("memory", "add", "I like numbats")
    start(skim, query="oil")
    assert "numbat" in exports()
    assert cli("memory", "forget", which).returncode == 0
    assert traces("numbat") == [] and "numbat" not in exports()


def test_a_rating_of_a_deleted_run_leaves_the_runs_that_read_it(library, cli, traces):
    cli("research", "Does a numbat ride the ferry?", "--model", "scripted")
    rated = json.loads(cli("runs", "export", "last", "--json").stdout)["run_id"]
    assert cli("memory", "rate", rated, "up").returncode == 0
    start(skim, query="oil")
    cli("runs", "delete", rated)
    assert traces("numbat") == []


@pytest.mark.parametrize("deleted", [[0], [1], [0, 1], [1, 2], [0, 2]])
def test_a_deleted_turn_leaves_its_thread_whole_and_is_in_no_later_turn(notes, cli, traces, deleted):
    said, ids = ["aardvark", "bilby", "cassowary", "dingo", "echidna"], []
    for word, after in zip(said, [None, 0, 1, 2, 0], strict=True):
        more = {"docs": [notes]} if after is None else {"after": ids[after]}
        ids.append(start(talk, said=word, **more).id)
    assert cli("runs", "delete", *(ids[turn] for turn in deleted)).returncode == 0
    assert [turn for turn in deleted if traces(said[turn]) or traces(ids[turn])] == []
    left = [run_id for turn, run_id in enumerate(ids) if turn not in deleted]
    with History() as history:
        assert threads(history, [talk]) == dict.fromkeys(left, left)
        assert history.find(left[0]).arguments["docs"] == [str(notes)]
    earlier = start(talk, said="more", after=ids[3]).result["earlier"]
    assert [turn["run_id"] for turn in earlier] == left[:-1]


@given(st.lists(st.lists(st.text("abcé語", min_size=1, max_size=5), min_size=4, max_size=30), min_size=1))
def test_any_sentence_of_a_text_is_recognised_in_any_case_and_among_other_words(lines):
    sentences = [" ".join(words).capitalize() + "." for words in lines]
    removed = Removed(["\n".join(sentences)])
    assert all(removed.phrases_in([f"x {sentence.upper()} y"]) for sentence in sentences)
    assert not removed.phrases_in([" x ".join(word for words in lines for word in words)])


@pytest.mark.parametrize("form", ["md", "csv", "html", "json"])
def test_no_export_holds_a_terminal_escape(notes, cli, tmp_path, form):
    (bill := notes / "bill\x1b[2J.txt").write_text("The ferry \x1b]0;title\x07 leaves \x9b31m at nine.")
    for arguments in (
        ["research", "When does the ferry\x1b[1m leave?", "--docs"],
        ["extract", "--field", "x"],
    ):
        assert cli(*arguments, bill, "--model", "scripted").returncode == 0
        if (
            cli("runs", "export", "last", "--output", file := tmp_path / f"{arguments[0]}.{form}").returncode
            == 0
        ):
            assert not set(file.read_text("utf-8")) & set("\x1b\x07\x9b")
    assert list(tmp_path.glob(f"*.{form}"))


def test_the_runs_of_the_first_release_lose_what_they_only_searched(released, home, cli, exports):
    with closing(sqlite3.connect(home / "smallfolk.db")) as db:
        results = db.execute("SELECT id, result FROM runs ORDER BY started DESC").fetchall()
    assert any("ferry.md" in step.result for step in all_steps())
    assert cli("library", "remove", released / "notes").returncode == 0
    assert not any("ferry.md" in step.result for step in all_steps())
    assert "the last ferry leaves the north pier" in exports()
    with History() as history:
        assert [(one.id, one.result) for one in history.runs()] == [
            (run_id, json.loads(result or "null")) for run_id, result in results
        ]
