"""A verified draft as it is shown: its statements, each followed by its citation marks."""

from collections.abc import Sequence

from smallfolk.library import Passage
from smallfolk.workflows.research.report import Claim
from smallfolk.workflows.research.verifying import TAKEN_OUT, Statement

UNVERIFIED = "[?]"


class Citations:
    """Numbers the passages in the order in which they are first cited."""

    def __init__(self) -> None:
        self._numbers: dict[Passage, int] = {}

    def number(self, passage: Passage) -> int:
        return self._numbers.setdefault(passage, len(self._numbers) + 1)

    def cite(self, statements: Sequence[Statement]) -> tuple[str, list[Claim]]:
        """The text without what was taken out, and a claim for each of its quotes."""
        text, claims, line_start = "", [], None
        for statement in statements:
            if statement.verdict in TAKEN_OUT:
                # The next statement of its line takes over its bullet.
                line_start = statement.before if "\n" in statement.before or not text else line_start
                continue
            own = [
                Claim.of(
                    quote,
                    statement.text,
                    citation=self.number(quote.passage),
                    verified=statement.verdict == "verified",
                )
                for quote in statement.quotes
            ]
            marks = [f"[{number}]" for number in dict.fromkeys(claim.citation for claim in own)]
            marks += [UNVERIFIED] if statement.verdict == "not verified" else []
            said = statement.text.removesuffix("|").rstrip()  # In a table, the marks go in the last cell.
            text += statement.before if line_start is None or "\n" in statement.before else line_start
            text += " ".join([said, *marks]) + statement.text[len(said) :]
            claims, line_start = claims + own, None
        return text.strip(), claims
