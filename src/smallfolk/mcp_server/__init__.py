"""The workflows and a search of some documents, served to another assistant over MCP."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, redirect_stdout, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from pydantic import BaseModel, Field, ValidationError

from smallfolk.engine.pool import ModelPool
from smallfolk.errors import UsageError, WaitingError
from smallfolk.events import Event, Listener
from smallfolk.library import Library
from smallfolk.mcp_server.fence import Fence, is_withheld
from smallfolk.models.protocol import Model
from smallfolk.runs import Workflow, outputs, steering
from smallfolk.runs.export import render, result_of, summary
from smallfolk.runs.inputs import Text
from smallfolk.runs.journal import Journal
from smallfolk.runs.loading import describe
from smallfolk.terminal.remedies import advice
from smallfolk.text.fields import first_problem
from smallfolk.text.inert import say
from smallfolk.threads import in_thread, on_this_loop
from smallfolk.workflows.registry import find_workflow, sources

PROGRESS_SECONDS = 1.0
SHOWN = ("run_id", "status", "result", "usage", "error", "question")


class Search(BaseModel, extra="forbid"):
    """Find passages in the served documents. No language model is used."""

    query: Annotated[Text, Field(description="Words or a question.")]
    limit: Annotated[int, Field(ge=1, le=50, description="The most passages to return.")] = 5
    collection: Annotated[str | None, Field(description="A collection to search.")] = None


class RunResult(BaseModel, extra="forbid"):
    """Get the result of a run that was waiting for the user."""

    run_id: Annotated[str, Field(description="A run that you started, or last.")]


class Service:
    """The tools, apart from how they are reached."""

    def __init__(
        self,
        folders: Sequence[Path],
        model: str | Model | None,
        models: ModelPool,
        collections: Sequence[str] = (),
    ) -> None:
        self.fence, self._model, self._models = Fence(folders, collections), model, models
        self._workflows: dict[str, Workflow[..., Any]] = {}
        for name in sources():
            try:
                flow = find_workflow(name)
                _schema(flow)
            except UsageError as error:
                say(f"{name} is not served. {error}")
            else:
                self._workflows[name] = flow

    def server(self) -> Server[Any]:
        folders = ", ".join(map(str, self.fence.folders)) or "none"
        return Server(
            "smallfolk",
            version=version("smallfolk"),
            instructions=f"Agents on the user's own device. They may read these folders: {folders}.",
            on_list_tools=self._list,
            on_call_tool=self._call,
        )

    async def _list(self, _context: Any, _params: Any) -> types.ListToolsResult:
        # A caller can approve nothing, so a built-in workflow only reads. Others may do anything.
        reads = types.ToolAnnotations(read_only_hint=True, destructive_hint=False)
        reads_here = reads.model_copy(update={"open_world_hint": False})
        tools = [
            self._tool(name, flow.description, _schema(flow), reads if flow.built_in else None)
            for name, flow in self._workflows.items()
        ]
        for name, form in (("library_search", Search), ("run_result", RunResult)):
            tools.append(self._tool(name, str(form.__doc__), form.model_json_schema(), reads_here))
        return types.ListToolsResult(tools=tools)

    def _tool(
        self, name: str, about: str, schema: dict[str, Any], hints: types.ToolAnnotations | None
    ) -> types.Tool:
        flow, fields = self._workflows.get(name), schema["properties"]
        for parameter in fields.keys() & (flow.parameters_of("collection") if flow else ["collection"]):
            about_it = fields.pop(parameter).get("description", "")
            if served := list(self.fence.collections):
                fields[parameter] = {"type": "string", "enum": served, "description": about_it}
        return types.Tool(name=name, description=about, input_schema=schema, annotations=hints)

    async def _call(self, context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        name, given = params.name, params.arguments or {}
        try:
            async with _reporting(context) as listener:
                if name == "library_search":
                    return await in_thread(self._search, Search.model_validate(given), listener)
                if name == "run_result":
                    return self._outcome(self.fence.own_run(RunResult.model_validate(given).run_id))
                if name not in self._workflows:
                    raise UsageError(f'There is no tool "{name}".')
                return await self._run(name, given, listener)
        except ValidationError as error:
            return _result(f"{first_problem(error.errors())}.", failed=True)
        except Exception as error:
            return _result("\n".join([describe(error), *advice(error)]), failed=True)

    async def _run(self, name: str, given: Mapping[str, Any], listener: Listener) -> types.CallToolResult:
        flow = self._workflows[name]
        arguments = await in_thread(self.fence.arguments, name, flow, given)
        # With no answerer, a question stops the run as waiting: neither we nor the caller can approve.
        with self.fence.around_a_run(), suppress(WaitingError):
            ready = await steering.start(flow, arguments, self._models, model=self._model, download=listener)
            self.fence.runs[ready.id] = name
            await ready.finish(self._models, listener)
        return self._outcome(ready.id)

    def _outcome(self, run_id: str) -> types.CallToolResult:
        with Journal() as journal:
            run = journal.find(run_id)
            facts = {key: value for key, value in summary(journal, run).items() if key in SHOWN}
            notes = [f"Note: {event.text}" for event in journal.events(run.id) if event.kind == "notice"]
        if run.status == "done":
            text = render(result_of(run, self._workflows[self.fence.runs[run.id]]), "markdown")
            outputs.as_own(text.encode(errors="replace"))  # The caller may save it among the documents.
            return _result("\n\n".join([text, *notes]), facts)
        if run.status == "waiting" and run.question:
            text = (
                f"Run {run.id} is waiting for the user, who can answer in a terminal with "
                f"`smallfolk runs resume {run.id}`. After that, call run_result."
            )
            return _result("\n\n".join(filter(None, (text, run.question.code, run.question.text))), facts)
        return _result(f"Run {run.id} is {run.status}. {run.error or ''}".strip(), facts, failed=True)

    def _search(self, search: Search, listener: Listener) -> types.CallToolResult:
        collection = self.fence.collection(search.collection)
        if not (collection or self.fence.folders):
            raise UsageError("This server may read no folders. The user can give some to `smallfolk mcp`.")
        with Library.of([] if collection else self.fence.documents(), listener, collection) as library:
            unread = library.update().unread
            passages = [hit.passage for hit in library.search(search.query, search.limit)]
        found = [f"{passage.source} {passage.place}\n{passage.text}" for passage in passages]
        notes = [f"Not read: {each.source}: {each.reason}" for each in unread[:20]]
        facts = {"passages": [passage.model_dump() for passage in passages], "unread": len(unread)}
        return _result("\n\n".join([*(found or ["Nothing was found."]), *notes]), facts)


async def serve(folders: Sequence[Path], model: str | None, collections: Sequence[str] = ()) -> None:
    """Serve on standard input and output, until the client goes."""
    async with ModelPool() as models:
        with redirect_stdout(sys.stderr):
            server = Service(folders, model, models, collections).server()
        async with stdio_server() as (reading, writing):
            with redirect_stdout(sys.stderr):
                await server.run(reading, writing, server.create_initialization_options())


def _schema(flow: Workflow[..., Any]) -> dict[str, Any]:
    schema = flow.inputs.model_json_schema()
    offered = {name: field for name, field in schema["properties"].items() if not is_withheld(flow, name)}
    for name in flow.parameters_of("documents"):
        if name in offered and flow.declared(name).implicit:
            offered[name]["description"] = (
                "Files or folders within the served folders. Default: all of those."
            )
    required = [name for name in schema.get("required", ()) if name in offered]
    return {**schema, "properties": offered, "required": required}


def _result(text: str, facts: dict[str, Any] | None = None, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text)], structured_content=facts, is_error=failed
    )


@asynccontextmanager
async def _reporting(context: Any) -> AsyncIterator[Listener]:
    """A listener that sends progress. It tells who is at work, and never what they read or write."""
    messages: asyncio.Queue[str | None] = asyncio.Queue()
    last = 0.0

    def listen(event: Event) -> None:
        nonlocal last
        if event.kind in ("token", "progress") and time.monotonic() - last < PROGRESS_SECONDS:
            return
        last = time.monotonic()
        doing = {"started": "Started", "token": "writing", "speaking": "reading", "progress": event.text}
        messages.put_nowait(f"{event.agent}: " * bool(event.agent) + doing.get(event.kind, event.kind))

    async def send() -> None:
        sent = 0
        while (message := await messages.get()) is not None:
            await context.session.report_progress(sent := sent + 1, None, message)

    sending = asyncio.create_task(send())
    try:
        yield on_this_loop(listen)
        messages.put_nowait(None)
        await asyncio.wait([sending])
    finally:
        sending.cancel()
