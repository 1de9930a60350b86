"""Starting, watching and steering runs."""

from collections.abc import Mapping
from itertools import islice
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, HTTPException, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field, StringConstraints

from smallfolk.errors import UsageError
from smallfolk.events import Answer
from smallfolk.library import ratings
from smallfolk.library.deleting import delete_runs
from smallfolk.runs import Workflow, export, outputs, steering
from smallfolk.runs.history import History
from smallfolk.runs.journal import StoredRun
from smallfolk.threads import in_thread
from smallfolk.web.active_runs import ActiveRuns
from smallfolk.web.api.shared import Active, Json, Served, TheRun, Words
from smallfolk.web.document import document
from smallfolk.web.served_workflows import ServedWorkflows
from smallfolk.web.watching import question_id, standing, stream

router = APIRouter(prefix="/runs", tags=["runs"])
ModelName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
_LARGEST = 10**18


class Start(BaseModel, extra="forbid"):
    workflow: str
    arguments: dict[str, Any] = {}
    model: ModelName | None = None
    rng_seed: Annotated[int, Field(gt=-_LARGEST, lt=_LARGEST)] | None = None


class Resume(BaseModel, extra="forbid"):
    model: ModelName | None = None


class Fork(Resume):
    at: Annotated[int, Field(description="The `step` of an event.")]
    reply: Annotated[Words | None, Field(description="Text in place of that step's reply.")] = None
    redo: bool = False


class Given(BaseModel, extra="forbid"):
    question: Annotated[str, Field(description="The `id` of the run's question.")]
    text: Words = ""
    choice: Words = ""
    closed: Annotated[bool, Field(description="The person leaves the talk.")] = False


class Started(BaseModel):
    run_id: str


@router.get("")
def list_runs(
    active: Active,
    served: Served,
    q: Annotated[str, Query(max_length=200, description="Words that were asked, said or concluded.")] = "",
    before: Annotated[str | None, Query(description="The last run of the page before.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    partial: Annotated[bool, Query(description="Also the runs that lack some words, in `lacking`.")] = False,
) -> Json:
    """Runs, newest first, without their results."""
    with History() as history:
        found = ((run, lacking) for run, lacking in history.search(q, before) if partial or not lacking)
        runs, known = list(islice(found, limit)), served.threads(history)
        listed = [_summary(active, history, run, known) | {"lacking": lacking} for run, lacking in runs]
    return Json([{key: value for key, value in run.items() if key != "result"} for run in listed])


@router.post("", status_code=201)
async def start_run(start: Start, active: Active, served: Served) -> Started:
    """Start a run. It is stored before its model is fetched, so the download shows in its events."""
    workflow = served.find(start.workflow, start.arguments)
    ready = await steering.start(
        workflow, start.arguments, active.models, model=start.model, default=served.model, seed=start.rng_seed
    )
    active.work_on(ready)
    return Started(run_id=ready.id)


@router.get("/{run_id}")
def show_run(run: TheRun, active: Active, served: Served) -> Json:
    """What `--json` prints, with the result as a `document` to show, and what can be done with it."""
    with History() as history:
        summary, workflow = _summary(active, history, run, served.threads(history)), served.of(run)
        earlier = [run.arguments.get(name) for name in workflow.parameters_of("run")] if workflow else []
        deleted = [run_id for run_id in (run.forked_from, *earlier) if run_id and not history.get(run_id)]
    result, shown = served.result(run), None
    citations = getattr(result, "citations", ())
    write = getattr(result, "to_ending", None) or getattr(result, "to_markdown", None)
    if citations or (write and run.status == "done"):
        markdown = write() if write and not citations else export.render(result, "markdown")
        shown = document(export.without_upload_folders(str(markdown)), citations)
    more = {
        "document": shown,
        "citations": export.as_json(citations) if isinstance(citations, Mapping) else {},
        "doubtful": bool(getattr(result, "doubtful", False)),
        "rateable": ratings.rateable(run, workflow),
        "formats": export.forms(result),
        "source": run.source,
        "offered": bool(workflow),
        "form": served.name_of(run),
        "deleted": deleted,
    }
    return Json(summary | more)


@router.get("/{run_id}/events", response_class=StreamingResponse)
async def watch_run(
    run: TheRun,
    active: Active,
    after: Annotated[int, Query(ge=0, lt=_LARGEST, description="The number of the last event seen.")] = 0,
    last_event_id: Annotated[int, Header(ge=0, lt=_LARGEST)] = 0,
) -> Response:
    """Server-sent events: each stored event, `state` for all that passes, and `end` when the run rests."""
    return StreamingResponse(
        stream(active, run.id, max(after, last_event_id)), media_type="text/event-stream"
    )


@router.post("/{run_id}/stop", status_code=204)
async def stop_run(run: TheRun, active: Active) -> None:
    """Stop a run, so that it can be resumed."""
    _refuse_if_elsewhere(run, active)
    await active.stop(run.id)


@router.post("/{run_id}/resume", status_code=204)
async def resume_run(run: TheRun, active: Active, served: Served, resume: Resume | None = None) -> None:
    """Go on with a run. No finished call is repeated."""
    _refuse_if_elsewhere(run, active)
    ready = await steering.resume(run, _workflow(run, served), model=resume.model if resume else None)
    if run.id not in active.live:
        active.work_on(ready)


@router.post("/{run_id}/answer", status_code=204)
async def answer_run(run: TheRun, given: Given, active: Active, served: Served) -> None:
    """Answer a run's question. A run that was waiting goes on."""
    _refuse_if_elsewhere(run, active)
    too_late = HTTPException(409, "That question has been answered already.")
    with History() as history:
        run = history.find(run.id)
        if not run.question or given.question != question_id(history, run):
            raise too_late
    if run.question.choices and given.choice not in run.question.choices:
        raise UsageError(f"Choose one of: {', '.join(run.question.choices)}.")
    answer = Answer(given.text, given.choice, given.closed)
    if run.id not in active.live:
        active.work_on(await steering.resume(run, _workflow(run, served), answer=answer))
    elif not active.live[run.id].answer(answer):
        raise too_late


@router.post("/{run_id}/fork", status_code=201)
async def fork_run(run: TheRun, fork: Fork, active: Active, served: Served) -> Started:
    """Start a new run that shares this one's past up to a step."""
    ready = await steering.fork(run, _workflow(run, served), **fork.model_dump())
    active.work_on(ready)
    return Started(run_id=ready.id)


@router.get("/{run_id}/export", response_class=Response)
def export_run(
    run: TheRun,
    served: Served,
    format: Literal["markdown", "json", "html", "csv", "xlsx"] = "markdown",
    thread: Annotated[bool, Query(description="For Markdown: the results of its whole thread.")] = False,
) -> Response:
    """A file to save. Only some results have `html`, `csv` and `xlsx`."""
    with History() as history:
        if format == "markdown" and thread:
            results = filter(None, map(served.result, _thread_of(run, history, served)))
            text = "\n\n".join(export.render(one, "markdown").strip() for one in results)
            content = f"{export.without_upload_folders(text)}\n".encode(errors="replace")
        else:
            content = export.run_file(history, run, served.result(run), format)
    content = outputs.as_own(content, format)
    # Never a page of this origin: a workflow's own HTML is not ours to trust.
    saved = {"content-disposition": f'attachment; filename="smallfolk-{run.id}.{export.ENDINGS[format]}"'}
    return Response(content, headers=saved, media_type="application/octet-stream")


@router.delete("/{run_id}", status_code=204)
async def delete_run(
    run: TheRun,
    active: Active,
    served: Served,
    thread: Annotated[bool, Query(description="With all the other runs of its thread.")] = False,
) -> None:
    """Stop a run if need be, and delete it for good."""
    with History() as history:
        runs = _thread_of(run, history, served) if thread else [run]
    for each in runs:
        await stop_run(each, active)
    await in_thread(delete_runs, [each.id for each in runs], served.of)


def _summary(
    active: ActiveRuns, history: History, run: StoredRun, known: Mapping[str, list[str]]
) -> dict[str, Any]:
    ids = known.get(run.id)
    thread = ids and {"runs": ids, "arguments": history.find(ids[0]).arguments}
    more = {"thread": thread, "title": history.title(run.id)}
    return export.summary(history, run) | standing(active, history, run) | more


def _thread_of(run: StoredRun, history: History, served: ServedWorkflows) -> list[StoredRun]:
    return [history.find(run_id) for run_id in served.threads(history).get(run.id, [run.id])]


def _refuse_if_elsewhere(run: StoredRun, active: ActiveRuns) -> None:
    if run.status == "running" and run.id not in active.live:
        raise HTTPException(409, "Another process is running this. Steer it there, or stop it there first.")


def _workflow(run: StoredRun, served: ServedWorkflows) -> Workflow[..., Any]:
    if workflow := served.of(run):
        return workflow
    raise HTTPException(409, f"This server was started without that run's workflow, {run.source}.")
