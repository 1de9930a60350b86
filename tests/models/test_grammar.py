import enum
import json
import random
from typing import Annotated, Any, Literal

import pytest
from llguidance import LLMatcher, LLTokenizer
from pydantic import UUID4, BaseModel, Field, HttpUrl, TypeAdapter

from smallfolk.models.grammar_json import for_llama_server, for_llguidance, held, sample_json


def fits(schema, text):
    """Whether the engine lets a model write this text."""
    matcher = LLMatcher(LLTokenizer("byte"), for_llguidance(schema), log_level=0)
    assert not matcher.is_error(), matcher.get_error()
    return matcher.consume_tokens(list(text.encode())) and matcher.is_accepting()


def schema_of(kind):
    return held(TypeAdapter(kind).json_schema())


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Node(BaseModel):
    label: Annotated[str, Field(min_length=2)]
    colour: Colour | None = None
    weight: Annotated[float, Field(gt=0, le=0.5)]
    children: list["Node"]


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]
    pattern: bool = False


TYPES = [
    Node,
    list[Literal["a", 'quo"te', 3]],
    Annotated[list[Annotated[int, Field(ge=-3, lt=120)]], Field(min_length=2, max_length=4)],
    Annotated[int, Field(ge=7, le=90, multiple_of=5)],
    tuple[bool, str],
    dict[str, int],
    dict[str, Any],
    Annotated[str, Field(pattern=r'^(ab|"\d{2,3})[^a-c\s]\\?\w+\.$')],
    Annotated[str, Field(pattern=r"^x|\d{5}")],
    UUID4,
    HttpUrl,
    dict[Colour, bool],
    set[int],
    Annotated[Cat | Dog, Field(discriminator="kind")],
]


@pytest.mark.parametrize("kind", TYPES, ids=str)
def test_whatever_the_grammar_allows_is_valid(kind):
    chance = random.Random(1)
    for _ in range(12):
        TypeAdapter(kind).validate_json(sample_json(schema_of(kind), chance))


def test_a_number_keeps_its_bounds_and_has_an_end():
    share = schema_of(Annotated[float, Field(gt=0, le=0.5)])
    assert [text for text in ("0", "0.25", "0.5", "0.51", "0.3333333") if fits(share, text)] == [
        "0.25",
        "0.5",
    ]


def test_json_may_be_spaced_as_models_write_it_but_not_without_end():
    schema = schema_of(dict[str, list[int]])
    for spacing in ({"separators": (",", ":")}, {}, {"indent": 2}):
        assert fits(schema, json.dumps({"a": [1, 2], "b": []}, **spacing))
    assert not fits(schema, '{"a": [\n\n1]}')


def test_a_pattern_that_no_grammar_holds_is_left_to_validation():
    assert fits(held({"type": "string", "pattern": r"^(?=a)\w+$"}), '"abc"')


@pytest.mark.parametrize(
    ("pattern", "sent"),
    [(r"^[^a\d]-\d{4}$", "^[^a0-9]-[0-9]{4}$"), (r"^\w+$", None), ("abc", None), ("^a$|^b$", None)],
)
def test_a_llama_server_gets_only_patterns_that_it_takes(pattern, sent):
    assert for_llama_server({"type": "string", "pattern": pattern}).get("pattern") == sent
