import pytest

from tests.models.support import Mock, write_gguf


@pytest.fixture
def mock():
    server = Mock()
    yield server
    server.close()


@pytest.fixture
def empty_home(tmp_path, monkeypatch):
    """A home with no models in it."""
    monkeypatch.setenv("SMALLFOLK_HOME", str(tmp_path / "fresh"))
    for name in ("MODELS_DIR", "MODEL", "WINDOW", "TIMEOUT"):
        monkeypatch.delenv(f"SMALLFOLK_{name}", raising=False)
    return tmp_path / "fresh"


@pytest.fixture
def hub(mock, empty_home, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", mock.url)
    monkeypatch.setenv("HF_TOKEN", "hf_of_a_test")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    monkeypatch.setattr("smallfolk.models.hub.PAUSES", (0, 0))
    return mock


@pytest.fixture
def weights(tmp_path):
    """The bytes of a small GGUF."""
    return write_gguf(tmp_path / "weights.gguf", rows=1024).read_bytes()
