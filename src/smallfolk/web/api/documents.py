"""Uploaded files, and the library."""

import hashlib
import tempfile
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect

from smallfolk.errors import UsageError
from smallfolk.events import Event
from smallfolk.library import Document, Library
from smallfolk.library.reading import Unreadable
from smallfolk.runs.export import without_upload_folders
from smallfolk.runs.history import History
from smallfolk.settings import folder
from smallfolk.store import explained, room_to_delete
from smallfolk.web import uploads
from smallfolk.web.api.shared import Json, Words
from smallfolk.web.pdf_page import page_picture

router = APIRouter(tags=["documents"])
Source = Annotated[str, Query(min_length=1, pattern=r"^[^\x00]*$")]


PathText = Annotated[Words, Field(min_length=1, pattern=r"^[^\x00]*$")]


class Place(BaseModel, extra="forbid"):
    path: Annotated[PathText, Field(description="On the server's device.")]


class Name(BaseModel, extra="forbid"):
    name: Words


class Addition(Place):
    collection: Words | None = None
    replaces: Annotated[list[PathText], Field(description="What leaves the library, once this is read.")] = []


@router.post("/uploads", status_code=201)
async def upload(
    request: Request,
    name: Annotated[str, Query(max_length=1000)],
    folder_key: Annotated[
        str | None,
        Query(pattern=r"^[0-9a-f]{16}$", description="Random, and the same for all files of one folder."),
    ] = None,
) -> Place:
    """Keep the request's body as a file, for a workflow's arguments or the library.

    With a `folder_key`, `name` is a path such as `notes/2024/may.md`, and the answer is its first folder.
    """
    root, checksum = folder("uploads"), hashlib.sha256()
    with explained(root), tempfile.TemporaryDirectory(prefix=".", dir=root) as scratch:
        part = Path(scratch, "part")
        with part.open("wb") as file:
            try:
                async for chunk in request.stream():
                    checksum.update(chunk)
                    file.write(chunk)
            except ClientDisconnect:
                raise HTTPException(400, "The upload was cut off.") from None
        if folder_key:
            return Place(path=str(uploads.keep(part, folder_key, name.split("/"))))
        if not part.stat().st_size:
            raise UsageError(f"{uploads.file_name(name)} is empty.")
        return Place(path=str(uploads.keep(part, checksum.hexdigest()[:16], [name])))


@router.get("/collections")
def list_collections() -> Json:
    """The default one comes first."""
    with Library() as library:
        return Json([{"name": name, "documents": count} for name, count in library.collections().items()])


@router.post("/collections", status_code=201)
def name_collection(new: Name, collection: str | None = None) -> Name:
    """Make a collection, or give `collection` this name."""
    with Library(collection=collection or new.name) as library:
        if collection:
            library.rename(new.name)
        else:
            library.add([])
        return Name(name=library.name)


@router.delete("/collections", status_code=204)
def delete_collection(collection: str) -> None:
    """Its uploaded copies go too, unless another collection holds them."""
    with room_to_delete(), Library(collection=collection) as library:
        held = set(library.roots()).intersection(map(str, uploads.all_uploads()))
        library.delete()
        for upload in held - library.places():
            uploads.delete(Path(upload))


@router.get("/documents")
def list_documents(collection: str | None = None) -> Json:
    """A collection's documents, then what was uploaded for single runs. `upload` is the one that holds it."""
    uploaded = set(every := uploads.all_uploads())
    with Library(collection=collection) as library:
        documents, kept = library.documents(), library.places()
    listed: list[dict[str, Any]] = []
    for document in documents:
        path = Path(document.source)
        upload = uploads.upload_of(path, uploaded)
        name = path.relative_to(upload.parent).as_posix() if upload else path.name
        more = {"name": name, "in_library": True, "uploaded": bool(upload), "upload": upload and str(upload)}
        listed.append(document.model_dump() | more)
    listed.sort(key=lambda one: (not one["uploaded"], one["name"].casefold() if one["uploaded"] else ""))
    listed += [
        {"source": str(path), "name": path.name, "in_library": False, "uploaded": True, "upload": str(path)}
        for path in every
        if str(path) not in kept
    ]
    return Json(listed)


@router.post("/documents", status_code=201)
def add_document(place: Addition) -> Json:
    """Add a file or a folder to the library. `notices` tell of any fallback."""
    events: list[Event] = []
    with Library(events.append, collection=place.collection) as library:
        was_held = place.path in library.roots()
        changes = library.add([place.path])
        old = [path for path in map(Path, place.replaces) if path != Path(place.path)]
        if old and (loss := _loss(library.documents(), old, Path(place.path))):
            if not was_held:
                _take_out(library, Path(place.path), replaced=True)
            raise UsageError(f"{loss} Nothing was replaced.")
        for path in old:
            _take_out(library, path, replaced=True)
    notices = [without_upload_folders(event.text) for event in events if event.kind == "notice"]
    return Json(changes.model_dump() | {"notices": notices})


@router.delete("/documents", status_code=204)
def remove_document(source: Source, collection: str | None = None) -> None:
    """Take a document out of a collection. An uploaded copy goes with its last one; any other file stays."""
    with room_to_delete(), Library(collection=collection) as library:
        _take_out(library, Path(source), replaced=False)


@router.get("/documents/page", response_class=Response)
def show_page(
    source: Source,
    number: Annotated[int, Query(ge=1)],
    quote: Annotated[list[str], Query(description="Words to mark.")] = [],  # noqa: B006
) -> Response:
    """One page of a PDF, as it is now, as a PNG."""
    if not source.lower().endswith(".pdf") or not Path(source).is_file():
        raise HTTPException(404, "There is no such PDF.")
    try:
        return Response(page_picture(Path(source), number, quote), media_type="image/png")
    except Unreadable as error:
        raise UsageError(f"Page {number} cannot be shown: {error}.") from None


def _loss(documents: list[Document], old: list[Path], new: Path) -> str | None:
    """Why the new file or folder is no replacement: less of it can be read."""

    def under(root: Path) -> dict[Path, Document]:
        inside = (one for one in documents if Path(one.source).is_relative_to(root))
        return {Path(one.source).relative_to(root): one for one in inside}

    now = under(new)
    for before in map(under, old):
        for name in sorted(now.keys() & before.keys()):
            was, one = before[name], now[name]
            if was.passages and (not one.passages or (one.problem and not was.problem)):
                why = one.problem or "it has no text"
                return f"The new {Path(one.source).name} cannot be read whole: {why}."
    return None if any(one.passages for one in now.values()) else f"The new {new.name} cannot be read."


def _take_out(library: Library, path: Path, *, replaced: bool) -> None:
    """An upload that is only `replaced` stays on the disk for as long as a run uses it."""
    upload = None if ".." in path.parts else uploads.upload_of(path, set(uploads.all_uploads()))
    sources = [Path(document.source) for document in library.documents()]
    if upload and all(one.is_relative_to(path) for one in sources if one.is_relative_to(upload)):
        path = upload  # An uploaded folder goes with its last document.
    if not upload or str(path) in library.roots() or any(one.is_relative_to(path) for one in sources):
        library.remove([path], replaced=replaced)
    if upload and str(path) not in library.places():
        with History() as history:
            is_used = replaced and history.mentions(str(Path(*upload.parts[-3:-1])))
        if not is_used:
            uploads.delete(path)
