"""Agents and tools as the functions that the coordinator's code calls."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from smallfolk import Agent, ReplyError, Tool, WindowError, gather, notice
from smallfolk.tools.sandbox import CallError, as_text
from smallfolk.workflows.forge.documents import Research
from smallfolk.workflows.research import Claim
from smallfolk.workflows.research.checking_text import verify

Member = Agent | Tool | Research
SHORT_TEXT = 2000
"""A text of up to so many characters is taken to fit any window."""
_TAKEN = {"task", "docs", "gather", "final_answer", "asyncio", *keyword.kwlist, *dir(builtins)}
_INVENT_NOTHING = "Take every fact from the text above. Leave out what it does not say."
_REQUEST_PARAMETERS = ("request", "task", "prompt", "query", "question", "instruction")


def by_function_name(members: Sequence[Member]) -> dict[str, Member]:
    named: dict[str, Member] = {}
    for member in members:
        kind = "agent" if isinstance(member, Agent) else "tool"
        name = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", member.name).casefold()).strip("_")
        name = name if name.isidentifier() else f"{kind}_{name}"
        # Names such as `a` and `b2` are those of results.
        while name in named or name in _TAKEN or re.fullmatch(r"[a-z]\d*", name):
            name += f"_{kind}"
        named[name] = member
    return named


def description(member: Member) -> str:
    return member.description or (member.instructions if isinstance(member, Agent) else "")


def parameters(tool: Tool) -> dict[str, str]:
    """A tool's parameters, by the names that Python can give them."""
    named = {}
    for key in tool.schema.get("properties", {}):
        name = re.sub(r"\W|^(?=\d)|^$", "_", key, flags=re.ASCII)
        named[f"{name}_" if keyword.iskeyword(name) else name] = key
    return named


@dataclass
class Calls:
    """Carries out the calls of one action."""

    task: str
    has_documents: bool
    cited: list[Claim] = field(default_factory=list)

    async def call(self, member: Member, positional: list[Any], named: dict[str, Any]) -> str:
        if isinstance(member, Tool):
            return await _use(member, positional, named)
        requests = [named[name] for name in _REQUEST_PARAMETERS if name in named]
        others = [
            {name: value} for name, value in named.items() if name not in (*_REQUEST_PARAMETERS, "note")
        ]
        given = [text for value in (*requests, *positional, *others) if (text := as_text(value))]
        if not given:
            raise CallError("say what it should do.")
        request, *texts = dict.fromkeys(given)
        try:
            if isinstance(member, Research):
                return await member.ask(request, self.cited)
            return await self._ask(member, request, texts, as_text(named.get("note")))
        except (ReplyError, WindowError) as error:
            raise CallError(str(error)) from error

    async def _ask(self, agent: Agent, request: str, texts: list[str], note: str) -> str:
        task, prompt = self.task, request
        # An agent that is asked for a part reads the whole task too, so that no detail is lost on the way.
        if task in texts or (request != task and len(task) <= SHORT_TEXT and not agent.uses_web):
            texts = [f"Several of you share this task: {task}", *(text for text in texts if text != task)]
            prompt = f"Do only your own part of the task:\n{request}"
        is_checked = self.has_documents and not agent.uses_web
        prompt = "\n\n".join(filter(None, [prompt, note, _INVENT_NOTHING if is_checked else ""]))
        material = "\n\n".join(texts)
        if await _is_too_long(agent, prompt, material):
            await notice(
                f"The text is too long for {agent.name}, which reads it in parts and joins its answers."
            )
        reply = await _ask_in_parts(agent, prompt, material)
        if is_checked:
            reply, _ = await verify(reply, material or task, request, writer=agent.name, kind="writing")
        return reply


async def _is_too_long(agent: Agent, request: str, material: str) -> bool:
    return len(material) > SHORT_TEXT and await agent.room(request, context=material) < agent.max_tokens


async def _ask_in_parts(agent: Agent, request: str, material: str) -> str:
    if await _is_too_long(agent, request, material):
        answers = await gather(*(_ask_in_parts(agent, request, half) for half in _halves(material)))
        material = "\n\n".join(["Answers from the first and the second half of a long text:", *answers])
    return await agent.ask(request, context=material or None)


def _halves(text: str) -> tuple[str, str]:
    """Cut near the middle, at the end of a line or else of a word."""
    middle = len(text) // 2
    for gap in ("\n", " "):
        if (cut := text.find(gap, middle, middle + middle // 2)) > 0:
            return text[:cut], text[cut:]
    return text[:middle], text[middle:]


async def _use(tool: Tool, positional: list[Any], named: dict[str, Any]) -> str:
    keys = parameters(tool)
    if len(positional) > len(keys):
        raise CallError(f"it takes only ({', '.join(keys)}).")
    arguments = dict(zip(keys.values(), positional, strict=False))
    arguments |= {keys.get(name, name): value for name, value in named.items()}
    outcome = await tool.use(arguments, agent="coordinator")
    if outcome.failed:
        raise CallError(outcome.text)
    return outcome.text
