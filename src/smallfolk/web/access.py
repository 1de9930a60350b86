"""Who may use the page, and what a browser may do with it."""

import secrets
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from fastapi import HTTPException, Request, Response
from filelock import FileLock
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from smallfolk.settings import folder
from smallfolk.store import explained
from smallfolk.web.api.shared import Json

MAX_BODY_BYTES = 2_000_000
MAX_UPLOAD_BYTES = 200_000_000
ENDPOINT = "/v1"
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


def is_for_endpoint(scope: Scope) -> bool:
    return f"{scope['path']}/".startswith(f"{ENDPOINT}/")


def openai_error(status: int, message: str) -> dict[str, Any]:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    code = {401: "invalid_api_key", 404: "model_not_found"}.get(status)
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def refusal(request: Request, status: int, message: str, **more: object) -> Response:
    """An error in the form that the caller reads. Only the page gets `more`."""
    headers = {"www-authenticate": "Bearer"} if status == 401 else {}
    if is_for_endpoint(request.scope):  # OpenAI's clients would start a failed run twice more.
        return Json(openai_error(status, message), status, headers | {"x-should-retry": "false"})
    return Json({"detail": message, **more}, status, headers)


class Guard:
    """Checks every request before any route sees it, and marks every response."""

    def __init__(self, app: ASGIApp, token: str, is_ours: Callable[[str], bool]) -> None:
        self._app, self._token, self._is_ours = app, token, is_ours
        self._from_anywhere = CORSMiddleware(self._check, ["*"], ["GET", "POST"], ["*"])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        return await (self._from_anywhere if is_for_endpoint(scope) else self._check)(scope, receive, send)

    async def _check(self, scope: Scope, receive: Receive, send: Send) -> None:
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
        problem = self._problem(request)
        if not problem and int(request.headers.get("content-length", 0)) > limit:
            problem = too_large
        app = refusal(request, problem.status_code, problem.detail) if problem else self._app
        return await app(scope, counted, marked)

    def _problem(self, request: Request) -> HTTPException | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        # Chat programs have origins of their own, and in a container another name for this device.
        is_open = is_for_endpoint(request.scope)
        if not is_open and not self._is_ours(_host_name(host)):
            return HTTPException(403, "This server does not go by that name. Use the link that it printed.")
        if (
            not is_open
            and origin is not None
            and origin.lower() not in (f"http://{host.lower()}", f"https://{host.lower()}")
        ):
            return HTTPException(403, "Other sites may not use this server.")
        if (is_open or request.scope["path"].startswith("/api")) and not _has_token(request, self._token):
            return HTTPException(401, "Send the token from the link that `smallfolk serve` printed.")
        return None


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""
