import csv
import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from smallfolk.batch.plan import Batch
from smallfolk.errors import ModelError, StoreError
from smallfolk.library.memory import current_run
from smallfolk.runs.journal import Journal
from smallfolk.testing import ScriptedModel


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def calls():
    return [tuple(line.split()[:2]) for line in Path("log").read_text().splitlines()]


@pytest.fixture
def batch(cli, flows):
    return lambda file, *flags: cli("batch", f"{flows}:count", file, "--model", "scripted", *flags)


def test_each_line_is_a_runs_json_plus_its_input_in_the_files_order(batch, rows, cli):
    done = batch(rows({"name": "z", "pause": 0.05, "id": 7}, {"name": "a"}))
    first, second = lines(done.stdout)
    assert done.returncode == 0
    assert (first["input"], second["result"]["answer"]) == ({"name": "z", "pause": 0.05, "id": 7}, "A")
    shown = json.loads(cli("runs", "show", first["run_id"], "--json").stdout)
    assert all(shown[key] == first[key] for key in first.keys() - {"input", "line"})
    assert "no parameters of count: id" in done.stderr


def test_bad_and_failing_rows_are_reported_and_the_rest_go_on(batch, rows):
    done = batch(
        rows({"name": "a", "steps": "x"}, {"name": "broken"}, {"name": "b"}), "--output", "out.jsonl"
    )
    assert done.returncode == 1
    assert [line["status"] for line in lines(Path("out.jsonl").read_text())] == ["failed", "failed", "done"]
    assert "line 1: steps is 'x'" in done.stderr
    assert "line 2: ValueError: this row is broken" in done.stderr


def test_csv_is_safe_in_a_spreadsheet(batch, rows):
    batch(rows({"name": "=cmd()", "@x": "-1+1"}), "--output", "out.CSV")
    (row,) = csv.DictReader(Path("out.CSV").read_text("utf-8-sig").splitlines())
    assert Path("out.CSV").read_bytes().startswith(b"\xef\xbb\xbfname,")
    assert (row["name"], row["'@x"], row["result.answer"]) == ("'=cmd()", "'-1+1", "'=CMD()")


def test_the_input_is_never_overwritten(batch, rows):
    done = batch(file := rows({"name": "a"}), "--output", "./rows.jsonl")
    assert (done.returncode, file.read_text()) == (2, '{"name": "a"}\n')


def test_repeats_vary_the_seed_and_are_scored(batch, rows):
    file = rows({"name": "a", "Gold": "a"}, {"name": "b", "Gold": "c"}, {"name": "c"})
    totals = json.loads(batch(file, "--repeat", 2, "--expect", "gold", "--rng-seed", 5, "--json").stdout)
    assert [line["rng_seed"] for line in totals["results"]] == [5, 6] * 3
    assert [line["correct"] for line in totals["results"]] == [True, True, False, False, None, None]
    assert (totals["score"]["right"], totals["score"]["of"]) == (2, 4)
    assert totals["results"][0]["result"]["said"] != totals["results"][1]["result"]["said"]


def test_a_debate_is_scored_by_its_winner(cli, rows):
    file = rows({"topic": "Tea is best.", "gold": ["advocate", "critic", "draw"]})
    assert lines(cli("batch", "debate", file, "--expect", "gold", "--model", "scripted").stdout)[0]["correct"]


def test_a_workflow_with_no_answer_is_not_scored(cli, rows):
    done = cli("batch", "corpse", rows({"turns": 1, "gold": 1}), "--expect", "gold", "--model", "scripted")
    assert (done.returncode, "no answer to score" in done.stderr) == (2, True)


def test_only_new_rows_run_unless_all_are_asked_for(batch, rows):
    batch(rows({"name": "a"}), "--log", "log", "--steps", 1)
    file = rows({"name": "b"}, {"name": "a"}, {"name": "a"})
    assert "1 done before" in batch(file, "--log", "log", "--steps", 1).stderr
    assert sorted(name for name, _ in calls()) == ["a", "a", "b"]
    batch(file, "--log", "log", "--steps", 1, "--again")
    assert len(calls()) == 6


def test_rows_run_again_when_their_documents_change(cli, flows, rows):
    Path("notes").mkdir()
    for text in ("old", "newer"):
        Path("notes/note.txt").write_text(text)
        done = cli("batch", f"{flows}:quote", rows({"name": "a", "notes": "notes"}), "--model", "scripted")
        assert lines(done.stdout)[0]["result"][1] == text


@pytest.mark.parametrize("edited", ["flows.py", "helping.py", "notes/note.txt", None])
def test_an_interrupted_batch_never_mixes_old_and_new_code_or_files(cli, flows, rows, monkeypatch, edited):
    Path("notes").mkdir()
    Path("notes/note.txt").write_text("old")
    monkeypatch.delitem(sys.modules, "helping", raising=False)
    monkeypatch.syspath_prepend(flows.parent)
    file = rows(*({"name": name} for name in "abcd"))
    line = ["batch", f"{flows}:quote", file, "--notes", "notes", "--log", "log", "--model", "scripted"]
    ended = Batch.ended

    def interrupt(batch, job, problem):
        ended(batch, job, problem)
        if batch.left == 2:
            raise StoreError("Stopped.")

    with monkeypatch.context() as stopping:
        stopping.setattr(Batch, "ended", interrupt)
        assert cli(*line, "--concurrency", 1).returncode == 1
    flows.write_text(flows.read_text())  # Saving it again is no change.
    if edited:
        Path(edited).write_text(Path(edited).read_text() + "\n# edited\n")
    again = cli(*line)
    assert ("has changed, so every row is run again" in again.stderr) == bool(edited)
    assert Counter(name for name, _ in calls())["a"] == (6 if edited else 3)


def test_commits_share_syncs_and_no_step_starts_before_the_last_is_on_the_disk(batch, rows, monkeypatch):
    committed, synced, syncs, early = [], set(), [], []
    commit, fsync, reply = Journal.commit, os.fsync, ScriptedModel._reply

    def note_commit(journal, run_id, step, *rest):
        events = commit(journal, run_id, step, *rest)
        committed.append((run_id, step.path))
        return events

    def slow_sync(descriptor):
        covered = list(committed)
        time.sleep(0.02)
        fsync(descriptor)
        synced.update(covered)
        syncs.append(descriptor)

    def check(model, request):
        early.extend(step for step in committed if step[0] == current_run() and step not in synced)
        return reply(model, request)

    monkeypatch.setattr(Journal, "commit", note_commit)
    monkeypatch.setattr(os, "fsync", slow_sync)
    monkeypatch.setattr(ScriptedModel, "_reply", check)
    assert batch(rows(*({"name": f"{n}"} for n in range(32))), "--concurrency", 32).returncode == 0
    assert (len(committed), early, synced) == (96, [], set(committed))
    assert len(syncs) < len(committed) / 2


def test_rows_with_a_common_prefix_run_together(batch, rows):
    file = rows(*({"name": f"{n}", "steps": 1 + n % 2} for n in range(6)))
    batch(file, "--log", "log", "--concurrency", 1)
    assert list(dict.fromkeys(name for name, _ in calls())) == list("024135")


def test_a_model_that_keeps_failing_stops_the_batch(batch, rows, monkeypatch):
    def fail(*_):
        raise ModelError("It is down.")

    monkeypatch.setattr(ScriptedModel, "_reply", fail)
    done = batch(rows(*({"name": f"{n}"} for n in range(200))), "--log", "log", "--steps", 1)
    assert "in a row: It is down." in done.stderr
    assert len(calls()) < 40


def test_after_a_kill_the_same_command_does_only_what_is_unfinished(command, flows, rows):
    file = rows(*({"name": f"row{n}"} for n in range(12)))
    line = [*command, "batch", f"{flows}:count", file, "--model", "scripted", "--output", "out.jsonl"]
    line += ["--log", "log", "--pause", "0.1", "--steps", "4", "--concurrency", "3"]
    Path("log").touch()
    with subprocess.Popen(line) as process:
        while len(calls()) < 20 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert len(calls()) < 48
    subprocess.run(line, check=True)
    assert len(Counter(calls())) == 48
    assert len(calls()) <= 48 + 3
    assert [line["result"]["answer"] for line in lines(Path("out.jsonl").read_text())] == [
        f"ROW{n}" for n in range(12)
    ]


@pytest.mark.real
def test_rows_share_one_engine_and_its_cache(cli, rows, tmp_path):
    (evidence := tmp_path / "evidence.txt").write_text(
        " ".join(f"In week {n}, the town's {n * 3} buses ran on time." for n in range(40))
    )
    file = rows({"topic": "Should buses be free?"}, {"topic": "Should the town buy trams?"})
    flags = ["--rounds", 1, "--max-tokens", 12, "--max-tokens-judge", 12, "--model", "smol-135m"]
    found = lines(cli("batch", "debate", file, "--context", evidence, *flags).stdout)
    assert [line["status"] for line in found] == ["done", "done"]
    read = sorted(line["usage"]["evaluated_tokens"] for line in found)
    assert read[1] - read[0] > 300  # Only one of them pays for the evidence.
