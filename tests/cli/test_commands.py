import io
import json
import os
import re
import signal
import subprocess
import sys
import time

import psutil
import pytest
from rich.console import Console

from smallfolk.cli import watching
from smallfolk.events import Event, progress
from smallfolk.terminal import view
from smallfolk.workflows.registry import BUILT_IN, find_workflow

FLOW = '''
import asyncio
from pathlib import Path
from typing import Annotated
from pydantic import Field
from smallfolk import Agent, run, step, workflow

@workflow
async def echo(text: str, times: Annotated[int, Field(ge=1, description="How often.")] = 2) -> str:
    """Say it again."""
    print("chatter")
    return text * times

@step
async def wait_for(gate: Path) -> None:
    gate.with_suffix(".reached").touch()
    while not gate.exists():
        await asyncio.sleep(0.02)

@workflow
async def gated(gate: Path) -> list[str]:
    ann = Agent("Ann", max_tokens=8)
    first = await ann.ask("Name a fruit.")
    await wait_for(gate)
    return [first, await ann.ask("Name a bird.")]

@workflow
async def broken() -> int:
    return 1 // 0

run(broken, model="scripted")
'''


@pytest.fixture
def flow(tmp_path):
    (tmp_path / "flow.py").write_text(FLOW)
    return tmp_path / "flow.py"


def test_help_loads_nothing_heavy():
    check = (
        "import sys; from smallfolk.cli import run_command; run_command(['--help']);"
        "assert not {'pydantic', 'httpx', 'rich', 'numpy', 'asyncio'} & set(sys.modules)"
    )
    assert "debate" in subprocess.check_output([sys.executable, "-c", check], text=True)


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_built_in_workflow_has_help_that_matches_its_summary(cli, name):
    assert find_workflow(name).description.splitlines()[0] == BUILT_IN[name]
    assert cli(name, "--help").returncode == 0


def test_a_users_workflow_gets_flags_and_help_from_its_signature(cli, flow):
    shown = cli("run", f"{flow}:echo", "--help").stdout
    assert "Say it again." in shown and "--times" in shown and "How often." in shown
    printed = json.loads(
        cli("run", f"{flow}:echo", "ab", "--times", 3, "--model", "scripted", "--json").stdout
    )
    assert (printed["status"], printed["model"], printed["result"]) == ("done", "scripted", "ababab")
    assert set(printed["usage"]) == {
        "calls",
        "prompt_tokens",
        "evaluated_tokens",
        "generated_tokens",
        "seconds",
    }


def test_an_installed_workflow_is_a_command(cli, flow, monkeypatch):
    (info := flow.parent / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[smallfolk.workflows]\nparrot = flow:echo\n")
    flow.write_text(FLOW.replace('run(broken, model="scripted")', ""))
    monkeypatch.syspath_prepend(flow.parent)
    assert "parrot" in cli("--help").stdout
    assert cli("parrot", "ab", "--model", "scripted").stdout.endswith("abab\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["debate", "  "], "TOPIC is empty"),
        (["debate"], "TOPIC is required"),
        (["debate", "Why?", "--rounds", "0"], "--rounds is 0"),
        (["debate", "Why?", "--rounds", "2.5"], "whole number"),
        (["debate", "Why?", "--colour"], "--colour"),
        (["debate", "Why?", "--model", "smoll"], "smoll"),
        (["debate", "Why?", "--output", "."], "Cannot write"),
        (["debate", "Why?", "--output", "x.csv"], "no CSV form"),
        (["debate", "bad \udcff bytes"], "TOPIC"),
        (["debat"], 'Did you mean "debate"?'),
        (["run", "nowhere.py:x"], "There is no file"),
        (["runs", "show", "zzz"], 'There is no run "zzz"'),
    ],
)
def test_bad_usage_gets_one_message_and_stores_no_run(cli, arguments, message):
    ended = cli(*arguments)
    assert (ended.returncode, ended.stdout) == (2, "")
    assert message in ended.stderr
    assert json.loads(cli("runs", "list", "--json").stdout) == []


def test_a_fault_in_a_users_code_names_its_line(cli, flow):
    ended = cli("run", f"{flow}:broken", "--model", "scripted", "--json")
    assert ended.returncode == 1
    assert "ZeroDivisionError" in ended.stderr and "flow.py, line" in ended.stderr
    assert json.loads(ended.stdout)["status"] == "failed"


def test_markup_and_escapes_are_shown_as_text(cli, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    cli("corpse", "--model", "scripted", "--turns", 1, "--seed", "Once.")
    ended = cli(
        "runs", "fork", "last", "--at", 1, "--reply", "[/etc/hosts] [bold]x \x1b]0;title\x07 <script>."
    )
    for shown in (ended.stdout, ended.stderr, cli("runs", "show", "last").stdout):
        assert "\x1b]" not in shown
        assert all(part in shown for part in ("[/etc/hosts]", "[bold]x", "<script>", "\\x1b]0;title"))


def test_runs_are_listed_shown_exported_forked_and_deleted(cli, tmp_path):
    first = json.loads(cli("debate", "Tea?", "--rounds", 1, "--model", "scripted", "--json").stdout)
    at = re.search(r"(\d+)\. Advocate", cli("runs", "show", "last").stdout)[1]
    forked = json.loads(
        cli("runs", "fork", first["run_id"][:6], "--at", at, "--reply", "Yes, tea.", "--json").stdout
    )
    assert forked["result"]["turns"][0]["text"] == "Yes, tea."
    assert [run["run_id"] for run in json.loads(cli("runs", "list", "--json").stdout)] == [
        forked["run_id"],
        first["run_id"],
    ]
    assert f"{at}. Advocate:** Yes, tea." in cli("runs", "show", "last").stdout
    cli("runs", "export", first["run_id"], "--output", tmp_path / "run.json")
    assert json.loads((tmp_path / "run.json").read_text())["result"] == first["result"]
    assert "## Verdict" in cli("runs", "export", first["run_id"]).stdout
    assert json.loads(cli("runs", "resume", first["run_id"], "--json").stdout) == first
    cli("runs", "delete", forked["run_id"], first["run_id"])
    assert json.loads(cli("runs", "list", "--json").stdout) == []


def start_gated(command, flow, model):
    gate = flow.with_name("gate")
    process = subprocess.Popen(
        [*command, "run", f"{flow}:gated", gate, "--model", model],
        stderr=subprocess.PIPE,
        text=True,
    )
    while not gate.with_suffix(".reached").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)
    return process, gate


def test_ctrl_c_prints_the_command_that_resumes_and_one_process_owns_a_run(cli, command, flow):
    process, gate = start_gated(command, flow, "scripted")
    (running,) = json.loads(cli("runs", "list", "--json").stdout)
    assert running["status"] == "running"
    for action in ("resume", "delete"):
        assert "already running" in cli("runs", action, running["run_id"]).stderr
    process.send_signal(signal.SIGINT)
    assert f"smallfolk runs resume {running['run_id']}" in process.communicate()[1]
    assert process.returncode == 130
    gate.touch()
    assert cli("runs", "resume", running["run_id"]).returncode == 0


@pytest.mark.real
def test_after_kill_9_the_engine_is_gone_and_the_run_resumes(cli, command, flow, home):
    process, gate = start_gated(command, flow, "smol-135m")
    children = psutil.Process(process.pid).children(recursive=True)
    os.kill(process.pid, signal.SIGKILL)
    process.communicate()
    _, alive = psutil.wait_procs(children, timeout=10)
    assert children and all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
    killed = json.loads(cli("runs", "show", "last", "--json").stdout)
    assert killed["status"] == "interrupted"
    gate.touch()
    resumed = json.loads(cli("runs", "resume", "last", "--json").stdout)
    assert resumed["result"][0] == killed["steps"][0]["result"]
    assert resumed["usage"]["calls"] == 2


def test_a_full_disk_gets_one_message_and_stored_runs_stay_whole(cli, command):
    import resource

    first = json.loads(cli("corpse", "--model", "scripted", "--json").stdout)
    ended = subprocess.run(
        [*command, "corpse", "--model", "scripted", "--turns", "60"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000)),
    )
    assert ended.returncode == 1
    assert "disk has room" in ended.stderr and "Traceback" not in ended.stderr
    assert json.loads(cli("runs", "resume", first["run_id"], "--json").stdout) == first
    assert len(json.loads(cli("runs", "resume", "last", "--json").stdout)["result"]["turns"]) == 60


def test_a_terminal_shows_signs_that_only_look_like_emphasis(monkeypatch):
    screen = Console(force_terminal=True, width=80)
    monkeypatch.setattr(watching, "console", lambda: screen)
    with screen.capture() as shown:
        watching.print_markdown("**So** 2*3*4 = 24 in __init__")
    assert "2*3*4 = 24 in __init__" in shown.get() and "**" not in shown.get()


def test_a_terminal_shows_replies_and_downloads_as_they_grow_but_no_quiet_words(monkeypatch):
    screen = Console(force_terminal=True, force_interactive=True, width=80, file=io.StringIO())
    monkeypatch.setattr(view, "console", lambda stderr: screen)
    with view.TerminalView() as show:
        for path, agent, quiet in (("1", "Ann", False), ("2", "Bo", True)):
            show(Event("speaking", "", agent, {"quiet": quiet}, path))
            for word in (agent, " likes", " tea"):
                show(Event("token", word, agent, {"quiet": quiet}, path))
        show(progress("Fetching", 1e6, 9e6, unit="bytes"))
        show(progress("Fetching", 4e6, 9e6, unit="bytes"))
    shown = screen.file.getvalue()
    assert all(words in shown for words in ("Ann likes tea", "reading: Bo", "4 of 9 MB, about"))
    assert "Bo likes" not in shown
    show(progress("Fetching", 9e6, 9e6, unit="bytes"))
    assert "Fetching: done" in screen.file.getvalue()
