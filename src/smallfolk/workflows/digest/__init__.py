"""The news digest."""

import time
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from smallfolk import ArgumentError, emit, gather, notice, step, workflow
from smallfolk.library import MemoryStore
from smallfolk.tools.web import Fetcher
from smallfolk.workflows.digest.curation import curate, read_topics, recall_preferences
from smallfolk.workflows.digest.sources import HN_API, Listing, Post, top_stories
from smallfolk.workflows.digest.stories import Digest, Story
from smallfolk.workflows.digest.summaries import SUMMARISER, Article, read, summarise

MIN_HEADLINES = 30
"""A reader with preferences gets a choice from this many, or from three for each story."""


def _rated(arguments: dict[str, Any], result: dict[str, Any]) -> list[dict[str, str]]:
    return [
        {
            "subject": story.title,
            "source": story.url,
            "quotes": "\n\n".join(claim.quote for claim in story.claims if not claim.is_quote),
        }
        for story in map(Story.model_validate, result["stories"])
    ]


def _check(feed: tuple[str, ...], hn_api: str | None) -> None:
    with ArgumentError.about("feed"):
        for address in feed:
            Fetcher.address(address)
    if hn_api:
        with ArgumentError.about("hn_api"):
            Fetcher.address(hn_api)


@workflow(check=_check, rated=_rated)
async def digest(
    stories: Annotated[int, Field(ge=1, le=100, description="How many stories to read.")] = 5,
    max_article_chars: Annotated[
        int, Field(ge=100, le=200_000, description="How much of each article its summariser reads.")
    ] = 3000,
    interests: Annotated[
        str,
        Field(max_length=2000, description='What to put first or leave out: "databases, Rust, no crypto".'),
    ] = "",
    feed: Annotated[
        tuple[str, ...],
        Field(max_length=100, description="An RSS or Atom feed to read in place of Hacker News. Repeatable."),
    ] = (),
    new: Annotated[bool, Field(description="Skip stories that an earlier digest showed.")] = False,
    hn_api: Annotated[
        str | None, Field(description="The Hacker News API, up to /v0. With feeds, both are read.")
    ] = None,
    allow_private_hosts: Annotated[
        bool, Field(description="Follow stories' links to this device and its local network.")
    ] = False,
) -> Digest:
    """Summarise and rank today's stories from Hacker News or your feeds."""
    fetcher = Fetcher(allow_private_hosts=allow_private_hosts)
    feeds = list(dict.fromkeys(map(Fetcher.address, feed)))
    api = Fetcher.address(hn_api) if hn_api else None if feeds else HN_API

    @step
    async def list_stories(count: int) -> Listing:
        return await top_stories(fetcher, api, feeds, count, MemoryStore().seen() if new else set())

    @step
    async def read_article(post: Post) -> Article:
        return await read(fetcher, post, max_article_chars)

    async def cover(number: int, post: Post) -> Story:
        summariser = replace(SUMMARISER, name=f"{SUMMARISER.name} {number}")
        story = await summarise(summariser, await read_article(post))
        await emit("story", f"{story.title}: {story.said()}", agent=summariser.name, id=story.id)
        return story

    statements, ratings = await recall_preferences()
    if interests.strip():
        statements.append(interests)
    listing = await list_stories(max(MIN_HEADLINES, 3 * stories) if statements or ratings else stories)
    for source in listing.unread:
        await notice(f"Could not read {source.source}: {source.reason}.")

    ranked, left_out = await curate(listing.posts, await read_topics(statements), ratings)
    chosen = ranked[:stories]
    covered = await gather(*(cover(number, post) for number, post in enumerate(chosen, 1)))
    unread_last = sorted(covered, key=lambda story: story.summary is None)
    date = await mark_seen(chosen)
    return Digest(date=date, stories=unread_last, left_out=left_out, unread_sources=listing.unread)


@step
def mark_seen(posts: list[Post]) -> str:
    """Note the stories for `--new`, and give today's date."""
    MemoryStore().mark_seen(key for post in posts for key in sorted(post.keys))
    return time.strftime("%A %d %B %Y").replace(" 0", " ")
