"""A worker's copies of the submitter's files, and the way between the two sets of paths."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from pydantic_core import from_json, to_json

T = TypeVar("T")


def copy_of(path: str, folder: Path) -> Path:
    """Where a file of the submitter's lies. Files that lay side by side still do."""
    return folder.joinpath(*(part for part in re.split(r"[\\/]|^\w:", path) if part != ".."))


class Mirror:
    """Rewrites paths in JSON. The journal knows only the originals, so a run can go on anywhere."""

    def __init__(self, roots: Iterable[str], folder: Path) -> None:
        copies = {_escaped(root): _escaped(str(copy_of(root, folder))) for root in roots}
        self.here = _replacer(copies, before='(?<=")')
        # The folder alone is for a path that was written another way, as with escapes in Markdown.
        anywhere = {_escaped(str(folder)): ""} if copies else {}
        self.at_home = _replacer(anywhere | {copy: root for root, copy in copies.items()})


def rewritten(value: T, rewrite: Callable[[str], str]) -> T:
    """A JSON value, with its paths rewritten."""
    changed: T = from_json(rewrite(to_json(value).decode()))
    return changed


def _escaped(text: str) -> str:
    return to_json(text).decode()[1:-1]


def _replacer(pairs: Mapping[str, str], before: str = "") -> Callable[[str], str]:
    if not pairs:
        return str
    longest_first = "|".join(map(re.escape, sorted(pairs, key=len, reverse=True)))
    pattern = re.compile(rf"{before}(?:{longest_first})(?![\w-])")
    return lambda text: pattern.sub(lambda found: pairs[found[0]], text)
