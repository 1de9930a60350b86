"""The files that smallfolk makes for the user: writing them, and knowing them again.

Such a file is no evidence, and may be written over until it is edited. It is known in two ways. The home
lists a hash of each, which fits any format. A report also has a mark, which outlasts edits and other homes.
"""

import hashlib
import io
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal

from smallfolk import settings
from smallfolk.errors import StoreError, UsageError
from smallfolk.runs import export, file_use
from smallfolk.runs.notes import Notes
from smallfolk.text.files import MAX_TEXT_BYTES, write_bytes

MARK = b"\n<!-- Made by smallfolk, which takes no evidence from a file with this line. "
FORMS = {".json": "json", ".html": "html", ".htm": "html", ".csv": "csv", ".xlsx": "xlsx"}
_LIST = "outputs.txt"
# What a shell or an editor changes when it saves the same text: spacing, a byte order mark, UTF-16's zeros.
_NOT_HASHED = b" \t\r\n\0\xef\xbb\xbf\xfe\xff"
_CLOCK_SLACK = 0.05


class OwnFiles:
    def state(self, path: str | Path) -> Literal["as made", "edited"] | None:
        """None if smallfolk did not make the file."""
        try:
            status = Path(path).stat()
            with file_use.watched_by(None):
                data = Path(path).read_bytes() if status.st_size <= MAX_TEXT_BYTES else b""
        except OSError:
            return None
        made = self._made.get(_hash(data))
        # An older file with the same text is the user's original, which a workflow only repeated.
        if made is not None and status.st_mtime > made - _CLOCK_SLACK:
            return "as made"
        content, mark, _ = data.rpartition(MARK)
        if not mark:
            return None
        is_workbook = data.startswith(b"PK")  # Saving one drops its mark.
        return "as made" if is_workbook or _hash(data) == _hash(_marked(content)) else "edited"

    @cached_property
    def _made(self) -> dict[str, float]:
        """When each text was first made, by its hash."""
        made: dict[str, float] = {}
        with suppress(OSError), (settings.home() / _LIST).open(encoding="ascii", errors="replace") as lines:
            for line in lines:
                with suppress(ValueError):  # A full disk may have cut it short.
                    key, when = line.split()
                    made.setdefault(key, float(when))
        return made


def as_own(content: bytes, form: str = "") -> bytes:
    """What to hand to the user, so that it is known again. Forms that have room for it get the mark."""
    if form in ("markdown", "html"):
        content = _marked(content)
    elif form == "xlsx":
        import zipfile

        with zipfile.ZipFile(packed := io.BytesIO(content), "a") as book:
            book.comment = _marked(b"")
        content = packed.getvalue()
    if content.translate(None, _NOT_HASHED):
        # The result matters more than its entry.
        with suppress(OSError, StoreError), (settings.folder() / _LIST).open("a", encoding="ascii") as lines:
            lines.write(f"{_hash(content)} {time.time():.3f}\n")
    return content


def _marked(content: bytes) -> bytes:
    return content + MARK + f"{_hash(content)[:8]} -->\n".encode()


def _hash(data: bytes) -> str:
    return hashlib.sha256(data.translate(None, _NOT_HASHED)).hexdigest()[:32]


def form_of(path: Path) -> str:
    return FORMS.get(path.suffix.lower(), "markdown")


def refuse_if_among(output: Path, inputs: Iterable[str | Path]) -> None:
    """Refuse a file that is one of these, or lies in one. No link or other spelling of a path gets past."""
    places = {_identity(place) for place in (output, *output.resolve().parents)} - {None}
    if same := next((path for path in inputs if _identity(path) in places), None):
        where = "lies in" if Path(same).is_dir() else "is"
        raise UsageError(
            f"--output would overwrite {output}, which {where} the input {same}. Name another file."
        )


def _identity(path: str | Path) -> object:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(os.path.realpath(path))


def files_read() -> list[str]:
    """The files that this command has opened so far. A folder that it has only listed does not count."""
    return list(filter(os.path.isfile, file_use.read_so_far()))


def save(path: Path, content: bytes, form: str = "") -> None:
    """Write an output file, unless the command has turned out to read it."""
    if path.is_file() and OwnFiles().state(path) != "as made":
        refuse_if_among(path, files_read())
    # Under a name such as notes.txt, the mark would show.
    is_markdown = path.suffix.lower() in (".md", ".markdown")
    write_bytes(path, as_own(content, form if form != "markdown" or is_markdown else ""))


def save_result(path: Path, result: object) -> None:
    form = form_of(path)
    is_plain = form == "markdown" and not hasattr(result, "to_markdown")  # It may be code or data.
    save(path, export.file_content(result, form), "" if is_plain else form)


def promise(run_id: str, path: Path, *, as_json: bool) -> None:
    """Have a run write this file when it is done, whichever process gets it there."""
    with Notes() as notes:
        notes.add(run_id, "output_file", path=str(path.absolute()), as_json=as_json)


def promised(run_id: str) -> tuple[Path, bool] | None:
    """The file that a run has yet to write, and whether it is to hold the object that `--json` prints."""
    with Notes() as notes:
        *_, last = [{}, *notes.of([run_id], "output_file")]
    return (Path(last["path"]), last["as_json"]) if last else None


def keep_promise(run_id: str, result: object) -> None:
    if due := promised(run_id):
        path, as_json = due
        with Notes() as notes:
            if as_json:
                save(path, export.file_content(export.summary(notes, notes.find(run_id)), "json"))
            else:
                save_result(path, result)
            notes.add(run_id, "output_file")  # It is written once: after that, it may hold the user's edits.
