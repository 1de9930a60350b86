"""Ollama, by its own API: the OpenAI-compatible one cuts a long prompt in silence."""

import os
import re
from contextlib import aclosing
from typing import Any

from smallfolk import settings
from smallfolk.errors import ModelError
from smallfolk.models.backends.draft import Draft, believable
from smallfolk.models.backends.probabilities import ALTERNATIVES, ScoredToken
from smallfolk.models.backends.served import DEFAULT_WINDOW, ServedModel
from smallfolk.models.backends.server import Refusal, Server, parse_address


class OllamaModel(ServedModel):
    """A model that Ollama has pulled. `host` is written as OLLAMA_HOST is, which is its default."""

    def __init__(self, name: str, host: str | Server | None = None) -> None:
        if isinstance(host, Server):
            server = host
        else:
            address = ollama_address(host or os.environ.get("OLLAMA_HOST", ""))
            server = Server("Ollama", address, advice="Start it with `ollama serve`, or set OLLAMA_HOST.")
        super().__init__(f"ollama:{name}@{server.url}" if host else f"ollama:{name}", server)
        self._model = name
        self._think: bool | str = False

    async def _find_window(self) -> int:
        shown = await self._server.ask("api/show", {"model": self._model})
        facts = shown.get("model_info") or {}
        own = re.search(r"(?m)^num_ctx\s+(\d+)", shown.get("parameters") or "")
        chosen = self.options.get("num_ctx") or settings.number_setting("window")
        wanted = chosen or (int(own[1]) if own else DEFAULT_WINDOW)
        # Ollama drops a system message that the model's template has no place for.
        template = shown.get("template") or ""
        built_in = re.search(r"(?m)^RENDERER ", shown.get("modelfile") or "")  # In the template's place.
        if ".Prompt" in template and not (built_in or re.search(r"\.System|\.Messages", template)):
            self._folds = True
        if "thinking" in (shown.get("capabilities") or []):
            self._think = _least_thinking(template, facts)
        if self._think:
            self._learn_of_reasoning()
        most = believable(facts.get(f"{facts.get('general.architecture')}.context_length"))
        return int(min(wanted, most or wanted))

    async def _stream(self, draft: Draft, messages: list[dict[str, str]]) -> None:
        request = draft.request
        options: dict[str, Any] = {
            "num_predict": draft.limit,
            "temperature": request.temperature,
            "seed": request.seed % 2**31,
        }
        if threads := settings.number_setting("threads"):
            options["num_thread"] = threads
        options |= self.options | {"num_ctx": self._window}
        # Stop texts are left to the draft: given here, they would replace those that end the model's turn.
        body = {"model": self._model, "messages": messages, "options": options, "stream": True}
        body |= {"think": self._think, "truncate": False, "shift": False}
        if request.schema:
            body["format"] = request.schema
        if request.options:
            body |= {"logprobs": True, "top_logprobs": ALTERNATIVES}
        async with aclosing(self._server.chunks("api/chat", body)) as chunks:
            async for chunk in chunks:
                message = chunk.get("message") or {}
                if message.get("content"):
                    draft.scored += map(ScoredToken.read, chunk.get("logprobs") or [])
                if self._take(draft, message.get("content"), message.get("thinking")):
                    return
                if chunk.get("done"):
                    draft.cut_off = chunk.get("done_reason") == "length"
                    draft.prompt_tokens = believable(chunk.get("prompt_eval_count"))
                    draft.generated_tokens = believable(chunk.get("eval_count"))
                    return
        raise self._server.dropped()

    def _not_found(self, refusal: Refusal) -> ModelError:
        if "model" not in refusal.words.lower():
            return self._server.strange()
        name = self._model
        return ModelError(f'{self._server} has no model "{name}". Get it with `ollama pull {name}`.')


def _least_thinking(template: str, facts: dict[str, Any]) -> bool | str:
    """The value of `think` for a model that can think.

    Told not to, a model with no switch thinks all the same, and Ollama then passes that off as the answer.
    """
    if facts.get("general.architecture") in ("gptoss", "gpt-oss"):
        return "low"
    has_switch = re.search(r"\.Think\b|enable_thinking", template)
    return not has_switch and ("<think>" in template or facts.get("general.finetune") == "Thinking")


def ollama_address(host: str) -> str:
    """Read a host as Ollama does: with no scheme the port is 11434, and 0.0.0.0 means this machine."""
    host = host.strip().strip("\"'")
    bare = "://" not in host
    if bare and re.fullmatch(r"[0-9a-f]*(:[0-9a-f]*){2,}", host):
        host = f"[{host}]"
    if not host or host.startswith(":"):
        host = "127.0.0.1" + host
    url = parse_address("Ollama", f"http://{host}" if bare else host)
    if bare and url.port is None and not re.search(r":80(/|$)", host):
        url = url.copy_with(port=11434)
    return str(url.copy_with(host={"0.0.0.0": "127.0.0.1", "::": "::1"}.get(url.host, url.host)))
