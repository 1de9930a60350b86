"""The workflows that the page may run. They are fixed when the server starts: no request loads code."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import HTTPException

from smallfolk.errors import ArgumentError, UsageError
from smallfolk.library import library_paths
from smallfolk.library.side_indexes import WHOLE_LIBRARY
from smallfolk.runs import Workflow, export
from smallfolk.runs.history import History
from smallfolk.runs.journal import StoredRun
from smallfolk.runs.threads import threads
from smallfolk.settings import default_model, folder
from smallfolk.workflows.registry import find_workflow, sources


class ServedWorkflows:
    def __init__(self, own: Sequence[str] = (), model: str | None = None) -> None:
        self.model = model or default_model()
        self.problems: list[str] = []
        self._workflows: dict[str, Workflow[..., Any]] = {}
        self._forms: dict[str, dict[str, Any]] = {}
        for name in sources():
            try:
                self._add(name, find_workflow(name))
            except UsageError as error:
                self.problems.append(f"{name} is not offered. {error}")
        for flow in map(find_workflow, own):
            if self._workflows.get(flow.name, flow).source != flow.source:
                raise UsageError(f'Two workflows are named "{flow.name}". Rename the one in {flow.source}.')
            self._add(flow.name, flow)

    def _add(self, name: str, flow: Workflow[..., Any]) -> None:
        self._forms[name], self._workflows[name] = _form(flow), flow
        for sequel in flow.sequels.values():
            self._add(sequel.name, sequel)

    def describe(self) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "description": flow.description,
                "parameters": self._forms[name],
                "sequel": flow.follows is not None,
                "follows": flow.follows and flow.follows.name,
                "rated": flow.rated is not None,
            }
            for name, flow in self._workflows.items()
        ]

    def find(self, name: str, arguments: Mapping[str, Any]) -> Workflow[..., Any]:
        """The workflow of that name, if the page may give it these arguments."""
        if name not in self._workflows:
            raise HTTPException(404, f"There is no such workflow. Choose from: {', '.join(self._workflows)}.")
        flow = self._workflows[name]
        for parameter in flow.parameters:
            if flow.declared(parameter).terminal_only and arguments.get(parameter):
                raise ArgumentError(parameter, "can be given only in a terminal")
        return flow

    def name_of(self, run: StoredRun) -> str | None:
        """The name under which a run's workflow is offered, if it is."""
        return next((name for name, flow in self._workflows.items() if flow.source == run.source), None)

    def of(self, run: StoredRun) -> Workflow[..., Any] | None:
        return self._workflows.get(self.name_of(run) or "")

    def threads(self, history: History) -> dict[str, list[str]]:
        return threads(history, self._workflows.values())

    def result(self, run: StoredRun) -> object:
        return export.result_of(run, self.of(run))


def _form(flow: Workflow[..., Any]) -> dict[str, Any]:
    schema = flow.inputs.model_json_schema()
    fields = schema["properties"].items()
    schema["properties"] = {name: field for name, field in fields if not flow.declared(name).terminal_only}
    for name, field in schema["properties"].items():
        if flow.declared(name).implicit is library_paths:
            field["x-library"] = str(folder(*WHOLE_LIBRARY))
    return schema
