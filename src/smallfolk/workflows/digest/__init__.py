"""The news digest."""

import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from smallfolk.agents.markdown import load_agent
from smallfolk.library import memory
from smallfolk.library.tastes import Fit, Taste, fits, tastes
from smallfolk.runs import emit, gather, notice, on_commit, step, tell, workflow
from smallfolk.store import open_store
from smallfolk.tools.web import Fetcher, typed_address
from smallfolk.workflows.digest import sources, summaries
from smallfolk.workflows.digest.curation import curate
from smallfolk.workflows.digest.sources import HN_API, Listing, Post
from smallfolk.workflows.digest.stories import Digest, Story

HERE = Path(__file__).parent


@workflow
async def digest(
    stories: Annotated[int, Field(ge=1, le=100, description="How many stories to read.")] = 5,
    max_article_chars: Annotated[
        int, Field(ge=100, le=200_000, description="How much of each article its summariser reads.")
    ] = 3000,
    interests: Annotated[
        str, Field(max_length=2000, description='What to rank first or last: "databases, Rust, no crypto".')
    ] = "",
    feed: Annotated[
        tuple[str, ...],
        Field(max_length=100, description="An RSS or Atom feed to read in place of Hacker News. Repeatable."),
    ] = (),
    new: Annotated[bool, Field(description="Skip stories that an earlier digest showed.")] = False,
    hn_api: Annotated[
        str | None, Field(description="The Hacker News API, up to /v0. With --feed, both are read.")
    ] = None,
    allow_private_hosts: Annotated[
        bool, Field(description="Follow stories' links to this device and its local network.")
    ] = False,
) -> Digest:
    """Summarise and rank today's stories from Hacker News or your feeds."""
    fetcher = Fetcher(allow_private_hosts=allow_private_hosts)
    feeds = list(dict.fromkeys(map(typed_address, feed)))
    api = typed_address(hn_api) if hn_api else None if feeds else HN_API
    summariser, curator = load_agent(HERE / "summariser.md"), load_agent(HERE / "curator.md")

    @step
    async def list_stories() -> Listing:
        return await sources.top_stories(fetcher, api, feeds, stories, _seen() if new else set())

    @step
    async def read_article(post: Post) -> summaries.Article:
        return await summaries.read(fetcher, post, max_article_chars)

    async def cover(number: int, post: Post) -> Story:
        agent = replace(summariser, name=f"{summariser.name} {number}")
        story = await summaries.summarise(agent, await read_article(post))
        await emit("story", f"{story.title}: {story.said()}", agent=agent.name, id=story.id)
        return story

    listing = await list_stories()
    for source in listing.unread:
        await notice(f"Could not read {source.source}: {source.reason}.")
    covered = await gather(*(cover(number, post) for number, post in enumerate(listing.posts, 1)))
    wanted, suits = await weigh_stories(covered, interests)
    ranked = await curate(curator, covered, suits, wanted)
    return Digest(date=await mark_seen(listing.posts), stories=ranked, unread_sources=listing.unread)


@step
def weigh_stories(stories: list[Story], interests: str) -> tuple[list[Taste], list[Fit]]:
    """The reader's tastes, from `interests` and from memory, and how well each story suits them."""
    with closing(open_store()) as db:
        preferences = memory.preferences(db)
    wanted = tastes(preferences, interests)
    suits = fits(wanted, [f"{story.title}. {story.summary or ''}" for story in stories], tell)
    telling = {fit.because.topic for fit in suits if fit.because}
    on_commit(lambda db: memory.mark_used(db, [kept.id for kept in preferences if kept.text in telling]))
    return wanted, suits


@step
def mark_seen(posts: list[Post]) -> str:
    """Note the stories for `--new`, and give today's date."""
    on_commit(lambda db: memory.mark_seen(db, [key for post in posts for key in sorted(post.keys)]))
    return time.strftime("%A %d %B %Y").replace(" 0", " ")


def _seen() -> set[str]:
    with closing(open_store()) as db:
        return memory.seen(db)
