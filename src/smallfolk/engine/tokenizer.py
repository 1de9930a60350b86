"""A model's vocabulary, in the engine's process."""

import ctypes
from ctypes import c_int32
from functools import cached_property

import llguidance

from smallfolk.engine.backend import REASONING_TAGS

LONGEST_PIECE = 1024
LEAD = b"\x02"
"""Some tokenizers put a space before a text. This character takes it, and joins with nothing."""


class Tokenizer:
    def __init__(self, library: ctypes.CDLL, model: int) -> None:
        self._library, self._piece = library, ctypes.create_string_buffer(LONGEST_PIECE)
        self.vocab: int = library.llama_model_get_vocab(model)
        self.size: int = library.llama_vocab_n_tokens(self.vocab)
        self.ends = [token for token in range(self.size) if library.llama_vocab_is_eog(self.vocab, token)]
        """The tokens that end a reply."""
        count = c_int32()
        self.suppressed: list[int] = library.llama_vocab_get_suppress_tokens(self.vocab, count)[: count.value]
        """The tokens that the model's makers say must never be written."""
        self._start = library.llama_vocab_bos(self.vocab)

    def prompt(self, text: str) -> list[int]:
        tokens = self.tokenize(text.encode(errors="replace"), special=True)
        # The template and the tokenizer may each have put in a beginning-of-text token.
        return tokens[1:] if tokens[:2] == [self._start, self._start] else tokens

    def piece(self, token: int, *, special: bool = False) -> bytes:
        """A token's text. A control token has none, unless `special`."""
        length = self._library.llama_token_to_piece(self.vocab, token, self._piece, LONGEST_PIECE, 0, special)
        return self._piece.raw[: max(0, length)]

    def written(self, token: int) -> bytes:
        """What a token adds to a reply."""
        spelled = self.piece(token, special=True)
        return spelled if spelled.decode(errors="replace") in REASONING_TAGS else self.piece(token)

    def template_tokens(self) -> dict[str, str]:
        """The variables that chat templates expect."""
        tokens = {"bos_token": self._start, "eos_token": self._library.llama_vocab_eos(self.vocab)}
        return {
            name: self.piece(token, special=True).decode(errors="replace") if token >= 0 else ""
            for name, token in tokens.items()
        }

    @cached_property
    def for_grammars(self) -> llguidance.LLTokenizer:
        """The vocabulary as llguidance wants it. That takes a while, and many runs need no grammar."""
        ends = set(self.ends)
        # A first byte of 255 marks a control token, which no grammar's text matches.
        pieces = [
            (token not in ends and self.piece(token)) or b"\xff" + self.piece(token, special=True)
            for token in range(self.size)
        ]
        wrapper = llguidance.TokenizerWrapper(_ForcedText(self, pieces))
        return llguidance.LLTokenizer(wrapper, eos_token=self.ends)

    def tokenize(self, text: bytes, *, special: bool) -> list[int]:
        room = 3 * len(text) + 8  # A space can become three byte tokens.
        tokens = (c_int32 * room)()
        count = self._library.llama_tokenize(self.vocab, text, len(text), tokens, room, special, special)
        return tokens[:count]


class _ForcedText:
    """Tokenizes the text that a grammar forces, as the middle of a reply."""

    def __init__(self, tokenizer: Tokenizer, pieces: list[bytes]) -> None:
        self.tokens, self.eos_token_id, self.bos_token_id = pieces, tokenizer.ends[0], None
        self._tokenizer = tokenizer
        self._lead = len(tokenizer.tokenize(LEAD, special=False))
        self._by_byte = {piece[0]: token for token, piece in enumerate(pieces) if len(piece) == 1}

    def __call__(self, text: bytes) -> list[int]:
        tokens = self._tokenizer.tokenize(LEAD + text, special=False)[self._lead :]
        if b"".join(self.tokens[token] for token in tokens) == text:
            return tokens
        # The tokenizer changed the text, as SentencePiece turns its own mark for a space into a space.
        return [self._by_byte[byte] for byte in text if byte in self._by_byte]
