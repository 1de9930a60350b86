"""The models that have a short name, and which of them suit which hardware."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from smallfolk.models import sources
from smallfolk.models.hardware import Hardware

# Qwen3-1.7B at 4 bits takes 2.2 GB with a small cache.
ENOUGH_TOTAL = 4.5e9
ENOUGH_FREE = 2.5e9
# SmolLM3-3B at 4 bits takes 2.5 GB with a small cache. A machine that is sold with 8 GB reports 7 to 8.
ROOMY_TOTAL = 6.5e9
CONVERTED = "Q4_0"


@dataclass(frozen=True)
class Entry:
    name: str
    title: str
    repository: str
    quant: str
    parameters: float
    gigabytes: float
    sampling: dict[str, float]
    aliases: Sequence[str] = ()
    checkpoint: str | None = None
    """The makers' own repository, which is converted where the published GGUF cannot be had."""

    def downloaded(self) -> Path | None:
        path = sources.downloaded(self.repository, self.quant)
        return path or (sources.downloaded(self.checkpoint, CONVERTED) if self.checkpoint else None)


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(files("smallfolk.models").joinpath("catalogue.toml").read_text(encoding="utf-8"))


def entries() -> list[Entry]:
    return [Entry(name, **fields) for name, fields in _data()["models"].items()]


def find(name: str) -> Entry | None:
    return next((entry for entry in entries() if name.lower() in (entry.name, *entry.aliases)), None)


def shortlist(hardware: Hardware) -> list[Entry]:
    """What `auto` tries on this hardware, best first."""
    gpu = hardware.gpu or hardware.apple_silicon
    if hardware.memory_total < ENOUGH_TOTAL:
        kind = "short_of_memory"
    elif hardware.memory_total >= ROOMY_TOTAL:  # What is free now says little: the choice is kept for good.
        kind = "gpu" if gpu else "cpu"
    else:
        kind = "little_memory" if gpu or hardware.memory_free >= ENOUGH_FREE else "short_of_memory"
    by_name = {entry.name: entry for entry in entries()}
    return [by_name[name] for name in _data()["auto"][kind]]
