"""What a damaged library must keep, since it cannot be made again from the files."""

import sqlite3
from contextlib import suppress
from typing import Any

from smallfolk.store import DamagedError, transaction

TABLES = ("collections", "roots", "exclusions")
Salvaged = dict[str, list[Any]]
"""Each table's rows."""


def salvage(db: sqlite3.Connection) -> Salvaged:
    """Empty if any of it cannot be read."""
    with suppress(DamagedError):
        return {table: db.execute(f"SELECT * FROM {table}").fetchall() for table in TABLES}
    return {}


def put_back(db: sqlite3.Connection, salvaged: Salvaged) -> None:
    with transaction(db):
        for table, rows in salvaged.items():
            for row in rows:
                db.execute(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(row))})", row)
