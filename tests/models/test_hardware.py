import os
import sys

import pytest

from smallfolk.models import hardware
from smallfolk.models.hardware import EngineBuild, detect, gpu_vendors

GB = 2**30
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="describes Linux machines")


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Makes a machine of 4 cores, 8 threads and 16 GB, with neither psutil nor xllamacpp."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    monkeypatch.setitem(sys.modules, "psutil", None)
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    usual = {
        f"sys/devices/system/cpu/cpu{n}/topology/thread_siblings_list": f"{n % 4},{n % 4 + 4}"
        for n in range(8)
    }
    usual["proc/meminfo"] = f"MemTotal: {16 * 2**20} kB\nMemFree: 5 kB\nMemAvailable: {8 * 2**20} kB"
    usual["proc/cpuinfo"] = "Features\t: fp asimd asimddp"

    def make(files):
        for name, text in (usual | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(str(text))
        return tmp_path

    return make


def test_cores_are_physical_and_within_the_affinity(machine, monkeypatch):
    found = detect(machine({}))
    assert (found.cores, found.memory_total, found.memory_free) == (4, 16 * GB, 8 * GB)
    assert found.instruction_sets == ("NEON", "DOTPROD")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 4})
    assert detect(machine({})).cores == 2


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/pod/job",
            "sys/fs/cgroup/pod/job/cpu.max": "max 100000",
            "sys/fs/cgroup/pod/job/memory.max": "max",
            "sys/fs/cgroup/pod/cpu.max": "250000 100000",
            "sys/fs/cgroup/pod/memory.max": 4 * GB,
            "sys/fs/cgroup/pod/memory.current": 3 * GB,
            "sys/fs/cgroup/pod/memory.stat": f"anon 1\ninactive_file {GB}",
        },
        {
            "proc/self/cgroup": "3:cpu,cpuacct:/docker/1\n2:memory:/docker/1",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": 200000,
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": 100000,
            "sys/fs/cgroup/memory/memory.limit_in_bytes": 4 * GB,
            "sys/fs/cgroup/memory/memory.usage_in_bytes": 2 * GB,
        },
    ],
)
def test_a_containers_limits_count(machine, files):
    found = detect(machine(files))
    assert (found.cores, found.memory_total, found.memory_free) == (2, 4 * GB, 2 * GB)


@pytest.mark.parametrize(
    ("build", "gpu"), [(None, None), (EngineBuild((), ()), None), (EngineBuild(("RTX",), ()), "RTX")]
)
def test_only_a_gpu_that_the_engine_can_use_counts(machine, monkeypatch, build, gpu):
    monkeypatch.setattr(hardware, "engine_build", lambda kernels: build)
    root = machine({"sys/class/drm/card0/device/vendor": "0x10de"})
    assert (gpu_vendors(root), detect(root).gpu) == (["NVIDIA"], gpu)


@pytest.mark.parametrize(
    "files",
    [
        {"sys/devices/cpu_atom/cpus": "2-3,6,7"},
        {f"sys/devices/system/cpu/cpu{n}/cpu_capacity": [1024, 850, 380, 380][n % 4] for n in range(8)},
    ],
)
def test_efficiency_cores_are_left_out(machine, monkeypatch, files):
    assert detect(machine(files)).cores == 2
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {3})
    assert detect(machine(files)).cores == 1
