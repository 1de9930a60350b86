"""`smallfolk batch`: a workflow's flags, and those that say how its rows are run."""

import asyncio
import inspect
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, fields
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Group, Parameter, validators

from smallfolk.batch import report
from smallfolk.batch.local import run_here
from smallfolk.batch.plan import Batch, Order, open_batch
from smallfolk.batch.rows import Row, read_rows
from smallfolk.batch.scoring import check_scorable
from smallfolk.batch.tables import plain
from smallfolk.cli.console import print_json
from smallfolk.cli.output import OutputFile, check_output, inputs_of
from smallfolk.cli.watching import print_own
from smallfolk.cli.workflow_command import RESERVED, flag_for, with_signature
from smallfolk.engine.pool import ModelPool
from smallfolk.errors import SmallfolkError, UsageError
from smallfolk.events import Event, Listener
from smallfolk.models.protocol import Usage
from smallfolk.runs import Workflow, outputs
from smallfolk.runs.export import describe_usage, file_content
from smallfolk.settings import default_model
from smallfolk.terminal.view import TerminalView
from smallfolk.text.inert import say
from smallfolk.text.phrases import counted
from smallfolk.workflows.registry import find_workflow

_File = Annotated[
    Path, Parameter(help="JSON Lines, CSV or XLSX, whose columns are the workflow's parameters.")
]
_Workflow = Annotated[str, Parameter(help="Such as solve, or FILE.py:NAME. With it, --help shows its flags.")]


@Parameter(name="*", group=Group("For the batch"), negative=())
@dataclass(frozen=True)
class BatchFlags:
    output: Annotated[
        OutputFile,
        Parameter(help="The results: JSON Lines, or a table for .csv and .xlsx. Default: print them."),
    ] = None
    repeat: Annotated[
        int, Parameter(help="Runs for each row, with different seeds.", validator=validators.Number(gte=1))
    ] = 1
    expect: Annotated[str | None, Parameter(help="The column that holds the right answers.")] = None
    model: Annotated[str | None, Parameter(help="As for a single run. Default: auto.")] = None
    rng_seed: Annotated[int | None, Parameter(help="The seed of each row's first run.")] = None
    cluster: Annotated[str | None, Parameter(help="The address of a dask scheduler to run on.")] = None
    concurrency: Annotated[
        int, Parameter(help="Runs at once on each machine.", validator=validators.Number(gte=1, lte=128))
    ] = 8
    again: Annotated[bool, Parameter(help="Also redo rows that are done.", show_default=False)] = False
    json: Annotated[bool, Parameter(help="Print the totals as one JSON object.", show_default=False)] = False


def command(name: str | None, called: str = "batch") -> App:
    """The command for this workflow. With none, it serves only for the help."""
    if name and name.startswith("-"):
        raise UsageError("Name the workflow first, as in `smallfolk batch solve problems.csv`.")
    workflow, slot = name and find_workflow(name), inspect.Parameter
    taken = {"file", *RESERVED, *(flag.name for flag in fields(BatchFlags))}
    own = [] if workflow else [slot("workflow", slot.POSITIONAL_ONLY, annotation=_Workflow)]
    own.append(slot("file", slot.POSITIONAL_ONLY, annotation=_File))
    for parameter, field in workflow.parameters.items() if workflow else ():
        if parameter not in taken:  # A column can still give it.
            own.append(flag_for(parameter, field, optional=True).replace(kind=slot.KEYWORD_ONLY))
    own.append(slot("_flags", slot.KEYWORD_ONLY, default=None, annotation=BatchFlags | None))

    def batch(file: Path, /, _flags: BatchFlags | None = None, **given: Any) -> None:
        assert workflow
        _start(workflow, file.expanduser(), given, _flags or BatchFlags())

    text = "Run a workflow for each row of a file. After a stop, the same command does what is left."
    app = App(name=called, help=text, usage=f"Usage: smallfolk batch {name or 'WORKFLOW'} FILE [FLAGS]")
    app.default(with_signature(batch, inspect.Signature(own), text))
    return app


def _start(workflow: Workflow[..., Any], file: Path, given: dict[str, Any], flags: BatchFlags) -> None:
    began, output = time.monotonic(), flags.output
    expect = next((n for n in workflow.parameters if plain(n) == plain(flags.expect or "")), flags.expect)
    if expect:
        check_scorable(workflow, expect)
    rows: Sequence[Row] = read_rows(workflow, file, given, expect)
    check_output(output, _inputs(workflow, file, rows, flags))
    if flags.cluster:
        from smallfolk.batch.cluster import for_a_cluster

        rows = for_a_cluster(workflow, rows)
    bad = [f"{file}, line {row.line}: {row.problem}." for row in rows if row.problem]
    if len(bad) == len(rows):
        raise UsageError("\n".join([*bad[:10], "No row can be run."]))
    try:
        # What a workflow prints must not end up among the results.
        with redirect_stdout(sys.stderr), TerminalView() as listener:
            for problem in bad:
                listener(Event("problem", problem))
            _note_other_columns(workflow, rows, expect, listener)
            lines = asyncio.run(_work(workflow, file, rows, flags, expect, listener))
    except KeyboardInterrupt:
        print("\nThe same command goes on from here.", end="", file=sys.stderr)
        raise
    _deliver(lines, output, flags.json, time.monotonic() - began)


def _inputs(
    workflow: Workflow[..., Any], file: Path, rows: Sequence[Row], flags: BatchFlags
) -> Iterator[list[str]]:
    yield from inputs_of(None, {"file": file, "model": flags.model})
    # Rows differ mostly in texts, and what the workflow takes by itself is the same for all of one shape.
    shapes, decisive = {}, [*workflow.parameters_of("run"), *workflow.parameters_of("collection")]
    for row in rows:
        yield from inputs_of(None, row.arguments)
        shapes[*map(row.arguments.get, decisive), *map(bool, row.arguments.values())] = row.arguments
    for arguments in filter(None, shapes.values()):
        yield from inputs_of(workflow, arguments)


def _note_other_columns(
    workflow: Workflow[..., Any], rows: Sequence[Row], expect: str | None, listener: Listener
) -> None:
    columns = dict.fromkeys(name for row in rows for name in row.input)
    if others := ", ".join(islice((n for n in columns if n not in workflow.parameters and n != expect), 10)):
        listener(Event("notice", f"Copied to the results, but no parameters of {workflow.name}: {others}."))


async def _work(
    workflow: Workflow[..., Any],
    file: Path,
    rows: Sequence[Row],
    flags: BatchFlags,
    expect: str | None,
    listener: Listener,
) -> list[report.Line]:
    model = flags.model if flags.model is not None else default_model()
    async with ModelPool() as models:
        if not flags.cluster:  # A submitter needs no model of its own.
            model = (await models.get(model, listener)).name
        order = Order(workflow, file, rows, model, flags.rng_seed, flags.repeat, flags.again, flags.output)
        with open_batch(order, listener) as batch:
            _announce(batch)
            if flags.cluster and batch.todo:
                from smallfolk.batch.cluster import run_on_cluster

                await run_on_cluster(batch, flags.cluster, flags.concurrency)
            elif batch.todo:
                await run_here(batch, models, flags.concurrency)
            return report.lines_of(batch, expect)


def _announce(batch: Batch) -> None:
    text = f"{batch.workflow.name} on {batch.order.model}, {counted(batch.total, 'run')}"
    if done := batch.total - batch.left:
        text += f"; {done:,} done before (--again redoes them)"
    batch.listener(Event("batch", text))
    batch.show_progress()


def _deliver(lines: Sequence[report.Line], output: Path | None, as_json: bool, seconds: float) -> None:
    totals = report.totals(lines, seconds)
    if output and (form := outputs.form_of(output)) in ("csv", "xlsx"):
        outputs.save(output, file_content(report.as_rows(lines), form), form)
    elif output:
        outputs.save(output, report.as_json_lines(lines).encode())
    if as_json:
        print_json(totals if output else {**totals, "results": lines})
    elif not output:
        print_own(report.as_json_lines(lines))
    told = [f"{totals['done']:,} of {totals['runs']:,} done; {describe_usage(Usage(**totals['usage']))}"]
    if score := totals.get("score"):
        low, high = score["interval"]
        told.append(
            f"Right: {score['right']:,} of {score['of']:,}, {score['share']:.1%} "
            f"(95% interval {low:.0%} to {high:.0%})"
        )
        if score["unclear"]:
            told.append(
                f"Not counted as right: {score['unclear']:,} with a second answer beside the expected one."
            )
    say("\n".join(told))
    if undone := [line["line"] for line in lines if line["status"] != "done"]:
        shown = ", ".join(map(str, islice(dict.fromkeys(undone), 10))) + ", ..." * (len(set(undone)) > 10)
        raise SmallfolkError(f"Not done: line {shown}. Once that is mended, the same command does the rest.")
