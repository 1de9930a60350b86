"""The three small models that read, rank and check. Each is fetched when first needed, and may be absent."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from smallfolk import settings
from smallfolk.errors import ModelError
from smallfolk.events import Event, Listener, ignore

if TYPE_CHECKING:
    from smallfolk.library.checking.encoder import Encoder

FILES = ("config.json", "tokenizer.json", "model.safetensors")
RETRY_SECONDS = 600
# numpy already spreads one product over the cores, so two at once would only take more memory.
_one_at_a_time = threading.RLock()


@dataclass
class SmallModel:
    repository: str
    without: str
    """What the user gets when it cannot be had."""
    encoder: "Encoder | None" = None
    _next_try: float = field(default=0.0, repr=False)

    @contextmanager
    def use(self, listener: Listener = ignore) -> Iterator["Encoder | None"]:
        """The model, or None if it is switched off or cannot be had. A notice then says why."""
        with _one_at_a_time:
            off = settings.is_off("checkers")
            if not off and self.encoder is None and time.monotonic() >= self._next_try:
                try:
                    self.encoder = self._load(listener)
                except ModelError as error:
                    self._next_try = time.monotonic() + RETRY_SECONDS
                    listener(Event("notice", f"{self.without} {error}"))
            yield None if off else self.encoder

    def _load(self, listener: Listener) -> "Encoder":
        from safetensors import SafetensorError

        from smallfolk.library.checking.encoder import Encoder
        from smallfolk.models.sources import fetch

        try:
            import tokenizers  # noqa: F401 (asked first, so that nothing is downloaded in vain)
        except ImportError as error:
            raise ModelError("The package tokenizers is not installed.") from error
        folder = fetch(self.repository, FILES, listener)
        try:
            return Encoder(folder)
        except (SafetensorError, OSError, ValueError, KeyError) as error:
            raise ModelError(f"The files of {self.repository} are damaged: delete {folder}.") from error


ENTAILMENT = SmallModel(
    "cross-encoder/nli-deberta-v3-xsmall", "Without the entailment model, quotes stand in for paraphrases."
)
READER = SmallModel(
    "deepset/tinyroberta-squad2", "Without the reading model, answers are sentences chosen by their words."
)
RANKER = SmallModel(
    "cross-encoder/ms-marco-MiniLM-L6-v2", "Without the ranking model, passages are chosen by their words."
)
