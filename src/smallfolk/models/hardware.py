"""What this machine has, within the limits that a container or the scheduler puts on it."""

import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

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
_PROBE = """
import json, xllamacpp
gpus = [d["description"] for d in xllamacpp.get_device_info() if d["type"].name.endswith("GPU")]
print(json.dumps([gpus, xllamacpp.get_system_info()]))
"""


@dataclass(frozen=True)
class Hardware:
    cores: int
    """Physical cores that this process may use."""
    memory_total: int
    memory_free: int
    gpu: str | None = None
    """A GPU that the installed engine can use."""
    apple_silicon: bool = False
    instruction_sets: tuple[str, ...] = ()


@dataclass(frozen=True)
class EngineBuild:
    gpus: tuple[str, ...]
    features: tuple[str, ...]


def detect(root: Path = Path("/")) -> Hardware:
    """Look at the machine. `root` is where to find /proc and /sys."""
    apple = sys.platform == "darwin" and platform.machine() == "arm64"
    flags = set(
        " ".join(re.findall(r"(?m)^(?:flags|Features)\s*:(.*)", _read(root / "proc/cpuinfo"))).split()
    )
    flags |= {"asimd", "asimddp"} if apple else set()
    gpu = "Apple Silicon (Metal)" if apple else None
    may_have_gpu = sys.platform == "win32" or gpu_vendors(root)
    if may_have_gpu and (build := engine_build()):
        gpu = next(iter(build.gpus), None)
    total, free = _memory(root)
    sets = tuple(name for flag, name in INSTRUCTION_SETS.items() if flag in flags)
    return Hardware(_cores(root), total, free, gpu, apple, sets)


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


@cache
def engine_build() -> EngineBuild | None:
    """What the xllamacpp wheel can use. Asked in a child: a GPU driver costs memory, and may abort."""
    try:
        probe = subprocess.run(
            [sys.executable, "-P", "-c", _PROBE], capture_output=True, timeout=30, check=True
        )
        gpus, features = json.loads(probe.stdout.splitlines()[-1])
    except (OSError, subprocess.SubprocessError, ValueError, IndexError):
        return None
    return EngineBuild(tuple(gpus), tuple(re.findall(r"(\w+) = 1\b", features)))


def _cores(root: Path) -> int:
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    cpus = root / "sys/devices/system/cpu"
    siblings = {_read(cpus / f"cpu{number}/topology/thread_siblings_list") for number in allowed}
    cores = len(siblings) if all(siblings) else min(len(allowed), _physical_cores() or len(allowed))
    for group in _control_groups(root, "cpu"):
        old = [_read(group / "cpu.cfs_quota_us"), _read(group / "cpu.cfs_period_us")]
        quota, period = _read(group / "cpu.max").split() or old
        if quota.isdecimal() and period.isdecimal():
            cores = min(cores, int(quota) // int(period))
    return max(1, cores)


def _physical_cores() -> int | None:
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
