"""Our side of the sandbox: the calls that code makes, what it prints, and the limits on both."""

import ast
import asyncio
import json
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

Function = Callable[[list[Any], dict[str, Any]], Awaitable[Any]]
"""Takes a call's positional and named arguments, which are JSON values."""
NOT_AWAITED = "A call was not awaited. Write `await` before each call of an agent, a tool or gather."


class CallError(Exception):
    """A call failed in a way that the code's writer can mend."""


@dataclass(frozen=True)
class Limits:
    seconds: float = 5.0
    """Of the code's own work. Waiting for a function does not count."""
    memory: int = 128 * 2**20
    depth: int = 200
    calls: int = 50
    code_characters: int = 50_000
    characters: int = 1_000_000
    """Of what is printed, of one call's arguments, of the answer, and of all kept variables."""


class Result(BaseModel):
    printed: str = ""
    error: str | None = None
    answer: str | None = None
    """What `final_answer` was given."""
    variables: dict[str, str] = {}
    """Those that the code set to plain data, as Python literals."""


class Host:
    def __init__(self, functions: Mapping[str, Function], limits: Limits) -> None:
        self.functions, self.limits, self.result = functions, limits, Result()
        self.calls: list[asyncio.Future[Any]] = []
        self._printed: list[str] = []
        self._room_to_print = self._room_to_keep = limits.characters
        self._failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()

    async def watch(self, interpreting: Coroutine[Any, Any, None]) -> Result:
        running: asyncio.Future[Any] = asyncio.ensure_future(interpreting)
        try:
            await asyncio.wait([running, self._failure], return_when=asyncio.FIRST_COMPLETED)
            if self._failure.done() and not isinstance(self._failure.result(), Exception):
                await asyncio.wait(self.calls)  # One waits for a person; the others are not cut off for it.
        finally:
            if unfinished := [task for task in (running, *self.calls) if task.cancel()]:
                await asyncio.wait(unfinished)
        if self._failure.done():
            if not running.cancelled():
                running.exception()
            raise self._failure.result()
        running.result()
        return self.result.model_copy(update={"printed": "".join(self._printed).rstrip()})

    async def call(self, name: str, arguments: str) -> Any:
        """`arguments` is JSON: a list of the positional ones, then an object of the named ones."""
        if self._failure.done() or self.result.answer is not None:
            raise CallError("The code has ended.")
        if len(self.calls) >= self.limits.calls:
            raise CallError(f"One action may make at most {self.limits.calls} calls.")
        positional, named = json.loads(self._bounded(arguments, f"What {name} was given"))
        self.calls.append(task := asyncio.ensure_future(self._guarded(name, list(positional), dict(named))))
        if isinstance(value := await asyncio.shield(task), CallError):
            raise value
        return value

    def finish(self, parts: str) -> None:
        """`parts` is a JSON list."""
        answer = as_text(json.loads(self._bounded(parts, "The answer")))
        if not answer:
            raise CallError("final_answer was given nothing.")
        if self.result.answer is None:
            self.result.answer = answer

    def print(self, text: str) -> None:
        self._room_to_print -= len(text)
        if self._room_to_print < 0:
            raise CallError(f"More than the limit of {self.limits.characters:,} characters was printed.")
        self._printed.append(text)

    def remark(self, text: str) -> None:
        self._printed.append(f"({text})\n")

    def keep(self, name: str, literal: str) -> None:
        """Hold a variable for the next action, if it is plain data."""
        if len(literal) > self._room_to_keep:
            self.remark(f"{name} is too large to keep for the next action.")
            return
        try:
            ast.literal_eval(literal)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return
        self._room_to_keep -= len(literal)
        self.result.variables[name] = literal

    async def _guarded(self, name: str, positional: list[Any], named: dict[str, Any]) -> Any:
        try:
            return await self.functions[name](positional, named)
        except CallError as error:
            return CallError(f"{name}: {error}")
        except (asyncio.CancelledError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:
            if not self._failure.done():
                self._failure.set_result(error)
            return CallError("The run has stopped.")

    def _bounded(self, text: str, what: str) -> str:
        if len(text) > self.limits.characters:
            raise CallError(f"{what} is longer than the limit of {self.limits.characters:,} characters.")
        if "<coroutine" in text:
            raise CallError(NOT_AWAITED)
        return text


def as_text(value: object) -> str:
    """A JSON value as a person would want to read it."""
    if isinstance(value, list) and all(isinstance(item, str | list | dict) for item in value):
        return "\n\n".join(filter(None, map(as_text, value)))
    if isinstance(value, dict):
        return "\n\n".join(f"{key}: {as_text(item)}" for key, item in value.items())
    return "" if value is None else str(value).strip()
