"""The words by which text is indexed and searched, in any script."""

import re
import unicodedata
from functools import cache
from itertools import pairwise

from smallfolk.library.languages import language
from smallfolk.text.compare import has_stemmer, stem, stop_words, unaccented

# Scripts written without spaces, or with endings attached: Thai to Khmer, Chinese, Japanese, Korean.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
_UNSPACED += "\U00020000-\U0003134f"
_TERM = re.compile(rf"([{_UNSPACED}]+)|(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+(?:\+\+|#(?!\w))?")
_ASCII_TERM = re.compile(r"[a-z0-9]+(?:\+\+|#(?!\w))?")
# A code has four digits or more. Its groups are joined by signs, or are capitals and digits between spaces.
_SIGNS = r"\-‐‑–/._"
_CODE = re.compile(rf"(?<![A-Za-z0-9{_SIGNS}])(?=(?:[A-Za-z{_SIGNS}]*+[0-9]){{4}})[A-Za-z0-9{_SIGNS}]+")
_SPACED_CODE = re.compile(r"\b[A-Z0-9]{2,6}(?: [A-Z]{0,4}[0-9][A-Z0-9]{1,7}\b){1,8}")


def terms(text: str) -> list[str]:
    """Words without case or accents. Unspaced script gives each character and each pair of them."""
    if text.isascii():
        found = _ASCII_TERM.findall(text.lower())
    else:
        found = []
        for term in _TERM.finditer(unaccented(text)):
            found += [*term[0], *map("".join, pairwise(term[0]))] if term[1] else [term[0]]
    if "+" in text or "#" in text:
        return [term.replace("++", "plusplus").replace("#", "sharp") for term in found]
    return found


def stems(text: str, code: str) -> list[str]:
    """The stems of a text's words in this language, less stop words. The index itself stems English.

    Each ends with the language and a digit, so that it matches no other word, and is not stemmed again.
    """
    if code == "en" or not has_stemmer(code):
        return []
    words = (word[0] for word in _TERM.finditer(unicodedata.normalize("NFC", text).lower()))
    stemmed = " ".join(stem(word, code) for word in words if word not in stop_words(code))
    return [f"{term}{code}0" for term in terms(stemmed)]  # A stemmer needs the accents that `terms` drops.


def codes(text: str, shortest: int = 7) -> list[str]:
    """A term for each invoice number, account number or the like, whatever parts its groups.

    It is spelled backwards, since the index finds a term by its start, and people quote a code's end.
    """
    if not re.search("[0-9][0-9]", text):
        return []
    found = [code for code in _CODE.findall(text) if not re.fullmatch(r"\d+\.\d+\.?", code)]  # No amounts.
    bare = (re.sub(r"[\W_]", "", code).lower() for code in found + _SPACED_CODE.findall(text))
    return [f"0z{code[::-1]}" for code in dict.fromkeys(bare) if shortest <= len(code) <= 40]


def query_terms(query: str) -> list[str]:
    """The distinct terms that tell passages apart. Stop words count only if there is nothing else."""
    found = list(dict.fromkeys(terms(query)))
    common = _stop_terms(language(query))
    return [term for term in found if term not in common] or found


@cache
def _stop_terms(code: str) -> frozenset[str]:
    return frozenset(terms(" ".join(stop_words(code))))
