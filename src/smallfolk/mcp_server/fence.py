"""What a caller may ask for: the served documents, runs of its own, and none of the user's say."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path, PurePath
from typing import Any

from pydantic import BaseModel

from smallfolk import settings
from smallfolk.agents import consent
from smallfolk.errors import UsageError
from smallfolk.library import Library, memory
from smallfolk.library.folders import no_documents, survey
from smallfolk.runs import Workflow
from smallfolk.runs.inputs import Input
from smallfolk.runs.past import load_run
from smallfolk.text.files import entries_under
from smallfolk.tools.web import Fetcher, guard

# A model's name can be a file, or the address of a server that would be sent the documents.
_THE_USERS = re.compile(r"approv|private_host|mcp|allow_|searxng|(?:^|_)models?(?:$|_)")
_NAMES_A_RUN = re.compile(r"follow_up|resume|run|run_id|\w+_run")


def is_withheld(workflow: Workflow[..., Any], parameter: str) -> bool:
    """Whether only the user may set this parameter: by its declaration, or to judge by its name."""
    declared = workflow.declared(parameter) if parameter in workflow.parameters else Input()
    return declared.terminal_only or declared.kind == "model" or bool(_THE_USERS.search(parameter))


class Fence:
    def __init__(self, folders: Sequence[Path], collections: Sequence[str] = ()) -> None:
        for folder in folders:
            if not folder.expanduser().is_dir():
                raise UsageError(f"There is no folder {folder}.")
        self.folders = [folder.expanduser().resolve() for folder in folders]
        self.collections: dict[str, int] = {}
        """By number, since a name may pass to another collection while the server runs."""
        for name in collections:
            with Library(collection=name) as library:
                self.collections[library.name] = library.number
        self.runs: dict[str, str] = {}
        """The workflow of each run that the caller started, oldest first."""

    @contextmanager
    def around_a_run(self) -> Iterator[None]:
        """Inside, memory is empty, no agent file is trusted, and only the user's search engine is private."""
        searxng = settings.setting("searxng")
        hosts = frozenset([guard.parse(Fetcher.address(searxng)).host] if searxng else [])
        withheld, trusted = memory.WITHHELD.set(True), guard.TRUSTED.set(hosts)
        served = consent.SERVED.set(self.folders)
        try:
            yield
        finally:
            consent.SERVED.reset(served)
            memory.WITHHELD.reset(withheld)
            guard.TRUSTED.reset(trusted)

    def arguments(self, name: str, workflow: Workflow[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments to run with, or a UsageError."""
        if withheld := next((each for each in given if is_withheld(workflow, each)), None):
            raise UsageError(f"Only the user can set {withheld}, at their own terminal.")
        workflow.check(given)
        parsed = workflow.inputs.model_validate(dict(given))
        built_in = workflow.built_in
        values: dict[str, Any] = {}
        collection = self._collection_of(name, workflow, given)
        for parameter in workflow.parameters:
            value = getattr(parsed, f"p_{parameter}")
            declared = workflow.declared(parameter)
            if is_withheld(workflow, parameter):
                value = False if value is True else value
            elif declared.kind == "collection":
                value = collection
            elif declared.kind == "documents" and declared.implicit and not value:
                value = value if collection else self.documents()
            elif declared.kind == "documents" and built_in:
                value = self.documents(value) if value else value
            elif declared.implicit and not value:
                value = self._implicit(declared, built_in)
            elif isinstance(value, str) and (declared.kind == "run" or _NAMES_A_RUN.fullmatch(parameter)):
                value = self.own_run(value, name)
            elif parameter in given or not built_in:
                value = self._confined(value, built_in)
            values[parameter] = value
        return values

    def collection(self, name: str | None) -> str | None:
        """What a served collection is called now. With no name, the first is meant if no folder is served."""
        if not (name := name or (None if self.folders else next(iter(self.collections), None))):
            return None
        if name not in self.collections:
            served = ", ".join(self.collections) or "none; the user can give some to `smallfolk mcp`"
            raise UsageError(f'"{name}" is not among the collections that this server may read: {served}.')
        with Library(collection=self.collections[name]) as library:
            return library.name

    def _collection_of(self, name: str, workflow: Workflow[..., Any], given: Mapping[str, Any]) -> str | None:
        """The collection that a run reads. A follow-up that names none stays in that of its thread."""
        for parameter in workflow.parameters_of("collection"):
            for earlier in filter(None, map(given.get, workflow.parameters_of("run"))):
                if not given.get(parameter):
                    return load_run(self.own_run(earlier, name)).arguments.get(parameter)
            return self.collection(given.get(parameter))
        return None

    def documents(self, paths: Sequence[Path] = ()) -> list[Path]:
        """What to index for these paths, or for all the folders. Never none, which would mean the library."""
        found = []
        for path in [self.inside(path) for path in paths] or self.folders:
            files = [Path(file) for file in survey([str(path)]).stamps]
            allowed = [file for file in files if self._holds(file.resolve())]
            found += [path] if len(allowed) == len(files) else allowed
        return found or [no_documents()]

    def own_run(self, run: str, workflow: str | None = None) -> str:
        own = [run_id for run_id, name in self.runs.items() if workflow in (None, name)]
        if own and run.strip().lower() == "last":
            return own[-1]
        if run.strip() not in own:
            raise UsageError(f'"{run}" is no run that you started since this server did.')
        return run.strip()

    def inside(self, path: PurePath) -> Path:
        """The real place of a path. A relative one is looked for in each folder."""
        try:
            places = [(folder / Path(path).expanduser()).resolve() for folder in self.folders]
        except (OSError, RuntimeError, ValueError):
            places = []
        # The refusal is the same whether or not the file exists, which is not the caller's to learn.
        if not (places := list(filter(self._holds, places))):
            served = ", ".join(map(str, self.folders)) or "none; the user can give some to `smallfolk mcp`"
            raise UsageError(f"{path} is outside the folders that this server may read: {served}.")
        return next(filter(os.path.exists, places), places[0])

    def _holds(self, real: Path) -> bool:
        """smallfolk's own data stays closed, even where it lies in a served folder."""
        home = settings.home().resolve()
        return any(
            real.is_relative_to(folder) and (folder.is_relative_to(home) or not real.is_relative_to(home))
            for folder in self.folders
        )

    def _implicit(self, declared: Input, built_in: bool) -> object:
        """What a workflow would take from this machine, if the caller may read it. Else its fallback."""
        found = declared.implicit() if declared.implicit else None
        if isinstance(found, Path) and self._holds(found.resolve()):
            return self._confined(found, built_in)
        return declared.fallback

    def _confined(self, value: Any, built_in: bool) -> Any:
        """The value with each path in it, however deep, replaced by its real place."""
        if isinstance(value, PurePath):
            self._refuse_ways_out(real := self.inside(value), built_in)
            return real
        if isinstance(value, BaseModel):
            return value.model_copy(update=self._confined(dict(value), built_in))
        if is_dataclass(value) and not isinstance(value, type):
            return {
                field.name: self._confined(getattr(value, field.name), built_in) for field in fields(value)
            }
        if isinstance(value, Mapping):
            return {self._confined(k, built_in): self._confined(v, built_in) for k, v in value.items()}
        if isinstance(value, list | tuple | set | frozenset):
            return [self._confined(item, built_in) for item in value]
        return value

    def _refuse_ways_out(self, folder: Path, built_in: bool) -> None:
        """A workflow that is given a folder may follow any link in it. Ours pass over hidden entries."""
        for entry in entries_under(folder, skip_hidden=built_in):
            if not self._holds(Path(os.path.realpath(entry))):
                raise UsageError(f"{entry} leads outside the folders that this server may read.")
