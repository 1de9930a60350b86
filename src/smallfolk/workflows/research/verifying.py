"""The fact checkers' work: each statement of an answer gets its quotes and a verdict."""

import re
from decimal import Decimal
from typing import NamedTuple

from pydantic import BaseModel

from smallfolk import UsageError, emit, gather, step, tell
from smallfolk.library import Passage, contradiction, entailment, missing_figures, rerank, statements
from smallfolk.tools.calculator import calculate
from smallfolk.workflows.research.quotes import Quote, as_premise, has_words_of, quotes_behind
from smallfolk.workflows.research.reading import Reading, or_else
from smallfolk.workflows.research.report import Verdict

UNLIKELY, LIKELY, CERTAIN = 0.1, 0.5, 0.9
"""Probabilities, of the language model or the entailment model."""
CONSTANTS = "1 2 3 4 5 6 7 8 9 10 12 24 52 60 100 365 1000"
"""A formula may use these though no quote has them: to average, to change a unit, or for a percentage."""
TAKEN_OUT: dict[Verdict, str] = {
    "invented": "with a figure that the sources do not give",
    "contradicted": "which the sources contradict",
}
_OWN_CITATION = re.compile(r"(?: +|(?<=[.,;]))(?:\[\d+\])+")
_TABLE_RULE = re.compile(r"\n[ |:]*-[-|: ]*\|")


class Draft(NamedTuple):
    writer: str
    text: str
    reading: Reading


class Statement(BaseModel):
    text: str
    quotes: list[Quote] = []
    verdict: Verdict = "not verified"
    formulas: list[str] = []
    problem: str = ""
    """What its writer is told, if it is to be written again."""
    before: str = ""
    """The layout between it and the statement before, such as a line break and a bullet."""


class Checked(BaseModel):
    """A draft after its check."""

    statements: list[Statement] = []
    answered: bool = False
    sure: bool = False
    probability: float | None = None
    """The model's, that the evidence holds an answer."""
    refusal: str = ""
    """The model's own sentence, if all it says is that the evidence holds none."""


class Grounds(BaseModel):
    """What code and the entailment model find for a statement."""

    quotes: list[Quote]
    has_words: bool
    entailment: float | None
    contradiction: float | None


async def check(name: str, draft: Draft) -> Checked:
    """Verify a draft's statements, and tell whether what is left of it is an answer."""
    written, reading = _OWN_CITATION.sub("", draft.text), draft.reading
    is_answer = bool(written) and await or_else(reading.answers(name, written), LIKELY) >= LIKELY
    if not is_answer and len(statements(written)) <= 1:
        return Checked(refusal="" if missing_figures(written, reading.given) else written)
    said = await _verify(name, draft.writer, written, reading)
    kept = [one for one in said if one.verdict not in TAKEN_OUT]
    text = " ".join(one.text for one in kept)
    if kept and (len(kept) < len(said) or any(one.text not in written for one in kept)):
        is_answer = await or_else(reading.answers(name, text), LIKELY) >= LIKELY
    verified = [one.verdict == "verified" for one in kept]
    if not (kept and is_answer):
        # After "they do not say that" may come what they say instead, as when they deny a premise.
        return Checked(statements=said, answered=any(verified[1:]))
    probability = await or_else(reading.holds_answer(name), UNLIKELY)
    is_whole = {one.verdict for one in said} - {"needs no source"} == {"verified"}
    return Checked(
        statements=said,
        answered=any(verified) or probability >= UNLIKELY,
        sure=is_whole and probability >= LIKELY and await is_on_topic(reading.request, text),
        probability=probability,
    )


async def _verify(name: str, writer: str, draft: str, reading: Reading) -> list[Statement]:
    """The draft's statements. One that fails goes back to its writer, once."""

    async def verified(before: str, text: str, after: str) -> Statement:
        # A heading, a lead-in, a salutation or a table's header.
        is_layout = "#" in before or text.rstrip("*").endswith((":", ",")) or _TABLE_RULE.match(after)
        statement = await _weigh(name, text, reading, only_figures=bool(is_layout))
        if statement.problem and (
            again := await or_else(reading.rewrite(writer, text, statement.problem), "")
        ):
            rewritten = await _weigh(name, again, reading) if again != text else statement
            if rewritten.verdict == "verified":
                await emit("check", f"Written again: {text}", agent=name, outcome="replaced")
                statement = rewritten
        if why := TAKEN_OUT.get(statement.verdict):
            await emit("check", f"Taken out, a statement {why}: {text}", agent=name, outcome="dropped")
        return statement.model_copy(update={"before": before})

    spans = statements(draft)
    ends = [0, *(end for _, end in spans)]
    return await gather(
        *(
            verified(draft[last:start], draft[start:end], draft[end:])
            for (start, end), last in zip(spans, ends, strict=False)
        )
    )


async def _weigh(name: str, text: str, reading: Reading, *, only_figures: bool = False) -> Statement:
    formulas = []
    for figure in missing_figures(text, reading.given):
        formula = (await or_else(reading.formula(name, text, figure.text), "")).strip()
        value = _value(formula, reading.given)
        if value is None:
            return Statement(
                text=text, verdict="invented", problem=f"The documents do not give {figure.text}."
            )
        formulas.append(f"{formula} = {value:,.2f}".rstrip("0").rstrip("."))
        if not figure.rounds(value):
            return Statement(text=text, verdict="invented", problem=f"The calculator gives {formulas[-1]}.")
    if only_figures:
        return Statement(text=text, verdict="needs no source")

    grounds = await find_grounds(text, formulas, reading.passages, reading.asked)
    statement = Statement(text=text, quotes=grounds.quotes, formulas=formulas, verdict="verified")
    if (grounds.entailment or 0) >= CERTAIN:
        return statement
    belief = await or_else(reading.is_true(name, " ".join([text, *formulas])), LIKELY)
    is_denied = (grounds.contradiction or 0) >= CERTAIN
    needed = LIKELY if formulas or (grounds.entailment or 0) >= LIKELY else CERTAIN
    if belief >= needed and grounds.has_words and not is_denied:
        return statement
    statement.verdict = "not verified"
    judgement = await or_else(reading.judge(name, text), "")
    if judgement == "courtesy":
        statement.verdict, statement.quotes = "needs no source", []
    elif belief < LIKELY:
        statement.problem = "The documents do not say this."
        if judgement == "contradicted" and (is_denied or grounds.contradiction is None):
            statement.verdict = "contradicted"
    return statement


def _value(formula: str, given: str) -> Decimal | None:
    """The result of a formula, if it is one, and its numbers are given."""
    is_sum = re.search(r"[\d)] ?[-+*/]", formula) and missing_figures(formula, CONSTANTS)
    if not is_sum or missing_figures(formula, f"{given} {CONSTANTS}"):
        return None
    try:
        value = calculate(formula)
    except UsageError:
        return None
    return Decimal(value.numerator) / value.denominator


@step
def find_grounds(text: str, formulas: list[str], passages: list[Passage], asked: str) -> Grounds:
    quotes = quotes_behind(" ".join([text, *formulas]), passages)
    premise = " ".join([as_premise(quotes), *formulas])
    return Grounds(
        quotes=quotes,
        has_words=bool(formulas) or has_words_of(text, premise, asked),
        entailment=entailment(text, premise, tell),
        contradiction=contradiction(text, premise, tell),
    )


@step
def is_on_topic(request: str, answer: str) -> bool:
    """Whether the reranker takes it for an answer to this request. A true one may be beside the point."""
    return (rerank(request, [answer], tell) or [-1])[0] >= 0
