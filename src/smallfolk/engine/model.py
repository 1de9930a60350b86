"""A model on llama.cpp: what is the same whether our own engine or a llama-server runs it."""

import asyncio
import string
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from typing import Any

from smallfolk.engine.backend import Backend, Completion, Piece
from smallfolk.engine.choice import Choice
from smallfolk.engine.template import skip_reasoning
from smallfolk.errors import WindowError
from smallfolk.models.protocol import Capabilities, Message, OnText, Reply, Request, Usage
from smallfolk.text.inert import for_prompt


class LlamaModel(ABC):
    capabilities = Capabilities(steerable=True, probabilities=True)

    def __init__(self, name: str, sampling: Mapping[str, Any]) -> None:
        self.name = name
        self.sampling = dict(sampling)
        """Settings for every completion, by llama-server's names."""
        self.busy = 0
        self._control_tokens: Sequence[str] = ()
        self._backend: Backend | None = None
        self._changing = asyncio.Lock()

    @abstractmethod
    async def window(self) -> int: ...

    @abstractmethod
    async def _open(self) -> None:
        """Start or reach a backend. It is set as `_backend` at once, to be closed even if this fails."""

    async def count(self, messages: Sequence[Message]) -> int:
        return len(await self.tokens(messages))

    async def prompt(self, messages: Sequence[Message], opening: str = "") -> str:
        """A prompt exactly as the model reads it."""
        async with self._using() as backend:
            return await self._render(backend, messages, opening)

    async def tokens(self, messages: Sequence[Message], opening: str = "") -> list[int]:
        async with self._using() as backend:
            return await backend.tokenize(await self._render(backend, messages, opening))

    async def generate(self, request: Request, on_text: OnText) -> Reply:
        async with self._using() as backend:
            return await (self._choose if request.options else self._write)(backend, request, on_text)

    async def close(self) -> None:
        """Let go of the backend. It is started or reached again on the next call."""
        backend, self._backend = self._backend, None
        if backend:
            await backend.close()

    @asynccontextmanager
    async def _using(self) -> AsyncIterator[Backend]:
        self.busy += 1
        try:
            async with self._changing:
                if not (self._backend and self._backend.alive):
                    await self.close()
                    try:
                        await self._open()
                    except BaseException:
                        await self.close()
                        raise
            assert self._backend
            yield self._backend
        finally:
            self.busy -= 1

    def _inert(self, text: str) -> str:
        return for_prompt(text, self._control_tokens)

    async def _render(self, backend: Backend, messages: Sequence[Message], opening: str) -> str:
        inert = [replace(message, content=self._inert(message.content)) for message in messages]
        return skip_reasoning(await backend.render(inert)) + self._inert(opening)

    async def _room_after(self, request: Request, prompt: int, least: int = 1) -> int:
        """How many tokens may follow a prompt of this length."""
        window = await self.window()
        if prompt + least > window:
            raise WindowError(
                f"The prompt of {request.agent} is {prompt:,} tokens, but the window of {self.name} "
                f"is {window:,}. Give it less text."
            )
        return window - prompt

    async def _write(self, backend: Backend, request: Request, on_text: OnText) -> Reply:
        opening = request.opening
        prompt = await backend.tokenize(await self._render(backend, request.messages, opening))
        room = await self._room_after(request, len(prompt))
        limit = request.max_tokens + (0 if backend.reserves_room else request.spare_tokens)
        completion = Completion(
            prompt=prompt,
            max_tokens=max(1, min(limit, room)),
            temperature=request.temperature,
            seed=request.seed,
            stop=request.stop,
            grammar=request.grammar or request.schema,
            loose_end=opening[len(opening.rstrip(string.punctuation + " ")) :],
            prose=request.prose,
            # Penalties are for an agent's own words. In a number, a quote or code, repeats are right.
            sampling={k: v for k, v in self.sampling.items() if request.prose or not k.endswith("_penalty")},
            owner=request.run_id,
        )
        text, piece = "", Piece("", 0, 0)
        async with aclosing(backend.complete(completion)) as pieces:
            async for piece in pieces:
                text += piece.text
                if piece.text and on_text(piece.text):
                    break
        return Reply(text, Usage(1, len(prompt), piece.evaluated, piece.generated), piece.cut_off)

    async def _choose(self, backend: Backend, request: Request, on_text: OnText) -> Reply:
        text = await self._render(backend, request.messages, request.opening)
        prompt = await backend.tokenize(text)
        choice = Choice(backend, request.run_id)
        await choice.tokenize(text, prompt, {option: self._inert(option) for option in request.options})
        await self._room_after(request, len(prompt), least=max(1, *map(len, choice.endings.values())))
        await choice.score()
        chosen = choice.pick(request.temperature, request.seed)
        on_text(chosen)
        usage = Usage(1, len(prompt), min(choice.evaluated, len(prompt)), len(choice.endings[chosen]))
        return Reply(chosen, usage, probabilities=choice.probabilities)
