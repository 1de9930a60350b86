"""Whether a draft, once its statements are verified, is an answer, and a sure one."""

from collections.abc import Sequence

from pydantic import BaseModel

from smallfolk import gather, step
from smallfolk.library import missing_figures, rerank
from smallfolk.workflows.research.drafts import TAKEN_OUT, Statement, split, without_marks
from smallfolk.workflows.research.reading import Reading, is_absence, is_denial, or_else
from smallfolk.workflows.research.verifying import CERTAIN, LIKELY, UNLIKELY, Draft, verify_statement

ON_TOPIC = -4
"""On the reranker's scale, from about -11 to 11."""


class Checked(BaseModel):
    """A draft after its check."""

    statements: list[Statement] = []
    answered: bool = False
    sure: bool = False
    probability: float | None = None
    """The model's, that it is the right answer."""
    refuses: bool = False
    """The model itself says that the evidence holds no answer."""


async def check(name: str, draft: Draft) -> Checked:
    """Verify a draft's statements, and tell whether what is left of it is an answer."""
    reading = draft.reading
    written = without_marks(draft.text) if split(draft.text) else ""
    is_task = reading.kind in ("summary", "briefing", "writing")  # It has no one right answer.

    async def is_refusal(text: str) -> bool:
        if text and (reading.kind in ("query", "survey") or (is_task and len(split(text)) > 1)):
            return False
        return not text or await _says_no_answer(name, text, reading)

    async def verify(statement: Statement) -> Statement:
        """No quote can show that the documents lack something."""
        if refuses and await _tells_of_absence(name, statement.text, reading):
            return statement.model_copy(update={"verdict": "needs no source"})
        return await verify_statement(name, statement, draft)

    refuses = await is_refusal(written)
    if refuses and len(split(written)) <= 1 and await _tells_of_absence(name, written, reading):
        return Checked(statements=[Statement(text=written, verdict="needs no source")], refuses=True)
    said = await gather(*map(verify, split(written)))
    kept = [one for one in said if one.verdict not in TAKEN_OUT]
    is_changed = len(kept) < len(said) or any(one.text not in written for one in kept)
    if is_changed:
        written = " ".join(one.text for one in kept)
        refuses = await is_refusal(written)
    probability = float(not refuses)
    if not (refuses or is_task):
        shown = " ".join([written, *(formula for one in kept for formula in one.formulas)])
        probability = await or_else(reading.is_right(name, shown), UNLIKELY)
    is_whole = not is_changed and {one.verdict for one in said} - {"needs no source"} == {"verified"}
    # No check shows that a formula is the right one, or that a table's figures were compared rightly.
    is_whole &= reading.kind != "calculation" and not any(one.formulas for one in said)
    is_whole &= reading.kind != "comparison" or not any(q.passage.table for one in said for q in one.quotes)
    is_whole &= probability >= LIKELY
    if is_task:
        is_answer = not refuses or (len(kept) > 1 and any(one.quotes for one in kept))
    elif len(kept) < len(said) and not any(one.verdict == "verified" for one in kept):
        is_answer = False  # Beside an invention, the rest is a guess too.
    else:
        is_answer = await _is_answer(name, kept, reading, None if refuses else probability)
    return Checked(
        statements=said,
        answered=is_answer,
        sure=is_whole and (is_task or bool(reading.notes) or await is_on_topic(reading.request, written)),
        probability=probability,
        refuses=refuses and len(said) > 1,  # A lone sentence that got this far is a guess.
    )


async def _says_no_answer(name: str, text: str, reading: Reading) -> bool:
    """Beside the evidence, a small model is often of two minds. A sentence is then asked about alone."""
    answers = await or_else(reading.answers(name, text), LIKELY)
    if UNLIKELY <= answers < CERTAIN and len(split(text)) == 1:
        return await or_else(is_absence(name, text), 0) >= LIKELY
    return answers < UNLIKELY


async def _is_answer(name: str, kept: Sequence[Statement], reading: Reading, right: float | None) -> bool:
    """`right` is how likely the model finds its reply to be right. None if it takes it for a refusal."""
    has_support = any(one.verdict == "verified" for one in kept)
    unverified = [one for one in kept if one.verdict == "not verified"]
    has_ground = has_support or any(one.is_near for one in unverified)

    async def denies() -> bool:
        """No quote bears out a denial, and the model takes one for a wrong answer, or for none."""
        return await or_else(is_denial(name, kept[0].text), 0) >= LIKELY

    if right is None:  # It may say what is not so, and then what is.
        has_more = has_support or any(one.is_near for one in kept[1:])
        return has_more and (not unverified or await denies())
    if reading.notes:
        return True
    if right < UNLIKELY:
        return has_ground and ((len(kept) > 1 and not unverified) or await denies())
    return has_ground or not unverified or await or_else(reading.has_answer(name), 0) >= LIKELY


async def _tells_of_absence(name: str, text: str, reading: Reading) -> bool:
    """Else it is a guess that the model has disowned, or what the documents say instead."""
    if missing_figures(text, reading.given):
        return False
    return not text or await or_else(is_absence(name, text), 1) >= UNLIKELY


@step
def is_on_topic(request: str, answer: str) -> bool:
    """Whether the reranker takes it for an answer to this request. A true one may be beside the point."""
    return any(score >= ON_TOPIC for score in rerank(request, [answer]) or ())
