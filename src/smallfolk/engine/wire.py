"""The messages between smallfolk and its engine's process: pickles, each after its length.

Both ends are our own, and they talk over private pipes.
"""

import pickle
import struct
from dataclasses import dataclass
from pathlib import Path

from smallfolk.engine.sizing import Sizing

LENGTH = struct.Struct("<I")


@dataclass(frozen=True)
class Load:
    """The first request. Its answer holds the variables that a chat template expects."""

    kernels: Path | None
    weights: Path
    sizing: Sizing


@dataclass(frozen=True)
class Tokenize:
    prompt: str


@dataclass(frozen=True)
class Score:
    prompt: list[int]
    candidates: list[int]
    owner: str
    closed: bool


@dataclass(frozen=True)
class Cancel:
    """Stops the earlier request that has the same number."""


@dataclass(frozen=True)
class Retire:
    """This owner will make no more calls. It has no answer."""

    owner: str


def pack(number: int, message: object) -> bytes:
    """A request, or an answer to the request of that number. An answer of None ends a stream."""
    data = pickle.dumps((number, message))
    return LENGTH.pack(len(data)) + data
