"""An agent: a persona, and the settings with which it asks its model."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any, Generic, Literal, TypedDict, TypeVar, Unpack, overload

from pydantic_core import to_json

from smallfolk.agents.call import Call, retrying
from smallfolk.agents.prose import Prose, Speech
from smallfolk.agents.reply_types import ReplyType, reply_type
from smallfolk.agents.tool_calls import NO_TOOL, use_tools
from smallfolk.errors import EditError, UsageError
from smallfolk.models.grammar import Grammar
from smallfolk.models.protocol import Capabilities, Message, Model, Request
from smallfolk.runs.scope import Pending, Scope, journaled, nearest
from smallfolk.runs.steps import step
from smallfolk.tools.tool import Tool, tool

T = TypeVar("T")
Examples = Sequence[tuple[str, object]]
# With shared text, the persona comes after it, and this is all that goes before.
SHARED_SYSTEM = "Follow the instructions that come after the text."


class AskOptions(TypedDict, total=False):
    context: str | None
    """Text that many agents may share. It comes first in the prompt, so they share its cache."""
    max_tokens: int | None
    temperature: float | None
    examples: Examples
    """Questions with their answers. They start the prompt, so all calls that have them share their cache."""
    history: Sequence[Message]
    """Earlier turns of this talk, which go before the prompt."""
    opening: str
    """The reply's first words. They are a part of a text reply, and only a lead-in to a typed one."""
    stop: Sequence[str]
    """Texts that end a text reply, and are left out of it."""
    sentences: int | None
    """The most sentences in a turn taken with `speak`."""
    quiet: bool
    """The reply is a means and no message: views list it only when asked for every step."""


@dataclass(frozen=True)
class Decision(Generic[T]):
    """A choice, and how likely the model found each option."""

    value: T
    probabilities: dict[T, float] | None
    """None if the model cannot tell."""

    @property
    def confidence(self) -> float | None:
        return None if self.probabilities is None else self.probabilities[self.value]

    @property
    def odds(self) -> defaultdict[T, float]:
        """The probabilities, or else all of the chance for the value. Any other option has 0."""
        return defaultdict(float, self.probabilities or {self.value: 1})


@dataclass(frozen=True)
class Agent:
    name: str
    instructions: str = ""
    _: KW_ONLY
    description: str = ""
    """What it is good for, as its teammates are told."""
    model: str | Model | None = None
    """Default: the run's model."""
    temperature: float = 0.7
    max_tokens: int = 300
    tools: Sequence[Tool] = ()
    """It may call these before each reply."""
    max_tool_calls: int = 5

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise UsageError("An agent needs a name.")
        _check_limits(self.name, self.max_tokens, self.temperature)
        if self.max_tool_calls < 1:
            raise UsageError(f"{self.name}: max_tool_calls is {self.max_tool_calls}; use 1 or more.")
        tools = tuple(
            given if isinstance(given, Tool) else _as_tool(self.name, given) for given in self.tools
        )
        object.__setattr__(self, "tools", tools)
        names = [NO_TOOL, *(each.name for each in tools)]
        if taken := next((name for name in names if names.count(name) > 1), None):
            raise UsageError(
                f"{self.name}: the tool name {taken} is taken. Use @tool(name=...) to change it."
            )

    @property
    def uses_web(self) -> bool:
        """Whether what it is asked may leave the device, in a search or an address."""
        return any(each.uses_web for each in self.tools)

    @property
    def reach(self) -> str:
        """A sentence on how it goes beyond this device. Empty if it does not."""
        ways = ["uses the web"] if self.uses_web else []
        # A name with a prefix, such as `openai:` or `hf:`. Even `ollama:` may be a model in the cloud.
        if isinstance(self.model, str) and ":" in self.model and not Path(self.model).is_absolute():
            ways.append(f"runs on {self.model}")
        return f"{self.name} {' and '.join(ways)}." if ways else ""

    @overload
    async def ask(
        self, prompt: str, *, returns: object, probabilities: Literal[True], **options: Unpack[AskOptions]
    ) -> Decision[Any]: ...
    @overload
    async def ask(self, prompt: str, *, returns: type[T], **options: Unpack[AskOptions]) -> T: ...
    @overload
    async def ask(
        self, prompt: str, *, returns: Grammar | Prose = ..., **options: Unpack[AskOptions]
    ) -> str: ...
    @overload
    async def ask(self, prompt: str, *, returns: object, **options: Unpack[AskOptions]) -> Any: ...
    async def ask(
        self,
        prompt: str,
        *,
        returns: object = str,
        probabilities: bool = False,
        **options: Unpack[AskOptions],
    ) -> Any:
        """Ask the model, and get text or a valid value of the type `returns`.

        With `probabilities`, `returns` is a choice, and the result is a `Decision`.
        """
        returns = Prose() if returns is str else returns
        wanted = returns if isinstance(returns, Prose) else reply_type(returns)
        if probabilities:
            if isinstance(wanted, Prose) or not wanted.options:
                raise UsageError("Only a choice has probabilities. Return a bool, Literal, enum or `one_of`.")
            wanted = replace(wanted, probabilities=True)
        if self.tools:
            prompt = await use_tools(self, prompt, options)
        request = self._request(prompt, options)
        # Spelled out, since stored runs hold the hash of exactly this.
        stop = request.stop if isinstance(wanted, Prose) else ()
        asked = (
            [(message.role, message.content) for message in request.messages],
            (request.max_tokens, float(request.temperature), stop, request.opening),
            None if isinstance(wanted, Prose) else wanted.identity,
        )

        async def work(scope: Scope, pending: Pending) -> str:
            run, model = scope.execution.run, await self._model()
            sent = replace(request, seed=scope.seed, run_id=run.id, stop=stop)
            call = Call(model, sent, wanted, quiet=options.get("quiet", False))
            try:
                written = await retrying(call.attempt)
            finally:
                scope.spend(call.usage)
            pending.events.append(call.event(written))
            if odds := call.reply.probabilities:
                return json.dumps({"text": written, "probabilities": odds})
            return json.dumps(written)

        stored = json.loads(await journaled("ask", self.name, asked, work))
        written, odds = (
            (stored, None) if isinstance(stored, str) else (stored["text"], stored["probabilities"])
        )
        if isinstance(wanted, Prose):
            return written
        try:
            value = wanted.read(written)
        except ValueError as error:  # Only a person's edit is stored unchecked.
            raise EditError(
                f"It is not in the form that this step needs: {error}. {wanted.hint}".strip()
            ) from None
        return Decision(value, odds and _by_value(wanted, odds)) if probabilities else value

    async def speak(
        self, prompt: str, *, others: Sequence[str] = (), heard: str = "", **options: Unpack[AskOptions]
    ) -> str:
        """Take a turn: whole sentences, with no lines for the `others`, that do not just repeat `heard`."""
        turn = Speech(self.name, tuple(others), heard, options.get("sentences"))
        return await self.ask(prompt, returns=turn, **options)

    async def room(self, prompt: str, **options: Unpack[AskOptions]) -> int:
        """How many tokens the window has left after this prompt; negative if it does not fit."""

        @step
        async def room(messages: tuple[Message, ...]) -> int:
            model = await self._model()
            return await retrying(model.window) - await retrying(lambda: model.count(messages))

        return await room(self._request(prompt, options).messages)

    async def capabilities(self) -> Capabilities:
        """What this agent's model can do. A resumed run is told the same, so that it takes the same way."""

        @step
        async def capabilities() -> Capabilities:
            return (await self._model()).capabilities

        return await capabilities()

    def without_tools(self) -> "Agent":
        """The same persona and settings, for a question that it is to answer by itself."""
        return Agent(
            self.name,
            self.instructions,
            model=self.model,
            temperature=self.temperature,
            max_tokens=self.max_tokens,
        )

    async def _model(self) -> Model:
        """This agent's model, downloaded if need be."""
        execution = nearest().execution
        if self.model is None:
            return execution.model
        return await execution.models.get(self.model, execution.listener)

    def _request(self, prompt: str, options: AskOptions) -> Request:
        if unknown := options.keys() - AskOptions.__optional_keys__:
            raise TypeError(f"ask() got an unexpected keyword argument {unknown.pop()!r}")
        system, turns = self.instructions, [*options.get("history", ()), Message("user", prompt)]
        if context := options.get("context"):
            first = turns.pop(0).content if turns[0].role == "user" else ""
            turns.insert(0, Message("user", "\n\n".join(filter(None, (context, self.instructions, first)))))
            system = SHARED_SYSTEM
        messages = [Message("system", system)] if system else []
        for question, answer in options.get("examples", ()):
            written = answer if isinstance(answer, str) else to_json(answer, by_alias=True).decode()
            messages += [Message("user", question), Message("assistant", written)]
        max_tokens, temperature = options.get("max_tokens"), options.get("temperature")
        request = Request(
            (*messages, *turns),
            max_tokens=self.max_tokens if max_tokens is None else max_tokens,
            temperature=self.temperature if temperature is None else temperature,
            stop=tuple(options.get("stop", ())),
            opening=options.get("opening", ""),
            agent=self.name,
        )
        _check_limits(self.name, request.max_tokens, request.temperature)
        return request


def _by_value(wanted: ReplyType, odds: dict[str, float]) -> dict[Any, float]:
    """Each value's probability, where a model gave one for each spelling, such as "Yes" and "yes"."""
    totals = {wanted.read(option): 0.0 for option in wanted.options}
    for option, probability in odds.items():
        totals[wanted.read(option)] += probability
    return totals


def _as_tool(name: str, given: object) -> Tool:
    if not callable(given):
        raise UsageError(f"{name}: {given!r} is no tool. Put @tool on a function, and give that.")
    return tool(given)


def _check_limits(name: str, max_tokens: int, temperature: float) -> None:
    if max_tokens < 1:
        raise UsageError(f"{name}: max_tokens is {max_tokens}; use 1 or more.")
    if not 0 <= temperature <= 2:
        raise UsageError(f"{name}: temperature is {temperature}; use a number from 0 to 2.")
