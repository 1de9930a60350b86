r"""A LaTeX document that is spread over several files, by `\input` and its like."""

import os
import re
from collections.abc import Callable, Container
from contextlib import suppress
from pathlib import Path

from smallfolk.errors import UsageError
from smallfolk.library.reading.blocks import Unreadable
from smallfolk.text.files import MAX_TEXT_BYTES, decode, read_text

MAX_INPUTS = 5000
ORIGIN = re.compile(r"%\ufdd3(\d+) (.*)")
"""A comment in a joined text: the line and the file that the next line comes from."""
_INPUT = re.compile(
    r"\\[\\%]|%.*|\\iffalse\b[\s\S]*?(?:\\fi\b|\\else\b|\Z)"  # These are passed over.
    r"|\\begin\{(comment|verbatim|lstlisting|minted)\}[\s\S]*?(?:\\end\{\1\}|\Z)"
    r"|\\(?:input|include|subfile)\b *(?:\{(?P<name>[^{}\n]+)\}|(?P<bare>[\w./-]+))"
)


def joined(path: Path, data: bytes, allowed: Container[str] | None = None) -> tuple[bytes, list[str]]:
    """A file's text with that of each file that it takes in, and their paths.

    Only `allowed` paths are opened, or else the `.tex` files under its own folder that are not hidden.
    """
    taken: list[str] = []
    size = len(data)

    def may_open(file: Path) -> bool:
        if allowed is not None:
            return str(file) in allowed
        inside = Path(os.path.relpath(os.path.realpath(file), os.path.realpath(path.parent)))
        return not any(part.startswith(".") for part in inside.parts) and os.path.isfile(file)  # noqa: PTH113

    def expanded(text: str, outer: list[Path]) -> str:
        line, counted = 1, 0

        def replacement(found: re.Match[str]) -> str:
            nonlocal size, line, counted
            file = _find(found["name"] or found["bare"], [path.parent, outer[-1].parent], may_open)
            if not file or file in outer or len(outer) > 15:  # TeX goes no deeper either.
                return found[0]
            try:
                inner = read_text(file).rstrip()
            except UsageError:
                return found[0]
            taken.append(str(file))
            size += len(inner)
            if size > MAX_TEXT_BYTES or len(taken) > MAX_INPUTS:
                raise Unreadable(f"it takes in more than {MAX_TEXT_BYTES / 1e6:g} MB or {MAX_INPUTS:,} files")
            line, counted = line + text.count("\n", counted, found.start()), found.start()
            gap = "\n\n" if found[0].startswith((r"\include", r"\subfile")) else ""
            inner = expanded(inner, [*outer, file])
            return f"{gap}{origin(file, 1)}{inner}{gap}{origin(outer[-1], line)}{{}}"

        return _INPUT.sub(replacement, text)

    def origin(file: Path, line: int) -> str:
        return f"%\ufdd3{line} {'' if file == path else os.path.relpath(file, path.parent)}\n"

    with suppress(UnicodeError):
        text = expanded(decode(data).text, [path])
        if taken:
            return text.encode("utf-8-sig"), taken
    return data, []


def _find(name: str | None, folders: list[Path], may_open: Callable[[Path], bool]) -> Path | None:
    if not name or "\0" in name:
        return None
    name = name.strip(' "').removesuffix(".tex") + ".tex"
    return next(filter(may_open, (Path(os.path.normpath(folder / name)) for folder in folders)), None)


def fold(stamps: dict[str, str], allowed: Container[str] | None = None) -> None:
    """Make each file that another takes in a part of that one, in place of a document of its own.

    The whole's stamp then changes with its parts'.
    """
    files = {path: stamp for path, stamp in stamps.items() if path.lower().endswith(".tex")}
    for path in sorted(files):
        if path not in stamps:
            continue
        with suppress(UsageError):  # Reading it will say why.
            _, parts = joined(Path(path), read_text(Path(path)).encode(), allowed)
            for part in sorted(files.keys() & parts):
                stamps[path] += f"\0{part}\0{files[part]}"
                stamps.pop(part, None)


def parts_in(stamp: str) -> list[str]:
    """The paths that `fold` put into a stamp."""
    return stamp.split("\0")[1::2]
