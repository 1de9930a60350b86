"""What every model offers: a request goes in, and a stream of text comes out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

from smallfolk.errors import ModelError
from smallfolk.models.grammar import Grammar


class PassingError(ModelError):
    """A failure that may pass, such as a rate limit or a crash. It is for the caller to try again."""

    def __init__(self, text: str, wait: float | None = None) -> None:
        super().__init__(text)
        self.wait = wait
        """The seconds that the server asked for."""


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Capabilities:
    """What a model can do."""

    steerable: bool = False
    """It obeys a request's `opening` and `grammar`."""
    probabilities: bool = False
    """It can say how likely each of a request's `options` is."""


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    max_tokens: int = 300
    temperature: float = 0.7
    seed: int = 0
    stop: tuple[str, ...] = ()
    opening: str = ""
    """Text that the reply goes on from. Set only for a model that is `steerable`."""
    grammar: Grammar | None = None
    """What may follow the opening. Set only for a model that is `steerable`."""
    schema: dict[str, Any] | None = None
    """The JSON Schema of a typed reply. A `grammar` goes before it. Unless `steerable`, it is an object."""
    options: tuple[str, ...] = ()
    """The reply is a choice of one of these. `grammar` and `schema` allow the same replies."""
    prose: bool = False
    """The reply is the agent's own words, so a sampler may steer it away from repeating the prompt."""
    agent: str = ""
    run_id: str = ""
    """Runs take turns at a busy engine."""
    spare_tokens: int = 0
    """How far past `max_tokens` a typed value may go. A model that must reserve room ignores this."""

    @property
    def text(self) -> str:
        """The whole prompt as one string."""
        return "\n\n".join(message.content for message in self.messages)

    def adding(self, line: str) -> "Request":
        """With one more line at the end of the prompt, unless that is empty."""
        *earlier, last = self.messages
        content = f"{last.content}\n{line}" if line else last.content
        return replace(self, messages=(*earlier, replace(last, content=content)))


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    prompt_tokens: int = 0
    evaluated_tokens: int = 0
    """The prompt tokens that did not come from a cache."""
    generated_tokens: int = 0
    seconds: float = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def cache_share(self) -> float:
        return max(0.0, 1 - self.evaluated_tokens / self.prompt_tokens) if self.prompt_tokens else 0.0


@dataclass(frozen=True)
class Reply:
    text: str
    """What was generated, without the request's opening."""
    usage: Usage = field(default_factory=Usage)
    cut_off: bool = False
    """It stopped at `max_tokens`."""
    reasoning: str = ""
    """Reasoning that the server sent apart. Reasoning in `<think>` tags stays in `text`."""
    probabilities: dict[str, float] | None = None
    """How likely each of the request's `options` was, adding up to 1. None if the model cannot tell."""


OnText = Callable[[str], bool | None]
"""Gets each piece of a reply. If it returns True, the model stops and returns what it has."""


class Model(Protocol):
    @property
    def name(self) -> str:
        """What `--model` takes to get this model again. It is stored, so it never holds a secret."""

    @property
    def capabilities(self) -> Capabilities: ...

    async def window(self) -> int:
        """How many tokens a prompt and its reply may have together."""

    async def count(self, messages: Sequence[Message]) -> int:
        """The tokens in this prompt: exact where the model can tell, else an estimate."""

    async def generate(self, request: Request, on_text: OnText) -> Reply:
        """Stream one reply. Cancelling this stops the model's work on it."""

    async def close(self) -> None: ...
