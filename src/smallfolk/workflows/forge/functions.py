"""Agents and tools as the functions that the coordinator's code calls."""

import builtins
import keyword
import re
from collections.abc import Sequence
from typing import Any

from smallfolk.agents.agent import Agent
from smallfolk.agents.markdown import plain_name
from smallfolk.errors import ReplyError, WindowError
from smallfolk.tools.sandbox import CallError
from smallfolk.tools.sandbox.host import as_text
from smallfolk.tools.tool import Tool

Member = Agent | Tool
_TAKEN = {"task", "text", "gather", "final_answer", "asyncio", *keyword.kwlist, *dir(builtins)}
_REQUEST_NAMES = ("request", "task", "prompt", "query", "question", "instruction")


def by_function_name(members: Sequence[Member]) -> dict[str, Member]:
    named: dict[str, Member] = {}
    for member in members:
        kind = "agent" if isinstance(member, Agent) else "tool"
        name = plain_name(member.name)
        name = name if name.isidentifier() else f"{kind}_{name}"
        while name in named or name in _TAKEN or re.fullmatch(r"[a-z]\d*", name):
            name += f"_{kind}"
        named[name] = member
    return named


def about(member: Member) -> str:
    return member.description or (member.instructions[:300] if isinstance(member, Agent) else "")


def parameters(tool: Tool) -> dict[str, str]:
    """A tool's parameters, by the names that Python can give them."""
    names = {
        re.sub(r"\W|^(?=\d)|^$", "_", key, flags=re.ASCII): key for key in tool.schema.get("properties", {})
    }
    return {name + "_" * keyword.iskeyword(name): key for name, key in names.items()}


def uses_web(member: Member) -> bool:
    from smallfolk.agents.markdown_web import WebResearcher

    if not isinstance(member, Agent):
        return False
    return isinstance(member, WebResearcher) or any(tool.name in ("search", "fetch") for tool in member.tools)


async def call(member: Member, positional: list[Any], named: dict[str, Any], can_split: bool) -> str:
    """A text that is too long fails the run, unless the coordinator `can_split` it: else it would drop it."""
    if isinstance(member, Tool):
        return await _use(member, positional, named)
    note = as_text(named.get("note"))
    first = [named[name] for name in _REQUEST_NAMES if name in named]
    rest = [{name: value} for name, value in named.items() if name not in (*_REQUEST_NAMES, "note")]
    texts = list(filter(None, map(as_text, [*first, *positional, *rest])))
    if not texts:
        raise CallError("say what it should do.")
    try:
        return await member.ask(f"{texts[0]}\n\n{note}".strip(), context="\n\n".join(texts[1:]) or None)
    except (ReplyError, WindowError) as error:
        if isinstance(error, WindowError) and not can_split:
            raise
        raise CallError(str(error)) from error


async def _use(tool: Tool, positional: list[Any], named: dict[str, Any]) -> str:
    keys = parameters(tool)
    if len(positional) > len(keys):
        raise CallError(f"it takes only ({', '.join(keys)}).")
    arguments = dict(zip(keys.values(), positional, strict=False))
    outcome = await tool.use(arguments | {keys.get(k, k): v for k, v in named.items()}, agent="coordinator")
    if outcome.failed:
        raise CallError(outcome.text)
    return outcome.text
