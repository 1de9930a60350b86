"""Comparing texts by their words: stems, stop words and repeats."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache

from smallfolk.text.splitting import words

_ACCENTS = re.compile("[\u00ad\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


@lru_cache(maxsize=100_000)
def stem(word: str, language: str = "en") -> str:
    """A word in lower case, without its ending. In a language with no stemmer, it keeps its ending."""
    import snowballstemmer

    if not has_stemmer(language):
        return word.lower()
    # A stemmer holds the word that it works on, so threads cannot share one.
    return str(snowballstemmer.stemmer(_name(language)).stemWord(word.lower()))


@cache
def has_stemmer(language: str) -> bool:
    import snowballstemmer

    return _name(language) in snowballstemmer.algorithms()


@cache
def _name(language: str) -> str:
    """What the stemmers and the lists of stop words call the language with this ISO 639-1 code."""
    from babel import Locale

    return str(Locale("en").languages.get(language, "")).partition(" ")[0].lower()


@cache
def stop_words(language: str = "en") -> frozenset[str]:
    """The words that say nothing about a text's subject. They include "no" and "not"."""
    from bm25s import stopwords

    name = "en_plus" if language == "en" else _name(language)
    return frozenset(getattr(stopwords, f"STOPWORDS_{name.upper()}", ()))


def keywords(text: str, language: str = "en") -> list[str]:
    """The stems of a text's words, in order, without stop words."""
    return [stem(word, language) for word in words(text) if word not in stop_words(language)]


def is_repeat(text: str, earlier: Iterable[str], similarity: float = 1.0) -> bool:
    """Whether the text has the words of an earlier one, whatever its case and punctuation.

    Below 1, `similarity` is the share of words that must agree, and all numbers must. Such a match
    cannot tell a sentence from its opposite, so it is no ground for deleting one.
    """
    own = _tokens(text)
    others = map(_tokens, earlier)
    if similarity >= 1:
        return own in others
    from rapidfuzz.distance import Indel

    return any(
        _numbers(own) == _numbers(other) and Indel.normalized_similarity(own, other) >= similarity
        for other in others
    )


def unaccented(text: str) -> str:
    """Without letter case or accents. Libraries store words in this form, so it must not change."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_PLAIN_LETTERS)
    return unicodedata.normalize("NFC", bare)


def plain_name(name: str) -> str:
    """What `Code Reviewer`, `code-reviewer` and `code_reviewer` have in common."""
    name = unicodedata.normalize("NFKC", name).lower().replace("++", "pp").replace("#", "sharp")
    return "_".join("".join(c if f"_{c}".isidentifier() else " " for c in name).replace("_", " ").split())


def _tokens(text: str) -> list[str]:
    return words(text) or text.split()


def _numbers(tokens: list[str]) -> list[str]:
    return [token for token in tokens if any(map(str.isdigit, token))]
