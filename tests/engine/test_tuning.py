"""The kernels that a first run compiles for its processor."""

import os
import shutil
import subprocess
import sys
import tarfile
import time

import numpy as np
import psutil
import pytest

from smallfolk.cli.doctor import what_would_be_faster
from smallfolk.engine import build, toolchain, trial
from smallfolk.errors import ModelError
from smallfolk.events import ignore
from smallfolk.models import hardware, libllama
from smallfolk.models.hardware import EngineBuild, Hardware
from tests.engine.support import reply_to
from tests.engine.tiny_models import write_model

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux is tuned by itself")


@pytest.fixture
def compiled(monkeypatch, tmp_path):
    """A processor with AVX-512, and a compiler whose result is a copy of `compiled.library`."""

    def compile_kernels(work, gpu, listener):
        compile_kernels.calls.append(gpu)
        (work / "bin").mkdir(parents=True, exist_ok=True)
        shutil.copy(compile_kernels.library, work / "bin" / "libggml-cpu.so")
        return work / "bin"

    compile_kernels.calls, compile_kernels.library = [], libllama.wheel_library()
    monkeypatch.delenv("SMALLFOLK_ENGINE")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    monkeypatch.setenv("SMALLFOLK_MODELS_DIR", str(tmp_path / "models"))
    monkeypatch.setattr(hardware, "instruction_sets", lambda *_: ("AVX2", "AVX-512"))
    monkeypatch.setattr(toolchain, "compile_kernels", compile_kernels)
    return compile_kernels


async def test_the_first_run_tunes_the_engine_for_every_home(compiled, tiny, tmp_path, monkeypatch):
    for home in ("one", "another"):
        monkeypatch.setenv("SMALLFOLK_HOME", str(tmp_path / home))
        model = await tiny()
        await reply_to(model, "Hi", max_tokens=2)
        mapped = {each.path for each in psutil.Process(model._backend.child.pid).memory_maps()}
        assert str(hardware.tuned_kernels() / "libggml-cpu.so") in mapped
    assert compiled.calls == [None]
    monkeypatch.setenv("SMALLFOLK_ENGINE", "wheel")
    assert not hardware.tuned_kernels()


def test_a_failure_leaves_the_wheel_is_explained_and_is_not_tried_again(compiled, cli, tmp_path):
    compiled.library, model = __file__, write_model(tmp_path / "m.gguf")
    pulled = cli("models", "pull", model)
    assert (pulled.stdout, "tuning failed" in pulled.stderr) == (f"{model}\n", True)
    assert "tuning failed. The compiled kernels failed their check" in cli("doctor", "--model", model).stdout
    assert len(compiled.calls) == 1
    compiled.library = libllama.wheel_library()
    assert cli("engine", "build", "--model", model).returncode == 0
    assert hardware.tuned_kernels()
    assert "is removed" in cli("engine", "remove").stdout
    build.tune(ignore)
    assert not hardware.tuned_kernels()


@pytest.mark.parametrize("why", ["best instructions", "HF_HUB_OFFLINE", "setting engine"])
def test_tuning_is_skipped(compiled, monkeypatch, why):
    if why == "best instructions":
        monkeypatch.setattr(hardware, "instruction_sets", lambda *_: ("NEON",))
    else:
        monkeypatch.setenv(*(("HF_HUB_OFFLINE", "1") if why.isupper() else ("SMALLFOLK_ENGINE", "wheel")))
    build.tune(ignore)
    assert why in build.why_not_tuned() and not compiled.calls


def test_a_gpu_that_is_left_out_or_hidden_is_named(compiled, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "gpu_vendors", lambda *_: ["NVIDIA"])
    monkeypatch.setattr(trial, "check", lambda *_: None)
    with monkeypatch.context() as bare:
        bare.setattr(toolchain, "gpu_compiler", lambda _: None)
        assert "NVIDIA GPU is left out" in cli("engine", "build").stderr
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "nvcc").touch(0o755)
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    built = cli("engine", "build")
    assert compiled.calls == [None, "CUDA"]
    assert "sees no GPU" in built.stderr and built.stdout == "The engine is built for this processor.\n"


@pytest.mark.parametrize("wrong", [np.flip, lambda logits: logits * np.nan])
def test_kernels_with_other_results_are_refused(tmp_path, monkeypatch, wrong):
    logits = np.random.default_rng(0).normal(size=(3, 256))
    monkeypatch.setattr(trial, "_in_child", lambda _, kernels=None: wrong(logits) if kernels else logits)
    with pytest.raises(ModelError, match="not installed"):
        trial.check(tmp_path, tmp_path)


def test_a_source_with_another_checksum_is_refused(tmp_path, monkeypatch):
    (project := tmp_path / "index" / "xllamacpp").mkdir(parents=True)
    name = f"xllamacpp-{libllama.VERSION}.tar.gz"
    with tarfile.open(project / name, "w:gz") as archive:
        archive.add(__file__, "xllamacpp/setup.py")
    (project / "index.html").write_text(f'<a href="{name}">{name}</a>')
    monkeypatch.setenv("PIP_INDEX_URL", project.parent.as_uri())
    with pytest.raises(ModelError, match="wrong checksum"):
        toolchain.compile_kernels(tmp_path / "work", None, ignore)
    assert not (tmp_path / "work" / "xllamacpp").exists()


@pytest.mark.skipif(not shutil.which("ninja"), reason="Ninja is not installed")
def test_a_killed_build_leaves_no_compiler_behind(tmp_path):
    (tmp_path / "build.ninja").write_text("rule slow\n  command = touch started; sleep 60\nbuild out: slow\n")
    code = "from smallfolk.engine.toolchain import Path, _run; _run(['ninja'], Path(), {}, print)"
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as parent:
        while parent.poll() is None and not (tmp_path / "started").exists():
            time.sleep(0.02)
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    _, left = psutil.wait_procs(children, timeout=10)
    assert len(children) > 2 and all(child.status() == psutil.STATUS_ZOMBIE for child in left)


@pytest.mark.real
@pytest.mark.skipif(not os.environ.get("CI"), reason="it compiles for a minute or two")
async def test_kernels_that_are_really_compiled_run_a_real_model(pool):
    if not hardware.tuned_kernels():
        build.build(None, ignore, cpu_only=True)
    assert hardware.tuned_kernels()
    reply = await reply_to(await pool.get("smol"), "What is the capital of France?", max_tokens=12)
    assert "Paris" in reply.text


@pytest.mark.parametrize(("features", "advised"), [(("AVX2",), True), (("AVX2", "AVX512"), False)])
def test_doctor_says_when_a_build_would_help(features, advised):
    machine = Hardware(4, 16 * 10**9, 8 * 10**9, instruction_sets=("AVX2", "AVX-512"))
    advice = " ".join(what_would_be_faster(machine, EngineBuild((), features), [], "smol"))
    assert ("has AVX-512" in advice) is advised
