"""A model for tests: it needs no weights, and says what it is told to."""

import asyncio
import random
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pydantic_core import to_json

from smallfolk.errors import ModelError
from smallfolk.models.grammar import sample
from smallfolk.models.grammar_json import sample_json
from smallfolk.models.protocol import Capabilities, Message, OnText, Reply, Request, Usage

_TOKEN = re.compile(r"\s*\w+|\s*\W")
_SYLLABLES = [consonant + vowel for consonant in "bdfklmnprstv" for vowel in "aeiou"]


class Odds(dict[str, float]):
    """A scripted choice, as each option's probability. The likeliest is the reply."""


class ScriptedModel:
    """Replies from a list, in order, or from a function of the request.

    A reply is text, or a value for a typed request; an exception is raised. With no script, or where
    it gives None, the model makes up a valid reply from the request's seed. A word counts as a token.
    """

    def __init__(
        self,
        script: Iterable[object] | Callable[[Request], object] | None = None,
        *,
        latency: float | Callable[[Request], float] = 0.0,
        window: int = 4096,
        name: str = "scripted",
        steerable: bool = True,
    ) -> None:
        self.name = name
        self.capabilities = Capabilities(steerable=steerable, probabilities=True)
        self.requests: list[Request] = []
        """Every request that was answered."""
        self._script = script if script is None or callable(script) else iter(script)
        self._latency, self._window = latency, window
        self._read: dict[str, Any] = {}

    async def window(self) -> int:
        return self._window

    async def count(self, messages: Sequence[Message]) -> int:
        return len(_tokens(messages))

    async def generate(self, request: Request, on_text: OnText) -> Reply:
        whole, odds = self._reply(request)
        limit = request.max_tokens + (request.spare_tokens if self.capabilities.steerable else 0)
        await asyncio.sleep(self._latency(request) if callable(self._latency) else self._latency)
        for stop in request.stop:
            whole = whole.partition(stop)[0]
        said: list[str] = []
        cut_off = False
        for piece in _TOKEN.findall(whole):
            if cut_off := len(said) == limit:
                break
            said.append(piece)
            if on_text(piece):
                break
        self.requests.append(request)
        prompt = _tokens(request.messages) + _TOKEN.findall(request.opening)
        usage = Usage(1, len(prompt), self._evaluate(prompt), len(said))
        return Reply("".join(said), usage, cut_off, probabilities=odds)

    async def close(self) -> None:
        """There is nothing to free."""

    def _reply(self, request: Request) -> tuple[str, dict[str, float] | None]:
        if self._script is None:
            reply = None
        elif callable(self._script):
            reply = self._script(request)
        else:
            reply = next(self._script, ModelError(f"The script has no reply left for {request.agent}."))
        if isinstance(reply, BaseException):
            raise reply
        if reply is None:
            return _made_up(request), None
        odds = None
        if isinstance(reply, Odds):
            odds = {
                _spelled(word, request.options): share / sum(reply.values()) for word, share in reply.items()
            }
            reply = max(reply, key=reply.__getitem__)
        written = reply if isinstance(reply, str) else to_json(reply, by_alias=True).decode()
        # A script gives whole replies, whatever part of them the request supplied.
        supplied = request.opening
        while not written.startswith(supplied):
            supplied = supplied[1:]
        return written[len(supplied) :], odds if request.options else None

    def _evaluate(self, prompt: list[str]) -> int:
        """The tokens that a perfect prefix cache would have to read."""
        node, new = self._read, 0
        for token in prompt:
            new += token not in node
            node = node.setdefault(token, {})
        return new


def _spelled(word: str, options: Sequence[str]) -> str:
    """An option as the request has it, which may be after a space."""
    return f" {word}" if f" {word}" in options else word


def _tokens(messages: Sequence[Message]) -> list[str]:
    return [token for message in messages for token in (message.role, *_TOKEN.findall(message.content))]


def _made_up(request: Request) -> str:
    chance = random.Random(request.seed)
    if request.grammar:
        return sample(request.grammar, chance)
    if request.schema:
        return sample_json(request.schema, chance)

    def sentence() -> str:
        return " ".join("".join(chance.choices(_SYLLABLES, k=2)) for _ in range(6)).capitalize() + "."

    return " " * bool(request.opening) + f"{sentence()} {sentence()}"
