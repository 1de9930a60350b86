"""What a model tells in passing. Runs share models, so it goes to the run that is asking."""

from contextvars import ContextVar

from smallfolk.events import Event, Listener, ignore

LISTENER: ContextVar[Listener] = ContextVar("smallfolk_model_listener", default=ignore)


def notice(text: str) -> None:
    LISTENER.get()(Event("notice", text))
