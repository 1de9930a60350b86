"""A real scheduler and real workers on loopback. Each worker has a home and a folder of its own."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections import Counter

import pytest

pytest.importorskip("distributed")
DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def until(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    file = tmp_path_factory.mktemp("scheduler") / "scheduler.json"
    line = [*DASK, "scheduler", *LOOPBACK, "--port", "0", "--scheduler-file", file]
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as process:
        try:
            until(lambda: file.exists() and file.read_text().endswith("}"))
            yield json.loads(file.read_text())["address"]
        finally:
            process.kill()


@pytest.fixture
def workers(address, tmp_path_factory):
    started = []

    def start(count):
        folders = [tmp_path_factory.mktemp("worker") for _ in range(count)]
        for folder in folders:
            line = [*DASK, "worker", address, *LOOPBACK, "--no-nanny", "--local-directory", folder]
            with (folder / "log").open("w") as log:
                environment = {**os.environ, "SMALLFOLK_HOME": str(folder / "home")}
                started.append(subprocess.Popen(line, cwd=folder, env=environment, stdout=log, stderr=log))
        until(lambda: all("Registered to" in (folder / "log").read_text() for folder in folders))
        return folders

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def submit(command, address, tmp_path):
    started = []

    def submit(workflow, file, *flags, model="scripted"):
        line = [*command, "batch", workflow, file, "--cluster", address, "--model", model, *flags]
        pipe = subprocess.PIPE
        started.append(subprocess.Popen(list(map(str, line)), stdout=pipe, stderr=pipe, text=True))
        return started[-1]

    yield submit
    for process in started:
        process.kill()


def finish(process):
    out, errors = process.communicate(timeout=150)
    assert "Traceback" not in errors
    return [json.loads(line) for line in out.splitlines()], errors


def calls(log):
    return [line.split() for line in log.read_text().splitlines()] if log.exists() else []


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "silent"])
def test_a_lost_workers_runs_go_on_elsewhere(blow, workers, submit, flows, rows, cli, monkeypatch):
    monkeypatch.setenv("SMALLFOLK_WORKER_SILENCE", "6")
    workers(2)
    log, file = flows.parent / "log", rows(*({"name": f"row{n}"} for n in range(18)))
    process = submit(f"{flows}:count", file, "--steps", 6, "--pause", 0.1, "--log", log, "--concurrency", 3)

    def worker_in_mid_run():
        """Between two runs, a worker would have nothing to hand over."""
        made = calls(log)
        counts = Counter(pid for *_, pid in made)
        are_busy = len(counts) == 2 and min(counts.values()) >= 4
        return are_busy and int(made[-1][1]) == 2 and int(made[-1][2])

    os.kill(victim := until(worker_in_mid_run), blow)
    found, errors = finish(process)
    assert [line["result"]["answer"] for line in found] == [f"ROW{n}" for n in range(18)]
    assert "go on elsewhere" in errors
    made = Counter((name, number) for name, number, _ in calls(log))
    repeated = [name for (name, _), times in made.items() if times > 1]
    assert len(made) == 18 * 6
    assert len(repeated) == len(set(repeated)) <= 3  # One call of each run that it held, at most.
    moved = {name for name, _, pid in calls(log) if int(pid) == victim}
    assert moved & {name for name, _, pid in calls(log) if int(pid) != victim}
    assert len(json.loads(cli("runs", "list", "--json").stdout)) == 18
    shown = json.loads(cli("runs", "show", found[0]["run_id"], "--json").stdout)
    assert shown["usage"]["calls"] == 1


def test_documents_reach_the_worker_and_the_journal_names_the_originals(workers, submit, flows, rows, cli):
    (folder,) = workers(1)
    (notes := flows.parent / "my nötes").mkdir()
    (notes / "note.txt").write_text("The lighthouse at Skerry was built in 1871.")
    (notes / "private.md").write_text("The lighthouse keeper's pin is 4242.")
    log, file = flows.parent / "log", rows({"name": "a", "notes": str(notes)})
    process = submit(f"{flows}:quote", file, "--log", log, "--pause", 0.5)
    until(lambda: len(calls(log)) == 2)
    assert [copy.read_text() for copy in folder.rglob("note.txt")] == [(notes / "note.txt").read_text()]
    process.send_signal(signal.SIGINT)
    assert "The same command goes on" in finish(process)[1]
    # What began on a worker's copies can end here, on the originals.
    resumed = json.loads(cli("runs", "resume", "last", "--json").stdout)
    assert resumed["result"][0] == str(notes / "note.txt")

    cli("library", "add", notes)
    cli("library", "remove", notes / "private.md")
    questions = rows(
        {"question": "When was the lighthouse at Skerry built?"}, {"question": "The keeper's pin?"}
    )
    (built, pin), _ = finish(submit("research", questions, "--depth", "quick"))
    assert (built["result"]["claims"] or built["result"]["closest"])[0]["source"] == str(notes / "note.txt")
    assert "4242" not in json.dumps(pin)
    kept = [path for path in folder.rglob("*") if path.is_file() and b"Skerry" in path.read_bytes()]
    assert kept == []


def test_a_row_that_kills_its_workers_fails_alone(workers, submit, flows, rows):
    workers(4)
    file = rows(*({"name": name} for name in ("a", "poison", "x", "y", "z")))
    found, _ = finish(submit(f"{flows}:count", file, "--pause", 0.2))
    assert [line["status"] for line in found] == ["done", "failed", "done", "done", "done"]
    assert "3 workers were lost" in found[1]["error"]


def test_a_model_that_no_worker_has_is_an_error(workers, submit, flows, rows):
    workers(1)
    process = submit(f"{flows}:count", rows({"name": "a"}), model="/nowhere/model.gguf")
    assert "No worker can do this batch" in finish(process)[1]
    assert process.returncode == 1


@pytest.mark.real
def test_a_worker_runs_a_real_model(workers, submit, rows):
    workers(1)
    file = rows({"seed": "The door opened."}, {"seed": "It rained."})
    found, _ = finish(submit("corpse", file, "--turns", 1, "--max-tokens", 12, model="smol-135m"))
    assert [(line["status"], line["usage"]["generated_tokens"] > 0) for line in found] == [("done", True)] * 2


@pytest.mark.parametrize(("scheme", "message"), [("tcp", "Cannot reach"), ("tls", "needs a certificate")])
def test_a_scheduler_that_cannot_be_reached_is_one_message(command, rows, scheme, message):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        line = [
            "batch",
            "corpse",
            rows({"turns": 1}),
            "--cluster",
            f"{scheme}://127.0.0.1:{closed.getsockname()[1]}",
        ]
        done = subprocess.run([*command, *line], capture_output=True, text=True)
    assert done.returncode == 1
    assert message in done.stderr.splitlines()[-1]
