"""The fact checkers' work: each statement of an answer gets its quotes and a verdict."""

import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from smallfolk import UsageError, emit, step
from smallfolk.library import Evidence, Quote, missing_figures
from smallfolk.tools.calculator import calculate
from smallfolk.workflows.research.drafts import TAKEN_OUT, Statement
from smallfolk.workflows.research.reading import Reading, is_courtesy, or_else
from smallfolk.workflows.research.report import Verdict

UNLIKELY, LIKELY, CERTAIN = 0.1, 0.5, 0.9
"""Probabilities, of the language model or the entailment model."""
NEAR, CLOSE = 0.5, 0.65
"""Shares of a statement's words that its quotes have. Below the first, it may come from elsewhere."""
CONSTANTS = "1 2 3 4 5 6 7 8 9 10 12 24 52 60 100 365 1000 1000000"
"""A formula may use these though no quote has them: to average, to change a unit, or for a percentage."""


class Draft(NamedTuple):
    writer: str
    text: str
    reading: Reading


async def verify_statement(name: str, statement: Statement, draft: Draft) -> Statement:
    """The statement with its verdict. If it fails, it goes back to its writer, once."""
    reading, text = draft.reading, statement.text
    weighed = await _weigh(name, statement, reading)
    again = weighed.problem and await or_else(reading.rewrite(draft.writer, text, weighed.problem), "")
    is_new = again and again not in draft.text and text not in again
    if is_new and again.count("|") == text.count("|"):
        rewritten = await _weigh(name, statement.model_copy(update={"text": again}), reading)
        if rewritten.verdict == "verified" or (weighed.verdict in TAKEN_OUT and not rewritten.problem):
            await emit("check", f"Written again: {text}", agent=name, outcome="replaced")
            return rewritten
    if why := TAKEN_OUT.get(weighed.verdict):
        await emit("check", f"Taken out, a statement {why}: {text}", agent=name, outcome="dropped")
    return weighed


async def _weigh(name: str, statement: Statement, reading: Reading) -> Statement:
    claim, formulas = statement.claim, list[str]()

    def found(verdict: Verdict, quotes: Sequence[Quote] = (), problem: str = "") -> Statement:
        return statement.model_copy(
            update={"verdict": verdict, "quotes": list(quotes), "formulas": formulas, "problem": problem}
        )

    is_computed = reading.kind in ("query", "survey")  # Code made its notes, so they are the evidence.
    given = f"{reading.notes}\n{reading.asked}" if is_computed else reading.given
    # Constants come last. One such as the 12 months of a year may be part of another figure's formula.
    for figure in sorted(missing_figures(claim, given), key=lambda one: _is_constant(one.text)):
        if is_computed and figure.rounds_any(reading.notes):
            continue
        if not missing_figures(figure.text, " ".join(formulas)):
            continue
        worked = worked_out(figure.scaled_from(given), given) or reading.calculation
        worked = worked or worked_out(await or_else(reading.formula(name, claim, figure.text), ""), given)
        exact = calculate(worked.partition("=")[0]) if worked else Fraction()
        value = Decimal(exact.numerator) / exact.denominator
        # Far from the figure, a formula that was made for it is no slip in a sum, but a second invention.
        if not worked or not (worked == reading.calculation or figure.is_near(value)):
            return found("invented", problem=f"The documents do not give {figure.text}.")
        if not figure.rounds(value):
            return found("invented", problem=f"Its figure is wrong. The calculator gives {worked}.")
        formulas.append(worked)
    if statement.is_layout:
        return found("needs no source")

    if is_computed:
        is_true = await or_else(reading.is_true(name, " ".join([claim, *formulas])), 0) >= LIKELY
        return found("verified" if is_true else "not verified", Evidence(reading.passages).quotes())

    basis = await step(Evidence(reading.passages).grounds)(claim, reading.asked, " ".join(formulas))
    if basis.is_enough:
        return found("verified", basis.quotes)
    belief, is_close = LIKELY, bool(formulas) or basis.overlap >= CLOSE
    if reading.kind not in ("writing", "briefing"):  # A small model believes its own letters and notes.
        asking = reading.is_true if is_close else reading.is_stated
        belief = await or_else(asking(name, " ".join([claim, *formulas])), LIKELY)
    is_denied = not formulas and (basis.contradiction or 0) >= CERTAIN  # It cannot do sums.
    needed = LIKELY if formulas or (basis.entailment or 0) >= LIKELY else CERTAIN
    is_believed = belief >= needed or (belief > LIKELY and not is_close)  # That question is the stricter.
    if is_believed and basis.has_words and not is_denied:
        return found("verified", basis.quotes)
    takes_figures = bool(missing_figures(claim, reading.asked))
    if not takes_figures and await or_else(is_courtesy(name, claim), 0) >= LIKELY:
        return found("needs no source")
    is_suspect = not reading.notes and belief <= LIKELY and (is_denied or basis.contradiction is None)
    if is_suspect and await or_else(reading.judge(name, claim), "") == "contradicted":
        return found("contradicted", problem="The documents say otherwise.")
    problem = "The documents do not say this." if belief < (LIKELY if is_close else UNLIKELY) else ""
    # Much of a letter comes from no document, so the nearest quote would only mislead.
    nearest = basis.quotes[:1] if takes_figures or reading.kind != "writing" else []
    is_near = is_close or basis.overlap >= NEAR
    return found("not verified", nearest, problem).model_copy(update={"is_near": is_near})


def _is_constant(text: str) -> bool:
    return not missing_figures(text, CONSTANTS)


def has_operator(formula: str) -> bool:
    return bool(re.search(r"[\d)%] ?[-+*/]", formula))


def worked_out(formula: str, given: str) -> str:
    """A formula with its result. Empty if it is no formula, or its numbers are not given."""
    formula = formula.replace("%", "").strip("=\n ")  # To average 2% and 4% gives 3, and not 0.03.
    allowed = "" if _is_constant(formula) else CONSTANTS  # Alone, they could make any figure.
    if not has_operator(formula) or missing_figures(formula, f"{given} {allowed}"):
        return ""
    try:
        value = float(calculate(formula))
    except (UsageError, OverflowError):
        return ""
    result = f"{value:,.2f}".rstrip("0").rstrip(".") if abs(value) >= 1 else f"{value:.3g}"
    return f"{formula} = {result}"
