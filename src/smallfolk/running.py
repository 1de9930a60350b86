"""Running a workflow from Python. Unless told otherwise, its questions go to the person at the terminal."""

import asyncio
import logging
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypedDict, TypeVar, Unpack

from smallfolk.engine.pool import ModelPool
from smallfolk.errors import UsageError
from smallfolk.events import Answerer, Event, Listener
from smallfolk.models.protocol import Model
from smallfolk.runs import Run, Workflow, steering
from smallfolk.runs.journal import find_run
from smallfolk.runs.loading import load_workflow, stop_if_loading
from smallfolk.terminal.questions import terminal_answerer
from smallfolk.terminal.remedies import advice
from smallfolk.text.inert import for_terminal

T = TypeVar("T")


class Options(TypedDict, total=False):
    model: str | Model | None
    """The model of agents that name none. Default: the `model` setting, else `auto`."""
    listener: Listener
    """Gets every event. By default, notices and downloads are logged as warnings."""
    answerer: Answerer | None
    """Answers questions. Without one, a question stops the run as waiting."""
    models: ModelPool
    """Keeps models loaded from one run to the next, and lets runs share them."""


def run(
    workflow: Workflow[..., T],
    arguments: Mapping[str, Any] | None = None,
    *,
    seed: int | None = None,
    **options: Unpack[Options],
) -> Run[T]:
    """Run a workflow to its end. If that raises, the run is stored and can be resumed."""
    return _block_on(arun(workflow, arguments, seed=seed, **options))


def resume(run_id: str, workflow: Workflow[..., T] | None = None, **options: Unpack[Options]) -> Run[T]:
    """Go on with a stored run. Give `workflow` if it cannot be imported, as in a notebook."""
    return _block_on(aresume(run_id, workflow, **options))


async def arun(
    workflow: Workflow[..., T],
    arguments: Mapping[str, Any] | None = None,
    *,
    seed: int | None = None,
    **options: Unpack[Options],
) -> Run[T]:
    """`run`, inside an event loop."""
    async with _view(options) as (models, listener, answerer):
        ready = await steering.start(
            workflow, arguments or {}, models, model=options.get("model"), seed=seed, download=listener
        )
        return await ready.finish(models, listener, answerer)


async def aresume(
    run_id: str, workflow: Workflow[..., T] | None = None, **options: Unpack[Options]
) -> Run[T]:
    """`resume`, inside an event loop."""
    async with _view(options) as (models, listener, answerer):
        run = find_run(run_id)
        ready = await steering.resume(run, workflow or load_workflow(run.source), model=options.get("model"))
        return await ready.finish(models, listener, answerer)


@asynccontextmanager
async def _view(options: Options) -> AsyncIterator[tuple[ModelPool, Listener, Answerer | None]]:
    """The options with their defaults. An error that leaves the block gets its remedies as notes."""
    stop_if_loading()
    try:
        async with ModelPool() as own:
            listener = options.get("listener") or _logger()
            yield options.get("models", own), listener, options.get("answerer", terminal_answerer())
    except Exception as error:
        for line in advice(error):
            error.add_note(line)
        raise


def _logger() -> Listener:
    """The listener of a program that gave none: it logs notices, and that a download has begun."""
    downloads: set[str] = set()

    def log(event: Event) -> None:
        if event.kind == "notice" or (event.data.get("unit") == "bytes" and event.text not in downloads):
            downloads.add(event.text)
            logging.getLogger("smallfolk").warning("%s", for_terminal(event.text))

    return log


def _block_on(work: Coroutine[Any, Any, T]) -> T:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        work.close()
        raise UsageError("An event loop is running here. Use `await arun(...)` or `await aresume(...)`.")
    return asyncio.run(work)
