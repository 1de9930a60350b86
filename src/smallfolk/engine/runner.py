"""A model and its context in llama.cpp: the part of the engine that computes."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from smallfolk.engine.backend import Completion
from smallfolk.engine.sampling import Sampler, new_dry
from smallfolk.engine.scheduler import Chunk
from smallfolk.engine.sizing import Sizing
from smallfolk.engine.tokenizer import Tokenizer
from smallfolk.errors import ModelError
from smallfolk.models import libllama


class Runner:
    """It is also the scheduler's `Memory`."""

    def __init__(self, kernels: Path | None, weights: Path, sizing: Sizing) -> None:
        self._llama = llama = libllama.load(kernels)
        model_params = llama.llama_model_default_params()
        model_params.n_gpu_layers = sizing.gpu_layers
        model_params.use_extra_bufts = sizing.repacked
        if not sizing.mapped:
            model_params.load_mode = libllama.LOAD_BY_READING
        model = llama.llama_model_load_from_file(os.fsencode(weights), model_params)
        if not model:
            raise ModelError("llama.cpp failed to load the model.")
        self.tokenizer = Tokenizer(llama, model)
        self.can_cut = not (llama.llama_model_is_recurrent(model) or llama.llama_model_is_hybrid(model))
        limits = sizing.limits
        # llama.cpp overwrites a cell that has left the sliding window, unless two sequences hold it. So each
        # sequence of such a model gets a twin, and can then be cut back like any other.
        self._twin_offset = limits.sequences if self.can_cut and llama.llama_model_n_swa(model) else 0

        params = llama.llama_context_default_params()
        params.n_ctx = limits.capacity
        params.n_seq_max = limits.sequences + self._twin_offset
        params.n_batch = params.n_ubatch = max(limits.batch, params.n_seq_max)
        params.n_threads = params.n_threads_batch = sizing.threads
        params.kv_unified = params.swa_full = True
        if sizing.cache_in_8_bits:
            params.type_k = params.type_v = libllama.TYPE_Q8_0
        self._context = llama.llama_init_from_model(model, params)
        if not self._context:
            raise ModelError("llama.cpp failed to make a context. Memory may be short.")
        self._memory = llama.llama_get_memory(self._context)
        self._batch = llama.llama_batch_init(limits.batch, 0, 1)
        self._window, self._dry = sizing.window, 0

    def copy(self, source: int, target: int, length: int) -> None:
        for offset in {0, self._twin_offset}:
            self._llama.llama_memory_seq_cp(self._memory, source, target + offset, 0, length)

    def cut(self, sequence: int, length: int) -> None:
        for offset in {0, self._twin_offset}:
            if not self._llama.llama_memory_seq_rm(self._memory, sequence + offset, length, -1):
                raise ModelError("llama.cpp failed to cut a sequence.")

    def decode(self, chunks: list[Chunk]) -> list[range]:
        """Read a batch. Returns, for each chunk, its rows that have logits."""
        batch, row, rows = self._batch, 0, []
        for chunk in chunks:
            end = row + len(chunk.tokens)
            rows.append(range(end - chunk.outputs, end))
            for position, token in enumerate(chunk.tokens, chunk.start):
                batch.token[row], batch.pos[row] = token, position
                batch.n_seq_id[row], batch.seq_id[row][0] = 1, chunk.sequence
                batch.logits[row] = row in rows[-1]
                row += 1
        batch.n_tokens = row
        if status := self._llama.llama_decode(self._context, batch):
            raise ModelError(f"llama.cpp failed to decode a batch (status {status}).")
        if self._twin_offset:
            for chunk in chunks:
                twin, end = chunk.sequence + self._twin_offset, chunk.start + len(chunk.tokens)
                self._llama.llama_memory_seq_cp(self._memory, chunk.sequence, twin, chunk.start, end)
        return rows

    def logits(self, row: int) -> NDArray[np.float32]:
        """llama.cpp's own array, which the next batch overwrites."""
        return np.ctypeslib.as_array(
            self._llama.llama_get_logits_ith(self._context, row), (self.tokenizer.size,)
        )

    def new_sampler(self, completion: Completion) -> Sampler:
        if completion.prose and not self._dry:
            self._dry = new_dry(self._llama, self.tokenizer, self._window)
        return Sampler(self._llama, self.tokenizer, completion, self._dry)
