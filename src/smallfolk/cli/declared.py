"""A workflow's command with all that the workflow declares: sequels, subcommands and switches."""

import asyncio
import inspect
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from smallfolk.cli.console import AsJson, print_json, print_table
from smallfolk.cli.output import OutputFile, check_output, inputs_of, inputs_of_run_named
from smallfolk.cli.watching import RunFlags, print_result, run_watched
from smallfolk.cli.workflow_command import RESERVED, flag_for, with_signature
from smallfolk.engine.pool import ModelPool
from smallfolk.errors import ReplyError, UsageError, WindowError
from smallfolk.runs import Workflow, export, outputs, signatures
from smallfolk.runs.signatures import call_with
from smallfolk.terminal.questions import read_line
from smallfolk.text.inert import say
from smallfolk.text.tables import table_lines

_NAMED = inspect.Parameter.KEYWORD_ONLY
_Output = Annotated[OutputFile, Parameter(help="Write it to this file, in the form that its ending says.")]
_Seed = Annotated[
    int | None, Parameter(name="--rng-seed", group="For every run", help="Repeats the run's random choices.")
]


def command_for(workflow: Workflow[..., Any]) -> Callable[..., None] | App:
    subcommands = {name: command_for(sequel) for name, sequel in workflow.sequels.items()}
    for name, function in workflow.commands.items():
        if not name.startswith("--"):
            subcommands[name] = _subcommand(workflow, function)
    if not subcommands:
        return _own_command(workflow)
    app = App(help=workflow.description)
    app.default(_own_command(workflow))
    for name, command in subcommands.items():
        app.command(command, name=name)
    return app


def _own_command(workflow: Workflow[..., Any]) -> Callable[..., None]:
    if clash := next((name for name in workflow.parameters if name in RESERVED), None):
        raise UsageError(f"{workflow.name} has a parameter `{clash}`, a flag that every run has. Rename it.")
    functions = {
        name.removeprefix("--").replace("-", "_"): function
        for name, function in workflow.commands.items()
        if name.startswith("--")
    }
    switches = {name: inspect.getdoc(function) or "" for name, function in functions.items()}
    if workflow.interactive:
        switches["interactive"] = (
            f"Ask for one {workflow.interactive} after another, with the model kept loaded."
        )

    # A switch may do without the required parameters, so with any, it is the run that asks for those.
    own = [flag_for(name, field, optional=bool(switches)) for name, field in workflow.parameters.items()]
    for name, text in switches.items():
        switch = Annotated[bool, Parameter(help=text, negative=(), show_default=False)]
        own.append(inspect.Parameter(name, _NAMED, default=False, annotation=switch))
    own.append(inspect.Parameter("_flags", _NAMED, default=None, annotation=RunFlags | None))
    own.append(inspect.Parameter("rng_seed", _NAMED, default=None, annotation=_Seed))
    signature = inspect.Signature(sorted(own, key=lambda p: (p.kind, p.kind != _NAMED and p.default is None)))

    def command(*args: Any, **kwargs: Any) -> None:
        given = signature.bind(*args, **kwargs).arguments
        flags, seed = given.pop("_flags", None) or RunFlags(), given.pop("rng_seed", None)
        chosen = [name for name in switches if given.pop(name, False)]
        if not chosen:
            asyncio.run(run_watched(workflow, given, flags, seed))
        elif function := functions.get(chosen[0]):
            defaults = {name: field.default for name, field in workflow.parameters.items()}
            check_output(flags.output, inputs_of(workflow, given))
            _show(call_with(function, defaults | given), flags.json, flags.output)
        else:
            asyncio.run(_again_and_again(workflow, given, flags, seed))

    return with_signature(command, signature, workflow.description)


async def _again_and_again(
    workflow: Workflow[..., Any], arguments: dict[str, Any], flags: RunFlags, seed: int | None
) -> None:
    name, first_output = str(workflow.interactive), flags.output
    text = arguments.pop(name, None)
    async with ModelPool() as models:
        for number in count(1):
            text = text or await read_line(f"\n{name.capitalize()} (none to stop): ")
            if not text or text.lower() in ("quit", "exit", "q"):
                return
            if first_output and number > 1:
                flags = replace(flags, output=first_output.with_stem(f"{first_output.stem}-{number}"))
            try:
                await run_watched(workflow, {**arguments, name: text}, flags, seed, models)
            except (ReplyError, WindowError) as error:
                say(str(error))
            text = None


def _subcommand(workflow: Workflow[..., Any], function: Callable[..., object]) -> Callable[..., None]:
    """It has --json and --output, unless it writes a file of its own."""
    fields = {
        str(field.alias): field
        for field in signatures.inputs_of(function, function.__name__).model_fields.values()
    }
    flags = [flag_for(name, field, optional=False) for name, field in fields.items()]
    if "output" not in fields:
        flags.append(inspect.Parameter("json", _NAMED, default=False, annotation=AsJson))
        flags.append(inspect.Parameter("output", _NAMED, default=None, annotation=_Output))
    # As in Python, a parameter before the function's `*` may be given without its name.
    kinds = {name: each.kind for name, each in inspect.signature(function).parameters.items()}
    signature = inspect.Signature([flag.replace(kind=kinds.get(flag.name, _NAMED)) for flag in flags])

    def inputs(arguments: dict[str, Any]) -> Iterator[list[str]]:
        yield from inputs_of(None, arguments)
        for name, field in fields.items():
            if arguments[name] and any(getattr(mark, "kind", None) == "run" for mark in field.metadata):
                yield from inputs_of_run_named(arguments[name], of=workflow)

    def command(*args: Any, **kwargs: Any) -> None:
        given = signature.bind(*args, **kwargs).arguments
        output = None if "output" in fields else given.get("output")
        check_output(output, inputs({name: given.get(name, field.default) for name, field in fields.items()}))
        _show(call_with(function, given), given.get("json", False), output)

    return with_signature(command, signature, inspect.getdoc(function) or "")


def _show(result: object, as_json: bool, output: Path | None) -> None:
    if output:
        outputs.save_result(output, result)
    elif as_json:
        print_json(export.as_json(result))
    elif not hasattr(result, "to_markdown") and (rows := export.rows(result)):
        header, *lines = table_lines(rows)
        print_table(
            list(map(str, header)), (["" if cell is None else cell for cell in line] for line in lines)
        )
    elif result is not None:
        print_result(result)
