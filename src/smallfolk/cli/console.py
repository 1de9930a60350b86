"""Output that the commands share. Results go to standard output, and progress to standard error."""

import json
from collections.abc import Iterable, Sequence
from typing import Annotated

from cyclopts import Parameter

from smallfolk.terminal.view import console
from smallfolk.text.inert import for_terminal

AsJson = Annotated[bool, Parameter(help="Print JSON.", negative=(), show_default=False)]


def print_json(value: object) -> None:
    # ASCII, so that it holds no control character and suits any locale.
    print(json.dumps(value, indent=2))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table at a terminal, and tab-separated lines when piped."""
    from rich.table import Table

    cells = [[for_terminal(" ".join(str(cell).split())) for cell in row] for row in rows]
    out = console()
    if not out.is_terminal:
        print("\n".join("\t".join(row) for row in [headers, *cells]))
        return
    table = Table(box=None, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in cells:
        table.add_row(*row)
    out.print(table)
