"""One action: code that is shown, and that runs only as it was shown."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from pydantic import BaseModel

from smallfolk import Agent, ask_person, attempt, emit, keyed, step
from smallfolk.tools.sandbox import run_code, visible
from smallfolk.workflows.forge.documents import Research
from smallfolk.workflows.forge.functions import Calls, Member
from smallfolk.workflows.research import Claim

CHOICES = ("approve", "deny", "edit", "quit")
MOST_SHOWN = 4000
"""The characters of an action's output that its event holds."""


class Action(BaseModel):
    code: str
    approved: bool
    output: str
    """What it printed, then its answer or its error; or why it did not run."""
    error: str | None = None
    edited: bool = False
    reason: str = ""
    """Why the person denied it."""

    @property
    def worked(self) -> bool:
        return self.approved and self.error is None


class Acted(BaseModel):
    action: Action
    answer: str | None = None
    variables: dict[str, str] = {}
    quit: bool = False
    cited: list[Claim] = []


async def act(
    proposed: str,
    task: str,
    members: Mapping[str, Member],
    variables: Mapping[str, str],
    *,
    auto_approve: bool,
) -> Acted:
    """Have code approved, and run it."""

    @step
    async def action(code: str) -> Acted:
        edited, cut_off, once = False, False, None
        calls = Calls(task, any(isinstance(member, Research) for member in members.values()))

        def function(name: str, positional: list[Any], named: dict[str, Any]) -> Any:
            assert once is not None
            return once((name, positional, named), calls.call(members[name], positional, named))

        while True:
            if auto_approve:
                await emit("code", code, agent="coordinator")
            else:
                answer = await ask_person(
                    _question(code, members, cut_off), agent="coordinator", choices=CHOICES, code=code
                )
                if answer.choice == "edit":
                    changed = visible(answer.text).strip("\n")
                    if changed.strip() and changed != code:
                        code, edited, once = changed, True, None
                    continue
                if answer.choice != "approve":
                    return _refused(code, answer.choice, answer.text.strip(), edited, cut_off)
            # The calls take their place in the journal after the approval and before the start. So a fork
            # at one of them keeps the approval, and does not look cut off. All tries of one code share
            # the place, so that no finished call is made again.
            once = once or keyed()
            # Only those that the question could warn of.
            functions = {name: partial(function, name) for name in _named_in(code, members)}
            if acted := await attempt(partial(_run, code, functions, variables, edited)):
                return acted.model_copy(update={"cited": calls.cited})
            cut_off = True

    return await action(visible(proposed))


def _named_in(code: str, members: Mapping[str, Member]) -> dict[str, Member]:
    names = set(re.findall(r"\w+", code))
    return {name: member for name, member in members.items() if name in names}


def _question(code: str, members: Mapping[str, Member], cut_off: bool) -> str:
    lines = []
    if cut_off:
        lines.append("This action was cut off midway. Unless you edit it, no finished call is made again.")
    for name, member in _named_in(code, members).items():
        if isinstance(member, Agent) and member.uses_web:
            lines.append(f"{name} uses the web, so words from what it is given leave this device.")
        if isinstance(member, Agent) and member.model:
            lines.append(f"{name} runs on {member.model}.")
    return "\n".join([*lines, "Run this?"])


def _refused(code: str, choice: str, reason: str, edited: bool, cut_off: bool) -> Acted:
    output = "The user stopped the run." if choice == "quit" else f"The user denied this code. {reason}"
    if cut_off:
        output = f"This was cut off midway. {output}"
    action = Action(code=code, approved=False, output=output.strip(), edited=edited, reason=reason)
    return Acted(action=action, quit=choice == "quit")


async def _run(code: str, functions: Mapping[str, Any], variables: Mapping[str, str], edited: bool) -> Acted:
    result = await run_code(code, functions, variables)
    if result.answer is not None:
        result.error = None
    if seen := "\n".join(filter(None, (result.printed, result.error))):
        shown = f"{seen[:MOST_SHOWN]}…" if len(seen) > MOST_SHOWN else seen
        await emit("output", shown, failed=result.error is not None)
    output = "\n".join(filter(None, (seen, result.answer)))
    action = Action(code=code, approved=True, output=output, error=result.error, edited=edited)
    return Acted(action=action, answer=result.answer, variables=result.variables)
