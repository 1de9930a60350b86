from dataclasses import replace

import pytest

from smallfolk.engine.sizing import ALL_LAYERS, size_engine
from smallfolk.models.hardware import Hardware
from smallfolk.models.info import ModelInfo
from tests.engine.support import reply_to

GB = 10**9
EIGHT_B = ModelInfo("qwen3", 65536, 147_456, int(1.15 * GB), 0, 36, (), "", {})


def with_card(gigabytes, host=64):
    return Hardware(8, host * GB, host * GB, "RTX", gpu_memory=int(gigabytes * GB))


@pytest.mark.parametrize("gigabytes", [3, 4, 6, 24])
def test_a_gpus_cache_fits_its_own_memory_whatever_the_hosts(gigabytes):
    sizing = size_engine(EIGHT_B, with_card(gigabytes))
    assert sizing.memory < gigabytes * GB
    assert sizing.gpu_layers == ALL_LAYERS
    assert sizing == size_engine(EIGHT_B, with_card(gigabytes, host=8))


def test_a_model_too_large_for_the_gpu_puts_some_layers_there():
    assert 0 < size_engine(replace(EIGHT_B, file_bytes=5 * GB), with_card(4)).gpu_layers < 4 / 5 * 36


def test_recurrent_states_limit_the_sequences():
    hybrid = replace(EIGHT_B, state_bytes=60_000_000)
    small, large = (size_engine(hybrid, with_card(gigabytes)) for gigabytes in (4, 24))
    assert small.limits.slots < small.limits.sequences < large.limits.sequences
    assert small.memory < 4 * GB


def test_slots_follow_the_cards_memory():
    assert size_engine(EIGHT_B, with_card(3)).limits.slots < size_engine(EIGHT_B, with_card(24)).limits.slots
    assert size_engine(EIGHT_B, with_card(24)).limits.slots == 128


def test_only_a_gpu_that_is_short_of_memory_gets_an_8_bit_cache():
    assert size_engine(EIGHT_B, with_card(3, host=2)).cache_in_8_bits
    on_a_cpu = size_engine(EIGHT_B, Hardware(4, 4 * GB, 2 * GB))
    assert on_a_cpu.low_power and on_a_cpu.mapped and not on_a_cpu.cache_in_8_bits


async def test_a_second_model_takes_the_card_from_an_idle_one(tiny, monkeypatch):
    monkeypatch.setattr("smallfolk.models.hardware.detect", lambda: with_card(1.5))
    first, second = await tiny(), await tiny()
    await reply_to(first, "Hi", max_tokens=1)
    await reply_to(second, "Hi", max_tokens=1)
    assert (first.loaded, second.loaded) == (False, True)


@pytest.mark.parametrize(("sets", "repacked"), [(("AVX2",), True), (("AVX2", "AVX-512 VNNI"), False)])
def test_k_quants_get_the_kernels_that_suit_the_processor(sets, repacked):
    machine = Hardware(8, 16 * GB, 16 * GB, instruction_sets=sets)
    assert size_engine(replace(EIGHT_B, k_quants=True), machine).repacked is repacked
    assert size_engine(EIGHT_B, machine).repacked


def test_settings_are_obeyed(monkeypatch):
    for name, value in {"SLOTS": "3", "WINDOW": "20000", "THREADS": "5", "PROFILE": "low"}.items():
        monkeypatch.setenv(f"SMALLFOLK_{name}", value)
    sizing = size_engine(EIGHT_B, Hardware(8, 16 * GB, 16 * GB))
    assert (sizing.limits.slots, sizing.window, sizing.threads, sizing.low_power) == (3, 20000, 5, True)
    assert sizing.limits.capacity >= 20000
