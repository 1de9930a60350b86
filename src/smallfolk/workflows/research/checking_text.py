"""Research's fact checking, for what the agents of other workflows write."""

from smallfolk import gather
from smallfolk.library import Evidence, Passage
from smallfolk.workflows.research.drafts import Citations, split
from smallfolk.workflows.research.reading import Reading
from smallfolk.workflows.research.report import Claim
from smallfolk.workflows.research.verifying import Draft, verify_statement


def as_evidence(text: str) -> str:
    """A text as `verify` lays it out. A writer that has this as its context shares the checks' cache."""
    return Evidence(_passages(text)).text


async def verify(
    text: str, evidence: str, request: str, *, writer: str, kind: str
) -> tuple[str, list[Claim]]:
    """The text with a mark on what could not be verified, and a claim for each quote behind it.

    A statement that the evidence contradicts is written again, or else taken out.
    """
    reading = Reading(_passages(evidence), request, f"Request: {request}", kind)
    said = await gather(*(verify_statement(writer, one, Draft(writer, text, reading)) for one in split(text)))
    unnumbered, _ = Citations().cite([one.model_copy(update={"quotes": []}) for one in said])
    return unnumbered, Citations().cite(said)[1]


def _passages(text: str) -> list[Passage]:
    return [Passage(source="Text", text=text)]
