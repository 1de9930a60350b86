"""The engine's process: it takes requests on standard input, and runs batches while there is work.

It exits when standard input closes, which the system does however the parent dies.
"""

import os
import pickle
import queue
import sys
import threading
import traceback
from typing import Any, BinaryIO

import numpy as np

from smallfolk.engine.backend import Completion, Scores
from smallfolk.engine.runner import Runner
from smallfolk.engine.scheduler import Job, Scheduler
from smallfolk.engine.wire import LENGTH, Cancel, Retire, Score, Tokenize, pack
from smallfolk.engine.writer import Writer
from smallfolk.errors import ModelError

GATHERING_SECONDS = 0.002
"""The branches of a `gather` arrive within moments. An idle engine waits for a gap between them."""
GATHERING_REQUESTS = 64


class Scorer:
    """A job that only wants the probabilities of some tokens after its prompt."""

    def __init__(self, runner: Runner, request: Score) -> None:
        self._runner, self._request = runner, request
        self.job = Job(request.prompt, 0, request.owner)
        self._probabilities: list[float] = []
        self.done = False

    def write(self, rows: range) -> None:
        logits = self._runner.logits(rows[0]).astype(np.float64)
        chosen = logits[self._request.candidates]
        among = chosen if self._request.closed else logits
        self._probabilities = (np.exp(chosen - among.max()) / np.exp(among - among.max()).sum()).tolist()
        self.done = True

    def take(self) -> Scores:
        return Scores(self._probabilities, self.job.evaluated)

    def close(self) -> None:
        pass


class Worker:
    def __init__(self, requests: BinaryIO, answers: BinaryIO) -> None:
        self._requests, self._answers = requests, answers
        self._inbox: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
        self._tasks: dict[int, Writer | Scorer] = {}
        self._numbers: dict[Job, int] = {}

    def run(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        number, load = self._inbox.get()
        self._runner = Runner(load.kernels, load.weights, load.sizing)
        self._scheduler = Scheduler(self._runner, load.sizing.limits)
        self._send(number, self._runner.tokenizer.template_tokens())
        while True:
            self._answers.flush()
            if not self._tasks:
                self._gather()
            while not self._inbox.empty():
                self._receive(*self._inbox.get())
            self._answers.flush()
            self._step()

    def _listen(self) -> None:
        """In a thread, so that prompts are tokenized and the parent's death is seen during a long batch."""
        try:
            while header := self._requests.read(LENGTH.size):
                number, request = pickle.loads(self._requests.read(*LENGTH.unpack(header)))
                if isinstance(request, Tokenize):
                    self._send(number, self._runner.tokenizer.prompt(request.prompt))
                    self._answers.flush()
                else:
                    self._inbox.put((number, request))
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)

    def _send(self, number: int, answer: object) -> None:
        """It goes out at the next flush, so that a batch's answers are one write to the pipe."""
        self._answers.write(pack(number, answer))

    def _gather(self) -> None:
        self._receive(*self._inbox.get())
        for _ in range(GATHERING_REQUESTS):
            try:
                self._receive(*self._inbox.get(timeout=GATHERING_SECONDS))
            except queue.Empty:
                return

    def _receive(self, number: int, request: Completion | Score | Cancel | Retire) -> None:
        if isinstance(request, Retire):
            self._scheduler.cache.retire(request.owner)
            return
        if isinstance(request, Cancel):
            if number in self._tasks:
                self._end(number)
            return
        try:
            task = (
                Scorer(self._runner, request) if isinstance(request, Score) else Writer(self._runner, request)
            )
        except ModelError as error:
            self._send(number, error)
            return
        self._tasks[number], self._numbers[task.job] = task, number
        task.job.checkpoints.update(self._turn_ends(task.job.tokens))
        self._scheduler.add(task.job)
        if task.done:  # Its grammar allows only one reply.
            self._report(number)

    def _turn_ends(self, prompt: list[int]) -> list[int]:
        """Where the first and the last message end: there, a later prompt most likely parts from this one."""
        if self._runner.can_cut:
            return []
        ends = [index for index, token in enumerate(prompt) if token in self._runner.tokenizer.ends]
        return ends[:1] + ends[-1:]

    def _step(self) -> None:
        if not (chunks := self._scheduler.schedule()):
            return
        for chunk, rows in zip(chunks, self._runner.decode(chunks), strict=True):
            number, failure = self._numbers[chunk.job], None
            try:
                if rows:
                    self._tasks[number].write(rows)
            except ModelError as error:
                failure = error
            self._scheduler.advance(chunk)
            if failure:
                self._send(number, failure)
                self._end(number)
            elif rows:
                self._report(number)

    def _report(self, number: int) -> None:
        task = self._tasks[number]
        self._send(number, task.take())
        if task.done:
            self._send(number, None)
            self._end(number)

    def _end(self, number: int) -> None:
        task = self._tasks.pop(number)
        del self._numbers[task.job]
        self._scheduler.remove(task.job)
        task.close()


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb", buffering=2**16)  # Its writes are whole, from any thread.
    os.dup2(2, 1)  # What native code prints goes to the log.
    try:
        Worker(sys.stdin.buffer, answers).run()
    except ModelError as error:
        print(error, file=sys.stderr, flush=True)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)  # An orderly exit would wait for the thread that reads standard input.


if __name__ == "__main__":
    main()
