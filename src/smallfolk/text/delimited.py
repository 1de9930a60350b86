"""The rows of a CSV file, as people's programs really save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from smallfolk.errors import UsageError

SEPARATORS = "\t;|,"
"""Where two fit alike, the earlier is taken, since a comma is also a decimal mark."""
_SAMPLE_CHARACTERS = 20_000
_MOST_PASSES = 20  # Each quotation mark that is never closed has the rest of the file read once more.


class Line(NamedTuple):
    number: int
    cells: list[str]
    has_stray_quote: bool = False
    """So its cells may be split wrongly."""


def separator_of(text: str, candidates: Sequence[str] = SEPARATORS) -> str:
    """The one that gives most rows the same width. csv.Sniffer is misled by a title above the header."""

    def regularity(separator: str) -> tuple[int, int]:
        sample = io.StringIO(text[:_SAMPLE_CHARACTERS])
        widths = Counter(map(len, csv.reader(sample, delimiter=separator)))
        return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 0))

    return _named_separator(text) or max(candidates, key=regularity)


def _named_separator(text: str) -> str:
    """Excel's own way is a first line such as `sep=;`."""
    named = re.match(r'sep=([^"\w ])\n', text)
    return named[1] if named else ""


def split_rows(text: str, separator: str) -> Iterator[Line]:
    """Each row, the empty ones too. A stray quotation mark spoils only its own line."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = text.split("\n")
    start, reread = int(bool(_named_separator(text))), 0
    while start < len(lines):
        rest = (lines[at] + "\n" for at in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells, has_stray_quote = next(reader), False
        except csv.Error:
            cells, has_stray_quote = _split_loosely(lines[start], separator), True
            if (reread := reread + reader.line_num) > _MOST_PASSES * len(lines):
                raise UsageError(
                    f"Too many lines have a stray quotation mark, such as {start + 1}."
                ) from None
        yield Line(start + 1, [_unwrapped(cell.strip()) for cell in cells], has_stray_quote)
        start += 1 if has_stray_quote else reader.line_num


def _split_loosely(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line + "\n"], delimiter=separator, skipinitialspace=True))
    is_left_open = cells[-1].endswith("\n")
    # Programs that part cells with anything but a comma or a semicolon seldom quote them.
    return line.split(separator) if is_left_open or separator not in ",;" else cells


def _unwrapped(cell: str) -> str:
    """Exports write ="007" to stop Excel from dropping the zeros."""
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell
