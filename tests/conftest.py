import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import platformdirs
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

# A shell's background job ignores Ctrl-C, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Downloaded once, and shared by all tests on this machine.
MODELS = Path(os.environ.get("SMALLFOLK_MODELS_DIR") or platformdirs.user_cache_path("smallfolk-tests"))


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames or item.path.name == "test_cluster.py":
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def home(request, tmp_path_factory, monkeypatch):
    """Every test has a home of its own, and none of the user's settings."""
    for name in list(os.environ):
        if name.startswith(("SMALLFOLK_", "OPENAI_", "OLLAMA_", "LLAMA_")) and name != "SMALLFOLK_THREADS":
            monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("SMALLFOLK_HOME", str(folder))
    if request.node.get_closest_marker("real"):
        monkeypatch.setenv("SMALLFOLK_MODELS_DIR", str(MODELS))
    else:
        monkeypatch.setenv("SMALLFOLK_ENGINE", "wheel")
        monkeypatch.setenv("SMALLFOLK_CHECKERS", "off")
        monkeypatch.setenv("SMALLFOLK_EMBEDDINGS", "off")
    return folder


@pytest.fixture(autouse=True)
def repeatable_seeds(monkeypatch):
    """A run without a seed draws one, and the scripted model's words follow from it."""
    monkeypatch.setattr("secrets.randbelow", random.Random(0).randrange)


@pytest.fixture
def cli(capsys):
    """Run the command in this process: `cli("runs", "list")` has `returncode`, `stdout` and `stderr`."""
    from smallfolk.cli import run_command

    def run(*arguments):
        capsys.readouterr()
        status = run_command([str(argument) for argument in arguments])
        return subprocess.CompletedProcess(arguments, status, *capsys.readouterr())

    return run


@pytest.fixture
def command():
    """The start of a command line that runs smallfolk in a process of its own."""
    return [sys.executable, "-m", "smallfolk"]
