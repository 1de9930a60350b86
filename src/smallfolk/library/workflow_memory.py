"""Long-term memory as a workflow uses it."""

from collections.abc import Container, Iterable
from contextlib import closing

from smallfolk.events import Listener
from smallfolk.library import memory
from smallfolk.library.memory import Memory
from smallfolk.runs import on_commit, tell
from smallfolk.store import open_store


class MemoryStore:
    """Use it inside a step. What it writes is stored with that step, and deleted with the run."""

    def preferences(self) -> list[Memory]:
        """What the user has stated and rated, oldest first."""
        with closing(open_store()) as db:
            return memory.preferences(db)

    def rated_style(self) -> str | None:
        """The style of report that the user has rated best, if any."""
        with closing(open_store()) as db:
            return memory.rated_style(db)

    def recall(
        self,
        question: str,
        limit: int = 5,
        listener: Listener = tell,
        sources: Container[str] | None = None,
    ) -> list[Memory]:
        """The findings of earlier runs that bear on a question, best first: all, or those from `sources`."""
        with closing(open_store()) as db:
            return memory.recall(db, question, limit, listener, sources)

    def remember(self, text: str, *, quote: str, source: str, question: str = "") -> None:
        """Keep a finding for later runs."""
        on_commit(lambda db: memory.remember(db, text, quote=quote, source=source, question=question))

    def mark_used(self, ids: Iterable[int]) -> None:
        """Note that the run used these memories, which keeps them from being collected."""
        used = list(ids)
        on_commit(lambda db: memory.mark_used(db, used))

    def seen(self) -> set[str]:
        """The keys of the stories that earlier runs have shown."""
        with closing(open_store()) as db:
            return memory.seen(db)

    def mark_seen(self, keys: Iterable[str]) -> None:
        shown = list(keys)
        on_commit(lambda db: memory.mark_seen(db, shown))
