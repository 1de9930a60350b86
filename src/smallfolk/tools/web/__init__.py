"""Reading the web: one fetcher for pages, feeds and searches."""

from smallfolk.tools.web.fetcher import Fetcher, Response
from smallfolk.tools.web.guard import FetchError
from smallfolk.tools.web.pages import Page
from smallfolk.tools.web.search import Found, SearchResult

read_page, search_web, typed_address = Fetcher.read, Fetcher.search, Fetcher.address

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
