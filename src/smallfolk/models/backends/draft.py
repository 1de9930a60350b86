"""A reply as it arrives from a server: its text, its reasoning and what it cost."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from smallfolk.models.backends.probabilities import ScoredToken
from smallfolk.models.protocol import Message, OnText, Request
from smallfolk.models.stops import cut_at_stop, safe_to_show

REASONING_ROOM = 4096
"""Tokens that a model which cannot stop reasoning gets beyond the reply's own."""
MAX_BELIEVABLE_COUNT = 100_000_000
_TOKEN = re.compile(r"[A-Za-z]{1,7}|[^\W\d\x00-\x7f\u2e80-\U0010ffff]{1,2}|\n+|\S")
_OPEN, _CLOSE = "<think>", "</think>"


def estimate(text: str) -> int:
    return len(_TOKEN.findall(text))


def prompt_estimate(messages: Sequence[Message]) -> int:
    return 3 + sum(5 + estimate(message.content) for message in messages)


def believable(count: object) -> int:
    """A server's count of tokens, or 0 if it gave none that can be true."""
    return count if type(count) is int and 0 <= count <= MAX_BELIEVABLE_COUNT else 0


def _utf16_decoder() -> codecs.IncrementalDecoder:
    return codecs.getincrementaldecoder("utf-16-le")("replace")


@dataclass
class Draft:
    """It applies the stop texts itself, since servers differ on them."""

    request: Request
    on_text: OnText
    reasoning_room: int = 0
    """What the server may write beyond `max_tokens`. The draft then holds the text to that limit."""
    begins_in_reasoning: bool = False
    """The model's template opens the reasoning, so only its closing tag arrives."""
    sent: dict[str, Any] = field(default_factory=dict)
    """The request's fields that we chose, any of which the server may refuse."""
    text: str = ""
    reasoning: str = ""
    hidden_reasoning: bool = False
    cut_off: bool = False
    prompt_tokens: int = 0
    cached_tokens: int = 0
    generated_tokens: int = 0
    scored: list[ScoredToken] = field(default_factory=list)
    _shown: int = 0
    _past_reasoning: bool = False
    # JSON can hold half of a surrogate pair. This joins the halves, and replaces one that stays alone.
    _decoder: codecs.IncrementalDecoder = field(default_factory=_utf16_decoder)

    @property
    def limit(self) -> int:
        """The most tokens that the server is to write."""
        return self.request.max_tokens + self.reasoning_room

    @property
    def has_reasoned(self) -> bool:
        return bool(self.reasoning.strip()) or self.hidden_reasoning

    def add(self, piece: str, reasoning: str = "") -> bool:
        """Take in more of the reply, and say whether that is enough."""
        self.reasoning += reasoning.encode(errors="replace").decode()
        self.text += self._decoder.decode(piece.encode("utf-16-le", "surrogatepass"))
        # No token is this long, so the server has ignored the limit.
        if len(self.text) + len(self.reasoning) > 64 * self.limit + 4000:
            self.cut_off = True
            return True
        if self._is_reasoning():
            return False
        self.text, stopped = cut_at_stop(self.text, self.request.stop)
        if stopped:
            return True
        if self.reasoning_room and not self.request.schema and estimate(self.text) > self.request.max_tokens:
            self.cut_off = True
            return True
        return self._show(safe_to_show(self.text, self.request.stop))

    def finish(self) -> None:
        """No more will come."""
        unclosed = self._opened() or (self.begins_in_reasoning and self.cut_off)
        if unclosed and not self._past_reasoning:
            self.reasoning += self.text.lstrip().removeprefix(_OPEN)
            self.text = ""
        self.text, _ = cut_at_stop(self.text, self.request.stop)
        self._show(self.text)

    def _opened(self) -> bool:
        return self.text.lstrip().startswith(_OPEN)

    def _is_reasoning(self) -> bool:
        """Move reasoning that came as text out of it, and say whether the text may still be reasoning."""
        if self._past_reasoning:
            self.text = self.text.lstrip()
            return False
        # A closing tag alone ends reasoning too, unless the reply can be quoting it.
        unopened = f"\n{_CLOSE}" in self.text and _OPEN not in self.text and _CLOSE not in self.request.text
        self.begins_in_reasoning |= unopened
        if not (self._opened() or self.begins_in_reasoning):
            return _OPEN.startswith(self.text.lstrip())
        thought, closed, answer = self.text.partition(_CLOSE)
        if closed:
            self.reasoning += thought.strip().removeprefix(_OPEN).strip()
            self.text, self._past_reasoning, self._shown = answer.lstrip(), True, 0
        return not closed

    def _show(self, ready: str) -> bool:
        new = ready[self._shown :]
        self._shown += len(new)
        return bool(new and self.on_text(new))
