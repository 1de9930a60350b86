"""Long-term memory: findings of earlier runs, and what the user prefers.

A function that a step may call takes a connection to the main store, to write in the step's transaction.
"""

import sqlite3
import time
from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping
from contextlib import closing
from contextvars import ContextVar
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from smallfolk.errors import UsageError, with_remedy
from smallfolk.events import Listener
from smallfolk.library.passages import Passage
from smallfolk.library.search import RELATED, rank
from smallfolk.library.search_terms import terms
from smallfolk.runs import tell
from smallfolk.runs.erasing import Removed, erase_from_runs
from smallfolk.runs.scope import is_in_run, nearest
from smallfolk.store import Statement, open_store, scrub, store_path, transaction, write_in_parts

MAX_MEMORIES = 2000
MAX_PREFERENCE_CHARS = 500
STALE_DAYS = 365
UNUSED_DAYS = 90
DAY = 86400

WITHHELD: ContextVar[bool] = ContextVar("memory_withheld", default=False)
"""Set while a run serves someone other than the user. It then finds memory empty, and leaves it as it was."""

Kind = Literal["finding", "stated", "learned"]


class Memory(BaseModel, frozen=True):
    id: int
    kind: Kind
    """A finding, a preference that the user stated, or one learned from a rating."""
    text: str
    """The claim; the user's own words; or the question or title of what was rated."""
    quote: str = ""
    source: str = ""
    """Where a finding's quote stood. Find it there again before citing it: a memory is only a lead."""
    question: str = ""
    """The question that a finding answered."""
    style: str = ""
    """The style of a rated report."""
    liked: bool = True
    """Whether the rating was good."""
    run_id: str = ""
    made: float = 0
    used: float = 0
    uses: int = 0


def current_run() -> str:
    """The id of the run that the caller is a part of. Empty outside a run."""
    return nearest().execution.run.id if is_in_run() else ""


def remember(db: sqlite3.Connection, text: str, *, quote: str, source: str, question: str = "") -> Memory:
    """Keep a finding until the last run that made it is deleted. The same quote is not kept twice."""
    key, run_id = f"{source}\n{_key(quote)}", current_run()
    with transaction(db):
        kept = _put(db, "finding", key, text, quote=quote, source=source, question=question, run_id=run_id)
        if run_id and not WITHHELD.get():
            db.execute(
                """INSERT INTO finders VALUES (?, ?, ?, ?, ?) ON CONFLICT (memory, run)
                   DO UPDATE SET text = excluded.text, question = excluded.question, made = excluded.made""",
                (kept.id, run_id, text, question, kept.made),
            )
        _trim(db, MAX_MEMORIES)
    return kept


def sources_of_findings() -> set[str]:
    if not store_path().exists():
        return set()
    with closing(open_store()) as db:
        return {source for (source,) in db.execute("SELECT source FROM memories WHERE kind = 'finding'")}


def forget_outdated(texts: Mapping[str, str]) -> None:
    """Given what some sources say now, delete the findings whose quotes are no longer in them."""
    if not texts or not store_path().exists():
        return
    with closing(open_store()) as db:
        findings = db.execute("SELECT id, source, quote FROM memories WHERE kind = 'finding'").fetchall()
        now = {source: _key(texts[source]) for source in texts.keys() & {row["source"] for row in findings}}
        outdated = [
            number
            for number, source, quote in findings
            if source in now and not (now[source] and _key(quote) in now[source])
        ]
        if outdated:
            write_in_parts(db, _deletion(outdated))
            scrub(db)


def forget_documents(paths: Collection[str], texts: Iterable[str]) -> None:
    """Delete the findings from these documents, and what runs read of them but never showed."""
    if not paths or not store_path().exists():
        return
    with closing(open_store()) as db:
        removed = Removed(texts, paths)
        findings = db.execute("SELECT id, source FROM memories WHERE kind = 'finding'").fetchall()
        write_in_parts(db, outdated := _deletion(row["id"] for row in findings if row["source"] in paths))
        if erase_from_runs(db, removed) or outdated:
            scrub(db)


def state(db: sqlite3.Connection, text: str) -> Memory:
    """Keep a preference in the user's own words."""
    text = " ".join(text.encode(errors="replace").decode().split())
    if not terms(text):
        raise UsageError('Say what you prefer, such as "I like databases, but no crypto news".')
    if len(text) > MAX_PREFERENCE_CHARS:
        too_long = f"A preference has at most {MAX_PREFERENCE_CHARS} characters, and this has {len(text):,}."
        raise with_remedy(UsageError(too_long), "add documents")
    return _put(db, "stated", _key(text), text)


def learn(
    db: sqlite3.Connection, subject: str, *, liked: bool, run_id: str, style: str = "", source: str = ""
) -> Memory:
    """Keep a rating of a run, or of its story with this source. A later rating of that one replaces it."""
    key = f"{run_id}\n{source}"
    return _put(db, "learned", key, subject, liked=liked, style=style, source=source, run_id=run_id)


def memories(db: sqlite3.Connection) -> list[Memory]:
    """Everything remembered, oldest first."""
    if WITHHELD.get():
        return []
    return [Memory(**row) for row in db.execute("SELECT * FROM memories ORDER BY made, id")]


def preferences(db: sqlite3.Connection) -> list[Memory]:
    """Stated and learned preferences, oldest first."""
    return [memory for memory in memories(db) if memory.kind != "finding"]


def rated_style(db: sqlite3.Connection) -> str | None:
    """The style of report with the best ratings, if more of them are good than bad."""
    votes: Counter[str] = Counter()
    for memory in preferences(db):
        if memory.style:
            votes[memory.style] += 1 if memory.liked else -1
    return next((style for style, net in votes.most_common() if net > 0), None)


def recall(
    db: sqlite3.Connection,
    question: str,
    limit: int = 5,
    listener: Listener = tell,
    sources: Container[str] | None = None,
) -> list[Memory]:
    """The findings that bear on a question, best first: all, or those from these sources."""
    findings = [m for m in memories(db) if m.kind == "finding" and (sources is None or m.source in sources)]
    passages = [
        Passage(source="", heading=m.question, text=m.text, position=n) for n, m in enumerate(findings)
    ]
    return [
        findings[hit.passage.position]
        for hit in rank(question, passages, limit, listener)
        if hit.similarity is None or hit.similarity >= RELATED
    ]


def mark_used(db: sqlite3.Connection, ids: Iterable[int]) -> None:
    """Note that a run used these, which keeps them from being collected."""
    if WITHHELD.get():
        return
    sql = "UPDATE memories SET used = ?, uses = uses + 1 WHERE id = ?"
    with transaction(db):
        db.executemany(sql, [(time.time(), number) for number in ids])


def forget(db: sqlite3.Connection, ids: Iterable[int]) -> list[Memory]:
    """Delete these memories, and runs' unshown copies of them. None goes if one does not exist."""
    known = {memory.id: memory for memory in memories(db)}
    chosen = list(dict.fromkeys(ids))
    if unknown := [number for number in chosen if number not in known]:
        raise with_remedy(UsageError(f"There is no memory {unknown[0]}."), "list", "memory")
    gone = [known[number] for number in chosen]
    erase_from_runs(db, Removed(text for memory in gone for text in (memory.text, memory.quote)))
    write_in_parts(db, _deletion(chosen))
    scrub(db)
    return gone


def forget_all(db: sqlite3.Connection) -> int:
    """Delete every memory, and the list of stories seen. Returns how many memories there were."""
    db.execute("DELETE FROM seen_stories")
    return len(forget(db, (memory.id for memory in memories(db))))


def seen(db: sqlite3.Connection) -> set[str]:
    """The stories that digests have shown."""
    return set() if WITHHELD.get() else {row[0] for row in db.execute("SELECT key FROM seen_stories")}


def mark_seen(db: sqlite3.Connection, keys: Iterable[str]) -> None:
    if WITHHELD.get():
        return
    rows = [(current_run(), key, time.time()) for key in keys]
    with transaction(db):
        db.executemany("INSERT OR REPLACE INTO seen_stories VALUES (?, ?, ?)", rows)


class Collected(BaseModel):
    """How many memories were dropped for each reason, and how many are left."""

    duplicate: int = 0
    stale: int = 0
    unused: int = 0
    over_cap: int = 0
    kept: int = 0


def collect(db: sqlite3.Connection, cap: int = MAX_MEMORIES) -> Collected:
    """Drop duplicate, stale and unused memories, then the least used beyond `cap`. Stated ones all stay."""
    if WITHHELD.get():
        return Collected()
    now, claims = time.time(), set()
    dropped: dict[str, list[int]] = {"duplicate": [], "stale": [], "unused": []}
    with transaction(db):
        for memory in sorted(memories(db), key=lambda memory: (-memory.used, -memory.id)):
            if memory.kind == "stated":
                continue
            is_finding = memory.kind == "finding"
            if now - memory.made > STALE_DAYS * DAY or (is_finding and _is_deleted(memory.source)):
                dropped["stale"].append(memory.id)
            elif is_finding and now - memory.used > UNUSED_DAYS * DAY:
                dropped["unused"].append(memory.id)
            elif is_finding and _key(memory.text) in claims:
                dropped["duplicate"].append(memory.id)
            elif is_finding:
                claims.add(_key(memory.text))
        write_in_parts(db, _deletion(number for numbers in dropped.values() for number in numbers))
        over_cap = _trim(db, cap)
        (kept,) = db.execute("SELECT count(*) FROM memories").fetchone()
    if over_cap or any(dropped.values()):
        scrub(db)
    return Collected(**{why: len(numbers) for why, numbers in dropped.items()}, over_cap=over_cap, kept=kept)


def _deletion(ids: Iterable[int]) -> list[Statement]:
    return [("DELETE FROM memories WHERE id = ?", (number,)) for number in ids]


def _is_deleted(source: str) -> bool:
    """Whether a file is gone from a folder that is still there, unlike one on an unplugged drive."""
    path = Path(source)
    try:
        return path.is_absolute() and not path.exists() and any(path.parent.iterdir())
    except OSError:
        return False


def _trim(db: sqlite3.Connection, cap: int) -> int:
    """Ratings cost the user effort, so findings go first. Each use counts as a week of youth."""
    sql = f"""DELETE FROM memories WHERE id IN (
                  SELECT id FROM memories WHERE kind != 'stated'
                  ORDER BY kind = 'learned' DESC, used + min(uses, 10) * {7 * DAY} DESC, id DESC
                  LIMIT -1 OFFSET ?)"""
    return db.execute(sql, (min(cap, 2**62),)).rowcount


def _key(text: str) -> str:
    """Without what cannot change the meaning. Signs stay: -5 is not 5."""
    return " ".join(text.casefold().split()).rstrip(".!?")


def _put(db: sqlite3.Connection, kind: Kind, key: str, text: str, **fields: str | bool) -> Memory:
    now = time.time()
    row = Memory.model_validate({"id": 0, "kind": kind, "text": text, "made": now, "used": now, **fields})
    if WITHHELD.get():
        return row
    values = {"key": key, **row.model_dump(exclude={"id"})}
    renewed = ", ".join(f"{name} = excluded.{name}" for name in values if name != "uses")
    with transaction(db):
        db.execute(
            f"""INSERT INTO memories ({", ".join(values)}) VALUES ({", ".join("?" * len(values))})
                ON CONFLICT (kind, key) DO UPDATE SET {renewed}""",
            list(values.values()),
        )
        return Memory(
            **db.execute("SELECT * FROM memories WHERE kind = ? AND key = ?", (kind, key)).fetchone()
        )
