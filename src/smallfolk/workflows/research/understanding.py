"""The task master's work: what a request means, and what to look up for it."""

from collections.abc import Sequence

from smallfolk import Agent
from smallfolk.models.grammar import chars, one_of, repeat
from smallfolk.workflows.research.reading import one_line
from smallfolk.workflows.research.report import Turn

TURNS_READ = 6
OLD_ANSWER_CHARS = 300
"""Of the answers before the last, only the start is read."""

REWRITE = (
    "Rewrite the user's last message as one request that can be understood without the talk. "
    "Keep its language and what it asks for, and name what it refers to. Do not answer it."
)
CLASSIFY = "Classify the user's request."
KINDS = {
    "question": "it asks for facts or an explanation",
    "comparison": "it asks about two different things",
    "calculation": "it asks to calculate a sum, average, change or ratio",
    "summary": "it asks to summarise whole documents, or for their gist",
    "writing": "it asks to write a text, such as an email",
}
"""A request's kind decides what is read, and never the form of the answer."""
SIDES = "Write a short search for each thing that the request compares."
SIDES_EXAMPLES = [("Which is dearer, the pool or the gym?", "(1) pool fee (2) gym fee")]
_SIDE = repeat(chars(r"^\n("), 1, 100)
_SIDES = "(1) " + _SIDE + "(2) " + _SIDE


async def kind_of(name: str, request: str, *, has_table: bool = False) -> str:
    """A calculation is offered only beside a table, since it makes a small model less sure of the others."""
    kinds = [kind for kind in KINDS if has_table or kind != "calculation"]
    instructions = " ".join([CLASSIFY, *(f"{kind}: {KINDS[kind]}." for kind in kinds)])
    # With probabilities, the likeliest word wins, and not the one with the likeliest first token.
    kind = await Agent(name, instructions, temperature=0).ask(
        request, returns=one_of(kinds), opening='Class: "', probabilities=True, quiet=True
    )
    return str(kind.value)


async def sides_of(name: str, request: str) -> list[str]:
    """A search for each side of a comparison. One search for both often finds only one."""
    agent = Agent(name, SIDES, temperature=0, max_tokens=60)
    reply = await agent.ask(request, returns=_SIDES, examples=SIDES_EXAMPLES, quiet=True)
    return [side[3:].strip() for side in reply.split("(")[1:]]


async def standalone(name: str, message: str, thread: Sequence[Turn]) -> str:
    """A follow-up, worded so that it can be searched for."""
    prompt = f"{talk(thread)}\n\nLast message: {message}\n\n{REWRITE}"
    return await one_line(Agent(name, "You rewrite messages.", temperature=0), prompt, "Rewritten request:")


def talk(thread: Sequence[Turn]) -> str:
    """The last turns, in the user's own words."""
    turns = thread[-TURNS_READ:]
    answers = [turn.answer if turn is turns[-1] else turn.answer[:OLD_ANSWER_CHARS] for turn in turns]
    return "\n".join(
        f"User: {turn.question}\nAnswer: {said}" for turn, said in zip(turns, answers, strict=True)
    )
