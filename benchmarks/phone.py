"""The deep swarm as a phone would run it: through `serve`, in the low-power profile, on a `llama-server`
from PATH, with none of the packages that have no Android build. Prints the peak memory of all processes.

    python benchmarks/phone.py --python PYTHON3.14 --venv FOLDER
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

import httpx
import psutil
from harness import peak_memory
from packaging.requirements import Requirement

from smallfolk.models.files import models_folder

ROOT = Path(__file__).parents[1]
QUESTION = "Why did the Skerry Point lighthouse close?"
DOCUMENT = """# The Skerry Point lighthouse

The Skerry Point lighthouse was built in 1871 by the engineer Marta Oyelaran. Its tower is 31 metres tall, and
is made of granite from the quarry at Holm. Three keepers lived there with their families.

The lighthouse closed in 1964 because the sea had worn away the cliff beneath it. A steel beacon on the
harbour wall took over its work. Since 1989 the keepers' cottages have been a station for counting seabirds.
"""


def install(python, venv):
    """Returns the names of the packages that Android goes without."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    wanted, absent = [], []
    for line in map(Requirement, project["dependencies"]):
        on_android = not line.marker or line.marker.evaluate({"sys_platform": "android"})
        (wanted if on_android else absent).append(line)
    pip = ["uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", venv / "bin" / "python"]
    subprocess.run(["uv", "venv", "--quiet", "--allow-existing", "--python", python, venv], check=True)
    subprocess.run([*pip, *map(str, wanted)], check=True)
    subprocess.run([*pip, "--no-deps", "--reinstall", ROOT], check=True)
    listed = subprocess.check_output(["uv", "pip", "list", "--quiet", "--format", "json", *pip[-2:]])
    names = [line.name for line in absent]
    if present := {package["name"] for package in json.loads(listed)}.intersection(names):
        sys.exit(f"Installed after all: {', '.join(present)}")
    return names


def swarm(server, model):
    root, _, token = next(line for line in server.stdout if "token=" in line).strip().partition("/?token=")
    headers = {"authorization": f"Bearer {token}"}
    with httpx.Client(base_url=f"{root}/api", headers=headers, timeout=None, trust_env=False) as api:
        path = api.post("/uploads", params={"name": "lighthouse.md"}, content=DOCUMENT).json()["path"]
        arguments = {"question": QUESTION, "docs": [path], "depth": "deep"}
        start = {"workflow": "research", "arguments": arguments, "model": model, "rng_seed": 1}
        run_id = api.post("/runs", json=start).json()["run_id"]
        lines = api.get(f"/runs/{run_id}/events").text.splitlines()
        events = [json.loads(line[6:]) for line in lines if line.startswith("data: ")]
        return api.get(f"/runs/{run_id}").json(), events


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", required=True, help="A Python 3.14.")
    parser.add_argument("--venv", required=True, type=Path, help="Where to install.")
    parser.add_argument("--model", default="smol")
    parser.add_argument("--home", help="Keep the run in this home folder.")
    given = parser.parse_args()
    absent = install(given.python, given.venv)
    python = given.venv / "bin" / "python"
    print(
        subprocess.check_output([python, "-V"], text=True).strip(), "without", ", ".join(absent), flush=True
    )
    with tempfile.TemporaryDirectory() as home:
        settings = {"HOME": given.home or home, "MODELS_DIR": str(models_folder()), "PROFILE": "low"}
        env = os.environ | {f"SMALLFOLK_{name}": value for name, value in settings.items()}
        command = [python, "-m", "smallfolk", "serve", "--port", "0", "--no-browser"]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
            try:
                began = time.monotonic()
                with peak_memory(server.pid) as peak:
                    run, events = swarm(server, given.model)
                own = psutil.Process(server.pid)
                for process in (own, *own.children(recursive=True)):
                    cpu, held = sum(process.cpu_times()[:2]), process.memory_info().rss / 1e6
                    print(f"  {process.name()}: {held:.0f} MB at the end, {cpu:.0f} s of CPU")
            finally:
                server.terminate()
    if run["status"] != "done":
        sys.exit(f"The run is {run['status']}: {run['error']}")
    notices = [event["text"] for event in events if event.get("kind") == "notice"] + events[-2]["notices"]
    print(*(f"  Note: {text}" for text in notices), sep="\n")
    agents = {task["agent"] for task in run["result"]["tasks"]} - {""}
    print(f"{len(agents)} agents, {run['usage']['calls']} calls, {time.monotonic() - began:.0f} s")
    print(f"answer: {run['result']['answer']}")
    print(f"peak resident memory of all processes: {peak.bytes / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
