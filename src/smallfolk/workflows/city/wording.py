"""The little English that the village's code needs."""

import re
from collections.abc import Iterable

from smallfolk.text import words

_ARTICLE = re.compile(r"(?i)\A(?:an?|the|some) +")


def bare(item: str) -> str:
    """An item without its article."""
    return _ARTICLE.sub("", item.strip())


def mid_sentence(item: str) -> str:
    """An item as it stands inside a sentence: with a small article, and no full stop."""
    return _ARTICLE.sub(lambda article: article[0].lower(), item.strip().rstrip(".") or item)


def item_key(item: str) -> str:
    """What all spellings of an item have in common."""
    return " ".join(words(bare(item))) or item


def listing(parts: Iterable[str], last: str = "and") -> str:
    *first, final = list(parts) or [""]
    return f"{', '.join(first)} {last} {final}" if first else final


def sentence(text: str) -> str:
    """The text with a capital and a full stop, if it lacks them."""
    text = text.strip().rstrip(",;:")
    text = text[:1].upper() + text[1:]
    return f"{text}." if text[-1:].isalnum() else text


def dollars(amount: int) -> str:
    return f"-${-amount:,}" if amount < 0 else f"${amount:,}"
