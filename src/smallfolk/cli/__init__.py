"""The `smallfolk` command. It imports only the subcommand that was asked for."""

import io
import os
import sys
from collections.abc import Sequence

from smallfolk.errors import SmallfolkError
from smallfolk.terminal.remedies import advice
from smallfolk.text.inert import say


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives a file or a pipe its old code page, which lacks most of the world's letters.
            use_utf8 = sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding="utf-8" if use_utf8 else None, errors="backslashreplace")
    sys.exit(run_command(sys.argv[1:]))


def run_command(arguments: Sequence[str]) -> int:
    """Carry out a command line, and return its exit status."""
    from smallfolk.cli.commands import dispatch

    try:
        dispatch(list(arguments))
        sys.stdout.flush()
    except KeyboardInterrupt:
        print(file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. Python must not try to flush again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if os.environ.get("SMALLFOLK_DEBUG"):
            raise
        if isinstance(error, SmallfolkError):
            _report(str(error), error)
            return error.exit_status
        from smallfolk.runs.loading import describe

        _report(f"{describe(error)}. Set SMALLFOLK_DEBUG=1 to see the traceback.", error)
        return 1
    return 0


def _report(message: str, error: BaseException) -> None:
    lines = dict.fromkeys([message, *getattr(error, "__notes__", ()), *advice(error)])
    say("\n".join(lines))
