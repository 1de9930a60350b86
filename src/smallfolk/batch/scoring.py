"""Whether a run gave the answer that its row expects."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Literal

from smallfolk.batch.tables import plain
from smallfolk.errors import UsageError
from smallfolk.runs import Workflow
from smallfolk.text.values import NUMBER, Mark, parse_number

_ANSWERS = ("answer", "winner", "verdict")
_TOKEN = re.compile(
    rf"""
    \d+(?::\d\d)+                                       # A time: 3:45 does not hold 3.
    | (?P<number>{NUMBER.pattern})
    | [\u3040-\u30ff\u3400-\u9fff]                      # Chinese and Japanese have no spaces.
    | [^\W\d_\u3040-\u30ff\u3400-\u9fff]+
    """,
    re.VERBOSE,
)
_OPTION = re.compile(r"\s*\(?([a-z])(?:[).:]\s|[).:]?\s*$)", re.IGNORECASE)
_VERDICTS = (("yes",), ("no",), ("true",), ("false",))
_WORKING = re.compile(r"[\d.,]{1,30}(?:[ ()$€£%]{0,4}[-+*/×÷−x^][ ()$€£]{0,4}[\d.,]{1,30}){1,20}[ )%]{0,4}=")
Tokens = tuple[str, ...]
Verdict = Literal["right", "wrong", "unclear"]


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


class Scorer:
    """Code cannot tell which of two values a sentence stands by. So an answer that holds both is unclear.

    `column` has all that the file's rows expect, and `decimal` is the file's mark.
    """

    def __init__(self, column: Iterable[object] = (), decimal: Mark = ".") -> None:
        self._decimal = decimal
        self._known = {self._wanted(one) for cell in column for one in _listed(cell) if one not in (None, "")}
        self._sizes = set(map(len, self._known)) - {0}

    def verdict(self, answer: object, expected: object) -> Verdict:
        """A list gives several right answers."""
        if answer == expected:
            return "right"
        if answer is None or isinstance(answer, dict | list):
            return "wrong"
        text, rights = str(answer), [self._wanted(one) for one in _listed(expected)]
        said = _tokens(text, ".")
        if not any(map(partial(_holds, text, said), _listed(expected), rights)):
            return "wrong"
        if said in rights:
            return "right"
        rest = _spelled(_tokens(_WORKING.sub(" ", text), "."))
        if not any(_spelled(right) in rest for right in rights):
            rest = _spelled(said)  # It stands only in the working, as 12 does in 12 + 3 = 15.
        for right in sorted(rights, key=len, reverse=True):
            rest = re.sub(rf"(?<= ){re.escape(_spelled(right).strip())}(?= )", "|", rest)
        return "unclear" if self._has_rival(tuple(rest.split()), rights) else "right"

    def _has_rival(self, rest: Tokens, rights: Sequence[Tokens]) -> bool:
        """Another number, where a number is expected, or the words that another row expects."""
        if any(_is_number(token) for right in rights for token in right) and any(map(_is_number, rest)):
            return True
        phrases = {rest[start : start + size] for size in self._sizes for start in range(len(rest))}
        # A letter, or a yes or no, counts only at the start, and is an everyday word elsewhere.
        return any(
            not (found in _VERDICTS or len(_spelled(found).strip()) == 1 or all(map(_is_number, found)))
            for found in phrases & self._known
        )

    def _wanted(self, expected: object) -> Tokens:
        return _tokens(str(expected), self._decimal if isinstance(expected, str) else ".")


def _holds(answer: str, said: Tokens, expected: object, wanted: Tokens) -> bool:
    """Whether the answer has the expected words and numbers, in a row."""
    if len(wanted) == 1 and _OPTION.fullmatch(str(expected)):
        # "A" is also a word, so a letter counts only where it stands as an option's label.
        return (option := _OPTION.match(answer)) is not None and (option[1].lower(),) == wanted
    if wanted in _VERDICTS:
        return said[:1] == wanted
    return bool(wanted) and _spelled(wanted) in _spelled(said)


def _listed(expected: object) -> list[object]:
    return expected if isinstance(expected, list) else [expected]


def _spelled(tokens: Tokens) -> str:
    return f" {' '.join(tokens)} "


def _is_number(token: str) -> bool:
    return token.lstrip("-")[:1].isdigit()


def interval(right: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval of a share."""
    z = 1.96
    middle, spread = right + z * z / 2, z * math.sqrt(right * (total - right) / total + z * z / 4)
    return max(0.0, (middle - spread) / (total + z * z)), min(1.0, (middle + spread) / (total + z * z))


def _tokens(text: str, decimal: Mark) -> Tokens:
    """Words, and numbers by their value."""
    spaced = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text)  # Or 1½ would become 11/2.
    plain_text = unicodedata.normalize("NFKC", spaced).casefold().replace("−", "-").replace("⁄", "/")
    tokens = []
    for found in _TOKEN.finditer(plain_text):
        if not found["number"]:
            tokens.append(found[0])
            continue
        try:
            tokens.append(str(parse_number(found[0], decimal or ".").normalize()))
        except ValueError:  # Several numbers, as in 1,2,3 or 14.1.2027.
            tokens += re.findall(r"\w+", found[0])
    return tuple(tokens)
