"""A request about a whole table: the model writes SQL, and SQLite runs it on every row."""

from collections.abc import Sequence
from pathlib import PurePath
from threading import Lock

from pydantic import BaseModel

from smallfolk import Agent, UsageError, gather, step
from smallfolk.library import Evidence, Hit, Passage, Query
from smallfolk.models.grammar import chars, one_of, repeat
from smallfolk.text import counted, words
from smallfolk.workflows.research.reading import END, Reading, choose, likeliest, or_else
from smallfolk.workflows.research.sources import Corpus
from smallfolk.workflows.research.understanding import needs_calculation

MOST_WEIGHED, MOST_OFFERED = 30, 3
MARGIN = 3.0
"""A table is offered if it scores at most this far below the best passage of prose."""
MOST_TOTALS = 30
FEW_ROWS = 20
CALCULATOR_ROWS = 8
"""A model copies this many amounts of a document's table into a formula sooner than it writes a query."""
SHEETS = (".csv", ".tsv", ".xlsx", ".xlsm")
NONE = "none"
WHICH_TABLE = "Which table has the data for this request? Reply with its name, or with: none"
IS_TOTAL = "Is this row a total or subtotal of other rows?"
ANALYST = "You are a careful data analyst. Asked what was spent, earned or used, you give the total with SUM."
WAYS = (
    "Say in one sentence what to work out, and from which rows. Then write the SQLite query.",
    "Write the simplest SQLite query that answers the request.",
    "Which columns does the request need? Name them, and then write one SQLite query that answers it.",
)
"""Each gives an independent query. The last is asked only if the first two differ."""
_ONE_COPY = Lock()  # A query has its own copy of the table in memory.
_NO_COMMENT = repeat("-", 0, 1) + chars(r"^;`\x2d")  # In a comment, a model that is stuck talks on and on.
_SQL = "```sql\n" + one_of(["SELECT ", "WITH "]) + repeat(_NO_COMMENT, 1, 600) + chars(";`")


class Candidate(BaseModel):
    """Tables with the same columns."""

    ids: list[int]
    name: str
    columns: list[str]
    files: list[str]
    size: int
    totals: list[str]
    """The words of each row that may be a total."""

    @property
    def is_small(self) -> bool:
        """A few rows amid a text, which the model can read whole."""
        return self.size <= FEW_ROWS and not self.files[0].lower().endswith(SHEETS)


@step
def find_tables(request: str, corpus: Corpus, hits: list[Hit]) -> list[Candidate]:
    """Those that the request may be about, best first."""
    if not corpus.documents:
        return []
    with corpus.library() as library:
        groups = library.tables()
    in_rows: dict[tuple[str, ...], float] = {}
    for hit in hits:
        in_rows.setdefault(hit.passage.table.columns if hit.passage.table else (), hit.score)
    weighed = []
    for group in groups:
        first = next(iter(group.values()))
        columns = [column.name for column in first.columns]
        name = f"{PurePath(first.source).stem} {first.heading}".replace("_", " ")
        table = Candidate(
            ids=list(group),
            name=" ".join(dict.fromkeys(words(name))),
            columns=columns,
            size=sum(one.size for one in group.values()),
            files=list(dict.fromkeys(PurePath(one.source).name for one in group.values())),
            totals=list(dict.fromkeys(label for one in group.values() for label in one.totals.values())),
        )
        row = ", ".join(map(" ".join, zip(columns, first.first_row, strict=True))).replace("_", " ")
        about = Passage(source=first.source, text=f"{table.name}: {first.caption} a table of {row}")
        weighed.append((in_rows.get(tuple(columns), -99), table.size, about, table))
    weighed = sorted(weighed, key=lambda one: one[:2], reverse=True)[:MOST_WEIGHED]
    scores = Evidence(about for _, _, about, _ in weighed).scores(request)
    ranked = [(max(score, found), table) for score, (found, _, _, table) in zip(scores, weighed, strict=True)]
    least = max([in_rows.get((), -99), *(score for score, _ in ranked)]) - MARGIN
    return [table for score, table in sorted(ranked, key=lambda one: -one[0]) if score >= least][
        :MOST_OFFERED
    ]


async def choose_table(name: str, request: str, tables: Sequence[Candidate]) -> Candidate | None:
    """A small table is queried only to calculate on its rows. Columns such as years go to the calculator."""
    tables = [one for one in tables if not one.is_small or one.size > CALCULATOR_ROWS]
    is_sum = any(one.is_small for one in tables) and await needs_calculation(name, request)
    named = {
        table.name: table
        for table in reversed(tables)
        if not table.is_small or (is_sum and not any(map(str.isdigit, "".join(table.columns))))
    }
    if not named:
        return None
    lines = [f'"{table.name}" has the columns: {", ".join(table.columns[:40])}' for table in named.values()]
    prompt = "\n".join([*lines, "", f"Request: {request}", WHICH_TABLE])
    odds = await choose(Agent(name, "You find data."), prompt, [*named, NONE], 'Table: "')
    return named.get(likeliest(odds))


async def query_table(name: str, request: str, table: Candidate, corpus: Corpus) -> tuple[Query | None, bool]:
    """The result, and whether two independent queries gave it at once."""
    analyst = Agent(name, ANALYST, temperature=0, max_tokens=300)

    async def is_total(label: str) -> bool:
        return not label or await analyst.ask(f"A table's row: {label}\n{IS_TOTAL}", returns=bool, quiet=True)

    asked = table.totals[:MOST_TOTALS]
    totals = [label for label, yes in zip(asked, await gather(*map(is_total, asked)), strict=True) if yes]
    schema = await _schema(table.ids, totals, corpus, request)

    async def query(way: str) -> Query | None:
        prompt = f"{schema}{END}Request: {request}\n\n{way}"
        form = _SQL if way == WAYS[1] else repeat(chars(r"^\n`"), 1, 400) + "\n" + repeat("\n", 0, 1) + _SQL
        for _ in range(2):
            written = await or_else(analyst.ask(prompt, returns=form, quiet=True), "")
            sql = written.partition("```sql\n")[2].rstrip(";`").strip()
            if isinstance(result := await _run(table.ids, totals, corpus, sql), Query):
                return result
            prompt += f"\n\nThis failed: {sql}\nThe reason: {result}. Write another."
        return None

    results = await gather(*map(query, WAYS[:2]))
    if not (is_agreed := _agree(*results)):
        results.append(await query(WAYS[2]))
    ran = [one for one in results if one]
    best = max(
        ran, key=lambda one: (sum(_agree(one, other) for other in ran), len(one.columns)), default=None
    )
    if best and len(table.totals) > MOST_TOTALS:
        best.doubts.append("It has many rows that may be subtotals, and some of them were counted.")
    if best:
        best.without = [label or "a row with no label" for label in totals]
    return best, is_agreed


def as_reading(query: Query, request: str, asked: str) -> Reading:
    """The writer reads the query and its result. The quotes are some of the rows that it used."""
    rows = [", ".join(map("{}: {}".format, query.columns, row)) for row in query.rows]
    notes = "\n".join([f"This query ran on the whole table:\n{query.sql}\n\nIts result:", *rows])
    return Reading(query.samples, request, asked, "query", notes=notes)


def remarks(query: Query, table: Candidate, is_agreed: bool) -> list[str]:
    files = table.files[0] if len(table.files) == 1 else counted(len(table.files), "file")
    said = [f"The query used {query.rows_used:,} of the {counted(query.rows_total, 'row')} in {files}."]
    said += [f"Left out as totals: {'; '.join(query.without)}."] * bool(query.without)
    return [*said, *query.doubts, *["A second query gave another result, or none."] * (not is_agreed)]


@step
def _schema(ids: list[int], totals: list[str], corpus: Corpus, request: str) -> str:
    with corpus.library() as library, library.dataset(ids, totals) as dataset:
        return dataset.schema(request)


@step
def _run(ids: list[int], totals: list[str], corpus: Corpus, sql: str) -> Query | str:
    """The result, or why there is none."""
    with _ONE_COPY, corpus.library() as library, library.dataset(ids, totals) as dataset:
        try:
            query = dataset.run(sql)
        except UsageError as error:
            return str(error)
    return query if query.rows_used and query.rows else "no row meets its conditions"


def _agree(first: Query | None, second: Query | None) -> bool:
    """Whether they give the same rows. One may give more of each row than the other."""
    if not (first and second and len(first.rows) == len(second.rows)):
        return False
    fewer, more = sorted([first, second], key=lambda query: len(query.columns))
    return all(any(set(row) <= set(other) for other in more.rows) for row in fewer.rows)
