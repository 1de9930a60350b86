"""The date that a heading, a line or a file's name gives."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from smallfolk.text.values import DATES, parse_date

_LANGUAGES = ("en", "en_GB", "de", "es", "fr", "it", "nl", "pt", "pl", "sv", "da", "nb", "ru", "uk", "tr")
_TIME = re.compile(r"(?:\bat |t)?(?:\d+[:.]\d\d(?::\d\d)?z?(?: ?[ap]\.?m\b)?|\d+ ?[ap]\.?m\b)")
_DATE_LABELS = ("date", "datum", "fecha")
_MONTHS = re.compile(
    r"(?<![^\W_])(?:(?P<name>[^\W\d_]{3,12})\.?,?[-_ ](?:de )?(?P<year>(?:19|20)\d\d)"
    r"|(?P<digits>(?:19|20)\d\d[-_](?:0[1-9]|1[0-2]))(?![-_]\d))(?!\d)"
)


def date_in(text: str) -> str:
    """The first date, as `2024-03-05` or `2024-03`. Empty if there is none, or `3/4/2024` leaves it open."""
    return next((date for date, _ in _dates(text)), "")


def dated_line(line: str) -> tuple[str, str]:
    """A short line's date, and its other words apart from a weekday, a time and the label `Date`."""
    for date, found in _dates(line) if len(line) <= 80 else []:
        rest = f"{line[: found.start()]} {line[found.end() :]}".casefold()
        words = re.findall(r"[^\W_]+", _TIME.sub("", rest))
        return date, " ".join(
            word for word in words if word not in _DATE_LABELS and not _is_name(word, "days")
        )
    return "", ""


def has_unclear_date(text: str) -> bool:
    """Such as `3/4/2024` or `02.04.24`, which people read in different orders."""
    return not date_in(text) and bool(DATES[-1].search(text))


def _dates(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    if not re.search(r"(?:19|20)\d\d", text):
        return
    for found in (found for form in DATES for found in form.finditer(text)):
        name = found.groupdict().get("month")
        if found["year"] and (not name or _is_name(name, "months", may_be_short=True)):
            with suppress(ValueError):
                yield parse_date(found[0].replace("_", "-")).isoformat(), found
    for found in _MONTHS.finditer(text):
        if found["digits"]:
            yield found["digits"].replace("_", "-"), found
        elif _is_name(found["name"], "months"):
            with suppress(ValueError):
                yield parse_date(f"15 {found['name']} {found['year']}").isoformat()[:7], found


def _is_name(word: str, kind: str, may_be_short: bool = False) -> bool:
    """With no day beside it, only an English name may be short: "set" and "out" are Portuguese months."""
    return any(word.casefold() in _names(each, kind, may_be_short or "en" in each) for each in _LANGUAGES)


@cache
def _names(language: str, kind: str, with_short: bool) -> set[str]:
    from babel import Locale

    calendar = getattr(Locale.parse(language), kind)
    widths = ("wide", "abbreviated") if with_short else ("wide",)
    forms = [calendar[context][width] for context in ("format", "stand-alone") for width in widths]
    return {name.casefold().rstrip(".") for form in forms for name in form.values()}
