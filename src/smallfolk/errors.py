"""Failures that a user can act on. Views show their text, and no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TypeVar

E = TypeVar("E", bound=BaseException)
Action = Literal["resume", "answer", "restart", "redo", "list", "add documents"]


def with_remedy(error: E, action: Action, *details: object) -> E:
    """Say what a user can do about an error. Each view words that, so the error's text names no command.

    The first four actions have a run's id as their detail. `answer` also has the choices, and `redo` the
    step's number. `list` has what to list: `runs`, `models`, `library` or `memory`.
    """
    remedies(error).append((action, details))
    return error


def remedies(error: BaseException) -> list[tuple[Action, tuple[object, ...]]]:
    return vars(error).setdefault("remedies", [])  # type: ignore[no-any-return]


class SmallfolkError(Exception):
    """Something went wrong. The text says what, and what to do about it."""

    exit_status = 1


class UsageError(SmallfolkError):
    """The user's arguments or files are wrong."""

    exit_status = 2


class ArgumentError(UsageError):
    """One argument of a workflow is wrong. Each view names the parameter in its own way.

    The problem reads on from that name, as in "is empty", or is a sentence of its own.
    """

    def __init__(self, parameter: str, problem: str) -> None:
        super().__init__(parameter, problem)
        self.parameter, self.problem = parameter, problem

    def __str__(self) -> str:
        return self.naming(self.parameter)

    def naming(self, name: str) -> str:
        """The message, with this name for the parameter."""
        is_sentence = self.problem.endswith((".", "?"))
        return f"{name}: {self.problem}" if is_sentence else f"{name} {self.problem}."

    @classmethod
    @contextmanager
    def about(cls, parameter: str) -> Iterator[None]:
        """Blame this parameter for any UsageError in the block."""
        try:
            yield
        except ArgumentError:
            raise
        except UsageError as error:
            blamed = cls(parameter, str(error))
            remedies(blamed).extend(remedies(error))
            raise blamed from error


class EditError(UsageError):
    """A reply that a person edited is not in the form that its step needs."""


class ModelError(SmallfolkError):
    """A model could not be had, loaded or asked."""


class WindowError(ModelError):
    """A prompt and its reply do not fit the model's window."""


class ReplyError(ModelError):
    """A model gave no usable reply, even when asked again."""


class StoreError(SmallfolkError):
    """Stored data could not be read or written."""


class ReplayError(SmallfolkError):
    """A resumed run asked for something other than what its journal holds."""


class WaitingError(SmallfolkError):
    """A run needs a person, and nobody is there. It goes on when resumed with an answer."""
