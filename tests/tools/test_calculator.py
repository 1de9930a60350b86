from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smallfolk.errors import UsageError
from smallfolk.tools.calculator import calculate, calculator


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("2 + 3 * 4", "14"),
        ("0.1 + 0.2", "0.3"),
        ("1 / 3 * 3", "1"),
        ("2 / 3", "0.6666666667"),
        ("$1,200 × 3 ÷ 4 =", "900"),
        ("12 x 3", "36"),
        ("15% of 200", "30"),
        ("17 % 5", "2"),
        ("2 ^ 64", "18446744073709551616"),
        ("sqrt(2.25) - 007", "-5.5"),
        ("max(1,200) + round(2.5)", "203"),
    ],
)
def test_arithmetic_is_exact(expression, value):
    assert calculator(expression) == value


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("1 / 0", "zero"),
        ("9 ** 9 ** 9", "too large"),
        ("1e999999999", "too large"),
        ("round(1, 10**9)", "too large"),
        ("sqrt(-1)", "real numbers"),
        ("__import__('os').getcwd()", "not arithmetic"),
        ("().__class__", "not arithmetic"),
        ("'a' * 9", "not arithmetic"),
        ("1,5 + 2", "not arithmetic"),
        ("", "not arithmetic"),
        ("1+" * 400 + "1", "limit of 500"),
    ],
)
def test_anything_else_is_refused(expression, cause):
    with pytest.raises(UsageError, match=cause):
        calculate(expression)


@given(st.integers(-999, 999), st.integers(1, 999), st.integers(0, 999))
def test_it_agrees_with_fractions(a, b, c):
    assert calculate(f"({a} - {c}) / {b} + {c}") == Fraction(a - c, b) + c


@given(st.text("0123456789+-*/^%(). ,ejx_\0", max_size=12))
def test_any_text_gives_a_number_or_a_usage_error(expression):
    with suppress(UsageError):
        assert isinstance(calculate(expression), Fraction)
