"""Uploaded files and folders. Each lies alone in a folder of `uploads`, so it replaces nothing."""

import re
import shutil
import sys
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from smallfolk.library import memory, side_indexes
from smallfolk.settings import folder
from smallfolk.store import explained

_REFUSED_BY_WINDOWS = '<>:"|?*' if sys.platform == "win32" else ""
_UNSAFE = re.compile(f"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff{_REFUSED_BY_WINDOWS}]")
_DEVICE = re.compile(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d) *(?:\.|$)")
_NAME_BYTES = 190


def file_name(given: str) -> str:
    """The last part of a name, changed only where the file system needs it, with its ending kept."""
    name = _UNSAFE.sub("_", unicodedata.normalize("NFC", re.split(r"[/\\]", given)[-1])).strip(" .")
    name = name.encode()[-_NAME_BYTES:].decode(errors="ignore").lstrip(" .") or "file"
    return f"_{name}" if _REFUSED_BY_WINDOWS and _DEVICE.match(name) else name


def keep(file: Path, key: str, names: list[str]) -> Path:
    """Move a file to the path of these names, and return the upload: that file, or its outermost folder."""
    *folders, name = map(file_name, names)
    path = folder("uploads", key, *folders) / name
    if not path.exists():
        shutil.move(file, path)
    return folder("uploads", key).resolve() / file_name(names[0])


def all_uploads() -> list[Path]:
    return sorted(folder("uploads").resolve().glob("[!.]*/*"), key=lambda upload: upload.name)


def upload_of(path: Path, uploaded: Collection[Path]) -> Path | None:
    """The one of these uploads that is this path, or holds it."""
    return next((place for place in (path, *path.parents) if place in uploaded), None)


def delete(path: Path) -> None:
    """Delete an upload or a part of one, with all that the home has made of it, but what runs showed."""
    places = {str(place) for place in (path, *path.rglob("*"))}
    with explained(path):
        side_indexes.delete_outdated(dict.fromkeys(places))
        memory.forget_documents(places, ())
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
    if path.parent.parent == folder("uploads").resolve():
        with suppress(OSError):  # It holds the same bytes under another name.
            path.parent.rmdir()
