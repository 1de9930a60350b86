"""A batch on this machine: several runs at once on one engine."""

import asyncio

from smallfolk.batch.journal import GroupJournal
from smallfolk.batch.plan import Batch, Job
from smallfolk.engine.pool import ModelPool
from smallfolk.errors import ModelError, ReplyError, StoreError, WindowError
from smallfolk.runs.loading import describe
from smallfolk.runs.runner import carry_out
from smallfolk.runs.scope import Execution
from smallfolk.threads import on_this_loop

MODEL_FAILURES_IN_A_ROW = 20


def is_the_models_fault(error: BaseException | None) -> bool:
    """Whether another row would fare no better."""
    return isinstance(error, ModelError) and not isinstance(error, WindowError | ReplyError)


async def run_here(batch: Batch, models: ModelPool, concurrency: int) -> None:
    jobs, failures = iter(batch.todo), 0
    listener = on_this_loop(batch.overhear)
    model = await models.get(batch.order.model, listener)

    async def attempt(job: Job, journal: GroupJournal) -> Exception | None:
        await asyncio.sleep(0)  # A workflow that never waits must not keep Ctrl-C out.
        try:
            with journal.own(job.run_id):
                run = batch.begin(job, journal)
                with batch.used.noted_with(job.run_id, journal):
                    await carry_out(batch.workflow, Execution(run, journal, model, models, listener, None))
        except StoreError:
            raise
        except Exception as error:
            return error
        return None

    async def lane(journal: GroupJournal) -> None:
        nonlocal failures
        for job in jobs:
            error = await attempt(job, journal)
            failures = failures + 1 if is_the_models_fault(error) else 0
            if failures >= MODEL_FAILURES_IN_A_ROW:
                raise ModelError(f"The model failed {failures} runs in a row: {error}")
            batch.ended(job, describe(error) if error else None)

    with GroupJournal() as journal:
        lanes = [asyncio.create_task(lane(journal)) for _ in range(concurrency)]
        try:
            await asyncio.gather(*lanes)
        finally:
            for task in lanes:
                task.cancel()
            await asyncio.wait(lanes)
            await journal.flush()
