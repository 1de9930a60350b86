"""Who may use the page, and what a browser may do with it."""

import secrets
from collections.abc import Callable
from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse
from filelock import FileLock
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from smallfolk.settings import folder
from smallfolk.store import explained

MAX_BODY_BYTES = 2_000_000
MAX_UPLOAD_BYTES = 200_000_000
_TOKEN_BYTES = 24
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "manifest-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types worker"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


def stored_token(*, renew: bool = False) -> str:
    """It outlives the server, so that an open page and a home-screen icon go on working."""
    path = folder() / "web-token"
    with explained(path), FileLock(folder("locks") / "web-token"):
        path.touch(mode=0o600)
        token = path.read_text("ascii", "ignore").strip()
        if renew or len(token) < _TOKEN_BYTES or not token.isalnum():
            path.write_text(token := secrets.token_hex(_TOKEN_BYTES), "ascii")
    return token


def is_token(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token.encode())


def _has_token(request: Request, token: str) -> bool:
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and is_token(bearer.strip(), token)


class Guard:
    """Checks every request before any route sees it, and marks every response."""

    def __init__(self, app: ASGIApp, token: str, is_ours: Callable[[str], bool]) -> None:
        self._app, self._token, self._is_ours = app, token, is_ours

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        path = scope["path"]
        limit, received = MAX_UPLOAD_BYTES if path == "/api/uploads" else MAX_BODY_BYTES, 0
        too_large = HTTPException(413, f"That is larger than the limit of {limit // 10**6} MB.")
        caching = (b"cache-control", b"no-cache" if path.startswith("/static/") else b"no-store")

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > limit:
                raise too_large
            return message

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS, caching]
            await send(message)

        request = Request(scope)
        refusal = self._refusal(request, needs_token=path.startswith("/api"))
        if not refusal and int(request.headers.get("content-length", 0)) > limit:
            refusal = too_large
        app = refusal and JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        return await (app or self._app)(scope, counted, marked)

    def _refusal(self, request: Request, *, needs_token: bool) -> HTTPException | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._is_ours(_host_name(host)):
            return HTTPException(403, "This server does not go by that name. Use the link that it printed.")
        if origin is not None and origin.lower() not in (f"http://{host.lower()}", f"https://{host.lower()}"):
            return HTTPException(403, "Other sites may not use this server.")
        if needs_token and not _has_token(request, self._token):
            advice = "Send the token from the link that `smallfolk serve` printed."
            return HTTPException(401, advice, {"www-authenticate": "Bearer"})
        return None


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""
