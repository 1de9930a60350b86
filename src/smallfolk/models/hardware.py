"""What this machine has, within the limits that a container or the scheduler puts on it."""

import faulthandler
import hashlib
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from smallfolk.children import Child, Stopped
from smallfolk.errors import UsageError
from smallfolk.models import libllama
from smallfolk.models.files import models_folder
from smallfolk.settings import setting

INSTRUCTION_SETS = {
    "avx": "AVX",
    "avx2": "AVX2",
    "fma": "FMA",
    "f16c": "F16C",
    "avx_vnni": "AVX-VNNI",
    "avx512f": "AVX-512",
    "avx512_vnni": "AVX-512 VNNI",
    "amx_int8": "AMX",
    "asimd": "NEON",
    "asimddp": "DOTPROD",
    "i8mm": "I8MM",
    "sve": "SVE",
    "sme": "SME",
}
PCI_VENDORS = {"0x10de": "NVIDIA", "0x1002": "AMD", "0x8086": "Intel"}
EFFICIENCY_SHARE = 0.6
"""A core with less than this share of the fastest one's capacity would hold the others up."""


@dataclass(frozen=True)
class Hardware:
    cores: int
    """Physical cores that this process may use, without efficiency cores."""
    memory_total: int
    memory_free: int
    gpu: str | None = None
    """A GPU that the installed engine can use."""
    apple_silicon: bool = False
    instruction_sets: tuple[str, ...] = ()
    gpu_memory: int = 0
    """The free memory of GPUs that have their own."""


@dataclass(frozen=True)
class EngineBuild:
    gpus: tuple[str, ...]
    features: tuple[str, ...]
    gpu_memory: int = 0


def detect(root: Path = Path("/")) -> Hardware:
    """Look at the machine. `root` is where to find /proc and /sys."""
    apple = sys.platform == "darwin" and platform.machine() == "arm64"
    gpu = "Apple Silicon (Metal)" if apple else None
    may_have_gpu = sys.platform == "win32" or gpu_vendors(root)
    gpu_memory = 0
    if may_have_gpu and (build := engine_build(tuned_kernels())):
        gpu, gpu_memory = next(iter(build.gpus), None), build.gpu_memory
    total, free = _memory(root)
    sets = ("NEON", "DOTPROD") if apple else instruction_sets(root)
    return Hardware(_cores(root), total, free, gpu, apple, sets, gpu_memory)


def instruction_sets(root: Path = Path("/")) -> tuple[str, ...]:
    flags = " ".join(_cpuinfo(root, "flags|Features")).split()
    return tuple(name for flag, name in INSTRUCTION_SETS.items() if flag in flags)


def engine_folder() -> Path:
    """Beside the models, so that homes share it. Machines that share it too get one for each processor."""
    models = _cpuinfo(Path("/"), "vendor_id|cpu family|model|CPU implementer|CPU part")
    processor = repr((platform.machine(), models, instruction_sets()))
    digest = hashlib.sha256(processor.encode()).hexdigest()[:12]
    return models_folder() / "engine" / f"{libllama.VERSION}-{digest}"


def tuned_kernels_wanted() -> bool:
    engine = (setting("engine") or "auto").lower()
    if engine not in ("auto", "wheel"):
        raise UsageError(f'The setting engine is "{engine}"; use auto or wheel.')
    return engine == "auto"


def tuned_kernels() -> Path | None:
    """The folder of the kernels that were compiled for this machine, if they are to be used."""
    kernels = engine_folder() / "kernels"
    return kernels if tuned_kernels_wanted() and kernels.is_dir() else None


def gpu_vendors(root: Path = Path("/")) -> list[str]:
    """The makers of the GPUs that are fitted, whether or not the engine can use them."""
    found = {PCI_VENDORS.get(_read(path)) for path in _glob(root / "sys/class/drm", "card*/device/vendor")}
    windows = Path(os.environ.get("SYSTEMROOT", root))
    drivers = (root / "dev/nvidiactl", root / "usr/lib/wsl/lib/libcuda.so", windows / "System32/nvcuda.dll")
    if any(map(os.path.exists, drivers)):
        found.add("NVIDIA")
    if _glob(root / "dev", "kfd"):
        found.add("AMD")
    return [vendor for vendor in PCI_VENDORS.values() if vendor in found]


def engine_build(kernels: Path | None) -> EngineBuild | None:
    """What the engine can use. Asked in a child: a GPU driver costs memory, and may abort."""
    try:
        with Child("probe") as child:
            return child.call(_probe, kernels)
    except Stopped:
        return None


def _probe(kernels: Path | None) -> EngineBuild:
    faulthandler.dump_traceback_later(30, exit=True)
    if kernels:
        libllama.load(kernels)
    import xllamacpp

    gpus = [device for device in xllamacpp.get_device_info() if device["type"].name.endswith("GPU")]
    return EngineBuild(
        gpus=tuple(gpu["description"] for gpu in gpus),
        features=tuple(re.findall(r"(\w+) = 1\b", xllamacpp.get_system_info())),
        gpu_memory=sum(gpu["memory_free"] for gpu in gpus if gpu["type"].name.endswith("_GPU")),
    )


@cache
def _cpuinfo(root: Path, names: str) -> list[str]:
    return sorted(set(re.findall(rf"(?m)^(?:{names})\s*:.*", _read(root / "proc/cpuinfo"))))


def _cores(root: Path) -> int:
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    cpus = root / "sys/devices/system/cpu"
    fast = _performance_cpus(root, set(allowed))
    siblings = {_read(cpus / f"cpu{number}/topology/thread_siblings_list") for number in fast}
    cores = len(siblings) if all(siblings) else min(len(fast), _physical_cores() or len(fast))
    for group in _control_groups(root, "cpu"):
        old = [_read(group / "cpu.cfs_quota_us"), _read(group / "cpu.cfs_period_us")]
        quota, period = _read(group / "cpu.max").split() or old
        if quota.isdecimal() and period.isdecimal():
            cores = min(cores, int(quota) // int(period))
    return max(1, cores)


def _performance_cpus(root: Path, allowed: set[int]) -> set[int]:
    """Every thread waits for the slowest at each layer, so efficiency cores are left out."""
    slow: set[int] = set()
    for first, last in re.findall(r"(\d+)(?:-(\d+))?", _read(root / "sys/devices/cpu_atom/cpus")):  # Intel
        slow.update(range(int(first), int(last or first) + 1))
    cpus = root / "sys/devices/system/cpu"
    capacities = {number: int(_read(cpus / f"cpu{number}/cpu_capacity") or 0) for number in allowed}  # Arm
    fastest = max(capacities.values())
    slow.update(number for number, capacity in capacities.items() if capacity < EFFICIENCY_SHARE * fastest)
    return allowed - slow or allowed


def _physical_cores() -> int | None:
    if sys.platform == "darwin":
        asked = subprocess.run(["/usr/sbin/sysctl", "-n", "hw.perflevel0.physicalcpu"], capture_output=True)
        if asked.stdout.strip().isdigit():
            return int(asked.stdout)
    try:
        import psutil
    except ImportError:
        return None
    return psutil.cpu_count(logical=False)


def _memory(root: Path) -> tuple[int, int]:
    if kilobytes := _numbers(root / "proc/meminfo"):
        total, free = kilobytes["MemTotal"] * 1024, kilobytes.get("MemAvailable", kilobytes["MemFree"]) * 1024
    else:
        import psutil

        memory = psutil.virtual_memory()
        total, free = memory.total, memory.available
    for group in _control_groups(root, "memory"):
        limit = _read(group / "memory.max") or _read(group / "memory.limit_in_bytes")
        if limit.isdecimal():
            used = int(_read(group / "memory.current") or _read(group / "memory.usage_in_bytes") or 0)
            stat = _numbers(group / "memory.stat")
            # Cached files count as used, yet are given up on demand.
            cached = sum(
                stat.get(f"total_{key}", stat.get(key, 0)) for key in ("inactive_file", "active_file")
            )
            total, free = min(total, int(limit)), min(free, int(limit), int(limit) - used + cached)
    return total, max(0, free)


def _control_groups(root: Path, controller: str) -> Iterator[Path]:
    """This process's control group and all above it, since the limit of each applies."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (root / "sys/fs/cgroup" / controllers / level for level in (own, *own.parents))


def _numbers(path: Path) -> dict[str, int]:
    return {name: int(value) for name, value in re.findall(r"(?m)^(\w+):?\s+(\d+)", _read(path))}


def _read(path: Path) -> str:
    """A kernel file's text; nothing where it is absent or, as on Android, forbidden."""
    try:
        return path.read_text(encoding="ascii", errors="replace").strip()
    except OSError:
        return ""


def _glob(folder: Path, pattern: str) -> list[Path]:
    try:
        return list(folder.glob(pattern))
    except OSError:
        return []
