import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from smallfolk.errors import ModelError
from smallfolk.models.info import read_info
from tests.models.support import write_gguf

pytestmark = pytest.mark.usefixtures("empty_home")
reusing = settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None, max_examples=60
)


def test_a_model_is_described_and_again_when_it_changes(tmp_path):
    path = write_gguf(tmp_path / "m.gguf", attention__head_count_kv=2)
    info = read_info(path)
    assert (info.architecture, info.context_length, info.state_bytes) == ("llama", 2048, 0)
    assert info.cache_bytes_per_token == 2 * 2 * (16 + 16) * 2  # layers, heads, key and value, bytes
    assert info.control_tokens == ("<|end|>", "<tool>")
    assert info.file_bytes == path.stat().st_size
    assert read_info(path) == info
    write_gguf(path, attention__head_count_kv=[0, 1], attention__key_length=64, attention__value_length=32)
    assert read_info(path).cache_bytes_per_token == (64 + 32) * 2


def test_layers_that_share_a_cache_or_have_a_narrower_one_are_sized_so(tmp_path):
    sizes = {"key_length": 512, "value_length": 512, "key_length_swa": 256, "value_length_swa": 256}
    sizes |= {
        "head_count_kv": 1,
        "shared_kv_layers": 20,
        "sliding_window_pattern": ([True] * 4 + [False]) * 7,
    }
    fields = {f"attention__{name}": value for name, value in sizes.items()}
    info = read_info(write_gguf(tmp_path / "m.gguf", "gemma4", block_count=35, **fields))
    assert info.cache_bytes_per_token == (12 * 512 + 3 * 1024) * 2


def test_a_recurrent_state_is_sized(tmp_path):
    fields = {
        "ssm__state_size": 16,
        "ssm__inner_size": 100,
        "ssm__conv_kernel": 4,
        "attention__head_count": 0,
    }
    assert read_info(write_gguf(tmp_path / "m.gguf", "mamba", **fields)).state_bytes == 2 * 100 * 20 * 4


@reusing
@given(st.data())
def test_a_file_cut_anywhere_is_refused(tmp_path, data):
    whole = write_gguf(tmp_path / "m.gguf", rows=1).read_bytes()
    (tmp_path / "m.gguf").write_bytes(whole[: data.draw(st.integers(0, len(whole) - 1))])
    with pytest.raises(ModelError, match=r"truncated|not a GGUF"):
        read_info(tmp_path / "m.gguf")


@reusing
@given(st.integers(0, 500), st.integers(0, 255))
def test_a_damaged_header_gives_a_description_or_a_clear_error(tmp_path, place, byte):
    data = bytearray(write_gguf(tmp_path / "m.gguf", rows=1).read_bytes())
    data[place] = byte
    (tmp_path / "m.gguf").write_bytes(data)
    try:
        assert read_info(tmp_path / "m.gguf").file_bytes == len(data)
    except ModelError as error:
        assert "m.gguf" in str(error)


def test_a_missing_part_is_named(tmp_path):
    with pytest.raises(ModelError, match="m-00002-of-00002"):
        read_info(write_gguf(tmp_path / "m-00001-of-00002.gguf"))
