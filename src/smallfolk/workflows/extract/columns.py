"""The columns of the table: what a user asks for with `NAME (TYPE): what it is`, or with a pydantic model."""

import re
from dataclasses import dataclass
from typing import Any, Literal, get_args

from pydantic import BaseModel

from smallfolk import ArgumentError

Kind = Literal["text", "number", "date", "list", "yes/no", "choice"]
_KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind) if kind != "choice"}
_JSON_TYPES = {
    "string": "text",
    "number": "number",
    "integer": "number",
    "boolean": "yes/no",
    "array": "list",
}
_FIELD = re.compile(r"(?P<name>[^():]+)(?:\((?P<type>[^()]*)\))?\s*(?::(?P<description>.*))?", re.DOTALL)
SOURCE = "source"
"""The name of the first column, which no field may take."""


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    description: str
    wanted: str
    """What a model is to look for."""
    options: tuple[str, ...] = ()
    unit: str = ""


def read_columns(field: list[str]) -> list[Column]:
    if not field:
        raise ArgumentError("field", 'is needed at least once, as in "total (number): the amount paid"')
    columns = [_column(text) for text in field]
    names = [SOURCE, *(column.name.casefold() for column in columns)]
    if taken := next((name for name in names if names.count(name) > 1), None):
        raise ArgumentError("field", f'cannot be named "{taken}", since another column has that name')
    return columns


def _column(text: str) -> Column:
    found = _FIELD.fullmatch(text.strip())
    if not found:
        raise ArgumentError("field", f'is "{text}"; write it as NAME (TYPE): what it is')
    name, description = found["name"].strip(), (found["description"] or "").strip().rstrip(".")
    wanted = (f"{description} ({name})" if description else f"the {name}").replace("_", " ")
    kind = (found["type"] or "text").strip()
    if kind.lower() in _KINDS:
        return Column(name, _KINDS[kind.lower()], description, wanted)
    options = tuple(dict.fromkeys(filter(None, map(str.strip, kind.split("|")))))
    if len(options) < 2:
        raise ArgumentError(
            "field",
            f'has the type "{kind}"; use text, number, date, list, yes/no, or choices such as red|green',
        )
    return Column(name, "choice", description, wanted, options)


def fields_of(given: object) -> object:
    """A pydantic model as a list of fields. Anything else is left to be validated."""
    if not (isinstance(given, type) and issubclass(given, BaseModel)):
        return given
    schema = given.model_json_schema()
    return [
        f"{name} ({_type_of(name, inner, schema)}): {inner.get('description', '')}"
        for name, inner in schema["properties"].items()
    ]


def _type_of(name: str, inner: dict[str, Any], schema: dict[str, Any]) -> str:
    inner = next(each for each in inner.get("anyOf", [inner]) if each.get("type") != "null")
    if "$ref" in inner:
        inner = schema["$defs"][inner["$ref"].rpartition("/")[2]]
    if "enum" in inner:
        return "|".join(map(str, inner["enum"]))
    if inner.get("format") in ("date", "date-time"):
        return "date"
    if inner.get("type") not in _JSON_TYPES:
        raise ValueError(f"its field {name} must be a str, number, date, list, bool, Literal or enum")
    return _JSON_TYPES[inner["type"]]
