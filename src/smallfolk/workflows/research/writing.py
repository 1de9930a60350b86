"""What the language model is asked. Every prompt that needs the notes takes them as its shared context."""

import re
from collections.abc import Sequence
from typing import Literal

from smallfolk import Agent
from smallfolk.errors import ReplyError
from smallfolk.library.checking import rules
from smallfolk.library.checking.answers import Finding
from smallfolk.library.checking.relevance import about
from smallfolk.library.checking.wording import COMMON, one_line, share, terms
from smallfolk.models.grammar import chars, one_of, repeat
from smallfolk.models.protocol import Message
from smallfolk.runs import notice, rng
from smallfolk.text.sentences import words

NOTES_CHARS = 2800
"""About 650 tokens. A small model loses its way in more, and decodes more slowly."""
QUESTION_WORDS = 16
_ASKING = one_of(["What", "Why", "How", "Who", "When", "Where", "Which"])
_ASKING_WORDS = terms("type kind sort reason purpose happen use long often say mean")
_REST = repeat(" " + repeat(chars(r"^? \n:,"), 1, 22), 2, QUESTION_WORDS - 1) + "?"


def _examples(*pairs: tuple[str, str]) -> list[Message]:
    return [turn for asked, said in pairs for turn in (Message("user", asked), Message("assistant", said))]


_SUMMARIES = _examples(
    (
        "Text: Although several routes had been surveyed over the years, it was not long before the Dorne "
        "Railway, a narrow-gauge line (762 mm), finally reached the coast at Port Ellin, in 1911.",
        "The Dorne Railway reached the coast at Port Ellin in 1911.",
    )
)
_QUESTIONS = _examples(
    (
        "From: Dorne Railway\nFact: The line closed after a landslide in 1958.",
        "Why did the Dorne Railway close?",
    ),
    (
        "From: Beekeeping\nFact: A strong colony can yield 30 kg of honey.",
        "How much honey can a colony yield?",
    ),
    ("From: Bank fails\nFact: Regulators had warned about its loans.", "What had regulators warned about?"),
)


def noted(findings: Sequence[Finding]) -> list[Finding]:
    """The first findings, as many as a prompt holds. The list only grows, so earlier prompts stay cached."""
    size = 0
    return [one for n, one in enumerate(findings) if (size := size + len(one.quote)) <= NOTES_CHARS or n == 0]


def notes(findings: Sequence[Finding]) -> str:
    return "\n".join(["Notes:", *(one_line(one.quote) for one in noted(findings))])


async def ask_about(agent: Agent, lead: Finding) -> str:
    """A question that a lead answers. Shown the request too, a small model would only repeat that."""
    prompt = f"From: {lead.passage.title[:80]}\nFact: {one_line(lead.quote)}"
    return one_line(await agent.ask(prompt, history=_QUESTIONS, returns=_ASKING + _REST, quiet=True))


async def ask_further(agent: Agent, context: str, opening: str) -> str:
    prompt = "Ask one very short question that a reader of these notes would ask next."
    return one_line(await agent.ask(prompt, context=context, returns=opening + _REST, quiet=True))


def flaw(question: str, known: str) -> str | None:
    """Why a generated question is not worth asking. A question can assert things too."""
    if len(question.split()) >= QUESTION_WORDS or len(terms(question)) < 2 or "..." in question:
        return "is no clear question"
    if re.search(
        r"\b(?:your|notes?|text|above|fact|reader|this|these|it|they|he|she)\b", question, re.IGNORECASE
    ):
        return "does not stand alone"
    named = terms(" ".join(rules.names(question)))
    figures = {number.value for number in rules.numbers(question)} - {n.value for n in rules.numbers(known)}
    if figures or not named <= terms(known) or share(terms(question), terms(known)) < 1 / 3:
        return "brings in what no source said"
    return None


def fits(question: str, finding: Finding) -> bool:
    """Whether a question may stand as a heading. It must not assume what its quote does not say."""
    own = terms(question) - _ASKING_WORDS - terms(f"{about(finding.passage)} {finding.quote}")
    if not terms(question) & terms(finding.quote):
        return False  # The title alone may hold the words, while the quote is about something else.
    # One word may be a synonym. But a date or a person goes with one event, which that word may name.
    return len(own) <= (finding.sure and not question.startswith(("When", "Who", "Where")))


async def most_useful(agent: Agent, request: str, context: str, questions: list[str]) -> str:
    options = rng().sample(questions, len(questions))  # A small model favours the first.
    prompt = "\n".join([f"The request: {request}", "Which of these questions matters most for it?", *options])
    return str(await agent.ask(prompt, context=context, returns=Literal[*options], quiet=True))


async def condense(agent: Agent, quote: str) -> str:
    try:
        return await agent.ask(f"Text: {one_line(quote)}", history=_SUMMARIES, stop=["\n"], quiet=True)
    except ReplyError as error:
        await notice(f"{error} The quote stands.")
        return ""


async def compose(agent: Agent, findings: Sequence[Finding], *, long: bool) -> str:
    """Told the question, a small model answers from memory. So it gets only the notes, and a start."""
    start = one_line(findings[0].quote).split()[:4]
    while len(start) > 1 and not set(words(start[-1])) - COMMON:
        start.pop()
    length = "two short paragraphs" if long else "one short paragraph"
    try:
        return await agent.speak(
            f"Rewrite the notes as {length}. Use only their facts, one in each sentence.",
            context=notes(findings),
            opening=" ".join(start)[:60],
            max_tokens=agent.max_tokens * (2 if long else 1),
            quiet=True,
        )
    except ReplyError as error:
        await notice(f"{error} The quotes stand.")
        return ""
