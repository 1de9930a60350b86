"""An equation of Word (OMML) or of a web page (MathML) as one line of text."""

import re
from typing import Any

from smallfolk.library.reading.archives import local_name
from smallfolk.library.reading.typography import lowered, raised


def linear(element: Any) -> str:
    name = local_name(element)
    if name in ("annotation", "annotation-xml", "del") or name.endswith("Pr"):
        return ""
    parts = [linear(child) for child in element if not local_name(child).endswith("Pr")]
    match name, parts:
        case "f" | "mfrac", [above, below]:
            return f"{grouped(above)}/{grouped(below)}"
        case "sSup" | "msup" | "limUpp" | "mover", [base, power]:
            return base + raised(power)
        case "sSub" | "msub" | "limLow" | "munder", [base, index]:
            return base + lowered(index)
        case "sSubSup" | "msubsup" | "munderover", [base, index, power]:
            return base + lowered(index) + raised(power)
        case ("rad", [degree, base]) | ("mroot", [base, degree]):
            return f"{raised(degree)}√{grouped(base)}"
        case "msqrt", _:
            return f"√{grouped(''.join(parts))}"
        case "nary", [low, high, body]:
            return f"{_setting(element, 'chr', '∫')}{lowered(low)}{raised(high)} {body}"
        case "d", _:
            return _setting(element, "begChr", "(") + ", ".join(parts) + _setting(element, "endChr", ")")
        case "func" | "mr" | "mtr", _:
            return " ".join(parts)
        case "m" | "eqArr" | "mtable" | "oMathPara", _:
            return "; ".join(parts)
    return "".join(parts) if len(element) else element.text or ""


def grouped(text: str) -> str:
    """In brackets, unless it is one term."""
    return text if re.fullmatch(r"[\w.]+|\([^()]*\)", text) else f"({text})"


def _setting(element: Any, name: str, default: str) -> str:
    found = element.find(f"*/{{*}}{name}")
    return default if found is None else next(iter(found.attrib.values()), default)
