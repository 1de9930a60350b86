"""The two ways to attempt a problem: reasoning in words, and a program that is really run."""

import re
from dataclasses import dataclass

from smallfolk import Agent, Message, step
from smallfolk.tools.sandbox import run_code
from smallfolk.workflows.solve.answers import Answer, read_answer

LOGIC = Agent("Logic Expert", description="reasons in words")
PROGRAMMER = Agent("Programmer", description="writes a program", temperature=0)
REASON = "Think step by step."
RESTATE = "First write down what is given and what is asked. Then work it out."
STATE = "Give just the final answer, as briefly as you can."
PROGRAM = "Solve this with a short Python program that prints only the final answer."
FENCE = "```python\n"
MAX_PRINTED_CHARACTERS = 2000

# What floating point adds to a printed number: 18.0, or 0.30000000000000004.
_FLOAT_NOISE = re.compile(r"(?<![\w.])\d{1,12}\.(?:0|\d{12,})(?!\w|\.\d)")


@dataclass(frozen=True)
class Attempt:
    expert: str
    working: str
    answer: Answer | None
    """None if a program failed."""


async def reason(problem: str, max_tokens: int, temperature: float = 0, how: str = REASON) -> Attempt:
    """The reasoning has no form to keep to, so the answer is asked for afterwards."""
    asked = f"{problem}\n\n{how}"
    working = await LOGIC.ask(asked, max_tokens=max_tokens, temperature=temperature, quiet=True)
    history = [Message("user", asked), Message("assistant", working)]
    stated = await LOGIC.ask(STATE, history=history, opening="Answer:", temperature=0, quiet=True)
    return Attempt(LOGIC.name, working, read_answer(stated.removeprefix("Answer:").strip("* \n")))


async def program(problem: str, max_tokens: int) -> Attempt:
    reply = await PROGRAMMER.ask(
        f"{problem}\n\n{PROGRAM}", opening=FENCE, stop=["\n```"], max_tokens=max_tokens, quiet=True
    )
    code = reply.removeprefix(FENCE)
    printed, error = await run_program(code)
    if error:
        return Attempt(PROGRAMMER.name, f"{code}\n\nThe program failed. {error}", None)
    printed = _FLOAT_NOISE.sub(lambda number: f"{float(number[0]):.12g}", printed)
    return Attempt(PROGRAMMER.name, f"{code}\n\nIt prints: {printed}", read_answer(printed))


@step
async def run_program(code: str) -> tuple[str, str | None]:
    """What a program prints in the sandbox, or else what is wrong with it."""
    result = await run_code(code, {})
    printed = result.printed.strip()
    if result.error:
        return "", result.error
    if not 0 < len(printed) <= MAX_PRINTED_CHARACTERS:
        return "", f"It must print an answer of at most {MAX_PRINTED_CHARACTERS:,} characters."
    return printed, None
