import pytest

from tests.web.server import running


@pytest.fixture
def site(home, monkeypatch):
    """A search engine that finds nothing, so that a call of the web researcher stays on this machine."""
    with running() as site:
        site.serve_json("/search", {"results": []})
        monkeypatch.setenv("SMALLFOLK_SEARXNG", site.url)
        yield site
