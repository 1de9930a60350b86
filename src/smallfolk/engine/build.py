"""The tuned engine: kernels that are compiled for this machine once, and then replace the wheel's."""

import shutil
import sys
import threading
from contextlib import suppress
from pathlib import Path

from smallfolk.errors import ModelError, SmallfolkError, StoreError, UsageError
from smallfolk.events import Event, Listener
from smallfolk.models import hardware, libllama
from smallfolk.models.files import downloads_forbidden, writing
from smallfolk.settings import setting
from smallfolk.text.files import write_text

WORTH_TUNING = {"AVX2", "DOTPROD"}
"""The wheel stops at NEON on Arm. On x86 it stops at AVX2, and even there a newer compiler does better."""
_TUNING = threading.Lock()


def has_own_engine() -> bool:
    """Otherwise a llama-server runs in its place."""
    return not setting("llama_server") and bool(libllama.wheel_library())


def why_not_tuned() -> str | None:
    """Why the next run will not tune the engine. None if it will, or if that is done."""
    if not hardware.tuned_kernels_wanted():
        return "the setting engine is wheel"
    if hardware.tuned_kernels():
        return None
    if sys.platform != "linux" or not has_own_engine():
        return "tuning is for the wheel's engine on Linux"
    if not WORTH_TUNING.intersection(hardware.instruction_sets()):
        return "the wheel already has this processor's best instructions"
    with suppress(OSError):
        return _note().read_text(encoding="utf-8", errors="replace")
    return "HF_HUB_OFFLINE forbids downloads" if downloads_forbidden() else None


def tune(listener: Listener) -> None:
    """Tune the engine if that is still to do. A failure is noted, so that no later run tries again."""
    with _TUNING:
        if not _is_due():
            return
        try:
            with writing(hardware.engine_folder(), "the tuned engine", listener):
                if _is_due():  # Another process may have done it meanwhile.
                    _build(None, None, listener)
        except SmallfolkError as error:
            why = f"tuning failed. {error} `smallfolk engine build` tries again"
            listener(Event("notice", f"The wheel's slower engine runs, since {why}."))
            with suppress(SmallfolkError):
                write_text(_note(), why)


def start_tuning(listener: Listener) -> None:
    """Tune beside a download. `tune` then waits for it."""
    if _is_due():
        threading.Thread(target=tune, args=(listener,), daemon=True).start()


def build(weights: Path | None, listener: Listener, *, cpu_only: bool = False) -> str:
    """Tune now, and for the GPU too. Returns what the engine then uses. A failure changes nothing."""
    if not has_own_engine():
        raise UsageError(
            "Here smallfolk runs a llama-server. Set SMALLFOLK_LLAMA_SERVER to a build of yours."
        )
    gpu = None if cpu_only else _gpu_interface(listener)
    with writing(hardware.engine_folder(), "the tuned engine", listener):
        kernels = _build(gpu, weights, listener)
    seen = found.gpus if (found := hardware.engine_build(kernels)) else ()
    if gpu and not seen:
        advice = "Check its driver, and CUDA_VISIBLE_DEVICES."
        listener(Event("notice", f"The engine has {gpu} kernels, but sees no GPU now. {advice}"))
    return " and ".join(["this processor", *seen])


def remove() -> bool:
    """Delete this machine's kernels, for good. Returns whether there were any."""
    folder = hardware.engine_folder()
    found = (folder / "kernels").is_dir()
    try:
        if folder.is_dir():
            shutil.rmtree(folder)
    except OSError as error:
        raise StoreError(f"Cannot delete {folder}: {error.strerror}.") from error
    write_text(_note(), "it was removed. `smallfolk engine build` brings it back")
    return found


def _is_due() -> bool:
    return not hardware.tuned_kernels() and not why_not_tuned()


def _note() -> Path:
    return hardware.engine_folder() / "not-tuned.txt"


def _build(gpu: str | None, weights: Path | None, listener: Listener) -> Path:
    from smallfolk.engine import toolchain, trial

    work, kernels = hardware.engine_folder() / "work", hardware.engine_folder() / "kernels"
    try:
        compiled = toolchain.compile_kernels(work, gpu, listener)
        trial.check(compiled, weights or trial.write_random_model(work / "random.gguf"))
    except (ModelError, OSError):  # Only an interrupted build keeps its work, to go on from.
        shutil.rmtree(work, ignore_errors=True)
        raise
    shutil.rmtree(kernels, ignore_errors=True)
    compiled.rename(kernels)
    shutil.rmtree(work, ignore_errors=True)
    _note().unlink(missing_ok=True)
    return kernels


def _gpu_interface(listener: Listener) -> str | None:
    """The one for which this machine has both a device and the tools, unless the wheel has it."""
    from smallfolk.engine.toolchain import gpu_compiler

    vendors = hardware.gpu_vendors()
    if not vendors or ((wheel := hardware.engine_build(None)) and wheel.gpus):
        return None
    usable = ["CUDA", "Vulkan"] if "NVIDIA" in vendors else ["Vulkan"]
    if not (interface := next(filter(gpu_compiler, usable), None)):
        tools = "CUDA's nvcc or Vulkan's glslc" if "CUDA" in usable else "Vulkan's glslc"
        listener(Event("notice", f"Your {vendors[0]} GPU is left out, since {tools} was not found."))
    return interface
