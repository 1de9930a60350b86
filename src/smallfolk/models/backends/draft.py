"""A reply as it arrives from a server: its text, its reasoning and what it cost."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from smallfolk.models.backends.probabilities import ScoredToken
from smallfolk.models.protocol import Message, OnText, Request
from smallfolk.models.reasoning import CLOSE, OPEN, may_open_reasoning, split_reasoning
from smallfolk.models.stops import cut_at_stop, safe_to_show

REASONING_ROOM = 4096
"""Tokens that a model which cannot stop reasoning gets beyond the reply's own."""
MAX_BELIEVABLE_COUNT = 100_000_000
_TOKEN = re.compile(r"[A-Za-z]{1,7}|[^\W\d\x00-\x7f\u2e80-\U0010ffff]{1,2}|\n+|\S")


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
    _raw: str = ""
    _sent_apart: str = ""
    _shown: int = 0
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
        self._sent_apart += reasoning.encode(errors="replace").decode()
        self._raw += self._decoder.decode(piece.encode("utf-16-le", "surrogatepass"))
        # No token is this long, so the server has ignored the limit.
        if len(self._raw) + len(self._sent_apart) > 64 * self.limit + 4000:
            self.cut_off = True
            return True
        if may_open_reasoning(self._raw):
            return False
        if self._split(is_opened=self.begins_in_reasoning):
            return True
        if self.reasoning_room and not self.request.schema and estimate(self.text) > self.request.max_tokens:
            self.cut_off = True
            return True
        return self._show(safe_to_show(self.text, self.request.stop))

    def finish(self) -> None:
        """No more will come."""
        # A reply that ends by itself with no closing tag was no reasoning, whatever earlier ones were.
        self._split(is_opened=self.begins_in_reasoning and (self.cut_off or CLOSE in self._raw))
        self._show(self.text)

    def _split(self, *, is_opened: bool) -> bool:
        """Set the reasoning and the text from what has come, and say whether the text has met a stop."""
        has_tag = self._raw.lstrip().startswith(OPEN)
        inline, text = split_reasoning(OPEN * (is_opened and not has_tag) + self._raw, self._prompt)
        if inline and not (has_tag or self.begins_in_reasoning):
            self.begins_in_reasoning, self._shown = True, 0
        self.reasoning = self._sent_apart + inline
        self.text, stopped = cut_at_stop(text, self.request.stop)
        return stopped

    @cached_property
    def _prompt(self) -> str:
        return self.request.text

    def _show(self, ready: str) -> bool:
        new = ready[self._shown :]
        self._shown += len(new)
        return bool(new and self.on_text(new))
