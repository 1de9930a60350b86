"""What a workflow says of its parameters, so that every view can check them and offer them."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, Literal

from pydantic import StringConstraints

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100_000)]
"""Text that must not be blank."""


@dataclass(frozen=True)
class Input:
    """Put it in a parameter's annotation: `Annotated[Path, Input("file")]`."""

    kind: (
        Literal["file", "folder", "path", "documents", "model", "tokens", "run", "seed", "collection", "talk"]
        | None
    ) = None
    _: KW_ONLY
    implicit: Callable[[], object] | None = None
    """Says what the workflow takes from this machine when the argument is left out."""
    fallback: object = None
    """What a caller gets in place of that, if it may not read it."""
    terminal_only: bool = False
    """Neither the page nor MCP offers it."""
    thread: bool = False
    """For a `run` of the same workflow: the page shows such runs as one conversation."""
    whole: bool = False
    """For a text `file`: all of it goes into one prompt, so it must fit the model's window."""
    suggest: Callable[..., Iterable[str]] | None = None
    """Gets those of the other arguments that it names, and gives values for a form to offer."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: Callable[[Any], dict[str, Any]]) -> Any:
        suggests = self.suggest is not None or self.kind == "collection"
        marks = {"x-kind": self.kind, "x-thread": self.thread, "x-suggests": suggests}
        return handler(schema) | {name: mark for name, mark in marks.items() if mark}
