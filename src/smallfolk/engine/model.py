"""A model on llama.cpp: what is the same whether our own engine or a llama-server runs it."""

import asyncio
import string
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from smallfolk.engine.backend import Backend, Completion, EngineGone, Piece
from smallfolk.engine.choice import Choice
from smallfolk.engine.template import skip_reasoning
from smallfolk.errors import WindowError
from smallfolk.events import Event, Listener
from smallfolk.models.protocol import Capabilities, Message, OnText, Reply, Request, Usage
from smallfolk.text.inert import for_prompt

T = TypeVar("T")
RESTARTS = 2


@dataclass
class _Progress:
    """A reply so far. It outlives a crash of the backend, and the next one goes on from it."""

    text: str = ""
    usage: Usage = field(default_factory=Usage)


class LlamaModel(ABC):
    capabilities = Capabilities(steerable=True, probabilities=True)

    def __init__(self, name: str, listener: Listener, sampling: Mapping[str, Any]) -> None:
        self.name, self.listener = name, listener
        self.sampling = dict(sampling)
        """Settings for every completion, by llama-server's names."""
        self.busy = 0
        self._control_tokens: Sequence[str] = ()
        self._backend: Backend | None = None
        self._changing = asyncio.Lock()

    @abstractmethod
    async def window(self) -> int: ...

    @abstractmethod
    async def _open(self) -> Backend:
        """Start or reach the backend."""

    @abstractmethod
    def _lost(self, error: EngineGone, *, for_good: bool) -> None:
        """The backend has gone. Say so, or raise if it is not to be tried again."""

    async def count(self, messages: Sequence[Message]) -> int:
        return len(await self.tokens(messages))

    async def prompt(self, messages: Sequence[Message], opening: str = "") -> str:
        """A prompt exactly as the model reads it."""
        return await self._using(lambda backend: self._render(backend, messages, opening))

    async def tokens(self, messages: Sequence[Message], opening: str = "") -> list[int]:
        prompt = await self.prompt(messages, opening)
        return await self._using(lambda backend: backend.tokenize(prompt))

    async def generate(self, request: Request, on_text: OnText) -> Reply:
        if request.options:
            return await self._using(lambda backend: self._choose(backend, request, on_text))
        progress = _Progress()
        return await self._using(lambda backend: self._write(backend, request, progress, on_text))

    async def close(self) -> None:
        """Let go of the backend. It is started or reached again on the next call."""
        backend, self._backend = self._backend, None
        if backend:
            await backend.close()

    def _notify(self, text: str) -> None:
        self.listener(Event("notice", text))

    async def _using(self, work: Callable[[Backend], Awaitable[T]]) -> T:
        self.busy += 1
        try:
            losses = 0
            while True:
                async with self._changing:
                    backend = self._backend = self._backend or await self._open()
                try:
                    return await work(backend)
                except EngineGone as error:
                    losses += 1
                    async with self._changing:
                        if self._backend is backend:
                            try:
                                self._lost(error, for_good=losses > RESTARTS)
                            finally:
                                await self.close()
                    if losses > RESTARTS:
                        raise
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

    async def _write(self, backend: Backend, request: Request, progress: _Progress, on_text: OnText) -> Reply:
        opening = request.opening + progress.text
        prompt = await backend.tokenize(await self._render(backend, request.messages, opening))
        room = await self._room_after(request, len(prompt))
        limit = request.max_tokens + (0 if backend.reserves_room else request.spare_tokens)
        completion = Completion(
            prompt=prompt,
            max_tokens=max(1, min(limit - progress.usage.generated_tokens, room)),
            temperature=request.temperature,
            seed=request.seed,
            stop=request.stop,
            grammar=request.grammar.after(progress.text) if request.grammar else request.schema,
            loose_end=opening[len(opening.rstrip(string.punctuation + " ")) :],
            prose=request.prose,
            # Penalties are for an agent's own words. In a number, a quote or code, repeats are right.
            sampling={k: v for k, v in self.sampling.items() if request.prose or not k.endswith("_penalty")},
            owner=request.run_id,
        )
        piece = Piece("", 0, 0)
        try:
            async with aclosing(backend.complete(completion)) as pieces:
                async for piece in pieces:
                    progress.text += piece.text
                    if piece.text and on_text(piece.text):
                        break
        finally:
            progress.usage += Usage(0, len(prompt), piece.evaluated, piece.generated)
        return Reply(progress.text, replace(progress.usage, calls=1), piece.cut_off)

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
