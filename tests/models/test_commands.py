import json
from pathlib import Path

import pytest

from smallfolk.cli.doctor import what_would_be_faster
from smallfolk.models.hardware import EngineBuild, Hardware
from tests.models.support import publish


def test_pull_prints_only_the_path_and_list_then_shows_it(cli, hub, weights):
    publish(hub, "HuggingFaceTB/SmolLM2-360M-Instruct", {"smol-Q8_0.gguf": weights})
    publish(hub, "a/b", {"b-Q4_0.gguf": weights})
    pulled = cli("models", "pull", "auto")
    assert Path(pulled.stdout.removesuffix("\n")).read_bytes() == weights
    assert "Using smol" in pulled.stderr
    cli("models", "pull", "hf:a/b")
    here = {
        row["name"]: row["auto"] for row in json.loads(cli("models", "list", "--json").stdout) if row["path"]
    }
    assert here == {"smol": True, "hf:a/b:Q4_0": False}
    assert "downloaded, auto" in cli("models", "list").stdout


@pytest.mark.parametrize(
    ("name", "status", "message"),
    [
        ("smal", 2, "Unknown model"),
        ("ollama:x", 2, "ollama pull"),
        ("mlx:..", 2, "OWNER/REPO"),
        ("8b", 1, "404"),
    ],
)
def test_a_pull_that_fails_says_why_in_one_line(cli, hub, name, status, message):
    failed = cli("models", "pull", name)
    assert (failed.returncode, failed.stdout) == (status, "")
    (line,) = failed.stderr.splitlines()
    assert message in line


def test_doctor_tells_of_a_gpu_that_the_engine_cannot_use():
    def advice(gpu):
        machine = Hardware(4, 16 * 10**9, 8 * 10**9, gpu)
        return " ".join(what_would_be_faster(machine, EngineBuild((), ()), ["NVIDIA"], "smol"))

    assert "whl/cu128" in advice(None)
    assert "GPU" not in advice("RTX")


@pytest.mark.real
def test_doctor_measures_a_model(cli):
    report = json.loads(cli("doctor", "--model", "smol-135m", "--json").stdout)
    assert report["model"] == "smol-135m"
    assert all(speed > 0 for speed in report["tokens_per_second"].values())
