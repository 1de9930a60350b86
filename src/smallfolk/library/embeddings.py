"""Vectors that stand for the meaning of English text: all-MiniLM-L6-v2, run by ONNX Runtime."""

import os
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from smallfolk import settings
from smallfolk.errors import ModelError
from smallfolk.events import Event, Listener, ignore
from smallfolk.models.sources import fetch

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vectors = NDArray[np.int8]

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
WEIGHTS = "onnx/model_quantized.onnx"
VOCABULARY = "tokenizer.json"
WIDTH = 384
MAX_TOKENS = 256


class Embedder:
    def __init__(self, listener: Listener = ignore) -> None:
        # Its builds report to their maker unless this is set before they load.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        try:
            import onnxruntime
            from tokenizers import Tokenizer, Truncation
        except ImportError as error:
            raise ModelError(f"{error.name} is not installed.") from error
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = settings.number_setting("threads") or 0
        options.log_severity_level = 3
        # Idle threads would spin, and take cores from the language model.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        folder = fetch(REPOSITORY, [VOCABULARY, WEIGHTS], listener=listener)
        try:
            self._session = onnxruntime.InferenceSession(folder / WEIGHTS, options, ["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(str(folder / VOCABULARY)).compile()
        except Exception as error:  # The runtime's errors share no other base.
            raise ModelError(f"The files of {REPOSITORY} are damaged: delete {folder}.") from error
        self._truncation = Truncation(max_length=MAX_TOKENS)

    def embed(self, texts: Sequence[str]) -> "Vectors":
        """A row of signed bytes for each text. Only its direction has meaning."""
        import numpy as np

        vectors = np.empty((len(texts), WIDTH), np.int8)
        # One at a time: a CPU gains nothing from batches, and a quantised model's results depend on them.
        for row, text in enumerate(texts):
            encoded = self._tokenizer.encode(text[:4000], padding=None, truncation=self._truncation)
            ids = np.array([list(encoded.ids)], np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
            mean = self._session.run(None, inputs)[0][0].mean(axis=0)
            vectors[row] = np.rint(mean * (127 / np.abs(mean).max()))
        return vectors


_loading = threading.Lock()
_loaded: list[Embedder] = []


def embedder(listener: Listener = ignore) -> Embedder | None:
    """The model, loaded once in a process. If it cannot be had, a notice says so."""
    if settings.is_off("embeddings"):
        return None
    with _loading:
        if not _loaded:
            try:
                _loaded.append(Embedder(listener))
            except ModelError as error:
                listener(Event("notice", f"Matching by words alone, not by meaning. {error}"))
                return None
        return _loaded[0]


def understands(text: str) -> bool:
    """Whether most letters are Latin. To this model, all texts in another script look alike."""
    letters = [letter for letter in text if letter.isalpha()]
    return sum(letter < "\u0250" for letter in letters) > 0.7 * len(letters)


def cosines(vectors: "Vectors", query: "Vectors") -> "NDArray[np.float32]":
    """How alike each row is to the query, from -1 to 1."""
    import numpy as np

    direction = query.astype(np.float32)
    direction /= np.linalg.norm(direction)
    found = np.empty(len(vectors), np.float32)
    for start in range(0, len(vectors), 512):  # Small enough to stay in the processor's cache.
        rows = vectors[start : start + 512].astype(np.float32)
        found[start : start + 512] = rows @ direction / np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return found
