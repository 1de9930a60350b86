"""Converting a BERT, RoBERTa or DeBERTa-v3 checkpoint to an ONNX model with 8-bit weights.

The model reads one text or pair at a time, so it needs no padding and no mask. Its inputs are `input_ids`
and `token_type_ids`, each of shape [1, tokens].
"""

import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Floats = NDArray[np.float32]
RUNTIME_OPERATORS = {
    "DynamicQuantizeMatMul",
    "Gelu",
    "MatMulNBits",
    "MultiHeadAttention",
    "SkipLayerNormalization",
}
BLOCK = 128  # Weights that share a scale, in DeBERTa.


def convert(checkpoint: Path, target: Path) -> None:
    """Write the model to `target`, and its weights to `weights.bin` beside it."""
    config = json.loads((checkpoint / "config.json").read_text("utf-8"))
    model = Encoder(config, SafetensorsLocal(checkpoint / "model.safetensors").tensors).model()
    weights = target.with_name("weights.bin")
    weights.unlink(missing_ok=True)  # onnx would append to it.
    onnx.save(model, target, "protobuf", save_as_external_data=True, location=weights.name)
    with weights.open("rb+") as file:  # A power cut must not leave a model with half its weights.
        os.fsync(file.fileno())


def quantised(rows: Floats, largest: int = 127) -> tuple[NDArray[np.int8], Floats]:
    """Signed bytes, and for each row the scale that turns them back into its numbers."""
    scales = np.maximum(np.abs(rows).max(axis=-1, keepdims=True), 1e-12) / largest
    return np.rint(rows / scales).astype(np.int8), scales


class Encoder:
    """Builds the graph. Each method adds nodes, and gives the name of their output."""

    def __init__(self, config: dict[str, Any], tensors: dict[str, LocalTensor]) -> None:
        self._config = config
        self._is_deberta = config["model_type"] == "deberta-v2"
        self._heads = config["num_attention_heads"]
        self._tensors = {_without_family(name): tensor for name, tensor in tensors.items()}
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def model(self) -> onnx.ModelProto:
        length = self._op("Squeeze", self._op("Shape", "input_ids", start=1))
        positions = self._op("Range", 0, length, 1)
        states = self._embeddings(positions)
        for number in range(self._config["num_hidden_layers"]):
            states = self._layer(f"encoder.layer.{number}", states, length, positions)
        output = helper.make_tensor_value_info(self._head(states), TensorProto.FLOAT, None)
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "token_type_ids")
        ]
        graph = helper.make_graph(self._nodes, "encoder", inputs, [output], self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8)

    def _embeddings(self, positions: str) -> str:
        words = self._tensor("embeddings.word_embeddings.weight")
        parts = map(quantised, np.array_split(words, 32))  # All at once would take three copies of 400 MB.
        table, scales = (np.concatenate(column) for column in zip(*parts, strict=True))
        rows = self._op("Cast", self._op("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        states = self._op("Mul", rows, self._op("Gather", scales, "input_ids"))
        if not self._is_deberta:
            places = self._tensor("embeddings.position_embeddings.weight")
            if "roberta" in self._config["model_type"]:
                places = places[self._config["pad_token_id"] + 1 :]
            types = self._tensor("embeddings.token_type_embeddings.weight")
            states = self._op("Add", states, self._op("Gather", places, positions))
            states = self._op("Add", states, self._op("Gather", types, "token_type_ids"))
        norm = self._norm("embeddings.LayerNorm")
        return self._op("LayerNormalization", states, *norm, epsilon=self._config["layer_norm_eps"])

    def _layer(self, name: str, states: str, length: str, positions: str) -> str:
        attended = self._attention(f"{name}.attention.self", states, length, positions)
        states = self._residual(f"{name}.attention.output", attended, states)
        widened = self._op("Gelu", self._quantised_linear(f"{name}.intermediate.dense", states))
        return self._residual(f"{name}.output", widened, states)

    def _attention(self, name: str, states: str, length: str, positions: str) -> str:
        suffix = "_proj" if self._is_deberta else ""
        query, key, value = (
            self._quantised_linear(f"{name}.{part}{suffix}", states) for part in ("query", "key", "value")
        )
        if not self._is_deberta:
            return self._op("MultiHeadAttention", query, key, value, num_heads=self._heads)
        # DeBERTa adds two scores: each query against its distance from the key, and the reverse.
        scale = 1 / math.sqrt(3 * self._config["hidden_size"] / self._heads)
        gaps = self._op("Sub", self._op("Unsqueeze", positions, [1]), positions)
        columns = self._op("Add", gaps, self._op("Sub", length, 1))
        columns = self._op("Expand", columns, [1, self._heads, 1, 1])
        by_query = self._distance_scores(f"{name}.key_proj", query, length, scale)
        by_key = self._distance_scores(f"{name}.query_proj", key, length, scale)
        by_query = self._op("GatherElements", by_query, columns, axis=3)
        by_key = self._op("GatherElements", self._op("Transpose", by_key, perm=[0, 1, 3, 2]), columns, axis=2)
        bias = self._op("Add", by_query, by_key)
        return self._op(
            "MultiHeadAttention", query, key, value, "", "", bias, num_heads=self._heads, scale=scale
        )

    def _distance_scores(self, projection: str, states: str, length: str, scale: float) -> str:
        """For each head and token, a score for each distance from 1 - length to length - 1."""
        table = self._tensor("encoder.rel_embeddings.weight")
        gain, offset = self._norm("encoder.LayerNorm")
        spread = np.sqrt(table.var(-1, keepdims=True) + self._config["layer_norm_eps"])
        table = (table - table.mean(-1, keepdims=True)) / spread * gain + offset
        table = table @ self._tensor(f"{projection}.weight").T + self._tensor(f"{projection}.bias")
        table = (table * scale).reshape(len(table), self._heads, -1).swapaxes(0, 1)
        distances = self._op("Range", self._op("Sub", 1, length), length, 1)
        rows = self._op("Gather", table, self._op("Gather", self._buckets(), distances), axis=1)
        split = self._op("Reshape", states, [0, 0, self._heads, -1])
        by_head = self._op("Transpose", split, perm=[0, 2, 1, 3])
        return self._op("MatMul", by_head, self._op("Transpose", rows, perm=[0, 2, 1]))

    def _buckets(self) -> NDArray[np.int64]:
        """The row for each distance. Far ones share rows. Negative distances index from the end."""
        window, count = self._config["max_position_embeddings"], self._config["position_buckets"]
        near = count // 2
        distances = np.r_[0:window, 1 - window : 0]
        growth = np.log(np.maximum(abs(distances), near) / near) / math.log((window - 1) / near)
        far = np.sign(distances) * (np.ceil(growth * (near - 1)) + near)
        return np.asarray(np.where(abs(distances) <= near, distances, far) + count, np.int64)

    def _head(self, states: str) -> str:
        """A logit for each label, or else the states themselves."""
        if "classifier.weight" in self._tensors:
            pooler, classifier = "pooler.dense", "classifier"
        elif "classifier.out_proj.weight" in self._tensors:
            pooler, classifier = "classifier.dense", "classifier.out_proj"
        else:
            return states
        pooled = self._linear(pooler, self._op("Gather", states, 0, axis=1))
        return self._linear(classifier, self._op("Gelu" if self._is_deberta else "Tanh", pooled))

    def _residual(self, name: str, states: str, skipped: str) -> str:
        projected = self._quantised_linear(f"{name}.dense", states)
        norm = self._norm(f"{name}.LayerNorm")
        return self._op(
            "SkipLayerNormalization", projected, skipped, *norm, epsilon=self._config["layer_norm_eps"]
        )

    def _quantised_linear(self, name: str, states: str) -> str:
        weight, bias = self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias")
        if not self._is_deberta:
            # Half the range: with all of it, sums overflow on x86 processors that lack VNNI.
            rows, scales = quantised(weight, largest=64)
            return self._op("DynamicQuantizeMatMul", states, rows.T, scales.ravel(), "", bias)
        # DeBERTa's activations have outliers that ruin one common scale. So each block gets its own.
        outputs, inputs = weight.shape
        blocks, scales = quantised(weight.reshape(outputs, -1, BLOCK))
        unsigned = (blocks.astype(np.int16) + 128).astype(np.uint8)
        shape = {"K": inputs, "N": outputs, "bits": 8, "block_size": BLOCK}
        # Level 4 multiplies in 8-bit integers.
        return self._op(
            "MatMulNBits", states, unsigned, scales[..., 0], "", "", bias, accuracy_level=4, **shape
        )

    def _linear(self, name: str, states: str) -> str:
        product = self._op("MatMul", states, self._tensor(f"{name}.weight").T)
        return self._op("Add", product, self._tensor(f"{name}.bias"))

    def _norm(self, name: str) -> tuple[Floats, Floats]:
        return self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias")

    def _tensor(self, name: str) -> Floats:
        tensor = self._tensors[name]
        stored = np.frombuffer(tensor.mmap_bytes(), {"F16": "<f2", "F32": "<f4"}[tensor.dtype])
        return stored.reshape(tensor.shape).astype(np.float32, copy=False)

    def _op(self, kind: str, *inputs: str | int | list[int] | NDArray[Any], **attributes: Any) -> str:
        """Add a node. An input is the name of an earlier output, or else a constant."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = f"{kind}{len(self._nodes)}"
        domain = "com.microsoft" if kind in RUNTIME_OPERATORS else ""
        self._nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def _constant(self, value: int | list[int] | NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def _without_family(name: str) -> str:
    family, _, rest = name.partition(".")
    return rest if family in ("bert", "roberta", "deberta") else name
