"""What a run tells its views, and what it asks of the person at one."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any

# These describe work in flight. All other kinds are stored with the run.
PASSING = frozenset({"speaking", "token", "progress"})


@dataclass(frozen=True)
class Event:
    """One thing that happened. `docs/workflows.md` lists the kinds."""

    kind: str
    text: str = ""
    agent: str = ""
    data: dict[str, Any] = field(default_factory=dict)
    path: str = ""
    """The step that it belongs to. Tokens of one reply share a path."""
    number: int = 0
    """Its place among the run's stored events, from 1; 0 if it is not stored."""


@dataclass(frozen=True)
class Question:
    """Something that only a person can answer."""

    text: str
    agent: str = ""
    """Whom the person answers as, or for."""
    choices: tuple[str, ...] = ()
    """If there are any, the answer must name one."""
    code: str = ""
    """Python or a tool call that the person is to approve."""


@dataclass(frozen=True)
class Answer:
    text: str = ""
    choice: str = ""
    closed: bool = False
    """The person has left: their input ended."""


Listener = Callable[[Event], None]
Answerer = Callable[[Question], Awaitable[Answer | None]]
"""Gets a person's answer. None means that nobody is there, and the run stops as waiting."""


def progress(text: str, done: float, total: float | None, *, unit: str = "") -> Event:
    """Progress of the job named `text`. It is over when `done` reaches `total`."""
    return Event("progress", text, data={"done": done, "total": total, "unit": unit})


@dataclass
class InFlight:
    """The replies and jobs under way, as the events so far tell of them."""

    speaking: dict[str, Event] = field(default_factory=dict)
    """By its path, each reply's `speaking` event, with the text so far."""
    jobs: dict[str, Event] = field(default_factory=dict)
    """By its name, each job's latest `progress` event."""

    def follow(self, event: Event) -> None:
        match event.kind:
            case "speaking":
                self.speaking[event.path] = event
            case "token" if reply := self.speaking.get(event.path):
                self.speaking[event.path] = replace(reply, text=reply.text + event.text)
            case "reply":
                self.speaking.pop(event.path, None)
            case "progress" if event.data["total"] is None or event.data["done"] < event.data["total"]:
                self.jobs[event.text] = event
            case "progress":
                self.jobs.pop(event.text, None)
            case "started":
                self.jobs.clear()  # A download that gave way to another model never reaches its total.


def ignore(event: Event) -> None:
    """The listener of those who want no events."""
