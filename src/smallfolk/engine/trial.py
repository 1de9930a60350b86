"""Checking compiled kernels: a model must compute on them what it computes on the wheel's."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from smallfolk.children import Child, Stopped
from smallfolk.engine.runner import Runner
from smallfolk.engine.scheduler import Chunk, Job, Limits
from smallfolk.engine.sizing import Sizing
from smallfolk.errors import ModelError

WIDTH, LAYERS, HEADS = 256, 4, 4
BATCHES = (70, 9, 1)
"""Tokens read at once. llama.cpp has other kernels for long batches, short ones and single tokens."""
GPU_LAYERS = 2
"""So few fit any card, and leave the other layers to the CPU's kernels."""
LEAST_CORRELATION = 0.98
"""Other instructions round differently."""


def check(kernels: Path, weights: Path) -> None:
    expected, found = _in_child(weights), _in_child(weights, kernels)
    if not all(np.corrcoef(pair)[0, 1] >= LEAST_CORRELATION for pair in zip(expected, found, strict=True)):
        raise ModelError("The compiled kernels do not give the wheel's results, so they were not installed.")


def write_random_model(path: Path) -> Path:
    """A model of 1 MB, so that a check needs no download and little memory."""
    import gguf

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(WIDTH)
    writer.add_context_length(sum(BATCHES))
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(LAYERS)
    writer.add_head_count(HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    parts = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    kinds = gguf.GGMLQuantizationType
    matrices = {f"blk.{layer}.{part}": kinds.Q4_0 for layer in range(LAYERS) for part in parts}
    chance = np.random.default_rng(0)
    for name, kind in (matrices | {"token_embd": kinds.Q8_0, "output": kinds.Q8_0}).items():
        values = chance.normal(0, WIDTH**-0.5, (WIDTH, WIDTH)).astype(np.float32)
        writer.add_tensor(f"{name}.weight", gguf.quants.quantize(values, kind), raw_dtype=kind)
    norms = [f"blk.{layer}.{part}_norm" for layer in range(LAYERS) for part in ("attn", "ffn")]
    for name in (*norms, "output_norm"):
        writer.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _in_child(*paths: Path) -> NDArray[np.float32]:
    """Kernels that are wrong may crash."""
    try:
        with Child("trial") as child:
            return child.call(_logits, *paths)
    except Stopped as why:
        raise ModelError(
            f"The compiled kernels failed their check, so they were not installed: {why}"
        ) from None


def _logits(weights: Path, kernels: Path | None = None) -> NDArray[np.float32]:
    """A row for each of the batches."""
    limits = Limits(1, 1, 512, max(BATCHES), max(BATCHES), 0)
    sizing = Sizing(min(2, os.cpu_count() or 1), limits.capacity, limits, GPU_LAYERS)
    runner, start, rows = Runner(kernels, weights, sizing), 0, []
    for length in BATCHES:
        tokens = list(range(start, start + length))
        (written,) = runner.decode([Chunk(Job(tokens, 1), 0, start, tokens, 1)])
        rows.append(runner.logits(written[0]).copy())
        start += length
    return np.array(rows, np.float32)
