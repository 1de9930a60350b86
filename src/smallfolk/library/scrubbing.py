"""Clearing the words of deleted documents out of a library's file."""

from contextlib import suppress

from smallfolk.store import Database, UnwritableError, room_to_delete, scrub, write_in_parts

MERGED_PAGES = 100


def scrub_if_due(db: Database) -> None:
    if db.execute("SELECT 1 FROM scrub_due").fetchone():
        with room_to_delete(), suppress(UnwritableError):  # The next update tries again.
            # FTS5 only marks words as deleted, until it merges its segments. A negative count of pages
            # begins that, and it goes on in steps that a full disk has room to log.
            pages, changes = -MERGED_PAGES, -2
            while db.total_changes - changes > 1:
                changes = db.total_changes
                write_in_parts(db, [("INSERT INTO words (words, rank) VALUES ('merge', ?)", [pages])])
                pages = MERGED_PAGES
            if scrub(db):
                db.execute("DELETE FROM scrub_due")
