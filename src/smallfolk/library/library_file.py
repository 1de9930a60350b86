"""A library's database file: opening it, and making it again if it is damaged."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from smallfolk.errors import StoreError
from smallfolk.events import Event, Listener
from smallfolk.store import DamagedError, Database, delete_database, open_database, transaction

KEPT_TABLES = ("collections", "roots", "exclusions")
"""What cannot be made again from the user's files."""


class LibraryFile:
    """It owns the connection, `db`. `prepare` is called whenever that is new."""

    def __init__(
        self, path: Path, listener: Listener, prepare: Callable[[], None], *, is_cache: bool
    ) -> None:
        self.path, self._listener, self._prepare, self._is_cache = path, listener, prepare, is_cache
        self.db: Database

    def open(self) -> None:
        try:
            self._connect()
        except DamagedError:
            self._start_afresh({})

    def renew(self) -> None:
        """Replace the damaged file with one that has only its `KEPT_TABLES`."""
        kept: dict[str, list[Any]] = {}
        with suppress(DamagedError):
            kept = {table: self.db.execute(f"SELECT * FROM {table}").fetchall() for table in KEPT_TABLES}
        self.db.close()
        self._start_afresh(kept)

    def _connect(self) -> None:
        self.db = open_database(self.path, Path(__file__).parent / "schema")
        try:
            # A power cut can then lose the last files read, which the next update reads again.
            self.db.execute("PRAGMA synchronous=NORMAL")
            self._prepare()
        except BaseException:
            self.db.close()
            raise

    def _start_afresh(self, kept: dict[str, list[Any]]) -> None:
        if not (kept or self._is_cache):
            raise StoreError(
                f"{self.path} is damaged, and with it the list of your folders. Your documents are "
                "unharmed. Delete that file, and add the folders again with `smallfolk library add`."
            )
        self._listener(Event("notice", f"{self.path} was damaged, so it is made again from your files."))
        delete_database(self.path)
        self._connect()
        with transaction(self.db):
            for table, rows in kept.items():
                for row in rows:
                    self.db.execute(
                        f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(row))})", row
                    )
