"""Child processes, for code that may crash, hang or hold much memory: engines, readers and compilers.

A child calls the functions that it is sent. It ends when its input closes, which the system does however
the parent dies. Both ends are our own and the pipes are private, so the messages are pickles.
"""

import io
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Self, TypeVar

from smallfolk.children import inside
from smallfolk.errors import SmallfolkError

T = TypeVar("T")
_START = f"import sys; sys.path += sys.argv[2:]; from {inside.__name__} import serve; serve()"
# Ctrl-C must not reach a child: it would pass for a crash, and a run is stored before its model goes.
_OWN_GROUP: dict[str, Any]
if sys.platform == "win32":
    _OWN_GROUP = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    _OWN_GROUP = {"process_group": 0}


class Stopped(Exception):
    """The child ended without an answer. The text is its last words."""


class Child:
    def __init__(
        self, role: str, env: Mapping[str, str] | None = None, on_line: Callable[[str], object] = str
    ) -> None:
        """`role` names it in a list of processes. `on_line` hears, in a thread, each line that it prints."""
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, role, *sys.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                # numpy's threads would each take buffers, and compete with the engine's.
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1", **(env or {})},
                **_OWN_GROUP,
            )
        except OSError as error:
            raise SmallfolkError(f"Cannot start the {role}'s process: {error.strerror}.") from error
        assert self._process.stdin and self._process.stdout
        self.pid, self._input, self._output = self._process.pid, self._process.stdin, self._process.stdout
        self.log: deque[str] = deque(maxlen=60)
        """Its latest lines. They may hold the user's text, so they go to no disk."""
        self._logging = threading.Thread(target=self._keep_log, args=(on_line,), daemon=True)
        self._logging.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Call a module's function there. If it raises, the child stops."""
        self.send((function, arguments))
        for result in self.messages():
            return result  # type: ignore[no-any-return]
        raise Stopped(self.last_words())

    def start(self, function: Callable[..., object], *arguments: object) -> None:
        """Give it one function to run for the rest of its life."""
        self.send((inside.live_for, (function, *arguments)))

    def send(self, message: object) -> None:
        data = pickle.dumps(message)
        with suppress(OSError, ValueError):  # It has ended, as `messages` will show.
            self._input.write(data)
            self._input.flush()

    def messages(self) -> Iterator[Any]:
        """What it sends, until it ends."""
        with suppress(EOFError, OSError, ValueError, pickle.UnpicklingError):
            while True:
                yield pickle.load(self._output)

    def last_words(self) -> str:
        """The lines of its log that most likely say why it stopped."""
        self._logging.join(1)
        lines = [line.strip() for line in list(self.log) if line.strip()]
        errors = [line for line in lines if "error" in line.lower() or "failed" in line.lower()]
        return " | ".join(errors[:2] or lines[-1:])[:400] or "it said nothing; memory may have run out"

    def stop(self) -> None:
        with suppress(OSError):
            self._input.close()
        with suppress(subprocess.TimeoutExpired):  # Native code can keep it from seeing that.
            self._process.wait(2 * inside.GRACE_SECONDS)
        self._process.kill()
        self._process.wait()
        self._logging.join(1)
        self._output.close()

    def _keep_log(self, on_line: Callable[[str], object]) -> None:
        assert self._process.stderr
        with io.TextIOWrapper(self._process.stderr, errors="replace") as lines:
            for line in lines:
                self.log.append(line)
                on_line(line)
