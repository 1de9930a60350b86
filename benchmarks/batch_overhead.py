"""What `batch` itself costs: rows of `corpse`, six calls each, on a scripted model that takes no time."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def start_cluster(folder, workers, stack):
    """The scheduler's address, and its process."""

    def start(*arguments):
        process = psutil.Popen(
            [sys.executable, "-m", "dask", *arguments, *LOOPBACK], stderr=subprocess.DEVNULL
        )
        stack.callback(process.kill)
        return process

    file = folder / "scheduler.json"
    scheduler = start("scheduler", "--port", "0", "--scheduler-file", str(file))
    while not (file.exists() and file.read_text().endswith("}")):
        time.sleep(0.1)
    address = json.loads(file.read_text())["address"]
    for _ in range(workers):
        start("worker", address, "--no-nanny", "--local-directory", str(folder))
    time.sleep(4)
    return address, scheduler


def measure(rows, workers):
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        os.environ["SMALLFOLK_HOME"] = scratch
        file = Path(scratch, "rows.jsonl")
        file.write_text("".join(json.dumps({"seed": f"Door {n} opened."}) + "\n" for n in range(rows)))
        line = [sys.executable, "-m", "smallfolk", "batch", "corpse", file, "--model", "scripted", "--json"]
        line += ["--output", Path(scratch, "out.jsonl")]
        if workers:
            address, scheduler = start_cluster(Path(scratch), workers, stack)
            line, before = [*line, "--cluster", address], sum(scheduler.cpu_times()[:2])
        began = time.perf_counter()
        process = subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        totals = json.loads(process.stdout.read())
        used, seconds = os.wait4(process.pid, 0)[2], time.perf_counter() - began
        assert totals["done"] == rows
        calls, cpu = totals["usage"]["calls"], used.ru_utime + used.ru_stime
        relay = (
            f", scheduler {(sum(scheduler.cpu_times()[:2]) - before) / calls * 1e3:.2f} ms" if workers else ""
        )
        print(
            f"{rows} rows, {workers} workers: {seconds:.1f} s, {seconds / rows * 1e3:.1f} ms a row;",
            f"CPU for each call: submitter {cpu / calls * 1e3:.2f} ms{relay};",
            f"submitter's peak {used.ru_maxrss / 1e3:.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--workers", type=int, nargs="+", default=[0, 2], help="0 is this machine alone.")
    options = parser.parse_args()
    for count in options.workers:
        for size in options.rows:
            measure(size, count)
