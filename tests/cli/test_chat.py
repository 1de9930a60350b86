"""`smallfolk chat`, through a pipe and at a terminal."""

import os
import select
import subprocess
import sys
import time

import pytest

from smallfolk.runs.journal import Journal

FERRY, WHEN = "The ferry to Holm leaves at nine.", "When does the ferry to Holm leave?"


@pytest.fixture
def island(tmp_path, cli):
    (tmp_path / "ferry.txt").write_text(FERRY)
    cli("library", "add", tmp_path / "ferry.txt", "--collection", "island")


@pytest.fixture
def chat(cli, tmp_path, monkeypatch):
    def talk(lines, *flags):
        (tmp_path / "typed").write_text("\n".join(lines))
        with (tmp_path / "typed").open() as typed:
            monkeypatch.setattr(sys, "stdin", typed)
            return cli("chat", "--model", "scripted", *flags)

    return talk


def runs():
    with Journal() as journal:
        return list(journal.runs())[::-1]


def test_each_turn_is_a_run_and_the_talk_is_taken_up_later(island, chat, tmp_path):
    done = chat([WHEN, "/1", "/9", "", "And on Sundays?"], "--collection", "island")
    assert f"{tmp_path.resolve() / 'ferry.txt'}, line 1\n{FERRY}" in done.stdout
    assert "no source 9" in done.stderr and f"chat --follow-up {runs()[1].id}" in done.stderr
    chat(["And to Holm at night?", "/typed", "/new", WHEN, "/quit", "Never asked?"], "--follow-up", "last")
    assert [len(run.result["thread"]) for run in runs()] == [0, 1, 2, 2, 0]
    assert [run.arguments["as_typed"] for run in runs()[2:4]] == [False, True]
    assert FERRY in runs()[-1].result["report"]


@pytest.mark.parametrize("flag", ["--collection", "--docs", "--follow-up"])
def test_a_wrong_flag_is_told_before_the_first_question(chat, flag):
    done = chat([], flag, "nowhere")
    assert (done.returncode, "nowhere" in done.stderr, runs()) == (2, True, [])


HESITANT = """
import asyncio, sys
from smallfolk.cli import main
from smallfolk.testing import ScriptedModel

generate = ScriptedModel.generate

async def hesitate(self, request, on_text):
    if "Slowly" in request.text and "Holm leaves" in request.text:
        on_text("Well now, let me see. It")
        await asyncio.sleep(600)
    return await generate(self, request, on_text)

ScriptedModel.generate = hesitate
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a pseudo-terminal.")
def test_at_a_terminal_a_draft_streams_ctrl_c_stops_only_it_and_earlier_questions_come_back(island, chat):
    import fcntl
    import termios

    chat([WHEN], "--collection", "island")
    keys, terminal = os.openpty()
    process = subprocess.Popen(
        [sys.executable, "-c", HESITANT, "chat", "--collection", "island", "--model", "scripted"],
        **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
        env={**os.environ, "TERM": "xterm", "COLUMNS": "100", "LINES": "30", "PROMPT_TOOLKIT_NO_CPR": "1"},
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )

    def after(*shown, type):
        screen, deadline = b"", time.monotonic() + 120
        for text in shown:
            while text not in screen:
                assert time.monotonic() < deadline and process.poll() is None, screen
                screen += os.read(keys, 4096) if select.select([keys], [], [], 0.2)[0] else b""
            screen = screen.partition(text)[2]
        os.write(keys, type)

    try:
        after(b"Ctrl-D", b">", type=b"Slowly, when does the ferry leave?\r")
        after(b"Well now", type=b"\x03")
        after(b"Stopped.", b">", type=b"\x1b[A\x1b[A\r")
        after(b"ferry.txt", b">", type=b"\x04")
        after(b"--follow-up", type=b"")
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(keys)
        os.close(terminal)
    assert [run.status for run in runs()] == ["done", "interrupted", "done"]
    assert runs()[-1].arguments["question"] == WHEN
