"""`smallfolk chat`: a conversation with documents. Each turn is a research run that follows the last."""

import asyncio
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter
from prompt_toolkit import PromptSession
from prompt_toolkit.history import InMemoryHistory
from rich.text import Text

from smallfolk.cli.watching import print_markdown
from smallfolk.engine.pool import ModelPool
from smallfolk.errors import SmallfolkError
from smallfolk.events import Event, Listener
from smallfolk.library import Library
from smallfolk.runs import steering
from smallfolk.runs.checks import check_start
from smallfolk.runs.history import History
from smallfolk.runs.past import load_run
from smallfolk.terminal.questions import read_line
from smallfolk.terminal.remedies import advice
from smallfolk.terminal.view import TerminalView, console
from smallfolk.text.inert import for_terminal
from smallfolk.workflows.research import Report, research
from smallfolk.workflows.research.report import Depth

HELP = """/1 opens source 1 at its quote. /typed asks a misread follow-up again, as you typed it.
/new starts afresh. Ctrl-C stops an answer. /quit or Ctrl-D leaves."""


def chat(
    *,
    collection: Annotated[str | None, Parameter(help="The collection of the library to talk with.")] = None,
    docs: Annotated[
        tuple[Path, ...],
        Parameter(
            negative=(), show_default=False, help="A file or folder, in place of the library. Repeatable."
        ),
    ] = (),
    follow_up: Annotated[str | None, Parameter(help="A research run to go on from: its id, or last.")] = None,
    depth: Annotated[Depth | None, Parameter(help="How much is read for an answer. Default: normal.")] = None,
    model: Annotated[str | None, Parameter(help="As for `research`. Default: auto.")] = None,
) -> None:
    """Talk with your documents. The models stay loaded, and every answer is checked."""
    talk = Talk({"collection": collection, "docs": docs, "follow_up": follow_up, "depth": depth}, model)
    # Ctrl-C cancels one `run` of this loop, and leaves the loop and its models as they are.
    with asyncio.Runner() as loop:
        try:
            with TerminalView() as view:
                loop.run(talk.open(view))
            _converse(loop, talk)
        finally:
            loop.run(talk.close())
    if last := talk.arguments["follow_up"]:
        _say(f"To go on later: smallfolk chat --follow-up {last}")


class Talk:
    """A thread of research runs that share their models."""

    def __init__(self, arguments: dict[str, Any], model: str | None) -> None:
        self.arguments, self._model, self._models = arguments, model, ModelPool()
        self.report: Report | None = None
        """The last answer."""
        self._loading: asyncio.Task[int] | None = None

    async def open(self, listener: Listener) -> None:
        """Check the arguments as a turn would. The model then loads while the first question is typed."""
        trial = {**self.arguments, "question": "Hello"}
        start = await check_start(research, trial, self._models, model=self._model, download=listener)
        if earlier := start.arguments["follow_up"]:
            self.report = Report.model_validate(load_run(earlier, of="research").result or {"question": ""})
            # Spelled out, so that they still hold after /new.
            docs = self.arguments["docs"] or self.report.sources.docs
            with Library(collection=self.report.sources.collection) as library:
                name = library.name if library.number and not docs else None
            self.arguments |= {"follow_up": earlier, "docs": docs, "collection": name}
        self._loading = asyncio.create_task((await self._models.get(start.model)).window())

    async def ask(self, question: str, listener: Listener, **more: object) -> Report:
        ready = await steering.start(
            research, {**self.arguments, "question": question, **more}, self._models, model=self._model
        )
        self.report = report = (await ready.finish(self._models, listener)).result
        self.arguments["follow_up"] = ready.id
        return report

    async def close(self) -> None:
        if self._loading:
            self._loading.cancel()
            await asyncio.gather(self._loading, return_exceptions=True)  # A turn has told of any failure.
        await self._models.close()


def _converse(loop: asyncio.Runner, talk: Talk) -> None:
    keys = PromptSession[str](history=_history(talk)) if sys.stdin.isatty() and sys.stdout.isatty() else None
    if talk.report:
        print_markdown(talk.report.to_markdown())
    _say(HELP)
    while True:
        try:
            line = loop.run(_typed(keys) if keys else read_line(""))
            if line is None or line in ("/quit", "/exit"):
                return
            if line == "/new":
                talk.arguments["follow_up"] = talk.report = None
            elif line == "/typed" and (last := talk.report) and last.thread:
                _answer(loop, talk, last.question, as_typed=True, follow_up=last.thread[-1].run_id or None)
            elif re.fullmatch(r"/\w*", line):
                _show_source(talk.report, line[1:])
            elif line:
                _answer(loop, talk, line)
        except SmallfolkError as error:
            if not keys:  # A script would not know which of its questions went unanswered.
                raise
            _say("\n".join([str(error), *advice(error)]))
        except KeyboardInterrupt:
            if not keys:
                raise
            _say("Stopped.")


async def _typed(keys: PromptSession[str]) -> str | None:
    while True:
        try:
            return (await keys.prompt_async("\n> ")).strip()
        except EOFError:
            return None
        except KeyboardInterrupt:
            continue


def _history(talk: Talk) -> InMemoryHistory:
    """The questions of stored runs, so that deleting a run takes its question away too."""
    with History() as history:
        asked_of = dict(history.arguments_named("collection", research.source))
        questions = history.arguments_named("question", research.source)
    return InMemoryHistory([text for run, text in questions if asked_of[run] == talk.arguments["collection"]])


def _answer(loop: asyncio.Runner, talk: Talk, question: str, **more: object) -> None:
    """The draft is shown as it is written, and the checked answer then takes its place."""

    def listen(event: Event) -> None:
        is_shown = event.kind in ("speaking", "token", "progress", "notice")
        view(event if is_shown else replace(event, data={**event.data, "quiet": True}))

    with TerminalView() as view:
        report = loop.run(talk.ask(question, listen, **more))
    print_markdown(report.to_markdown().partition("\n\n")[2])  # Its title is the question.


def _show_source(report: Report | None, number: str) -> None:
    sources = {str(number): claims for number, claims in report.citations.items()} if report else {}
    if not (claims := sources.get(number)):
        _say(f"The last answer has no source {number}." if number.isdigit() else HELP)
        return
    first, passage = claims[0], Text(for_terminal(claims[0].passage))
    for claim in claims:
        passage.stylize(
            "reverse", *(len(for_terminal(claim.passage[:at])) for at in (claim.start, claim.end))
        )
    place = ", ".join(filter(None, (first.source, first.place, first.heading)))
    console().print(Text(for_terminal(place), "bold"), passage, sep="\n", soft_wrap=True)


def _say(text: str) -> None:
    console(stderr=True).print(for_terminal(text), style="dim", soft_wrap=True)
