"""The workflows that the page may run. They are fixed when the server starts: no request loads code."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import HTTPException

from smallfolk.errors import UsageError
from smallfolk.runs import Workflow
from smallfolk.runs.definition import ArgumentError
from smallfolk.runs.journal import StoredRun
from smallfolk.settings import default_model
from smallfolk.workflows.city import continue_city, fork_city, interview
from smallfolk.workflows.registry import find_workflow, sources

# These go on from a run, so the page offers them there, and not on its first screen.
_SEQUELS: list[Workflow[..., Any]] = [continue_city, fork_city, interview]
# An MCP file names programs to start, and a request can upload a file.
_TERMINAL_ONLY = ("mcp_config", "allow_tool")


class Offer:
    def __init__(self, own: Sequence[str] = (), model: str | None = None) -> None:
        self.model = model or default_model()
        self.problems: list[str] = []
        self._workflows = {flow.name: flow for flow in _SEQUELS}
        self._forms = {flow.name: _form(flow) for flow in _SEQUELS}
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

    def describe(self) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "description": flow.description,
                "parameters": self._forms[name],
                "sequel": flow in _SEQUELS,
            }
            for name, flow in self._workflows.items()
        ]

    def checked(self, name: str, arguments: Mapping[str, Any]) -> tuple[Workflow[..., Any], dict[str, Any]]:
        """The workflow of that name, and the arguments as they are stored."""
        if name not in self._workflows:
            raise HTTPException(404, f"There is no such workflow. Choose from: {', '.join(self._workflows)}.")
        for parameter in _TERMINAL_ONLY:
            if arguments.get(parameter):
                raise ArgumentError(parameter, "can start programs, so it is given only in a terminal")
        return self._workflows[name], self._workflows[name].storable(arguments)

    def of(self, run: StoredRun) -> Workflow[..., Any] | None:
        return next((flow for flow in self._workflows.values() if flow.source == run.source), None)

    def result(self, run: StoredRun) -> object:
        """A run's result as its own type, if its workflow is here and still reads it. Else as JSON values."""
        try:
            flow = self.of(run)
            return flow.result.validate_json(json.dumps(run.result)) if flow else run.result
        except ValueError:
            return run.result


def _form(flow: Workflow[..., Any]) -> dict[str, Any]:
    schema = flow.inputs.model_json_schema()
    schema["properties"] = {k: v for k, v in schema["properties"].items() if k not in _TERMINAL_ONLY}
    return schema
