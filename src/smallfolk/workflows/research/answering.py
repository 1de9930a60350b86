"""Getting a short answer out of the evidence: from the language model, or from the extractive reader."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from smallfolk import Agent, ReplyError, WindowError, notice, step, tell
from smallfolk.library import read_answer
from smallfolk.models.grammar import one_of
from smallfolk.text import keywords
from smallfolk.workflows.research.quotes import Quote, as_text

# Told that it may refuse, a small model refuses at random. So that is a question of its own.
ANSWER = "Answer the question from the text, in one short sentence."
MOST_WORDS = 30


class Answer(BaseModel):
    text: str
    quotes: list[Quote]
    """What it rests on."""
    by: Literal["model", "calculator", "reader", "entailment model", "search"]
    """Who gave it. The search gives a whole quote."""
    formula: str = ""
    score: float = 0.0
    """The reader's log-odds for its answer against none, or the model's probability for its yes or no."""

    @property
    def is_yes_or_no(self) -> bool:
        return self.text in ("Yes", "No")


class Reading:
    """The model's reading of the evidence. All its prompts start alike, so the evidence is read once."""

    def __init__(self, question: str, evidence: list[Quote]) -> None:
        self.question, self.evidence = question, evidence
        # A small model finds more when it knows the question before it reads.
        self._prompt = f"Question: {question}\n\nText:\n{as_text(evidence)}\n\nQuestion: {question}"

    async def answer(self, name: str) -> Answer:
        """Raises ReplyError or WindowError if the model cannot be asked."""
        return self.located(await _agent(name).ask(self._prompt, quiet=True))

    async def yes_or_no(self, name: str) -> Answer:
        """Raises ReplyError or WindowError if the model cannot be asked."""
        decision = await _agent(name).ask(
            self._prompt, returns=one_of(["Yes", "No"]), probabilities=True, quiet=True
        )
        quotes = quotes_behind(self.question, self.question, self.evidence)
        return Answer(text=decision.value, quotes=quotes, by="model", score=decision.confidence or 1)

    async def holds_answer(self, name: str) -> float | None:
        """How likely the model finds it that the evidence answers the question."""
        return await self._probability(name, "Does the text give the answer to this question?")

    async def is_answer(self, name: str, other: Answer) -> float | None:
        """How likely the model finds it that this is the answer."""
        return await self._probability(name, f'Is "{other.text}" the answer to this question?')

    async def _probability(self, name: str, question: str) -> float | None:
        """Of a yes. It is 0 or 1 from a model that has no probabilities."""
        try:
            decision = await _agent(name).ask(
                f"{self._prompt}\n{question}", returns=bool, probabilities=True, quiet=True
            )
        except (ReplyError, WindowError) as error:
            await notice(f"{error} The answer is judged without that reply.")
            return None
        return decision.probabilities[True] if decision.probabilities else float(decision.value)

    def located(self, reply: str) -> Answer:
        """The model's words, with the quotes that they come from."""
        text = " ".join(reply.split())
        quotes = quotes_behind(text, self.question, self.evidence)
        return Answer(text=text, quotes=quotes, by="model", score=1)


def _agent(name: str) -> Agent:
    return Agent(name, ANSWER, temperature=0, max_tokens=90)


def quotes_behind(text: str, question: str, evidence: Sequence[Quote]) -> list[Quote]:
    """The few quotes that hold the text's words. Words that the question lacks count most.

    Asked for the numbers of its lines, a small model gives any, and answers worse.
    """
    missing, asked = set(keywords(text)), set(keywords(question))

    def gain(quote: Quote) -> int:
        return sum(1 if word in asked else 3 for word in missing & set(keywords(quote.in_context)))

    quotes: list[Quote] = []
    while not quotes or missing:
        best = max(evidence, key=lambda quote: (gain(quote), quote.score))
        if quotes and gain(best) < 2:
            break
        quotes.append(best)
        missing -= set(keywords(best.in_context))
    return quotes


@step
def ask_reader(question: str, evidence: list[Quote]) -> Answer | None:
    """The extractive reader's answer. None without the reader, or in a language that it does not know."""
    text, starts, heading = "", [], ""
    for quote in evidence:
        if quote.heading != heading:
            heading = quote.heading
            text += f"{heading}: "
        starts.append(len(text))
        text += f"{quote.line}\n"
    span = read_answer(question, text, tell)
    if span is None:
        return None
    ends = [start + len(quote.line) for quote, start in zip(evidence, starts, strict=True)]
    line = bisect_right(ends[:-1], span.start)
    # Its words may begin in the heading before that line, or run on into the next line.
    quote, start = evidence[line], starts[line]
    said = text[max(start, span.start) : span.end] or span.text
    return Answer(text=said.partition("\n")[0].strip(" ,;:"), quotes=[quote], by="reader", score=span.score)
