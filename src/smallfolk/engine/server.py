"""A llama-server as a `Backend`. It batches and caches by itself, and shares no prefix between requests."""

import asyncio
import math
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any

from smallfolk.engine.backend import (
    DRY_ALLOWED_LENGTH,
    DRY_BASE,
    DRY_BREAKER,
    DRY_MULTIPLIER,
    REASONING_TAGS,
    Completion,
    Piece,
    Score,
    Scores,
)
from smallfolk.engine.template import NO_THINKING
from smallfolk.errors import ModelError
from smallfolk.models.backends.server import Refusal, Server
from smallfolk.models.grammar import Grammar, to_gbnf
from smallfolk.models.grammar_json import for_llama_server, for_llguidance
from smallfolk.models.protocol import Message
from smallfolk.models.roles import fold

LISTED_TOKENS = (100, 5000, 500_000)
"""The server lists only the likeliest tokens. It is asked for more while the unlisted ones could matter."""


class LlamaServer:
    reserves_room = True
    has_llguidance = False
    """It is known to be built with llguidance, as the wheel's is."""

    def __init__(self, server: Server, capacity: int = 0) -> None:
        """`capacity` is the tokens that its slots can hold together, if that is known."""
        self.server, self._capacity = server, capacity
        # It closes a connection after a stream without saying so, which would look like a crash.
        server.headers["Connection"] = "close"
        self.properties: dict[str, Any] = {}
        self.window = 0
        self._admitted: list[int] = []
        self._queue, self._finished = asyncio.Lock(), asyncio.Event()
        self._few = asyncio.Semaphore(4)

    @property
    def alive(self) -> bool:
        return self.server.alive

    async def connect(self) -> None:
        try:
            self.properties = await self.server.ask("props")
        except Refusal as refusal:
            if refusal.status != 404:
                raise
        if "total_slots" not in self.properties:
            raise ModelError(
                f"{self.server} is not a llama-server with one model loaded. Try `openai:` for it."
            )
        self.window = int(self.properties["default_generation_settings"]["n_ctx"])
        # It does not say whether its slots draw on one cache. Assuming so is safe either way.
        self._capacity = self._capacity or self.window

    async def close(self) -> None:
        await self.server.close()

    async def render(self, messages: Sequence[Message]) -> str:
        async def apply(system: bool) -> str:
            turns = [vars(message) for message in fold(messages, system=system)]
            body = {"messages": turns, "chat_template_kwargs": NO_THINKING}
            async with self._few:
                return str((await self.server.ask("apply-template", body))["prompt"])

        if self.properties.get("chat_template_caps", {}).get("supports_system_role", True):
            with suppress(Refusal):  # Some templates refuse a system message without saying so beforehand.
                return await apply(system=True)
        return await apply(system=False)

    async def tokenize(self, prompt: str) -> list[int]:
        body = {"content": prompt, "add_special": True, "parse_special": True}
        async with self._few:
            tokens: list[int] = (await self.server.ask("tokenize", body))["tokens"]
        # The template and the tokenizer may each have put in a beginning-of-text token.
        start = self.properties.get("bos_token")
        return tokens[1:] if start and prompt.startswith(start) and tokens[:1] == tokens[1:2] else tokens

    async def complete(self, completion: Completion) -> AsyncGenerator[Piece, None]:
        cells = len(completion.prompt) + completion.max_tokens
        body: dict[str, Any] = {
            "prompt": completion.prompt,
            "n_predict": completion.max_tokens,
            "temperature": completion.temperature,
            "seed": completion.seed,
            "stop": completion.stop,
            "preserved_tokens": REASONING_TAGS,
            "timings_per_token": True,
            "stream": True,
            **completion.sampling,
        }
        if isinstance(completion.grammar, Grammar):
            body["grammar"] = to_gbnf(completion.grammar)
        elif completion.grammar and self.has_llguidance:
            # It would tokenize forced text with SentencePiece's leading space, and then drop the grammar.
            body["grammar"] = f'%llguidance {{"no_forcing": true}}\n{for_llguidance(completion.grammar)}'
        elif completion.grammar:
            body["json_schema"] = for_llama_server(completion.grammar)
        if completion.prose:
            body["dry_multiplier"], body["dry_base"] = DRY_MULTIPLIER, DRY_BASE
            body["dry_allowed_length"], body["dry_penalty_last_n"] = DRY_ALLOWED_LENGTH, cells
            body["dry_sequence_breakers"] = [DRY_BREAKER]
        evaluated, stopped = 0, False
        chunks = self.server.chunks("completion", body)
        async with self._room_for(cells), self.server.patiently(), aclosing(chunks):
            async for chunk in chunks:
                self.server.note_progress()
                evaluated, stopped = (
                    chunk.get("timings", {}).get("prompt_n", evaluated),
                    chunk.get("stop", False),
                )
                cut_off = chunk.get("stop_type") == "limit"
                yield Piece(chunk.get("content", ""), evaluated, chunk.get("tokens_predicted", 0), cut_off)
        if not stopped:
            raise self.server.dropped()

    async def score(self, request: Score) -> Scores:
        evaluated = 0
        for count in LISTED_TOKENS:
            listed, read = await self._likeliest(request.prompt, count)
            evaluated += read
            shares = [listed.get(token, 0.0) for token in request.candidates]
            total = sum(shares) if request.closed else 1
            if total > 100 * min(listed.values()):
                break
        if not total:
            raise ModelError(f"{self.server} gives none of the options a chance.")
        return Scores([share / total for share in shares], evaluated)

    async def _likeliest(self, prompt: list[int], count: int) -> tuple[dict[int, float], int]:
        """The probabilities of the likeliest next tokens, and how many tokens the server read."""
        # It would list nothing if it wrote a part of a character. The grammar does not change the list.
        body = {"prompt": prompt, "n_predict": 1, "n_probs": count, "grammar": 'root ::= "a"'}
        async with self._room_for(len(prompt) + 1):
            answer = await self.server.ask("completion", body)
        try:
            first, *rest = answer["completion_probabilities"][0]["top_logprobs"]
            listed = {entry["id"]: math.exp(entry["logprob"]) for entry in (first, *rest)}
            return listed, answer["timings"]["prompt_n"]
        except (LookupError, TypeError, ValueError):
            raise ModelError(f"{self.server} gave no probabilities. Update its llama.cpp.") from None

    @asynccontextmanager
    async def _room_for(self, cells: int) -> AsyncIterator[None]:
        """Wait for a slot and for cells. A server whose cache overflows fails every request in it."""
        async with self._queue:
            while self._admitted and (
                len(self._admitted) >= self.properties["total_slots"]
                or sum(self._admitted) + cells > self._capacity
            ):
                self._finished.clear()
                await self._finished.wait()
            self._admitted.append(cells)
        try:
            yield
        finally:
            self._admitted.remove(cells)
            self._finished.set()
