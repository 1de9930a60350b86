"""The checker's rules: what can be seen to be wrong with a calculation without solving the problem."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import permutations, product

from smallfolk.errors import UsageError
from smallfolk.tools.calculator import calculate, spell
from smallfolk.workflows.solve.problems import NUMBER, Problem, stems

MAX_NUMBERS = 5
"""Past this, a problem is not simple enough for rules about its wording."""
_LENGTHS = r"inch|f[eo][eo]t|yard|mile?s?\b|(?:kilo|centi)?met|[ck]?m$"
_TIMES = r"second|minute|hour|day|week|month|year"
_MEASURES = (
    rf"(?:{_LENGTHS}|{_TIMES}|(?:kilo)?gram|lit[er]|k[gm]|cm|pound|ounce|ton|cup|gallon|pint|t\w+spoon"
    r"|dollar|euro|cent|degree|times|square|cubic)"
)
_EACH = r"\b(?:each|per|every)\b"
_RATE = (
    rf"{_EACH}|\b(?:apiece|equal\w*|evenly|shar\w+|split|divid\w+|times|rows?|groups?|pack\w*|box\w*|area|square"
    rf"|costs?|speed|[mk]ph|an? (?:{_TIMES}|piece))\b"
)
_PORTION = rf"{_EACH} (\w+)|\ban? ({_TIMES})\b|\b(?:in|into) (\w+s) of (?:size )?\d"
_GIVES_TOTAL = (
    r"\btotal of \W*\d|\d[^.?\d]*\b(?:in all|altogether|in total)\."
    r"|\btogether [^.?]*\d|\b(?:the rest|others)\b(?!.*\bthan\b)"
)
_COMPARES = (
    r"\b(?:more|less|\w+er)\b.*\b(?:than|compared)\b|difference"
    r"|how (?:many|much) (?:more|fewer|less|extra|longer|farther)"
)
_AT_FIRST = r"\b(?:at first|initially|to begin with|originally|at the start|in the beginning|before)\b"
_TAKEN = r"\b(?:lost|ate|sold|gave|spent|cut|used|picked)\b"
_HAD_SOME = r"\b(?:had|were|was|has|got|made) (?:\w+ ){0,3}some\b"
_SIGNED = r"degree|temperature|balance|below zero"
_BEYOND_RULES = (
    r"%|\d ?[-+*/×÷^:] ?\d|(?<!\w)-\d|\b(?:percent|half|twice|doubl\w*|tripl\w*|third|quarter|ratio"
    r"|average|mean|product|sum|probability|perimeter|plus|minus|dozen)\b"
)


@dataclass(frozen=True)
class Calculation:
    expression: str

    @cached_property
    def value(self) -> Fraction | None:
        try:
            return calculate(self.expression)
        except UsageError:
            return None

    @property
    def numbers(self) -> list[Fraction]:
        return [Fraction(number.replace(",", "")) for number in re.findall(NUMBER, self.expression)]

    @property
    def signs(self) -> set[str]:
        return set(self.expression) & set("+-*/")


def is_simple(problem: Problem) -> bool:
    """Whether it is a short story about a few numbers, which is all that the rules can judge."""
    return (
        problem.wants_number
        and 2 <= len(problem.quantities) <= MAX_NUMBERS
        and not re.search(_BEYOND_RULES, problem.text, re.IGNORECASE)
    )


def objections(problem: Problem, calculation: Calculation) -> list[str]:
    """What speaks against a calculation for a simple problem. A bare number is given its best reading."""
    if not calculation.signs:
        readings = [way for way in simple_calculations(problem) if way.value == calculation.value]
        unfounded = [f"{calculation.expression} is not worked out from the problem's numbers."]
        return min((objections(problem, way) for way in readings), key=len, default=unfounded)
    return [
        *_of_result(problem, calculation),
        *_of_signs(problem, calculation),
        *_of_numbers(problem, calculation),
    ]


def soundest(problem: Problem) -> list[Calculation]:
    """The plainest of the simple calculations that draw the fewest objections."""
    has_rate = bool(re.search(_RATE, problem.text, re.IGNORECASE))
    ranks = {
        way: (len(objections(problem, way)), not has_rate and bool(way.signs & {"*", "/"}), len(way.numbers))
        for way in simple_calculations(problem)
    }
    best = min(ranks.values())
    return [way for way, rank in ranks.items() if rank == best]


def _of_result(problem: Problem, calculation: Calculation) -> Iterator[str]:
    value, asked = calculation.value, problem.question
    if value is None:
        yield "It has no value."
    elif value < 0 and asked.startswith("how") and not re.search(_SIGNED, problem.text, re.IGNORECASE):
        yield "The amount cannot be negative."
    elif value.denominator > 1 and re.match(rf"how many (?!(?:more )?{_MEASURES})", asked):
        yield "A count must be a whole number."
    if value is not None and (value * 100).denominator > 1:
        yield "The division does not come out."


def _of_signs(problem: Problem, calculation: Calculation) -> Iterator[str]:
    text, asked, signs = problem.text.lower(), problem.question, calculation.signs
    units = {quantity.unit for quantity in problem.quantities if quantity.value in calculation.numbers}
    # "5 bags with 3 apples" is a rate with no word for it.
    may_be_rate = len(units) > 1 and not re.search(_COMPARES, asked)
    if signs & {"*", "/"} and not re.search(_RATE, text) and not may_be_rate:
        yield "Nothing in the problem is repeated or shared out, so do not multiply or divide."
    if re.search(_COMPARES, asked):
        if "-" not in signs:
            yield "The question asks for a difference, so subtract."
        return
    if re.search(r"\b(?:left|still|remain\w*)\b", asked) and "-" not in signs:
        yield "The question asks what is left, so subtract."
    if re.search(r"\b(?:in all|altogether|total|together|combined)\b", asked) and not signs & {"+", "*"}:
        yield "The question asks for a total, so add or multiply."
    if re.search(_EACH, asked) and "/" not in signs:
        yield "The question asks for one share, so divide."
    portions = {stem for word in re.findall(_PORTION, text) for stem in stems("".join(word))}
    counted = stems(asked)[:1] if asked.startswith("how many") else []
    if portions.intersection(counted) and "/" not in signs:
        yield "The question asks how often an amount fits in the whole, so divide."
    if re.search(_GIVES_TOTAL, text) and not signs & {"-", "/"}:
        yield "The total is given and a part is asked for, so subtract or divide."
    if re.search(_EACH, text) and not signs & {"*", "/"}:
        yield "The problem gives an amount for each, so multiply or divide."
    if re.search(_AT_FIRST, asked) and re.search(_TAKEN, text) and "+" not in signs:
        yield "The question asks for the amount at first, so add back what was taken."
    if signs == {"+"} and re.search(r"\bsome\b", text) and not re.search(_HAD_SOME, text):
        yield "The change is what is unknown, so subtract."


def _of_numbers(problem: Problem, calculation: Calculation) -> Iterator[str]:
    numbers, signs, asked = calculation.numbers, calculation.signs, set(stems(problem.question))
    if extra := Counter(numbers) - Counter(quantity.value for quantity in problem.quantities):
        yield f"The problem gives no further {spell(next(iter(extra)))}."
    used = [quantity for quantity in problem.quantities if quantity.value in numbers]
    unused = [quantity for quantity in problem.quantities if quantity.value not in numbers]
    if used and unused:
        worst = min(used, key=lambda quantity: quantity.bearing(asked))
        best = max(unused, key=lambda quantity: quantity.bearing(asked))
        if best.bearing(asked) > worst.bearing(asked):
            yield f"{spell(best.value)} has more to do with the question than {spell(worst.value)}."
    units = {quantity.unit for quantity in used}
    if signs == {"*"} and len(units) == 1 and not re.match(rf"$|{_LENGTHS}", next(iter(units))):
        yield "It multiplies two amounts of the same thing."
    mixed = signs <= {"+", "-"} and len(units - {""}) > 1 and not units - {""} <= asked
    if mixed and units & {quantity.unit for quantity in unused}:
        yield "It mixes amounts of different things."


@lru_cache(maxsize=16)
def simple_calculations(problem: Problem) -> list[Calculation]:
    """Every way to join two or three of a problem's numbers."""
    numbers = [spell(quantity.value) for quantity in problem.quantities]
    ways = [f"{a} {sign} {b}" for a, b in permutations(numbers, 2) for sign in "+-*/"]
    for (a, b, c), (first, second) in product(permutations(numbers, 3), product("+-*/", repeat=2)):
        ways.append(f"{a} {first} {b} {second} {c}")
        if first in "+-" and second in "*/":
            ways.append(f"({a} {first} {b}) {second} {c}")
    return [Calculation(way) for way in dict.fromkeys(ways)]
