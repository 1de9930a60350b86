import enum
import json
import random
import re
from typing import Annotated, Any, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from llguidance import LLMatcher, LLTokenizer
from pydantic import UUID4, BaseModel, Field, HttpUrl, TypeAdapter

from smallfolk.models.grammar import chars, one_of, repeat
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


def test_a_llama_server_gets_a_score_as_a_choice_of_its_values():
    values = for_llama_server(schema_of(Annotated[float, Field(gt=0, le=1)]))["enum"]
    assert (values[0], values[-1], len(values)) == (0.01, 1, 100)
    assert for_llama_server(schema_of(Annotated[int, Field(ge=7, le=21, multiple_of=5)])) == {
        "enum": [10, 15, 20]
    }
    assert "enum" not in for_llama_server(schema_of(Annotated[float, Field(ge=0, le=5000)]))


PARTS = st.recursive(
    st.sampled_from([(one_of(["a"]), "a"), (one_of(["ab", ""]), "(ab|)"), (chars("ab"), "[ab]")]),
    lambda part: st.one_of(
        st.builds(lambda x, y: (x[0] + y[0], x[1] + y[1]), part, part),
        st.builds(lambda x, y: (x[0] | y[0], f"({x[1]}|{y[1]})"), part, part),
        st.builds(lambda x, n: (repeat(x[0], n, n + 2), f"({x[1]}){{{n},{n + 2}}}"), part, st.integers(0, 2)),
        st.builds(lambda x: (repeat(x[0]), f"({x[1]})*"), part),
    ),
    max_leaves=4,
)


@given(PARTS, st.text("ab", max_size=5))
def test_a_grammar_matches_what_the_same_regular_expression_does(part, text):
    grammar, pattern = part
    assert grammar.matches(text) == bool(re.fullmatch(pattern, text))


def test_a_text_that_does_not_fit_is_told_where_and_why():
    grammar = repeat(chars("0-9"), 1, 2) + one_of([" + ", " - "]) + chars("0-9")
    assert grammar.misfit("12 * 3") == 'after "12" it needs " + " or " - "'
    assert grammar.misfit("1 + 34") == 'after "1 + 3" it needs its end'
