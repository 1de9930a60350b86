"""A workflow: a typed async function, with the parameters that every view offers for it."""

import inspect
import sys
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from functools import cached_property, partial, update_wrapper
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypedDict, TypeVar, Unpack, get_type_hints, overload

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails, from_json, to_json

from smallfolk.errors import ArgumentError, UsageError
from smallfolk.runs.inputs import Input
from smallfolk.runs.signatures import inputs_of
from smallfolk.runs.steps import result_adapter
from smallfolk.text.fields import what_is_wrong

P = ParamSpec("P")
Q = ParamSpec("Q")
T = TypeVar("T")
U = TypeVar("U")
F = TypeVar("F", bound=Callable[..., object])


class Declarations(TypedDict, total=False):
    check: Callable[..., object]
    """Gets the arguments that it names before a run exists, and raises ArgumentError if one is wrong."""
    rated: Callable[[dict[str, Any], Any], dict[str, str] | list[dict[str, str]]]
    """From stored arguments and a stored result, what a user may rate: the whole, or a list of items."""
    unfinished: Callable[[Any], object]
    """From a stopped run, as `load_run` gives it, the result so far; None if there is none."""
    interactive: str
    """The parameter that the command's `--interactive` asks for, again and again."""


class Workflow(Generic[P, T]):
    def __init__(self, function: Callable[P, Awaitable[T]], **declared: Unpack[Declarations]) -> None:
        self.name = function.__name__
        if not inspect.iscoroutinefunction(function):
            raise UsageError(f"The workflow {self.name} must be an `async def` function.")
        if unknown := declared.keys() - Declarations.__optional_keys__:
            raise TypeError(f"workflow() got an unexpected keyword argument {unknown.pop()!r}")
        self.function: Callable[P, Awaitable[T]] = function
        self.description = inspect.getdoc(function) or ""
        self.own_check = declared.get("check")
        self.rated = declared.get("rated")
        self.unfinished = declared.get("unfinished")
        self.interactive = declared.get("interactive")
        self.commands: dict[str, Callable[..., object]] = {}
        self.sequels: dict[str, Workflow[..., Any]] = {}
        self.follows: Workflow[..., Any] | None = None
        """The workflow whose sequel this is."""
        update_wrapper(self, function)

    def command(self, name: str) -> Callable[[F], F]:
        """Make a plain function a subcommand, or a switch if its name starts with `--`."""

        def declare(function: F) -> F:
            self.commands[name] = function
            return function

        return declare

    def sequel(
        self, name: str, **declared: Unpack[Declarations]
    ) -> "Callable[[Callable[Q, Coroutine[Any, Any, U]]], Workflow[Q, U]]":
        """Make a workflow that goes on from a run of this one. It is the subcommand `name`."""

        def declare(function: Callable[Q, Coroutine[Any, Any, U]]) -> Workflow[Q, U]:
            sequel: Workflow[Q, U] = Workflow(function, **declared)
            sequel.follows = self
            self.sequels[name] = sequel
            return sequel

        return declare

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

    def declared(self, parameter: str) -> Input:
        """What the workflow says of a parameter, beyond its type."""
        marks = self.parameters[parameter].metadata
        return next((mark for mark in marks if isinstance(mark, Input)), Input())

    def parameters_of(self, kind: str) -> list[str]:
        return [name for name in self.parameters if self.declared(name).kind == kind]

    @property
    def thread_parameter(self) -> str | None:
        return next((name for name in self.parameters if self.declared(name).thread), None)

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
        if error["type"] == "extra_forbidden":
            return f"is not a parameter of {self.name}, which takes {', '.join(self.parameters) or 'none'}"
        return what_is_wrong(error)


def _absolute(value: object) -> object:
    if isinstance(value, Path):
        return value.expanduser().absolute()
    if type(value) in (list, tuple) and isinstance(value, list | tuple):
        return type(value)(_absolute(item) for item in value)
    return value


@overload
def workflow(function: Callable[P, Coroutine[Any, Any, T]], /) -> Workflow[P, T]: ...
@overload
def workflow(
    **declared: Unpack[Declarations],
) -> Callable[[Callable[P, Coroutine[Any, Any, T]]], Workflow[P, T]]: ...
def workflow(function: Any = None, /, **declared: Unpack[Declarations]) -> Any:
    """Make an async function a workflow. Its signature gives the command's flags and help."""
    return partial(Workflow, **declared) if function is None else Workflow(function, **declared)
