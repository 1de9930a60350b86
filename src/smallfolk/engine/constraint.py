"""Holding a reply to a grammar or a JSON Schema, with llguidance."""

import json
import re

import llguidance
import numpy as np
from numpy.typing import NDArray

from smallfolk.errors import ModelError
from smallfolk.models.grammar import Chars, Grammar, Text, rules_of
from smallfolk.models.grammar_json import for_llguidance
from smallfolk.models.schemas import Schema

# llguidance's own limits suit a public server. A choice among a passage's phrases passes them.
_LIMITS = llguidance.LLParserLimits(
    initial_lexer_fuel=100_000_000,
    step_lexer_fuel=100_000_000,
    max_lexer_states=2_000_000,
    precompute_large_lexemes=False,
    verbose_errors=False,
)
_NO_TEXT = r"/[^\s\S]/"


class Constraint:
    def __init__(self, tokenizer: llguidance.LLTokenizer, grammar: Grammar | Schema, lead: str = "") -> None:
        """The reply is the `lead`, and then a text that fits."""
        self._tokenizer = tokenizer
        lark = to_lark(lead + grammar) if isinstance(grammar, Grammar) else for_llguidance(grammar, lead)
        self._matcher = llguidance.LLMatcher(tokenizer, lark, log_level=0, limits=_LIMITS)
        self._check()

    @property
    def complete(self) -> bool:
        """The reply fits, and nothing can be added to it."""
        return self._matcher.is_stopped()

    def allowed(self) -> NDArray[np.bool_]:
        """For each token, whether it may come next."""
        bits = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        self._check()
        return np.unpackbits(bits, count=self._tokenizer.vocab_size, bitorder="little").view(np.bool_)

    def accept(self, token: int) -> None:
        self._matcher.consume_token(token)
        self._check()

    def forced(self) -> list[int]:
        """The tokens that must come next. Text that could be one token with what follows it is left out."""
        return self._matcher.compute_ff_tokens()

    def likely(self) -> list[int]:
        """The usual tokens for the text that `forced` left out."""
        text = self._matcher.compute_ff_bytes()
        return self._tokenizer.tokenize_bytes(text) if text else []

    def _check(self) -> None:
        if self._matcher.is_error():
            raise ModelError(
                f"The engine cannot follow this reply's grammar: {self._matcher.get_error()[:300]}"
            )


def to_lark(grammar: Grammar) -> str:
    """The grammar as one terminal. It has no recursion, and so the lexer has no ambiguity to settle."""
    return "\n".join(f"{name}: {body or _NO_TEXT}" for name, body in rules_of(grammar, _spell, "start", "T"))


def _spell(leaf: Text | Chars) -> str:
    if isinstance(leaf, Text):
        return json.dumps(leaf.value, ensure_ascii=False).replace("\x7f", r"\u007f")
    # Some characters are plain in a class of Python's, but not in one of Rust's or of Lark's.
    members = re.sub(r"(\\.)|[\[&~/\x00-\x1f]", lambda c: c[1] or f"\\x{ord(c[0]):02x}", leaf.members)
    return f"/[{members}]/"
