"""What a workflow's code uses so that it can be resumed: steps, branches, chance, events and questions."""

import asyncio
import functools
import inspect
import json
import random
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any, ParamSpec, TypeVar, get_type_hints, overload

from pydantic import PydanticUserError, TypeAdapter
from pydantic_core import to_jsonable_python

from smallfolk.errors import SmallfolkError, UsageError
from smallfolk.events import Answer, Event, Question
from smallfolk.runs.journal import Write
from smallfolk.runs.scope import Meter, Pending, Scope, current, digest, is_in_run, journaled, nearest
from smallfolk.threads import in_thread

P = ParamSpec("P")
T = TypeVar("T")


class NobodyThere(BaseException):
    """Unwinds a run that needs a person. It is no Exception, so that error handlers let it pass."""

    def __init__(self, question: Question) -> None:
        self.question = question


@overload
def step(function: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]: ...
@overload
def step(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]: ...
def step(function: Callable[P, Any]) -> Callable[P, Coroutine[Any, Any, Any]]:
    """Journal a function's result, so that a resumed run gets it back without calling again.

    The result is stored as JSON and rebuilt by the return annotation. A plain function runs in a thread.
    """
    name = getattr(function, "__name__", type(function).__name__)
    adapter = functools.cache(lambda: result_adapter(function))

    @functools.wraps(function)
    async def journal(*args: P.args, **kwargs: P.kwargs) -> Any:
        async def work(_scope: Scope, _pending: Pending) -> str:
            if inspect.iscoroutinefunction(function):
                value = function(*args, **kwargs)
            else:
                value = await in_thread(function, *args, **kwargs)
            return to_stored(adapter(), await value if inspect.isawaitable(value) else value, name)

        # The first caller gets the stored form too, so a resumed run cannot differ from it.
        return adapter().validate_json(await journaled("step", name, (args, kwargs), work))

    return journal


def result_adapter(function: Callable[..., object]) -> TypeAdapter[Any]:
    hints = get_type_hints(function, include_extras=True) if inspect.isroutine(function) else {}
    try:
        return TypeAdapter(hints.get("return", Any))
    except PydanticUserError as error:
        raise UsageError(
            f"{function.__name__} returns {hints['return']}, which cannot be stored as JSON. "
            "Return plain values, dataclasses or pydantic models."
        ) from error


def to_stored(adapter: TypeAdapter[Any], value: object, name: str) -> str:
    try:
        stored = adapter.dump_json(value, by_alias=True, warnings=False).decode()
        adapter.validate_json(stored)
    except ValueError as error:
        raise UsageError(
            f"The result of {name} cannot be stored as JSON of the type that it declares: {error}"
        ) from error
    return stored


async def gather(*branches: Awaitable[T]) -> list[T]:
    """Run several things at once, and return their results in the order given."""
    fork = current().next()
    tasks = [
        asyncio.ensure_future(fork.child(f"b{number}").enter(branch))
        for number, branch in enumerate(branches, 1)
    ]
    try:
        return await asyncio.gather(*tasks)
    except NobodyThere:
        await asyncio.wait(tasks)  # The others get as far as they can without the person.
        raise
    finally:
        if unfinished := [task for task in tasks if task.cancel()]:
            await asyncio.wait(unfinished)
        for branch in branches:
            if inspect.iscoroutine(branch):
                branch.close()


def keyed() -> Callable[[object, Awaitable[T]], Awaitable[T]]:
    """For calls that come in no stable order, from any task: `await call(key, work)`.

    Each call's steps are found again by its key and by how often that key came before.
    """
    parent = current().next()
    seen: Counter[str] = Counter()

    def call(key: object, work: Awaitable[T]) -> Awaitable[T]:
        name = digest(key)[:12]
        seen[name] += 1
        return parent.child(f"k{name}-{seen[name]}").enter(work)

    return call


async def attempt(action: Callable[[], Awaitable[T]]) -> T | None:
    """Do what must not be done twice. None if it was begun here before, and cut off: it may have happened."""
    scope = current()
    inside = scope.child(f"{scope.used + 1}.k")  # Its own steps keep their place, however often it waits.
    while not await _begin():
        if not await _stopped(to_ask=False):
            return None
    await scope.execution.journal.flush()  # Its beginning must outlive a power cut.
    try:
        return await inside.enter(action())
    except NobodyThere:
        await _stopped(to_ask=True)
        raise


async def _begin() -> bool:
    """Whether this is the first process to get here."""
    begun_now: list[bool] = []

    @step
    async def start() -> None:
        begun_now.append(True)

    await start()
    return bool(begun_now)


async def _stopped(*, to_ask: bool) -> bool:
    """Whether a try stopped in good order, to wait for a person. The first to get here says, for good."""

    @step
    async def stop() -> bool:
        return to_ask

    return await stop()


def rng() -> random.Random:
    """A source of chance that gives the same numbers whenever a run with this seed gets here."""
    scope = current().next()
    return random.Random(f"{scope.execution.run.seed}:{scope.path}")


@contextmanager
def meter() -> Iterator[Meter]:
    """Count the model calls made inside the block. A resumed run counts the same."""
    scope, counting = current(), Meter()
    scope.meters = (*scope.meters, counting)
    try:
        yield counting
    finally:
        scope.meters = scope.meters[:-1]


def on_commit(write: Write) -> None:
    """Inside a step: write to the store in the transaction that stores the step, so exactly once."""
    if (pending := nearest().pending) is None:
        raise SmallfolkError("on_commit works only inside a step.")
    pending.writes.append(write)


def tell(event: Event) -> None:
    """Show an event to whoever watches the run, if any. A notice told in a step is stored with it."""
    if not is_in_run():
        return
    scope = nearest()
    if event.kind == "notice" and scope.pending is not None:
        scope.pending.events.append(event)
    else:
        scope.execution.listener(replace(event, path=scope.path))


async def emit(kind: str, text: str = "", *, agent: str = "", **data: object) -> None:
    """Store an event with the run, and show it."""

    async def work(_scope: Scope, pending: Pending) -> str:
        pending.events.append(Event(kind, text, agent, to_jsonable_python(data)))
        return "null"

    await journaled("event", kind, None, work)


async def notice(text: str) -> None:
    """Tell the user that something was cut, skipped or done another way."""
    await emit("notice", text)


async def ask_person(
    text: str | Question, *, agent: str = "", choices: Sequence[str] = (), code: str = ""
) -> Answer:
    """Ask whoever is watching. If nobody is, the run stops as waiting."""
    question = Question(text, agent, tuple(choices), code) if isinstance(text, str) else text

    async def work(scope: Scope, pending: Pending) -> str:
        execution = scope.execution
        if execution.answerer is None:
            raise NobodyThere(question)
        async with execution.one_question:
            execution.journal.save(replace(execution.run, seconds=execution.seconds, question=question))
            answer = await execution.answerer(question)
            execution.journal.save(replace(execution.run, seconds=execution.seconds))
        if answer is None or (question.choices and answer.choice not in question.choices):
            raise NobodyThere(question)
        data = {"choice": answer.choice, "closed": answer.closed}
        pending.events.append(Event("answer", answer.text, question.agent, data))
        return json.dumps(asdict(answer))

    await emit("question", question.text, agent=question.agent, choices=question.choices, code=question.code)
    return Answer(**json.loads(await journaled("answer", question.agent or "person", question, work)))
