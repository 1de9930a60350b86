"""A fact checker's work on an answer: it stands, or another one is shown in the open, or there is none."""

from dataclasses import dataclass

from smallfolk import emit
from smallfolk.workflows.research import checking, planning
from smallfolk.workflows.research.answering import MOST_WORDS, Answer, Reading, ask_reader
from smallfolk.workflows.research.checking import Signals
from smallfolk.workflows.research.quotes import Quote, best_first

QUOTES_TRIED = 5
"""How many of the best quotes are tried for a denial."""


@dataclass
class Verdict:
    answer: Answer | None
    signals: Signals
    remark: str = ""
    """What the report tells of it."""

    @property
    def sure(self) -> bool:
        return self.answer is not None and checking.is_sure(self.answer, self.signals)

    def __str__(self) -> str:
        return "sure" if self.sure else "doubtful" if self.answer else "no answer"


def without_model(second: Answer | None, quotes: list[Quote]) -> Answer:
    """The reader's answer if it has one, else the first of the quotes whole."""
    if second and second.score > checking.READER_FINDS_NONE:
        return second
    return Answer(text=quotes[0].line, quotes=quotes[:1], by="search")


async def weigh(name: str, reading: Reading, answer: Answer) -> Verdict:
    if answer.by == "calculator":
        return Verdict(answer, Signals(known_numbers=True, relevance=answer.quotes[0].relevance))
    second = await ask_reader(reading.question, reading.evidence)
    if answer.is_yes_or_no:
        return await _weigh_yes_or_no(name, reading, answer, has_helpers=second is not None)
    signals = await checking.measure(reading.question, answer, second, reading.evidence)
    if answer.by == "model":
        signals.probability = await reading.holds_answer(name)
    if checking.may_rest_on_false_premise(answer, signals) and (denial := await _denial(name, reading)):
        remark = "The source denies what the question takes for granted, so its own words are the answer."
        return Verdict(denial, signals, remark)
    if checking.model_finds_none(signals) or checking.is_near_miss(answer, signals):
        return Verdict(None, signals)
    verdict = await _what_to_show(name, reading, answer, second, signals)
    is_lost = verdict.answer and checking.is_near_miss(verdict.answer, verdict.signals)
    return Verdict(None, signals) if is_lost else verdict


async def _what_to_show(
    name: str, reading: Reading, answer: Answer, second: Answer | None, signals: Signals
) -> Verdict:
    async def measured(other: Answer, *, is_disputed: bool) -> Signals:
        own = await checking.measure(reading.question, other, second, reading.evidence)
        return own.model_copy(update={"probability": signals.probability, "is_disputed": is_disputed})

    remark = ""
    if second and checking.reader_objects(answer, signals):
        is_firm = second.score >= checking.READER_PREVAILS
        if is_firm and (await reading.is_answer(name, second) or 0) >= checking.RULED_OUT:
            first = f"“{answer.text}”" if checking.is_borne_out(answer, signals) else "another answer"
            remark = f"The model first gave {first}, but the extractive reader is certain of this one."
            return Verdict(second, await measured(second, is_disputed=True), remark)
        remark = f"The extractive reader found another answer: “{second.text}”."

    is_borne_out = checking.is_borne_out(answer, signals)
    if _is_long(answer) or (second and not is_borne_out):
        shorter = reading.located(await planning.shorten(name, reading.question, answer.text))
        own = await measured(shorter, is_disputed=not is_borne_out)
        if own.new_words and checking.is_borne_out(shorter, own) and not _is_long(shorter):
            return Verdict(shorter, own, remark)
    if second and signals.reader_agrees and (_is_long(answer) or not is_borne_out):
        return Verdict(second, await measured(second, is_disputed=not is_borne_out))
    if is_borne_out:
        return Verdict(answer, signals, remark)

    await emit("check", f"Replaced by a quote, as none bears it out: {answer.text}", outcome="replaced")
    # The search finds the right sentence more often than the words of a wavering model lead to it.
    stand_in = without_model(second, best_first(reading.evidence) if signals.model_wavers else answer.quotes)
    remark = "The model's own answer was not borne out by any quote, and is left out."
    return Verdict(stand_in, await measured(stand_in, is_disputed=True), remark)


def _is_long(answer: Answer) -> bool:
    return answer.by == "model" and len(answer.text.split()) > MOST_WORDS


async def _denial(name: str, reading: Reading) -> Answer | None:
    """A quote that denies what the question takes for granted."""
    on_subject = [quote for quote in reading.evidence if quote.relevance >= checking.POOR_MATCH]
    best = best_first(on_subject)[:QUOTES_TRIED]
    premise = await planning.premise_of(name, reading.question) if best else ""
    quote = await checking.quote_that_denies(premise, best) if premise else None
    return Answer(text=quote.line, quotes=[quote], by="search") if quote else None


async def _weigh_yes_or_no(name: str, reading: Reading, answer: Answer, *, has_helpers: bool) -> Verdict:
    statement = await planning.as_statement(name, reading.question) if has_helpers else ""
    signals = await checking.measure_yes_or_no(answer, statement, reading.evidence)
    signals.probability = await reading.holds_answer(name)
    remark = ""
    if (against := signals.contradiction or 0) >= checking.ENTAILED:
        other = "No" if answer.text == "Yes" else "Yes"
        remark = f"The entailment model reads the quotes as “{other}”."
        # A small model leans to no whatever it reads, but it is seldom certain then.
        if answer.score < checking.CERTAIN and against >= checking.PLAINLY_ENTAILED:
            remark += f" The language model was not sure, and leaned to “{answer.text}”."
            answer = Answer(text=other, quotes=answer.quotes, by="entailment model")
            signals.entailment, signals.contradiction = signals.contradiction, signals.entailment
            signals.is_disputed = True
    is_backed = (signals.entailment or 0) >= checking.ENTAILED
    if (checking.model_finds_none(signals) and not is_backed) or checking.is_near_miss(answer, signals):
        return Verdict(None, signals)
    return Verdict(answer, signals, remark)
