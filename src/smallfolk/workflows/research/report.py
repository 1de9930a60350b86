"""The result of a research run."""

from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from smallfolk.library import Passage, Unread
from smallfolk.workflows.research.checking import Signals
from smallfolk.workflows.research.quotes import Quote
from smallfolk.workflows.research.sources import Sources
from smallfolk.workflows.research.tasks import Style, Task

Depth = Literal["quick", "normal", "deep"]
Part = Literal["answer", "prose", "finding"]


class Claim(BaseModel):
    """A statement of the report, and the quote behind it."""

    text: str
    """A paraphrase that passed the check, else the quote on one line. A row has its column names."""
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
    citation: int = 0
    """Its number in the report."""
    part: Part = "finding"
    question: str = ""
    """The question that it answers, or the section that it sums up."""
    answer: str = ""
    """The short answer that rests on it."""
    remembered: bool = False
    """A memory led to its passage."""

    @property
    def is_web_page(self) -> bool:
        return self.source.startswith(("http://", "https://"))

    @classmethod
    def quoting(cls, passage: Passage, start: int, end: int, text: str, **more: object) -> Self:
        facts = passage.model_dump(
            mode="json", include={"source", "title", "heading", "date", "page", "table"}
        )
        quote = {"quote": passage.text[start:end], "start": start, "end": end, "passage": passage.text}
        return cls.model_validate({"text": text, "place": passage.place_at(start), **facts, **quote, **more})

    @classmethod
    def of(cls, quote: Quote, **more: object) -> Self:
        return cls.quoting(quote.passage, quote.start, quote.end, quote.line, **more)


class Turn(BaseModel):
    """An earlier question of a thread."""

    run_id: str
    question: str
    read_as: str = ""
    answer: str
    is_public: bool = False
    """Its question went to a search engine, and its answer came from there."""


class Report(BaseModel):
    question: str
    answered: bool = False
    answer: str = ""
    """The short answer, in at most 60 words."""
    sure: bool = False
    """Independent signals bear the answer out."""
    formula: str = ""
    """How the answer was worked out from the quotes' numbers."""
    signals: Signals | None = None
    report: str = ""
    """All of this, in Markdown."""
    claims: list[Claim] = []
    """Everything that the report states, in its order."""
    closest: list[Claim] = []
    """Where there is no answer: quotes from the passages that come closest."""
    nearest: Claim | None = None
    """The first of those."""
    open_questions: list[str] = []
    unread: list[Unread] = []
    kind: Literal["question", "summary", "piece"] = "question"
    title: str = ""
    read_as: str = ""
    """A follow-up, as it was rewritten to stand alone."""
    thread: list[Turn] = []
    """The runs that this one follows, oldest first."""
    depth: Depth = "normal"
    style: Style | None = None
    """The style of its prose, if it has any."""
    versions: dict[Style, list[Claim]] = {}
    """What each content creator wrote, after the check."""
    method: str = ""
    """How the report was made, in a few sentences."""
    sources: Sources = Field(default_factory=Sources)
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
        return not self.sure and any(claim.part == "answer" for claim in self.claims)

    def to_markdown(self) -> str:
        return self.report

    def to_html(self) -> str:
        from smallfolk.workflows.research.rendering import as_html

        return as_html(self)
