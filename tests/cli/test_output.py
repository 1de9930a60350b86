"""What --output may write over, and how smallfolk knows its own files again."""

import json
import os
import shutil
import subprocess
import time

import pytest

from smallfolk import resume
from smallfolk.events import Answer
from smallfolk.library import Library, find_documents
from smallfolk.runs.journal import Journal

FERRY = "The ferry leaves at nine.\n"
AGENT = "---\ndescription: writes\n---\nYou write.\n"
FLOW = """
import asyncio
from pathlib import Path
from pydantic import BaseModel
from smallfolk import Human, load_agent, step, workflow

POET = load_agent(Path(__file__).with_name("poet.md"))

class Report(BaseModel):
    text: str
    def to_markdown(self): return f"# Report\\n\\n{self.text}"
    def to_html(self): return f"<p>{self.text}</p>"
    def to_rows(self): return [{"text": self.text}]

@workflow
async def report(text: str = "The ferry is late.", docs: list[Path] = []) -> Report:
    return Report(text=text)

@workflow
async def copy() -> str:
    return await step(lambda: Path("in/ferry.md").read_text())()

@workflow
async def asking() -> str:
    return await Human().ask("What?")

@workflow
async def gated(gate: Path) -> str:
    gate.with_suffix(".reached").touch()
    while not gate.exists():
        await asyncio.sleep(0.02)
    return "through"
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SMALLFOLK_MODEL", "scripted")
    monkeypatch.setenv("HOME", str(tmp_path))
    texts = {
        "in/ferry.md": FERRY,
        "in/costs.csv": "item,cost\nrope,3\n",
        "elsewhere.md": FERRY,
        "agents/poet.md": AGENT,
        "more/bard.md": AGENT,
        "poet.md": AGENT,
        "team.yaml": "- name: Ann\n",
        "rows.csv": "problem\nOne and one?\n",
        "flow.py": FLOW,
    }
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        os.utime(tmp_path / name, (time.time() - 60,) * 2)  # A user's files are older than the run.
    (tmp_path / "soft.md").symlink_to(tmp_path / "in/ferry.md")
    (tmp_path / "hard.md").hardlink_to(tmp_path / "in/ferry.md")
    (tmp_path / "door").symlink_to(tmp_path / "in")
    (tmp_path / "in/linked.md").symlink_to(tmp_path / "elsewhere.md")
    (tmp_path / "agents/more").symlink_to(tmp_path / "more")


def count_runs():
    with Journal() as journal:
        return journal.count()


def assert_refused(cli, tmp_path, line, output):
    target = tmp_path / output.removeprefix("~/")
    before, runs = target.read_bytes(), count_runs()
    done = cli(*line.split(), f"--output={output}")
    assert (done.returncode, "would overwrite" in done.stderr) == (2, True), done.stderr
    assert (target.read_bytes(), count_runs()) == (before, runs)


@pytest.mark.parametrize(
    ("line", "output"),
    [
        *(
            ("research When? --docs in/ferry.md", name)
            for name in ("./in/ferry.md", "~/in/ferry.md", "soft.md")
        ),
        *(("research When? --docs in", name) for name in ("hard.md", "door/../in/ferry.md", "elsewhere.md")),
        ("extract door --field total", "in/costs.csv"),
        ("debate Why? --context hard.md", "in/ferry.md"),
        ("forge Write", "agents/poet.md"),
        ("forge Write", "more/bard.md"),
        ("forge --list", "agents/poet.md"),
        ("solve Why? --team team.yaml", "team.yaml"),
        ("run flow.py:report", "flow.py"),
        ("run flow.py:report", "poet.md"),
        ("batch solve rows.csv", "rows.csv"),
        ("batch solve rows.csv --team team.yaml", "team.yaml"),
    ],
)
def test_a_file_that_is_read_is_refused_before_the_work(line, output, cli, tmp_path):
    assert_refused(cli, tmp_path, line, output)


def test_a_library_document_and_the_store_are_refused(cli, tmp_path, home):
    assert cli("library", "add", "in").returncode == 0
    assert_refused(cli, tmp_path, "research When?", "in/ferry.md")
    assert "would overwrite" in cli("run", "flow.py:report", "--output", home / "library.db").stderr


@pytest.mark.parametrize(
    "line",
    [
        "runs export last",
        "runs resume last",
        "runs restart last",
        "runs fork last --at 1",
        "research Why? --follow-up last",
    ],
)
def test_what_an_earlier_run_read_is_refused(line, cli, tmp_path):
    assert cli("research", "When?", "--docs", "in").returncode == 0
    assert_refused(cli, tmp_path, line, "in/ferry.md")


def test_a_villages_export_spares_its_world(cli, tmp_path):
    assert cli("city", "world", "world.json").returncode == 0
    assert cli("city", "--world", "world.json", "--days", "1", "--citizens", "2").returncode == 0
    assert_refused(cli, tmp_path, "city export last", "world.json")


def test_a_file_that_a_workflow_opens_by_itself_is_spared_and_so_is_the_result(cli, tmp_path):
    done = cli("run", "flow.py:copy", "--output", "in/ferry.md")
    assert (done.returncode, done.stdout.strip()) == (2, FERRY.strip())
    assert "would overwrite" in done.stderr


def test_an_original_is_not_taken_for_the_output_that_repeats_it(cli, tmp_path):
    assert cli("run", "flow.py:copy", "--output", "in/copy.md").returncode == 0
    names = {path.name for path in find_documents([tmp_path / "in"])[0]}
    assert "ferry.md" in names and "copy.md" not in names


@pytest.mark.parametrize("ending", ["md", "txt", "html", "csv", "xlsx"])
def test_own_output_may_be_written_again_and_is_no_evidence(ending, cli, tmp_path):
    for text in ("Zebras swim.", "Zebras row."):
        done = cli("run", "flow.py:report", "--text", text, "--docs", "in", "--output", f"in/out.{ending}")
        assert done.returncode == 0, done.stderr
    shutil.copy(tmp_path / f"in/out.{ending}", copy := tmp_path / f"in/renamed.{ending}")
    with Library.of([tmp_path / "in"]) as library:
        assert [each.reason[:17] for each in library.update().unread] == ["smallfolk made it"] * 2
        assert not library.search("zebras") and library.search("ferry")
    assert copy not in find_documents(list((tmp_path / "in").iterdir()))[0]
    assert find_documents([copy]) == ([copy], [])


@pytest.mark.parametrize("ending", ["md", "html", "xlsx"])
def test_a_report_is_known_in_another_home(ending, cli, tmp_path, monkeypatch):
    cli("run", "flow.py:report")
    assert cli("runs", "export", "last", "--output", "in/out.md").returncode == 0
    assert cli("run", "flow.py:report", "--output", f"in/report.{ending}").returncode == 0
    (tmp_path / "in/out.md").write_text(f"My remark.\n\n{(tmp_path / 'in/out.md').read_text()}\nAnother.")
    monkeypatch.setenv("SMALLFOLK_HOME", str(tmp_path / "other"))
    assert [path.name for path in find_documents([tmp_path / "in"])[0]] == [
        "costs.csv",
        "ferry.md",
        "linked.md",
    ]


def test_a_mailbox_that_holds_a_report_is_read(cli, tmp_path):
    cli("run", "flow.py:report", "--output", "out.md")
    mail = (
        f"From ann@a.example Mon Jan  4 09:00:00 2027\nSubject: Look\n\n{(tmp_path / 'out.md').read_text()}"
    )
    (box := tmp_path / "in/mail.mbox").write_text(mail)
    assert box in find_documents([tmp_path / "in"])[0]


def test_a_report_among_the_documents_is_spared_once_it_is_edited(cli, tmp_path, monkeypatch):
    line = "run flow.py:report --docs in"
    cli(*line.split(), "--output", "in/out.md")
    monkeypatch.setenv("SMALLFOLK_HOME", str(tmp_path / "other"))
    assert cli(*line.split(), "--output", "in/out.md").returncode == 0
    with (tmp_path / "in/out.md").open("a") as report:
        report.write("My remark.")
    assert_refused(cli, tmp_path, line, "in/out.md")


@pytest.mark.parametrize("line", ["run flow.py:report", "runs export last", "batch solve rows.csv"])
def test_printed_output_is_known_however_the_shell_saves_it(line, cli, tmp_path):
    cli("run", "flow.py:report")
    (saved := tmp_path / "in/saved.txt").write_text(cli(*line.split()).stdout, "utf-16", newline="\r\n")
    assert saved not in find_documents([tmp_path / "in"])[0]


def test_a_killed_run_writes_its_file_when_resumed_from_another_folder(cli, command, tmp_path, monkeypatch):
    line = [*command, "run", "flow.py:gated", "gate", "--json", "--output", "out/result"]
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as process:
        while not (tmp_path / "gate.reached").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    (tmp_path / "gate").touch()
    monkeypatch.chdir("in")
    assert cli("runs", "resume", "last").returncode == 0
    written = tmp_path / "out/result"
    assert json.loads(written.read_text())["result"] == "through"
    written.write_text("my edits")
    assert cli("runs", "resume", "last").returncode == 0
    assert written.read_text() == "my edits"


def test_another_view_writes_the_file_and_a_fork_does_not(cli, tmp_path):
    async def answer(_question):
        return Answer("first")

    assert cli("run", "flow.py:asking", "--output", "out.md").returncode == 1
    resume("last", answerer=answer)
    assert (tmp_path / "out.md").read_text() == "first\n"
    assert cli("runs", "fork", "last", "--at", "2", "--reply", "second").stdout == "second\n"
    assert (tmp_path / "out.md").read_text() == "first\n"
