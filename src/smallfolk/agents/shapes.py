"""What `returns=` asks of a reply: how to say so, how to enforce it, and how to read it."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from smallfolk.errors import UsageError
from smallfolk.models.grammar import NOTHING, Grammar, one_of, plain_options, to_gbnf
from smallfolk.models.grammar_json import Schema, json_grammar, number_grammar, resolve, sketch


@dataclass(frozen=True)
class Shape:
    grammar: Grammar
    read: Callable[[str], Any]
    """Gives the value of a reply, or raises a ValueError that says what is wrong with it."""
    hint: str = ""
    """For the prompt, since a model cannot see its grammar."""
    schema: Schema | None = None
    """For servers that take no grammar. Its root is an object."""
    schema_hint: str = ""
    bare: bool = False
    """It is a word or a number, so it can end a sentence that an opening began."""

    @property
    def identity(self) -> object:
        return self.schema or to_gbnf(self.grammar)


def shape_of(returns: object) -> Shape:
    if isinstance(returns, Grammar):
        shape = _grammar_shape(returns)
    else:
        try:
            hash(returns)
        except TypeError:
            shape = _type_shape.__wrapped__(returns, "")
        else:
            # Literals and unions are equal in any order, and the order matters to a model.
            shape = _type_shape(returns, repr(returns))
    if shape.grammar is NOTHING:
        raise UsageError("No value fits what `returns` asks for: it has no options, or its bounds cross.")
    return shape


def _grammar_shape(grammar: Grammar) -> Shape:
    if options := plain_options(grammar):
        schema, hint = _as_object({"type": "string", "enum": options})
        return Shape(
            grammar, lambda reply: _pick(reply, {o: o for o in options}), "", schema, hint, bare=True
        )

    def read(reply: str) -> str:
        for candidate in (reply, reply.strip(), reply.strip() + "\n"):
            if grammar.matches(candidate):
                return candidate
        raise ValueError("it is not in the form that was asked for")

    return Shape(grammar, read)


@lru_cache(maxsize=256)
def _type_shape(returns: Any, _spelling: str) -> Shape:
    try:
        adapter: TypeAdapter[Any] = TypeAdapter(returns)
        schema = adapter.json_schema()
    except PydanticUserError as error:
        raise UsageError(
            f"A model cannot return {returns!r}. Use a pydantic model, Literal, bool, a number or a list."
        ) from error
    top = resolve(schema, schema)
    as_object, schema_hint = _as_object(schema)
    values = top.get("enum") or ([top["const"]] if "const" in top else [])

    def validate(value: object) -> Any:
        try:
            return adapter.validate_json(json.dumps(value))
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{'.'.join(map(str, first['loc'])) or 'the value'}: {first['msg']}") from None

    words: dict[str, object] = {str(value): value for value in values}
    if top.get("type") == "boolean" and not values:
        truth = {"yes": True, "no": False, "true": True, "false": False}
        grammar, hint = one_of(["Yes", "No", "yes", "no"]), "Answer yes or no."
        return Shape(grammar, lambda reply: _pick(reply, truth), hint, as_object, schema_hint, bare=True)
    if values and len(words) == len(values) and all(words):
        hint = f"Answer with one of: {', '.join(words)}."
        return Shape(
            one_of(words), lambda reply: validate(_pick(reply, words)), hint, as_object, schema_hint, True
        )
    if top.get("type") in ("integer", "number"):
        hint = f"Answer with just a {sketch(top, schema)}."
        return Shape(
            number_grammar(top), lambda reply: validate(_value(reply)), hint, as_object, schema_hint, True
        )
    return Shape(
        json_grammar(schema),
        lambda reply: validate(_value(reply, unwrap=top.get("type") != "object")),
        f"Answer in JSON: {sketch(schema, schema)}",
        as_object,
        schema_hint,
    )


def _as_object(schema: Schema) -> tuple[Schema, str]:
    """Servers want an object at the root, so any other value goes in one."""
    top = resolve(schema, schema)
    if top.get("type") != "object":
        inner = {key: value for key, value in top.items() if key != "$defs"}
        top = {"type": "object", "properties": {"value": inner}, "required": ["value"]}
    whole = {**top, **({"$defs": schema["$defs"]} if "$defs" in schema else {})}
    return whole, f"Answer in JSON: {sketch(whole, whole)}"


def _value(reply: str, *, unwrap: bool = True) -> object:
    """The JSON in a reply, which may have talk or a code fence around it."""
    try:
        value = json.loads(reply)
    except (ValueError, RecursionError):
        start = re.search(r"[{\[]", reply)
        try:
            value, _ = json.JSONDecoder().raw_decode(reply, start.start() if start else 0)
        except (ValueError, RecursionError):
            raise ValueError("it is not valid JSON") from None
    return value["value"] if unwrap and isinstance(value, dict) and list(value) == ["value"] else value


def _pick(reply: str, options: dict[str, Any]) -> Any:
    if reply not in options and "{" in reply:
        reply = str(_value(reply))
    loosely = {_loose(word): value for word, value in options.items()}
    for table, key in ((options, reply), (options, reply.strip()), (loosely, _loose(reply))):
        if key in table:
            return table[key]
    raise ValueError(f"it is not one of: {', '.join(options)}")


def _loose(word: str) -> str:
    return word.strip(" \n\"'`*.!").replace("_", " ").casefold()
