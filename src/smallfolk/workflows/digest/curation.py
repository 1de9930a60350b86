"""Choosing the stories that the reader wants, from their headlines, before any article is read."""

from typing import Annotated

from pydantic import BaseModel, Field

from smallfolk import Agent, gather, notice, step
from smallfolk.library import MemoryStore, similarities
from smallfolk.text import words
from smallfolk.workflows.digest.sources import Post
from smallfolk.workflows.digest.stories import LeftOut

CURATOR = Agent("Curator", temperature=0, max_tokens=100)
LIST_TOPICS = (
    "List the news topics that a reader asks for, and those that they ask to leave out, in their own words. "
    "A wish about style or length is no topic, and a list may be empty.\nThe reader wrote: {}"
)
CONFIDENT = 0.85
"""Small models lean towards yes, so a headline is on a topic only from this probability."""
MAX_RATINGS = 200
"""The latest ones count."""
SIMILAR = 0.45
"""From this cosine, or this share of words, a headline is like one that was rated."""
RATING_WEIGHT = 0.5
"""Against 1 for a topic that the reader has named."""


class Rating(BaseModel):
    id: int
    subject: str
    liked: bool


Names = Annotated[list[Annotated[str, Field(max_length=60)]], Field(max_length=30)]


class Topics(BaseModel):
    wanted: Names
    unwanted: Names


@step
def recall_preferences() -> tuple[list[str], list[Rating]]:
    """What the reader has stated, and what they have rated, oldest first."""
    preferences = MemoryStore().preferences()
    ratings = [
        Rating(id=memory.id, subject=memory.text, liked=memory.liked)
        for memory in preferences
        # A bad report says nothing against its topic. Only a story has a source.
        if memory.kind == "learned" and (memory.liked or memory.source)
    ]
    return [memory.text for memory in preferences if memory.kind == "stated"], ratings[-MAX_RATINGS:]


async def read_topics(statements: list[str]) -> dict[str, bool]:
    """Each topic that the statements name, and whether it is wanted. The last word on a topic stands."""
    listed = await gather(
        *(CURATOR.ask(LIST_TOPICS.format(said), returns=Topics, quiet=True) for said in statements)
    )
    topics = {}
    for said, own in zip(statements, listed, strict=True):
        for name in [*own.wanted, *own.unwanted]:
            if any(word in said.casefold() for word in words(name)):
                topics[name.lower()] = name not in own.unwanted
            else:
                await notice(f'The topic "{name}" is ignored, as it is not in "{said}".')
    return topics


async def curate(
    posts: list[Post], topics: dict[str, bool], ratings: list[Rating]
) -> tuple[list[Post], list[LeftOut]]:
    """The posts in the reader's order, and those on unwanted topics. Equal ones keep the source's order."""
    headlines = [post.story.title or post.text[:200] for post in posts]
    found = await gather(*(_topics_of(headline, list(topics)) for headline in headlines))
    rated = await nearest_ratings(headlines, ratings)
    scored: list[tuple[float, Post]] = []
    left_out = []
    for post, own_topics, rating in zip(posts, found, rated, strict=True):
        story, score = post.story, 0.0
        if unwanted := [topic for topic in own_topics if not topics[topic]]:
            left_out.append(LeftOut(title=story.title, url=story.url, topic=unwanted[0]))
            continue
        if rating and rating.liked:
            score, story.why = RATING_WEIGHT, f"moved up: you liked “{rating.subject}”"
        elif rating:
            score, story.why = -RATING_WEIGHT, f"moved down: you disliked “{rating.subject}”"
        if own_topics:
            score, story.why = score + 1, f"moved up: {', '.join(own_topics)}"
        scored.append((score, post))
    scored.sort(key=lambda pair: -pair[0])
    return [post for _, post in scored], left_out


async def _topics_of(headline: str, topics: list[str]) -> list[str]:
    """One question for each topic: from a list, a small model picks a topic even when none fits."""
    answers = await gather(*(_is_about(headline, topic) for topic in topics))
    return [topic for topic, is_about in zip(topics, answers, strict=True) if is_about]


async def _is_about(headline: str, topic: str) -> bool:
    # The topic comes first, so that all headlines share the question's cache.
    question = f"Is this news story about {topic}?\nHeadline: {headline}"
    answer = await CURATOR.ask(question, returns=bool, probabilities=True, quiet=True)
    return answer.odds[True] >= CONFIDENT


@step
def nearest_ratings(headlines: list[str], ratings: list[Rating]) -> list[Rating | None]:
    """For each headline, the rated subject that is most like it, if one is."""
    nearest: list[Rating | None] = [None] * len(headlines)
    best = [SIMILAR] * len(headlines)
    for rating in ratings:
        likeness = similarities(rating.subject, headlines)
        if likeness is None:
            likeness = [_shared_words(rating.subject, headline) for headline in headlines]
        for number, score in enumerate(likeness):
            if score >= best[number]:
                nearest[number], best[number] = rating, score
    MemoryStore().mark_used({rating.id for rating in nearest if rating})
    return nearest


def _shared_words(subject: str, headline: str) -> float:
    """The share of the subject's words that the headline has, for when there is no helper model."""
    wanted = set(words(subject))
    return len(wanted & set(words(headline))) / max(1, len(wanted))
