"""A Hugging Face checkpoint's configuration, and whether we can convert it rightly."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from smallfolk.errors import ModelError

QUANTS = ("Q8_0", "Q4_0", "F16")
"""What the converter can write."""
ARCHITECTURES = {"llama": "LlamaForCausalLM", "smollm3": "SmolLM3ForCausalLM"}
"""Those with Llama's layout of weights. Hugging Face and llama.cpp give each the same short name."""


class Unconvertible(ModelError):
    def __init__(self, label: str, reason: str) -> None:
        super().__init__(
            f"Cannot convert {label}: {reason}. Use a GGUF of it: look on huggingface.co for a repository "
            "of the same name that ends in -GGUF and pass hf:OWNER/REPO, or make one with llama.cpp's "
            "convert_hf_to_gguf.py and pass the file."
        )


def is_weights(name: str) -> bool:
    return bool(re.fullmatch(r"model(-\d+-of-\d+)?\.safetensors", name))


def read_json(path: Path) -> dict[str, Any]:
    try:
        found = json.loads(path.read_bytes())
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise ModelError(f"{path} is not valid JSON ({error}). Get the file again.") from error
    if not isinstance(found, dict):
        raise ModelError(f"{path} does not hold a JSON object. Get the file again.")
    return found


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    label: str
    config: dict[str, Any]

    @classmethod
    def read(cls, folder: Path, label: str | None = None) -> "Checkpoint":
        """Read config.json, and refuse what the converter would get wrong."""
        self = cls(folder, label or str(folder), read_json(folder / "config.json"))
        if reason := self._obstacle():
            raise Unconvertible(self.label, reason)
        return self

    def _obstacle(self) -> str | None:
        config = self.config
        known = ARCHITECTURES.get(self.architecture)
        found = config.get("architectures") or [known or self.architecture]
        if found != [known]:
            return f"its architecture is {found[0]}, and only Llama and SmolLM3 checkpoints are converted"
        if self.architecture == "smollm3" and not self._every_fourth_layer_lacks_rope:
            return "its rotary embeddings are not in the layers where llama.cpp expects them"
        if config.get("quantization_config") or config.get("quantization"):
            return "its weights are already quantised for another engine"
        if self.rope["rope_type"] not in ("default", "llama3") or self.rope["partial_rotary_factor"] != 1:
            return f"it has unusual rotary embeddings ({self.rope['rope_type']})"
        if config.get("hidden_act", "silu") != "silu":
            return f"its activation is {config['hidden_act']}"
        unusual = ("attention_bias", "mlp_bias", "rope_interleaved", "use_sliding_window", "auto_map")
        return next((f"its configuration sets {key}" for key in unusual if config.get(key)), None)

    @property
    def _every_fourth_layer_lacks_rope(self) -> bool:
        has_rope = self.config.get("no_rope_layers") or []  # Despite its name, 1 marks a layer that has it.
        return has_rope == [int(layer % 4 != 3) for layer in range(self.layers)]

    @property
    def architecture(self) -> str:
        return str(self.config.get("model_type", "unknown"))

    @property
    def layers(self) -> int:
        return int(self.config["num_hidden_layers"])

    @property
    def heads(self) -> int:
        return int(self.config["num_attention_heads"])

    @property
    def kv_heads(self) -> int:
        return int(self.config.get("num_key_value_heads") or self.heads)

    @property
    def head_size(self) -> int:
        return int(self.config.get("head_dim") or self.config["hidden_size"] // self.heads)

    @property
    def tied(self) -> bool:
        return bool(self.config.get("tie_word_embeddings"))

    @property
    def rope(self) -> dict[str, Any]:
        """The rotary settings, which transformers has kept in three places over the years."""
        given = self.config.get("rope_scaling") or self.config.get("rope_parameters") or {}
        return {
            "rope_type": given.get("type", "default"),
            "rope_theta": self.config.get("rope_theta", 10000.0),
            "partial_rotary_factor": self.config.get("partial_rotary_factor", 1),
            **given,
        }

    def tensor_names(self) -> set[str]:
        parts = ["input_layernorm", "post_attention_layernorm"]
        parts += [f"self_attn.{part}_proj" for part in "qkvo"]
        parts += [f"mlp.{part}_proj" for part in ("gate", "up", "down")]
        names = {f"model.layers.{layer}.{part}.weight" for layer in range(self.layers) for part in parts}
        names |= {"model.embed_tokens.weight", "model.norm.weight"}
        return names if self.tied else names | {"lm_head.weight"}

    def weight_files(self) -> list[Path]:
        if files := sorted(path for path in self.folder.iterdir() if is_weights(path.name)):
            return files
        raise Unconvertible(self.label, "it has no model.safetensors")
