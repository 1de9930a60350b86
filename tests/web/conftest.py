from tests.stores.conftest import released, traces
from tests.web.browsing import browser, page

__all__ = ["browser", "page", "released", "traces"]
