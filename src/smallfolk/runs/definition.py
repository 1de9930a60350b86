"""A workflow: a typed async function, with the parameters that every view offers for it."""

import inspect
import sys
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from functools import cached_property, update_wrapper
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, get_type_hints

from pydantic import (
    BaseModel,
    PydanticUserError,
    TypeAdapter,
    ValidationError,
)
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails, from_json, to_json

from smallfolk.errors import UsageError
from smallfolk.runs.signatures import inputs_of
from smallfolk.runs.steps import result_adapter

P = ParamSpec("P")
T = TypeVar("T")


class ArgumentError(UsageError):
    """One argument of a workflow is wrong. A view may name it its own way."""

    def __init__(self, parameter: str, problem: str) -> None:
        super().__init__(f"{parameter} {problem}.")
        self.parameter, self.problem = parameter, problem


class Workflow(Generic[P, T]):
    def __init__(self, function: Callable[P, Awaitable[T]]) -> None:
        self.name = function.__name__
        if not inspect.iscoroutinefunction(function):
            raise UsageError(f"The workflow {self.name} must be an `async def` function.")
        self.function: Callable[P, Awaitable[T]] = function
        self.description = inspect.getdoc(function) or ""
        update_wrapper(self, function)

    async def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run as a part of the workflow that is calling."""
        given = inspect.signature(self.function).bind(*args, **kwargs).arguments
        return await self.start(self.check(given))

    def start(self, values: Mapping[str, Any]) -> Awaitable[T]:
        call: Callable[..., Awaitable[T]] = self.function
        return call(**values)

    @property
    def source(self) -> str:
        """Where another process finds this workflow again."""
        module = sys.modules.get(self.function.__module__)
        spec = getattr(module, "__spec__", None)
        if spec is not None and spec.parent:
            return f"{spec.name}:{self.name}"
        return f"{Path(inspect.getfile(inspect.unwrap(self.function))).absolute()}:{self.name}"

    @property
    def built_in(self) -> bool:
        return self.source.startswith("smallfolk.workflows.")

    @property
    def returns(self) -> object:
        return get_type_hints(self.function).get("return")

    @cached_property
    def result(self) -> TypeAdapter[T]:
        return result_adapter(self.function)

    @cached_property
    def inputs(self) -> type[BaseModel]:
        try:
            return inputs_of(self.function, self.name)
        except PydanticUserError as error:
            raise UsageError(
                f"{self.name} has a parameter that cannot be stored as JSON. "
                "Take plain values, paths, dataclasses or pydantic models."
            ) from error

    @property
    def parameters(self) -> dict[str, FieldInfo]:
        return {str(field.alias): field for field in self.inputs.model_fields.values()}

    def check(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Validate arguments and fill in defaults. Paths become absolute, to hold from any folder."""
        try:
            checked = self.inputs.model_validate(dict(arguments))
        except ValidationError as error:
            first = error.errors()[0]
            raise ArgumentError(str(first["loc"][0]), self._problem(first)) from None
        return {name: _absolute(getattr(checked, f"p_{name}")) for name in self.parameters}

    def storable(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The checked arguments as JSON values."""
        stored = {}
        for name, value in self.check(arguments).items():
            try:
                stored[name] = from_json(to_json(value, by_alias=True))
            except ValueError:
                raise ArgumentError(name, "holds bytes that are not valid text") from None
        return stored

    def _problem(self, error: ErrorDetails) -> str:
        if error["type"] == "missing":
            return "is required"
        if error["type"] == "extra_forbidden":
            return f"is not a parameter of {self.name}, which takes {', '.join(self.parameters) or 'none'}"
        if error["type"] == "string_too_short" and not str(error["input"]).strip():
            return "is empty; give some text"
        shown = repr(error["input"])
        wanted = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        return f"is {shown if len(shown) < 60 else shown[:57] + '...'}; {wanted[0].lower()}{wanted[1:]}"


def _absolute(value: object) -> object:
    if isinstance(value, Path):
        return value.expanduser().absolute()
    if type(value) in (list, tuple) and isinstance(value, list | tuple):
        return type(value)(_absolute(item) for item in value)
    return value


def workflow(function: Callable[P, Coroutine[Any, Any, T]]) -> Workflow[P, T]:
    """Make an async function a workflow. Its signature gives the command's flags and help."""
    return Workflow(function)
