"""Past runs: reading them a page at a time, searching and deleting them."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

from smallfolk.errors import UsageError
from smallfolk.runs.definition import Workflow
from smallfolk.runs.erasing import Removed, WorkingNotes, erase_from_runs
from smallfolk.runs.journal import Journal, StoredRun
from smallfolk.runs.loading import load_workflow
from smallfolk.store import Statement, scrub, write_in_parts
from smallfolk.text.compare import unaccented
from smallfolk.text.phrases import one_line

_HOLDS = """SELECT 1 FROM runs WHERE id = ?1 AND (
    instr(id || ' ' || workflow || ' ' || lower(model), ?2)
    OR ?2 IN (status, iif(status = 'interrupted', 'stopped', status))
    OR EXISTS (SELECT 1 FROM json_tree(arguments) WHERE type = 'text' AND holds(CAST(atom AS BLOB), ?2))
    OR EXISTS (SELECT 1 FROM events WHERE run = runs.id AND holds(CAST(text AS BLOB), ?2))
    OR EXISTS (SELECT 1 FROM json_tree(result) WHERE type = 'text' AND holds(CAST(atom AS BLOB), ?2))
)"""
_PHRASE_OR_WORD = re.compile(r'"([^"]*)"|([^\s"]+)')
_PLAINER = str.maketrans(dict(zip("ðħŧ’‘“”„«»", "dht''" + '"' * 5, strict=True)) | {"þ": "th"})


class History(Journal):
    def search(self, text: str, before: str | None = None) -> Iterator[tuple[StoredRun, list[str]]]:
        """Each run older than `before`, newest first, with the words that were not asked, said or concluded.

        Words in quotation marks must stand together. A word may also be the run's status.
        """
        self._db.create_function("holds", 2, _holds, deterministic=True)
        found = _PHRASE_OR_WORD.findall(_plain(text))
        words = list(filter(None, dict.fromkeys(phrase.strip() or word for phrase, word in found)))
        edge = (self.find(before).started, before) if before else (float("inf"), "")
        older = "SELECT * FROM runs WHERE (started, id) < (?, ?) ORDER BY started DESC, id DESC"
        for row in self._db.execute(older, edge):
            yield self._run(row), [word for word in words if not self._rows(_HOLDS, row["id"], word)]

    def page(self, run_id: str, after: int, limit: int) -> list[dict[str, Any]]:
        """Events as JSON objects, each with the number of its step, which is what `fork` takes."""
        rows = self._rows(
            "SELECT events.number, events.kind, agent, text, data, path, steps.number AS step"
            " FROM events LEFT JOIN steps USING (run, path)"
            " WHERE run = ? AND events.number > ? ORDER BY events.number LIMIT ?",
            *(run_id, after, limit),
        )
        return [{**row, "data": self._json(row["data"])} for row in rows]

    def arguments_named(self, parameter: str, source: str) -> list[tuple[str, Any]]:
        """Each run of a workflow, oldest first: its id, and what it was given for one parameter."""
        sql = "SELECT id, json_extract(arguments, ?) FROM runs WHERE source = ? ORDER BY started, id"
        return [(run_id, value) for run_id, value in self._rows(sql, f"$.{parameter}", source)]

    def title(self, run_id: str) -> str | None:
        """The title that a run has given itself, if any."""
        rows = self._rows("SELECT text FROM events WHERE run = ? AND kind = 'title' LIMIT 1", run_id)
        return str(rows[0][0]) if rows else None

    def answers_given(self, run_id: str) -> int:
        (row,) = self._rows("SELECT count(*) FROM steps WHERE run = ? AND kind = 'answer'", run_id)
        return int(row[0])

    def mentions(self, text: str, among: Collection[str] | None = None) -> bool:
        """Whether this ASCII text stands in the arguments, steps or result of any run, or of one of these."""
        chosen = "" if among is None else "id IN (SELECT value FROM json_each(?2)) AND"
        sql = f"""SELECT 1 FROM runs WHERE {chosen} (instr(arguments, ?1) OR instr(runs.result, ?1)
                  OR EXISTS (SELECT 1 FROM steps WHERE run = runs.id AND instr(steps.result, ?1))) LIMIT 1"""
        values = [] if among is None else [json.dumps(list(among))]
        return bool(self._rows(sql, json.dumps(text)[1:-1], *values))

    def followed(self, run_ids: Collection[str]) -> list[StoredRun]:
        """Those of these runs that another run of the same workflow has among its arguments."""
        sql = """WITH chosen AS (SELECT value FROM json_each(?))
                 SELECT * FROM runs WHERE id IN chosen AND (source, id) IN (
                     SELECT source, atom FROM runs AS later, json_each(later.arguments)
                     WHERE later.id NOT IN chosen)"""
        return [self._run(row) for row in self._rows(sql, json.dumps(list(run_ids)))]

    def delete(self, run_ids: Collection[str], later_turns: Sequence[StoredRun]) -> None:
        """Delete runs, and store the turns after them anew. Nothing changes if one of all these is running.

        Findings, ratings and seen stories go with their runs, by the schema's triggers.
        """
        memories = "SELECT iif(kind = 'finding', question, text) FROM memories WHERE kind != 'stated'"
        before = {text for (text,) in self._rows(memories)}
        for run_id in (*run_ids, *(turn.id for turn in later_turns)):
            with self.own(run_id):  # One at a time, since a process may open only so many files.
                pass
        statements: list[Statement] = []
        if later_turns:
            sql = "UPDATE runs SET arguments = ?, result = ? WHERE id = ?"
            turns = [(json.dumps(turn.arguments), json.dumps(turn.result), turn.id) for turn in later_turns]
            write_in_parts(self._db, [(sql, turn) for turn in turns])
            said = Removed(text for run_id in run_ids for text in WorkingNotes(self._db, run_id).shown)
            statements += [
                each for turn in later_turns for each in WorkingNotes(self._db, turn.id).erasure(said)
            ]
        for run_id in run_ids:
            for table in ("steps", "events"):  # Row by row, so that a full disk can take it in parts.
                rows = self._rows(f"SELECT run, number FROM {table} WHERE run = ?", run_id)
                sql = f"DELETE FROM {table} WHERE run = ? AND number = ?"
                statements += [(sql, tuple(row)) for row in rows]
            statements.append(("DELETE FROM runs WHERE id = ?", (run_id,)))
        write_in_parts(self._db, statements)
        erase_from_runs(self._db, Removed(before - {text for (text,) in self._rows(memories)}))

    def scrub(self) -> None:
        scrub(self._db)


def any_workflow(run: StoredRun) -> Workflow[..., Any] | None:
    """A run's workflow, if it is still there. This may import a user's file."""
    with suppress(UsageError):
        return load_workflow(run.source)
    return None


def built_in_workflow(run: StoredRun) -> Workflow[..., Any] | None:
    """A run's workflow, if it is built in and still there. Looking at a run never runs a user's file."""
    return any_workflow(run) if run.source.startswith("smallfolk.workflows.") else None


def _holds(text: bytes, word: str) -> bool:
    return word in _plain(text.decode(errors="replace"))


def _plain(text: str) -> str:
    """On one line, without letter case and accents, and with plain quotation marks."""
    text = one_line(text)
    return text.lower() if text.isascii() else unaccented(text).translate(_PLAINER)
