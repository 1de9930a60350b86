import json

import gguf
import numpy as np
import pytest
from safetensors.numpy import save_file

from smallfolk.errors import ModelError, StoreError
from smallfolk.models.checkpoint import Unconvertible
from smallfolk.models.locate import locate
from tests.models.support import write_checkpoint

pytestmark = pytest.mark.usefixtures("empty_home")


def converted(folder):
    reader = gguf.GGUFReader(locate(str(folder)).path)
    tensors = {tensor.name: gguf.dequantize(tensor.data, tensor.tensor_type) for tensor in reader.tensors}
    return tensors, {name: field.contents() for name, field in reader.fields.items()}


def edit_tokenizer(folder, **changes):
    path = folder / "tokenizer.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_weights_keep_their_values_and_rotary_rows_become_neighbours(tmp_path):
    source = write_checkpoint(tmp_path / "m")
    tensors, fields = converted(tmp_path / "m")
    assert len(tensors) == len(source)
    for ours, theirs, heads in (("attn_q", "self_attn.q_proj", 4), ("attn_k", "self_attn.k_proj", 2)):
        order = [8 * head + row for head in range(heads) for row in (0, 4, 1, 5, 2, 6, 3, 7)]
        expected = source[f"model.layers.0.{theirs}.weight"][order]
        np.testing.assert_allclose(tensors[f"blk.0.{ours}.weight"], expected, atol=0.03)
    for ours, theirs in (("attn_v", "self_attn.v_proj"), ("ffn_down", "mlp.down_proj")):
        expected = source[f"model.layers.0.{theirs}.weight"]
        np.testing.assert_allclose(tensors[f"blk.0.{ours}.weight"], expected, atol=0.03)
    assert fields["tokenizer.ggml.tokens"] == ["<|end|>", "a", "b", "ab", "[PAD4]", "[PAD5]"]
    assert (fields["tokenizer.ggml.pre"], fields["tokenizer.ggml.add_bos_token"]) == ("smollm", False)
    assert fields["tokenizer.chat_template"] == "{{ messages }}"


def test_smollm3_keeps_its_own_architecture_and_its_layers_without_rope(tmp_path):
    write_checkpoint(tmp_path / "m", model_type="smollm3", no_rope_layers=[1])
    assert converted(tmp_path / "m")[1]["general.architecture"] == "smollm3"
    write_checkpoint(tmp_path / "other", model_type="smollm3", no_rope_layers=[0])
    with pytest.raises(Unconvertible, match="rotary"):
        converted(tmp_path / "other")


def test_llama_3_slows_only_its_long_waves(tmp_path):
    scaling = {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}
    write_checkpoint(tmp_path / "m", rope_scaling=scaling | {"original_max_position_embeddings": 128})
    # The wavelengths are 6.3, 63, 628 and 6,283 tokens.
    np.testing.assert_allclose(converted(tmp_path / "m")[0]["rope_freqs.weight"], [1, 2.339, 8, 8], rtol=1e-3)


def test_sentencepiece_tokens_score_by_their_earliest_merge(tmp_path):
    write_checkpoint(tmp_path / "m")
    steps = [
        {"type": "Prepend", "prepend": "▁"},
        {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
    ]
    vocab = {"<|end|>": 0, "<0x0A>": 1, "▁": 2, "a": 3, "aa": 4, "▁a": 5}
    model = {"type": "BPE", "byte_fallback": True, "vocab": vocab, "merges": [["▁", "a"], ["a", "a"]]}
    edit_tokenizer(tmp_path / "m", pre_tokenizer=None, normalizer={"normalizers": steps}, model=model)
    _, fields = converted(tmp_path / "m")
    assert fields["tokenizer.ggml.model"] == "llama"
    assert fields["tokenizer.ggml.token_type"][1] == gguf.TokenType.BYTE
    assert fields["tokenizer.ggml.scores"][5] > fields["tokenizer.ggml.scores"][4]


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "gpt2"},
        {"architectures": ["LlamaForSequenceClassification"]},
        {"rope_scaling": {"type": "yarn", "factor": 4}},
        {"rope_parameters": {"rope_type": "linear", "factor": 2}},
        {"quantization_config": {"bits": 4}},
        {"attention_bias": True},
        {"hidden_act": "gelu"},
        {"vocab_size": 2},
    ],
)
def test_what_would_convert_wrongly_is_refused(tmp_path, config):
    write_checkpoint(tmp_path / "m", **config)
    with pytest.raises(Unconvertible, match="GGUF"):
        locate(str(tmp_path / "m"))


@pytest.mark.parametrize(
    "changes", [{"normalizer": {"type": "NFC"}}, {"pre_tokenizer": {"type": "Whitespace"}}]
)
def test_an_unknown_tokenizer_is_refused(tmp_path, changes):
    write_checkpoint(tmp_path / "m")
    edit_tokenizer(tmp_path / "m", **changes)
    with pytest.raises(Unconvertible, match="tokenizer"):
        locate(str(tmp_path / "m"))


@pytest.mark.parametrize(
    "name", ["model.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json"]
)
def test_a_truncated_file_leaves_no_model(tmp_path, empty_home, name):
    write_checkpoint(tmp_path / "m")
    path = tmp_path / "m" / name
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(ModelError, match="again"):
        locate(str(tmp_path / "m"))
    assert not list(empty_home.rglob("*.gguf*"))


def test_a_missing_shard_is_noticed(tmp_path):
    tensors = write_checkpoint(tmp_path / "m")
    del tensors["model.norm.weight"]
    save_file(tensors, tmp_path / "m/model.safetensors")
    with pytest.raises(ModelError, match=r"lacks model\.norm\.weight"):
        locate(str(tmp_path / "m"))


def test_a_disk_that_fills_up_leaves_no_model(tmp_path, empty_home, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    write_checkpoint(tmp_path / "m")
    monkeypatch.setattr(gguf.GGUFWriter, "write_tensor_data", full)
    with pytest.raises(StoreError, match="No space left"):
        locate(str(tmp_path / "m"))
    assert not list(empty_home.rglob("*.gguf*"))
