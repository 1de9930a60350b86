"""Numbers, dates, times and durations, as people write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Self, TypeVar

T = TypeVar("T")
Mark = Literal[".", ","] | None
"""A decimal mark. None if it cannot be told."""

CLEAR_MAJORITY = 0.8
MAX_CHARACTERS = 100
DURATION_UNITS = ("week", "day", "hour", "minute", "second")
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_POINT_CURRENCIES = "£¥₹"
"""Amounts in these have a decimal point wherever they are used. So do those that start with `$`."""
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<digits>[\d.,' ]*\d)(?:e(?P<exponent>[-+]?\d{{1,3}}))?"
    rf" ?(?P<scale>{'|'.join(_SCALES)})? ?%?",
    re.IGNORECASE,
)
_FRACTION = re.compile(r"(?P<sign>-?)(?:(?P<whole>\d+)[ -])?(?P<top>\d+) ?/ ?(?P<bottom>[1-9]\d*)")
NUMBER = re.compile(
    rf"""
    (?:(?<![\w)])[-−])?                                   # A minus, but no hyphen.
    (?: (?<![\d/])(?:\d+[\ -])?\d+\ ?[/⁄]\ ?\d+(?![\d/])    # 3/4 and 1 1/2, but not 3/4/2027.
      | (?:\d+\ ?)?[¼-¾⅐-⅞]
      | \d{{1,3}}(?:[\ '’\u00a0\u202f]\d{{3}}(?!/?\d))+(?:[.,]\d+)?  # 1 234,5
      | (?:\d+|(?<![\w.])\.\d+)(?:[.,]\d+)*(?:e[-+]?\d{{1,3}}\b)?
    )
    (?:\ (?:{"|".join(_SCALES)})\b)?
    """,
    re.VERBOSE,
)
"""Finds what may be a number amid text, for `parse_number` to read."""
_DAY = r"(?:0?[1-9]|[12]\d|3[01])(?!\d)"
_NAMED_DAY = rf"{_DAY}(?:st|nd|rd|th|er|\.)?"
_MONTH = r"(?P<month>[^\W\d_]{3,12})\.?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
DATES = [
    re.compile(rf"(?<![^\W_]){form}(?!\d)", re.IGNORECASE)
    for form in (
        rf"{_YEAR}(?:[-_./年]\d\d?[-_./月]\d\d?日?|(?:0\d|1[0-2])[0-3]\d| \d\d \d\d)",
        rf"{_NAMED_DAY}[-_ /]?(?:of |de )?{_MONTH},?[-_ /]?(?:de )?{_YEAR}",
        rf"{_MONTH}[-_ ]{_NAMED_DAY},?[-_ ]{_YEAR}",
        rf"(?<!\d\.)\d\d?([-_./])\d\d?\1(?:{_YEAR}|\d\d(?![-./]\d))",
    )
]
"""These find what may be a date amid text, for `parse_date` to read. A `month` is any word."""
# Thousands come in threes, or as in India: 12,34,567.
_GROUPED = re.compile(r"\d*|[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3}")


class AmbiguousError(ValueError):
    """A text can be read in several ways, which are its `readings`."""

    def __init__(self, text: str, readings: Sequence[Any]) -> None:
        super().__init__(f'"{text}" may mean {" or ".join(map(str, readings))}')
        self.readings = tuple(readings)


def parse_number(text: str, decimal: Mark = None) -> Decimal:
    """Read "$1,200", "1.234,5", "(45)", "3/4" or "4 million". A unit is refused, and "15%" is 15.

    `decimal` is the decimal mark to assume where both would do, as in "1,200".
    """
    plain = _without_currency(_plain(text))
    plain = re.sub(r"^\( ?(.*?) ?\)$|^(.*\d)-$", r"-\1\2", plain)  # As accountants write a loss.
    if fraction := _FRACTION.fullmatch(plain):
        size = int(fraction["whole"] or 0) + Decimal(fraction["top"]) / Decimal(fraction["bottom"])
        return -size if fraction["sign"] else size
    values = list(dict.fromkeys(_readings(plain).values()))
    if not values:
        raise ValueError(f'"{text}" is not a number')
    if len(values) == 1:
        return values[0]
    if not decimal and (text.lstrip(" -(").startswith("$") or set(text) & set(_POINT_CURRENCIES)):
        decimal = "." if "," in plain else None
    if not decimal:
        raise AmbiguousError(text, values)
    return values[0] if decimal == "." else values[1]


def decimal_mark(numbers: Iterable[str], otherwise: Mark = None) -> Mark:
    """The mark that nearly all numbers such as 0,125 and 1.234,5 show. It settles those such as 1,200."""
    readings = (_readings(_without_currency(_plain(each))) for each in numbers if len(each) <= MAX_CHARACTERS)
    return _usual([mark for each in readings if len(each) == 1 for mark in each] or [otherwise])


def _usual(seen: Iterable[T | None]) -> T | None:
    counts = Counter(seen)
    return next((value for value, count in counts.items() if count >= CLEAR_MAJORITY * counts.total()), None)


def _readings(plain: str) -> dict[Mark, Decimal]:
    """Its value with each decimal mark that it may have."""
    found = _NUMBER.fullmatch(plain)
    both: dict[Mark, Any] = {".": _read_digits(found, "."), ",": _read_digits(found, ",")} if found else {}
    return {mark: value for mark, value in both.items() if value is not None}


def _read_digits(found: re.Match[str], mark: str) -> Decimal | None:
    """The number, if it is well formed with this decimal mark."""
    whole, has_mark, places = found["digits"].partition(mark)
    if not _GROUPED.fullmatch(whole) or (has_mark and not places.isdecimal()):
        return None
    digits = re.sub(r"\D", "", whole) + (f".{places}" if places else "")
    value = Decimal(f"{found['sign']}{digits}e{found['exponent'] or 0}")
    return value * _SCALES[found["scale"].lower()] if found["scale"] else value


def _without_currency(text: str) -> str:
    from babel.numbers import is_currency

    text = re.sub(r"\b[A-Z]{1,2}\$", "$", text)  # US$, R$
    text = re.sub(
        r"(?<![A-Za-z])[A-Z]{3}(?![A-Za-z])", lambda code: "" if is_currency(code[0]) else code[0], text
    )
    return "".join(character for character in text if unicodedata.category(character) != "Sc").strip()


def _plain(text: str) -> str:
    """With one kind of space, minus and apostrophe, and with ½ as 1/2."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f'"{text[:40]}…" is too long for a number or a date')
    text = re.sub("[¼-¾⅐-⅞]", lambda found: " " + unicodedata.normalize("NFKC", found[0]), text)
    text = re.sub("[！-～]", lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return " ".join(text.translate(str.maketrans("−–’⁄", "--'/")).split())


def parse_date(text: str, day_first: bool | None = None) -> date:
    """Read a whole date in any language. `day_first` settles one such as "03/04/2027"."""
    return parse_datetime(text, day_first).date()


def day_first_in(text: str) -> bool | None:
    """Whether a text writes the day first, as dates such as 25/03/2024 show. None if it does not tell."""
    pairs = ([*map(int, re.findall(r"\d+", found[0])[:2])] for found in DATES[-1].finditer(text))
    return _usual(pair[0] > 12 for pair in pairs if 0 < min(pair) <= 12 < max(pair) <= 31)


def parse_datetime(text: str, day_first: bool | None = None) -> datetime:
    """Read a whole date, with its time and zone if it has them."""
    plain = _plain(text)
    with suppress(ValueError):
        return datetime.fromisoformat(plain)
    if day_first is None and re.search(r"\d\.\d\d?\.\d{4}", plain):  # No country writes month.day.year.
        day_first = True
    orders = ["YMD"] if re.match(r"\D*\d{4}", plain) else ["DMY", "MDY"]
    readings = list(dict.fromkeys(filter(None, (_read_date(plain, order) for order in orders))))
    if not readings:
        raise ValueError(f'"{text}" is not a date with a day, a month and a year')
    if len(readings) > 1 and day_first is None:
        raise AmbiguousError(text, [reading.date() for reading in readings])
    return readings[0] if day_first else readings[-1]


@lru_cache(maxsize=20_000)
def _read_date(text: str, order: str) -> datetime | None:
    import dateparser

    settings: Any = {"DATE_ORDER": order, "STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    # It takes seconds to try every language, which only words call for.
    languages = None if re.search(r"[^\W\d]", text) else ["en"]
    found: datetime | None = dateparser.parse(text, languages=languages, settings=settings)
    if found is None:
        return None
    # Where the order does not fit, dateparser tries others, and takes the 14 of 01/14/27 for the year.
    numbers = re.match(r"(\d\d?)[-./ ](\d\d?)[-./ ]\d", text)
    if numbers and found.day != int(numbers[1 if order == "DMY" else 2]):
        return None
    return found


class Spelling(NamedTuple):
    """How a document writes its numbers and dates. Each is None where that is not known."""

    decimal: Mark = None
    day_first: bool | None = None

    @classmethod
    def of(cls, text: str) -> Self:
        """As nearly all of this text's values show it."""
        return cls(decimal_mark(NUMBER.findall(text)), day_first_in(text))

    @staticmethod
    def split(words: str) -> list[str]:
        """The words before the first number, and then each number and the words after it."""
        return re.split(f"({NUMBER.pattern})", words, flags=re.VERBOSE)

    def number(self, text: str) -> Decimal:
        return parse_number(text, self.decimal)

    def date(self, words: str) -> date:
        """The date in these words, which may have a label or a time too."""
        found = next(filter(None, (form.search(words) for form in DATES)), None)
        return parse_date(found[0] if found else words, self.day_first)


def parse_time(text: str) -> time:
    """Read a time of day, such as "14:30" or "2:30 pm"."""
    with suppress(ValueError):
        return time.fromisoformat(text)
    with suppress(ValueError):
        if re.search(r"\d:\d|\d ?[ap]\.?m", text, re.IGNORECASE):
            return parse_datetime(f"1 January 2000 {text}").timetz()
    raise ValueError(f'"{text}" is not a time of day')


def parse_duration(text: str) -> timedelta:
    """Read "90 minutes" or "2 hours and 30 minutes"."""
    part = rf"(\d{{1,7}}(?:\.\d+)?) ({'|'.join(DURATION_UNITS)})s?"
    if not re.fullmatch(rf"{part}(?:,? (?:and )?{part})*", text):
        raise ValueError(f'"{text}" is not a duration')
    parts = (timedelta(**{f"{unit}s": float(count)}) for count, unit in re.findall(part, text))
    return sum(parts, timedelta())
