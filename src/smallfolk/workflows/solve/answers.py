"""An answer, and how code compares two of them."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from smallfolk.text import Spelling

MAX_NUMBER_WORDS = 4
"""A number may take several words, as in "1 234 567" or "2.5 million"."""
# The LaTeX in which models are trained to frame a result: \(\boxed{36}\).
_BOX = re.compile(r"(?:\\[(\[]|\$+)\\boxed\{([^{}\\]+)\}(?:\\[)\]]|\$+)|\\boxed\{([^{}\\]+)\}")


@dataclass(frozen=True)
class Answer:
    text: str
    """As it was given, less any box around it."""
    value: Decimal | None = None
    """Its number, if it is one number with at most a unit."""
    unit: str = ""


def read_answer(text: str) -> Answer:
    """The answer "$1,200" has a value and a unit. "2 hours and 30 minutes" is only text."""
    text = _BOX.sub(r"\1\2", text)
    parts = text.rstrip(".").split()
    if text.startswith("("):  # The label of an option.
        return Answer(text)
    for length in range(min(len(parts), MAX_NUMBER_WORDS), 0, -1):
        number, unit = " ".join(parts[:length]), " ".join(parts[length:])
        if any(map(str.isdigit, unit)):
            break
        with suppress(ValueError):
            value = Spelling(decimal=".").number(number)
            return Answer(text, value, " ".join([*_signs(number), unit]).strip())
    return Answer(text)


def are_equal(one: Answer, other: Answer) -> bool | None:
    """Whether two answers are the same. None if it takes language to tell, as with hours and minutes."""
    if one.value is None or other.value is None:
        return True if _plain(one.text) == _plain(other.text) else None
    # 3.33 is 3.3333 rounded, but 3 and 3.3 are other answers.
    places = min(_places(one.value), _places(other.value))
    tolerance = Decimal("0.5").scaleb(-places) if places >= 2 else 0
    same_value = abs(one.value - other.value) <= tolerance
    if not one.unit or not other.unit or _plain(one.unit) == _plain(other.unit):
        return same_value
    return None


def _plain(text: str) -> list[str]:
    return text.casefold().rstrip(".").split()


def _signs(text: str) -> list[str]:
    return [sign for sign in text if sign == "%" or unicodedata.category(sign) == "Sc"]


def _places(value: Decimal) -> int:
    return -int(value.as_tuple().exponent)
