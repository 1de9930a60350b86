"""A batch that is run again keeps its rows only if nothing that they were made from has changed."""

import json
from pathlib import Path

import pytest

from smallfolk.batch.cluster import for_a_cluster
from smallfolk.batch.rows import Row
from smallfolk.workflows.registry import find_workflow

FLOW = """
import tempfile
from pathlib import Path
from smallfolk import load_agent, load_team, step, workflow

HERE = Path(__file__).parent
POET = load_agent(HERE / "poet.md")

@step
def look_up(name: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "a").write_text(name)
        Path(scratch, "a").read_text()
    with open("log.txt", "a") as log:
        log.write(name)
    Path("log.txt").read_text()
    try:
        return Path("tables", name).read_text()
    except FileNotFoundError:
        return ""

@workflow
async def flow(name: str) -> list[str]:
    team = await load_team(HERE / "team")
    return [POET.instructions, await look_up(name), *(agent.instructions for agent in team)]
"""


def agent(instructions):
    return f"---\ntemp: 0\n---\n{instructions}"


@pytest.fixture
def batch(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"flow.py": FLOW, "poet.md": agent("old"), "team/ann.md": agent("old"), "tables/a": "old"}
    for name, text in (files | {"rows.csv": "name,problem,question\na,Why?,Why?\nb,How?,How?\n"}).items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)

    def run(workflow="flow.py", *flags):
        done = cli("batch", workflow, "rows.csv", "--model", "scripted", *flags)
        assert done.returncode == 0, done.stderr
        run.told = done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


@pytest.mark.parametrize("name", ["poet.md", "team/ann.md", "team/bob.md", "tables/a", "tables/b"])
def test_a_change_to_any_file_that_the_workflow_read_runs_the_rows_again(name, batch):
    batch()
    Path(name).write_text(agent("new"))
    lines = batch()
    assert "has changed" in batch.told and "new" in str([line["result"] for line in lines])
    assert batch() == lines


def test_saving_again_and_other_files_are_no_change(batch):
    lines = batch()
    for name in ("poet.md", "team/ann.md", "tables/a"):
        Path(name).write_text(Path(name).read_text())
    for name in ("unrelated.md", "tables/c", "log.txt"):
        Path(name).write_text("new")
    assert batch() == lines


def test_an_agent_behind_a_link_counts(batch):
    Path("linked").mkdir()
    Path("linked/bob.md").write_text(agent("old"))
    Path("team/more").symlink_to(Path("linked").absolute())
    command = ("solve", "--team", "team", "--rounds", "1")
    lines = batch(*command)
    assert batch(*command) == lines
    Path("linked/bob.md").write_text(agent("new"))
    assert batch(*command)[0]["run_id"] != lines[0]["run_id"]


def test_a_batch_on_a_collection_goes_by_that_collections_documents(batch, cli):
    for name in ("work.md", "home.md"):
        Path(name).write_text("The bus leaves at nine.")
    cli("library", "add", "work.md", "--collection", "work")
    cli("library", "add", "home.md")
    batch("research", "--collection", "work")
    for name, counts in (("home.md", False), ("work.md", True)):
        Path(name).write_text("The bus leaves at half past ten.")
        batch("research", "--collection", "work")
        assert ("has changed" in batch.told) is counts


def test_a_cluster_is_sent_a_collections_documents_and_no_others(batch, cli):
    cli("library", "add", "poet.md", "--collection", "work")
    cli("library", "add", "team")
    given = {"docs": [], "collection": "work"}
    (row,) = for_a_cluster(find_workflow("research"), [Row(1, {}, given)])
    assert row.arguments == {"docs": [str(Path("poet.md").absolute())], "collection": None}
    assert "only on this machine" in for_a_cluster(find_workflow("forge"), [Row(1, {}, given)])[0].problem


def test_results_among_the_documents_are_no_change(batch):
    for _ in range(3):
        batch("research", "--docs", "team", "--output", "team/results.csv")
        assert "has changed" not in batch.told
    assert "2 done before" in batch.told
