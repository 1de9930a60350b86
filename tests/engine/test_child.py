"""The supervisor of child processes."""

import inspect
import json
import os
import runpy
import subprocess
import sys
import time

import psutil
import pytest

from smallfolk.children import Child, Stopped
from smallfolk.children.inside import run_program
from smallfolk.errors import ModelError
from smallfolk.models.backends.own_server import OwnServer

PARENT = """
import sys, time
from smallfolk.children import Child, inside
grandchild = "import os; os.system('echo up; exec sleep 60')"
child = Child("server", on_line=lambda line: print(line, flush=True))
child.start(inside.run_program, [sys.executable, "-c", grandchild])
time.sleep(60)
"""


def test_a_child_that_fails_is_quoted():
    with Child("test") as child, pytest.raises(Stopped, match="JSONDecodeError: Expecting value"):
        child.call(json.loads, "no")


async def test_a_server_that_dies_at_the_start_is_quoted():
    with pytest.raises(ModelError, match="The server did not start: error: no weights"):
        await OwnServer("The server").start(
            {}, run_program, [sys.executable, "-c", "print('error: no weights')"]
        )


def test_a_file_in_the_current_folder_is_not_imported(tmp_path, monkeypatch):
    (tmp_path / "queue.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend("")
    with Child("test") as child:
        assert child.call(os.getpid) == child.pid


def test_a_busy_child_is_stopped():
    with Child("test") as child:
        child.start(time.sleep, 60)
    assert not child.alive


@pytest.mark.skipif(os.name != "posix", reason="it needs process groups")
def test_a_program_and_its_own_children_die_with_the_parent():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"up\n"
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    _, left = psutil.wait_procs(children, timeout=10)
    assert len(children) == 3 and all(child.status() == psutil.STATUS_ZOMBIE for child in left)


def test_on_windows_a_child_is_out_of_reach_of_ctrl_c(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    assert runpy.run_path(inspect.getfile(Child))["_OWN_GROUP"] == {"creationflags": 0x200}
