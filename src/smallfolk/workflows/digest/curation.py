"""Putting stories in order."""

from collections.abc import Sequence

from smallfolk.agents.agent import Agent
from smallfolk.errors import ReplyError
from smallfolk.library.tastes import Fit, Taste
from smallfolk.models.grammar import one_of
from smallfolk.runs import notice, rng
from smallfolk.workflows.digest.stories import Story

TASTE_WEIGHT = 3  # Against 1 for the whole distance from a list's top to its bottom.
UNREAD_PENALTY = 1.5
CLOSE = 0.45
SHORTLIST = 3
TELLING_FIT = 0.3
NAME_WORDS = 10


async def curate(
    curator: Agent, stories: list[Story], fits: list[Fit], tastes: Sequence[Taste]
) -> list[Story]:
    """Every story exactly once. Code weighs them, and the curator picks the next among those that are close.

    So a weak model cannot bury what the reader asked for, and a good one settles what code cannot.
    """
    merit = {
        n: TASTE_WEIGHT * fit.score - n / len(stories) - UNREAD_PENALTY * (story.summary is None)
        for n, (story, fit) in enumerate(zip(stories, fits, strict=True))
    }
    chance, reader, ranked = rng(), _reader(tastes), []
    while merit:
        best = sorted(merit, key=lambda n: -merit[n])[:SHORTLIST]
        close = [n for n in best if merit[best[0]] - merit[n] <= CLOSE]
        options = {_name(stories[n]): n for n in reversed(close)}
        chosen = best[0]
        if len(options) > 1:
            names = chance.sample(sorted(options), len(options))  # Small models favour the first.
            prompt = "".join(f"- {name}\n" for name in names) + "\nWhich headline should come first?"
            try:
                chosen = options[await curator.ask(prompt, context=reader, returns=one_of(names), quiet=True)]
            except ReplyError as error:
                await notice(f"{error} The story with the best score comes next.")
        del merit[chosen]
        ranked.append(stories[chosen].model_copy(update={"why": _why(fits[chosen])}))
    return ranked


def _name(story: Story) -> str:
    return " ".join(story.title.split()[:NAME_WORDS])[:80].strip()


def _reader(tastes: Sequence[Taste]) -> str | None:
    lines = []
    for verb, liked in (("likes", True), ("does not want", False)):
        if topics := [taste.topic[:80] for taste in tastes if taste.liked == liked][-8:]:
            lines.append(f"The reader {verb}: {'; '.join(topics)}.")
    return "\n".join(lines) or None


def _why(fit: Fit) -> str | None:
    taste = fit.because
    if taste is None or abs(fit.score) < TELLING_FIT:
        return None
    direction = "up" if taste.liked else "down"
    if taste.rated:
        return f"moved {direction}: you {'liked' if taste.liked else 'disliked'} “{taste.topic}”"
    return f"moved {direction}: {taste.topic}"
