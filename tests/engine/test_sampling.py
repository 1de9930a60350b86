import ctypes

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smallfolk.engine.backend import Completion
from smallfolk.engine.runner import Runner
from smallfolk.engine.sampling import likeliest
from smallfolk.engine.scheduler import Chunk, Job


@given(
    st.sampled_from([1, 50, 4096, 4097, 9000, 128_256]),
    st.sampled_from([1, 40, 700, 5000]),
    st.sampled_from([None, 0.001, 0.4, 0.6, 1.0]),
    st.integers(0, 2**16),
)
def test_the_likeliest_allowed_tokens_are_all_found(size, count, share, seed):
    chance = np.random.default_rng(seed)
    logits = chance.normal(size=size).round(2).astype(np.float32)
    allowed = chance.random(size) < (share or 1)
    if share and seed % 2:
        logits[~allowed] += 9  # The model wants what the grammar forbids.
    found = likeliest(logits, count, allowed if share else None)
    assert allowed[found].all() and len(set(found)) == len(found)
    assert np.array_equal(np.sort(logits[found])[-count:], np.sort(logits[allowed])[-count:])


@pytest.mark.parametrize("temperature", [0, 1.5])
@pytest.mark.parametrize(
    "penalties", [{}, {"presence_penalty": 9}, {"repeat_penalty": 3}, {"presence_penalty": -2}]
)
async def test_tokens_are_those_that_llama_cpp_chooses_from_the_whole_vocabulary(
    tiny, temperature, penalties
):
    model = await tiny()
    runner, prompt = Runner(None, model.file.path, model.sizing), list(range(70, 80)) * 2
    (rows,) = runner.decode([Chunk(Job(prompt, 1), 0, 0, prompt, 1)])
    whole = runner._llama.llama_sampler_sample
    whole.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int32]
    completion = Completion(prompt, 1, temperature, 7, (), None, "", True, {"top_k": 5, **penalties}, "")
    ours, theirs = runner.new_sampler(completion), runner.new_sampler(completion)
    for _ in range(60):
        token = ours.sample(runner.logits(rows[0]), None)
        ours.accept(token)
        assert token == whole(theirs._chain, runner._context, rows[0])
