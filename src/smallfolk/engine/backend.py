"""What a `LlamaModel` needs from whatever runs its weights: our own engine, or a llama-server."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from smallfolk.models.grammar import Grammar
from smallfolk.models.protocol import Message
from smallfolk.models.reasoning import CLOSE, OPEN
from smallfolk.models.schemas import Schema

# llama.cpp's DRY sampler pushes a token down the more of an earlier stretch it would continue.
DRY_MULTIPLIER, DRY_BASE, DRY_ALLOWED_LENGTH, DRY_BREAKER = 0.8, 1.75, 4, "\n"
REASONING_TAGS = (OPEN, CLOSE)
"""Other control tokens are left out of a reply. These stay, so that reasoning can be told from the answer."""


@dataclass(frozen=True)
class Completion:
    prompt: list[int]
    max_tokens: int
    temperature: float
    seed: int
    stop: Sequence[str]
    grammar: Grammar | Schema | None
    loose_end: str
    """Punctuation that ends the prompt, which the model may rather write as one token with what follows."""
    prose: bool
    sampling: dict[str, Any]
    """Settings such as `top_k`, by llama-server's names."""
    owner: str


@dataclass(frozen=True)
class Piece:
    """The next text of a reply, with the counts so far."""

    text: str
    evaluated: int
    generated: int
    cut_off: bool = False


@dataclass(frozen=True)
class Score:
    """How likely each candidate is to come next: among themselves if `closed`, else among all tokens."""

    prompt: list[int]
    candidates: list[int]
    owner: str
    closed: bool


@dataclass(frozen=True)
class Scores:
    probabilities: list[float]
    evaluated: int


@dataclass(frozen=True)
class Tokenize:
    prompt: str


class Cancel:
    """Stops the earlier request that has the same number."""


@dataclass(frozen=True)
class Retire:
    """This owner will make no more calls. It has no answer."""

    owner: str


class Backend(Protocol):
    reserves_room: bool
    """A reply holds room for all its `max_tokens` from its start."""

    @property
    def alive(self) -> bool:
        """False once it has crashed or hung up."""

    async def render(self, messages: Sequence[Message]) -> str:
        """The prompt as the model's chat template writes it."""

    async def tokenize(self, prompt: str) -> list[int]:
        """Control tokens are obeyed, and a beginning-of-text token is added if the model wants one."""

    def complete(self, completion: Completion) -> AsyncGenerator[Piece, None]:
        """Closing the stream stops the work on it."""

    async def score(self, request: Score) -> Scores: ...

    async def close(self) -> None: ...
