"""A real server in a thread of the test's own process, with models that the test scripts."""

import asyncio
import json
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import httpx
import uvicorn

from smallfolk.engine.pool import ModelPool
from smallfolk.events import ignore, progress
from smallfolk.models import locate
from smallfolk.models.locate import check_name
from smallfolk.testing import ScriptedModel
from smallfolk.web.access import stored_token
from smallfolk.web.app import make_app
from smallfolk.web.served_workflows import ServedWorkflows
from smallfolk.web.server import Address

FLOWS = Path(__file__).with_name("flows.py")
OWN = [f"{FLOWS}:{name}" for name in ("relay", "panel", "chat", "tour", "present", "count", "echo")]
PATIENCE, TICKET = 60, "once"


async def opened(gate):
    while not gate.is_set():
        await asyncio.sleep(0.01)


class Gated(ScriptedModel):
    """Writes each reply, and holds back the end of those that it `holds` until `gate` is set."""

    def __init__(self, script=None, holds=lambda request: True):
        super().__init__(script, name="gated")
        self.gate, self.holds = threading.Event(), holds

    async def generate(self, request, on_text):
        reply = await super().generate(request, on_text)
        if self.holds(request):
            await opened(self.gate)
        return reply


class Pool(ModelPool):
    """Knows the test's models. The one named `distant` is a download that ends when `arrived` is set."""

    def __init__(self, models):
        super().__init__()
        self.given, self.arrived = {model.name: model for model in models}, threading.Event()

    def check_name(self, name):
        return None if name in (*self.given, "distant", "unreachable") else check_name(name)

    async def get(self, model, listener=ignore):
        if model == "distant":
            listener(progress("Downloading distant", 40e6, 100e6, unit="bytes"))
            await opened(self.arrived)
            return ScriptedModel(name="distant")
        return await super().get(self.given.get(model, model), listener)


class Api(httpx.Client):
    def __init__(self, root, token):
        headers = {"authorization": f"Bearer {token}"}
        super().__init__(
            base_url=f"{root}/api", headers=headers, timeout=PATIENCE, trust_env=False, verify=False
        )
        self.root, self.token, self.link = root, token, f"{root}/?token={token}"

    def start(self, workflow, model=None, **arguments):
        response = self.post("/runs", json={"workflow": workflow, "arguments": arguments, "model": model})
        assert response.status_code == 201, response.text
        return response.json()["run_id"]

    def until(self, run_id, holds=lambda run: run["status"] != "running"):
        deadline = time.monotonic() + PATIENCE
        while not holds(run := self.get(f"/runs/{run_id}").json()):
            assert time.monotonic() < deadline, run
            time.sleep(0.03)
        return run

    def watch(self, run_id, **options):
        """Each message of the run's stream, as (name, value). Stored events have no name."""
        with self.stream("GET", f"/runs/{run_id}/events", **options) as response:
            name = ""
            for line in response.raise_for_status().iter_lines():
                if line.startswith("data: "):
                    yield name, json.loads(line.removeprefix("data: "))
                name = line.removeprefix("event: ") if line.startswith("event: ") else ""

    def events(self, run_id, **options):
        return [value for name, value in self.watch(run_id, **options) if not name]

    def state(self, run_id, holds):
        return next(value for name, value in self.watch(run_id) if name == "state" and holds(value))


@contextmanager
def serving(*models, own=OWN, default="scripted"):
    address, token = Address("127.0.0.1", 0), stored_token()
    app = make_app(ServedWorkflows(own, default), token, address.is_ours, TICKET)
    app.state.active.models = pool = Pool(models)
    server = uvicorn.Server(uvicorn.Config(app, loop="asyncio", ws="none", log_config=None))
    thread = threading.Thread(target=server.run, args=([address.socket],), daemon=True)
    thread.start()
    try:
        with Api(address.roots()[0], token) as api, patch.object(locate, "check_name", pool.check_name):
            api.pool = pool
            yield api
    finally:
        app.state.active.closing = server.should_exit = True
        thread.join(PATIENCE)
