"""Reasoning that comes as a part of a reply's text."""

from smallfolk.text.inert import BREAK

OPEN, CLOSE = "<think>", "</think>"


def split_reasoning(raw: str, prompt: str) -> tuple[str, str]:
    """The reasoning in a reply, or in its beginning, and the rest of it."""
    raw = raw.replace(BREAK, "")
    start = raw.lstrip()
    thought, closed, answer = start.partition(CLOSE)
    # A closing tag alone ends reasoning that a template opened, unless the reply may be quoting it.
    if start.startswith(OPEN) or (closed and OPEN not in thought and CLOSE not in prompt.replace(BREAK, "")):
        return thought.removeprefix(OPEN).strip(), answer.lstrip()
    return "", raw


def may_open_reasoning(raw: str) -> bool:
    """Whether it is too soon to tell, so that nothing of this beginning can be shown yet."""
    return OPEN.startswith(raw.lstrip())
