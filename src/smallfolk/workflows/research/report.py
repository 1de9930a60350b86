"""The result of a research run."""

from pathlib import PurePath
from typing import Literal, Self

from pydantic import BaseModel, Field

from smallfolk.library import Unread
from smallfolk.library.checking.answers import Finding
from smallfolk.library.checking.wording import one_line
from smallfolk.library.readers import HTML
from smallfolk.workflows.research.board import Task
from smallfolk.workflows.research.sources import Sources
from smallfolk.workflows.research.team import Style


class Claim(BaseModel):
    text: str
    """A paraphrase that passed the check, else the quote on one line."""
    quote: str
    source: str
    """The file's absolute path, or the page's address."""
    title: str = ""
    place: str = ""
    """`page 3`, `line 40`, or nothing."""
    passage: str
    start: int
    end: int
    """`passage[start:end]` is the quote."""
    paraphrased: bool = False
    citation: int = 0
    """Its number in the report."""
    part: Literal["answer", "prose", "finding"] = "finding"
    question: str = ""
    """The question that it answers, or the document that it sums up."""
    answer: str = ""
    """The words of the quote that answer that question."""
    remembered: bool = False
    """A memory led to its passage."""

    @classmethod
    def of(cls, finding: Finding, **more: object) -> Self:
        passage = finding.passage
        # Only in plain text are the passage's lines those of the file.
        if passage.line and PurePath(passage.source).suffix.lower() not in {*HTML, ".docx"}:
            passage = passage.model_copy(
                update={"line": passage.line + passage.text.count("\n", 0, finding.start)}
            )
        found = {
            "text": one_line(finding.quote),
            "quote": finding.quote,
            "start": finding.start,
            "end": finding.end,
        }
        where = {
            "source": passage.source,
            "title": passage.title,
            "place": passage.place,
            "passage": passage.text,
        }
        return cls.model_validate({**found, **where, "answer": finding.answer, **more})


class Report(BaseModel):
    question: str
    answered: bool
    answer: str
    """At most 60 words."""
    sure: bool = False
    """False where the answer is the closest statement found, and its reader should judge whether it fits."""
    report: str = ""
    """All of this, in Markdown."""
    claims: list[Claim] = []
    """Everything that the report states, in its order."""
    open_questions: list[str] = []
    unread: list[Unread] = []
    nearest: Claim | None = None
    """Where there is no answer: a quote on the same subject."""
    kind: Literal["question", "summary", "piece"] = "question"
    title: str = ""
    read_as: str = ""
    """A follow-up question, with its "it" or "she" spelled out."""
    style: Style | None = None
    versions: dict[Style, list[Claim]] = {}
    """What each content creator wrote, after the check."""
    method: str = ""
    """How the report was made, in a few sentences."""
    sources: Sources = Field(default_factory=Sources)
    tasks: list[Task] = []

    def to_markdown(self) -> str:
        return self.report

    def to_html(self) -> str:
        from smallfolk.workflows.research.rendering import as_html

        return as_html(self)
