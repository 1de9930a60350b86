"""One reply being written: sampling, forced text, guesses at what comes next, and where to stop."""

import codecs
from array import array

import numpy as np

from smallfolk.engine.backend import Completion, Piece
from smallfolk.engine.constraint import Constraint
from smallfolk.engine.runner import Runner
from smallfolk.engine.scheduler import Job
from smallfolk.models.stops import cut_at_stop, safe_to_show

GUESSES = ((10, 15), (5, 3))
"""If the last so many tokens have occurred before, guess that so many of those after them follow again."""


class Writer:
    def __init__(self, runner: Runner, completion: Completion) -> None:
        self._runner, self._completion = runner, completion
        self._tokenizer = tokenizer = runner.tokenizer
        prompt = list(completion.prompt)
        self._constraint = None
        self._repeated = 0
        """Bytes that were taken off the prompt to be written again, and are no part of the reply."""
        if completion.grammar:
            taken = self._take_loose_end(prompt)
            self._repeated = len(taken)
            self._constraint = Constraint(tokenizer.for_grammars, completion.grammar, taken)
        self.job = Job(prompt, completion.max_tokens + len(completion.prompt) - len(prompt), completion.owner)
        self._packed = array("i", prompt)
        """The job's tokens, in a form that is quick to search."""
        self._banned = tokenizer.suppressed + (
            tokenizer.ends if completion.sampling.get("ignore_eos") else []
        )
        self._sampler = runner.new_sampler(completion)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unsent = ""
        self._generated = 0
        self._cut_off = False
        self.done = False
        self._look_ahead()

    def write(self, rows: range) -> None:
        """Sample from the first row, and from later ones for as long as the draft turns out right."""
        job = self.job
        start, draft = len(job.tokens), job.draft[: len(rows) - 1]
        written: list[int] = []
        while not self.done and written == draft[: len(written)]:
            self._add(self._sample(rows[len(written)]))
            self._look_ahead()
            written = job.tokens[start:]

    def take(self) -> Piece:
        """The text that is new and safe to show. What may be the start of a stop string is held back."""
        text = self._unsent if self.done else safe_to_show(self._unsent, self._completion.stop)
        self._unsent = self._unsent[len(text) :]
        return Piece(text, self.job.evaluated, self._generated, self._cut_off)

    def close(self) -> None:
        self._sampler.close()

    def _take_loose_end(self, prompt: list[int]) -> str:
        """Token healing: after `":` a model would have written `":"` as one token, so it is allowed to."""
        loose, taken = self._completion.loose_end.encode(), b""
        while (piece := self._tokenizer.piece(prompt[-1])) and loose.endswith(piece + taken):
            taken = piece + taken
            prompt.pop()
        return taken.decode()

    def _sample(self, row: int) -> int:
        logits = self._runner.logits(row)
        if self._banned:
            logits[self._banned] = -np.inf
        return self._sampler.sample(logits, self._constraint.allowed() if self._constraint else None)

    def _add(self, token: int) -> None:
        self.job.tokens.append(token)
        self._packed.append(token)
        self._sampler.accept(token)
        if token in self._tokenizer.ends:
            self._generated += 1
            self.done = True
            return
        piece = self._tokenizer.written(token)
        repeated = min(self._repeated, len(piece))
        self._repeated -= repeated
        if repeated < len(piece) or not piece:
            self._generated += 1
        self._unsent += self._decoder.decode(piece[repeated:])
        if self._constraint:
            self._constraint.accept(token)
        self._unsent, stopped = cut_at_stop(self._unsent, self._completion.stop)
        if stopped or (self._constraint and self._constraint.complete):
            self.done = True
        elif self._generated >= self._completion.max_tokens or not self._tokens_left:
            self.done = self._cut_off = True

    @property
    def _tokens_left(self) -> int:
        return self.job.prompt_length + self.job.max_tokens - len(self.job.tokens)

    def _look_ahead(self) -> None:
        """Add the tokens that the grammar forces, and guess at those after them."""
        for token in self._constraint.forced() if self._constraint and not self.done else ():
            self._add(token)
            if self.done:
                break
        if not self.done:
            draft = self._constraint.likely() if self._constraint else []
            # Prose is steered away from repeating itself, so a guess that it will is usually wrong.
            if not self._completion.prose:
                draft += guess(self._packed + array("i", draft))
            self.job.draft = draft[: self._tokens_left - 1]


def guess(tokens: "array[int]") -> list[int]:
    """N-gram speculation: what followed the last tokens when they last occurred."""
    data, width = tokens.tobytes(), tokens.itemsize
    for matched, length in GUESSES:
        found = data.rfind(data[-matched * width :], 0, len(data) - width)
        if found >= 0 and found % width == 0:
            return tokens[found // width + matched :][:length].tolist()
    return []
