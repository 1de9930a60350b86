"""The automatic numbers of lists and headings."""

import re
from collections.abc import Mapping
from typing import NamedTuple


class Level(NamedTuple):
    """How a list numbers its items at one depth."""

    template: str = ""
    """Such as `%1.%2`, where `%1` stands for the number at the first depth."""
    style: str = "1"
    start: int = 1


def next_label(counts: list[int], levels: Mapping[int, Level], depth: int, restart: int | None) -> str:
    """Count an item at this depth, from 0, and give its label, such as `2.1` or `(a)`."""
    del counts[depth + 1 :]
    if len(counts) > depth:
        counts[depth] += 1
    counts += [levels.get(each, Level()).start for each in range(len(counts), depth + 1)]
    if restart is not None:
        counts[depth] = restart
    shown = {f"%{n + 1}": numeral(count, levels.get(n, Level()).style) for n, count in enumerate(counts)}
    return re.sub(r"%\d", lambda mark: shown.get(mark[0], "1"), levels.get(depth, Level()).template).strip()


def numeral_style(name: str) -> str:
    """HTML's sign for what other formats call `lowerLetter`, `upper-roman` or `alphaUcPeriod`."""
    sign = "i" if re.search("[Rr]oman", name) else "a" if re.search("alpha|Letter", name) else "1"
    return sign.upper() if re.search("upper|Uc", name) else sign


def numeral(number: int, style: str) -> str:
    """An item's number in one of HTML's styles: `1`, `a`, `A`, `i` or `I`. With no style, nothing."""
    if style in ("a", "A") and 0 < number < 200:
        text = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif style in ("i", "I") and 0 < number < 100:
        tens = ["", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc"]
        ones = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]
        text = tens[number // 10] + ones[number % 10]
    else:
        text = str(number) if style else ""
    return text.upper() if style.isupper() else text
