"""A choice among options, scored from the model's probabilities for their tokens.

The options' tokens form a tree. The model is asked only where it branches, so options that begin with
different tokens cost one evaluation together, however long they are.
"""

import asyncio
import random
from collections import defaultdict

from smallfolk.engine.backend import Backend, Score
from smallfolk.engine.scheduler import common_length

NEGLIGIBLE = 1e-4
"""The options of a branch that is less likely than this share it equally, and the model is not asked."""
SEAM = 64
"""Characters at the end of a prompt that are tokenized again with each option, as a token may span both."""


class Choice:
    def __init__(self, backend: Backend, owner: str) -> None:
        self._backend, self._owner = backend, owner
        self.probabilities: dict[str, float] = {}
        self._prompt: list[int] = []
        self.endings: dict[str, list[int]] = {}
        """The tokens that follow the prompt for each option."""
        self.evaluated = 0

    async def tokenize(self, prompt: str, tokens: list[int], options: dict[str, str]) -> None:
        """`tokens` are those of `prompt`. `options` maps each option to its text as the model reads it."""
        texts = [prompt[-SEAM:] + text for text in ("", *options.values())]
        seam, *joined = await asyncio.gather(*map(self._backend.tokenize, texts))
        kept = min(common_length(seam, option) for option in joined)
        self._prompt = tokens[: len(tokens) - (len(seam) - kept)]
        self.endings = {option: whole[kept:] for option, whole in zip(options, joined, strict=True)}

    async def score(self) -> None:
        self.probabilities = dict.fromkeys(self.endings, 0.0)
        await self._share(self._prompt, self.endings, 1.0, [])

    def pick(self, temperature: float, seed: int) -> str:
        best = max(self.probabilities, key=self.probabilities.__getitem__)
        if temperature <= 0:
            return best
        weights = [(p / self.probabilities[best]) ** (1 / temperature) for p in self.probabilities.values()]
        return random.Random(seed).choices(list(self.probabilities), weights)[0]

    async def _share(
        self, prompt: list[int], endings: dict[str, list[int]], probability: float, shorter: list[str]
    ) -> None:
        """Share a branch's probability among its options, given the tokens that each still needs.

        `shorter` are the options that ended on the way here. They get what the model would write that is no
        longer option: beside "Paris, Texas", the words "Paris, France" count for "Paris".
        """
        shorter = [option for option, ending in endings.items() if not ending] or shorter
        branches = defaultdict[int, dict[str, list[int]]](dict)
        for option, ending in endings.items():
            if ending:
                branches[ending[0]][option] = ending[1:]
        if not branches or probability < NEGLIGIBLE or (len(endings) == 1 and not shorter):
            self._give(list(endings), probability)
            return
        shares = [1.0]
        if shorter or len(branches) > 1:
            scores = await self._backend.score(Score(prompt, list(branches), self._owner, closed=not shorter))
            shares = scores.probabilities
            self.evaluated += scores.evaluated
        self._give(shorter, probability * max(0.0, 1 - sum(shares)))
        await asyncio.gather(
            *(
                self._share([*prompt, token], rest, probability * share, shorter)
                for (token, rest), share in zip(branches.items(), shares, strict=True)
            )
        )

    def _give(self, options: list[str], probability: float) -> None:
        for option in options:
            self.probabilities[option] += probability / len(options)
