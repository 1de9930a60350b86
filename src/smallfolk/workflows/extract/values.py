"""Reading a number, in a column's unit, from the words that a model copied."""

import re
from contextlib import suppress
from decimal import Decimal
from functools import cache
from typing import Any

from smallfolk.text import Spelling

_UNIT_WORDS = re.compile(r"(?i)[\s-]*(?:degrees? (?=\w))?((?:°?[^\W\d]+[ /]?){1,3})")
_OTHER_FORM = re.compile(r"[()]|(?<=[^\W\d]) ?/ ?(?=\d)")  # As in "1 kg (2.2 lb)" or "1kg/2.2lb".


def number_in(words: str, spelling: Spelling, unit: str = "", *, any_word: bool = False) -> Decimal:
    """The one number in these words, or their amount in a `unit`.

    Unless `any_word` is set, no unknown word may follow it, since "4 Mio" is not 4.
    """
    with suppress(ValueError):
        return spelling.number(words)
    if unit and len(forms := _OTHER_FORM.split(words)) > 1:
        for form in forms:
            with suppress(ValueError):
                return number_in(form, spelling, unit)
    before, *parts = spelling.split(words)
    amounts = [spelling.number(number) for number in parts[::2]]
    labels = [re.search(r"[^\W\d]", after) and after for after in parts[1::2]]
    if unit and amounts and all(labels):
        return _total(amounts, parts[1::2], unit)
    if len(amounts) != 1 or (labels[0] and not any_word):
        raise ValueError(f'"{words}" is not one plain number')
    return -amounts[0] if re.match(r"[-−]\S", before) else amounts[0]


def _total(amounts: list[Decimal], labels: list[str], unit: str) -> Decimal:
    """Of "4 hours", or "1 hour 30 minutes"."""
    total, step = 0.0, float("inf")
    for amount, label in zip(amounts, labels, strict=True):
        if not (own := unit_in(label, like=unit)):
            raise ValueError(f'"{label.strip()}" cannot be converted to the unit {unit}')
        size = _units().Quantity(float(amount), own).m_as(unit)
        if size >= step:  # As in "1 hour to 90 minutes".
            raise ValueError("it is not one amount")
        total, step = total + size, _units().Quantity(1, own).m_as(unit)
    is_as_written = len(amounts) == 1 and own == unit
    return amounts[0] if is_as_written else Decimal(f"{total:.6g}" if abs(total) < 1e5 else f"{total:.0f}")


def unit_in(words: str, like: str = "") -> str:
    """The name of the unit that these words start with, if it measures what `like` does."""
    found = _UNIT_WORDS.match(words)
    parts = found[1].split() if found else []
    for name in (gap.join(parts[:size]) for size in range(len(parts), 0, -1) for gap in "_ "):
        for spelling in (name, name.lower()):
            with suppress(Exception):  # pint raises errors of many kinds for what is no unit.
                unit = _units().parse_units(spelling)
                if not unit.dimensionless and unit.is_compatible_with(like or unit):
                    return str(unit)
    return ""


@cache
def _units() -> Any:
    import pint

    return pint.UnitRegistry()
