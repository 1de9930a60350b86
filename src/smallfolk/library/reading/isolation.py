"""Running a reader in another process, so that a crash or a hang costs only the file that caused it.

A process is used for file after file, since starting one takes far longer than reading most files.
"""

import gc
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from smallfolk.children import Child, Stopped
from smallfolk.library.reading import deadline
from smallfolk.library.reading.blocks import Unreadable

MAX_PROCESSES = 3
MAX_MEMORY_BYTES = 4_000_000_000
IDLE_SECONDS = 20  # Then the process ends, and gives back its memory.

T = TypeVar("T")
_turns = threading.Semaphore(MAX_PROCESSES)
_idle: dict[Child, threading.Timer] = {}
"""Threads share it. A child belongs to the one that pops it."""


def isolated(function: Callable[..., T], *arguments: Any, seconds: float) -> T:
    """Call a function of a module. Of what it raises, only `Unreadable` is passed on as it is."""
    with _turns:
        child, started = _take(), time.monotonic()
        try:
            result: T | Unreadable = child.call(_within_limits, function, arguments, seconds)
        except BaseException as error:
            is_late = time.monotonic() - started >= seconds
            child.stop()
            if not isinstance(error, Stopped):
                raise
            late = f"reading it took longer than the limit of {seconds:.0f} seconds"
            raise Unreadable(late if is_late else "its reader crashed, so it is probably damaged") from None
        timer = threading.Timer(IDLE_SECONDS, _retire, [child])
        timer.daemon = True
        _idle[child] = timer
        timer.start()
    if isinstance(result, Unreadable):
        raise result
    return result


def end_idle_processes() -> None:
    for child in list(_idle):
        _retire(child)


def _take() -> Child:
    with suppress(KeyError):
        while True:
            child, timer = _idle.popitem()
            timer.cancel()
            if child.alive:
                return child
    return Child("reader")


def _retire(child: Child) -> None:
    if timer := _idle.pop(child, None):
        timer.cancel()
        child.stop()


def _within_limits(function: Callable[..., T], arguments: tuple[Any, ...], seconds: float) -> T | Unreadable:
    gc.set_threshold(100_000)  # Readers make many objects that stay, and looking through them is slow.
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # A lower limit is already set.
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    deadline.start(seconds)
    try:
        return function(*arguments)
    except Unreadable as error:
        return error
    finally:
        deadline.stop()
