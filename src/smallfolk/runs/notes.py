"""Facts about a run that belong to no step. They are deleted with the run, and a fork has none of them."""

import json
from collections.abc import Iterable
from typing import Any

from smallfolk.events import Event
from smallfolk.runs.journal import Journal


class Notes(Journal):
    def add(self, run_id: str, kind: str, **facts: object) -> None:
        with self.together():
            self._add_event(run_id, Event(kind, data=facts))

    def of(self, run_ids: Iterable[str], kind: str) -> list[dict[str, Any]]:
        """Each run's are oldest first."""
        sql = """SELECT data FROM events WHERE run IN (SELECT value FROM json_each(?))
                 AND kind = ? AND path = '' ORDER BY run, number"""
        return [self._json(data) for (data,) in self._rows(sql, json.dumps(list(run_ids)), kind)]
