"""Reading the web: one fetcher for pages, feeds and searches."""

from smallfolk.tools.web.fetcher import Fetcher, Response
from smallfolk.tools.web.guard import FetchError, typed_address
from smallfolk.tools.web.pages import Page, read_page
from smallfolk.tools.web.search import Found, SearchResult, search_web

__all__ = [
    "FetchError",
    "Fetcher",
    "Found",
    "Page",
    "Response",
    "SearchResult",
    "read_page",
    "search_web",
    "typed_address",
]
