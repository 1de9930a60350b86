"""Grammars for the subset of Python that a small model writes: calls of the real names, and an answer."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice
from string import ascii_lowercase

from smallfolk.models.grammar import Grammar, chars, one_of, optional, repeat, sequence, text
from smallfolk.models.grammar_json import Schema, number_grammar, resolve
from smallfolk.text.code import visible
from smallfolk.tools.tool import Tool
from smallfolk.workflows.forge.functions import Member, parameters
from smallfolk.workflows.forge.outline import Outline

MOST_LINES = 3
MOST_NESTING = 2
_STRING = '"' + repeat(chars(r'^"\\\x00-\x1f') | "\\n" | '\\"', 1, 300) + '"'


def literal(value: str) -> str:
    return visible(json.dumps(value, ensure_ascii=False))


def outlined(
    plan: Outline, choices: Sequence[Mapping[str, Member]], taken: Sequence[str], note: str = ""
) -> Grammar:
    """One call for each part of the task, to one of that part's `choices`. Each agent is told the `note`."""
    results, notes = list(islice(_unused(taken), len(plan.parts))), [f"note={literal(note)}"] * bool(note)
    stages: list[list[int]] = []
    for number, part in enumerate(plan.parts):
        if part.follows or not stages:
            stages.append([])
        stages[-1].append(number)
    lines, given = [], ["text"] * bool(plan.text)
    for stage in stages:
        calls = []
        for number in stage:
            part = plan.parts[number]
            # One that only happens to come after a chain has no use for the chain's results.
            inputs = given if part.follows else ["text"] * bool(plan.text)
            passed = [literal(part.request), *inputs] if len(plan.parts) > 1 else ["task"]
            calls.append(_call(choices[number], text(", ".join(passed + notes)), inputs))
        given = [results[number] for number in stage]
        lines.append(_line(given, calls))
    return sequence(*lines, f"final_answer({', '.join(results)})")


def free_form(members: Mapping[str, Member], variables: Sequence[str], *, must_end: bool) -> Grammar:
    """A few calls, one after another or two at once, and then the answer or a look at the results."""
    fresh = list(islice(_unused(variables), MOST_LINES))

    def rest(used: int) -> Grammar:
        known = [*variables, *fresh[:used]]
        value = one_of(known)
        call = _call(members, (_STRING | value) + repeat(", " + value, 0, 2), known)
        ways = [_line(fresh[used : used + 1], [call]) + rest(used + 1)] if used < MOST_LINES else []
        if not used:
            ways.append(_line(fresh[:2], [call, call]) + rest(2))
        if results := [name for name in known if name not in ("task", "text")]:
            ending = one_of(["final_answer(", *["print("] * bool(used and not must_end)])
            ways.append(ending + one_of(results) + repeat(", " + one_of(results), 0, len(results) - 1) + ")")
        return one_of(ways)

    return rest(0)


def _unused(taken: Sequence[str]) -> Iterator[str]:
    names = (f"{letter}{round or ''}" for round in count() for letter in ascii_lowercase)
    return (name for name in names if name not in taken)


def _line(results: Sequence[str], calls: Sequence[Grammar]) -> Grammar:
    if len(calls) == 1:
        return f"{results[0]} = await " + calls[0] + "\n"
    listed = sequence(calls[0], *(", " + call for call in calls[1:]))
    return f"{', '.join(results)} = await gather(" + listed + ")\n"


def _call(members: Mapping[str, Member], for_agents: Grammar, variables: Sequence[str]) -> Grammar:
    agents = one_of(name for name, member in members.items() if not isinstance(member, Tool))
    tools = (
        f"{name}(" + _arguments(member, variables) + ")"
        for name, member in members.items()
        if isinstance(member, Tool)
    )
    return one_of([agents + "(" + for_agents + ")", *tools])


def _arguments(tool: Tool, variables: Sequence[str]) -> Grammar:
    root = tool.schema
    given = {
        key: f"{name}=" + one_of([_value(root["properties"][key], root, 0), *variables])
        for name, key in parameters(tool).items()
    }
    return _listed(given, root.get("required", ()))


def _listed(items: Mapping[str, Grammar], required: Sequence[str]) -> Grammar:
    needed = [item for key, item in items.items() if key in required]
    others = [item for key, item in items.items() if key not in required]
    if needed:
        return sequence(needed[0], *(", " + i for i in needed[1:]), *(optional(", " + i) for i in others))
    tails = [optional(", " + item) for item in others]
    return optional(one_of(sequence(item, *tails[at + 1 :]) for at, item in enumerate(others)))


def _value(node: object, root: Schema, depth: int) -> Grammar:
    """A Python literal of a JSON Schema's type. The server checks the rest, and says what is wrong."""
    try:
        node = resolve(node, root) if isinstance(node, dict) else {}
    except (KeyError, TypeError):
        node = {}
    if not isinstance(node, dict) or depth > MOST_NESTING + 1:
        return _STRING
    if values := node.get("enum") or ([node["const"]] if "const" in node else []):
        return one_of(literal(value) if isinstance(value, str) else repr(value) for value in values)
    if ways := node.get("anyOf") or node.get("oneOf") or node.get("allOf"):
        return one_of(_value(way, root, depth + 1) for way in ways)
    match node.get("type"):
        case [*kinds] if kinds:
            return one_of(_value({**node, "type": kind}, root, depth) for kind in kinds)
        case "integer" | "number":
            return number_grammar(node)
        case "boolean":
            return one_of(["True", "False"])
        case "null":
            return text("None")
        case "array":
            item = _value(node.get("items"), root, depth + 1)
            return "[" + optional(item + repeat(", " + item, 0, 9)) + "]"
        case "object" if fields := node.get("properties"):
            given = {
                key: f"{literal(key)}: " + _value(field, root, depth + 1) for key, field in fields.items()
            }
            return "{" + _listed(given, node.get("required", ())) + "}"
        case "object":
            return "{" + optional(_STRING + ": " + _STRING) + "}"
    return _STRING
