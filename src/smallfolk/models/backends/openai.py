"""OpenAI, and the servers that speak its chat API."""

import os
import re
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from smallfolk import settings
from smallfolk.errors import ModelError, WindowError
from smallfolk.models.backends.draft import Draft, believable, estimate, prompt_estimate
from smallfolk.models.backends.ollama import OllamaModel
from smallfolk.models.backends.probabilities import ALTERNATIVES, ScoredToken
from smallfolk.models.backends.served import DEFAULT_WINDOW, ServedModel
from smallfolk.models.backends.server import Refusal, Server, Strange, parse_address
from smallfolk.models.news import notice
from smallfolk.models.protocol import OnText, PassingError, Reply, Request

TITLE, KEY = "The OpenAI-compatible server", "OPENAI_API_KEY"
OPENAI = "https://api.openai.com/v1"
OPENAI_WINDOW = 128_000
WINDOW_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length")
# What a server may refuse, and what the user is told once it is left out.
OPTIONAL = {
    "max_tokens": "",
    "stream_options": "",
    "chat_template_kwargs": "",
    "response_format": "cannot be held to this schema, so its replies are only checked against it",
    "temperature": "does not take a temperature, so it uses its own",
    "seed": "",
    "store": "",
    "stop": "",
    "logprobs": "gives no probabilities for its choices",
}
EFFORTS = ("none", "minimal", "low")
"""Values of `reasoning_effort`. Each is tried when the one before is refused."""
_REFUSING = re.compile(r"(?i)support|unknown|unrecog|invalid|permitted|allowed|unexpected|must be")


class OpenAIModel(ServedModel):
    """`base_url` and `api_key` default to OPENAI_BASE_URL and OPENAI_API_KEY."""

    def __init__(self, name: str, base_url: str | None = None, api_key: str | None = None) -> None:
        key, advice = (
            os.environ.get(KEY, "") if api_key is None else api_key,
            "Start it, or check OPENAI_BASE_URL.",
        )
        server = Server(TITLE, _base(base_url), key=key, variable=KEY, advice=advice)
        # An address given here is part of the name, or a resumed run would send its prompts elsewhere.
        super().__init__(f"openai:{name}@{server.url}" if base_url else f"openai:{name}", server)
        self._model = name
        self._left_out = {"chat_template_kwargs", "max_tokens"} if server.url == OPENAI else set()
        self._efforts = list(EFFORTS)
        self._has_answered = False
        self._may_cut = server.url != OPENAI
        self._longest_whole = (0, 0)
        """The longest prompt that the server is known to have read whole: our estimate, and its count."""
        self._ollama: OllamaModel | None = None

    async def _find_window(self) -> int:
        chosen = settings.number_setting("window")
        if self._server.url != OPENAI:
            told = await self._told_window()
            return min(filter(None, (told, chosen)), default=DEFAULT_WINDOW)
        if not self._server.has_key:
            raise ModelError(f"{self.name} needs {KEY}, or OPENAI_BASE_URL for another server.")
        return chosen or OPENAI_WINDOW

    async def generate(self, request: Request, on_text: OnText) -> Reply:
        await self.window()
        if self._ollama:
            return await self._ollama.generate(request, on_text)
        reply = await super().generate(request, on_text)
        self._has_answered = True
        return reply

    async def close(self) -> None:
        await super().close()
        if self._ollama:
            await self._ollama.close()

    async def _told_window(self) -> int | None:
        listed = [item for item in (await self._peek("models")).get("data") or [] if isinstance(item, dict)]
        entry = next((item for item in listed if item.get("id") == self._model), {})
        if any(item.get("owned_by") == "llamacpp" for item in listed):
            self._may_cut = False
            slot = (await self._peek("../props")).get("default_generation_settings", {})
            entry = {"context_length": slot.get("n_ctx")}
        if sizes := [size for field in WINDOW_FIELDS if (size := believable(entry.get(field)))]:
            return sizes[0]
        has_version = list(await self._peek("../api/version")) == ["version"]
        if has_version and "models" in await self._peek("../api/ps"):
            # Ollama's /v1 cuts a long prompt in silence, and its own API can be told not to.
            self._ollama = OllamaModel(self._model, self._server.above("Ollama"))
            self._ollama.options = self.options
            return await self._ollama.window()
        return None

    async def _peek(self, route: str) -> dict[str, Any]:
        """Ask for something that not every server offers."""
        try:
            return await self._server.ask(route)
        except (Refusal, PassingError, Strange):
            return {}

    async def _stream(self, draft: Draft, messages: list[dict[str, str]]) -> None:
        draft.sent = self._body(draft)
        await self._read(draft, draft.sent | self.options | {"messages": messages})
        draft.hidden_reasoning |= draft.cut_off and not draft.text
        if self._may_cut and await self._was_cut(draft, messages):
            raise WindowError(
                f"{self._server} read only {draft.prompt_tokens:,} tokens of a prompt of "
                f"{len(draft.request.text.split()):,} words. "
                "Give it a larger window, or set SMALLFOLK_WINDOW to the one that it has."
            )

    async def _was_cut(self, draft: Draft, messages: list[dict[str, str]]) -> bool:
        """Whether the server left out a part of the prompt, as some do when it passes their window."""
        counted = draft.prompt_tokens
        if counted <= 500:
            return False
        if counted < 0.8 * len(draft.request.text.split()):  # A word is at least a token.
            return True
        estimated = prompt_estimate(draft.request.messages)
        known_estimate, known_count = self._longest_whole
        in_proportion = known_count and counted / estimated > 0.95 * known_count / known_estimate
        if counted <= known_count or in_proportion:
            return False
        # Only the server can count exactly. If it cuts, a slightly shorter prompt counts the same.
        longest = max(messages, key=lambda message: len(message["content"]))
        kept, dropped = longest["content"][:-200], longest["content"][-200:]
        shorter = [each | {"content": kept or "."} if each is longest else each for each in messages]
        probe = Draft(replace(draft.request, max_tokens=16, stop=(), options=()), lambda _: None)
        await self._read(probe, self._body(probe) | self.options | {"messages": shorter})
        if counted - probe.prompt_tokens < estimate(dropped) / 4:
            return True
        self._longest_whole = (estimated, counted)
        return False

    def _adapt(self, refusal: Refusal, draft: Draft) -> bool:
        if refusal.status not in (400, 403, 422) or any(field in refusal.words for field in self.options):
            return False
        ours = draft.sent.keys() - self.options.keys() - ({"store"} if self._server.url == OPENAI else set())
        named = [field for field in OPTIONAL if field in ours and field in refusal.words]
        if named and _REFUSING.search(refusal.words):
            field = named[0]
            refused = _schema_field(draft.request) if field == "response_format" else field
            if OPTIONAL[field] and refused not in self._left_out:
                notice(f"{self.name} {OPTIONAL[field]}.")
            self._left_out.add(refused)
            if field == "logprobs":
                self.capabilities = replace(self.capabilities, probabilities=False)
            return True
        if "reasoning_effort" in ours and "reasoning" in refusal.words.lower():
            self._efforts = [effort for effort in self._efforts if effort != draft.sent["reasoning_effort"]]
            return True
        hints = ours & {"reasoning_effort", "chat_template_kwargs"} or ours & {"store"}
        if hints and refusal.status != 403 and not self._has_answered:  # Not all say what they refuse.
            self._left_out |= hints
            return True
        return False

    def _body(self, draft: Draft) -> dict[str, Any]:
        request = draft.request
        body: dict[str, Any] = {
            "model": self._model,
            "stream": True,
            "store": False,
            "stream_options": {"include_usage": True},
            "max_completion_tokens" if "max_tokens" in self._left_out else "max_tokens": draft.limit,
            "temperature": request.temperature,
            "seed": request.seed % 2**31,
            "chat_template_kwargs": {"enable_thinking": False},
        }
        if self._efforts:
            body["reasoning_effort"] = self._efforts[0]
        # A server would apply the stop texts to the reasoning too.
        if not draft.reasoning_room and (stops := [stop for stop in request.stop if stop][:4]):
            body["stop"] = stops
        if request.options and "logprobs" not in self._left_out:
            body |= {"logprobs": True, "top_logprobs": ALTERNATIVES}
        if request.schema and _schema_field(request) not in self._left_out:
            closed = strict(request.schema)
            schema = {"name": "reply", "schema": closed or request.schema, "strict": closed is not None}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return {field: value for field, value in body.items() if field not in self._left_out}

    async def _read(self, draft: Draft, body: dict[str, Any]) -> None:
        finished = False
        async with aclosing(self._server.chunks("chat/completions", body)) as chunks:
            async for chunk in chunks:
                if chunk.get("done"):
                    return
                if usage := chunk.get("usage"):
                    _read_usage(draft, usage)
                for choice in chunk.get("choices") or []:
                    delta = choice.get("delta") or choice.get("message") or {}
                    reason = choice.get("finish_reason")
                    if reason == "content_filter" or delta.get("refusal"):
                        raise ModelError(
                            f"{self.name} declined to answer. Reword the prompt, or use another model."
                        )
                    scored = (choice.get("logprobs") or {}).get("content") or []
                    draft.scored += map(ScoredToken.read, scored)
                    reasoning = delta.get("reasoning_content") or delta.get("reasoning")
                    if self._take(draft, delta.get("content"), reasoning):
                        return
                    finished |= bool(reason)
                    draft.cut_off |= reason == "length"
        if not finished:
            raise self._server.dropped()

    def _not_found(self, refusal: Refusal) -> ModelError:
        return ModelError(
            f'{self._server} did not find "{self._model}" (HTTP 404): {refusal.words}. '
            "Check the model's name, and that the address ends as the server says, usually in /v1."
        )


def _schema_field(request: Request) -> str:
    """What is left out once this schema is refused. The server may well take others."""
    return f"response_format {request.schema}"


def _read_usage(draft: Draft, usage: dict[str, Any]) -> None:
    prompt, completion = (usage.get(f"{part}_tokens_details") or {} for part in ("prompt", "completion"))
    draft.prompt_tokens = believable(usage.get("prompt_tokens"))
    draft.generated_tokens = believable(usage.get("completion_tokens"))
    draft.cached_tokens = believable(prompt.get("cached_tokens"))
    draft.hidden_reasoning = believable(completion.get("reasoning_tokens")) > 0


def key_for(address: str) -> str:
    """The user's key, if this is the address that it is for. A name in a shared file must not draw it out."""
    same = Server(TITLE, _base(address)).url == Server(TITLE, _base(None)).url
    return os.environ.get(KEY, "") if same else ""


def _base(address: str | None) -> str:
    url = parse_address(TITLE, address or os.environ.get("OPENAI_BASE_URL") or OPENAI)
    return str(url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions") or "/v1"))


def strict(schema: dict[str, Any]) -> dict[str, Any] | None:
    """The schema with every field required and no others allowed; None if it has free-form keys."""
    closed = {key: value for key, value in schema.items() if key != "default"}
    if schema.get("type") == "object":
        if "properties" not in schema or schema.get("additionalProperties"):
            return None
        closed |= {"required": list(schema["properties"]), "additionalProperties": False}
    for key, value in schema.items():
        if key in ("properties", "$defs"):
            closed[key] = {name: strict(inner) for name, inner in value.items()}
            inners = list(closed[key].values())
        elif key in ("anyOf", "oneOf", "allOf", "prefixItems"):
            closed[key] = inners = [strict(inner) for inner in value]
        elif key == "items" and isinstance(value, dict):
            closed[key] = strict(value)
            inners = [closed[key]]
        else:
            continue
        if None in inners:
            return None
    return closed
