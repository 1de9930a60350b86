"""A run as it happens, on standard error: live and in colour at a terminal, plain lines when piped."""

import threading
import time
from dataclasses import dataclass
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from smallfolk.events import PASSING, Answer, Event, InFlight, Question
from smallfolk.terminal.questions import ask_at_terminal, highlighted
from smallfolk.text.inert import for_terminal

COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red")
PIPED_PROGRESS_SECONDS = 30


def console(*, stderr: bool = False) -> Console:
    """A console that takes no text for markup."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


@dataclass
class _Job:
    """When a job was first heard of, how far it was then, and when its progress was last printed."""

    began: float
    done_before: float
    printed: float

    def amount(self, latest: Event) -> str:
        done, total, unit = (latest.data[name] for name in ("done", "total", "unit"))
        scale, unit = (1e6, "MB") if unit == "bytes" else (1, unit)
        text = f"{done / scale:,.0f}" + (f" of {total / scale:,.0f}" if total else "") + f" {unit}".rstrip()
        if not total or done <= self.done_before:
            return text
        left = (time.monotonic() - self.began) / (done - self.done_before) * (total - done)
        size, name = (3600, "h") if left > 7200 else (60, "min") if left > 90 else (1, "s")
        return f"{text}, about {left / size:.0f} {name} left"


class TerminalView:
    """A listener. Use it in a `with` block, which clears the live part at its end."""

    def __init__(self, *, show_all: bool = False) -> None:
        self.console = console(stderr=True)
        self._show_all = show_all
        self._colours: dict[str, str] = {}
        self._flight, self._jobs = InFlight(), dict[str, _Job]()
        self._lock = threading.RLock()
        self._held: list[Event] | None = None
        self._live = Live(
            console=self.console, transient=True, refresh_per_second=8, get_renderable=self._now
        )

    def __enter__(self) -> Self:
        if self.console.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def __call__(self, event: Event) -> None:
        with self._lock:
            self._flight.follow(event)
            if event.kind == "progress":
                now = time.monotonic()
                fresh = _Job(now, event.data["done"], now)
                self._jobs = {name: self._jobs.get(name, fresh) for name in self._flight.jobs}
            if self._held is not None:
                self._held += [] if event.kind in PASSING else [event]
                return
        if line := self._line(event):
            self.console.print(line, soft_wrap=isinstance(line, Text) and not self.console.is_terminal)

    async def ask(self, question: Question) -> Answer | None:
        """An answerer that keeps the screen still while the person types."""
        self._live.stop()
        held = self._held = []
        try:
            return await ask_at_terminal(question)
        finally:
            self._held = None
            for line in filter(None, map(self._line, held)):
                self.console.print(line)
            self.__enter__()

    def _line(self, event: Event) -> RenderableType | None:
        """What stays on the screen of an event."""
        text, data = for_terminal(event.text), event.data
        if data.get("quiet") or (data.get("private") and not self._show_all):
            return None
        match event.kind:
            case "speaking" | "token" | "question" | "answer":
                return None
            case "progress":
                if not (job := self._jobs.get(event.text)):
                    return Text(f"{text}: done", "dim") if data.get("unit") == "bytes" else None
                now = time.monotonic()
                if self.console.is_interactive or now - job.printed < PIPED_PROGRESS_SECONDS:
                    return None
                job.printed = now
                return Text(f"{text}: {job.amount(event)}")
            case "started":
                return Text(for_terminal(f"{text} on {data['model']}, run {data['run_id']}\n"), "dim")
            case "code":
                return highlighted(event.text)
            case "notice":
                return Text(f"Note: {text}", "yellow")
            case "reply" | "message":
                to = f" to {', '.join(data['recipients'])}" if data.get("recipients") else ""
                cut = " (stopped at its token limit)" if data.get("cut_off") else ""
                return Text.assemble(
                    self._name(event.agent), for_terminal(to), f": {text}", (cut, "dim"), "\n"
                )
        return Text(for_terminal(f"{event.agent}: ") * bool(event.agent) + text, "dim") if text else None

    def _name(self, agent: str) -> Text:
        colour = self._colours.setdefault(agent, COLOURS[len(self._colours) % len(COLOURS)])
        return Text(for_terminal(agent), f"bold {colour}")

    def _now(self) -> RenderableType:
        """Replies and jobs in flight, each in rows of its own."""
        with self._lock:
            replies = list(self._flight.speaking.values())
            jobs = [_bar(event, self._jobs[name]) for name, event in self._flight.jobs.items()]
        speaking = [(one.agent, one.text) for one in replies if one.text and not one.data.get("quiet")]
        waiting = [one.agent for one in replies if not one.text or one.data.get("quiet")]
        rows: list[RenderableType] = []
        room = max(1, (self.console.height - len(jobs) - 3) // max(1, len(speaking)) - 1)
        for agent, text in speaking:
            lines = Text(for_terminal(text.strip()[-4000:])).wrap(self.console, self.console.width)
            rows += [self._name(agent), *lines[-room:]]
        if waiting:
            rows.append(Text(for_terminal(f"reading: {', '.join(waiting)}"), "dim", no_wrap=True))
        return Group(*rows, *jobs)


def _bar(event: Event, job: _Job) -> Table:
    row = Table.grid(padding=(0, 1))
    bar = ProgressBar(event.data["total"], event.data["done"], width=20)
    row.add_row(Text(for_terminal(event.text)), bar, job.amount(event))
    return row
