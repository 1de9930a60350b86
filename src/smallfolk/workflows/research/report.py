"""The result of a research run."""

from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from smallfolk.library import Query, Quote, Unread
from smallfolk.workflows.research.sources import Sources
from smallfolk.workflows.research.tasks import Style, Task

Depth = Literal["quick", "normal", "deep"]
Verdict = Literal["verified", "needs no source", "not verified", "contradicted", "invented"]


class Claim(BaseModel):
    """A statement of the answer, and a quote behind it."""

    text: str
    quote: str
    source: str
    """The file's absolute path, or the page's address."""
    name: str = ""
    """The file's name as the user wrote it, or the page's title."""
    title: str = ""
    heading: str = ""
    """The path of headings above the quote."""
    date: str = ""
    place: str = ""
    """`page 3`, `line 40`, or nothing."""
    page: int | None = None
    passage: str
    table: dict[str, Any] | None = None
    """If the passage is a table: its `caption`, `columns` and `rows`."""
    start: int
    end: int
    """`passage[start:end]` is the quote."""
    paraphrased: bool = False
    verified: bool = True
    """If not, the quote only comes closest to the statement."""
    citation: int = 0
    """Its number in the report."""

    @property
    def is_web_page(self) -> bool:
        return self.source.startswith(("http://", "https://"))

    @classmethod
    def of(cls, quote: Quote, statement: str = "", **more: object) -> Self:
        passage, start, end, line = quote
        facts = passage.model_dump(mode="json", exclude={"text"})
        facts |= {"quote": passage.text[start:end], "start": start, "end": end, "passage": passage.text}
        facts |= {"text": statement or line, "paraphrased": statement not in ("", facts["quote"])}
        return cls.model_validate({**facts, "place": passage.place_at(start), **more})


class Signals(BaseModel, extra="allow"):
    """What the fact checkers found. Runs of earlier releases have other signals."""

    probability: float | None = None
    """The model's probability that its reply is the right answer."""
    verdicts: list[Verdict] = []
    """One for each statement that the writer made, in order."""


class Turn(BaseModel):
    """An earlier question of a thread."""

    run_id: str
    question: str
    read_as: str = ""
    answer: str
    answered: bool = True
    is_public: bool = False


class Report(BaseModel):
    question: str
    answered: bool = False
    answer: str = ""
    """The whole answer, with its citation marks."""
    sure: bool = False
    """Every statement is verified, and they answer the request."""
    formula: str = ""
    """How its figures were worked out from those of the quotes."""
    query: Query | None = None
    """For a request about a whole table: the SQL that ran, and its result."""
    signals: Signals | None = None
    report: str = ""
    """The answer and its sources, in Markdown."""
    claims: list[Claim] = []
    closest: list[Claim] = []
    """Where there is no answer, or it has no quote: quotes from the passages that come closest."""
    nearest: Claim | None = None
    """The first of those."""
    remarks: list[str] = []
    """What the reader should know about the answer, such as that a statement was taken out."""
    open_questions: list[str] = []
    unread: list[Unread] = []
    read_as: str = ""
    """A follow-up, as it was rewritten to stand alone."""
    thread: list[Turn] = []
    """The runs that this one follows, oldest first."""
    is_public: bool = False
    """Its question went to a search engine, and all that the model read came from there."""
    depth: Depth = "normal"
    style: Style | None = None
    versions: dict[Style, list[Claim]] = {}
    """The claims of each content creator's answer."""
    wordings: dict[Style, str] = {}
    """Each content creator's answer, with its citation marks."""
    sources: Sources = Field(default_factory=Sources)
    read: list[tuple[str, int]] = []
    """The source and position of each passage that the writer read."""
    tasks: list[Task] = []

    @property
    def citations(self) -> dict[int, list[Claim]]:
        """The claims that each number stands for, in the order of the numbers."""
        cited: dict[int, list[Claim]] = {}
        for claim in sorted([*self.claims, *self.closest], key=lambda claim: claim.citation):
            cited.setdefault(claim.citation, []).append(claim)
        return cited

    @property
    def doubtful(self) -> bool:
        return self.answered and not self.sure

    def to_markdown(self) -> str:
        return self.report

    def to_html(self) -> str:
        from smallfolk.workflows.research.rendering import as_html

        return as_html(self)
