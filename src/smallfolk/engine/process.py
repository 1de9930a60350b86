"""Our own engine, as seen from the user's process."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing
from itertools import count
from pathlib import Path
from typing import Any

from smallfolk.children import Child
from smallfolk.engine.backend import Cancel, Completion, Piece, Retire, Score, Scores, Tokenize
from smallfolk.engine.sizing import Sizing
from smallfolk.engine.template import ChatTemplate
from smallfolk.errors import ModelError
from smallfolk.models.hardware import tuned_kernels
from smallfolk.models.protocol import Message, PassingError
from smallfolk.threads import in_thread, on_this_loop

ROLE = "engine"
Answers = list[tuple[int, Any]]
"""Each has its request's number. An answer of None ends a stream."""


class EngineProcess:
    """A `Backend`. Make one, then `start` it."""

    reserves_room = False

    def __init__(self, model: str, env: Mapping[str, str]) -> None:
        self._model, self._kernels = model, tuned_kernels()
        self.child, self.alive = Child(ROLE, env), True
        self._numbers = count()
        self._answers: dict[int, asyncio.Queue[Any]] = {}

    async def start(self, weights: Path, sizing: Sizing, template: str) -> None:
        threading.Thread(target=self._listen, args=(on_this_loop(self._deliver),), daemon=True).start()
        self.child.start(_work, self._kernels, weights, sizing)
        try:
            self._template = ChatTemplate(self._model, template, await self._ask(None))
        except PassingError:
            raise ModelError(self._stopped("stopped while it was starting")) from None
        self.child.log.clear()  # What it said while loading does not explain a later crash.

    async def render(self, messages: Sequence[Message]) -> str:
        return self._template.render(messages)

    async def tokenize(self, prompt: str) -> list[int]:
        tokens: list[int] = await self._ask(Tokenize(prompt))
        return tokens

    def complete(self, completion: Completion) -> AsyncGenerator[Piece, None]:
        return self._stream(completion)

    async def score(self, request: Score) -> Scores:
        scores: Scores = await self._ask(request)
        return scores

    def retire(self, owner: str) -> None:
        self.child.send((next(self._numbers), Retire(owner)))

    async def close(self) -> None:
        await in_thread(self.child.stop)

    async def _ask(self, request: object) -> Any:
        async with aclosing(self._stream(request)) as answers:
            return await anext(answers)

    async def _stream(self, request: object) -> AsyncGenerator[Any, None]:
        number, ended = next(self._numbers), False
        answers = self._answers[number] = asyncio.Queue()
        try:
            if not self.alive:
                raise PassingError(self._stopped())
            if request:  # The first answer comes unasked, once the model is loaded.
                self.child.send((number, request))
            while (answer := await answers.get()) is not None:
                if isinstance(answer, ModelError):
                    raise answer
                yield answer
            ended = True
        finally:
            del self._answers[number]
            if not ended and isinstance(request, Completion | Score):
                self.child.send((number, Cancel()))

    def _listen(self, deliver: Callable[[Answers | None], None]) -> None:
        for answers in self.child.messages():
            deliver(answers)
        deliver(None)

    def _deliver(self, answers: Answers | None) -> None:
        if answers is None:
            self.alive = False
            answers = [(number, PassingError(self._stopped())) for number in self._answers]
        for number, answer in answers:
            if number in self._answers:
                self._answers[number].put_nowait(answer)

    def _stopped(self, how: str = "stopped") -> str:
        advice = " To try the wheel's kernels instead of the tuned ones, set SMALLFOLK_ENGINE=wheel."
        words = self.child.last_words().rstrip(".")
        return f"The engine for {self._model} {how}: {words}.{advice if self._kernels else ''}"


def _work(kernels: Path | None, weights: Path, sizing: Sizing) -> None:
    from smallfolk.engine.worker import Worker  # Only the child pays for numpy and llguidance.

    Worker(kernels, weights, sizing).run()
