"""Files of fields that people edit, and what to tell them of a wrong value."""

import json
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args

from smallfolk.errors import UsageError
from smallfolk.text.files import read_text
from smallfolk.text.phrases import one_line

if TYPE_CHECKING:
    from pydantic import BaseModel

M = TypeVar("M", bound="BaseModel")
Form = Literal["JSON", "TOML", "YAML"]
Problem = Mapping[str, Any]
"""One of the `errors()` of pydantic's `ValidationError`."""

_SHOWN = 60


def read_fields(
    path: Path, model: type[M], *, usual: Form, max_bytes: int, prepare: Callable[[Any], object] | None = None
) -> M:
    """A file as a pydantic model. `prepare` may first change what the file holds, as by adding defaults."""
    from pydantic import ValidationError

    given = read_values(path, usual, max_bytes)
    given = prepare(given) if prepare else given
    try:
        return model.model_validate(given)
    except ValidationError as error:
        # A misspelt field is also a missing one, and the spelling is the cause.
        first = min(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
        place, is_nested = _place(first["loc"], given), isinstance(first["input"], dict | list)
        if first["type"] == "value_error" and is_nested:
            raise UsageError(f"{path}: {place and f'{place}: '}{_wanted(first)}.") from None
        if first["type"] == "extra_forbidden":
            known = ", ".join(_model_at(model, first["loc"]).model_fields)
            raise UsageError(f"{path}: {place} is not a field; use {known}.") from None
        raise UsageError(f"{path}: {place} {what_is_wrong(first)}.") from None


def read_values(path: Path, usual: Form, max_bytes: int) -> Any:
    """A file is JSON or TOML if its name ends so, and else has the `usual` form."""
    import yaml

    from smallfolk.text.yaml_text import load_yaml

    form = {".json": "JSON", ".toml": "TOML"}.get(path.suffix.lower(), usual)
    text = read_text(path, max_bytes=max_bytes)
    try:
        return json.loads(text) if form == "JSON" else (tomllib.loads if form == "TOML" else load_yaml)(text)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        advice = " Put quotes around text that holds a colon." * ("mapping values" in str(error.problem))
        raise UsageError(f"{path}{line}: this is not valid YAML: {error.problem}.{advice}") from None
    except (ValueError, yaml.YAMLError) as error:
        raise UsageError(f"{path} is not valid {form}: {one_line(str(error))}.") from None
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply.") from None


def what_is_wrong(problem: Problem) -> str:
    """For a person. It reads on from the field's name."""
    given, limits = problem["input"], problem.get("ctx", {})
    match problem["type"]:
        case "missing":
            return "is required"
        case "model_type":
            return "should be a set of fields, each with its name"
        case "string_too_short" if not str(given).strip():
            return "is empty; give some text"
        case "string_too_long":
            return f"has {len(given):,} characters, and the limit is {limits['max_length']:,}"
        case "too_short":
            return f"needs at least {limits['min_length']}"
        case "too_long":
            return f"may hold at most {limits['max_length']}"
    shown = repr(given)
    return f"is {shown if len(shown) < _SHOWN else shown[: _SHOWN - 3] + '...'}; {_wanted(problem)}"


def first_problem(problems: Sequence[Problem]) -> str:
    """For a program or a model: the field's path, and pydantic's own words."""
    return f"{'.'.join(map(str, problems[0]['loc'])) or 'the value'}: {problems[0]['msg']}"


def _wanted(problem: Problem) -> str:
    if problem["type"] == "greater_than_equal" and problem["ctx"]["ge"] == 0:
        return "it cannot be negative, so use 0 or more"
    wanted: str = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return wanted[0].lower() + wanted[1:]


def _model_at(model: type["BaseModel"], keys: Sequence[int | str]) -> type["BaseModel"]:
    for key in keys:
        if field := model.model_fields.get(str(key)):
            kinds: list[Any] = [field.annotation, *get_args(field.annotation)]
            model = next((kind for kind in kinds if hasattr(kind, "model_fields")), model)
    return model


def _place(keys: Sequence[int | str], given: Any) -> str:
    """Such as `citizens > Ann > money`. An item of a list goes by its name, if it has one."""
    places = []
    for key in keys:
        if isinstance(key, int):
            given = given[key] if isinstance(given, list) else None
            name = given.get("name") if isinstance(given, dict) else None
            places.append(str(name or f"number {key + 1}")[:_SHOWN])
        elif key != "[key]":
            given = given.get(key) if isinstance(given, dict) else None
            places.append(key[:_SHOWN])
    return " > ".join(places)
