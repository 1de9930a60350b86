"""Finding a workflow from where a user or a stored run says that it is."""

import hashlib
import sys
import traceback
from contextvars import ContextVar
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from smallfolk.errors import SmallfolkError, UsageError
from smallfolk.runs.definition import Workflow

_LOADING: ContextVar[bool] = ContextVar("smallfolk_loading", default=False)


class _ReachedRun(BaseException):
    pass


def stop_if_loading() -> None:
    """A script that ends in `run(...)` is read up to there: loading it must not start another run."""
    if _LOADING.get():
        raise _ReachedRun


def load_workflow(source: str) -> Workflow[..., Any]:
    """Load `FILE.py:NAME` or `MODULE:NAME`. The name may be left out if there is one workflow."""
    place, _, name = (
        (source, "", "") if source.endswith(".py") or ":" not in source else source.rpartition(":")
    )
    try:
        module = _load_file(Path(place).expanduser()) if place.endswith(".py") else import_module(place)
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"Cannot load {place}: {describe(error)}") from error
    found = {key: value for key, value in vars(module).items() if isinstance(value, Workflow)}
    own = [flow for flow in found.values() if flow.function.__module__ == module.__name__]
    if name in found:
        return found[name]
    if not name and len(own) == 1:
        return own[0]
    if not found:
        raise UsageError(f"{place} holds no workflow. Put @workflow on an async function at its top level.")
    raise UsageError(f"Name one of the workflows in {place}, as in {place}:NAME: {', '.join(found)}.")


def describe(error: BaseException) -> str:
    """An error in one line. An unexpected one names the place in the code that is nearest to the user."""
    if isinstance(error, SmallfolkError):
        return str(error)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(".py")]
    libraries = (sys.prefix, sys.base_prefix, str(Path(__file__).parents[1]))
    theirs = [frame for frame in frames if not frame.filename.startswith(libraries)] or frames
    nearest = theirs[-1] if theirs and not isinstance(error, SyntaxError | ModuleNotFoundError) else None
    where = f" ({Path(nearest.filename).name}, line {nearest.lineno})" if nearest else ""
    return f"{type(error).__name__}: {error}{where}"


def _load_file(path: Path) -> ModuleType:
    path = path.absolute()
    name = f"smallfolk_user_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    spec = spec_from_file_location(name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise UsageError(f"There is no file {path}.")
    module = sys.modules[name] = module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # So that it can import the files beside it.
    token = _LOADING.set(True)
    try:
        spec.loader.exec_module(module)
    except _ReachedRun:
        pass
    finally:
        _LOADING.reset(token)
    return module
