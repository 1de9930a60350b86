"""Flags and help for a workflow's command, made from its signature."""

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Optional

from cyclopts import Parameter, Token
from pydantic.fields import FieldInfo

RESERVED = ("model", "json", "output", "rng_seed", "help")
_NAMED = inspect.Parameter.KEYWORD_ONLY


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
