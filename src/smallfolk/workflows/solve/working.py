"""Reading a model's working: the number that it arrives at, with its arithmetic done again."""

import re
from fractions import Fraction

from smallfolk.text.sentences import sentences
from smallfolk.workflows.solve.checks import Calculation
from smallfolk.workflows.solve.problems import NUMBER, Problem

SLIP = Fraction(1, 4)
"""A result that is further off than this share is no slip of arithmetic: the sum was misread here."""
_SIGNED = rf"(?:(?<![\w)] )(?<![\w)])-|(?<=is )-)?{NUMBER}"
_STATED = rf"{_SIGNED}(?:/\d+)?"
_TERM = rf"\(*{NUMBER}\)*"
_SUM = re.compile(rf"({_TERM}(?: ?[-+*/] ?{_TERM})+) ?= ?({_SIGNED})(?![\d.,]*\d| ?[-+*/] ?[\d(])")
_UNITS = re.compile(r"(?<=\d)(?: [A-Za-z][A-Za-z'/-]+){1,4}(?= [-+*/=] )")
_SIGNS = str.maketrans({"×": "*", "÷": "/", "−": "-"} | dict.fromkeys("$€£", ""))


def stated_number(problem: Problem, working: str) -> str | None:
    """The number that a text gives as its answer, as it is written there."""
    working = working.translate(_SIGNS).replace("**", "")
    if marked := re.findall(
        rf"(?:answer(?: is)?:?|####|\\boxed\{{)\s*({_STATED})(?![\d.,]*\d| ?[-+*/] )", working, re.I
    ):
        return str(marked[-1]).replace(",", "")
    given = {quantity.value for quantity in problem.quantities}
    for sentence in reversed([part for line in working.splitlines() for part in sentences(line)]):
        if found := [n.replace(",", "") for n in re.findall(_STATED, sentence.rpartition("=")[2])]:
            new = [number for number in found if Calculation(number).value not in given]
            return str(found[0] if "=" in sentence else (new or found)[-1])
    return None


def read_working(problem: Problem, working: str) -> Calculation | None:
    """The calculation behind a text's answer, in the problem's own numbers as far as the text shows it."""
    if (answer := stated_number(problem, working)) is None:
        return None
    given = {quantity.value for quantity in problem.quantities}
    behind: dict[Fraction | None, str] = {}

    def spelled_out(number: re.Match[str]) -> str:
        value = Calculation(number[0]).value
        return f"({behind[value]})" if value in behind and value not in given else number[0]

    plain = _UNITS.sub("", re.sub(r"(?<= )x(?= \d)|\\times", "*", working.translate(_SIGNS)))
    for expression, result in _SUM.findall(plain):
        exact, stated = Calculation(expression).value, Calculation(result).value
        if exact is None or stated is None or abs(exact - stated) > SLIP * abs(exact):
            continue
        if exact == stated or exact.denominator == 1 or abs(exact - stated) >= 1:  # Else it was rounded.
            behind[stated] = re.sub(NUMBER, spelled_out, expression.replace(",", ""))
    whole = Calculation(behind.get(Calculation(answer).value, answer))
    return whole if whole.value is not None else None
