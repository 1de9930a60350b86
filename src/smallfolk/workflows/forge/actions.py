"""One action: code that is shown, and that runs only as it was shown."""

import ast
from collections.abc import Mapping
from functools import partial
from typing import Any

from pydantic import BaseModel

from smallfolk.agents.agent import Agent
from smallfolk.events import Question
from smallfolk.runs import ask_person, emit, keyed, step
from smallfolk.runs.steps import NobodyThere
from smallfolk.text.code import visible
from smallfolk.tools.sandbox import Limits, Result, parse, run_code
from smallfolk.workflows.forge.functions import Member, call, uses_web

CHOICES = ("approve", "deny", "edit", "quit")
LIMITS = Limits()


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
    result: Result = Result()
    quit: bool = False


async def act(
    proposed: str,
    members: Mapping[str, Member],
    variables: Mapping[str, str],
    *,
    auto_approve: bool,
    free: bool,
) -> Acted:
    """Have code approved, and run it."""

    @step
    async def action(code: str) -> Acted:
        once = keyed()  # One for all tries, so that no finished call is made again.

        def function(name: str, positional: list[Any], named: dict[str, Any]) -> Any:
            return once((name, positional, named), call(members[name], positional, named, free))

        functions = {name: partial(function, name) for name in members}
        edited, cut_off = False, False
        while True:
            if auto_approve:
                await emit("code", code, agent="coordinator")
            else:
                answer = await ask_person(_question(code, members, cut_off))
                if answer.choice == "edit":
                    changed = visible(answer.text).strip("\n") if answer.text.strip() else code
                    code, edited = changed, edited or changed != code
                    continue
                if answer.choice != "approve":
                    return _refused(code, answer.choice, answer.text.strip(), edited, cut_off)
            if await _may_start():
                try:
                    return await _ran(code, await run_code(code, functions, variables, LIMITS), edited)
                except NobodyThere:
                    await _stopped(True)
                    raise
            cut_off = True

    return await action(visible(proposed))


async def _may_start() -> bool:
    """False if an earlier process started on this approval, and was cut off."""
    while True:
        started_now: list[bool] = []

        @step
        async def start(note: list[bool] = started_now) -> None:
            note.append(True)

        await start()
        if started_now:
            return True
        if not await _stopped(False):
            return False


async def _stopped(to_ask: bool) -> bool:
    """Whether a try stopped in good order, to wait for a person. The first to get here says, for good."""

    @step
    async def stop() -> bool:
        return to_ask

    return await stop()


def _question(code: str, members: Mapping[str, Member], cut_off: bool) -> Question:
    try:
        names = {node.id for node in ast.walk(parse(code)) if isinstance(node, ast.Name)}
    except SyntaxError:
        names = set()
    lines = ["This action was cut off midway. Its finished calls will not be made again."] * cut_off
    for name, member in members.items():
        if name in names and uses_web(member):
            lines.append(f"{name} uses the web, so words from what it is given leave this device.")
        if name in names and isinstance(member, Agent) and member.model:
            lines.append(f"{name} runs on {member.model}.")
    return Question("\n".join([*lines, "Run this?"]), "coordinator", CHOICES, code)


def _refused(code: str, choice: str, reason: str, edited: bool, cut_off: bool) -> Acted:
    output = "The user stopped the run." if choice == "quit" else f"The user denied this code. {reason}"
    output = "This was cut off midway. " * cut_off + output.strip()
    action = Action(code=code, approved=False, output=output, edited=edited, reason=reason)
    return Acted(action=action, quit=choice == "quit")


async def _ran(code: str, result: Result, edited: bool) -> Acted:
    if result.answer is not None:
        result.error = None
    if seen := "\n".join(filter(None, (result.printed, result.error))):
        await emit("output", seen[:4000] + "…" * (len(seen) > 4000), failed=result.error is not None)
    output = "\n".join(filter(None, (seen, result.answer)))
    action = Action(code=code, approved=True, output=output, error=result.error, edited=edited)
    return Acted(action=action, result=result)
