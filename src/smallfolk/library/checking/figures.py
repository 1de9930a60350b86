"""The figures in a text, and whether another text gives them."""

import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from string import ascii_letters
from typing import NamedTuple

from smallfolk.library.languages import language
from smallfolk.text import words
from smallfolk.text.values import DATES, NUMBER, AmbiguousError, parse_number

LARGEST_SPELLED = 10**6
LEAST_DIGITS = 3
"""Fewer match by chance: any text may have the 5 of $5,000."""


class Figure(NamedTuple):
    text: str
    values: frozenset[Decimal]
    """What it may mean: "1.200" is 1200 in German, and 1.2 in English."""

    def rounds(self, exact: Decimal) -> bool:
        """Whether it is this number, to as many places as it has and whatever the sign."""
        return any(
            abs(value - abs(exact)) <= Decimal(10) ** int(value.as_tuple().exponent) / 2
            for value in self.values
        )

    def is_near(self, exact: Decimal) -> bool:
        return self.rounds(exact) or any(abs(value - abs(exact)) <= value / 4 for value in self.values)

    def rounds_any(self, text: str) -> bool:
        return any(self.rounds(value) for figure in figures(text) for value in figure.values)

    def scaled_from(self, text: str) -> str:
        """Such as `64798 * 1000`, if the text may give it in thousands or millions. Else it is empty."""
        given = {value for figure in figures(text) for value in figure.values}
        telling = [value for value in self.values if len(value.normalize().as_tuple().digits) >= LEAST_DIGITS]
        found = ((value / scale, scale) for value in telling for scale in (1000, 1000000))
        return next((f"{part.normalize():f} * {scale}" for part, scale in found if part in given), "")


def figures(text: str) -> list[Figure]:
    """Each number that is written in digits. A date, a time or a fraction is several."""
    # Spaced, or 1½ would become 11/2.
    plain = unicodedata.normalize("NFKC", re.sub("[¼-¾⅐-⅞]", r" \g<0>", text))
    found = []
    for number in NUMBER.finditer(plain):
        whole = number[0].lstrip("-−")
        digits = whole.rstrip(
            f" {ascii_letters}"
        )  # "4 million" is also a 4, as a table of millions gives it.
        is_one = _readings(digits) and not re.search("[/⁄]", digits)
        first, *others = [digits] if is_one else re.findall(r"\d+", digits)
        found.append(Figure(first, _readings(first) | _readings(whole)))
        found += [Figure(part, _readings(part)) for part in others]
    return found


def missing_figures(claim: str, evidence: str) -> list[Figure]:
    """The claim's figures that the evidence gives neither in digits nor in words."""
    return _missing(claim, evidence) or [
        Figure(date, frozenset()) for date in _dates(claim) if _is_pieced_together(date, evidence)
    ]


def _dates(text: str) -> list[str]:
    return [found[0] for form in DATES for found in form.finditer(text)]


def _is_pieced_together(date: str, evidence: str) -> bool:
    """Whether a date's day or month stands only in other dates. In a schedule, nearly every number does."""
    own = set(map(int, re.findall(r"\d+", date)))
    for other in _dates(evidence):
        numbers = set(map(int, re.findall(r"\d+", other)))
        if own <= numbers or numbers <= own:
            return False
        evidence = evidence.replace(other, " ")
    return bool(_missing("; ".join(str(number) for number in own if number <= 31), evidence))


def _missing(claim: str, evidence: str) -> list[Figure]:
    given = {value for figure in figures(evidence) for value in figure.values}
    # "3 500" may be two numbers that stand side by side.
    given |= {value for word in evidence.split() for figure in figures(word) for value in figure.values}
    missing = [figure for figure in dict.fromkeys(figures(claim)) if not figure.values & given]
    return [figure for figure in missing if not any(_is_spelled(value, evidence) for value in figure.values)]


def _readings(text: str) -> frozenset[Decimal]:
    try:
        return frozenset([parse_number(text)])
    except AmbiguousError as error:
        return frozenset(error.readings)
    except ValueError:
        return frozenset()


def _is_spelled(value: Decimal, text: str) -> bool:
    """Whether the text has this number in words of its language, as "nine" or "ninth"."""
    from unicode_rbnf.engine import FormatPurpose, RbnfEngine, RbnfError

    names: set[str] = set()
    if value == int(value) and value <= LARGEST_SPELLED:
        with suppress(ValueError, RbnfError):  # Some languages have no such rules.
            engine = RbnfEngine.for_language(language(text))
            for purpose in (FormatPurpose.CARDINAL, FormatPurpose.ORDINAL):
                names.update(engine.format_number(int(value), purpose).text_by_ruleset.values())
    said = _spaced(text)
    return any(re.search(rf"(?<![a-z]){_spaced(name)}(?![a-z])", said) for name in names if words(name))


def _spaced(text: str) -> str:
    return " ".join(words(text.replace("\N{SOFT HYPHEN}", "")))
