"""HTTP requests with limits on time, size, rate and destination."""

import asyncio
import zlib
from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING

from smallfolk.certificates import certificates
from smallfolk.errors import UsageError
from smallfolk.settings import setting
from smallfolk.tools.web import cache
from smallfolk.tools.web.cache import Response as Response
from smallfolk.tools.web.guard import TRUSTED, FetchError, parse, resolve
from smallfolk.tools.web.pages import Page, page_of
from smallfolk.tools.web.search import Found, ask_duckduckgo, ask_searxng

if TYPE_CHECKING:
    import httpx

MAX_BYTES = 20_000_000
MAX_REDIRECTS = 8
PER_HOST = 4
AT_ONCE = 16
ATTEMPTS = 3
MAX_PAUSE_SECONDS = 10
_OWN_HOSTS = ("localhost", "127.0.0.1", "::1")
HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; smallfolk)", "Accept": "*/*", "Accept-Encoding": "gzip"}


class _Passing(FetchError):
    """A failure that may be over in a moment."""

    def __init__(self, reason: str, pause: float = 0) -> None:
        super().__init__(reason)
        self.pause = pause


class Fetcher:
    """Share one among the requests of a run, so that its limits hold for all of them."""

    def __init__(
        self,
        *,
        allow_private_hosts: bool = False,
        seconds: float = 20,
        max_bytes: int = MAX_BYTES,
        pause: float = 0.5,
    ) -> None:
        self._allow_private_hosts = allow_private_hosts
        self._seconds = seconds
        self._max_bytes = max_bytes
        self._pause = pause
        self._all = asyncio.Semaphore(AT_ONCE)
        self._hosts: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(PER_HOST))

    @staticmethod
    def address(typed: str) -> str:
        """An address as the user typed it, made whole: `example.org/a` is `https://example.org/a`."""
        typed = typed.strip()
        whole = typed if "://" in typed else f"https://{typed}"
        try:
            url = parse(whole)
            if " " in url.host or "%" in url.host:
                raise FetchError
        except FetchError:
            raise UsageError(
                f'"{typed}" is not a web address. Write it as https://example.org/page.'
            ) from None
        # A server on one's own machine seldom has a certificate.
        return f"http://{typed}" if url.host in _OWN_HOSTS and whole != typed else whole

    async def read(self, url: str, *, typed: bool = False) -> Page:
        """Fetch and read a page or a document. A failure is a page with an `unread_reason`."""
        try:
            return await asyncio.to_thread(page_of, url, await self.get(url, typed=typed))
        except FetchError as error:
            return Page(url=url, unread_reason=str(error))

    async def search(self, query: str, *, limit: int = 5, searxng: str | None = None) -> Found:
        """Search the web. A failure is a result with a `problem`."""
        searxng = searxng or setting("searxng")
        try:
            if searxng:
                results = await ask_searxng(partial(self.get, typed=True), self.address(searxng), query)
            else:
                results = await ask_duckduckgo(query, limit)
        except FetchError as error:
            return Found(problem=f"{'SearXNG' if searxng else 'DuckDuckGo'} gave no results: {error}")
        distinct = {one.url: one for one in results if one.url.startswith(("http://", "https://"))}
        return Found(
            results=list(distinct.values())[:limit], problem=None if distinct else "nothing was found"
        )

    async def get(self, address: str, *, typed: bool = False) -> Response:
        """Fetch an address, or raise FetchError.

        `typed` says that the user gave the address: it may then be private, and is never read from the cache.
        """
        url = start = parse(address)
        # A page fetched with the guard off must not be handed to a run that has it on.
        key = f"{self._allow_private_hosts} {TRUSTED.get()} {url}"
        if not typed and (kept := cache.load(key)):
            return kept
        for _ in range(MAX_REDIRECTS + 1):
            allow_private = self._allow_private_hosts or (typed and _same_server(start, url))
            reply, body = await self._retried(url, allow_private)
            if not reply.has_redirect_location:
                media_type = reply.headers.get("content-type", "").split(";")[0].strip().lower()
                response = Response(str(url), media_type, reply.charset_encoding, body)
                control = reply.headers.get("cache-control", "").lower()
                if not typed and "no-store" not in control and "no-cache" not in control:
                    cache.save(key, response)
                return response
            url = _redirected(url, reply.headers["location"])
        raise FetchError(f"it redirects more than {MAX_REDIRECTS} times")

    async def _retried(self, url: "httpx.URL", allow_private: bool) -> tuple["httpx.Response", bytes]:
        import httpx

        attempt = 0
        while True:
            try:
                async with self._hosts[url.host], self._all, asyncio.timeout(self._seconds):
                    return await self._request(url, allow_private)
            except TimeoutError:
                raise FetchError(f"it did not arrive within {self._seconds:g} seconds") from None
            except httpx.TransportError as error:
                failure = _Passing(f"the connection failed ({str(error).rstrip('.') or 'it was closed'})")
            except _Passing as error:
                failure = error
            attempt += 1
            if attempt == ATTEMPTS or failure.pause > MAX_PAUSE_SECONDS:
                raise FetchError(str(failure))
            await asyncio.sleep(max(failure.pause, self._pause * attempt**2))

    async def _request(self, url: "httpx.URL", allow_private: bool) -> tuple["httpx.Response", bytes]:
        import httpx

        addresses = await resolve(url, allow_private=allow_private)
        proxy = _proxy(url)
        # The connection goes to the address that was checked, so a second look-up cannot swap it.
        targets = [url] if proxy else [url.copy_with(host=address) for address in addresses]
        headers = {**HEADERS, "Host": url.netloc.decode()}
        if url.userinfo:
            signed = next(httpx.BasicAuth(url.username, url.password).auth_flow(httpx.Request("GET", url)))
            headers["Authorization"] = signed.headers["Authorization"]
        extensions = {"sni_hostname": url.raw_host.decode(), "timeout": {"connect": self._seconds / 4}}
        async with httpx.AsyncHTTPTransport(verify=certificates(), proxy=proxy) as transport:
            for target in targets:
                request = httpx.Request("GET", target, headers=headers, extensions=extensions)
                try:
                    reply = await transport.handle_async_request(request)
                    break
                except (httpx.ConnectError, httpx.ConnectTimeout):
                    if target is targets[-1]:
                        raise
            try:
                return reply, b"" if reply.has_redirect_location else await self._body(reply)
            finally:
                await reply.aclose()

    async def _body(self, reply: "httpx.Response") -> bytes:
        import httpx

        if not reply.is_success:
            code = reply.status_code
            reason = f"the server answered {code} {httpx.codes.get_reason_phrase(code)}".strip()
            if code in (408, 429, 500, 502, 503, 504):
                wait = reply.headers.get("retry-after", "")
                raise _Passing(reason, float(wait) if wait.isdecimal() else 0)
            raise FetchError(reason)
        kind = reply.headers.get("content-type", "").lower().split("/")[0]
        if kind in ("image", "audio", "video"):
            raise FetchError(f"it is {'a video' if kind == 'video' else f'an {kind} file'}, not text")
        encoding = reply.headers.get("content-encoding", "").strip().lower()
        if encoding in ("br", "zstd") or "," in encoding:
            raise FetchError(f"it is compressed in a way that was not asked for ({encoding[:20]})")
        # Unpacked here, because httpx would unpack a whole chunk before its size could be counted.
        packed = (
            zlib.decompressobj(zlib.MAX_WBITS | 32) if encoding in ("gzip", "x-gzip", "deflate") else None
        )
        body = bytearray()
        try:
            async for chunk in reply.aiter_raw():
                body += packed.decompress(chunk, self._max_bytes + 1 - len(body)) if packed else chunk
                if len(body) > self._max_bytes:
                    raise FetchError(f"it is larger than the limit of {self._max_bytes / 1e6:g} MB")
                if packed and packed.eof:
                    break
        except zlib.error as error:
            raise FetchError("its compressed data is damaged") from error
        if packed and not packed.eof:
            raise _Passing("it arrived only in part")
        return bytes(body)


def _redirected(url: "httpx.URL", location: str) -> "httpx.URL":
    import httpx

    try:
        return parse(str(url.join(location)))
    except (httpx.InvalidURL, ValueError, FetchError) as error:
        raise FetchError("it redirects to something that is not a web address") from error


def _same_server(first: "httpx.URL", second: "httpx.URL") -> bool:
    """The port of both HTTP and HTTPS is None unless it is an unusual one."""
    return (first.host, first.port) == (second.host, second.port)


def _proxy(url: "httpx.URL") -> str | None:
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or url.host in _OWN_HOSTS or proxy_bypass(url.host):
        return None
    if proxy.startswith("socks"):
        raise FetchError("a SOCKS proxy is set, and only HTTP proxies can be used")
    return proxy if "://" in proxy else f"http://{proxy}"
