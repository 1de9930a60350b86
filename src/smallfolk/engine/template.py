"""Chat templates: from messages to the text of a prompt."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NoReturn

import jinja2
import jinja2.sandbox

from smallfolk.errors import ModelError
from smallfolk.models.protocol import Message
from smallfolk.models.roles import fold

NO_THINKING = {"enable_thinking": False, "reasoning_effort": "low"}
CHATML = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' + m.content + '<|im_end|>\\n' }}{% endfor %}"
    "{{ '<|im_start|>assistant\\n' }}"
)
"""What llama.cpp uses for a model that has no template."""
PROBE = "Does the template keep this?"
_PAST_REASONING = {
    "<think>": "\n</think>\n\n",
    "<think>\n": "\n</think>\n\n",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|end|><|start|>assistant": "<|channel|>final<|message|>",  # gpt-oss
}
"""How the prompt ends for a model that always reasons first, and what takes it on to its answer."""


def skip_reasoning(prompt: str) -> str:
    """The prompt, ending where the model's answer begins."""
    return prompt + next((more for end, more in _PAST_REASONING.items() if prompt.endswith(end)), "")


class ChatTemplate:
    """A model's template, rendered as llama.cpp renders it. It comes from a download, so it is sandboxed."""

    def __init__(self, model: str, source: str, variables: Mapping[str, str]) -> None:
        self._model = model
        jinja = jinja2.sandbox.ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        jinja.filters["tojson"] = _to_json
        jinja.globals.update(raise_exception=_refuse, strftime_now=lambda form: datetime.now().strftime(form))
        # `generation` blocks mark text for training, and otherwise do nothing.
        source = re.sub(r"(\{%-?\s*(?:end)?)generation(\s*-?%\})", r"\1with\2", source)
        try:
            self._template = jinja.from_string(CHATML if source in ("", "chatml") else source)
        except jinja2.TemplateError as error:
            raise self._unusable(error) from error
        self._variables = variables
        # Some templates want a message's content as a list of parts, and some have no system role.
        self._parts = False
        self._parts = not self._keeps(Message("user", PROBE))
        self._system = self._keeps(Message("system", PROBE), Message("user", "Hi"))

    def render(self, messages: Sequence[Message]) -> str:
        return self._render(fold(messages, system=self._system))

    def _keeps(self, *messages: Message) -> bool:
        try:
            return PROBE in self._render(messages)
        except ModelError:
            return False

    def _render(self, messages: Sequence[Message]) -> str:
        turns = [
            {"role": m.role, "content": [{"type": "text", "text": m.content}] if self._parts else m.content}
            for m in messages
        ]
        try:
            return self._template.render(
                messages=turns,
                add_generation_prompt=True,
                date_string=datetime.now().strftime("%d %b %Y"),
                **NO_THINKING,
                **self._variables,
            )
        except Exception as error:  # A template is a program, and can fail in any way.
            raise self._unusable(error) from error

    def _unusable(self, error: Exception) -> ModelError:
        return ModelError(f"The chat template of {self._model} failed: {str(error)[:300]}")


def _to_json(value: Any, **options: Any) -> str:
    """Jinja's own filter escapes HTML and sorts keys."""
    return json.dumps(value, **{"ensure_ascii": False, **options})


def _refuse(reason: str) -> NoReturn:
    raise jinja2.TemplateError(reason)
