"""Searching the web with DuckDuckGo, or with a SearXNG instance that the user names."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import BaseModel

from smallfolk.tools.web.cache import Response
from smallfolk.tools.web.guard import FetchError, parse

PAUSES = (2.0, 6.0)
"""Seconds before each further try. DuckDuckGo's rate limit looks just like finding nothing."""


class SearchResult(BaseModel, frozen=True):
    title: str
    url: str
    snippet: str = ""
    """The search engine's words. Cite the page, never these."""


class Found(BaseModel, frozen=True):
    results: list[SearchResult] = []
    problem: str | None = None
    """Why there are no results."""


async def ask_searxng(get: Callable[[str], Awaitable[Response]], base: str, query: str) -> list[SearchResult]:
    url = parse(base)
    url = url.copy_with(path=url.path.rstrip("/").removesuffix("/search") + "/search")
    try:
        response = await get(str(url.copy_merge_params({"q": query, "format": "json"})))
    except FetchError as error:
        if "answered 403" in str(error):
            raise FetchError(f"{error}; add json to search.formats in its settings.yml") from error
        raise
    try:
        return [_result(entry, "url", "content") for entry in json.loads(response.body)["results"]]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise FetchError("its answer is not SearXNG's JSON; check the address") from error


async def ask_duckduckgo(query: str, limit: int) -> list[SearchResult]:
    for pause in (0, *PAUSES):
        await asyncio.sleep(pause)
        if results := await asyncio.to_thread(_ask_ddgs, query, limit):
            return results
    raise FetchError("it found nothing, cannot be reached, or is blocking this device")


def _ask_ddgs(query: str, limit: int) -> list[SearchResult]:
    try:
        from ddgs import DDGS
        from ddgs.engines import ENGINES
        from ddgs.exceptions import DDGSException
    except ImportError as error:
        raise FetchError("ddgs is not installed; use a SearXNG server") from error
    # Asked for an engine that it lacks, ddgs sends the query to all the others.
    if "duckduckgo" not in ENGINES["text"]:
        raise FetchError("this version of ddgs cannot ask it; use a SearXNG server")
    try:
        found = DDGS(timeout=15).text(query, max_results=limit, backend="duckduckgo")
    except DDGSException:
        return []
    return [_result(entry, "href", "body") for entry in found]


def _result(entry: dict[str, Any], url: str, snippet: str) -> SearchResult:
    title, address, words = (str(entry.get(key) or "") for key in ("title", url, snippet))
    return SearchResult(title=title, url=address, snippet=words)
