"""The engine's process: it takes requests from its parent, and runs batches while there is work."""

import queue
from pathlib import Path
from typing import Any

import numpy as np

from smallfolk.children import inside
from smallfolk.engine.backend import Cancel, Completion, Retire, Score, Scores, Tokenize
from smallfolk.engine.runner import Runner
from smallfolk.engine.scheduler import Chunk, Job, Scheduler
from smallfolk.engine.sizing import Sizing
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
    def __init__(self, kernels: Path | None, weights: Path, sizing: Sizing) -> None:
        self._runner = Runner(kernels, weights, sizing)
        self._scheduler = Scheduler(self._runner, sizing.limits)
        self._answers: list[tuple[int, object]] = []
        self._inbox: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
        self._tasks: dict[int, Writer | Scorer] = {}
        self._numbers: dict[Job, int] = {}

    def run(self) -> None:
        inside.on_message = self._hear
        self._send(0, self._runner.tokenizer.template_tokens())
        while True:
            self._flush()
            if not self._tasks:
                self._gather()
            while not self._inbox.empty():
                self._receive(*self._inbox.get())
            for chunks in self._scheduler.passes(self._scheduler.schedule()):
                self._flush()
                self._read(chunks)

    def _hear(self, message: tuple[int, Any]) -> None:
        """In a thread, so that prompts are tokenized during a long batch."""
        number, request = message
        if isinstance(request, Tokenize):
            inside.send([(number, self._runner.tokenizer.prompt(request.prompt))])
        else:
            self._inbox.put(message)

    def _send(self, number: int, answer: object) -> None:
        """It goes out at the next flush, so that a batch's answers are one message."""
        self._answers.append((number, answer))

    def _flush(self) -> None:
        if self._answers:
            inside.send(self._answers)
            self._answers = []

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

    def _read(self, chunks: list[Chunk]) -> None:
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
