"""Watching a run from the command line, and handing over its result."""

import json
import os
import stat
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Group, Parameter

from smallfolk.cli.console import print_json
from smallfolk.cli.output import OutputFile, check_form, check_output, inputs_of
from smallfolk.engine.pool import ModelPool
from smallfolk.errors import ArgumentError
from smallfolk.events import PASSING, Answer, Event, Listener, Question
from smallfolk.runs import Run, Workflow, outputs, steering
from smallfolk.runs.export import describe_usage, render, summary
from smallfolk.runs.journal import Journal
from smallfolk.terminal.questions import show_question, terminal_answerer
from smallfolk.terminal.view import TerminalView, console
from smallfolk.text.inert import for_terminal


@Parameter(name="*", group=Group("For every run"), negative=())
@dataclass(frozen=True)
class RunFlags:
    model: Annotated[
        str | None,
        Parameter(
            help="A name from `models list`, a GGUF file or folder, hf:OWNER/REPO, ollama:NAME, "
            "openai:NAME, llama:URL, mlx:REPO or transformers:REPO. Default: auto."
        ),
    ] = None
    json: Annotated[bool, Parameter(help="Print one JSON object.", show_default=False)] = False
    output: Annotated[
        OutputFile,
        Parameter(
            help="Also write the result to this file: Markdown, or as its ending says "
            "(.json, .html, .csv, .xlsx)."
        ),
    ] = None


async def run_watched(
    workflow: Workflow[..., Any],
    arguments: Mapping[str, Any],
    flags: RunFlags,
    seed: int | None = None,
    models: ModelPool | None = None,
) -> Run[Any]:
    """Start a run before the user's eyes, and print its result."""
    check_output(flags.output, inputs_of(workflow, {**arguments, "model": flags.model}))

    async def prepare(pool: ModelPool, listener: Listener) -> steering.Ready[Any]:
        return await steering.start(
            workflow, arguments, pool, model=flags.model, seed=seed, download=listener
        )

    return await watch(workflow, arguments, prepare, flags, models)


async def watch(
    workflow: Workflow[..., Any],
    arguments: Mapping[str, Any],
    prepare: Callable[[ModelPool, Listener], Awaitable[steering.Ready[Any]]],
    flags: RunFlags,
    models: ModelPool | None = None,
) -> Run[Any]:
    """Show live the run that `prepare` starts, resumes or forks, then print its result."""
    check_form(flags.output, workflow)
    run_id, show_all = "", bool(arguments.get("show_all"))
    view = TerminalView(show_all=show_all)
    # Such a result repeats what is said, which a reader of both streams should get only once.
    is_retold = hasattr(workflow.returns, "to_ending") and not (flags.json or show_all)
    held: list[Event] | None = [] if is_retold and _streams_meet() else None

    def listen(event: Event) -> None:
        if held is None or event.kind in ("started", "notice", "progress"):
            view(event)
        elif event.kind not in PASSING:
            held.append(event)

    async def ask(question: Question) -> Answer | None:
        nonlocal held
        for event in held or ():  # Whoever answers needs to know what was said.
            view(event)
        held = None
        if terminal_answerer():
            return await view.ask(question)
        show_question(question)  # So that nobody answers it unseen.
        return None

    try:
        # What a workflow prints must not end up inside the JSON.
        with redirect_stdout(sys.stderr if flags.json else sys.stdout), view:
            async with ModelPool() as own:
                ready = await prepare(models or own, listen)
                run_id = ready.id
                if path := flags.output:
                    as_json = outputs.form_of(path) == "json" or (flags.json and not path.suffix)
                    outputs.promise(run_id, path, as_json=as_json)
                finished = await ready.finish(models or own, listen, ask)
    except BaseException as error:
        if run_id and flags.json:
            print_json(_summary(run_id))
        if run_id and not isinstance(error, Exception):
            print(f"\nTo go on from here: smallfolk runs resume {run_id}", end="", file=sys.stderr)
        if isinstance(error, ArgumentError):
            field = workflow.parameters.get(error.parameter)
            name = error.parameter.upper() if field and field.is_required() else f"--{error.parameter}"
            error.parameter = name.replace("_", "-")
        raise
    _deliver(finished, flags)
    return finished


def _streams_meet() -> bool:
    """Whether redirected output is likely to be read together with the progress."""
    try:
        output, errors = os.fstat(sys.stdout.fileno()), os.fstat(sys.stderr.fileno())
    except (OSError, ValueError):
        return False
    return not sys.stdout.isatty() and (stat.S_ISFIFO(output.st_mode) or os.path.samestat(output, errors))


def print_own(text: str) -> None:
    """Print a result, which the shell may be saving among the user's documents."""
    if not sys.stdout.isatty():
        outputs.as_own(text.encode(errors="replace"))
    print(text, end="", flush=True)


def print_markdown(text: str) -> None:
    out = console()
    if out.is_terminal:
        from rich.markdown import Markdown

        from smallfolk.text.markdown import keep_signs

        markdown = Markdown(for_terminal(text), hyperlinks=False)
        keep_signs(markdown.parsed)
        out.print(markdown)
    else:
        print_own(for_terminal(text).rstrip() + "\n")


def print_result(result: object) -> None:
    if hasattr(result, "to_markdown"):
        print_markdown(result.to_markdown())
    else:
        print_own(render(result, "markdown").removesuffix("\n") + "\n")


def _summary(run_id: str) -> dict[str, Any]:
    with Journal() as journal:
        return summary(journal, journal.find(run_id))


def _deliver(finished: Run[Any], flags: RunFlags) -> None:
    facts, result = _summary(finished.id), finished.result
    if flags.json:
        print_own(json.dumps(facts, indent=2) + "\n")
    elif sys.stdout.isatty() and sys.stderr.isatty() and hasattr(result, "to_ending"):
        print_markdown(result.to_ending())
    else:
        print_result(result)
    sys.stdout.flush()
    closing = f"\n{describe_usage(finished.usage)}, on {finished.model}, run {finished.id}"
    errors = console(stderr=True)
    errors.print(for_terminal(closing), style="dim", soft_wrap=not errors.is_terminal)
    outputs.keep_promise(finished.id, result)
