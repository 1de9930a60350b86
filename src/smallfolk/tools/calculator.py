"""Exact arithmetic on text from a model. Nothing in the text is ever run as code."""

import ast
import math
import operator
import re
from collections.abc import Callable
from decimal import Context
from fractions import Fraction
from typing import Annotated, Any

from pydantic import Field

from smallfolk.errors import UsageError
from smallfolk.tools.tool import tool

MAX_CHARACTERS = 500
MAX_BITS = 3300
"""About 1,000 digits, in a result or on the way to it."""
_SIGNS = str.maketrans(
    {"×": "*", "·": "*", "÷": "/", "−": "-", "–": "-", "^": "**"} | dict.fromkeys("$€£¥", "")
)


def _power(base: Fraction, exponent: Fraction) -> Fraction | float:
    if (_bits(base) - 1) * abs(exponent) > MAX_BITS:
        raise OverflowError
    return base**exponent.numerator if exponent.denominator == 1 else math.pow(base, exponent)


def _root(value: Fraction) -> Fraction | float:
    exact = Fraction(math.isqrt(value.numerator), math.isqrt(value.denominator))
    return exact if exact**2 == value else math.sqrt(value)


def _round(value: Fraction, places: Fraction = Fraction(0)) -> Fraction:
    """Halves go away from zero, as they do at school."""
    scale = Fraction(_power(Fraction(10), Fraction(int(places))))
    return math.floor(abs(value) * scale + Fraction(1, 2)) / scale * (-1 if value < 0 else 1)


_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sqrt": _root,
    "round": _round,
    "floor": math.floor,
    "ceil": math.ceil,
    "abs": abs,
    "min": min,
    "max": max,
}


def calculate(expression: str) -> Fraction:
    """The value of an expression such as `(1,200 - 15) / 3`. Raises a UsageError that says what is wrong."""
    if len(expression) > MAX_CHARACTERS:
        raise UsageError(f"The expression is longer than the limit of {MAX_CHARACTERS} characters.")
    source = " ".join(expression.translate(_SIGNS).split()).removesuffix("=").strip()
    if not re.search(r"(?:min|max|round) ?\(", source):  # There, a comma may part two arguments.
        source = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", source)
    source = re.sub(r"(?<=[\d)]) ?x ?(?=[\d(])", "*", source)
    source = re.sub(r"([\d.]+) ?%(?! ?[\d(])( of)?", lambda m: f"({m[1]}/100){'*' * bool(m[2])}", source)
    source = re.sub(r"(?<![\d.])0+(?=\d)", "", source)
    try:
        return _value(ast.parse(source, mode="eval").body, source)
    except ZeroDivisionError:
        raise UsageError("It divides by zero.") from None
    except OverflowError:
        raise UsageError("A number in it is too large; the limit is about 1,000 digits.") from None
    except ValueError:
        raise UsageError("It has no value among the real numbers.") from None
    except (SyntaxError, TypeError, RecursionError, MemoryError):
        raise UsageError(
            f"That is not arithmetic. Use numbers, + - * / ** ( ) and {', '.join(_FUNCTIONS)}."
        ) from None


def _value(node: ast.expr, source: str) -> Fraction:
    match node:
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            written = ast.get_source_segment(source, node) or ""
            if re.search(r"[eE][-+]?[\d_]{4}", written):
                raise OverflowError
            result = Fraction(written) if isinstance(number, float) else number
        case ast.Name("pi"):
            result = Fraction(math.pi)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            result = _OPERATORS[type(sign)](_value(left, source), _value(right, source))
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            result = _OPERATORS[type(sign)](_value(operand, source))
        case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
            result = _FUNCTIONS[name](*(_value(argument, source) for argument in arguments))
        case _:
            raise SyntaxError
    if _bits(value := Fraction(result)) > MAX_BITS:
        raise OverflowError
    return value


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def spell(value: Fraction) -> str:
    """A number in plain digits. A fraction is rounded to ten significant places beyond its whole part."""
    if value.denominator == 1:
        return str(value.numerator)
    digits = Context(prec=10 + len(str(abs(int(value))).lstrip("0")))
    return f"{digits.divide(value.numerator, value.denominator).normalize(digits):f}"


@tool
def calculator(expression: Annotated[str, Field(max_length=MAX_CHARACTERS)]) -> str:
    """Work out arithmetic, such as 12 * (3 + 4)."""
    return spell(calculate(expression))
