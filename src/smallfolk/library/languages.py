"""Telling which language a text is in."""

import math
import threading
import unicodedata
from collections import Counter
from functools import lru_cache

SAMPLES = 7
SAMPLE_CHARS = 150
FEW_WORDS = 3
CLEAR_LEAD = 6
"""How far a language must lead English: its log-odds, divided by the root of the sample's bytes."""

_identifying = threading.Lock()  # Or each of several threads would load the identifier.


def language(text: str) -> str:
    """The ISO 639-1 code of the text's main language: "en" unless it is clearly another."""
    count = min(SAMPLES, 1 + len(text) // SAMPLE_CHARS)
    starts = (number * len(text) // count for number in range(count))
    votes = Counter(_language_of(text[start : start + SAMPLE_CHARS]) for start in starts)
    if votes.pop("en", 0) >= count / 3:
        return "en"
    return votes.most_common(1)[0][0]


def is_english(text: str) -> bool:
    return language(text) == "en"


@lru_cache(maxsize=2048)
def _language_of(sample: str) -> str:
    is_latin = all("LATIN" in unicodedata.name(letter, "") for letter in sample if letter.isalpha())
    if is_latin and len(sample.split()) <= FEW_WORDS:  # It may be a name or a dish.
        return "en"
    import py3langid

    try:
        with _identifying:
            scores: dict[str, float] = {code: odds for code, odds in py3langid.rank(sample) if len(code) == 2}
    except OSError:  # It unpacks its model into a temporary file, for which a full disk has no room.
        return "en"
    best = max(scores, key=scores.__getitem__)
    lead = (scores[best] - scores["en"]) / math.sqrt(len(sample.encode(errors="replace")))
    return best if lead >= CLEAR_LEAD else "en"
