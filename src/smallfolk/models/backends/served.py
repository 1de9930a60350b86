"""What all served models share: streaming a reply, and learning what their server takes."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from smallfolk.errors import ModelError, WindowError
from smallfolk.models.backends.draft import REASONING_ROOM, Draft, estimate, prompt_estimate
from smallfolk.models.backends.probabilities import option_probabilities
from smallfolk.models.backends.server import Refusal, Server
from smallfolk.models.news import notice
from smallfolk.models.protocol import Capabilities, Message, OnText, PassingError, Reply, Request, Usage
from smallfolk.models.roles import fold

DEFAULT_WINDOW = 8192
_ROLES = re.compile(r"system.{0,20}(?:role|message|prompt)|role.{0,40}system|must alternate", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"context.(?:length|size|window)|maximum.{0,20}length|prompt is too long", re.IGNORECASE
)


class ServedModel(ABC):
    capabilities = Capabilities(probabilities=True)

    def __init__(self, name: str, server: Server) -> None:
        self.name, self._server = name, server
        self.options: dict[str, Any] = {}
        """The server's own fields, such as top_p, for every request. Set them before the first."""
        self._window = 0
        self._folds = False
        self._reasons = False
        """The model reasons although it is told not to, so it needs room for that."""
        self._begins_in_reasoning = False

    @abstractmethod
    async def _find_window(self) -> int: ...

    @abstractmethod
    async def _stream(self, draft: Draft, messages: list[dict[str, str]]) -> None:
        """Send the request once, and fill in the draft."""

    @abstractmethod
    def _not_found(self, refusal: Refusal) -> ModelError:
        """What to say of a 404."""

    def _adapt(self, refusal: Refusal, draft: Draft) -> bool:
        """Change what is sent, if this refusal shows how, and say whether it did."""
        return False

    async def window(self) -> int:
        try:
            self._window = self._window or await self._find_window()
        except Refusal as refusal:
            raise self._not_found(refusal) if refusal.status == 404 else refusal from None
        return self._window

    async def count(self, messages: Sequence[Message]) -> int:
        return prompt_estimate(messages)

    async def close(self) -> None:
        await self._server.close()

    async def generate(self, request: Request, on_text: OnText) -> Reply:
        await self.window()
        started = time.monotonic()
        while not (draft := await self._write(request, on_text)):
            pass
        if draft.has_reasoned and not draft.reasoning_room:
            self._learn_of_reasoning()
            self._begins_in_reasoning |= draft.begins_in_reasoning
            if draft.cut_off:
                raise PassingError(f"{self.name} spent the reply's tokens on reasoning.", wait=0)
        prompt = draft.prompt_tokens or prompt_estimate(request.messages)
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
            notice(f"{self.name} cannot stop reasoning, so each reply gets extra tokens for that.")
        self._reasons = True

    async def _write(self, request: Request, on_text: OnText) -> Draft | None:
        """None if the server refused the request's form, which has now been changed to suit it."""
        draft = Draft(request, on_text, self._reasoning_room(request), self._begins_in_reasoning)
        folded = self._folds
        messages = fold(request.messages) if folded else request.messages
        try:
            async with self._server.patiently():
                await self._stream(draft, [{"role": m.role, "content": m.content} for m in messages])
        except Refusal as refusal:
            if _TOO_LONG.search(refusal.words):
                raise WindowError(
                    f"The prompt of {request.agent}, estimated at {prompt_estimate(messages):,} tokens, does "
                    f"not fit the window of {self.name} ({self._window:,}): {refusal.words}. "
                    "Give it less text, or use a model with more room."
                ) from None
            if not folded and _ROLES.search(refusal.words):
                self._folds = True
            elif not self._adapt(refusal, draft):
                raise self._not_found(refusal) if refusal.status == 404 else refusal from None
            return None
        except (AttributeError, IndexError, KeyError, TypeError) as error:
            raise self._server.strange() from error
        draft.finish()
        return draft

    def _reasoning_room(self, request: Request) -> int:
        if not self._reasons:
            return 0
        prompt = prompt_estimate(request.messages) * 5 // 4  # The count is only an estimate.
        return max(1, min(REASONING_ROOM, self._window - prompt - request.max_tokens))

    def _take(self, draft: Draft, piece: str | None, reasoning: str | None) -> bool:
        """Add to the draft, and say whether that is enough."""
        if piece or reasoning:
            self._server.note_progress()
        return draft.add(piece or "", reasoning or "")
