"""Choosing a reply's next token. numpy finds the few that could be chosen, and llama.cpp chooses."""

import ctypes

import numpy as np
from numpy.typing import NDArray

from smallfolk.engine.backend import DRY_ALLOWED_LENGTH, DRY_BASE, DRY_BREAKER, DRY_MULTIPLIER, Completion
from smallfolk.engine.tokenizer import Tokenizer
from smallfolk.errors import ModelError
from smallfolk.models import libllama

DEFAULT_SAMPLING = {"top_k": 40, "top_p": 0.95, "min_p": 0.05, "repeat_penalty": 1, "presence_penalty": 0}
"""llama-server's own."""
PENALTY_TOKENS = 64
CANDIDATE = np.dtype([("token", np.int32), ("logit", np.float32), ("probability", np.float32)])
GROUPS = 4096
"""A vocabulary is searched in this many interleaved groups."""

Logits = NDArray[np.float32]


def likeliest(logits: Logits, count: int, allowed: NDArray[np.bool_] | None = None) -> NDArray[np.intp]:
    """Allowed tokens, among which are the `count` likeliest of them. It sorts nothing large."""
    if allowed is not None:
        if np.count_nonzero(allowed) > len(logits) // 2:  # As within a string: most of the best are allowed.
            tokens = likeliest(logits, 2 * count)
            if len(tokens := tokens[allowed[tokens]]) >= count:
                return tokens
        tokens = np.flatnonzero(allowed)
        return tokens[likeliest(logits[tokens], count)]
    if count >= len(logits):
        return np.arange(len(logits))
    groups = max(GROUPS, count)
    maxima = logits
    if len(logits) > groups:
        maxima = logits[: len(logits) // groups * groups].reshape(-1, groups).max(axis=0)
    # At least `count` tokens reach the maximum of the group that is in this place.
    return np.flatnonzero(logits >= np.partition(maxima, -count)[-count])


class Sampler:
    """A chain of llama.cpp's samplers, in llama-server's order. `close` it."""

    def __init__(self, llama: ctypes.CDLL, tokenizer: Tokenizer, completion: Completion, dry: int) -> None:
        self._llama, settings = llama, DEFAULT_SAMPLING | completion.sampling
        self._chain = llama.llama_sampler_chain_init(libllama.ChainParams(no_perf=True))
        self._top_k = max(0, int(settings["top_k"])) or tokenizer.size if completion.temperature > 0 else 1
        self._penalised: set[int] | None = None
        """Tokens that a penalty may push down, which makes room for as many others."""
        repeat, presence = settings["repeat_penalty"], settings["presence_penalty"]
        stages = [llama.llama_sampler_init_penalties(tokenizer.size, PENALTY_TOKENS, repeat, 0, presence)]
        if repeat != 1 or presence:
            self._penalised = set()
        if repeat < 1 or presence < 0:  # These push tokens up, from anywhere.
            self._top_k = tokenizer.size
        if completion.prose:
            self._penalised = set(completion.prompt)
            stages.append(llama.llama_sampler_clone(dry))
            for token in completion.prompt:
                llama.llama_sampler_accept(stages[-1], token)
        if completion.temperature > 0:
            stages += [
                llama.llama_sampler_init_top_k(int(settings["top_k"])),
                llama.llama_sampler_init_top_p(settings["top_p"], 1),
                llama.llama_sampler_init_min_p(settings["min_p"], 1),
                llama.llama_sampler_init_temp(completion.temperature),
                # The largest seed would mean a random one.
                llama.llama_sampler_init_dist(completion.seed % (2**32 - 1)),
            ]
        else:
            stages.append(llama.llama_sampler_init_greedy())
        for stage in stages:
            llama.llama_sampler_chain_add(self._chain, stage)

    def sample(self, logits: Logits, allowed: NDArray[np.bool_] | None) -> int:
        """The same token as the chain would choose from the whole vocabulary."""
        tokens = likeliest(logits, self._top_k + len(self._penalised or ()), allowed)
        if not len(tokens):
            raise ModelError("The model computed no valid probabilities. Its file may be damaged.")
        data = np.zeros(len(tokens), CANDIDATE)
        data["token"], data["logit"] = tokens, logits[tokens]
        candidates = libllama.Candidates(data.ctypes.data, len(data), -1, False)
        self._llama.llama_sampler_apply(self._chain, candidates)
        return int(data["token"][candidates.selected])

    def accept(self, token: int) -> None:
        """The reply has gained this token."""
        self._llama.llama_sampler_accept(self._chain, token)
        if self._penalised is not None:
            self._penalised.add(token)

    def close(self) -> None:
        self._llama.llama_sampler_free(self._chain)


def new_dry(llama: ctypes.CDLL, tokenizer: Tokenizer, window: int) -> int:
    """Making a DRY sampler searches the whole vocabulary, so one is made and then cloned."""
    breakers = (ctypes.c_char_p * 1)(DRY_BREAKER.encode())
    settings = (DRY_MULTIPLIER, DRY_BASE, DRY_ALLOWED_LENGTH, window)
    return int(llama.llama_sampler_init_dry(tokenizer.vocab, *settings, breakers, 1))
