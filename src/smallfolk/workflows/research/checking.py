"""The signals that speak for an answer, and the rules for how far to trust it."""

from pydantic import BaseModel

from smallfolk import step, tell
from smallfolk.library import contradiction, entailment, supports
from smallfolk.text import keywords, words
from smallfolk.workflows.research.answering import Answer
from smallfolk.workflows.research.quotes import Quote, as_text, numbers

# The thresholds were set with `benchmarks/research.py`, on the reference model.
# The language model's probability.
RULED_OUT, LIKELY, CERTAIN = 0.1, 0.7, 0.9
# The reader's log-odds that the evidence holds an answer.
READER_FINDS_NONE, READER_FINDS_ONE, READER_IS_CERTAIN = -2.5, 1, 6
READER_PREVAILS = 11
"""Below this, where the two differ, the model's answer is the right one as often as the reader's."""
# The probability of entailment.
UNSUPPORTED, SUPPORTED, ENTAILED, PLAINLY_ENTAILED = 0.15, 0.5, 0.85, 0.95
# The reranker's logit. A poor match is on another subject, or uses other words than the question's.
POOR_MATCH, ON_THE_SUBJECT = -2, 2
SHORT_FACT = 4
"""The most keywords that a name, a date or an amount adds to its question. The reader is good at those."""


class Signals(BaseModel):
    """What speaks for an answer. Each is None where its model is absent or does not know the language."""

    relevance: float = 0.0
    """The reranker's logit for the best passage that the answer rests on."""
    new_words: int = 0
    """How many of its keywords the question lacks. It is 0 when it picks one of two things that are named."""
    restates_question: bool = False
    """It has most of the question's keywords, so it can be judged alone."""
    repeats_question: bool = False
    known_words: bool = False
    """It has no keyword but those of its quotes and the question."""
    known_numbers: bool = False
    reader_score: float | None = None
    """The reader's log-odds that the evidence holds an answer."""
    reader_answer: str = ""
    reader_agrees: bool = False
    """What one of the two adds to the question, the other has too."""
    has_reader_words: bool = False
    """It has all that the reader's answer adds to the question."""
    entailment: float | None = None
    """The probability that the quotes bear the answer out."""
    contradiction: float | None = None
    """For a yes or no, the probability that the evidence bears out the other one."""
    probability: float | None = None
    """The language model's probability that the evidence holds an answer."""
    is_disputed: bool = False
    """The model first gave another answer than this one."""

    @property
    def model_wavers(self) -> bool:
        return self.probability is not None and self.probability < CERTAIN


@step
def measure(question: str, answer: Answer, second: Answer | None, evidence: list[Quote]) -> Signals:
    """The helper models' signals for an answer in words. `second` is the reader's answer."""
    quoted = " ".join(as_text([quote for quote in evidence if quote in answer.quotes]).split())
    known = " ".join([question, *(quote.in_context for quote in answer.quotes)])
    asked, own = set(keywords(question)), set(keywords(answer.text))
    other = set(keywords(second.text if second else ""))
    # A few words claim nothing without their question.
    claim = answer.text if len(own & asked) > len(asked) / 4 else f"{question} {answer.text}"
    return Signals(
        relevance=max(quote.relevance for quote in answer.quotes),
        new_words=len(own - asked),
        restates_question=len(own & asked) > len(asked) / 2,
        repeats_question=words(answer.text) == words(question),
        known_words=own <= set(keywords(known)),
        # The claim check also takes "10" for "ten".
        known_numbers=numbers(answer.text) <= numbers(known) or bool(supports(answer.text, quoted, tell)),
        reader_score=second.score if second else None,
        reader_answer=second.text if second else "",
        reader_agrees=answer.by != "reader" and _agree(own - asked, other - asked),
        has_reader_words=other - asked <= own,
        entailment=entailment(claim, quoted, tell),
    )


def _agree(own: set[str], other: set[str]) -> bool:
    return bool(own and other) and (own <= other or other <= own)


@step
def measure_yes_or_no(answer: Answer, statement: str, evidence: list[Quote]) -> Signals:
    """`statement` is what a yes asserts, if that is known."""
    signals = Signals(relevance=max(quote.relevance for quote in answer.quotes))
    if statement:
        odds = [judge(statement, as_text(evidence), tell) for judge in (entailment, contradiction)]
        signals.entailment, signals.contradiction = odds if answer.text == "Yes" else odds[::-1]
    return signals


@step
def quote_that_denies(premise: str, quotes: list[Quote]) -> Quote | None:
    """One that bears out that there is no such thing, and also speaks against there being one.

    Either test alone passes too much, and a text on another year passes both, so numbers must match.
    """
    for quote in quotes:
        text = quote.in_context
        if (
            numbers(premise) <= numbers(text)
            and (entailment(f"There is no set {premise}", text, tell) or 0) >= PLAINLY_ENTAILED
            and (contradiction(f"There is a set {premise}", text, tell) or 0) >= PLAINLY_ENTAILED
        ):
            return quote
    return None


def is_borne_out(answer: Answer, signals: Signals) -> bool:
    """Whether its words may be shown."""
    if answer.by != "model" or answer.is_yes_or_no:
        return True
    is_supported = signals.known_words or (signals.entailment or 0) >= ENTAILED
    return is_supported and signals.known_numbers and not signals.repeats_question


def is_sure(answer: Answer, signals: Signals) -> bool:
    """Whether the model, the entailment model and, where it can tell, the reader agree."""
    entailed, reader = signals.entailment or 0, signals.reader_score or 0
    if signals.is_disputed:
        return False
    if answer.by == "reader":
        return reader >= READER_IS_CERTAIN and entailed >= SUPPORTED
    if answer.is_yes_or_no:  # The entailment model takes a text on another subject for a no.
        return entailed >= ENTAILED and signals.relevance >= ON_THE_SUBJECT
    # The helper models cannot compare two things, yet they back whichever is picked.
    if answer.by != "model" or entailed < ENTAILED or not signals.new_words:
        return False
    is_likely = signals.relevance >= ON_THE_SUBJECT and (signals.probability or 0) >= LIKELY
    is_plain = signals.restates_question and entailed >= PLAINLY_ENTAILED
    is_confirmed = signals.reader_agrees and signals.has_reader_words and reader >= READER_FINDS_ONE
    return is_confirmed or (is_from_table(answer, signals) and is_likely and is_plain)


def is_from_table(answer: Answer, signals: Signals) -> bool:
    """The reader knows only prose, so its opinion of such an answer does not count."""
    return answer.quotes[0].kind == "row" and signals.known_words and signals.known_numbers


def reader_objects(answer: Answer, signals: Signals) -> bool:
    """The model gave a short fact, and the reader found another."""
    is_comparable = answer.by == "model" and signals.new_words <= SHORT_FACT
    differs = not signals.reader_agrees and (signals.reader_score or 0) >= READER_FINDS_ONE
    return is_comparable and differs and not is_from_table(answer, signals)


def may_rest_on_false_premise(answer: Answer, signals: Signals) -> bool:
    """A small model answers "how many?" with a number, even where the source says that there are none."""
    if answer.by != "model" or signals.entailment is None or signals.reader_score is None:
        return False
    is_lone_fact = signals.new_words <= SHORT_FACT and not (
        signals.reader_agrees or is_from_table(answer, signals)
    )
    is_doubted = signals.entailment < ENTAILED or is_lone_fact or model_finds_none(signals)
    stands = is_borne_out(answer, signals) and not signals.model_wavers
    return is_doubted and not stands and signals.reader_score < READER_FINDS_ONE


def model_finds_none(signals: Signals) -> bool:
    """It says that the evidence holds no answer, and the helper models do not speak against that."""
    is_backed = signals.reader_agrees and (signals.entailment or 0) >= ENTAILED
    return signals.probability is not None and signals.probability < RULED_OUT and not is_backed


def is_near_miss(answer: Answer, signals: Signals) -> bool:
    """The model is not certain, and the helper models do not find the answer in the evidence."""
    if signals.entailment is None or (answer.by == "model" and not signals.model_wavers):
        return False
    is_poor = signals.relevance < POOR_MATCH
    if answer.is_yes_or_no:
        return is_poor and signals.entailment < SUPPORTED
    finds_none = (signals.reader_score or 0) < READER_FINDS_NONE
    if signals.entailment >= (SUPPORTED if signals.is_disputed else UNSUPPORTED):
        return is_poor and finds_none and (signals.probability or 0) <= 0.5
    # Asked in other words than the source's, the reader scores every span low, but still picks the right one.
    return is_poor or (finds_none and not signals.reader_agrees)


def settles(answer: Answer | None) -> bool:
    """Whether the reader is so sure of its answer that nothing more need be looked up."""
    return answer is not None and answer.score >= READER_IS_CERTAIN and answer.quotes[0].relevance >= 5
