"""Blocking work that neither stalls the event loop nor delays Ctrl-C."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


async def in_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Like `asyncio.to_thread`, but the process does not wait for the thread when it exits."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(function(*args, **kwargs))
        except StopIteration as error:  # asyncio cannot pass this one on, and would wait for ever.
            failure = RuntimeError("A function raised StopIteration.")
            failure.__cause__ = error
            outcome.set_exception(failure)
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return await asyncio.wrap_future(outcome)


def on_this_loop(callback: Callable[[T], None]) -> Callable[[T], None]:
    """Wrap a callback so that it runs on the current event loop, whichever thread calls it."""
    loop, thread = asyncio.get_running_loop(), threading.get_ident()

    def call(value: T) -> None:
        if threading.get_ident() == thread:
            callback(value)
        elif not loop.is_closed():
            loop.call_soon_threadsafe(callback, value)

    return call
