"""Failures that a user can act on. Views show their text, and no traceback."""


class SmallfolkError(Exception):
    """Something went wrong. The text says what, and what to do about it."""

    exit_status = 1


class UsageError(SmallfolkError):
    """The user's arguments or files are wrong."""

    exit_status = 2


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
