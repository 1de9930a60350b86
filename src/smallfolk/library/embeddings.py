"""Vectors that stand for the meaning of a text, and how alike they are."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from smallfolk.events import Listener
from smallfolk.library.helpers.catalogue import EMBEDDER, MULTILINGUAL_EMBEDDER, for_languages
from smallfolk.library.helpers.runtime import Model
from smallfolk.runs import tell

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vectors = NDArray[np.int8]

WIDTH = 384
MAX_TOKENS = 254
MAX_CHARS = 4000


@lru_cache(maxsize=2048)
def embed(model: Model, text: str) -> "Vectors":
    """A row of signed bytes for the start of a text. Only its direction has meaning."""
    import numpy as np

    mean = model.run(model.tokens(text[:MAX_CHARS])[:MAX_TOKENS]).mean(axis=0)
    vector: Vectors = np.rint(mean * (127 / np.abs(mean).max())).astype(np.int8)
    return vector


def similarities(query: str, texts: Sequence[str], listener: Listener = tell) -> list[float] | None:
    """The cosine between the query and each text, or None without an embedder for their languages."""
    import numpy as np

    if not texts:
        return []
    model = for_languages(EMBEDDER, MULTILINGUAL_EMBEDDER, query, texts).load(listener)
    if model is None:
        return None
    vectors = np.stack([embed(model, text) for text in texts])
    return [float(cosine) for cosine in cosines(vectors, embed(model, query))]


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
