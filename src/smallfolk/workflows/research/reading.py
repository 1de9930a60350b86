"""What the model is asked about the evidence. Every prompt starts with it, so it is read only once."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from smallfolk import Agent, ReplyError, notice
from smallfolk.library import Evidence, Passage
from smallfolk.models.grammar import chars, one_of, repeat
from smallfolk.workflows.research.tasks import Style

T = TypeVar("T")
LONGEST_ANSWER = 4000
"""In tokens. Hosted models refuse a higher limit."""

END = "\n\n---\n"
"""Ends the evidence. Without it, a small model may go on writing the last document."""
WRITE = (
    "Reply from the documents above only, in the language of the request. Answer directly, in one or two "
    "sentences, unless it asks for more, such as steps, a list or a text. If it assumes something that the "
    "documents contradict, correct it. If the documents do not give the answer, say only that."
)
TASKS = {
    "writing": "Write the text that the request asks for, ready to use, in the language of the request. "
    "Keep it short, and put in only the facts that it asks for, as the documents above give them.",
    "query": "Answer the request from this result, directly and in its language. Do not mention the query.",
    "survey": "Answer the request from these findings, in one sentence, in the language of the request.",
    "briefing": "Reply from these notes only, in the language, form and length that the request asks for.",
}
"""What the writer is told in place of `WRITE`. All but the first read notes, and not passages."""
POINTS = (
    "List what matters most in this document for the request, such as what was decided or found. "
    "At most {} points, each under 12 words. Skip formalities."
)
HOLDS = "According to the text above: Is it true that"
MANNERS: dict[Style, str] = {
    "formal": "Write formally.",
    "informal": "Write as to a friend: casual, with contractions and everyday words.",
    "technical": "Write for a specialist: give the exact terms, figures and conditions.",
    "brief": "Use as few words as you can.",
}
IS_RIGHT = "According to the documents, is this reply the right answer to the request?"
ANSWERS = (
    "Classify the reply. answer: it answers or corrects the request. "
    "missing: it says that the information is not given."
)
IS_ABSENCE = (
    "Classify the sentence. missing: it says that some information is not given or not mentioned. "
    "fact: it gives information."
)
IS_DENIAL = (
    "Classify the sentence. negative: it has a negation, such as not, no or never. affirmative: it has none."
)
# Without examples, a small model takes anything that is said politely for a courtesy.
IS_COURTESY = """Classify the sentence. courtesy: a greeting, thanks, or what the writer wishes or asks for. \
fact: anything that could be false, or a step to take.
Dear Ms Okafor Class: "courtesy"
You can simply call the front desk to book. Class: "fact"
I am writing to ask for a refund. Class: "courtesy"
I have been a loyal customer since the shop opened. Class: "fact"
[Your address] Class: "courtesy"
Please keep your ticket until you leave. Class: "fact"
Many thanks, and do get in touch with any questions. Class: "courtesy\""""
FURTHER = "Write one short new question, which is not the request, about "
ANGLES = ("the fact that is still missing", "exceptions, limits or later changes", "the background")
"""What each question generator asks about."""
IS_TRUE = "Is this sentence true according to the documents?"
# Asked whether it is true, a small model says yes to whatever it knows from elsewhere.
IS_STATED = "Do the documents state everything in this sentence?"
HAS_ANSWER = "Do the documents state the answer to this request?"
JUDGEMENTS = ("supported", "contradicted", "unknown")
JUDGE = (
    "Classify the sentence. supported: the documents or the request say so. contradicted: the documents say "
    "otherwise. unknown: they do not say."
)
FORMULA = "Reply with only the formula, such as (12 + 30) / 2."
CALCULATE = "List on one line all the amounts that this needs. Then write the formula with those amounts."
REWRITE = "Reply with just the corrected sentence."
_LINE = repeat(chars(r"^\n"), 2, 1000)
# It may end as the model would go on. Else the model repeats it.
_FORMULA = (
    repeat(" ", 0, 1)
    + chars(r"0-9(\x2d")
    + repeat(chars(r"0-9.,+*/() %\x2d"), 0, 100)
    + repeat(chars(r"=\n"), 0, 1)
)


@dataclass(frozen=True)
class Reading:
    passages: list[Passage]
    request: str
    """It can be understood alone."""
    asked: str
    """The user's own words, after the talk that led to them."""
    kind: str = "question"
    calculation: str = ""
    """A formula with its result, if the request asks for one."""
    notes: str = ""
    """What the model reads in place of the passages: a query's result, or what each document gave."""

    @property
    def given(self) -> str:
        """All that a figure of the answer may come from."""
        return f"{Evidence(self.passages).text}\n{self.notes}\n{self.asked}"

    async def write(self, name: str, style: Style | None = None, *, quiet: bool = False) -> str:
        """The answer, which may take all the room that the window has left."""
        task = TASKS.get(self.kind, WRITE) + (f" {MANNERS[style]}" if style else "")
        if language := Evidence(self.passages).language_to_name(self.request):
            task += f" The request is in {language}."  # Else a small model may drift into English.
        worked = f"The calculator gives {self.calculation}. Use that result.\n" if self.calculation else ""
        writer, prompt = _agent(name), self._prompt(worked + task)
        room = await writer.room(prompt)
        return await writer.ask(prompt, max_tokens=max(1, min(LONGEST_ANSWER, room * 9 // 10)), quiet=quiet)

    async def points(self, name: str, most: int) -> str:
        form = repeat("- " + repeat(chars(r"^\n"), 2, 400) + "\n", 0, most - 1) + "- " + _LINE
        return (
            await _agent(name).ask(
                self._prompt(POINTS.format(most)), returns=form + repeat("\n", 0, 1), quiet=True
            )
        ).strip()

    async def holds(self, name: str, statement: str) -> float:
        """Put as a question, a statement gets much clearer odds."""
        return await self._probability(name, f"{HOLDS} {statement[:1].lower()}{statement[1:-1]}?")

    async def is_right(self, name: str, reply: str) -> float:
        return await self._probability(name, f"Reply: {reply}\n{IS_RIGHT}")

    async def answers(self, name: str, reply: str) -> float:
        """The probability that a reply answers, and does not just say that there is no answer."""
        odds = await self._classify(name, f"Reply: {reply}\n{ANSWERS}", ("answer", "missing"))
        return odds.get("answer", 0)

    async def has_answer(self, name: str) -> float:
        """It is low too where the answer is in other words, so it only counts against a guess."""
        return await self._probability(name, HAS_ANSWER)

    async def is_true(self, name: str, statement: str) -> float:
        """For a close paraphrase, or what was worked out. Of those, `is_stated` doubts too many."""
        return await self._probability(name, f"Sentence: {statement}\n{IS_TRUE}")

    async def is_stated(self, name: str, statement: str) -> float:
        return await self._probability(name, f"Sentence: {statement}\n{IS_STATED}")

    async def judge(self, name: str, statement: str) -> str:
        """One of `JUDGEMENTS`. It finds almost anything supported, so `is_stated` is asked for that."""
        odds = await self._classify(name, f"{JUDGE}\nSentence: {statement}", JUDGEMENTS)
        return likeliest(odds)

    async def further_question(self, name: str, angle: str) -> str:
        return await one_line(_agent(name), self._prompt(f"{FURTHER}{angle}."), "New question:")

    async def calculate(self, name: str) -> str:
        """The formula that answers the request. Alone, a small model declines to do sums, or errs."""
        # Without the amounts first, it calculates with the years in the request.
        form = repeat(chars(r"^\n"), 2, 160) + "\nFormula:" + _FORMULA
        reply = await _agent(name).ask(self._prompt(CALCULATE), returns=form, opening="Amounts:", quiet=True)
        return reply.partition("\nFormula:")[2]

    async def formula(self, name: str, statement: str, figure: str) -> str:
        """Offered a way out, a small model takes it even where its own figure is right."""
        task = f"Sentence: {statement}\nHow is {figure} calculated from the documents' numbers? {FORMULA}"
        return await _agent(name).ask(self._prompt(task), returns=_FORMULA, opening="Formula:", quiet=True)

    async def rewrite(self, name: str, statement: str, problem: str) -> str:
        task = f"You wrote: {statement}\n{problem} {REWRITE}"
        return await one_line(_agent(name), self._prompt(task), "Corrected:")

    def _prompt(self, task: str) -> str:
        return f"{self.notes or Evidence(self.passages).text}{END}{self.asked}\n\n{task}"

    async def _probability(self, name: str, question: str) -> float:
        """Of a yes. It is 0 or 1 from a model that has no probabilities."""
        decision = await _agent(name).ask(
            self._prompt(question), returns=bool, probabilities=True, quiet=True
        )
        return decision.odds[True]

    async def _classify(self, name: str, task: str, classes: Sequence[str]) -> dict[str, float]:
        return await choose(_agent(name), self._prompt(task), classes, 'Class: "')


async def is_absence(name: str, statement: str) -> float:
    return await _classify_alone(Agent(name, IS_ABSENCE), statement, "missing", "fact")


async def is_denial(name: str, statement: str) -> float:
    return await _classify_alone(Agent(name, IS_DENIAL), statement, "negative", "affirmative")


async def is_courtesy(name: str, statement: str) -> float:
    return await _classify_alone(Agent(name, IS_COURTESY), statement, "courtesy", "fact")


async def _classify_alone(agent: Agent, statement: str, wanted: str, other: str) -> float:
    """A probability. Beside the evidence, a small model would judge the evidence, and not the sentence."""
    return (await choose(agent, statement, (wanted, other), 'Class: "')).get(wanted, 0)


async def choose(agent: Agent, prompt: str, options: Sequence[str], opening: str) -> dict[str, float]:
    """How likely each option is. So the likeliest wins, and not the one with the likeliest first token."""
    decision = await agent.ask(
        prompt, returns=one_of(options), opening=opening, probabilities=True, temperature=0, quiet=True
    )
    return decision.odds


def likeliest(odds: dict[str, float]) -> str:
    return max(odds, key=odds.__getitem__)


async def one_line(agent: Agent, prompt: str, label: str, examples: Sequence[tuple[str, str]] = ()) -> str:
    """The reply starts with its label, so that the model writes no preamble."""
    return (await agent.ask(prompt, opening=label, examples=examples, returns=_LINE, quiet=True)).strip()


async def or_else(asking: Awaitable[T], fallback: T) -> T:
    """For a reply that a run can do without."""
    try:
        return await asking
    except ReplyError as error:
        await notice(f"{error} The run goes on without that reply.")
        return fallback


def _agent(name: str) -> Agent:
    return Agent(name, "Follow the instructions that come after the text.", temperature=0, max_tokens=200)
