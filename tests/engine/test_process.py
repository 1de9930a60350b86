"""The engine's process."""

import asyncio
import subprocess
import sys

import psutil
import pytest

from smallfolk import Agent, arun, workflow
from smallfolk.errors import ModelError
from smallfolk.events import ignore
from smallfolk.models import libllama
from tests.engine.support import asking, reply_to
from tests.engine.tiny_models import write_model

needs_the_api = pytest.mark.skipif(not libllama.wheel_library(), reason="the C API cannot be reached here")
PARENT = """
import asyncio, sys
from smallfolk.engine.pool import ModelPool
from smallfolk.models.protocol import Message

async def main():
    model = await ModelPool().get(sys.argv[1])
    print(await model.count([Message("user", "Hi")]), flush=True)
    await asyncio.sleep(60)

asyncio.run(main())
"""


@needs_the_api
def test_the_structs_match_the_wheels_defaults():
    library = libllama.load()
    context, model = library.llama_context_default_params(), library.llama_model_default_params()
    assert (context.n_ctx, context.n_batch, context.n_ubatch, context.flash_attn_type) == (512, 2048, 512, -1)
    assert (context.type_k, context.type_v, context.swa_full, context.kv_unified) == (1, 1, True, False)
    assert (model.n_gpu_layers, model.use_extra_bufts, model.vocab_only) == (-1, True, False)


def test_the_engine_dies_with_its_parent(tmp_path):
    command = [sys.executable, "-c", PARENT, write_model(tmp_path / "m.gguf")]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        assert int(parent.stdout.readline()) > 0
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    _, left = psutil.wait_procs(children, timeout=10)
    assert children and all(child.status() == psutil.STATUS_ZOMBIE for child in left)


@pytest.mark.parametrize(("own_percent", "policy"), [(200, None), (0, "passive")])
async def test_threads_sleep_only_for_other_programs_work(tiny, monkeypatch, own_percent, policy):
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    monkeypatch.setenv("SMALLFOLK_PROFILE", "full")
    monkeypatch.setattr(psutil, "cpu_percent", lambda *_, **__: [100, 100])
    monkeypatch.setattr(psutil.Process, "cpu_percent", lambda _: own_percent)
    await reply_to(model := await tiny(), "Hi", max_tokens=1)
    assert psutil.Process(model._backend.child.pid).environ().get("OMP_WAIT_POLICY") == policy


async def test_calls_cancelled_at_any_moment_leave_the_others_whole(tiny):
    model = await tiny()
    expected = await reply_to(model, "x" * 300, max_tokens=5)
    for delay in (0, 0.001, 0.005, 0.02):
        doomed = [asyncio.create_task(model.generate(asking(f"{delay}" * 99), ignore)) for _ in range(3)]
        kept = asyncio.create_task(reply_to(model, "x" * 300, max_tokens=5))
        await asyncio.sleep(delay)
        for task in doomed:
            task.cancel()
        assert (await kept).text == expected.text


@pytest.mark.parametrize("server", [False, True], ids=["own", "server"])
async def test_a_crashed_engine_is_started_again_and_the_run_goes_on(tiny, server, monkeypatch):
    monkeypatch.setattr("smallfolk.agents.call.PAUSES", (0, 0))
    model, notices, killed = await tiny(server=server), [], []

    def crash_once(event):
        if event.kind == "notice":
            notices.append(event.text)
        elif event.kind == "token" and not killed:
            killed.append(child := model._backend.server.child if server else model._backend.child)
            psutil.Process(child.pid).kill()

    @workflow
    async def write() -> str:
        return await Agent("writer").ask("Go", max_tokens=900, temperature=2)

    assert (await arun(write, model=model, listener=crash_once)).result
    assert "stopped" in notices[0] and "trying again" in notices[0]


async def test_a_model_that_llama_cpp_refuses_is_reported_in_its_words(tiny):
    model = await tiny()
    model.file.path.write_bytes(model.file.path.read_bytes().replace(b"attn_q.", b"attn_x."))
    with pytest.raises(ModelError, match=r"stopped while it was starting: .*attn_q"):
        await reply_to(model, "Hi")
