"""Answering by arithmetic. The model writes a formula from the evidence, and the calculator works it out."""

import re
from typing import NamedTuple

from smallfolk import Agent, ReplyError, UsageError, WindowError, notice
from smallfolk.models.grammar import Grammar, chars, repeat
from smallfolk.tools.calculator import calculate
from smallfolk.workflows.research.answering import Answer
from smallfolk.workflows.research.quotes import Quote, numbered, numbers

CONSTANTS = {*map(str, range(1, 13)), "24", "52", "60", "100", "365", "1000"}
"""A formula may use these though no line has them: to average, to change a unit, or for a percentage."""

NONE = "NONE"
CALCULATE = "Reply with only {}, in numbers from the lines. If they lack one, reply " + NONE + "."
_TERM = repeat(chars(r"0-9.,+*/() $%\x2d"), 1, 200)
_CHANGE = "from " + _TERM + "to " + _TERM


class Operation(NamedTuple):
    """A kind of calculation. Shown the examples of all kinds at once, a small model mixes them up."""

    wanted: str
    form: Grammar
    examples: list[tuple[str, str]]


def _example(lines: str, question: str, formula: str) -> tuple[str, str]:
    return f"{lines}\nQuestion: {question}", formula


_FUEL = "[1] Fuel: 2021: $385; 2022: $290"
_COSTS = "[1] Fuel: $385\n[2] Repairs: $120"
_RAIN = "[1] Rain: May: 75; June: 120; July: 64"
_FORMULA = "the formula that answers the question"
OPERATIONS = {
    "change": Operation(
        '"from OLD to NEW"',
        _CHANGE,
        [_example(_FUEL, "What is the change in fuel from 2021 to 2022?", "from 385 to 290")],
    ),
    "growth": Operation(
        '"from OLD to NEW"',
        _CHANGE,
        [_example(_FUEL, "What is the percentage change in fuel from 2021 to 2022?", "from 385 to 290")],
    ),
    "share": Operation(
        '"PART out of WHOLE"',
        _TERM + "out of " + _TERM,
        [_example(_COSTS, "What are repairs as a percentage of fuel?", "120 out of 385")],
    ),
    "average": Operation(
        _FORMULA,
        _TERM,
        [
            _example(_RAIN, "What was the average rain?", "(75 + 120 + 64) / 3"),
            _example(_FUEL, "What was the average fuel for 2021 and 2022?", "(385 + 290) / 2"),
        ],
    ),
    "addition": Operation(
        _FORMULA, _TERM, [_example(_COSTS, "What do fuel and repairs cost together?", "385 + 120")]
    ),
    "ratio": Operation(
        _FORMULA, _TERM, [_example(_COSTS, "What is the ratio of repairs to fuel?", "120 / 385")]
    ),
}


async def work_out(name: str, question: str, evidence: list[Quote], operation: str) -> Answer | None:
    """None if the model gives no sound formula."""
    wanted, form, examples = OPERATIONS[operation]
    agent = Agent(name, CALCULATE.format(wanted), temperature=0, max_tokens=120)
    prompt = f"{numbered(evidence)}\nQuestion: {question}"
    try:
        reply = await agent.ask(prompt, returns=form | NONE, examples=examples, quiet=True)
        formula = _formula(reply, operation)
        if not re.search(r"[\d)] ?[-+*/]", formula):
            return None
        value = float(calculate(formula))
    except (ReplyError, WindowError, UsageError, OverflowError) as error:
        await notice(f"No calculation was made. {error}")
        return None
    quotes = _sources_of(numbers(formula) - numbers(question), evidence)
    if not quotes:
        await notice("No calculation was made, since its numbers are not in the sources.")
        return None
    text = f"{value:,.2f}".rstrip("0").rstrip(".") if abs(value) >= 1 else f"{value:.3g}"
    unit = "%" if re.search(r"\* ?100$", formula) else ""
    return Answer(text=text + unit, quotes=quotes, by="calculator", formula=formula)


def _formula(reply: str, operation: str) -> str:
    """Code spells out a change, because a small model always takes the smaller number from the larger."""
    reply = re.sub("[$%]", "", reply).strip()
    terms = [term.strip() for term in re.split("to |out of ", reply.removeprefix("from "))]
    if len(terms) == 1:
        return reply
    first, second = (term if re.fullmatch(r"[\d.,]+|\([\d.,]+\)", term) else f"({term})" for term in terms)
    if "out of" in reply:
        return f"{first} / {second} * 100"
    change = f"{second} - {first}"
    return f"({change}) / {first} * 100" if operation == "growth" else change


def _sources_of(wanted: set[str], evidence: list[Quote]) -> list[Quote]:
    """A few quotes that hold these numbers. Empty if one that is no constant is in none of them."""
    quotes: list[Quote] = []
    for quote in sorted(evidence, key=lambda quote: -len(wanted & numbers(quote.line))):
        if (wanted - CONSTANTS if quotes else wanted) & numbers(quote.line):
            quotes.append(quote)
            wanted = wanted - numbers(quote.line)
    return [] if wanted - CONSTANTS else quotes
