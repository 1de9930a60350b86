"""Sharing a prefix changes nothing that a model writes, however it keeps its past."""

import asyncio
import random
from dataclasses import replace

import pytest

from smallfolk.engine.scheduler import common_length
from smallfolk.models.protocol import Message, Request
from tests.engine.support import asking, reply_to
from tests.engine.tiny_models import ARCHITECTURES, LETTERS

ROUNDING = 0.03
pytestmark = pytest.mark.parametrize("architecture", ARCHITECTURES)


def letters(seed, count):
    return "".join(random.Random(seed).choices(LETTERS, k=count))


async def assert_as_without_a_cache(stock, prompt, text):
    """llama.cpp's own server, reading the prompt afresh, writes this text, or parts from it at a tie."""
    tokens = await stock.tokens(asking(prompt).messages)
    body = {"prompt": tokens, "n_predict": len(text), "temperature": 0, "cache_prompt": False, "n_probs": 3}
    answer = await stock._backend.server.ask("completion", body)
    if (same := common_length(answer["content"], text)) < len(text):
        ranked = {
            top["token"]: top["logprob"] for top in answer["completion_probabilities"][same]["top_logprobs"]
        }
        assert max(ranked.values()) - ranked.get(text[same], -99) < ROUNDING, (answer["content"], text)


async def test_greedy_text_is_the_same_with_a_shared_prefix_and_a_crowded_cache(tiny, architecture):
    model, stock = await tiny(architecture), await tiny(architecture, server=True)
    small = replace(model.sizing.limits, slots=4, sequences=8, capacity=512, batch=64, streaming_batch=32)
    model.sizing = replace(model.sizing, limits=small, window=512)
    texts = [letters(seed, 150) for seed in range(4)]
    chance, written = random.Random(0), set()
    for round_ in range(6):
        starts = [text[: chance.choice([60, 150])] for text in chance.sample(texts, 2)]
        prompts = [chance.choice(starts) + letters((round_ + 1) * 100 + n, 5) for n in range(6)]
        replies = await asyncio.gather(*(reply_to(model, prompt, max_tokens=24) for prompt in prompts))
        assert sum(reply.usage.evaluated_tokens for reply in replies) < sum(map(len, prompts))
        for prompt, reply in zip(prompts, replies, strict=True):
            assert len(reply.text) == 24
            await assert_as_without_a_cache(stock, prompt, reply.text)
            written.add(reply.text)
    assert len(written) > 8  # The model attends to its prompt, so a wrong cache would show.


async def test_a_shared_text_is_read_once(tiny, architecture):
    model, text = await tiny(architecture), letters(0, 700)

    async def evaluated(*messages):
        return (await model.generate(Request(messages, max_tokens=30), lambda _: None)).usage.evaluated_tokens

    together = await asyncio.gather(*(evaluated(Message("user", text + cue)) for cue in "abcd"))
    assert 700 < sum(together) < 780
    assert await evaluated(Message("user", text + "e")) < 20
    assert await evaluated(Message("user", text + "a"), Message("assistant", "?"), Message("user", "f")) < 40
