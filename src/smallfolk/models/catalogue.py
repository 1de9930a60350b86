"""The models that have a short name, and which of them suit which hardware."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from smallfolk.models.hardware import Hardware

# Qwen3-1.7B at 4 bits takes 2.2 GB with a small cache, and Bonsai 8B about as much.
ENOUGH_TOTAL = 4.5e9
ENOUGH_FREE = 2.5e9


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


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(files("smallfolk.models").joinpath("catalogue.toml").read_text(encoding="utf-8"))


def entries() -> list[Entry]:
    return [Entry(name, **fields) for name, fields in _data()["models"].items()]


def find(name: str) -> Entry | None:
    return next((entry for entry in entries() if name.lower() in (entry.name, *entry.aliases)), None)


def shortlist(hardware: Hardware) -> list[Entry]:
    """What `auto` tries on this hardware, best first."""
    if hardware.memory_total < ENOUGH_TOTAL:
        kind = "short_of_memory"
    elif hardware.gpu or hardware.apple_silicon:
        kind = "gpu"
    else:
        kind = "short_of_memory" if hardware.memory_free < ENOUGH_FREE else "cpu"
    by_name = {entry.name: entry for entry in entries()}
    return [by_name[name] for name in _data()["auto"][kind]]
