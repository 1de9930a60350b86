"""How large an engine to start, from the model and the machine."""

from dataclasses import dataclass

from smallfolk.errors import UsageError
from smallfolk.models.hardware import Hardware
from smallfolk.models.info import ModelInfo
from smallfolk.settings import number_setting, setting

MB = 2**20
OVERHEAD = 200 * MB
"""The engine's code and its buffers for computing."""
FILE_BYTES = 1024 * MB
"""Disk for saved prompt caches."""
LOW_MEMORY = 2048 * MB


@dataclass(frozen=True)
class Sizing:
    threads: int
    slots: int
    window: int
    capacity: int
    """Tokens in the cache that all slots draw on."""
    batch: int
    """Tokens read in one go. A cancelled prompt holds its slot until the batch ends."""
    file_capacity: int
    memory: int
    low_power: bool = False
    """The cache is kept in 8 bits."""
    speculate: bool = False


def size_engine(info: ModelInfo, hardware: Hardware) -> Sizing:
    low_power = _low_power(info, hardware)
    gpu = bool(hardware.gpu or hardware.apple_silicon)
    per_token = max(1, info.cache_bytes_per_token * 17 // 32 if low_power else info.cache_bytes_per_token)
    affordable = (int(hardware.memory_free * 0.6) - info.file_bytes - OVERHEAD) // per_token
    capacity = max(4096, min(4096 if low_power else 32768 if gpu else 12288, affordable // 256 * 256))
    window = min(info.context_length, number_setting("window") or min(capacity, 16384 if gpu else 8192))
    capacity = max(capacity, window)
    return Sizing(
        threads=number_setting("threads")
        or (min(4, max(2, hardware.cores // 2), hardware.cores) if low_power else hardware.cores),
        slots=number_setting("slots") or (4 if low_power else 8),
        window=window,
        capacity=capacity,
        batch=2048 if gpu else 256,
        file_capacity=max(2 * window, FILE_BYTES // (4 if low_power else 1) // per_token),
        memory=info.file_bytes + capacity * per_token + OVERHEAD,
        low_power=low_power,
    )


def _low_power(info: ModelInfo, hardware: Hardware) -> bool:
    profile = (setting("profile") or "auto").lower()
    if profile not in ("auto", "low", "full"):
        raise UsageError(f'The setting profile is "{profile}"; use auto, low or full.')
    return profile == "low" or (profile == "auto" and hardware.memory_free - info.file_bytes < LOW_MEMORY)
