"""Python in Monty: an interpreter in a process of its own, with no files, environment or network."""

import ast
import re
from typing import Any

from pydantic_monty import (
    AsyncMonty,
    AsyncMontySession,
    MontyCrashedError,
    MontyError,
    MontyRuntimeError,
    ResourceLimits,
)

from smallfolk.errors import SmallfolkError
from smallfolk.tools.sandbox.host import NOT_AWAITED, Host

# Values cross as JSON that is written inside, where the limits hold: a list of lists that share their
# items can be small there, and endless here. And a call that is never awaited never starts.
_PRELUDE = """
import asyncio
from asyncio import gather
from json import dumps as _dumps
def _plain(value):
    return list(value) if isinstance(value, (set, frozenset, range)) else str(value)
def final_answer(*parts, answer=None):
    _finish(_dumps([*parts, answer] if answer is not None else parts, default=_plain, ensure_ascii=False))
    raise SystemExit
"""
_STUB = """
async def {name}(*positional, **named):
    return await _call("{name}", _dumps([positional, named], default=_plain, ensure_ascii=False))
"""
_COROUTINE = re.compile(r"<(?:coroutine|gather)\b")


async def interpret(code: str, tree: ast.Module, values: dict[str, Any], host: Host) -> None:
    limits = ResourceLimits(
        max_feed_duration_secs=host.limits.seconds,
        max_total_sleep_secs=host.limits.seconds,
        max_memory=host.limits.memory,
        max_recursion_depth=host.limits.depth,
    )
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    called = sorted({node.id for node in names} & host.functions.keys())
    assigned = list(dict.fromkeys(node.id for node in names if isinstance(node.ctx, ast.Store)))
    prelude = _PRELUDE + "".join(_STUB.format(name=name) for name in called)
    try:
        pool = AsyncMonty(max_processes=1)
    except FileNotFoundError as error:
        raise SmallfolkError("The sandbox's program is missing. Install pydantic-monty again.") from error
    # Each action has a new interpreter: one that hit a limit is in no known state.
    async with pool, pool.checkout(limits=limits) as session:
        await session.feed_run(prelude, inputs=values)
        try:
            await _feed(session, code, host)
        except MontyError as error:
            if host.result.answer is None:
                host.result.error = _described(error, host)
            if host.result.answer is not None or isinstance(error.exception(), TimeoutError | MemoryError):
                return
        await _keep(session, [*assigned, *values], values, host)


async def _feed(session: AsyncMontySession, code: str, host: Host) -> None:
    def printed(_stream: str, text: str) -> None:
        if _COROUTINE.search(text):
            host.result.error = NOT_AWAITED
        else:
            host.print(text)

    lookup = {"_call": host.call, "_finish": host.finish}
    last = await session.feed_run(code, external_lookup=lookup, print_callback=printed)
    if last is not None:
        await session.feed_run("print(_last)", inputs={"_last": last}, print_callback=printed)


async def _keep(session: AsyncMontySession, names: list[str], values: dict[str, Any], host: Host) -> None:
    for name in dict.fromkeys(names):
        try:
            literal = await session.feed_run(f'f"{{{name}!r}}"', print_callback=lambda *_: None)
        except MontyError as error:
            if isinstance(error.exception(), NameError):  # It belongs to a function, or was never set.
                continue
            host.remark(f"Not all variables could be kept for the next action, because of {name}.")
            return
        if _COROUTINE.match(literal) and not host.calls:
            host.result.error = host.result.error or NOT_AWAITED
        elif name not in values or literal != repr(values[name]):
            host.keep(name, literal)


def _described(error: MontyError, host: Host) -> str:
    cause = error.exception()
    if isinstance(cause, TimeoutError) or (isinstance(error, MontyCrashedError) and error.timed_out):
        return f"TimeoutError: the code ran past the limit of {host.limits.seconds:g} seconds."
    if isinstance(cause, MemoryError):
        return f"MemoryError: the code needs more than the limit of {host.limits.memory // 2**20} MB."
    text = str(error).removeprefix("Exception: ")[:500]
    if "'coroutine'" in text:
        return NOT_AWAITED
    if isinstance(cause, PermissionError):
        text += ". The code has no files, only its functions."
    # The prelude is the first thing fed, and the code the second.
    frames = error.traceback() if isinstance(error, MontyRuntimeError) else []
    lines = [frame.line for frame in frames if frame.filename.endswith("-1>")]
    return f"{text} (line {lines[-1]})" if lines else text
