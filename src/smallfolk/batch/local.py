"""A batch on this machine: several runs at once on one engine."""

import asyncio

from smallfolk.batch.plan import Batch, Job
from smallfolk.engine.pool import ModelPool
from smallfolk.errors import ModelError, ReplyError, StoreError, WindowError
from smallfolk.runs import aresume
from smallfolk.runs.loading import describe

MODEL_FAILURES_IN_A_ROW = 20


def is_the_models_fault(error: BaseException | None) -> bool:
    """Whether another row would fare no better."""
    return isinstance(error, ModelError) and not isinstance(error, WindowError | ReplyError)


async def run_here(batch: Batch, models: ModelPool, concurrency: int) -> None:
    jobs, failures = iter(batch.todo), 0

    async def lane() -> None:
        nonlocal failures
        for job in jobs:
            error = await _attempt(batch, job, models)
            failures = failures + 1 if is_the_models_fault(error) else 0
            if failures >= MODEL_FAILURES_IN_A_ROW:
                raise ModelError(f"The model failed {failures} runs in a row: {error}")
            batch.ended(job, describe(error) if error else None)

    lanes = [asyncio.create_task(lane()) for _ in range(concurrency)]
    try:
        await asyncio.gather(*lanes)
    finally:
        for task in lanes:
            task.cancel()
        await asyncio.wait(lanes)


async def _attempt(batch: Batch, job: Job, models: ModelPool) -> Exception | None:
    await asyncio.sleep(0)  # A workflow that never waits must not keep Ctrl-C out.
    batch.begin(job)
    try:
        await aresume(job.run_id, batch.workflow, listener=batch.overhear, answerer=None, models=models)
    except StoreError:
        raise
    except Exception as error:
        return error
    return None
