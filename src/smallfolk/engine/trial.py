"""Checking compiled kernels: a model must compute on them what it computes on the wheel's.

Each side runs this file as a program, since kernels that are wrong may crash.
"""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from smallfolk.errors import ModelError
from smallfolk.models import libllama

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
    child = subprocess.run([sys.executable, "-P", "-m", __name__, *paths], capture_output=True)
    if child.returncode:
        why = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ModelError(f"The compiled kernels failed their check, so they were not installed: {why}")
    logits: NDArray[np.float32] = np.load(io.BytesIO(child.stdout))
    return logits


def _logits(weights: Path, kernels: Path | None = None) -> NDArray[np.float32]:
    """A row for each of the batches."""
    llama = libllama.load(kernels)
    model_params, params = llama.llama_model_default_params(), llama.llama_context_default_params()
    model_params.n_gpu_layers = GPU_LAYERS
    params.n_threads = params.n_threads_batch = min(2, os.cpu_count() or 1)
    model = llama.llama_model_load_from_file(os.fsencode(weights), model_params)
    context = model and llama.llama_init_from_model(model, params)
    size = context and llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))
    batch, start, rows = llama.llama_batch_init(max(BATCHES), 0, 1), 0, []
    for length in BATCHES:
        for row in range(length):
            batch.token[row] = batch.pos[row] = start + row
            batch.n_seq_id[row], batch.seq_id[row][0], batch.logits[row] = 1, 0, row == length - 1
        batch.n_tokens, start = length, start + length
        if not context or llama.llama_decode(context, batch):
            sys.exit("llama.cpp failed to run the model.")
        rows.append(llama.llama_get_logits_ith(context, -1)[:size])
    return np.array(rows, np.float32)


if __name__ == "__main__":
    saved = io.BytesIO()
    np.save(saved, _logits(*map(Path, sys.argv[1:])))
    sys.stdout.buffer.write(saved.getvalue())
