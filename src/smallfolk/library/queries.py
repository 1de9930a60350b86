"""SQL on every row of a table. A query runs on a copy in memory, where there is nothing else to read."""

import json
import re
import sqlite3
import time
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import groupby
from pathlib import PurePath
from typing import Any, Self

from pydantic import BaseModel

from smallfolk.errors import UsageError
from smallfolk.library.passages import Passage
from smallfolk.library.reading.blocks import Place, Row
from smallfolk.library.reading.cutting import table_piece
from smallfolk.library.reading.tables import NamedRows
from smallfolk.library.reading.typed_tables import TypedTable, iso_date
from smallfolk.text import counted

MAX_SECONDS = 10
MAX_VALUE_BYTES = 1_000_000
CACHE_KILOBYTES = 100_000
"""A larger sort goes on in a temporary file."""
MAX_ROWS = 60
LISTED_VALUES = 12
SAMPLE_ROWS = 3
_PART = 10**9  # A row's id is its part's number times this, plus its number in that part.
_TYPES = {"text": "TEXT COLLATE NOCASE", "number": "REAL", "date": "DATE"}
_ALLOWED = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)


class Query(BaseModel):
    """A query that has run."""

    sql: str
    table: str
    columns: list[str]
    rows: list[list[str | int | float | None]]
    rows_used: int
    """Those that meet its conditions."""
    rows_total: int
    is_series: bool
    """The result is labels with a number each, and so can be a chart."""
    samples: list[Passage] = []
    """Some of the rows that it used."""
    doubts: list[str] = []
    """Why the result may be incomplete."""
    without: list[str] = []
    """The words of the rows that were left out as totals."""


def _identifier(name: str) -> str:
    """A name that needs no quotation marks, unless it is a keyword."""
    return re.sub(r"^(?=\d|$|sqlite_)", "t_", re.sub(r"\W+", "_", name.lower()).strip("_"))


class Dataset:
    """Tables with the same columns, as one. `without` has the rows to leave out, by their words."""

    def __init__(self, parts: Sequence[TypedTable], without: Collection[str] = ()) -> None:
        self._parts = parts
        self._db = db = sqlite3.connect(":memory:")
        outlines = [part.outline for part in parts]
        is_one_file = len({one.source for one in outlines}) == 1
        self.name = _identifier(PurePath(outlines[0].source).stem) if is_one_file else "records"
        self._kinds: dict[str, str] = {}
        for same in zip(*(outline.columns for outline in outlines), strict=True):
            name = _identifier(same[0].name)
            while name in self._kinds:
                name += "_2"
            self._kinds[name] = next((one.kind for one in same if one.kind != "text"), "text")
        self._unread: dict[str, str] = {}
        more = self._more_columns()
        declared = [f'"{name}" {_TYPES[kind]}' for name, kind in self._kinds.items()]
        db.execute(f'CREATE TABLE "{self.name}" ({", ".join([*declared, *more])})')
        db.execute("ATTACH ':memory:' AS part")
        for number, part in enumerate(parts):
            self._load(number, part, without)
        db.execute("DETACH part")
        for at, (name, kind) in enumerate(self._kinds.items()):
            self._set_aside(name, kind, {outline.columns[at].day_first for outline in outlines} - {None})
        (self.size,) = db.execute(f'SELECT count(*) FROM "{self.name}"').fetchone()
        db.execute(f"PRAGMA cache_size = -{CACHE_KILOBYTES}")
        db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def schema(self, request: str) -> str:
        """The table as a model is shown it. Of many values, those that the request names are among them."""
        lines = []
        for _, name, kind, *_ in self._db.execute(f'PRAGMA table_xinfo("{self.name}")').fetchall():
            values = f'SELECT DISTINCT "{name}" FROM "{self.name}" WHERE "{name}" NOT NULL'
            if kind == "TEXT":
                found = self._column(f"{values} LIMIT {LISTED_VALUES + 1}")
                named = f'{values} AND length("{name}") > 2 AND instr(lower(?), lower("{name}")) LIMIT 3'
                if is_cut := len(found) > LISTED_VALUES:
                    found = list(dict.fromkeys([*self._column(named, request), *found[:2]]))
                shown = ", ".join([*(repr(value[:40]) for value in found), *["..."] * is_cut])
            else:
                ends = self._db.execute(f'SELECT min("{name}"), max("{name}") FROM "{self.name}"').fetchone()
                shown = " to ".join(f"{end:.10g}" if isinstance(end, float) else repr(end) for end in ends)
            lines.append(f"  {_quoted(name)} {kind}, -- {shown}")
        return "\n".join([f"CREATE TABLE {_quoted(self.name)} (", *lines, ");"])

    def run(self, sql: str) -> Query:
        """Raises `UsageError` with the reason, if the query is wrong or passes a limit."""
        read: set[str] = set()

        def authorise(action: int, _table: str | None, column: str | None, *_: object) -> int:
            read.add(column or "")
            return sqlite3.SQLITE_OK if action in _ALLOWED else sqlite3.SQLITE_DENY

        deadline = time.monotonic() + MAX_SECONDS
        self._db.set_authorizer(authorise)
        self._db.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        try:
            found = self._db.execute(sql)
            rows = [[_tidy(cell) for cell in row] for row in found.fetchmany(MAX_ROWS + 1)]
            columns = [column[0] for column in found.description or ()]
            found.close()  # While it has rows left, the parts cannot be opened.
            sql, used, ids = self._rows_used(sql)
        except sqlite3.Error as error:
            is_late = time.monotonic() > deadline
            raise UsageError(f"it took over {MAX_SECONDS} seconds" if is_late else str(error)) from None
        finally:
            self._db.set_authorizer(None)
            self._db.set_progress_handler(None, 0)
        doubts = [doubt for name, doubt in self._unread.items() if name in read]
        doubts += [f"Only the result's first {MAX_ROWS} rows are given."] * (len(rows) > MAX_ROWS)
        return Query(
            sql=sql,
            table=self.name,
            columns=columns,
            rows=rows[:MAX_ROWS],
            rows_used=used,
            rows_total=self.size,
            is_series=len(rows) > 2
            and len(columns) == 2
            and all(isinstance(row[1], int | float) for row in rows),
            samples=[self._passage(part, [*rows]) for part, rows in groupby(ids, lambda row: row // _PART)],
            doubts=doubts,
        )

    def _more_columns(self) -> list[str]:
        """Where a row came from, and the year and month of its date, which a model seldom works out right."""
        more = ["source_file TEXT COLLATE NOCASE"] * (len(self._parts) > 1)
        for date in [name for name, kind in self._kinds.items() if kind == "date"][:1]:
            more += [
                f'{name} INTEGER AS (substr("{date}", {span}))'
                for name, span in {"year": "1, 4", "month": "6, 2"}.items()
                if name not in self._kinds
            ]
        return more

    def _load(self, number: int, part: TypedTable, without: Collection[str]) -> None:
        outline, names = part.outline, [f'"{name}"' for name in self._kinds]
        origin = [", ".join(filter(None, (PurePath(outline.source).name, outline.heading)))]
        origin *= len(self._parts) > 1
        totals = [row for row, words in outline.totals.items() if words in without]
        self._db.deserialize(part.data, name="part")
        self._db.execute(
            f"""INSERT INTO main."{self.name}" (_rowid_, {", ".join(names + ["source_file"] * len(origin))})
                SELECT rowid + {number * _PART}, *{", ?" * len(origin)} FROM part.typed
                WHERE rowid NOT IN (SELECT value FROM json_each(?))""",
            (*origin, json.dumps(totals)),
        )
        self._db.commit()

    def _set_aside(self, name: str, kind: str, orders: set[bool | None]) -> None:
        """Count and empty the cells that are no number or date, since SQLite would take them for 0."""
        if kind == "text":
            return
        table, column = f'"{self.name}"', f'"{name}"'
        unread = (
            f"typeof({column}) IN ('text', 'blob')"
            if kind == "number"
            else f"{column} NOT GLOB '????-??-??*'"
        )
        if kind == "date" and len(orders) == 1:  # One month's file may not show what the others do.
            self._db.create_function("iso_date", 1, lambda cell: iso_date(str(cell), *orders) or cell)
            self._db.execute(f"UPDATE {table} SET {column} = iso_date({column}) WHERE {unread}")
        if cells := Counter(self._column(f"SELECT CAST({column} AS TEXT) FROM {table} WHERE {unread}")):
            named = ", ".join(f'"{str(cell)[:30]}"' for cell, _ in cells.most_common(3))
            self._unread[name] = (
                f"The column {name} has {counted(cells.total(), 'value')} that cannot be read as one {kind}, "
                f"such as {named}. Those count as empty."
            )
            self._db.execute(f"UPDATE {table} SET {column} = NULL WHERE {unread}")
        self._db.commit()
        if kind == "date" and name in self._unread:
            self._unread |= dict.fromkeys({"year", "month"} - self._kinds.keys(), self._unread[name])

    def _rows_used(self, sql: str) -> tuple[str, int, list[int]]:
        """The query on one line, how many rows meet the conditions of its first SELECT, and some of those."""
        import sqlglot
        from sqlglot import exp

        try:
            tree = sqlglot.parse_one(sql, read="sqlite")
        except sqlglot.errors.SqlglotError as error:
            raise UsageError("it is no single SELECT") from error
        table = next((one for one in tree.find_all(exp.Table) if one.name.lower() == self.name), None)
        if not table or not (select := table.parent_select):
            raise UsageError(f"it does not read the table {self.name}")
        where, order = select.args.get("where"), select.args.get("order")
        rows = f"FROM {table.sql('sqlite')} {where.sql('sqlite') if where else ''}"
        is_of_rows = order and not select.find(exp.AggFunc, exp.Group, exp.Window)
        ordered = order.sql("sqlite") if order and is_of_rows else ""
        for tried in (f"{rows} {ordered}", rows, f'FROM "{self.name}"'):  # A clause may name an alias.
            try:
                ids = self._column(f"SELECT _rowid_ {tried} LIMIT {SAMPLE_ROWS}")
                (count,) = self._column(f"SELECT count(*) {tried}")
                return tree.sql("sqlite", comments=False), count, ids
            except sqlite3.OperationalError:
                continue
        raise sqlite3.OperationalError

    def _passage(self, number: int, ids: list[int]) -> Passage:
        """These rows of one part, as its file shows them."""
        outline, data = self._parts[number]
        self._db.execute("ATTACH ':memory:' AS part")
        self._db.deserialize(data, name="part")
        sql = "SELECT * FROM part.shown WHERE rowid = ?"
        shown = [self._db.execute(sql, (row % _PART,)).fetchall()[0] for row in ids]
        self._db.execute("DETACH part")
        rows = [Row(json.loads(cells), Place(*place)) for cells, *place in shown]
        named = NamedRows(outline.caption, [column.name for column in outline.columns], [])
        piece, table = table_piece(named, [row for row in rows if row.place.page == rows[0].place.page])
        place: dict[str, Any] = piece.place._asdict() | {"line_starts": piece.line_starts}
        return Passage(source=outline.source, heading=outline.heading, text=piece.text, table=table, **place)

    def _column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self._db.execute(sql, values)]


def _quoted(name: str) -> str:
    """In quotation marks only if SQLite needs them, as for a column that is called "group"."""
    db = sqlite3.connect(":memory:")
    try:
        db.execute(f"CREATE TABLE {name} ({name})")
    except sqlite3.Error:
        return f'"{name}"'
    finally:
        db.close()
    return name


def _tidy(cell: object) -> str | int | float | None:
    """Without the noise that sums of floats gather."""
    if isinstance(cell, float) and abs(cell) < 1e15:
        cell = round(cell, 4) if abs(cell) >= 1 else float(f"{round(cell, 9):.6g}")
        return int(cell) if cell.is_integer() else cell
    return cell if cell is None or isinstance(cell, int) else str(cell)[:300]
