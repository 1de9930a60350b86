"""The HTTP interface of llama.cpp's server."""

import json
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import httpx

from smallfolk.errors import ModelError, WindowError
from smallfolk.models.protocol import Message
from smallfolk.models.roles import fold


class ServerGone(ModelError):
    """The server cannot be reached, or hung up."""


class Server:
    def __init__(self, name: str, client: httpx.AsyncClient) -> None:
        self.name, self._client = name, client
        self.properties: dict[str, Any] = {}

    async def connect(self) -> None:
        self.properties = await self._call("GET", "/props")
        if not isinstance(self.properties, dict) or "total_slots" not in self.properties:
            raise ModelError(
                f"{self.name} is not a llama-server with one model loaded. Try `openai:` for it."
            )

    async def close(self) -> None:
        await self._client.aclose()

    async def render(self, messages: Sequence[Message]) -> str:
        """The prompt as the model's chat template writes it."""

        async def apply(system: bool) -> str:
            body = {
                "messages": [vars(message) for message in fold(messages, system=system)],
                "chat_template_kwargs": {"enable_thinking": False},
            }
            return str((await self._call("POST", "/apply-template", json=body))["prompt"])

        if self.properties.get("chat_template_caps", {}).get("supports_system_role", True):
            try:
                return await apply(system=True)
            except ServerGone:
                raise
            except ModelError:
                pass  # Some templates refuse a system message without saying so beforehand.
        return await apply(system=False)

    async def tokenize(self, prompt: str) -> tuple[int, ...]:
        body = {"content": prompt, "add_special": True, "parse_special": True}
        tokens = (await self._call("POST", "/tokenize", json=body))["tokens"]
        # The template and the tokenizer may each have put in a beginning-of-text token.
        start = self.properties.get("bos_token")
        return tuple(
            tokens[1:] if start and prompt.startswith(start) and tokens[:1] == tokens[1:2] else tokens
        )

    async def can_save(self) -> bool:
        """Whether it was started with a folder for slots. If so, an unknown action is merely a 400."""
        with self._reaching():
            return (await self._client.post("/slots/0", params={"action": "none"})).status_code == 400

    async def slot(self, slot: int, action: str, filename: str = "") -> None:
        await self._call("POST", f"/slots/{slot}", params={"action": action}, json={"filename": filename})

    async def complete(self, body: dict[str, Any]) -> AsyncGenerator[dict[str, Any], None]:
        """Stream a completion's chunks. Closing the stream stops the server's work on it."""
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
            raise ServerGone(f"{self.name} hung up in the middle of a reply.")

    async def _call(self, method: str, path: str, **options: Any) -> Any:
        with self._reaching():
            response = await self._client.request(method, path, **options)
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
            raise ServerGone(f"{self.name} did not answer in time. Check that it is running.") from error
        except httpx.TransportError as error:
            raise ServerGone(f"Cannot reach {self.name}. Check that its server is running.") from error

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
