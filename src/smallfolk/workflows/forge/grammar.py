"""The Python that a model may write when it is held to a grammar: calls of real names, and an answer."""

import json
import re
from collections.abc import Mapping, Sequence
from itertools import count, islice
from string import ascii_lowercase

from smallfolk import Agent, Tool
from smallfolk.models.grammar import Grammar, chars, one_of, repeat
from smallfolk.workflows.forge.documents import Research
from smallfolk.workflows.forge.functions import Member

MOST_CALLS = 8
_STRING = '"' + repeat(chars(r'^"\\\x00-\x1f') | "\\n" | '\\"', 1, 300) + '"'
# A model that first names the pieces of work misses fewer of them, and picks better agents.
_COMMENT = repeat("# Asked for: (1)" + repeat(chars(r"^\x00-\x1f"), 1, 400) + "\n", 0, 1)
_REQUEST = re.compile(r'\("(?:[^"\\]|\\.)*", task')


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def plan_grammar(
    members: Mapping[str, Member], variables: Sequence[str], *, may_print: bool, note: str
) -> Grammar:
    """One call a line, and then the answer or a look at the results, which holds them all.

    An agent works on the task or on earlier results, and is told the `note`.
    """
    earlier = [name for name in variables if name not in ("task", "docs")]
    names = (f"{letter}{number or ''}" for number in count() for letter in ascii_lowercase)
    fresh = list(islice((name for name in names if name not in variables), MOST_CALLS))
    noted = f", note={literal(note)})" if note else ")"
    docs = ", docs" if "docs" in variables else ""
    has_research = any(isinstance(member, Research) for member in members.values())

    def arguments(member: Member, results: Sequence[str]) -> list[Grammar]:
        if isinstance(member, Tool):  # It checks them itself, and says what is wrong.
            return [repeat(chars(r"^\n")) + ")"]
        on_task = one_of([_STRING + ", task", "task"])
        if not isinstance(member, Agent):
            return [one_of([_STRING, "task"]) + ")"]
        if member.uses_web and (docs or has_research):  # No word of a file may go to a search engine.
            return [on_task + noted]
        # With documents, an agent works on what research found, and not on what it guesses them to say.
        ways = [] if has_research else [on_task]
        ways += [_STRING + repeat(", " + one_of(results), 1, len(results))] if results else []
        return [way + docs + noted for way in ways]

    def line(made: int) -> Grammar:
        """The call that follows so many others."""
        results = [*earlier, *fresh[:made]]
        calls = [f"{name}(" + way for name, member in members.items() for way in arguments(member, results)]
        return f"{fresh[made]} = await " + one_of(calls) + "\n"

    def ending(made: int) -> Grammar:
        return (
            one_of(["final_answer", "print"] if may_print else ["final_answer"])
            + f"({', '.join(fresh[:made])})"
        )

    rest = ending(MOST_CALLS)
    for made in reversed(range(1, MOST_CALLS)):
        rest = ending(made) | line(made) + rest
    plans = [line(0) + rest]
    if earlier:
        plans.append(
            "final_answer(" + one_of(earlier) + repeat(", " + one_of(earlier), 0, len(earlier)) + ")"
        )
    return _COMMENT + one_of(plans)


def laid_out(plan: str, members: Mapping[str, Member], *, may_pass_whole_task: bool) -> str:
    """The plan with the whole task for a lone agent, and one `gather` for agents that need no result."""
    *lines, ending = plan.strip().split("\n")
    comment = [lines.pop(0)] if plan.startswith("#") else []
    calls = dict(line.split(" = await ", 1) for line in lines)
    if any(isinstance(members[call.partition("(")[0]], Tool) for call in calls.values()):
        return plan  # A tool may act on the world, so the order stands.
    independent = [result for result, call in calls.items() if _REQUEST.match(call, call.index("("))]
    if len(calls) == len(independent) == 1 and may_pass_whole_task:
        return _REQUEST.sub("(task", plan, count=1)
    if len(independent) < 2:
        return plan
    at_once = f"{', '.join(independent)} = await gather({', '.join(calls[result] for result in independent)})"
    later = [f"{result} = await {call}" for result, call in calls.items() if result not in independent]
    return "\n".join([*comment, at_once, *later, ending])
