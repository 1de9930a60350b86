"""The files that a run reads, so that changes to them are noticed and a worker can be sent them."""

import inspect
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from smallfolk.batch.rows import Row
from smallfolk.errors import UsageError
from smallfolk.library.folders import MAX_FILES, leads_to_hidden_file, survey
from smallfolk.runs import Workflow
from smallfolk.runs.scope import digest
from smallfolk.runs.signatures import call_with


def spelled_out(workflow: Workflow[..., Any], rows: Iterable[Row]) -> Iterator[dict[str, Any]]:
    """Each row's arguments, with what the workflow takes from this machine for those that were left out."""
    finders = {name: find for name in workflow.parameters if (find := workflow.declared(name).implicit)}
    asks_for = {name: inspect.signature(find).parameters for name, find in finders.items()}
    found: dict[str, Any] = {}
    for row in rows:
        arguments = dict(row.arguments)
        for name in (name for name in finders if not (row.problem or arguments.get(name))):
            if (key := repr([name, *map(arguments.get, asks_for[name])])) not in found:
                found[key] = to_jsonable_python(call_with(finders[name], arguments))
            arguments[name] = found[key]
        yield arguments


def paths_in(workflow: Workflow[..., Any], arguments: Mapping[str, Any]) -> list[str]:
    """The files and folders that the arguments name."""
    return list(
        dict.fromkeys(str(part) for part in parts_of(workflow.check(arguments)) if isinstance(part, Path))
    )


def code_of(workflow: Workflow[..., Any]) -> list[str]:
    """A workflow's own file, and those that it has imported from beside it."""
    place = workflow.source.rpartition(":")[0]
    if not place.endswith(".py"):
        return []
    folder, found = Path(place).parent, [place]
    for name, module in list(sys.modules.items()):
        file, top = getattr(module, "__dict__", {}).get("__file__") or "", name.partition(".")[0]
        if top != "smallfolk" and file.startswith((str(folder / f"{top}.py"), f"{folder / top}{os.sep}")):
            found.append(file)
    return list(dict.fromkeys(found))


def code_hash(workflow: Workflow[..., Any]) -> str:
    """A text that changes when a workflow's code does, and not when it is only saved again."""
    files = [Path(file) for file in code_of(workflow)]
    if not files:  # It is in a package, which may hold its agents' files too.
        module = Path(inspect.getfile(inspect.unwrap(workflow.function)))
        files = [file for file in module.parent.rglob("*") if file.suffix in (".py", ".md")]
    return digest([file.read_bytes() for file in sorted(files) if file.is_file()])


def files_under(workflow: Workflow[..., Any], root: str) -> list[Path]:
    """Of a folder, built-in workflows read the documents, and others may read all that is not hidden."""
    if workflow.built_in or not Path(root).is_dir():
        return list(map(Path, survey([root]).stamps))
    found: list[Path] = []
    for place, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files = (Path(place, name) for name in sorted(names) if not name.startswith("."))
        found += (file for file in files if file.is_file() and not leads_to_hidden_file(str(file), root))
        if len(found) > MAX_FILES:
            raise UsageError(f"{root} holds more than the limit of {MAX_FILES:,} files. Name a part of it.")
    return found


def stamp(workflow: Workflow[..., Any], root: str, output: Path | None = None) -> str:
    """A text that changes when a file under `root` does, other than `output`. Empty if there is none."""
    try:
        files = files_under(workflow, root)
        if output:
            names = {output.name, output.resolve().name}
            files = [file for file in files if file.name not in names or file.resolve() != output.resolve()]
        states = [(ascii(file), file.stat()) for file in files]
    except (OSError, UsageError):
        return "unreadable"
    return digest([(name, state.st_size, state.st_mtime_ns) for name, state in states]) if states else ""


def parts_of(value: object) -> Iterator[object]:
    """The plain values inside a value, however deep."""
    if isinstance(value, Mapping):
        yield from parts_of(list(value.values()))
    elif isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from parts_of(item)
    elif hasattr(value, "__dataclass_fields__") or hasattr(value, "__pydantic_fields__"):
        yield from parts_of(getattr(value, "__dict__", None))
    else:
        yield value
