"""Uploaded files, and the library."""

import hashlib
import re
import shutil
import tempfile
import unicodedata
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect

from smallfolk.errors import UsageError
from smallfolk.events import Event
from smallfolk.library import Library
from smallfolk.settings import folder
from smallfolk.store import explained
from smallfolk.web.api.shared import Json, Words

router = APIRouter(tags=["documents"])
_UNSAFE = re.compile(r"[^\w .,()+&'-]")
_DEVICE = re.compile(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d) *(?:\.|$)")
_NAME_BYTES = 150


class Place(BaseModel, extra="forbid"):
    path: Annotated[Words, Field(min_length=1, pattern=r"^[^\x00]*$", description="On the server's device.")]


@router.post("/uploads", status_code=201)
async def upload(request: Request, name: Annotated[str, Query(max_length=1000)]) -> Place:
    """Keep the request's body as a file, for a workflow's arguments or the library."""
    uploads, checksum = folder("uploads"), hashlib.sha256()
    with explained(uploads), tempfile.TemporaryDirectory(prefix=".", dir=uploads) as scratch:
        part = Path(scratch, "part")
        with part.open("wb") as file:
            try:
                async for chunk in request.stream():
                    checksum.update(chunk)
                    file.write(chunk)
            except ClientDisconnect:
                raise HTTPException(400, "The upload was cut off.") from None
        if not part.stat().st_size:
            raise UsageError(f"{file_name(name)} is empty.")
        # By content, so that another file of the same name replaces nothing that a run has cited.
        path = folder("uploads", checksum.hexdigest()[:16]) / file_name(name)
        if not path.exists():
            shutil.move(part, path)
    return Place(path=str(path))


def file_name(given: str) -> str:
    """The last part of a name, fit for any file system, with its ending kept."""
    name = _UNSAFE.sub("_", unicodedata.normalize("NFC", re.split(r"[/\\]", given)[-1])).strip(" .")
    name = name.encode()[-_NAME_BYTES:].decode(errors="ignore").lstrip(" .") or "file"
    return f"_{name}" if _DEVICE.match(name) else name


@router.get("/documents")
def list_documents() -> Json:
    """The library's documents, then the files that were uploaded for single runs."""
    uploaded = _uploaded()
    with Library() as library:
        kept = {one.source: one.model_dump() | {"in_library": True} for one in library.documents()}
    apart: list[dict[str, Any]] = [{"source": s, "in_library": False} for s in uploaded if s not in kept]
    return Json([one | {"uploaded": one["source"] in uploaded} for one in (*kept.values(), *apart)])


@router.post("/documents", status_code=201)
def add_document(place: Place) -> Json:
    """Add a file or a folder to the library. `notices` tell of any fallback."""
    events: list[Event] = []
    with Library(events.append) as library:
        changes = library.add([place.path])
    return Json(changes.model_dump() | {"notices": [one.text for one in events if one.kind == "notice"]})


@router.delete("/documents", status_code=204)
def remove_document(source: Annotated[str, Query(min_length=1, pattern=r"^[^\x00]*$")]) -> None:
    """Take a document out of the library. An uploaded copy is deleted; any other file stays as it is."""
    uploaded = source in _uploaded()
    with Library() as library:
        if not uploaded or any(one.source == source for one in library.documents()):
            library.remove([source])
    if uploaded:
        Path(source).unlink(missing_ok=True)


def _uploaded() -> dict[str, None]:
    return dict.fromkeys(sorted(str(path) for path in folder("uploads").glob("[!.]*/*")))
