"""Whether a run gave the answer that its row expects."""

import math
import re
import unicodedata
from decimal import Decimal
from typing import Any

from smallfolk.batch.tables import plain
from smallfolk.errors import UsageError
from smallfolk.runs import Workflow

_ANSWERS = ("answer", "winner", "verdict")
_TOKEN = re.compile(
    r"(?P<grouped>(?:(?<![\w)])-)?\d{1,3}(?:,\d{3})+(?:\.\d+)?(?!\d))"
    r"|(?P<number>(?:(?<![\w)])-)?(?:\d+(?:\.\d+|,\d{1,2}(?!\d))?|(?<![\w.])\.\d+))"
    r"|[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_\u3040-\u30ff\u3400-\u9fff]+"
)
_OPTION = re.compile(r"\s*\(?([a-z])(?:[).:]\s|[).:]?\s*$)", re.IGNORECASE)
_VERDICTS = (["yes"], ["no"], ["true"], ["false"])


def check_scorable(workflow: Workflow[..., Any], column: str) -> None:
    fields = getattr(workflow.returns, "model_fields", None)
    if fields and not fields.keys() & {plain(column), *_ANSWERS}:
        raise UsageError(
            f"{workflow.name} gives no answer to score. Name the column after a field of its result: "
            f"{', '.join(fields)}."
        )


def answer_of(result: object, column: str) -> object:
    """The result's field that has the column's name, else its answer, else all of it."""
    for name in (plain(column), *_ANSWERS):
        if isinstance(result, dict) and name in result:
            return answer_of(result[name], column)
    return result


def is_right(answer: object, expected: object) -> bool:
    """Whether the answer holds the expected words and numbers, in a row. A list gives several right ones."""
    if answer == expected:
        return True
    if isinstance(expected, list) and not isinstance(answer, list):
        return any(is_right(answer, one) for one in expected)
    if answer is None or isinstance(answer, dict | list):
        return False
    said, wanted = _tokens(str(answer)), _tokens(str(expected))
    if len(wanted) == 1 and _OPTION.fullmatch(str(expected)):
        # "A" is also a word, so a letter counts only where it stands as an option's label.
        return (option := _OPTION.match(str(answer))) is not None and [option[1].lower()] == wanted
    if wanted in _VERDICTS:
        return said[:1] == wanted
    return bool(wanted) and f" {' '.join(wanted)} " in f" {' '.join(said)} "


def interval(right: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval of a share."""
    z = 1.96
    middle, spread = right + z * z / 2, z * math.sqrt(right * (total - right) / total + z * z / 4)
    return max(0.0, (middle - spread) / (total + z * z)), min(1.0, (middle + spread) / (total + z * z))


def _tokens(text: str) -> list[str]:
    tokens = []
    for found in _TOKEN.finditer(unicodedata.normalize("NFKC", text).casefold().replace("−", "-")):
        digits = found[0].replace(",", "" if found["grouped"] else ".")
        tokens.append(str(Decimal(digits).normalize()) if found.lastgroup else found[0])
    return tokens
