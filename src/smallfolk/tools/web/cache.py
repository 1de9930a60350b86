"""Pages fetched in the last hour, kept as files."""

import hashlib
import json
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from smallfolk import settings
from smallfolk.errors import SmallfolkError
from smallfolk.text.files import write_bytes

FRESH_SECONDS = 3600
MAX_BYTES = 200_000_000


@dataclass(frozen=True)
class Response:
    url: str
    """The address that answered, after any redirects."""
    media_type: str
    charset: str | None
    body: bytes


def load(key: str) -> Response | None:
    path = _path(key)
    try:
        if time.time() - path.stat().st_mtime > FRESH_SECONDS:
            return None
        head, _, body = path.read_bytes().partition(b"\n")
        url, media_type, charset = json.loads(head)
    except (OSError, ValueError):
        return None
    return Response(url, media_type, charset, body)


def save(key: str, response: Response) -> None:
    """Keep a page, and drop those that are old or beyond the cap. A full disk only means fetching again."""
    path = _path(key)
    with suppress(OSError, SmallfolkError):
        head = json.dumps([response.url, response.media_type, response.charset])
        write_bytes(path, head.encode() + b"\n" + response.body)
        size = 0
        for status, file in sorted(
            ((f.stat(), f) for f in path.parent.iterdir()), key=lambda s: -s[0].st_mtime
        ):
            size += status.st_size
            if size > MAX_BYTES or time.time() - status.st_mtime > FRESH_SECONDS:
                file.unlink()


def _path(key: str) -> Path:
    return settings.folder("cache", "web") / hashlib.sha256(key.encode()).hexdigest()
