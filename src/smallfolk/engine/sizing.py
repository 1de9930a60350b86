"""How large an engine to start, from the model and the machine."""

from dataclasses import dataclass

from smallfolk.engine.scheduler import HEADROOM, Limits
from smallfolk.errors import UsageError
from smallfolk.models.hardware import Hardware
from smallfolk.models.info import ModelInfo
from smallfolk.settings import number_setting, setting

MB = 2**20
OVERHEAD = 200 * MB
"""The engine's code and its buffers for computing."""
GPU_OVERHEAD = 1024 * MB
"""A GPU's driver and buffers, and some room for the desktop."""
LOW_MEMORY = 2048 * MB
SMALLEST_CACHE = 4096
MOST_SEQUENCES = 128
"""llama.cpp allows 256, and a sliding-window model needs two for each of ours."""
ALL_LAYERS = -1


@dataclass(frozen=True)
class Sizing:
    threads: int
    window: int
    limits: Limits
    gpu_layers: int
    memory: int = 0
    gpu_memory: int = 0
    """What it takes of a card that has memory of its own."""
    low_power: bool = False
    cache_in_8_bits: bool = False
    mapped: bool = True
    """The weights stay in their file's pages. Otherwise they are read into huge pages, which are faster."""
    repacked: bool = True
    """The weights are rearranged for llama.cpp's usual kernels."""


def size_engine(info: ModelInfo, hardware: Hardware) -> Sizing:
    low_power = _low_power(info, hardware)
    gpu = bool(hardware.gpu or hardware.apple_silicon)
    in_8_bits = low_power and gpu  # A CPU reads such a cache slowly.
    per_token = max(1, info.cache_bytes_per_token * 17 // 32 if in_8_bits else info.cache_bytes_per_token)
    if hardware.gpu_memory:
        spare = hardware.gpu_memory - info.file_bytes - GPU_OVERHEAD
    else:
        spare = int(hardware.memory_free * 0.6) - info.file_bytes - OVERHEAD

    sequences = MOST_SEQUENCES
    if info.state_bytes:  # Each has a state of its own. Together they may take a third of what is spare.
        sequences = max(8, min(64, spare // 3 // info.state_bytes))
    chosen_slots = min(MOST_SEQUENCES, number_setting("slots") or 0)
    sequences = max(sequences, chosen_slots)
    states = sequences * info.state_bytes

    largest = SMALLEST_CACHE if low_power else 32768 if gpu else 12288
    capacity = max(SMALLEST_CACHE, min(largest, (spare - states) // per_token // 256 * 256))
    slots = 4 if low_power else capacity // HEADROOM if gpu else 64
    slots = chosen_slots or min(slots, sequences // 2 if info.state_bytes else sequences)
    window = min(info.context_length, number_setting("window") or min(capacity, 16384 if gpu else 8192))
    capacity = max(capacity, window)
    needed = info.file_bytes + capacity * per_token + states
    # A CPU computes four rows together. Each further row costs half a token's time, or less with AVX-512.
    wide = "AVX-512 VNNI" in hardware.instruction_sets
    batch, streaming_batch, draft_batch = (512, 512, 64) if gpu else (256, 128, 8 if wide else 4)
    return Sizing(
        threads=number_setting("threads") or (min(4, hardware.cores) if low_power else hardware.cores),
        window=window,
        limits=Limits(slots, sequences, capacity, batch, streaming_batch, draft_batch, tiled=not gpu),
        gpu_layers=_gpu_layers(info, hardware, needed),
        memory=needed + OVERHEAD,
        gpu_memory=min(hardware.gpu_memory, needed + GPU_OVERHEAD),
        low_power=low_power,
        cache_in_8_bits=in_8_bits,
        mapped=gpu or low_power,
        # Only K-quants that are not repacked reach the tiled kernels, which AVX-512 makes the faster ones.
        repacked=gpu or not (info.k_quants and wide),
    )


def _gpu_layers(info: ModelInfo, hardware: Hardware, needed: int) -> int:
    """As many layers as fit the GPU, each with its part of the cache. The CPU runs the rest."""
    room = hardware.gpu_memory - GPU_OVERHEAD
    if not hardware.gpu_memory or needed <= room:
        return ALL_LAYERS
    return max(0, info.layers * room // needed)


def _low_power(info: ModelInfo, hardware: Hardware) -> bool:
    profile = (setting("profile") or "auto").lower()
    if profile not in ("auto", "low", "full"):
        raise UsageError(f'The setting profile is "{profile}"; use auto, low or full.')
    free = max(hardware.memory_free, hardware.gpu_memory)
    return profile == "low" or (profile == "auto" and free - info.file_bytes < LOW_MEMORY)
