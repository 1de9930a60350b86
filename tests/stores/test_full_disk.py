"""Every kind of deleting, on a real file system with no free byte."""

import json
import random
import shutil
import subprocess
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

from smallfolk import run
from smallfolk.store import open_store, reserve
from smallfolk.testing import ScriptedModel
from tests.stores.flows import skim
from tests.web.serving import serving


@pytest.fixture(autouse=True)
def fill(home):
    """Puts the home on a small disk, and gives a function that fills that."""
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", home]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("Only root on Linux can mount a small disk.")

    def fill():
        with suppress(OSError), (home / "filler").open("ab", buffering=0) as filler:
            while True:
                filler.write(bytes(65536))
        assert shutil.disk_usage(home).free == 0

    yield fill
    subprocess.run(["umount", "--lazy", home], check=True)


@pytest.fixture
def notes(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (folder / "ferry.txt").write_text("The ferry leaves at nine.")
    (folder / "diary.txt").write_text("Before the ferry leaves, the key is hidden under the quokka.")
    return folder


@pytest.mark.parametrize("in_use", [False, True])
def test_runs_documents_and_memories_are_listed_and_deleted(notes, cli, fill, traces, in_use):
    cli("library", "add", notes)
    cli("memory", "add", "I like numbats")
    kept, gone = (run(skim, {"query": f"ferry {word}"}, model=ScriptedModel()) for word in ("", "xerxes"))
    with ExitStack() as server:
        if in_use:
            server.enter_context(closing(open_store())).execute("SELECT * FROM runs").fetchall()
        for word, line in {
            "xerxes": ["runs", "delete", gone.id],
            "quokka": ["library", "remove", notes / "diary.txt"],
            "numbat": ["memory", "forget", 1],
        }.items():
            fill()
            assert cli(line[0], "list").returncode == 0 and traces(word)
            done = cli(*line)
            assert (done.returncode, traces(word)) == (0, []), done.stderr
        for line in (["memory", "gc"], ["memory", "forget", "--all"]):
            fill()
            assert cli(*line).returncode == 0
        fill()
        assert "room" in cli("memory", "add", "I like wasps").stderr
        assert json.loads(cli("runs", "export", kept.id, "--json").stdout)["result"] == kept.result


def test_a_library_too_large_to_be_rewritten_is_wiped_in_place(notes, cli, fill, traces, monkeypatch, caplog):
    monkeypatch.setattr(reserve, "MOST_BYTES", 4_000_000)
    chance = random.Random(1)
    for name, mark, count in (("kept.txt", "wombat", 3000), ("diary.txt", "quokka", 1500)):
        lines = (f"{mark} " + " ".join(f"w{chance.randrange(9999)}" for _ in range(90)) for _ in range(count))
        (notes / name).write_text("\n\n".join(lines))
    cli("library", "add", notes)
    fill()
    assert cli("library", "remove", notes / "diary.txt").returncode == 0
    assert "too full" in caplog.text and traces("quokka") == []
    fill()
    assert "wombat" in cli("library", "search", "wombat").stdout


def test_the_page_deletes_uploads_runs_and_memories(fill, traces):
    with serving() as api:
        paths = {
            word: api.post("/uploads", params={"name": "a.txt"}, content=f"The {word} is fed.").json()["path"]
            for word in ("quokka", "wombat")
        }
        api.post("/documents", json={"path": paths["quokka"]}).raise_for_status()
        api.until(api.start("corpse"))
        api.post("/memories", json={"text": "I like numbats"}).raise_for_status()
        for word, route, query in [
            *((word, "/documents", {"source": path}) for word, path in paths.items()),
            ("numbat", "/memories/1", {}),
            ("corpse", "/runs/last", {}),
        ]:
            fill()
            assert [api.get(listed).status_code for listed in ("/runs", "/documents", "/memories")] == [
                200
            ] * 3
            assert (api.delete(route, params=query).status_code, traces(word)) == (204, [])
        assert not any(Path(path).parent.exists() for path in paths.values())
