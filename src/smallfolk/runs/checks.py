"""Checking what a run is to start with, before it exists. Every view does so here."""

import secrets
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypedDict, Unpack

from pydantic import TypeAdapter, ValidationError

from smallfolk.engine.pool import ModelPool
from smallfolk.errors import ArgumentError, UsageError
from smallfolk.events import Listener, ignore
from smallfolk.models.protocol import Message, Model
from smallfolk.runs.definition import Workflow
from smallfolk.runs.journal import Journal, find_run
from smallfolk.runs.past import load_run
from smallfolk.runs.signatures import call_with
from smallfolk.settings import default_model
from smallfolk.text.files import read_text
from smallfolk.threads import in_thread

MAX_SEED = 2**63 - 1
INSTRUCTION_TOKENS = 400
"""Kept free beside a file that is read whole, for the rest of the prompt."""
_NEED_NO_FILE = ("scripted", "llama:", "ollama:", "openai:")


class Start(NamedTuple):
    arguments: dict[str, Any]
    """As they are stored."""
    model: str | Model
    seed: int


class Choices(TypedDict, total=False):
    model: str | Model | None
    default: str | None
    """The model, if neither the caller nor the workflow has one."""
    seed: int | None
    download: Listener | None
    """Only with this listener is a model fetched now. Without, an absent one's window is unknown."""


async def check_start(
    workflow: Workflow[..., Any], arguments: Mapping[str, Any], models: ModelPool, **chosen: Unpack[Choices]
) -> Start:
    """What the run starts with, or an ArgumentError. For the run's own model, its parameter is `model`."""
    stored = await in_thread(check_arguments, workflow, arguments)
    model, seed, download = chosen.get("model"), chosen.get("seed"), chosen.get("download")
    if seed is None:
        seed = next((stored[name] for name in workflow.parameters_of("seed")), None)
    check_seed(seed)
    if model is None:
        model = _model_of_earlier_run(workflow, stored) or chosen.get("default") or default_model()
    with ArgumentError.about("model"):
        if download or not isinstance(model, str) or await in_thread(check_model, model):
            model = await models.get(model, download or ignore)
    if not isinstance(model, str):
        await _check_limits(workflow, stored, model)
    return Start(stored, model, secrets.randbelow(2**31) if seed is None else seed)


def check_arguments(workflow: Workflow[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments as they are stored, once their types, their `Input`s and the workflow accept them."""
    workflow.storable(arguments)
    values = workflow.check(arguments)
    for name, value in values.items():
        kind = workflow.declared(name).kind
        with ArgumentError.about(name):
            if kind == "run" and value:
                values[name] = earlier_run(workflow, value)
            for item in filter(None, value if isinstance(value, list | tuple) else [value]):
                if kind == "model":
                    check_model(item)
                elif kind in ("file", "folder", "path", "documents"):
                    _check_path(Path(item), kind)
    if workflow.own_check:
        call_with(workflow.own_check, values)
    return workflow.storable(values)


def suggestions(workflow: Workflow[..., Any], arguments: Mapping[str, Any]) -> dict[str, list[str]]:
    """What to offer for each parameter that says so, given a form that is only partly filled in."""
    values = {}
    for name, field in workflow.parameters.items():
        values[name] = None if field.is_required() else field.default
        with suppress(KeyError, ValidationError):
            values[name] = TypeAdapter(field.rebuild_annotation()).validate_python(arguments[name])
    offered: dict[str, list[str]] = {}
    for name in values:
        if suggest := workflow.declared(name).suggest:
            offered[name] = []
            with suppress(UsageError):  # Starting the run tells of it, at its own field.
                offered[name] = list(call_with(suggest, values))
    return offered


def check_seed(seed: int | None) -> None:
    if seed is not None and abs(seed) > MAX_SEED:
        raise UsageError("The seed is too large; use at most 18 digits.")


def check_model(name: str) -> bool:
    """Raise if this cannot be a model's name. Say whether the model needs no download."""
    from smallfolk.models.locate import check_name

    return check_name(name) is not None or name.strip().lower().startswith(_NEED_NO_FILE)


def _check_path(path: Path, kind: str) -> None:
    wanted = kind if kind in ("file", "folder") else "file or folder"
    try:
        is_folder = stat.S_ISDIR(path.stat().st_mode)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise UsageError(f"There is no {wanted} {path}.") from None
    except OSError as error:  # Such as a name that is too long, because it is the text itself.
        raise UsageError(f"That is no {wanted} that can be read: {error.strerror}.") from None
    if kind == wanted and is_folder != (kind == "folder"):
        raise UsageError(f"{path} is a {'folder' if is_folder else 'file'}. Give a {kind}.")


def earlier_run(workflow: Workflow[..., Any], name: str) -> str:
    """A run's whole id. `last` is the newest run of this workflow's family that has a result."""
    first = workflow.follows or workflow
    family = {each.name: each for each in (first, *first.sequels.values())}
    with Journal() as journal:
        if name.strip().lower() != "last":
            return journal.find(name).id
        runs = [run for run in journal.runs() if run.workflow in family]
    for run in runs:
        unfinished = family[run.workflow].unfinished
        if run.status == "done" or (unfinished and unfinished(load_run(run.id)) is not None):
            return run.id
    raise UsageError(f"There is no finished {first.name} run yet.")


def _model_of_earlier_run(workflow: Workflow[..., Any], stored: Mapping[str, Any]) -> str | None:
    earlier = next(filter(None, (stored[name] for name in workflow.parameters_of("run"))), None)
    if not (workflow.follows and earlier):
        return None
    return find_run(earlier).model


async def _check_limits(workflow: Workflow[..., Any], stored: Mapping[str, Any], model: Model) -> None:
    for name in workflow.parameters_of("tokens"):
        limit = stored[name]
        if limit not in (None, workflow.parameters[name].default) and limit >= (
            window := await model.window()
        ):
            raise ArgumentError(
                name,
                f"is {limit:,}, but {model.name} holds only {window:,} tokens, prompt and reply together",
            )
    for name in workflow.parameters_of("file"):
        if workflow.declared(name).whole and stored[name]:
            replies = sum(stored[limit] or 0 for limit in workflow.parameters_of("tokens"))
            room = max(0, await model.window() - replies - INSTRUCTION_TOKENS)
            # No tokenizer packs 64 characters in a token, so more need not be counted.
            text = (await in_thread(read_text, Path(stored[name])))[: 64 * (room + 1)]
            if await model.count([Message("user", text)]) > room:
                raise ArgumentError(name, f"is too long: {model.name} has room for {room:,} tokens of it")
