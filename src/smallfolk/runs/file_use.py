"""Which files a workflow uses. Its code may open any, so Python's audit events are the only way to know."""

import functools
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

Watcher = Callable[[str, bool], None]
"""Hears an absolute path, and whether it is to be written, just before it is opened or listed."""

_EVENTS = dict.fromkeys(["open", "os.listdir", "os.scandir"], False)
_EVENTS |= dict.fromkeys(["os.rename", "os.remove", "shutil.rmtree"], True)
"""Whether each changes its file."""
_WATCHER: ContextVar[Watcher | None] = ContextVar("smallfolk_watcher", default=None)
_READ: ContextVar[set[str]] = ContextVar("smallfolk_read")


@contextmanager
def watched_by(watcher: Watcher | None) -> Iterator[None]:
    """This holds for the tasks and steps that the block starts too."""
    _listen()
    token = _WATCHER.set(watcher)
    try:
        yield
    finally:
        _WATCHER.reset(token)


@contextmanager
def noting_reads() -> Iterator[None]:
    """Inside, `read_so_far` knows what the block has read."""
    token = _READ.set(read := set[str]())
    try:
        with watched_by(lambda path, is_written: None if is_written else read.add(path)):
            yield
    finally:
        _READ.reset(token)


def read_so_far() -> list[str]:
    return sorted(_READ.get(set()))


@functools.cache
def _listen() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, details: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not (watcher := _WATCHER.get()):
        return
    name = details[event == "os.rename"]
    is_written = details[2] & (os.O_WRONLY | os.O_RDWR) if event == "open" else _EVENTS[event]
    caller = sys._getframe().f_back
    is_import = caller is not None and "importlib" in caller.f_code.co_filename
    if isinstance(name, str | bytes | os.PathLike) and not is_import:
        with watched_by(None), suppress(OSError, ValueError):  # The watcher may open files itself.
            watcher(os.path.abspath(os.fsdecode(name)), bool(is_written))  # noqa: PTH100
