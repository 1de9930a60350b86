"""The files that a workflow opens, whatever its arguments name: agents, prompts, tables."""

import os
import site
from collections.abc import Collection, Iterable, Set
from contextlib import AbstractContextManager
from pathlib import Path

from smallfolk import settings
from smallfolk.library.folders import within
from smallfolk.runs import file_use
from smallfolk.runs.notes import Notes
from smallfolk.runs.scope import digest
from smallfolk.threads import on_this_loop

MOST_HASHED_BYTES = 1_000_000
_NOTE = "file_used"


class UsedFiles:
    def __init__(self, stamped: Set[str], output: Path | None) -> None:
        """Changes under the `stamped` paths are noticed in another way."""
        ours = (settings.home(), settings.setting("models_dir"), Path(__file__).parents[1], output)
        pythons = (*site.getsitepackages(), site.getusersitepackages(), Path(os.__file__).parent)
        others = (*stamped, *ours, *pythons, "/proc", "/sys", "/dev", "/etc")
        self._passed_over = {os.path.realpath(str(place)) for place in others if place}

    def while_loading(self, rows: Path, code: Collection[str]) -> dict[str, str]:
        """The stamps of what was read as the workflow's file was loaded, and its rows were checked."""
        apart = {os.path.realpath(path) for path in (str(rows), *code)}
        read = (path for path in file_use.read_so_far() if os.path.realpath(path) not in apart)
        return {path: self._stamp(path) for path in read if self._counts(path)}

    def noted_with(self, run_id: str, notes: Notes) -> AbstractContextManager[None]:
        """Each use is stored at once, so that it outlives a kill, and with the run, to be deleted with it."""
        seen: set[tuple[str, bool]] = set()

        @on_this_loop
        def store(facts: dict[str, str | None]) -> None:
            notes.add(run_id, _NOTE, **facts)

        def note(path: str, is_written: bool) -> None:
            if (path, is_written) not in seen and self._counts(path):
                store({"path": path, "stamp": None if is_written else self._stamp(path)})
            seen.add((path, is_written))

        return file_use.watched_by(note)

    def changed(self, notes: Notes, run_ids: Iterable[str]) -> str | None:
        """A file that these runs read, and that is now different. What they wrote does not count."""
        uses = {(note["path"], note["stamp"]) for note in notes.of(run_ids, _NOTE)}
        written = {path for path, stamp in uses if stamp is None}
        written_in = {str(Path(path).parent) for path in written}
        read = sorted(use for use in uses if not (use[0] in written_in or within(use[0], written)))
        return next((path for path, stamp in read if stamp != self._stamp(path)), None)

    def _counts(self, path: str) -> bool:
        return "__pycache__" not in path and not within(os.path.realpath(path), self._passed_over)

    def _stamp(self, path: str) -> str:
        """A small file goes by its content, so saving it again is no change. A folder goes by its names."""
        place = Path(path)
        try:
            with file_use.watched_by(None):
                if place.is_dir():
                    entries = (entry for entry in place.iterdir() if not entry.name.startswith("."))
                    return digest(sorted(ascii(entry.name) for entry in entries if self._counts(str(entry))))
                if not place.is_file():
                    return ""
                status = place.stat()
                is_small = status.st_size <= MOST_HASHED_BYTES
                return digest(place.read_bytes() if is_small else (status.st_size, status.st_mtime_ns))
        except (OSError, ValueError):
            return "unreadable"
