"""The checker, who judges what code cannot: whether two wordings agree, and what the user's reply means."""

from dataclasses import replace

from smallfolk import Agent
from smallfolk.models.grammar import one_of
from smallfolk.workflows.solve.answers import Answer, are_equal

CHECKER = Agent("Checker", description="compares the answers", temperature=0)

_COMPARER = replace(CHECKER, instructions='Say whether two answers mean the "same", or are "different".')
_PAIR = '"{}" and "{}"'
_COMPARISONS = [
    (_PAIR.format("Lisbon", "The capital is Lisbon."), "same"),
    (_PAIR.format("$40", "35 dollars"), "different"),
    (_PAIR.format("90 minutes", "1.5 hours"), "same"),
    (_PAIR.format("6 hours", "6 minutes"), "different"),
    (_PAIR.format("Salt melts the ice.", "The sun melts the ice."), "different"),
    (_PAIR.format("Heat makes metal expand.", "Metal gets bigger when it is hot."), "same"),
]
_LISTENER = replace(
    CHECKER,
    instructions='A user replies to an answer. Label the reply as "thanks", "question" or "correction".',
)
_REPLIES = [
    ("No, the tickets were half price.", "correction"),
    ("Great, that helps.", "thanks"),
    ("Where does the 12 come from?", "question"),
    ("Thanks, but you left out the tax.", "correction"),
    ("ok", "thanks"),
    ("How do you know?", "question"),
    ("I meant by train.", "correction"),
]


async def agree(one: Answer, other: Answer) -> bool:
    if (equal := are_equal(one, other)) is not None:
        return equal
    pair, labels = _PAIR.format(one.text, other.text), one_of(["different", "same"])
    return await _COMPARER.ask(pair, examples=_COMPARISONS, returns=labels, quiet=True) == "same"


async def intent_of(reply: str) -> str:
    labels = one_of(["correction", "question", "thanks"])
    return await _LISTENER.ask(reply, examples=_REPLIES, returns=labels, quiet=True)
