"""Holding a reply to a JSON Schema. llguidance or a llama-server makes the grammar of it."""

import json
import math
import random
import re

from smallfolk.models.schemas import Schema, resolve, rewrite, written_format

MAX_COUNT = 500
"""llama.cpp spells counted repeats out, and refuses long ones. Past this, only validation holds a limit."""
STEP = 1e-6
"""The finest that a number is written. Else a third would be 0.333... until the window is full."""
_COUNTS = ("minItems", "maxItems", "minLength", "maxLength")
_KEYWORDS = {
    *("type", "enum", "const", "anyOf", "allOf", "$ref", "$defs", "definitions", "title", "description"),
    *("properties", "required", "additionalProperties", "items", "prefixItems", "pattern", *_COUNTS),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
_URI = r'^[a-z][a-z0-9+]{1,20}://[^ \n"\\]+$'
_FORMATS = {
    "uuid4": {"pattern": "^H{8}-H{4}-4H{3}-[89abAB]H{3}-H{12}$".replace("H", "[0-9a-fA-F]")},
    "uri": {"pattern": _URI},
    **{name: {"format": name} for name in ("uuid", "email", "ipv4")},
}
# Models learnt JSON with spaces, and lists with an item a line. Denied those, they write "" and [].
_SPACING = {"whitespace_pattern": r"( |\n {0,8})"}


def held(schema: Schema, *, skip_optional: bool = False) -> Schema:
    """The part of a schema that a grammar can hold. Validation sees to the rest.

    Every field is written, unless `skip_optional` lets those that are not required be left out.
    """

    def change(node: Schema) -> Schema:
        kept = {key: value for key, value in node.items() if key in _KEYWORDS}
        kept = {key: value for key, value in kept.items() if key not in _COUNTS or value < MAX_COUNT}
        if "oneOf" in node:
            kept["anyOf"] = node["oneOf"]
        if "properties" in node:
            required = node.get("required", ()) if skip_optional else node["properties"]
            kept["required"] = [key for key in node["properties"] if key in required]
            kept["additionalProperties"] = False
        elif keys := resolve(node.get("propertyNames", {}), schema).get("enum"):
            kept["properties"] = dict.fromkeys(map(str, keys), node.get("additionalProperties", {}))
            kept["additionalProperties"] = False
        # One character more, so that a longer text fails validation. Else it would be closed as if whole.
        if "maxLength" in kept and kept["maxLength"] != kept.get("minLength"):
            kept["maxLength"] += 1
        if written := written_format(node):
            return kept | {"pattern": written.pattern}
        return _FORMATS.get(node.get("format", ""), {}) | kept

    return rewrite(schema, change)


def for_llguidance(schema: Schema, lead: str = "") -> str:
    """The grammar of some `lead` text, and then a value of a `held` schema."""
    from llguidance import LLMatcher

    def change(node: Schema) -> Schema:
        if "pattern" in node and LLMatcher.validate_grammar(LLMatcher.grammar_from_json_schema(node)):
            del node["pattern"]  # It looks ahead or back.
        if node.get("type") != "number":
            return node
        if "exclusiveMinimum" in node:  # Up to a bound such as 0.5, llguidance would let 0 itself pass.
            node.setdefault("minimum", round(node["exclusiveMinimum"] + STEP, 6))
        return {"multipleOf": STEP} | node

    compiled = json.dumps(rewrite(schema, change) | {"x-guidance": _SPACING})
    return f"start: {json.dumps(lead) if lead else ''} value\nvalue: %json {compiled}"


def for_llama_server(schema: Schema) -> Schema:
    """A `held` schema as llama.cpp can hold it. It knows few escapes, and bounds only on whole numbers."""

    def digits(found: re.Match[str]) -> str:
        return "[0-9]" if found[0] == r"\d" else found[0].replace(r"\d", "0-9")

    def change(node: Schema) -> Schema:
        if node.get("type") in ("number", "integer") and (values := _few_numbers(node)):
            return {"enum": values}
        pattern = re.sub(r"\[.*?\]|\\d", digits, node.pop("pattern", ""))
        is_plain = re.fullmatch(r"\^(?:[^\\^$]|(?<=\[)\^|\\[\\n.])*\$", pattern) and "(?" not in pattern
        return node | {"pattern": pattern} if is_plain else node

    return rewrite(schema, change)


def _few_numbers(node: Schema) -> list[float]:
    """A narrow range, such as a score's, as its values to two places. Empty if there are too many."""
    low = node["minimum"] if "minimum" in node else node.get("exclusiveMinimum", -math.inf)
    high = node["maximum"] if "maximum" in node else node.get("exclusiveMaximum", math.inf)
    step = node.get("multipleOf", 0.01 if node["type"] == "number" else 0)
    if not step or not 0.5 <= high - low <= 1000 * step:
        return []
    values = (round(count * step, 6) for count in range(math.floor(low / step), math.ceil(high / step) + 1))
    barred = (node.get("exclusiveMinimum"), node.get("exclusiveMaximum"))
    return [value for value in values if low <= value <= high and value not in barred]


def sample_json(schema: Schema, chance: random.Random) -> str:
    """A random value of a schema, written a byte at a time."""
    from llguidance import LLMatcher, LLTokenizer

    def meaningful(node: Schema) -> Schema:
        if written := written_format(node):
            return {"const": written.example}
        return {"const": "https://example.org/"} if node.get("pattern") == _URI else node

    matcher = LLMatcher(LLTokenizer("byte"), for_llguidance(rewrite(held(schema), meaningful)), log_level=0)
    written = bytearray()
    while len(written) < 5000 and not matcher.is_stopped():
        if matcher.is_accepting() and chance.random() < 0.5:
            break
        allowed = bytes(byte for byte, bias in enumerate(matcher.compute_logit_bias()[:255]) if bias)
        if ord('"') not in allowed and chance.random() < 0.2:  # A pattern may be waiting for any character.
            liked = bytes(range(33, 127))
        elif set(b"z ~") <= set(allowed):
            liked = b'"abcd' if ord('"') in allowed else b"1"
        else:
            liked = b'"]}' if len(written) > 200 else b'"]}[{,:.tfn123'
        byte = chance.choice([byte for byte in liked if byte in allowed] or allowed.lstrip() or allowed)
        matcher.consume_token(byte)
        written.append(byte)
    return written.decode()
