"""The workflows as the models of an OpenAI-compatible server, for chat programs."""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import suppress
from typing import Annotated, Any, NamedTuple
from uuid import uuid4

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, BeforeValidator

from smallfolk.errors import ModelError, UsageError
from smallfolk.events import Event
from smallfolk.library import collection_names
from smallfolk.models import protocol
from smallfolk.runs import Workflow, outputs, steering
from smallfolk.runs.export import result_markdown, without_upload_folders
from smallfolk.runs.journal import Journal, find_run
from smallfolk.runs.loading import describe
from smallfolk.text.inert import for_markdown
from smallfolk.threads import in_thread
from smallfolk.web.access import openai_error, refusal
from smallfolk.web.active_runs import ActiveRuns
from smallfolk.web.api.shared import Active, Json, Served
from smallfolk.web.served_workflows import ServedWorkflows

router = APIRouter(include_in_schema=False)
KEEP_ALIVE_SECONDS = 5.0
CHORE = "### Task:"
"""How Open WebUI begins its own requests, for a title, tags and the like."""
CHORE_TOKENS = 200
_SIGNATURE = re.compile(r"^— (.+), run (\w+)\s*\Z", re.MULTILINE)
"""The last line of a reply. Clients send it back, so a talk needs no state here."""

Said = tuple[str, protocol.Usage]


def _text_of(content: object) -> object:
    if isinstance(content, list):
        return "\n".join(str(part["text"]) for part in content if isinstance(part, dict) and "text" in part)
    return content or ""


class Message(BaseModel):
    role: str
    content: Annotated[str, BeforeValidator(_text_of)] = ""


class Completion(BaseModel):
    """Clients send many more fields, which mean nothing to a workflow."""

    model: str
    messages: list[Message]
    stream: bool | None = None


class Offer(NamedTuple):
    workflow: Workflow[..., Any]
    text: str
    """The parameter that takes the user's message."""
    arguments: dict[str, Any]


@router.get("/models")
def list_models(served: Served) -> Json:
    models = [
        {"id": name, "object": "model", "created": 0, "owned_by": "smallfolk"} for name in _offers(served)
    ]
    return Json({"object": "list", "data": models})


@router.post("/chat/completions")
async def complete(asked: Completion, request: Request, served: Served, active: Active) -> Response:
    if asked.model not in (offers := await in_thread(_offers, served)):
        raise HTTPException(404, f'There is no model "{asked.model}". Choose from: {", ".join(offers)}.')
    talk = _exchanges(asked.messages)
    if not talk or talk[-1][1]:
        raise UsageError("The last message must be the user's.")
    message, offer = talk.pop()[0], offers[asked.model]
    progress: asyncio.Queue[str | None] = asyncio.Queue()
    if message.lstrip().startswith(CHORE):
        work = _chore(message, served.model, active)
    else:
        arguments = {**offer.arguments, **_thread(offer.workflow, asked.model, talk), offer.text: message}
        ready = await steering.start(offer.workflow, arguments, active.models, default=served.model)
        work = _run(ready, asked.model, served, active, progress.put_nowait)
    answer = _while_connected(request, work)
    answer.add_done_callback(lambda _: progress.put_nowait(None))
    head = {"id": f"chatcmpl-{uuid4().hex}", "created": int(time.time()), "model": asked.model}
    if asked.stream:
        return StreamingResponse(_chunks(head, answer, progress), media_type="text/event-stream")
    await asyncio.wait([answer], timeout=KEEP_ALIVE_SECONDS)
    if answer.done() and (failure := _failure(answer)):
        return refusal(request, 500, failure)
    return StreamingResponse(_whole(head, answer), media_type="application/json")


def _offers(served: ServedWorkflows) -> dict[str, Offer]:
    """Each workflow that needs only one text, and that does not ask for approval before it acts."""
    offers = {}
    for form in served.describe():
        name, fields = form["name"], form["parameters"]["properties"]
        flow, needed = served.find(name, {}), form["parameters"].get("required") or list(fields)[:1]
        if len(needed) != 1 or not _is_text(fields.get(needed[0], {})) or "auto_approve" in flow.parameters:
            continue
        offers[name] = Offer(flow, needed[0], {})
        for parameter in flow.parameters_of("collection"):
            offers |= {
                f"{name}:{one}": Offer(flow, needed[0], {parameter: one}) for one in collection_names()
            }
    return offers


def _is_text(field: dict[str, Any]) -> bool:
    plain = field.get("anyOf", [{}])[0] | field
    return plain.get("type") == "string" and not plain.keys() & {"format", "enum", "x-kind"}


def _exchanges(messages: list[Message]) -> list[tuple[str, str]]:
    """Each message of the user, with the reply that it got."""
    talk: list[tuple[str, str]] = []
    for message in messages:
        if message.role == "user":
            talk.append((message.content, ""))
        elif message.role == "assistant" and talk:
            talk[-1] = (talk[-1][0], message.content)
    return talk


def _thread(flow: Workflow[..., Any], model: str, talk: list[tuple[str, str]]) -> dict[str, Any]:
    """The arguments that go on from this model's last answer, and from what was said elsewhere since.

    Replies of our other models are left out, since they may hold the facts of another collection.
    """
    earlier, since = None, list[tuple[str, str]]()
    for question, reply in talk:
        if not (signed := _SIGNATURE.search(reply)):
            since += [(question, reply)] * bool(reply)
        elif signed[1] == for_markdown(model):
            with suppress(UsageError):  # It may have been deleted.
                if (run := find_run(signed[2])).status == "done" and run.source == flow.source:
                    earlier, since = run.id, []
    follows = {flow.thread_parameter: earlier} if earlier and flow.thread_parameter else {}
    return follows | dict.fromkeys(flow.parameters_of("talk"), since)


async def _chore(message: str, model_name: str, active: ActiveRuns) -> Said:
    """The bare model's reply. It is no run, and is not stored."""
    request = protocol.Request((protocol.Message("user", message),), max_tokens=CHORE_TOKENS)
    reply = await (await active.models.get(model_name)).generate(request, lambda _: None)
    return reply.text, reply.usage


async def _run(
    ready: steering.Ready[Any],
    model: str,
    served: ServedWorkflows,
    active: ActiveRuns,
    say: Callable[[str], None],
) -> Said:
    over, notes = asyncio.Event(), list[str]()

    def listen(event: Event) -> None:
        text = for_markdown(without_upload_folders(event.text))
        if event.kind == "notice":
            notes.append(f"Note: {text}")
        elif event.kind == "question":
            notes.append("This run has a question for you. Answer it on smallfolk's page, under History.")
            over.set()
        elif event.kind == "task" and not event.data.get("quiet"):
            say(text)

    live = active.work_on(ready, listen)
    live.task.add_done_callback(lambda _: over.set())
    try:
        await over.wait()
    except asyncio.CancelledError:
        await active.stop(ready.id)
        raise
    with Journal() as journal:
        run = journal.find(ready.id)
        usage = journal.usage(run)
    if live.task.done() and run.status != "done":
        raise ModelError(f"Run {run.id} is {run.status}. {run.error or ''}".strip())
    result = result_markdown(served.result(run)) if run.status == "done" else ""
    if ready.workflow.thread_parameter:
        result = re.sub(r"\A# .*\s*", "", result)  # Its title is the question, which stands just above.
    text = "\n\n".join([result, *notes, f"— {for_markdown(model)}, run {run.id}"]).lstrip("\n")
    outputs.as_own(text.encode(errors="replace"))  # The client may save it among the documents.
    return text, usage


def _while_connected(request: Request, work: Coroutine[Any, Any, Said]) -> asyncio.Task[Said]:
    """Do the work in a task that is cancelled if the client hangs up."""

    async def watch() -> None:
        await request.receive()  # The body has been read, so this is the end of the connection.
        working.cancel()

    working, watching = asyncio.create_task(work), asyncio.create_task(watch())
    working.add_done_callback(lambda _: watching.cancel())
    return working


def _failure(answer: asyncio.Task[Said]) -> str | None:
    if answer.cancelled():
        return "It was stopped."
    return without_upload_folders(describe(error)) if (error := answer.exception()) else None


async def _chunks(
    head: dict[str, Any], answer: asyncio.Task[Said], progress: asyncio.Queue[str | None]
) -> AsyncIterator[str]:
    """What was sent cannot be taken back, so the answer comes only once it is checked."""

    def chunk(delta: dict[str, str], finish: str | None = None, **more: object) -> str:
        choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
        return (
            f"data: {json.dumps({**head, 'object': 'chat.completion.chunk', 'choices': choices, **more})}\n\n"
        )

    yield chunk({"role": "assistant", "content": ""})
    while not (answer.done() and progress.empty()):
        try:
            if line := await asyncio.wait_for(progress.get(), KEEP_ALIVE_SECONDS):
                yield chunk({"reasoning_content": f"{line}\n\n"})
        except TimeoutError:
            yield ": working\n\n"
    if failure := _failure(answer):
        yield f"data: {json.dumps(openai_error(500, failure))}\n\n"
    else:
        text, usage = answer.result()
        yield chunk({"content": text}) + chunk({}, "stop", usage=_tokens(usage)) + "data: [DONE]\n\n"


async def _whole(head: dict[str, Any], answer: asyncio.Task[Said]) -> AsyncIterator[str]:
    while (await asyncio.wait([answer], timeout=KEEP_ALIVE_SECONDS))[1]:
        yield " "  # JSON may begin with any number of these.
    # The status has been sent, so only the reply itself can tell of a failure.
    failure = _failure(answer)
    text, usage = (for_markdown(failure), protocol.Usage()) if failure else answer.result()
    choices = [{"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}]
    whole = {**head, "object": "chat.completion", "choices": choices, "usage": _tokens(usage)}
    yield json.dumps(whole | (openai_error(500, failure) if failure else {}))


def _tokens(usage: protocol.Usage) -> dict[str, int]:
    read, written = usage.prompt_tokens, usage.generated_tokens
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
