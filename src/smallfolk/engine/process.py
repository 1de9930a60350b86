"""Our own engine, as seen from the user's process."""

import asyncio
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing, suppress
from itertools import count
from typing import Any

from smallfolk.engine.backend import Completion, EngineGone, Piece, Scores
from smallfolk.engine.template import ChatTemplate
from smallfolk.engine.wire import LENGTH, Cancel, Load, Retire, Score, Tokenize, pack
from smallfolk.errors import ModelError, StoreError
from smallfolk.models.child import OWN_GROUP, last_words
from smallfolk.models.protocol import Message
from smallfolk.settings import folder


class EngineProcess:
    """A `Backend`. Make one, then `start` it."""

    reserves_room = False

    def __init__(self, model: str) -> None:
        self._model, self._name = model, f"The engine for {model}"
        self._numbers = count()
        self._answers: dict[int, asyncio.Queue[Any]] = {}

    async def start(self, load: Load, template: str, env: Mapping[str, str]) -> None:
        try:
            self._log = tempfile.TemporaryFile(dir=folder("scratch"))  # noqa: SIM115
        except OSError as error:
            raise StoreError(f"Cannot write to {folder('scratch')}: {error.strerror}.") from error
        try:
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "smallfolk.engine.worker"),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1", **env},
                **OWN_GROUP,
            )
        except OSError as error:
            self._log.close()
            raise ModelError(f"{self._name} cannot be started: {error.strerror}.") from error
        self._listening = asyncio.create_task(self._listen())
        try:
            self._template = ChatTemplate(self._model, template, await self._ask(load))
        except BaseException as error:
            why = self.last_words()
            await self.close()
            if isinstance(error, EngineGone):
                raise ModelError(f"{self._name} stopped while it was starting: {why}") from error
            raise
        self._log.seek(0)
        self._log.truncate()  # What it said while loading does not explain a later crash.

    def last_words(self) -> str:
        return last_words(self._log)

    async def render(self, messages: Sequence[Message]) -> str:
        return self._template.render(messages)

    async def tokenize(self, prompt: str) -> list[int]:
        tokens: list[int] = await self._ask(Tokenize(prompt))
        return tokens

    def complete(self, completion: Completion) -> AsyncGenerator[Piece, None]:
        return self._stream(completion)

    async def score(self, prompt: list[int], candidates: list[int], owner: str, *, closed: bool) -> Scores:
        scores: Scores = await self._ask(Score(prompt, candidates, owner, closed))
        return scores

    def retire(self, owner: str) -> None:
        self._send(next(self._numbers), Retire(owner))

    async def close(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        with suppress(ProcessLookupError):
            self._process.kill()
        self._log.close()
        await self._process.wait()
        await asyncio.wait([self._listening])

    async def _ask(self, request: object) -> Any:
        async with aclosing(self._stream(request)) as answers:
            return await anext(answers)

    async def _stream(self, request: object) -> AsyncGenerator[Any, None]:
        number, ended = next(self._numbers), False
        answers = self._answers[number] = asyncio.Queue()
        try:
            if not self._send(number, request):
                raise EngineGone(f"{self._name} stopped.")
            while (answer := await answers.get()) is not None:
                if isinstance(answer, ModelError):
                    raise answer
                yield answer
            ended = True
        finally:
            del self._answers[number]
            if not ended and isinstance(request, Completion | Score):
                self._send(number, Cancel())

    def _send(self, number: int, request: object) -> bool:
        assert self._process.stdin
        if self._listening.done() or self._process.stdin.is_closing():
            return False
        self._process.stdin.write(pack(number, request))
        return True

    async def _listen(self) -> None:
        output = self._process.stdout
        assert output
        with suppress(asyncio.IncompleteReadError):
            while True:
                (length,) = LENGTH.unpack(await output.readexactly(LENGTH.size))
                number, answer = pickle.loads(await output.readexactly(length))
                if number in self._answers:
                    self._answers[number].put_nowait(answer)
        for answers in self._answers.values():
            answers.put_nowait(EngineGone(f"{self._name} stopped."))
