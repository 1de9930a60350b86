"""The result of `extract`, and how it is shown."""

from collections import Counter
from datetime import date
from decimal import Decimal
from itertools import permutations
from pathlib import PurePath

from pydantic import BaseModel

from smallfolk.text import for_markdown, markdown_table
from smallfolk.workflows.extract.columns import SOURCE, Kind


class Cell(BaseModel):
    value: bool | int | float | str | list[str] | None = None
    """A date is ISO text."""
    digits: str = ""
    """A number with all the places that its document gives it, such as 7.40."""
    quote: str = ""
    """The sentence, line or row that it comes from, word for word."""
    place: str = ""
    sure: bool = False
    confidence: float | None = None
    """The model's probability for a choice, or for yes or no."""
    note: str = ""
    """Why it is empty or doubtful, where that is not plain."""


class Row(BaseModel):
    source: str
    """The file's absolute path."""
    name: str
    """The file's name, with as much of its path as tells it from the others, and a mail's number."""
    cells: dict[str, Cell]
    problem: str | None = None
    """What could not be read."""

    def doubt_repeats(self) -> None:
        """Asked for a date that a document lacks, a small model may give that of another field."""
        copied = [cell for cell in self.cells.values() if cell.sure and cell.confidence is None]
        for cell, other in permutations(copied, 2):
            if (cell.quote, cell.value) == (other.quote, other.value):
                cell.sure, cell.note = False, "Another field has the same value, from the same place."


class Table(BaseModel):
    columns: dict[str, Kind]
    rows: list[Row]

    def to_rows(self) -> list[dict[str, object]]:
        """For a spreadsheet, whose last column says which cells to check."""
        last = "to check"
        while last in self.columns:
            last += "*"
        return [
            {SOURCE: row.name}
            | {name: self._typed(name, cell) for name, cell in row.cells.items()}
            | {last: row.problem or ", ".join(name for name, cell in row.cells.items() if _is_doubtful(cell))}
            for row in self.rows
        ]

    def to_markdown(self) -> str:
        lines = ([row.name, *map(_shown, row.cells.values())] for row in self.rows)
        table = markdown_table([SOURCE, *self.columns], lines)
        notes = [f"- {row.name}: {row.problem}" for row in self.rows if row.problem]
        notes += [
            f"- {row.name}, {name}: {cell.note}"
            for row in self.rows
            for name, cell in row.cells.items()
            if cell.note
        ]
        any_doubt = any(_is_doubtful(cell) for row in self.rows for cell in row.cells.values())
        key = "A cell marked (?) is doubtful: check it against its document." if any_doubt else ""
        return "\n\n".join(filter(None, (table, key, for_markdown("\n".join(notes)))))

    def _typed(self, name: str, cell: Cell) -> object:
        if self.columns[name] == "date" and isinstance(cell.value, str):
            return date.fromisoformat(cell.value)
        return Decimal(cell.digits) if cell.digits else cell.value


def short_names(paths: list[str]) -> dict[str, str]:
    """Each file's name, after as many of its folders as it takes to tell it from the others."""
    names: dict[str, str] = {}
    size = 0
    while left := [path for path in paths if path not in names]:
        size += 1
        endings = {path: str(PurePath(*PurePath(path).parts[-size:])) for path in left}
        counts = Counter(endings.values())
        names |= {path: ending for path, ending in endings.items() if counts[ending] == 1}
    return names


def _is_doubtful(cell: Cell) -> bool:
    return not cell.sure and (cell.value is not None or bool(cell.note))


def _shown(cell: Cell) -> str:
    if isinstance(cell.value, bool):
        text = "yes" if cell.value else "no"
    elif isinstance(cell.value, list):
        text = "; ".join(cell.value)
    else:
        text = "" if cell.value is None else cell.digits or str(cell.value)
    return f"{text} (?)".strip() if _is_doubtful(cell) else text
