import csv
import json
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from smallfolk.errors import ModelError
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
    (row,) = csv.DictReader(Path("out.CSV").read_text().splitlines())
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
        " ".join(f"In week {n}, the town's {n * 3} buses ran on time." for n in range(20))
    )
    file = rows({"topic": "Should buses be free?"}, {"topic": "Should the town buy trams?"})
    flags = ["--rounds", 1, "--max-tokens", 12, "--max-tokens-judge", 12, "--model", "smol-135m"]
    found = lines(cli("batch", "debate", file, "--context", evidence, *flags).stdout)
    assert [line["status"] for line in found] == ["done", "done"]
    read = sorted(line["usage"]["evaluated_tokens"] for line in found)
    assert read[1] - read[0] > 200  # Only one of them pays for the evidence.
