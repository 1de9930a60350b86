"""What runs in a child process."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, BinaryIO, NoReturn

from smallfolk.errors import SmallfolkError

GRACE_SECONDS = 1
_calls: queue.SimpleQueue[Any] = queue.SimpleQueue()
on_message: Callable[[Any], object] = _calls.put
"""Gets what the parent sends, in a thread. A function that talks with the parent puts its own here."""
_programs: list["subprocess.Popen[bytes]"] = []
_output: BinaryIO


def serve() -> None:
    global _output
    _output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints goes to the log.
    threading.Thread(target=live_for, args=(_listen,), daemon=True).start()
    live_for(_answer_calls)


def send(message: object) -> None:
    """Send to the parent, from any thread: one write to a buffered file is never split by another."""
    _output.write(pickle.dumps(message))
    _output.flush()


def run_program(command: Sequence[str]) -> int:
    """Run a program that ends when this process does. Returns its exit status."""
    _programs.append(program := subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=2))
    return program.wait()


def live_for(function: Callable[..., object], *arguments: object) -> NoReturn:
    """Call a function, and then end this process and all that it started."""
    try:
        function(*arguments)
    except SmallfolkError as error:
        print(error, file=sys.stderr, flush=True)
    except Exception:
        traceback.print_exc()
    finally:
        for program in _programs:
            # Ninja's compilers are in process groups of their own, which only it can end.
            program.terminate()
            with suppress(subprocess.TimeoutExpired):
                program.wait(GRACE_SECONDS)
            program.kill()
        if sys.platform != "win32" and os.getpgrp() == os.getpid():
            os.killpg(0, signal.SIGKILL)
        os._exit(1)


def _listen() -> None:
    with suppress(EOFError):
        while True:
            message = pickle.load(sys.stdin.buffer)
            on_message(message)


def _answer_calls() -> None:
    while True:
        function, arguments = _calls.get()
        send(function(*arguments))
