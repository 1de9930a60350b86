"""A GGUF file's header. The gguf package's reader makes an array for each token, which takes seconds."""

import math
import mmap
import struct
from pathlib import Path
from typing import Any

from smallfolk.errors import ModelError

SCALARS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
STRING, ARRAY = 8, 9
MAX_ITEMS = 2_000_000  # Several times the largest vocabulary.


def read_header(path: Path) -> dict[str, Any]:
    """The header's fields. The file must be as long as the header says."""
    again = "Delete it and get it again."
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise ModelError(f"{path} is not a GGUF file. Name a GGUF, or a folder that holds a whole model.")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            size = len(data)
            try:
                header, needed = _Reader(data).read()
            except struct.error as error:
                raise ModelError(f"{path} is truncated: it ends within its header. {again}") from error
            except (ValueError, KeyError, TypeError, ArithmeticError) as error:
                raise ModelError(f"{path} is a damaged GGUF file ({error}). {again}") from error
    if size < needed:
        raise ModelError(f"{path} is truncated: it has {size:,} of {needed:,} bytes. {again}")
    return header


class _Reader:
    def __init__(self, data: mmap.mmap) -> None:
        self.data, self.at = data, 4

    def read(self) -> tuple[dict[str, Any], int]:
        from gguf.constants import GGML_QUANT_SIZES

        sizes = {int(kind): size for kind, size in GGML_QUANT_SIZES.items()}
        version, tensors, keys = self.numbers("IQQ")
        if version not in (2, 3):
            raise ValueError(f"unknown version {version}")
        fields = {self.string(): self.value(*self.numbers("I")) for _ in self.several(keys)}
        end = 0
        for _ in self.several(tensors):
            self.string()
            (dimensions,) = self.numbers("I")
            *shape, kind, offset = self.numbers(f"{len(self.several(dimensions, 4))}QIQ")
            block, block_bytes = sizes.get(kind, (1, 0))  # A newer kind is for the engine to judge.
            end = max(end, offset + math.prod(shape) // block * block_bytes)
        padding = -self.at % fields.get("general.alignment", 32) if tensors else 0
        return fields, self.at + padding + end

    def several(self, count: int, most: int = MAX_ITEMS) -> range:
        if count > most:
            raise ValueError(f"a list of {count} items")
        return range(count)

    def numbers(self, layout: str) -> tuple[Any, ...]:
        found = struct.unpack_from("<" + layout, self.data, self.at)
        self.at += struct.calcsize("<" + layout)
        return found

    def string(self) -> str:
        (length,) = struct.unpack_from("<Q", self.data, self.at)
        self.at += 8 + length
        if self.at > len(self.data):
            raise struct.error
        return self.data[self.at - length : self.at].decode(errors="replace")

    def value(self, kind: int) -> Any:
        if kind == STRING:
            return self.string()
        if kind != ARRAY:
            return self.numbers(SCALARS[kind])[0]
        kind, count = self.numbers("IQ")
        items = self.several(count)
        return [self.string() for _ in items] if kind == STRING else self.numbers(f"{count}{SCALARS[kind]}")
