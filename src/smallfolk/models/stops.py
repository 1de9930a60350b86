"""Stop texts in a reply that arrives in pieces."""

from collections.abc import Sequence


def cut_at_stop(text: str, stops: Sequence[str]) -> tuple[str, bool]:
    """The text before its first stop, and whether it has one."""
    found = [text.index(stop) for stop in stops if stop and stop in text]
    return text[: min(found, default=None)], bool(found)


def safe_to_show(text: str, stops: Sequence[str]) -> str:
    """The text, less an end that may be the start of a stop."""
    begun = (length for stop in stops for length in range(1, len(stop)) if text.endswith(stop[:length]))
    return text[: len(text) - max(begun, default=0)]
