"""HTTP to a model server, with failures told apart and secrets kept out of what is said about them."""

import asyncio
import copy
import email.utils
import ipaddress
import json
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from functools import cache
from typing import Any

import httpx

from smallfolk import settings
from smallfolk.certificates import certificates
from smallfolk.errors import ModelError, UsageError
from smallfolk.models.protocol import PassingError

MAX_LINE_BYTES = 64_000_000  # A llama-server lists the probabilities of a whole vocabulary in 25 MB.


class Refusal(ModelError):
    """The server answered with an error. Its status is 200 if that came in the middle of a stream."""

    status: int
    words: str


class PassingRefusal(Refusal, PassingError):
    """It may not refuse again."""


class Strange(ModelError):
    """What answered is not the kind of server that was expected."""


class Server:
    timeout = 300

    def __init__(
        self, title: str, address: str, *, key: str = "", variable: str = "", advice: str = ""
    ) -> None:
        """`variable` is where the user sets the key. `advice` says what to do if nothing answers."""
        url = parse_address(title, address)
        key = key.strip()
        if not re.fullmatch(r"[ -~]*", key):
            raise UsageError(f"The API key for {title} has a character that no key has. Copy it again.")
        self.title, self._variable, self._advice = title, variable, advice
        self.url = str(url.copy_with(userinfo=b"", query=None, fragment=None)).rstrip("/")
        """Safe to show and to store."""
        self.has_key = bool(key or url.userinfo)
        self.headers = {"User-Agent": "smallfolk", "Content-Type": "application/json"}
        self.headers |= {"Authorization": f"Bearer {key}"} if key else {}
        self.alive = True
        """No connection to it has been lost."""
        self._query = url.params
        self._login = (url.username, url.password) if url.userinfo and not key else None
        self._secrets = [secret for secret in (key, url.password, *url.params.values()) if len(secret) > 3]
        self._local, self._secure = is_loopback(url.host), url.scheme == "https"
        self._progress_at = 0.0
        self._loop: asyncio.AbstractEventLoop | None = None
        self._idle: list[httpx.AsyncClient] = []

    def __str__(self) -> str:
        return f"{self.title} at {self.url}"

    def above(self, title: str) -> "Server":
        """The same server and login, one level up from this path."""
        other = copy.copy(self)
        other.title, other.url = title, str(httpx.URL(self.url + "/").join("..")).rstrip("/")
        return other

    async def ask(self, route: str, body: object = None) -> dict[str, Any]:
        """One JSON object, by GET or, with a body, by POST."""
        async with self.patiently():
            answer = b"".join([line async for line in self.lines(route, body)])
        return self._decode(answer)

    async def chunks(self, route: str, body: object) -> AsyncGenerator[dict[str, Any]]:
        """A stream of JSON lines or of server-sent events. Its end mark comes as `{"done": True}`."""
        async with aclosing(self.lines(route, body)) as lines:
            async for line in lines:
                data = line.removeprefix(b"data:").strip()
                if line.startswith(b"error:"):
                    raise self._refusal(200, line.removeprefix(b"error:"))
                if data and not line.startswith((b":", b"event:", b"id:", b"retry:")):
                    chunk = {"done": True} if data == b"[DONE]" else self._decode(data)
                    if chunk.get("done"):
                        await _drain(lines)
                    yield chunk

    async def close(self) -> None:
        while self._idle and self._loop is asyncio.get_running_loop():
            await self._idle.pop().aclose()

    def note_progress(self) -> None:
        """A reply has grown. Keep-alive lines are no progress: a stuck server sends them too."""
        self._progress_at = asyncio.get_running_loop().time()

    @asynccontextmanager
    async def patiently(self) -> AsyncIterator[None]:
        """Wait for as long as the server makes progress for anyone: it may serve one request at a time."""
        seconds = settings.number_setting("timeout") or self.timeout
        loop = asyncio.get_running_loop()
        alarm: asyncio.TimerHandle

        def check() -> None:
            nonlocal alarm
            deadline = self._progress_at + seconds
            if deadline <= loop.time():
                timer.reschedule(deadline)
            else:
                alarm = loop.call_at(deadline, check)

        alarm = loop.call_later(seconds, check)
        try:
            async with asyncio.timeout(None) as timer:
                yield
        except TimeoutError:
            raise ModelError(
                f"{self} wrote nothing for {seconds} seconds. If it is only slow, raise SMALLFOLK_TIMEOUT."
            ) from None
        finally:
            alarm.cancel()

    async def lines(self, route: str, body: object = None) -> AsyncGenerator[bytes]:
        """The answer's lines. They are split as bytes, so that no character is split or taken for a break."""
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
        address = _address(self.url, route, self._query)
        try:
            async with (
                self._client() as client,
                client.stream(method, address, content=content, headers=self.headers) as response,
            ):
                pending = bytearray()
                async for chunk in response.aiter_bytes():
                    pending += chunk
                    if len(pending) > MAX_LINE_BYTES:
                        raise self.strange()
                    if response.is_success and b"\n" in chunk:
                        *whole, pending = pending.split(b"\n")
                        for line in whole:
                            yield bytes(line)
                if not response.is_success:
                    raise self._refusal(response.status_code, bytes(pending), _retry_after(response))
                if pending.strip():
                    yield bytes(pending)
        # The causes are left off, since a library's error may quote a header.
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, ImportError) as error:
            raise self._unreachable(error) from None
        except httpx.HTTPError:
            raise self.dropped() from None

    def dropped(self) -> ModelError:
        """The connection ended before the reply did."""
        self.alive = False
        return PassingError(f"{self} dropped the connection.")

    def strange(self) -> Strange:
        return Strange(f"{self} did not answer as a model server does. Check the address.")

    def _unreachable(self, error: Exception) -> ModelError:
        self.alive = False
        cause = "nothing answers there" if self._local else self._words(str(error) or "it timed out")
        return ModelError(f"Cannot reach {self}: {cause}. {self._advice}".strip())

    def _refusal(self, status: int, said: bytes, wait: float | None = None) -> Refusal:
        words = self._words(said.decode(errors="replace"))
        refusal: Refusal
        if status == 401:  # Its words are left out: servers quote parts of a wrong key.
            problem = "rejects the API key" if self.has_key else "needs an API key"
            advice = f"Set {self._variable} to a valid key" if self._variable else "Check its address's login"
            refusal = Refusal(f"{self} {problem} (HTTP 401). {advice}.")
        elif status == 200:
            refusal = PassingRefusal(f"{self} failed in the middle of a reply: {words}.")
        # The words of a 429 do not tell a passing limit from spent credit: both may name billing.
        elif status in (408, 409, 429) or status >= 500:
            refusal = PassingRefusal(f"{self} failed (HTTP {status}): {words}.", wait)
        else:
            refusal = Refusal(f"{self} refuses the request (HTTP {status}): {words}.")
        refusal.status, refusal.words = status, words
        return refusal

    def _decode(self, line: bytes) -> dict[str, Any]:
        try:
            found = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            raise self.dropped() if line.lstrip().startswith(b"{") else self.strange() from None
        if not isinstance(found, dict):
            raise self.strange()
        if found.get("error"):
            raise self._refusal(200, line)
        return found

    def _words(self, said: str) -> str:
        """The message in a server's error, on one line and without our secrets."""
        found: Any = said
        with suppress(ValueError, RecursionError):
            found = json.loads(said)
        for key in ("error", "detail", "message"):
            found = found.get(key, found) if isinstance(found, dict) else found
        text = str(found).encode(errors="replace").decode()
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return " ".join(text.split())[:400].rstrip(".")

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[httpx.AsyncClient]:
        """A client with one connection, which is kept for the next request.

        One client for all would search its whole pool at every request.
        """
        loop = asyncio.get_running_loop()
        if loop is not self._loop:  # A model can outlive an event loop, and a connection cannot.
            self._loop, self._idle = loop, []
        idle = self._idle
        client = idle.pop() if idle else self._new_client()
        try:
            yield client
        finally:
            idle.append(client)

    def _new_client(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(
            auth=self._login,
            timeout=httpx.Timeout(None, connect=10),
            # A proxy is for the internet. It could read the prompts for a plain-HTTP server nearby.
            trust_env=self._secure and not self._local,
            verify=self._secure and certificates(),
        )


async def _drain(lines: AsyncIterator[bytes]) -> None:
    """Read what follows a reply's last line, so that its connection can be used again."""
    with suppress(TimeoutError, PassingError):
        async with asyncio.timeout(0.05):
            async for _ in lines:
                pass


@cache
def _address(base: str, route: str, query: httpx.QueryParams) -> httpx.URL:
    return httpx.URL(base + "/").join(route).copy_with(query=str(query).encode() or None)


def parse_address(title: str, address: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(address.strip())
        # An @ further on means a password with an unescaped / ? or #, parts of which would be shown.
        stray = "@" in url.raw_path.decode() + url.fragment
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 65536 and not stray:
            return url
    raise UsageError(f"The address of {title} is not valid. Write it as http://HOST:PORT, or with https.")


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def _retry_after(response: httpx.Response) -> float | None:
    value = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError):
        return max(0.0, email.utils.parsedate_to_datetime(value).timestamp() - time.time())
    return None
