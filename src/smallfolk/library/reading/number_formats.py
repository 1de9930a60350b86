"""Numbers, dates and times as Excel's number formats show them, in sheets and in charts."""

import datetime
import re
from decimal import ROUND_HALF_UP, Decimal, localcontext


def shown_value(value: object, number_format: str) -> str:
    """Dates are written as `2024-03-05`, so that they cannot be read in another order."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return formatted(value, number_format)
    if isinstance(value, datetime.datetime):
        codes = _codes(number_format)
        return value.strftime("%Y-%m-%d %H:%M" if "h" in codes else "%Y-%m-%d" if "d" in codes else "%Y-%m")
    if isinstance(value, datetime.time):
        return value.isoformat("seconds" if value.second else "minutes")
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
    return str(value)


def is_date(number_format: str) -> bool:
    return bool(re.search("[dmyh]", _codes(number_format)))


def _codes(number_format: str) -> str:
    return re.sub(r'\[.*?\]|".*?"|[\\_*].', "", number_format.lower())


def formatted(number: float, number_format: str) -> str:
    """A number as Excel shows it: `15%`, `£1,234.50`, `00042`, `(5)`."""
    from babel.numbers import format_decimal

    sections = number_format.split(";")
    has_own_sign = number < 0 and len(sections) > 1
    section = re.sub(r"\[\$([^\]-]*)[^\]]*\]", r'"\1"', sections[has_own_sign])  # A currency and its locale.
    tokens = re.findall(r'"[^"]*"|\[[^\]]*\]|[\\_*].|[#0?][#0?,.]*|.', section)
    patterns = [token for token in tokens if token[0] in "#0?"]
    if len(patterns) != 1 or re.search(r"\[[<>=]", number_format):
        digits = f"{number:.15g}"
        if number >= 0 and len(patterns) > 1 and digits.isdigit() and not {"/", "E"} & set(tokens):
            return _fill_digits(digits, tokens)
        return digits
    pattern = patterns[0].rstrip(",")
    thousands = len(patterns[0]) - len(pattern)
    amount = abs(Decimal(str(number))) * 100 ** tokens.count("%") / 1000**thousands
    with localcontext(rounding=ROUND_HALF_UP, prec=400):
        digits = format_decimal(amount, pattern.replace("?", "#"), locale="en")
    text = "".join(digits if token in patterns else _literal(token) for token in tokens).strip()
    return f"-{text}" if number < 0 and not re.search(r"[-(−]", text) else text


def _fill_digits(digits: str, tokens: list[str]) -> str:
    """For a pattern in several parts, such as a telephone number's `000-0000`."""
    left = digits.zfill(sum(token.count("0") for token in tokens if token[0] in "#0?"))
    first = next(index for index, token in enumerate(tokens) if token[0] in "#0?")
    text = ""
    for index, token in reversed(list(enumerate(tokens))):
        if token[0] in "#0?":
            count = len(left) if index == first else len(token)
            left, text = left[:-count], left[-count:] + text
        else:
            text = _literal(token) + text
    return text


def _literal(token: str) -> str:
    return "" if token[0] in "[_*" else token.strip('"').removeprefix("\\")
