"""Documents and their passages as rows of a library's database."""

import hashlib
import json
import sqlite3
from collections.abc import Collection

from smallfolk.library.languages import language
from smallfolk.library.memory import current_run
from smallfolk.library.passages import Passage
from smallfolk.library.reading import Reading, version
from smallfolk.library.reading.typed_tables import Outline, TypedTable
from smallfolk.library.search import embedded_text, indexed_words

_SELECT = """SELECT passages.id, path AS source, title, heading, text, position, page, line, details
             FROM passages JOIN documents ON documents.id = document"""
_IN_COLUMNS = {"source", "title", "heading", "text", "position", "page", "line"}


def passages_by_id(db: sqlite3.Connection, ids: Collection[int]) -> dict[int, Passage]:
    """Those of these passages that are still there."""
    sql = f"{_SELECT} WHERE passages.id IN (SELECT value FROM json_each(?))"
    return {row["id"]: _passage(row) for row in db.execute(sql, (json.dumps(list(ids)),))}


def passages_of(db: sqlite3.Connection, source: str) -> list[Passage]:
    return [_passage(row) for row in db.execute(f"{_SELECT} WHERE path = ? ORDER BY position", (source,))]


def known_vectors(db: sqlite3.Connection, digest: bytes) -> dict[str, bytes]:
    """By model, the vectors of the oldest passage with the same words, which is the first to get any."""
    sql = "SELECT model, vector FROM vectors WHERE passage = (SELECT min(id) FROM passages WHERE digest = ?)"
    return dict(db.execute(sql, (digest,)).fetchall())


def languages(db: sqlite3.Connection) -> list[str]:
    return [code for (code,) in db.execute("SELECT DISTINCT language FROM documents WHERE language != 'en'")]


def bookmark_of(db: sqlite3.Connection, path: str) -> str:
    row = db.execute(
        "SELECT bookmark FROM documents WHERE path = ? AND reader = ?", (path, version())
    ).fetchone()
    return row[0] if row else ""


def put_document(db: sqlite3.Connection, path: str, reading: Reading, stamp: str, names: str) -> None:
    """Inside a transaction: store a reading in place of the document's old one, whose vectors it keeps.

    `names` are those of its file and folders, by which it is also found.
    """
    sql = "SELECT 1 FROM documents WHERE path = ? AND reader = ?"
    if reading.continues:
        if bookmark_of(db, path) != reading.continues:  # Another process has read on meanwhile.
            return
        _store_passages(db, path, reading, names)
    # A file that was saved again with the same words is no reason to scrub the database.
    elif not db.execute(sql, (path, version())).fetchone() or not _is_stored(db, path, reading):
        _store_passages(db, path, reading, names)
    sql = "UPDATE documents SET stamp = ?, reader = ?, problem = ?, bookmark = ?, away = 0 WHERE path = ?"
    db.execute(sql, (stamp, version(), reading.problem, reading.bookmark, path))


def _is_stored(db: sqlite3.Connection, path: str, reading: Reading) -> bool:
    tables = [TypedTable(one, table_data(db, row)) for row, one in outlines(db, "path = ?", path).items()]
    return (passages_of(db, path), tables) == (reading.passages, list(reading.tables))


def outlines(db: sqlite3.Connection, where: str, *values: str) -> dict[int, Outline]:
    """The tables of some documents, by id. Of the same table in several files, only the first is given."""
    sql = f"""SELECT tables.id, digest, outline, path FROM tables JOIN documents ON documents.id = document
              WHERE {where} ORDER BY path, tables.id"""
    firsts: dict[bytes, str] = {}
    return {
        row: Outline.model_validate_json(outline)
        for row, digest, outline, path in db.execute(sql, values)
        if firsts.setdefault(digest, path) == path
    }


def table_data(db: sqlite3.Connection, row: int) -> bytes:
    with db.blobopen("tables", "data", row, readonly=True) as blob:
        return blob.read()


def _store_passages(db: sqlite3.Connection, path: str, reading: Reading, names: str) -> None:
    passages = reading.passages
    digests = [digest_of(passage) for passage in passages]
    vectors = {digest: known_vectors(db, digest) for digest in digests}
    if not reading.continues:
        db.execute("DELETE FROM documents WHERE path = ?", (path,))
        sql = "INSERT INTO documents (path, stamp, title, language) VALUES (?, '', ?, ?)"
        db.execute(sql, (path, reading.title, language(" ".join(passage.text for passage in passages))))
    document, code = db.execute("SELECT id, language FROM documents WHERE path = ?", (path,)).fetchone()
    # Earlier runs have not read this, so they no longer keep a side index from being deleted.
    db.execute("DELETE FROM used_by WHERE run != ?", (current_run(),))
    for outline, data in reading.tables:
        table = (document, hashlib.blake2b(data, digest_size=16).digest(), outline.model_dump_json(), data)
        db.execute("INSERT INTO tables VALUES (NULL, ?, ?, ?, ?)", table)
    for passage, digest in zip(passages, digests, strict=True):
        details = passage.model_dump_json(exclude=_IN_COLUMNS, exclude_defaults=True)
        place = (document, passage.position, passage.page, passage.line)
        row = db.execute(
            "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*place, passage.heading, passage.text, digest, details),
        ).lastrowid
        words = indexed_words(passage, code, names)
        db.execute("INSERT INTO words (rowid, body, context) VALUES (?, ?, ?)", (row, *words))
        for model, vector in vectors[digest].items():
            db.execute("INSERT INTO vectors VALUES (?, ?, ?)", (row, model, vector))


def _passage(row: sqlite3.Row) -> Passage:
    details = json.loads(row["details"])
    return Passage.model_validate({**details, **{name: row[name] for name in _IN_COLUMNS}})


def digest_of(passage: Passage) -> bytes:
    """Of what is embedded, so that the same words are embedded once."""
    return hashlib.blake2b(embedded_text(passage.context, passage.text).encode(), digest_size=16).digest()
