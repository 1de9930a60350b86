"""A draft taken apart into statements, and put together again with their citation marks."""

import re
from collections.abc import Sequence

from pydantic import BaseModel

from smallfolk.library import Passage, Quote, statements
from smallfolk.workflows.research.report import Claim, Verdict

UNVERIFIED = "[?]"
TAKEN_OUT: dict[Verdict, str] = {
    "invented": "with a figure that the sources do not give",
    "contradicted": "which the sources contradict",
}
_NUMBERING = re.compile(r"^[*_]*(?:\w+ ?\d\d?:|\d\d?[.)])[*_]*(?= |$)")  # As in "**Step 2:**".
_MARKS = re.compile(r"(?: +|(?<=[.,;]))(?:\[[\d?]\d?\])+")
_TABLE_RULE = re.compile(r"\s*\n[ |:]*-[-|: ]*\|")


class Statement(BaseModel):
    """A sentence, list item or table row of a draft."""

    text: str
    before: str = ""
    """What stands between it and the statement before, such as a line break and a bullet."""
    after: str = ""
    """What follows the last statement."""
    columns: list[str] = []
    """A row's column names."""
    is_layout: bool = False
    """A heading, a lead-in, a question, a salutation, a table's header or a line of code."""
    quotes: list[Quote] = []
    verdict: Verdict = "not verified"
    is_near: bool = False
    """It is not verified, though its quotes have most of its words."""
    formulas: list[str] = []
    problem: str = ""
    """What its writer is told, if it is to be written again."""

    @property
    def claim(self) -> str:
        """What it asserts. A row's cells mean nothing without their columns."""
        cells = zip(self.columns, _cells(self.text), strict=False)
        return "; ".join(f"{column}: {cell}" for column, cell in cells) or _NUMBERING.sub("", self.text)


def without_marks(text: str) -> str:
    """Only code may cite, so a model is shown no citation marks, and those that it writes are removed."""
    return _MARKS.sub("", text)


def split(draft: str) -> list[Statement]:
    said: list[Statement] = []
    done, columns = 0, list[str]()
    for line in re.finditer(r"[^\n]*\w[^\n]*", draft):
        is_row = line[0].lstrip().startswith("|")
        is_header = is_row and bool(_TABLE_RULE.match(draft, line.end()))
        columns = _cells(line[0]) if is_header else columns if is_row else []
        is_layout = is_header or line[0].startswith("#") or draft.count("```", 0, line.end()) % 2 == 1
        for start, end in [(0, len(line[0]))] if is_row else statements(line[0]):
            text = line[0][start:end]
            said.append(
                Statement(
                    text=text,
                    before=draft[done : line.start() + start],
                    columns=columns,
                    is_layout=is_layout or text.rstrip("*").endswith((":", ",", "?")),
                )
            )
            done = line.start() + end
    for last in said[-1:]:
        last.after = draft[done:]
    return said


class Citations:
    """Numbers the passages in the order in which they are first cited."""

    def __init__(self) -> None:
        self._numbers: dict[Passage, int] = {}

    def number(self, passage: Passage) -> int:
        return self._numbers.setdefault(passage, len(self._numbers) + 1)

    def cite(self, said: Sequence[Statement]) -> tuple[str, list[Claim]]:
        """The text without what was taken out, and a claim for each of its quotes."""
        text, claims, bullet = "", list[Claim](), None
        for one in said:
            if one.verdict in TAKEN_OUT:
                above, line_break, start = one.before.rpartition("\n")
                if line_break or not text:  # The next statement of its line takes over its start.
                    text += above.rstrip()
                    bullet = above[len(above.rstrip()) :] + line_break + start
                text += one.after
                continue
            own = [
                Claim.of(
                    quote, one.claim, citation=self.number(quote.passage), verified=one.verdict == "verified"
                )
                for quote in one.quotes
            ]
            marks = [f"[{number}]" for number in sorted({claim.citation for claim in own})]
            marks += [UNVERIFIED] if one.verdict == "not verified" else []
            words = one.text.rstrip().removesuffix("|").rstrip()  # A row's marks go in its last cell.
            text += one.before if bullet is None or "\n" in one.before else bullet
            text += " ".join([words, *marks]) + one.text[len(words) :] + one.after
            claims, bullet = claims + own, None
        return text.strip(), claims


def _cells(row: str) -> list[str]:
    return [cell.strip(" *") for cell in row.strip().strip("|").split("|")]
