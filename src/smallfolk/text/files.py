"""Reading the user's text files, and writing files whole or not at all."""

import codecs
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from smallfolk.errors import SmallfolkError, UsageError

MAX_TEXT_BYTES = 20_000_000
# Those that people's programs still write. Among all that chardet knows, a short text matches one by chance.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("iso8859-2", "iso8859-5", "iso8859-7", "koi8-r", "koi8-u", "cp866", "mac-roman"),
    *("cp932", "euc-jp", "iso2022-jp", "gb18030", "big5", "cp949"),
)
_LEAST_CONFIDENCE = 0.1  # Most of chardet's wrong guesses are below it.


class Decoded(NamedTuple):
    text: str
    doubt: str = ""
    """Why some of its characters may be wrong."""


def decode(data: bytes, charset: str | None = None) -> Decoded:
    """Bytes as text with plain newlines. `charset` is what a server or a mail says that they are in.

    Raises `UnicodeError` if they are no text.
    """
    encoding, doubt = _named(charset, data) or _detected(data)
    text = data.decode(encoding, errors="replace")
    return Decoded(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), doubt)


def _named(charset: str | None, data: bytes) -> tuple[str, str] | None:
    if not charset or data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE)):
        return None
    try:
        name = codecs.lookup(charset).name
        b"a".decode(name, errors="replace")  # Some codecs are not for text.
    except (LookupError, ValueError):
        return None
    # Browsers read these labels as their larger successors, and pages rely on that.
    return {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030"}.get(name, name), ""


def _detected(data: bytes) -> tuple[str, str]:
    import chardet

    found = chardet.detect(data, max_bytes=len(data) or 1, prefer_superset=True, include_encodings=_ENCODINGS)
    if not (encoding := found["encoding"]):
        data.decode()  # chardet takes a terminal's log for binary, for its control characters.
        return "utf-8", ""
    doubt = f"its encoding was guessed to be {encoding}; if letters look wrong, save it as UTF-8"
    return encoding, doubt if found["confidence"] < _LEAST_CONFIDENCE and data else ""


def read_text(path: Path, *, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """The text of a file in whatever encoding it was saved, with plain newlines."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > max_bytes:
        raise UsageError(f"{path} is larger than the limit of {max_bytes / 1e6:g} MB.")
    try:
        return decode(data).text
    except UnicodeError:
        raise UsageError(f"{path} is not a text file. Save it as UTF-8 text.") from None


def entries_under(
    folder: Path, *, skip_hidden: bool, on_error: Callable[[OSError], None] | None = None
) -> Iterator[Path]:
    """Each file and folder, by name. Links are followed, and no folder is entered twice."""
    entered = {os.path.realpath(folder)}
    for place, folders, files in os.walk(folder, onerror=on_error, followlinks=True):
        names, inner = sorted([*folders, *files]), set(folders)
        folders.clear()
        for name in names:
            if not (skip_hidden and (name.startswith(".") or name in ("node_modules", "__MACOSX"))):
                yield (path := Path(place, name))
                if name in inner and (real := os.path.realpath(path)) not in entered:
                    entered.add(real)
                    folders.append(name)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text. If that fails, a file already there is left as it was."""
    write_bytes(path, text.encode())


def write_bytes(path: Path, data: bytes) -> None:
    """Write a file. If that fails, a file already there is left as it was."""
    try:
        if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
            path.write_bytes(data)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
        try:
            partial.write_bytes(data)
            if target.exists():
                partial.chmod(target.stat().st_mode)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise SmallfolkError(f"Cannot write {path}: {error.strerror}.") from error
