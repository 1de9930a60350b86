"""A llama-server as a `Backend`. It batches and caches by itself, and shares no prefix between requests."""

import asyncio
import json
import math
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager, contextmanager
from typing import Any

import httpx

from smallfolk.engine.backend import (
    DRY_ALLOWED_LENGTH,
    DRY_BASE,
    DRY_BREAKER,
    DRY_MULTIPLIER,
    REASONING_TAGS,
    Completion,
    EngineGone,
    Piece,
    Scores,
)
from smallfolk.engine.template import NO_THINKING
from smallfolk.errors import ModelError, WindowError
from smallfolk.models.grammar import Grammar, to_gbnf
from smallfolk.models.grammar_json import for_llama_server
from smallfolk.models.protocol import Message
from smallfolk.models.roles import fold

LISTED_TOKENS = (100, 5000, 500_000)
"""The server lists only the likeliest tokens. It is asked for more while the unlisted ones could matter."""


class Server:
    reserves_room = True

    def __init__(self, name: str, client: httpx.AsyncClient) -> None:
        self.name, self._client = name, client
        self.properties: dict[str, Any] = {}
        self.window = 0
        self.capacity = 0
        """Tokens that its slots can hold together."""
        self._admitted: list[int] = []
        self._queue, self._finished = asyncio.Lock(), asyncio.Event()
        self._few = asyncio.Semaphore(4)

    async def connect(self) -> None:
        self.properties = await self._call("GET", "/props")
        if not isinstance(self.properties, dict) or "total_slots" not in self.properties:
            raise ModelError(
                f"{self.name} is not a llama-server with one model loaded. Try `openai:` for it."
            )
        # It does not say whether its slots draw on one cache. Assuming so is safe either way.
        self.capacity = self.window = int(self.properties["default_generation_settings"]["n_ctx"])

    async def close(self) -> None:
        await self._client.aclose()

    async def render(self, messages: Sequence[Message]) -> str:
        async def apply(system: bool) -> str:
            body = {
                "messages": [vars(message) for message in fold(messages, system=system)],
                "chat_template_kwargs": NO_THINKING,
            }
            return str((await self._call("POST", "/apply-template", json=body))["prompt"])

        if self.properties.get("chat_template_caps", {}).get("supports_system_role", True):
            try:
                return await apply(system=True)
            except EngineGone:
                raise
            except ModelError:
                pass  # Some templates refuse a system message without saying so beforehand.
        return await apply(system=False)

    async def tokenize(self, prompt: str) -> list[int]:
        body = {"content": prompt, "add_special": True, "parse_special": True}
        tokens: list[int] = (await self._call("POST", "/tokenize", json=body))["tokens"]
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
            **completion.sampling,
        }
        if isinstance(completion.grammar, Grammar):
            body["grammar"] = to_gbnf(completion.grammar)
        elif completion.grammar:
            body["json_schema"] = for_llama_server(completion.grammar)
        if completion.prose:
            body["dry_multiplier"], body["dry_base"] = DRY_MULTIPLIER, DRY_BASE
            body["dry_allowed_length"], body["dry_penalty_last_n"] = DRY_ALLOWED_LENGTH, cells
            body["dry_sequence_breakers"] = [DRY_BREAKER]
        evaluated = 0
        async with self._room_for(cells), aclosing(self._stream(body)) as chunks:
            async for chunk in chunks:
                evaluated = chunk.get("timings", {}).get("prompt_n", evaluated)
                cut_off = chunk.get("stop_type") == "limit"
                yield Piece(chunk["content"], evaluated, chunk.get("tokens_predicted", 0), cut_off)

    async def score(self, prompt: list[int], candidates: list[int], owner: str, *, closed: bool) -> Scores:
        evaluated = 0
        for count in LISTED_TOKENS:
            listed, read = await self._likeliest(prompt, count)
            evaluated += read
            shares = [listed.get(token, 0.0) for token in candidates]
            total = sum(shares) if closed else 1
            if total > 100 * min(listed.values()):
                break
        if not total:
            raise ModelError(f"{self.name} gives none of the options a chance.")
        return Scores([share / total for share in shares], evaluated)

    async def _likeliest(self, prompt: list[int], count: int) -> tuple[dict[int, float], int]:
        """The probabilities of the likeliest next tokens, and how many tokens the server read."""
        # It would list nothing if it wrote a part of a character. The grammar does not change the list.
        body = {"prompt": prompt, "n_predict": 1, "n_probs": count, "grammar": 'root ::= "a"'}
        async with self._room_for(len(prompt) + 1):
            with self._reaching():
                answer = self._json(await self._client.post("/completion", json=body))
        try:
            first, *rest = answer["completion_probabilities"][0]["top_logprobs"]
            listed = {entry["id"]: math.exp(entry["logprob"]) for entry in (first, *rest)}
            return listed, answer["timings"]["prompt_n"]
        except (LookupError, TypeError, ValueError):
            raise ModelError(f"{self.name} gave no probabilities. Update its llama.cpp.") from None

    @asynccontextmanager
    async def _room_for(self, cells: int) -> AsyncIterator[None]:
        """Wait for a slot and for cells. A server whose cache overflows fails every request in it."""
        async with self._queue:
            while self._admitted and (
                len(self._admitted) >= self.properties["total_slots"]
                or sum(self._admitted) + cells > self.capacity
            ):
                self._finished.clear()
                await self._finished.wait()
            self._admitted.append(cells)
        try:
            yield
        finally:
            self._admitted.remove(cells)
            self._finished.set()

    async def _stream(self, body: dict[str, Any]) -> AsyncGenerator[dict[str, Any], None]:
        with self._reaching():
            async with self._client.stream("POST", "/completion", json={**body, "stream": True}) as response:
                if not response.is_success:
                    await response.aread()
                    raise self._refusal(response)
                stopped, unfinished = False, b""
                # Split as bytes: to Python's text methods, some characters inside a JSON string end a line.
                async for data in response.aiter_bytes():
                    *lines, unfinished = (unfinished + data).split(b"\n")
                    for line in lines:
                        if line.startswith((b"data: {", b"error: {")):
                            chunk = json.loads(line.partition(b" ")[2].decode(errors="replace"))
                            if "content" not in chunk:
                                raise self._error(chunk.get("error", chunk))
                            stopped = chunk.get("stop", False)
                            yield chunk
        if not stopped:
            raise EngineGone(f"{self.name} hung up in the middle of a reply.")

    async def _call(self, method: str, path: str, **options: Any) -> Any:
        async with self._few:
            with self._reaching():
                return self._json(await self._client.request(method, path, **options))

    def _json(self, response: httpx.Response) -> Any:
        if not response.is_success:
            raise self._refusal(response)
        try:
            return response.json()
        except ValueError:
            raise ModelError(
                f"{self.name} does not answer as a llama-server does. Check its address."
            ) from None

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.TimeoutException as error:
            raise EngineGone(f"{self.name} did not answer in time. Check that it is running.") from error
        except httpx.TransportError as error:
            raise EngineGone(f"Cannot reach {self.name}. Check that its server is running.") from error

    def _refusal(self, response: httpx.Response) -> ModelError:
        if response.status_code in (401, 403):
            return ModelError(f"{self.name} refused the API key. Set LLAMA_API_KEY to the server's key.")
        try:
            return self._error(response.json()["error"])
        except (ValueError, KeyError, TypeError):
            return ModelError(
                f"{self.name} answered {response.status_code}. Check that it is a llama-server."
            )

    def _error(self, error: object) -> ModelError:
        details = error if isinstance(error, dict) else {"message": error}
        kind = WindowError if details.get("type") == "exceed_context_size_error" else ModelError
        return kind(f"{self.name} failed: {str(details.get('message'))[:300]}")
