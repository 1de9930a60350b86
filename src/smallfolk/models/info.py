"""What the engine must know of a GGUF file before it loads it."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from smallfolk.errors import ModelError, SmallfolkError
from smallfolk.models.files import models_folder, parts, unreadable
from smallfolk.models.header import read_header
from smallfolk.text.files import write_text

CONTROL, USER_DEFINED = 3, 4
CACHE_FORMAT = 5
MOST_LAYERS = 1024
K_QUANTS = range(10, 19)
"""The file types from Q2_K to Q6_K."""
SAMPLING_KEYS = ("top_k", "top_p", "min_p")


@dataclass(frozen=True)
class ModelInfo:
    architecture: str
    context_length: int
    cache_bytes_per_token: int
    """Keys and values, at 16 bits. At least 1, even for a model that keeps none."""
    file_bytes: int
    state_bytes: int
    """About what one sequence of a recurrent or hybrid model keeps, whatever its length. Else 0."""
    layers: int
    control_tokens: tuple[str, ...]
    chat_template: str
    sampling: dict[str, float]
    """The settings that the file advises."""
    k_quants: bool = False


def read_info(path: Path) -> ModelInfo:
    """Describe a GGUF, with all its parts if it is split. A file is parsed only when it has changed."""
    path = Path(path).absolute()
    files = [path.with_name(name) for name in parts(path.name)]
    try:
        stats = [file.stat() for file in files]
        stamp = [CACHE_FORMAT, *([stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns] for stat in stats)]
        cache = models_folder() / ".info" / f"{hashlib.sha256(bytes(path)).hexdigest()[:24]}.json"
        with suppress(OSError, ValueError, KeyError, TypeError):
            kept = json.loads(cache.read_bytes())
            if kept.pop("stamp") == stamp:
                return ModelInfo(**kept | {"control_tokens": tuple(kept["control_tokens"])})
        headers = [read_header(file) for file in files]
    except OSError as error:
        raise unreadable(Path(error.filename or path), error) from error
    try:
        info = _describe(headers[0], sum(stat.st_size for stat in stats))
    except (KeyError, TypeError, ValueError, ZeroDivisionError) as error:
        raise ModelError(f"{path} is a GGUF file, but not of a language model.") from error
    with suppress(SmallfolkError):  # A read-only folder only costs time.
        write_text(cache, json.dumps({"stamp": stamp, **asdict(info)}))
    return info


def _describe(fields: dict[str, Any], file_bytes: int) -> ModelInfo:
    architecture = fields["general.architecture"]
    prefix = architecture + "."
    own = {key.removeprefix(prefix): value for key, value in fields.items() if key.startswith(prefix)}
    context = int(own["context_length"])

    def by_layer(value: Any) -> tuple[int, ...]:
        return value if isinstance(value, tuple) else (value,)

    heads = by_layer(own.get("attention.head_count", 0))
    kv_heads = by_layer(own.get("attention.head_count_kv", heads))
    sliding = by_layer(own.get("attention.sliding_window_pattern", False))
    head_size = own["embedding_length"] // max(1, *heads)

    def width(kind: str, layer: int) -> int:
        usual = own.get(f"attention.{kind}_length", head_size)
        return int(own.get(f"attention.{kind}_length_swa", usual) if sliding[layer % len(sliding)] else usual)

    # The last layers of some models, such as Gemma 4, use the cache of earlier ones.
    layers = min(own["block_count"], MOST_LAYERS) - own.get("attention.shared_kv_layers", 0)
    if len(kv_heads) == 1:
        layers //= own.get("full_attention_interval") or 1
    cache_bytes = 2 * sum(
        kv_heads[layer % len(kv_heads)] * (width("key", layer) + width("value", layer))
        for layer in range(layers)
    )
    tokens = zip(fields["tokenizer.ggml.tokens"], fields.get("tokenizer.ggml.token_type", ()), strict=False)
    control = tuple(
        text for text, kind in tokens if kind in (CONTROL, USER_DEFINED) and text.strip("▁").strip()
    )
    advised = {key: fields.get(f"general.sampling.{key}") for key in SAMPLING_KEYS}
    return ModelInfo(
        architecture=architecture,
        context_length=context,
        cache_bytes_per_token=max(1, cache_bytes),
        file_bytes=file_bytes,
        state_bytes=4 * own["block_count"] * _state_numbers(own, max(heads)),
        layers=own["block_count"],
        control_tokens=control,
        chat_template=str(fields.get("tokenizer.chat_template", "")),
        sampling={key: value for key, value in advised.items() if value is not None},
        k_quants=fields.get("general.file_type") in K_QUANTS,
    )


def _state_numbers(own: dict[str, Any], heads: int) -> int:
    """The size of one layer's recurrent state, for each family that llama.cpp knows."""
    width = own["embedding_length"]
    mamba = own.get("ssm.inner_size", 2 * width) * (
        own.get("ssm.state_size", 0) + own.get("ssm.conv_kernel", 0)
    )
    rwkv = width * own.get("wkv.head_size", 0)
    convolution = width * own.get("shortconv.l_cache", 0)
    delta = heads * own.get("kda.head_dim", 0) ** 2
    return int(mamba + rwkv + convolution + delta)
