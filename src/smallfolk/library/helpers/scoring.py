"""What the reranker and the entailment model say about a text."""

from collections.abc import Sequence
from functools import lru_cache

from smallfolk.events import Listener
from smallfolk.library.helpers.catalogue import ENTAILMENT, MULTILINGUAL_RERANKER, RERANKER, for_languages
from smallfolk.library.helpers.runtime import MOST_PAIRED, Model, windows
from smallfolk.library.languages import is_english
from smallfolk.runs import tell

ENTAILED_LABEL, CONTRADICTED_LABEL = 0, 2


def rerank(query: str, texts: Sequence[str], listener: Listener = tell) -> list[float] | None:
    """A logit for each text, from about -11 to 11. Above 0, the text is likely to be relevant."""
    if not texts:
        return []
    model = for_languages(RERANKER, MULTILINGUAL_RERANKER, query, texts).load(listener)
    return None if model is None else [_relevance(model, query, text) for text in texts]


def entailment(claim: str, evidence: str, listener: Listener = tell) -> float | None:
    """The probability that the evidence bears out the claim. None without the model, or outside English."""
    return _probability(ENTAILED_LABEL, claim, evidence, listener)


def contradiction(claim: str, evidence: str, listener: Listener = tell) -> float | None:
    """The probability that the evidence speaks against the claim. None as for `entailment`."""
    return _probability(CONTRADICTED_LABEL, claim, evidence, listener)


def _probability(label: int, claim: str, evidence: str, listener: Listener) -> float | None:
    if not (ENTAILMENT.is_on() and is_english(claim) and is_english(evidence)):
        return None
    model = ENTAILMENT.load(listener)
    return (
        None if model is None else max((part[label] for part in _labels(model, claim, evidence)), default=0)
    )


@lru_cache(maxsize=1024)
def _relevance(model: Model, query: str, text: str) -> float:
    asked = model.tokens(query)[:MOST_PAIRED]
    return max(float(model.run(asked, part)[0]) for part in windows(model.tokens(text), asked))


@lru_cache(maxsize=256)
def _labels(model: Model, claim: str, evidence: str) -> list[list[float]]:
    """The probability of each label, for each window of the evidence."""
    import numpy as np

    claimed = model.tokens(claim)
    if len(claimed) > MOST_PAIRED:  # Its end would go unchecked.
        return []
    odds = [np.exp(model.run(part, claimed)) for part in windows(model.tokens(evidence), claimed)]
    return [(labels / labels.sum()).tolist() for labels in odds]
