"""`--output`: refusing, before the work starts, a file that cannot or must not be written."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter, Token

from smallfolk import settings
from smallfolk.errors import UsageError
from smallfolk.runs import Workflow
from smallfolk.runs.checks import earlier_run
from smallfolk.runs.export import will_have
from smallfolk.runs.history import built_in_workflow
from smallfolk.runs.journal import StoredRun, find_run
from smallfolk.runs.outputs import OwnFiles, files_read, form_of, refuse_if_among
from smallfolk.runs.signatures import call_with


def _expanded(_type: object, tokens: Sequence[Token]) -> Path:
    """A shell leaves the ~ of `--output=~/notes.md` as it is."""
    return Path(os.path.expanduser(tokens[0].value))  # noqa: PTH111 (this one never raises)


OutputFile = Annotated[Path | None, Parameter(converter=_expanded)]


def check_form(path: Path | None, workflow: Workflow[..., Any]) -> None:
    if path and not will_have(workflow.returns, form := form_of(path)):
        raise UsageError(f"{workflow.name} has no {form.upper()} form. End --output in .md or .json.")


def check_output(path: Path | None, inputs: Iterable[list[str]]) -> None:
    """`inputs` has, for each argument, the files and folders that it names. Only an old file needs them."""
    if path is None:
        return
    existing = next(place for place in (path, *path.absolute().parents) if os.path.lexists(place))
    if existing.is_dir() == (existing == path) or not os.access(existing, os.W_OK):
        raise UsageError(f"Cannot write {path}. Name a file in a folder that you may write to.")
    if not path.is_file():
        return
    named = set(map(tuple, inputs))
    if OwnFiles().state(path) == "as made":  # It is read only if it is named alone.
        refuse_if_among(path, filter(os.path.isfile, (paths[0] for paths in named if len(paths) == 1)))
        return
    from smallfolk.library.folders import survey

    roots = {root for paths in named for root in paths}
    refuse_if_among(
        path, [*roots, *files_read(), *settings.home().glob("*.db"), settings.home() / "config.toml"]
    )
    found = survey(roots)  # Links in a folder lead to files that lie elsewhere.
    refuse_if_among(path, [*found.stamps, *found.problems])


def inputs_of(workflow: Workflow[..., Any] | None, arguments: Mapping[str, Any]) -> Iterator[list[str]]:
    """What a run reads: what its arguments name, what it takes by itself, and what its earlier runs read."""
    from smallfolk.batch.needs import code_of

    yield from (list(_named(value)) for value in arguments.values())
    if workflow is None:
        return
    yield code_of(workflow)
    for name, field in workflow.parameters.items():
        declared, value = workflow.declared(name), arguments.get(name)
        if name not in arguments and not field.is_required():
            yield list(_named(field.default))
        if declared.implicit and not value:
            with suppress(UsageError):  # The run is about to say what is wrong with the arguments.
                yield list(_named(call_with(declared.implicit, arguments)))
        elif declared.kind == "run" and value:
            yield from inputs_of_run_named(value, of=workflow.follows or workflow)


def inputs_of_run(run: StoredRun) -> Iterator[list[str]]:
    yield from inputs_of(built_in_workflow(run), run.arguments)
    yield list(_named([run.source.rpartition(":")[0], run.model]))


def inputs_of_run_named(name: str, of: Workflow[..., Any]) -> Iterator[list[str]]:
    try:
        run = find_run(earlier_run(of, name))
    except UsageError:  # It was deleted, or the command is about to say that there is none.
        return
    yield from inputs_of_run(run)


def _named(value: object) -> Iterator[str]:
    """Every path in a value. A text counts too, since stored paths and models' files are texts."""
    from smallfolk.batch.needs import parts_of

    for part in parts_of(value):
        if isinstance(part, str | Path):
            path = os.path.expanduser(part)  # noqa: PTH111 (these never raise)
            is_folder = os.path.isabs(path) and os.path.isdir(path)  # noqa: PTH112, PTH117
            if isinstance(part, Path) or is_folder or os.path.isfile(path):  # noqa: PTH113
                yield path
