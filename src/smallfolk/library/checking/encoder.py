"""Runs a small BERT, RoBERTa or DeBERTa-v3 checkpoint in numpy, straight from its safetensors file."""

import json
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

Array = NDArray[np.float32]
WINDOW = 512
ROOM = WINDOW - 4
"""Tokens that two texts may have together, beside the marks around them."""


class Encoder:
    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        self.config = json.loads((folder / "config.json").read_text("utf-8"))
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        self.tokens_read = 0
        self._family = self.config["model_type"].split("-")[0]
        self._weights: dict[str, Array] = {}
        self._distances: dict[str, Array] = {}
        path = folder / "model.safetensors"
        with safe_open(path, "numpy") as file:
            for name in file.keys():  # noqa: SIM118 (it is no dict)
                if "word_embeddings" not in name:
                    self._weights[name.removeprefix(f"{self._family}.")] = file.get_tensor(name)
        # The vocabulary is up to two thirds of the file, and a text needs few of its rows: it stays on disk.
        self._vocabulary = safe_open(path, "numpy").get_slice(  # type: ignore[no-untyped-call]
            f"{self._family}.embeddings.word_embeddings.weight"
        )

    def tokens(self, text: str) -> list[int]:
        # A "[SEP]" in a document is text.
        return list(self._tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids)

    def states(self, first: list[int], second: list[int]) -> Array:
        """The last layer's vector for the opening mark, and then for each token of `second`."""
        opening, *between, closing = self._tokenizer.encode(("", "")).ids
        lead = [opening, *first, *between]
        x = self._norm("embeddings.LayerNorm", self._embed(lead, [*second, closing]))
        self.tokens_read += len(x)
        for number in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            x += self.linear(f"{layer}.attention.output.dense", self._attend(f"{layer}.attention.self", x))
            x = self._norm(f"{layer}.attention.output.LayerNorm", x)
            x += self.linear(f"{layer}.output.dense", _gelu(self.linear(f"{layer}.intermediate.dense", x)))
            x = self._norm(f"{layer}.output.LayerNorm", x)
        return np.concatenate([x[:1], x[len(lead) : -1]])

    def classify(self, first: list[int], second: list[int]) -> Array:
        """The logit of each label."""
        pooled = self.linear("pooler.dense", self.states(first, second)[0])
        return self.linear("classifier", _gelu(pooled) if self._family == "deberta" else np.tanh(pooled))

    def linear(self, name: str, x: Array) -> Array:
        y = x @ self._weights[f"{name}.weight"].T
        y += self._weights[f"{name}.bias"]
        return y

    def _embed(self, first: list[int], second: list[int]) -> Array:
        x: Array = np.concatenate([self._vocabulary[token : token + 1] for token in first + second])
        if self._family != "deberta":
            skipped, types = (
                (2, 0) if self._family == "roberta" else (0, [0] * len(first) + [1] * len(second))
            )
            x += self._weights["embeddings.position_embeddings.weight"][skipped : skipped + len(x)]
            x += self._weights["embeddings.token_type_embeddings.weight"][types]
        return x

    def _attend(self, name: str, x: Array) -> Array:
        relative = self._family == "deberta"
        query, key, value = (
            self._heads(self.linear(f"{name}.{part}{'_proj' if relative else ''}", x))
            for part in ("query", "key", "value")
        )
        scores = query @ key.mT
        if relative:
            scores += self._by_distance(name, query, key)
        scores /= math.sqrt(query.shape[-1] * (3 if relative else 1))
        return (softmax(scores) @ value).swapaxes(0, 1).reshape(x.shape)

    def _by_distance(self, name: str, query: Array, key: Array) -> Array:
        """DeBERTa also scores each token against its distance from the other, in buckets that widen."""
        if name not in self._distances:
            table = self._norm("encoder.LayerNorm", self._weights["encoder.rel_embeddings.weight"])
            self._distances[name] = np.stack(
                [self._heads(self.linear(f"{name}.{part}_proj", table)) for part in ("query", "key")]
            )
        span = self.config["position_buckets"]
        near, at = span // 2, np.arange(query.shape[1])
        gap = at[:, None] - at
        far = np.ceil(np.log(np.maximum(abs(gap), near) / near) / math.log((WINDOW - 1) / near) * (near - 1))
        bucket = np.where(abs(gap) <= near, gap, np.sign(gap) * (far + near)).astype(int) + span
        queries, keys = self._distances[name][:, :, bucket.min() : bucket.max() + 1]
        bucket -= bucket.min()
        scores: Array = (query @ keys.mT)[:, at[:, None], bucket] + (key @ queries.mT)[:, at, bucket]
        return scores

    def _heads(self, x: Array) -> Array:
        return x.reshape(len(x), self.config["num_attention_heads"], -1).swapaxes(0, 1)

    def _norm(self, name: str, given: Array) -> Array:
        x: Array = given - given.mean(-1, keepdims=True)
        x /= np.sqrt((x * x).mean(-1, keepdims=True) + self.config["layer_norm_eps"])
        x *= self._weights[f"{name}.weight"]
        x += self._weights[f"{name}.bias"]
        return x


def softmax(logits: Array) -> Array:
    # The floor keeps out denormal numbers, which a CPU multiplies a hundred times more slowly.
    powers: Array = np.exp(np.maximum(logits - logits.max(-1, keepdims=True), -50))
    powers /= powers.sum(-1, keepdims=True)
    return powers


def _gelu(x: Array) -> Array:
    gate: Array = np.tanh(x * (0.7978846 + 0.0356774 * x * x))
    gate += 1
    gate *= x
    gate *= 0.5
    return gate
