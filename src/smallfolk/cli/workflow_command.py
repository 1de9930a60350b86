"""A workflow's command: flags and help made from its signature."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Optional

from cyclopts import Parameter, Token
from pydantic.fields import FieldInfo

from smallfolk.cli.watching import RunFlags
from smallfolk.errors import UsageError
from smallfolk.runs import Workflow

RESERVED = ("model", "json", "output", "rng_seed", "help")
Action = Callable[[dict[str, Any], RunFlags, int | None], object]
"""What a command does with the arguments that were given, the shared flags and the random seed."""

_Seed = Annotated[
    int | None, Parameter(name="--rng-seed", group="For every run", help="Repeats the run's random choices.")
]
_NAMED = inspect.Parameter.KEYWORD_ONLY


def workflow_command(
    workflow: Workflow[..., Any], action: Action, switches: Mapping[str, str]
) -> Callable[..., None]:
    """A function for cyclopts with the workflow's flags, and these on-off `switches` with their help.

    A switch may do without the required parameters, so with any, it is the run that asks for those.
    """
    if clash := next((name for name in workflow.parameters if name in RESERVED), None):
        raise UsageError(f"{workflow.name} has a parameter `{clash}`, a flag that every run has. Rename it.")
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
        action(given, flags, seed)

    return with_signature(command, signature, workflow.description)


def with_signature(
    command: Callable[..., None], signature: inspect.Signature, text: str
) -> Callable[..., None]:
    """Make cyclopts see these parameters and this help on a function that takes anything."""
    vars(command)["__signature__"] = signature
    command.__annotations__ = {name: parameter.annotation for name, parameter in signature.parameters.items()}
    command.__doc__ = text
    return command


def flag_for(name: str, field: FieldInfo, optional: bool) -> inspect.Parameter:
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    settings = Parameter(
        help=field.description,
        negative=None if default is True else (),
        show_default=default not in (None, "", [], ()) and default is not False,
        # cyclopts would round 2.5.
        converter=_whole_number if field.annotation in (int, int | None) else None,
    )
    annotation: Any = Annotated[Optional[field.annotation] if optional else field.annotation, settings]  # noqa: UP045
    if not field.is_required():
        return inspect.Parameter(name, _NAMED, default=default, annotation=annotation)
    unset = None if optional else inspect.Parameter.empty
    return inspect.Parameter(
        name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=unset, annotation=annotation
    )


def _whole_number(_type: object, tokens: Sequence[Token]) -> int:
    try:
        return int(tokens[0].value)
    except ValueError:
        raise ValueError("Use a whole number.") from None
