"""Exquisite Corpse: a story by writers who each see only its last lines."""

from itertools import cycle, islice
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from smallfolk import Input, Text, gather, load_agent, rng, workflow
from smallfolk.text import for_markdown, sentences

*WRITERS, CRITIC, TRANSLATOR = (
    load_agent(Path(__file__).with_name(f"{name}.md"))
    for name in ("poet", "noir", "sci-fi", "absurdist", "critic", "translator")
)
OPENINGS = (
    "The lighthouse keeper found a door at the bottom of the sea.",
    "On the morning the clocks ran backwards, Ada sold her last umbrella.",
    "Nobody in the village would say who had ordered the piano.",
    "The night train stopped at a station that was not on any map.",
    "My grandmother left me a key, a parrot and a warning.",
    "The letter arrived forty years late, and it was still warm.",
    "When the snow melted, there was a staircase in the field.",
    "The last librarian on Mars had one book overdue.",
)
CONTINUE = "Continue this story:\n\n{lines}\n\nWrite what happens next, {style}."
TOKENS_PER_SENTENCE = 50
"""Enough for a long one, so that a passage ends before the token limit would cut it."""
REVIEW = (
    "Score how well the story holds together, how inventive it is, and how smoothly each paragraph leads to "
    "the next. Then say in two sentences what works and what does not."
)
Score = Annotated[int, Field(ge=1, le=10)]


class Turn(BaseModel):
    speaker: str
    text: str


class Critique(BaseModel):
    coherence: Score
    creativity: Score
    transitions: Score
    comment: str = Field(max_length=1000)


class Story(BaseModel):
    story: str
    opening: str
    turns: list[Turn]
    critique: Critique | None = None
    translation: str | None = None

    def to_markdown(self) -> str:
        parts = [self.story]
        if review := self.critique:
            scores = ", ".join(f"{quality} {score}/10" for quality, score in review if quality != "comment")
            parts += ["## Critique", f"{scores.capitalize()}.", review.comment]
        if self.translation:
            parts += ["## Translation", self.translation]
        return for_markdown("\n\n".join(parts))


@workflow
async def corpse(
    seed: Annotated[Text | None, Field(description="The opening sentence. Default: a random one.")] = None,
    turns: Annotated[int, Field(ge=1, le=1000, description="How many passages are written.")] = 6,
    overlap: Annotated[int, Field(ge=1, description="How many of the last sentences a writer sees.")] = 2,
    max_tokens: Annotated[
        int, Field(ge=1, description="The most tokens in a passage."), Input("tokens")
    ] = 150,
    critique: Annotated[bool, Field(description="Have a critic score the story.")] = False,
    translate: Annotated[Text | None, Field(description="A language to translate the story into.")] = None,
) -> Story:
    """Write a story in turns, each writer seeing only the last lines."""
    passages, written = [seed or rng().choice(OPENINGS)], []
    for writer in islice(cycle(WRITERS), turns):
        so_far = "\n\n".join(passages)
        visible = " ".join(sentences(so_far)[-overlap:])
        text = await writer.speak(
            CONTINUE.format(lines=visible, style=writer.description),
            others=[other.name for other in WRITERS],
            heard=so_far,
            max_tokens=max_tokens,
            sentences=max(3, max_tokens // TOKENS_PER_SENTENCE),
        )
        passages.append(" ".join(text.split()))
        written.append(Turn(speaker=writer.name, text=passages[-1]))
    story = "\n\n".join(passages)
    return Story(
        story=story,
        opening=passages[0],
        turns=written,
        critique=await CRITIC.ask(REVIEW, context=story, returns=Critique, quiet=True) if critique else None,
        translation=await translated(passages, translate) if translate else None,
    )


async def translated(passages: list[str], language: str) -> str:
    """Passage by passage: so a story of any length fits, and they run as one batch."""
    parts = await gather(
        *(
            TRANSLATOR.ask(
                f"Translate into {language}:\n\n{passage}", max_tokens=40 + len(passage), quiet=True
            )
            for passage in passages
        )
    )
    return "\n\n".join(parts)
