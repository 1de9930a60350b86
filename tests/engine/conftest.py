import pytest

from smallfolk.engine.pool import ModelPool
from tests.engine.tiny_models import write_model


@pytest.fixture
async def pool():
    async with ModelPool() as models:
        yield models


@pytest.fixture
def tiny(pool, tmp_path, monkeypatch):
    """`await tiny(...)` gives a random model, on our own engine or on the wheel's llama-server."""
    monkeypatch.setenv("SMALLFOLK_THREADS", "1")
    made = []

    async def make(*options, server=False, **more):
        model = await pool.get(str(write_model(tmp_path / f"{len(made)}.gguf", *options, **more)))
        if server:
            model.own_engine = False
        elif not model.own_engine:
            pytest.skip("llama.cpp's C API cannot be reached here")
        made.append(model)
        return model

    return make
