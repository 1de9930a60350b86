"""The little English that the village's code needs."""

import re
from collections.abc import Iterable

from smallfolk.text.sentences import sentence_ends, sentences, word_pairs, words

_ARTICLE = re.compile(r"(?i)\A(?:an?|the|some) +")
_FAREWELL = re.compile(
    r"(?i)\b(?:good-?\s?bye|bye|farewell|good\s?night)\b(?=\s*[,.!…]|\s*\Z)"
    r"|\bsee you (?:later|soon|tomorrow)\b"
)


def bare(item: str) -> str:
    """An item without its article."""
    return _ARTICLE.sub("", item.strip())


def item_key(item: str) -> str:
    """What all spellings of an item have in common."""
    return " ".join(words(bare(item))) or item


def listing(parts: Iterable[str], last: str = "and") -> str:
    *first, final = list(parts) or [""]
    return f"{', '.join(first)} {last} {final}" if first else final


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    """The text with a capital and a full stop, if it lacks them."""
    text = capital(text.strip().rstrip(",;:"))
    return text if not text or len(text) in sentence_ends(text) else f"{text}."


def dollars(amount: int) -> str:
    return f"{'-' * (amount < 0)}${abs(amount):,}"


def as_you(text: str, name: str) -> str:
    whole = rf"(?<!\w){re.escape(name)}"
    return re.sub(rf"{whole}(?!\w)", "you", re.sub(rf"{whole}['’]s\b", "your", text))


def to_their_face(text: str, name: str) -> str:
    """A sentence about someone, as it is said to them."""
    text = as_you(text, name)
    for third, second in (("was", "were"), ("has", "have"), ("is", "are")):
        text = re.sub(rf"\Ayou {third}\b", f"you {second}", text)
    return capital(text)


def is_farewell(line: str) -> bool:
    return bool(_FAREWELL.search(line))


def repeats(line: str, earlier: Iterable[str]) -> bool:
    """Whether most of a line's word pairs stand in one earlier line."""
    pairs = word_pairs(line)
    return bool(pairs) and any(len(pairs & word_pairs(old)) >= 0.7 * len(pairs) for old in earlier)


def gives_away(text: str, secret: str) -> bool:
    """Whether a text holds the secret, or a sentence with most of its longer words."""
    telling = {word for word in words(secret) if len(word) > 3}
    if words(secret) and f" {' '.join(words(secret))} " in f" {' '.join(words(text))} ":
        return True
    enough = max(2, 0.6 * len(telling))
    return any(len(telling & set(words(said))) >= enough for said in sentences(text))
