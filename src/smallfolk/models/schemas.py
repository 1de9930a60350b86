"""JSON Schemas as a model meets them: in a few words for the prompt, and with dates left as written."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from smallfolk.text.values import DURATION_UNITS, parse_date, parse_datetime, parse_duration, parse_time

Schema = dict[str, Any]
MAX_SKETCH_DEPTH = 6


@dataclass(frozen=True)
class WrittenFormat:
    """A value that a model copies in its own words, since it garbles one that it has to convert."""

    title: str
    example: str
    parse: Callable[[str], object]
    """Gives the value as JSON has it."""
    pattern: str = r'^[^"\\\n0-9{<_]{0,30}[0-9][^"\\\n]{0,50}$'
    """By default, any words with a digit, which a placeholder such as "{date}" has not."""


def _seconds(text: str) -> object:
    with suppress(ValueError):
        return f"PT{parse_duration(text).total_seconds():f}S"
    return text  # It may be in ISO 8601 already.


def _moment(text: str) -> str:
    return parse_datetime(text).isoformat()


_SPAN = f"[0-9]{{1,6}}([.][0-9]{{1,3}})? ({'|'.join(DURATION_UNITS)})s?"
_SPANS = f"^{_SPAN}((, | and | ){_SPAN}){{0,4}}$"
_FORMATS = {
    "date": WrittenFormat("date as it is written", "14 January 2027", lambda text: str(parse_date(text))),
    "time": WrittenFormat("time as it is written", "2:30 pm", lambda text: parse_time(text).isoformat()),
    "date-time": WrittenFormat("date and time as they are written", "14 January 2027 14:30", _moment),
    "zoned-date-time": WrittenFormat("date, time and time zone", "14 January 2027 14:30 UTC", _moment),
    "duration": WrittenFormat(
        "duration in weeks, days, hours, minutes or seconds", "90 minutes", _seconds, _SPANS
    ),
}
_BY_TITLE = {written.title: written for written in _FORMATS.values()}


def rewrite(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """A copy in which each schema, from the innermost out, has gone through `change`."""

    def inner(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(inner, part))
        return rewrite(part, change) if isinstance(part, dict) else part

    copy = dict(schema)
    for key in schema.keys() & {"properties", "$defs", "definitions"}:
        copy[key] = {name: inner(part) for name, part in schema[key].items()}
    for key in schema.keys() & {"items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"}:
        copy[key] = inner(schema[key])
    return change(copy)


def as_written(schema: Schema) -> Schema:
    """A schema whose dates and times are plain strings, so that no server holds them to ISO 8601."""

    def change(node: Schema) -> Schema:
        if node.get("type") == "string" and node.get("format") in _FORMATS:
            node["title"] = _FORMATS[node.pop("format")].title
        return node

    return rewrite(schema, change)


def written_format(node: Schema) -> WrittenFormat | None:
    return _BY_TITLE.get(node.get("title", ""))


def parse_written(value: Any, schema: Schema) -> Any:
    """A value that fits `as_written(...)`, with its dates and times in ISO 8601."""

    def parse(value: Any, nodes: list[Any]) -> Any:
        ways = [way for node in nodes for way in _alternatives(node, schema)]
        if isinstance(value, dict):
            return {key: parse(item, [_field(way, key) for way in ways]) for key, item in value.items()}
        if isinstance(value, list):
            return [parse(item, [_item(way, at) for way in ways]) for at, item in enumerate(value)]
        if not isinstance(value, str):
            return value
        formats = [written_format(way) for way in ways if way.get("type") == "string"]
        problem = None
        for written in filter(None, formats):
            try:
                return value if None in formats else written.parse(value)  # Plain text would do too.
            except ValueError as error:
                problem = problem or error
        if problem:
            raise problem
        return value

    return parse(value, [schema])


def _alternatives(node: object, root: Schema) -> Iterator[Schema]:
    if isinstance(node, dict):
        found = resolve(node, root)
        yield found
        for option in found.get("anyOf") or found.get("oneOf") or ():
            yield from _alternatives(option, root)


def _field(node: Schema, key: str) -> object:
    return node.get("properties", {}).get(key, node.get("additionalProperties"))


def _item(node: Schema, index: int) -> object:
    first = node.get("prefixItems", [])
    return first[index] if index < len(first) else node.get("items")


def resolve(node: Schema, root: Schema) -> Schema:
    """The schema that a `$ref` points to, or the node itself."""
    if "$ref" not in node:
        return node
    target = root
    for key in node["$ref"].split("/")[1:]:
        target = target[key]
    return target


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def sketch(node: Schema | bool, root: Schema, depth: int = 0, *, skip_optional: bool = False) -> str:
    """What a schema wants, such as `{"reason": text, "score": whole number from 1 to 5}`."""

    def inner(part: Schema | bool) -> str:
        return sketch(part, root, depth + 1, skip_optional=skip_optional)

    if not isinstance(node, dict) or depth > MAX_SKETCH_DEPTH:
        return "..."
    node = resolve(node, root)
    if "const" in node or "enum" in node:
        return " or ".join(compact(value) for value in node.get("enum") or [node["const"]])
    if options := node.get("anyOf") or node.get("oneOf"):
        return " or ".join(map(inner, options))
    match node.get("type"):
        case "integer" | "number":
            return _sketch_number(node)
        case "string":
            return _sketch_string(node)
        case "array" if "prefixItems" in node:
            return f"[{', '.join(map(inner, node['prefixItems']))}]"
        case "array":
            item = inner(node.get("items", True))
            return "list of strings" if item == "text" else f"[{item}, ...]"
        case "object":
            fields = []
            for key, value in node.get("properties", {}).items():
                notes = [value["description"]] if isinstance(value, dict) and "description" in value else []
                if skip_optional and key not in node.get("required", ()):
                    notes.append("leave it out unless the task gives it")
                fields.append(f'"{key}": {inner(value)}' + (f" ({'; '.join(notes)})" if notes else ""))
            return f"{{{', '.join(fields) or '...'}}}"
        case str(kind):
            return "true or false" if kind == "boolean" else kind
    return "any value"


def _sketch_number(node: Schema) -> str:
    words = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "to", "exclusiveMaximum": "below"}
    bounds = "".join(f" {word} {node[key]}" for key, word in words.items() if key in node)
    return ("whole number" if node["type"] == "integer" else "number") + bounds


def _sketch_string(node: Schema) -> str:
    if written := written_format(node):
        return written.title
    if "pattern" in node:
        return f"text that matches {node['pattern']}"
    if "format" in node:
        return "URL" if node["format"] == "uri" else str(node["format"])
    return f"text of up to {node['maxLength']} characters" if "maxLength" in node else "text"
