"""Which helper models there are. `docs/helper-models.md` gives their licences."""

from collections.abc import Sequence

from smallfolk.library.helpers.runtime import Helper
from smallfolk.library.languages import is_english

# Libraries store these two models' vectors. Another model needs another name in `vectors.py`.
EMBEDDER = Helper(
    "embedder",
    "Xenova/all-MiniLM-L6-v2",
    megabytes=24,
    without="text is matched by words alone",
    switch="embeddings",
    weights="onnx/model_quantized.onnx",
)
MULTILINGUAL_EMBEDDER = Helper(
    "multilingual embedder",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    megabytes=480,
    without="other languages than English are matched by words alone",
    switch="embeddings",
)
RERANKER = Helper(
    "reranker",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    megabytes=92,
    without="passages keep the order of the search",
)
MULTILINGUAL_RERANKER = Helper(
    "multilingual reranker",
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
    megabytes=488,
    without="passages keep the order of the search",
)
ENTAILMENT = Helper(
    "entailment model",
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    megabytes=378,
    without="paraphrases cannot be checked",
)


def for_languages(english: Helper, multilingual: Helper, query: str, texts: Sequence[str]) -> Helper:
    """The English model if it will do for this query and these texts, else the multilingual one."""
    if not english.is_on():
        return english
    # One foreign quotation among English texts is no reason for a large download.
    judged = texts if multilingual.is_here() else [" ".join(texts)]
    return english if all(map(is_english, [query, *judged])) else multilingual
