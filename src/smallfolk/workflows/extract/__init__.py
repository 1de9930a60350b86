"""A folder of documents as a table: a row for each document, and a column for each field."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from smallfolk import ArgumentError, Input, WindowError, emit, gather, notice, step, workflow
from smallfolk.library import find_documents
from smallfolk.text import Spelling
from smallfolk.workflows.extract.cells import CLERK, fill, with_unit
from smallfolk.workflows.extract.columns import fields_of, read_columns
from smallfolk.workflows.extract.excerpts import read_excerpts
from smallfolk.workflows.extract.table import Cell, Row, Table, short_names

SPARE_TOKENS = 400  # For a field's request and its reply.
AT_ONCE = 4
"""Documents that are read together. Each stays in the cache until all its fields are filled."""


@workflow(check=read_columns)
async def extract(
    paths: Annotated[
        list[Path], Field(min_length=1, description="The files or folders to read."), Input("documents")
    ],
    field: Annotated[
        list[str],
        Field(
            max_length=100,
            description='A column, as "NAME (TYPE): what it is". TYPE is text, number, date, list, yes/no, '
            "or choices such as invoice|receipt|other. Give one for each column.",
        ),
        BeforeValidator(fields_of),
    ] = [],  # noqa: B006  It is copied when the arguments are checked.
    dates: Annotated[
        Literal["day-first", "month-first"] | None,
        Field(description="How to read a date such as 03/04/2027. By default, as the other dates show."),
    ] = None,
) -> Table:
    """Fill a table from your documents, with every value copied from its source."""
    columns = read_columns(field)
    documents, problems = await step(find_documents)(paths)
    sources = list(map(str, documents))
    for problem in problems:
        await notice(f"Not read: {problem}.")
    if not sources:
        raise ArgumentError("paths", "holds no document that can be read")
    room, subjects = await CLERK.room("") - SPARE_TOKENS, [column.wanted for column in columns]
    kinds = {column.name: column.kind for column in columns}
    has_list = "list" in kinds.values()
    excerpts = [each for source in sources for each in await read_excerpts(source, subjects, room, has_list)]
    await emit("columns", columns=kinds, documents=len(excerpts))

    columns = await gather(*map(with_unit, columns))
    usual = Spelling.of("\n".join(excerpt.text for excerpt in excerpts))
    names = short_names(sources)

    async def row_at(position: int) -> Row:
        excerpt = excerpts[position]
        excerpt.spelling, excerpt.usual = Spelling.of(excerpt.text), usual
        if dates:
            excerpt.spelling = Spelling(excerpt.spelling.decimal, day_first=dates == "day-first")
        name = ", ".join(filter(None, (names[excerpt.source], excerpt.message)))
        empty = {column: Cell() for column in kinds}
        row = Row(source=excerpt.source, name=name, cells=empty, problem=excerpt.problem)
        try:
            if excerpt.passages:
                row.cells = dict(zip(kinds, await gather(*(fill(c, excerpt) for c in columns)), strict=True))
        except WindowError:  # One document's trouble never ends the run.
            row.problem = "its text does not fit the model's window"
        row.doubt_repeats()
        await emit("row", name, row=row.model_dump(mode="json"), position=position)
        return row

    rows = []
    for start in range(0, len(excerpts), AT_ONCE):
        rows += await gather(*map(row_at, range(len(excerpts))[start : start + AT_ONCE]))
    return Table(columns=kinds, rows=rows)
