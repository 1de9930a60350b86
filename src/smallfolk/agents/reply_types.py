"""What `returns=` asks of a reply: how to say so, how to enforce it, and how to read it."""

import json
import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from smallfolk.agents.prose import loop_start
from smallfolk.errors import UsageError
from smallfolk.models.grammar import NOTHING, Grammar, one_of, plain_options, to_gbnf
from smallfolk.models.grammar_json import held
from smallfolk.models.protocol import Capabilities, Request
from smallfolk.models.schemas import Schema, as_written, compact, parse_written, resolve, sketch
from smallfolk.text.fields import first_problem
from smallfolk.text.values import parse_number

_NO_VALUE = "No value fits what `returns` asks for: it has no options, or its bounds cross."


@dataclass(frozen=True)
class ReplyType:
    read: Callable[[str], Any]
    """Gives the value of a reply, or raises a ValueError that says what is wrong with it."""
    identity: object
    """What a journal knows it by."""
    hint: str = ""
    """For the prompt, since a model cannot see its grammar."""
    schema: Schema | None = None
    grammar: Grammar | None = None
    """For a model that takes one, in place of the schema."""
    bare: bool = False
    """It is a word or a number, so it can end a sentence that an opening began."""
    skip_optional: bool = False
    probabilities: bool = False

    @property
    def options(self) -> list[str]:
        """If it is a choice, the replies that its grammar allows."""
        return (self.grammar and plain_options(self.grammar)) or []

    def shape(self, request: Request, model: Capabilities) -> Request:
        """The request, as this model needs it to give such a reply."""
        schema, space = self.schema and _as_object(self.schema), self._space(request)
        if not model.steerable:
            request = replace(request, schema=schema, opening="").adding(_json_hint(schema) if schema else "")
            options = (self.schema or {}).get("enum", ())
        elif self.grammar:
            request = replace(request, schema=schema, grammar=space + self.grammar).adding(self.hint)
            options = [space + option for option in self.options]
        else:
            schema, options = held(self.schema or {}, skip_optional=self.skip_optional), ()
            request = replace(request, schema=schema, opening=request.opening + space).adding(self.hint)
        return replace(request, options=tuple(options) if self.probabilities and model.probabilities else ())

    def take(self, reply: str, request: Request, model: Capabilities) -> str:
        """The text to store, or a ValueError. It is without what `shape` put around the value."""
        if not model.steerable and self.schema and not self.bare and not _is_object(self.schema):
            with suppress(ValueError):
                if _is_wrapped(value := _json_in(reply)):
                    self.read(inner := compact(value["value"]))
                    return inner
        self.read(reply := reply.removeprefix(self._space(request)))
        return reply

    def loops(self, reply: str) -> bool:
        return not (self.grammar and self.grammar.bounded) and loop_start(reply) is not None

    def _space(self, request: Request) -> str:
        """A word or a number goes on from the opening's sentence, after a space."""
        return " " if self.bare and re.search(r"[\w:,.?]\Z", request.opening) else ""


def reply_type(returns: object) -> ReplyType:
    if isinstance(returns, ReplyType):
        return returns
    if isinstance(returns, Grammar):
        return _of_grammar(returns)
    try:
        hash(returns)
    except TypeError:
        return _of_type.__wrapped__(returns, "")
    # Literals and unions are equal in any order, and the order matters to a model.
    return _of_type(returns, repr(returns))


def arguments_type(schema: Schema) -> ReplyType:
    """A tool's arguments. Those that it does not require may be left out."""
    schema = {**schema, "type": "object"}
    written = as_written(schema)

    def read(reply: str) -> object:
        if not isinstance(value := _json_in(reply), dict):
            raise ValueError("it is not a JSON object")
        return parse_written(value, written)

    return ReplyType(read, schema, _json_hint(written, skip_optional=True), written, skip_optional=True)


def _of_grammar(grammar: Grammar) -> ReplyType:
    if grammar is NOTHING:
        raise UsageError(_NO_VALUE)
    if options := plain_options(grammar):
        schema, pick = _enum(options), partial(_pick, options={option: option for option in options})
        return ReplyType(pick, _as_object(schema), "", schema, grammar, bare=True)

    def read(reply: str) -> str:
        for candidate in (reply, reply.strip(), reply.strip() + "\n"):
            if grammar.matches(candidate):
                return candidate
        raise ValueError(grammar.misfit(reply.strip()))

    return ReplyType(read, to_gbnf(grammar), grammar=grammar)


class _ZonedSchema(GenerateJsonSchema):
    """Tells a time that needs its zone from one that does not, as plain JSON Schema cannot."""

    def datetime_schema(self, schema: Any) -> dict[str, Any]:
        aware = schema.get("tz_constraint") == "aware"
        return {"type": "string", "format": "zoned-date-time" if aware else "date-time"}


@lru_cache(maxsize=256)
def _of_type(returns: Any, _spelling: str) -> ReplyType:
    try:
        adapter: TypeAdapter[Any] = TypeAdapter(returns)
        identity = _as_object(adapter.json_schema())
        schema = as_written(adapter.json_schema(schema_generator=_ZonedSchema)) or {"title": "any"}
    except PydanticUserError as error:
        raise UsageError(
            f"A model cannot return {returns!r}. Use a pydantic model, Literal, bool, a number or a list."
        ) from error
    top = resolve(schema, schema)
    values = top.get("enum") or ([top["const"]] if "const" in top else [])
    options: dict[str, object] = {str(value): value for value in values}

    def validate(value: object) -> Any:
        try:
            return adapter.validate_json(json.dumps(parse_written(value, schema)))
        except ValidationError as error:
            raise ValueError(first_problem(error.errors())) from None

    def word(grammar: Grammar | None, read: Callable[[str], object], hint: str, sent: Schema) -> ReplyType:
        return ReplyType(lambda reply: validate(read(reply)), identity, hint, sent, grammar, bare=True)

    if top.get("type") == "boolean" and not values:
        pick = partial(_pick, options={"yes": True, "no": False, "true": True, "false": False})
        return word(one_of(["Yes", "No", "yes", "no"]), pick, "Answer yes or no.", _enum(["yes", "no"]))
    if values and len(options) == len(values) and all(options):
        hint = f"Answer with one of: {', '.join(options)}."
        return word(one_of(options), partial(_pick, options=options), hint, _enum(options))
    if top.get("type") in ("integer", "number"):
        if top.get("minimum", -math.inf) > top.get("maximum", math.inf):
            raise UsageError(_NO_VALUE)
        return word(None, _number_in, f"Answer with just a {sketch(top, schema)}.", schema)

    def read(reply: str) -> Any:
        is_plain_text = top.get("type") == "string" and not re.search(r'\A\s*"|{', reply)
        value: Any = reply.strip() if is_plain_text else _json_in(reply)
        try:
            return validate(value)
        except ValueError:
            if _is_wrapped(value) and not _is_object(schema):
                return validate(value["value"])
            raise

    # Told to answer in JSON, a model puts a key inside a string that stands alone.
    alone = f"Answer with just the {sketch(top, schema)}, in double quotes."
    return ReplyType(read, identity, alone if top.get("type") == "string" else _json_hint(schema), schema)


def _enum(options: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(options)}


def _json_hint(schema: Schema, *, skip_optional: bool = False) -> str:
    return f"Answer in JSON: {sketch(schema, schema, skip_optional=skip_optional)}"


def _is_object(schema: Schema) -> bool:
    return resolve(schema, schema).get("type") == "object"


def _is_wrapped(value: Any) -> bool:
    return isinstance(value, dict) and list(value) == ["value"]


def _as_object(schema: Schema) -> Schema:
    """Servers want an object at the root, so any other value goes in one."""
    top = resolve(schema, schema)
    if not _is_object(schema):
        inner = {key: value for key, value in top.items() if key != "$defs"}
        top = {"type": "object", "properties": {"value": inner}, "required": ["value"]}
    return {**top, **({"$defs": schema["$defs"]} if "$defs" in schema else {})}


def _json_in(reply: str) -> Any:
    """The JSON in a reply, which may have talk or a code fence around it."""
    with suppress(ValueError, RecursionError):
        return json.loads(reply)
    start = re.search(r"[{\[]", reply)
    try:
        return json.JSONDecoder().raw_decode(reply, start.start() if start else 0)[0]
    except (ValueError, RecursionError):
        raise ValueError("it is not valid JSON") from None


def _scalar_in(reply: str) -> object:
    value = _json_in(reply)
    return value["value"] if _is_wrapped(value) else value


def _number_in(reply: str) -> object:
    if "{" in reply:
        return _scalar_in(reply)
    number = parse_number(reply.strip().removesuffix("."), decimal=".")
    return int(number) if number == int(number) else float(number)


def _pick(reply: str, options: dict[str, Any]) -> Any:
    if reply not in options and "{" in reply:
        reply = str(_scalar_in(reply))
    loosely = {_loose(word): value for word, value in options.items()}
    for table, key in ((options, reply), (options, reply.strip()), (loosely, _loose(reply))):
        if key in table:
            return table[key]
    raise ValueError(f"it is not one of: {', '.join(options)}")


def _loose(word: str) -> str:
    return word.strip(" \n\"'`*.!").replace("_", " ").casefold()
