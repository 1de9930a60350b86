"""What all served models share: streaming a reply, trying again, and saying what went wrong."""

import asyncio
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from smallfolk.errors import ModelError, WindowError
from smallfolk.events import Event, Listener
from smallfolk.models.backends.draft import REASONING_ROOM, Draft, estimate, prompt_estimate
from smallfolk.models.backends.probabilities import option_probabilities
from smallfolk.models.backends.server import Dropped, Refusal, Server
from smallfolk.models.protocol import Capabilities, Message, OnText, Reply, Request, Usage
from smallfolk.models.roles import fold

T = TypeVar("T")
DEFAULT_WINDOW = 8192
PAUSES = (0.5, 2.0, 6.0)
"""Seconds before each further try, unless the server says how long."""
LONGEST_WAIT = 60
_ROLES = re.compile(r"system.{0,20}(?:role|message|prompt)|role.{0,40}system|must alternate", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"context.(?:length|size|window)|maximum.{0,20}length|prompt is too long", re.IGNORECASE
)


class Again(Exception):
    """The request was reshaped to suit the server, and can be sent again at once."""


class ServedModel(ABC):
    capabilities = Capabilities(probabilities=True)
    _key_advice = "Check the login in its address."

    def __init__(self, name: str, server: Server, listener: Listener) -> None:
        self.name, self._server, self._listener = name, server, listener
        self.options: dict[str, Any] = {}
        """The server's own fields, such as top_p, for every request. Set them before the first."""
        self._folds = False
        self._reasons = False
        """The model reasons although it is told not to, so it needs room for that."""
        self._begins_in_reasoning = False

    @abstractmethod
    async def window(self) -> int: ...

    @abstractmethod
    async def _stream(self, draft: Draft, messages: list[dict[str, str]]) -> None:
        """Make one try at filling in the draft."""

    @abstractmethod
    def _not_found(self, words: str) -> str:
        """What to say of a 404."""

    def _adapt(self, refusal: Refusal, draft: Draft) -> bool:
        """Change what is sent, if this refusal shows how, and say whether to send it again."""
        return False

    async def count(self, messages: Sequence[Message]) -> int:
        return prompt_estimate(messages)

    async def close(self) -> None:
        await self._server.close()

    async def generate(self, request: Request, on_text: OnText) -> Reply:
        await self.window()
        started = time.monotonic()
        draft = await self._write(request, on_text)
        if draft.has_reasoned and not draft.reasoning_room:
            self._learn_of_reasoning()
            self._begins_in_reasoning |= draft.begins_in_reasoning
            if draft.cut_off:
                draft = await self._write(request, on_text, draft.shown)
        prompt = draft.prompt_tokens or await self.count(request.messages)
        generated = draft.generated_tokens or estimate(draft.reasoning + draft.text)
        usage = Usage(1, prompt, max(0, prompt - draft.cached_tokens), generated, time.monotonic() - started)
        probabilities = option_probabilities(request.options, draft.scored)
        if draft.hidden_reasoning and draft.cut_off and not (draft.text or draft.reasoning):
            raise ModelError(
                f"{self.name} spent all of its {draft.limit:,} tokens on hidden reasoning, and gave "
                f"{request.agent} no answer. Raise its max_tokens, or use a model that reasons less."
            )
        return Reply(draft.text, usage, draft.cut_off, draft.reasoning, probabilities)

    def _learn_of_reasoning(self) -> None:
        if not self._reasons:
            self._notice(f"{self.name} cannot stop reasoning, so each reply gets extra tokens for that.")
        self._reasons = True

    async def _write(self, request: Request, on_text: OnText, shown: str = "") -> Draft:
        """One whole reply, after as many tries as that takes."""
        draft = Draft(request, on_text, shown)

        async def attempt() -> None:
            nonlocal draft
            room = await self._reasoning_room(request)
            draft = Draft(request, on_text, draft.shown, room, self._begins_in_reasoning)
            folded = self._folds
            messages = fold(request.messages) if folded else request.messages
            try:
                async with self._server.patiently():
                    await self._stream(draft, [{"role": m.role, "content": m.content} for m in messages])
            except Refusal as refusal:
                if _TOO_LONG.search(refusal.words):
                    raise await self._too_long(request, refusal) from None
                if not folded and _ROLES.search(refusal.words):
                    self._folds = True
                    raise Again from None
                if self._adapt(refusal, draft):
                    raise Again from None
                raise
            except (AttributeError, IndexError, KeyError, TypeError) as error:
                raise self._server.strange() from error

        await self._persist(attempt)
        draft.finish()
        return draft

    async def _reasoning_room(self, request: Request) -> int:
        if not self._reasons:
            return 0
        prompt = await self.count(request.messages) * 5 // 4  # The count is only an estimate.
        return max(1, min(REASONING_ROOM, await self.window() - prompt - request.max_tokens))

    def _take(self, draft: Draft, piece: str | None, reasoning: str | None) -> bool:
        """Add to the draft, and say whether that is enough."""
        if piece or reasoning:
            self._server.note_progress()
        return draft.add(piece or "", reasoning or "")

    async def _persist(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Try again after the failures that may pass."""
        pauses = list(PAUSES)
        while True:
            try:
                return await attempt()
            except Again:
                continue
            except Dropped:
                problem, wait = "dropped the connection", None
            except Refusal as refusal:
                problem, wait = self._passing_problem(refusal), refusal.wait
            if wait and wait > LONGEST_WAIT:
                raise ModelError(f"{self._server} {problem}. It asks for a wait of {wait:.0f} seconds.")
            if not pauses:
                raise ModelError(f"{self._server} {problem}. It was tried {len(PAUSES) + 1} times.")
            pause = pauses.pop(0)
            self._notice(f"{self._server} {problem}; trying again.")
            await asyncio.sleep(pause if wait is None else wait)

    def _passing_problem(self, refusal: Refusal) -> str:
        """Describe a refusal that may pass, or raise one that will not."""
        status, words, server = refusal.status, refusal.words, self._server
        if status == 401:  # Its words are left out: servers quote parts of a wrong key.
            problem = "rejects the API key" if server.has_key else "needs an API key"
            raise ModelError(f"{server} {problem} (HTTP 401). {self._key_advice}") from None
        if status == 403:
            raise ModelError(f"{server} forbids this API key or model (HTTP 403): {words}.") from None
        if status == 404:
            raise ModelError(self._not_found(words)) from None
        if status == 200:
            return f"failed in the middle of a reply: {words}"
        if status == 429:  # Its words do not tell a passing limit from spent credit: both may name billing.
            return f"is limiting the rate of requests (HTTP 429): {words}"
        if status in (408, 409) or status >= 500:
            return f"failed (HTTP {status}): {words}"
        raise ModelError(f"{server} refuses the request (HTTP {status}): {words}.") from None

    async def _too_long(self, request: Request, refusal: Refusal) -> WindowError:
        return WindowError(
            f"The prompt of {request.agent}, estimated at {await self.count(request.messages):,} "
            f"tokens, does not fit the window of {self.name} ({await self.window():,}): {refusal.words}. "
            "Give it less text, or use a model with more room."
        )

    def _notice(self, text: str) -> None:
        self._listener(Event("notice", text))
