"""`smallfolk runs`: past runs."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import datetime
from textwrap import shorten
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter, validators

from smallfolk.cli.console import AsJson, print_json, print_table
from smallfolk.cli.output import OutputFile, check_output, inputs_of_run
from smallfolk.cli.watching import RunFlags, print_markdown, print_own, run_watched, watch
from smallfolk.errors import UsageError, with_remedy
from smallfolk.runs import export, outputs, steering
from smallfolk.runs.history import built_in_workflow
from smallfolk.runs.journal import Journal, StoredRun, find_run
from smallfolk.runs.loading import load_workflow
from smallfolk.terminal.questions import read_answer
from smallfolk.text.inert import for_terminal
from smallfolk.text.phrases import counted

app = App(name="runs", help="List, show, resume, restart, fork, export and delete past runs.")
app.default_parameter = Parameter(negative=())

LISTED = 50
RunName = Annotated[str, Parameter(help="A run's id, the start of one, or `last`.")]


@app.command(name="list")
def list_runs(
    *,
    json: AsJson = False,
    limit: Annotated[
        int | None,
        Parameter(
            help=f"Show this many. Default: {LISTED}, or all with --json.",
            validator=validators.Number(gte=0, lt=2**62),
        ),
    ] = None,
) -> None:
    """List runs, newest first."""
    with Journal() as journal:
        runs = journal.runs(LISTED if limit is None and not json else limit)
        total = journal.count()
        if json:
            print_json(
                [{k: v for k, v in export.summary(journal, run).items() if k != "result"} for run in runs]
            )
        elif not total:
            print('No runs yet. Try `smallfolk debate "Are cats better than dogs?"`.', file=sys.stderr)
        else:
            rows = (
                (
                    run.id,
                    f"{datetime.fromtimestamp(run.started):%Y-%m-%d %H:%M}",
                    run.workflow,
                    run.status,
                    _about(run),
                )
                for run in runs
            )
            print_table(("run", "started", "workflow", "status", "about"), rows)
            if total > len(runs):
                print(f"These are the newest {len(runs):,}. For all, add --limit {total}.", file=sys.stderr)


@app.command
def show(run: RunName, /, *, json: AsJson = False) -> None:
    """Show what was said in a run, with the step numbers that `fork` takes, and its result."""
    with Journal() as journal:
        stored = journal.find(run)
        if json:
            print_json(export.record(journal, stored))
        else:
            print_markdown(export.transcript(journal, stored, _result(stored)))


@app.command
def resume(
    run: RunName,
    /,
    *,
    answer: Annotated[str | None, Parameter(help="Your answer, if the run waits for one.")] = None,
    flags: RunFlags | None = None,
) -> None:
    """Go on with a run that was interrupted, has failed or is waiting. No finished call is repeated."""
    stored, given = find_run(run), None
    if answer is not None:
        if stored.question is None:
            raise UsageError(f"Run {stored.id} is not waiting for an answer. Leave out --answer.")
        if (given := read_answer(stored.question, answer)) is None:
            raise UsageError(f"Begin the answer with one of: {', '.join(stored.question.choices)}.")
    if not (flags and flags.output) and (due := outputs.promised(stored.id)):
        check_output(due[0], inputs_of_run(stored))
    _go_on(stored, flags, steering.resume, answer=given)


@app.command
def restart(run: RunName, /, *, flags: RunFlags | None = None) -> None:
    """Start a new run with this one's arguments, model and seed. The original stays as it is."""
    stored = find_run(run)
    workflow, flags = load_workflow(stored.source), flags or RunFlags()
    arguments = {name: value for name, value in stored.arguments.items() if name in workflow.parameters}
    if dropped := [name for name, value in stored.arguments.items() if value and name not in arguments]:
        print(f"Left out, as {workflow.name} no longer takes them: {', '.join(dropped)}.", file=sys.stderr)
    flags = replace(flags, model=stored.model) if flags.model is None else flags
    asyncio.run(run_watched(workflow, arguments, flags, stored.seed))


@app.command
def fork(
    run: RunName,
    /,
    *,
    at: Annotated[int, Parameter(name=["--at", "--step"], help="The last step to keep; see `runs show`.")],
    reply: Annotated[str | None, Parameter(help="Text to put in place of that step's reply.")] = None,
    redo: Annotated[bool, Parameter(help="Do that step again.", show_default=False)] = False,
    flags: RunFlags | None = None,
) -> None:
    """Start a new run that shares this one's past up to a step. The original stays as it is."""
    _go_on(find_run(run), flags, steering.fork, at=at, reply=reply, redo=redo)


@app.command(name="export")
def export_run(
    run: RunName,
    /,
    *,
    format: Annotated[
        Literal["markdown", "md", "json", "html", "csv", "xlsx"] | None,
        Parameter(
            help="Default: by the ending of --output, else markdown. Only some results have the last three."
        ),
    ] = None,
    output: Annotated[OutputFile, Parameter(help="The file to write. Default: standard output.")] = None,
    json: AsJson = False,
) -> None:
    """Export a run with all that was said in it."""
    form: str = format or ("json" if json else outputs.form_of(output) if output else "markdown")
    form = "markdown" if form == "md" else form
    if form == "xlsx" and not output:
        raise UsageError("A workbook cannot be printed. Name a file with --output.")
    with Journal() as journal:
        stored = journal.find(run)
        check_output(output, inputs_of_run(stored))
        content = export.run_file(journal, stored, _result(stored), form)
    if output:
        outputs.save(output, content, form)
    else:
        print_own(for_terminal(content.decode("utf-8-sig")))


@app.command
def delete(*runs: RunName) -> None:
    """Delete runs for good, with their findings, ratings, indexes, fetched pages and uploads."""
    if not runs:
        raise with_remedy(UsageError("Name the runs to delete."), "list", "runs")
    from smallfolk.library.deleting import delete_runs

    run_ids = list(dict.fromkeys(find_run(run).id for run in runs))
    delete_runs(run_ids)
    for run_id in run_ids:
        print(f"Deleted run {run_id}.", file=sys.stderr)


@app.command
def repair() -> None:
    """Save the runs and memories that can still be read from a damaged store. Stop other smallfolks first."""
    from smallfolk.store.repair import repair_store

    if (damaged := repair_store()) is None:
        print("The store is not damaged.")
        return
    with Journal() as journal:
        saved = counted(journal.count(), "run")
    print(f"Saved {saved}. The damaged file is now {damaged}; delete it once you miss nothing.")


def _go_on(
    run: StoredRun,
    flags: RunFlags | None,
    steer: Callable[..., Awaitable[steering.Ready[Any]]],
    **how: object,
) -> None:
    workflow, flags = load_workflow(run.source), flags or RunFlags()
    check_output(flags.output, inputs_of_run(run))
    asyncio.run(
        watch(workflow, run.arguments, lambda *_: steer(run, workflow, model=flags.model, **how), flags)
    )


def _about(run: StoredRun) -> str:
    first = next(iter(run.arguments.values()), "")
    return shorten(first[:200], 50, placeholder="…") if isinstance(first, str) else ""


def _result(run: StoredRun) -> object:
    return export.result_of(run, built_in_workflow(run))
