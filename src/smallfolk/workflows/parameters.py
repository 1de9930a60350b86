"""Kinds of parameter that several workflows have."""

from typing import Annotated

from pydantic import StringConstraints

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100_000)]
"""Text that must not be blank."""


def sentences_within(max_tokens: int) -> int:
    """How many sentences a turn may have. Ending there wastes no tokens on one that the limit would cut."""
    return max(3, max_tokens // 50)
