"""Turning a Llama checkpoint in safetensors into a quantised GGUF, without PyTorch."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from smallfolk.errors import ModelError
from smallfolk.events import Listener, ignore, progress
from smallfolk.models.checkpoint import Checkpoint, Unconvertible
from smallfolk.models.files import need_room, publish
from smallfolk.models.vocabulary import add_vocabulary

Kind = gguf.GGMLQuantizationType
Floats = NDArray[np.float32]
ROWS_AT_ONCE = 2048  # Quantising needs several copies of its input, and an embedding table is large.


@dataclass(frozen=True)
class Tensor:
    source: str
    name: str
    shape: tuple[int, ...]
    kind: Kind
    stored: LocalTensor

    @property
    def bytes(self) -> tuple[int, ...]:
        """Its shape once quantised."""
        return gguf.quant_shape_to_byte_shape(self.shape, self.kind)


def convert(checkpoint: Checkpoint, target: Path, quant: str = "Q8_0", listener: Listener = ignore) -> None:
    """Write a checkpoint to `target`, whole or not at all. The caller keeps other writers out."""
    partial = target.with_name(target.name + ".partial")
    try:
        with closing(gguf.GGUFWriter(partial, checkpoint.architecture)) as writer:
            tensors = list(_plan(checkpoint, gguf.GGMLQuantizationType[quant]))
            need_room(target.parent, sum(math.prod(tensor.bytes) for tensor in tensors), checkpoint.label)
            _describe(writer, checkpoint, quant)
            add_vocabulary(writer, checkpoint)
            _write(writer, checkpoint, tensors, f"Converting {Path(checkpoint.label).name}", listener)
        publish(partial, target)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(
            f"The checkpoint in {checkpoint.folder} is damaged ({error}). Get its files again."
        ) from error
    finally:
        partial.unlink(missing_ok=True)


def _plan(checkpoint: Checkpoint, kind: Kind) -> Iterator[Tensor]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, checkpoint.layers)
    missing = checkpoint.tensor_names()
    for path in checkpoint.weight_files():
        for source, stored in SafetensorsLocal(path).tensors.items():
            if source.endswith("rotary_emb.inv_freq") or (source == "lm_head.weight" and checkpoint.tied):
                continue
            name = names.get_name(source, try_suffixes=[".weight"])
            if name is None or source not in missing or stored.dtype not in ("BF16", "F16", "F32"):
                raise Unconvertible(checkpoint.label, f"it has an unusual tensor, {source}")
            missing.remove(source)
            if stored.data_range.offset + stored.data_range.size > path.stat().st_size:
                raise ValueError(f"{path.name} ends early")
            yield Tensor(source, name, stored.shape, _kind_for(name, stored.shape, kind), stored)
    if missing:
        raise ModelError(f"The checkpoint in {checkpoint.folder} lacks {min(missing)}. Get its files again.")


def _kind_for(name: str, shape: tuple[int, ...], wanted: Kind) -> Kind:
    if len(shape) == 1:
        return Kind.F32
    if shape[-1] % gguf.GGML_QUANT_SIZES[wanted][0]:
        return Kind.F16
    if wanted == Kind.Q4_0 and name in ("token_embd.weight", "output.weight"):
        return Kind.Q8_0  # These choose the next token directly, and suffer most from 4 bits.
    return wanted


def _describe(writer: gguf.GGUFWriter, checkpoint: Checkpoint, quant: str) -> None:
    config = checkpoint.config
    writer.add_name(Path(checkpoint.label).name)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quant}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config.get("max_position_embeddings", 2048))
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(checkpoint.layers)
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(checkpoint.heads)
    writer.add_head_count_kv(checkpoint.kv_heads)
    writer.add_key_length(checkpoint.head_size)
    writer.add_value_length(checkpoint.head_size)
    writer.add_rope_dimension_count(checkpoint.head_size)
    writer.add_rope_freq_base(checkpoint.rope["rope_theta"])
    writer.add_layer_norm_rms_eps(config.get("rms_norm_eps", 1e-6))


def _write(
    writer: gguf.GGUFWriter, checkpoint: Checkpoint, tensors: list[Tensor], job: str, listener: Listener
) -> None:
    """Write one tensor at a time, so that memory does not grow with the model."""
    sizes = [tensor.bytes for tensor in tensors]
    for tensor, size in zip(tensors, sizes, strict=True):
        writer.add_tensor_info(tensor.name, size, np.dtype(np.uint8), math.prod(size), tensor.kind)
    factors = _rope_factors(checkpoint)
    if factors is not None:
        writer.add_tensor_info("rope_freqs.weight", factors.shape, factors.dtype, factors.nbytes)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    done, total = 0, sum(map(math.prod, sizes))
    for tensor in tensors:
        listener(progress(job, done, total, unit="bytes"))
        data = _quantised(tensor, checkpoint)
        writer.write_tensor_data(data)
        done += data.nbytes
    if factors is not None:
        writer.write_tensor_data(factors)
    listener(progress(job, total, total, unit="bytes"))


def _quantised(tensor: Tensor, checkpoint: Checkpoint) -> NDArray[Any]:
    data = np.asarray(tensor.stored.mmap_bytes()).reshape(*tensor.shape[:-1], -1)  # Rows of bytes.
    stored_kind = gguf.GGMLQuantizationType[tensor.stored.dtype]
    if data.ndim == 1:
        return gguf.quants.dequantize(data, stored_kind)
    if tensor.source.endswith("q_proj.weight"):
        data = _interleave(data, checkpoint.heads)
    elif tensor.source.endswith("k_proj.weight"):
        data = _interleave(data, checkpoint.kv_heads)
    pieces = (data[row : row + ROWS_AT_ONCE] for row in range(0, len(data), ROWS_AT_ONCE))
    floats = (gguf.quants.dequantize(piece, stored_kind) for piece in pieces)
    return np.concatenate([gguf.quants.quantize(piece, tensor.kind) for piece in floats])


def _interleave(rows: NDArray[Any], heads: int) -> NDArray[Any]:
    """Hugging Face rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    return rows.reshape(heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)


def _rope_factors(checkpoint: Checkpoint) -> Floats | None:
    """What Llama 3 divides each rotary frequency by: slow ones by `factor`, fast ones by 1."""
    rope, size = checkpoint.rope, checkpoint.head_size
    if rope["rope_type"] != "llama3":
        return None
    wavelengths = 2 * np.pi * rope["rope_theta"] ** (np.arange(0, size, 2) / size)
    turns = rope["original_max_position_embeddings"] / wavelengths
    low, high = rope["low_freq_factor"], rope["high_freq_factor"]
    kept = np.clip((turns - low) / (high - low), 0, 1)
    return np.asarray(1 / ((1 - kept) / rope["factor"] + kept), dtype=np.float32)
