"""The application: the page's API, the endpoint, and the page's own files, which hold nothing private."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from mimetypes import add_type
from pathlib import Path
from typing import Annotated

from fastapi import Body, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from smallfolk.errors import ArgumentError, ModelError, SmallfolkError, UsageError
from smallfolk.runs.export import without_upload_folders
from smallfolk.text.fields import first_problem
from smallfolk.web import endpoint
from smallfolk.web.access import ENDPOINT, Guard, is_for_endpoint, is_token, refusal
from smallfolk.web.active_runs import ActiveRuns
from smallfolk.web.api import choices, documents, memories, runs
from smallfolk.web.api.shared import Json
from smallfolk.web.served_workflows import ServedWorkflows

STATIC = Path(__file__).with_name("static")


def make_app(
    served: ServedWorkflows, token: str, is_ours: Callable[[str], bool], ticket: str | None = None
) -> FastAPI:
    """A `ticket` works in a link as the token does, but only once."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await app.state.active.close()

    app = FastAPI(
        title="smallfolk",
        version=version("smallfolk"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # Those pages load their scripts from the network.
        redoc_url=None,
        default_response_class=Json,
        exception_handlers=dict.fromkeys([SmallfolkError, RequestValidationError, HTTPException], _explain),
        lifespan=lifespan,
    )
    app.state.served, app.state.active = served, ActiveRuns()
    app.add_middleware(Guard, token=token, is_ours=is_ours)
    described = [Depends(HTTPBearer(auto_error=False))]  # For the description only: the guard does the check.
    for part in (runs, choices, documents, memories):
        app.include_router(part.router, prefix="/api", dependencies=described)
    app.include_router(endpoint.router, prefix=ENDPOINT)
    add_type("text/javascript", ".js")  # Windows' registry may say otherwise, and modules then do not load.
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(STATIC / "index.html")

    @app.post("/token", include_in_schema=False)
    async def admit(request: Request, link: Annotated[str, Body(embed=True)]) -> Response:
        """The token for the page to keep, if its link has that or the ticket, or an old cookie has it."""
        nonlocal ticket
        if ticket and is_token(link, ticket):
            link, ticket = token, None
        # Earlier releases kept it in a cookie, which browsers send to every server on the host.
        ours = [name for name, value in request.cookies.items() if is_token(value, token)]
        response = Json({"token": token if ours or is_token(link, token) else None})
        for name in request.cookies.keys() & {f"smallfolk-{request.url.port}", *ours}:
            response.delete_cookie(name)
        return response

    @app.get("/worker.js", include_in_schema=False)
    async def worker() -> Response:
        return FileResponse(STATIC / "js" / "worker.js")

    @app.get("/manifest.webmanifest", include_in_schema=False)
    async def manifest(request: Request) -> Response:
        # On iOS, an app on the home screen does not share the browser's storage.
        start = f"/?token={token}" if is_token(request.query_params.get("token", ""), token) else "/"
        icons = [
            {"src": f"/static/icon-{size}.png", "sizes": f"{size}x{size}", "purpose": "any maskable"}
            for size in (192, 512)
        ]
        looks = {"display": "standalone", "background_color": "#faf7f2", "theme_color": "#faf7f2"}
        about = {"id": "/", "name": "smallfolk", "start_url": start, "scope": "/", "icons": icons}
        return Json(about | looks, media_type="application/manifest+json")

    return app


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(request, error.status_code, error.detail)
    bad_request = 400 if is_for_endpoint(request.scope) else 422
    if isinstance(error, RequestValidationError):
        return refusal(request, bad_request, f"{first_problem(error.errors())}.")
    more = {"parameter": "model" if isinstance(error, ModelError) else None}
    if isinstance(error, ArgumentError):
        more = {"parameter": error.parameter, "problem": without_upload_folders(error.problem)}
    status = bad_request if isinstance(error, UsageError) else 503
    return refusal(request, status, without_upload_folders(str(error)), **more)
