"""Where stories come from: Hacker News, and RSS or Atom feeds."""

import asyncio
import html
import io
import json
import re
from collections.abc import Collection
from itertools import chain, zip_longest
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel

from smallfolk.library import Unread, plain_text
from smallfolk.tools.web import Fetcher, FetchError
from smallfolk.workflows.digest.stories import Story

HN_API = "https://hacker-news.firebaseio.com/v0"
HN_DISCUSSION = "https://news.ycombinator.com/item?id={}"
HN_LIST_LENGTH = 500
MAX_FAILED_ITEMS = 10
MAX_TITLE_CHARS = 300
# An & that starts no entity, outside CDATA. In UTF-16 a zero byte follows it, and it is left alone.
_BARE_AMPERSAND = re.compile(rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:#\w+|\w{2,});|\0)", re.DOTALL)


class Post(BaseModel):
    """A story as its source lists it."""

    story: Story
    link: str = ""
    """The article's address, as given."""
    text: str = ""
    """What the post itself says."""

    @property
    def keys(self) -> set[str]:
        """By any of these it is the same story, wherever it is listed."""
        if self.story.discussion:
            return {self.story.discussion, self.link} - {""}
        return {self.link or f"{self.story.url} {self.story.id}"}


class Listing(BaseModel):
    posts: list[Post] = []
    unread: list[Unread] = []

    def add(self, post: Post | None, seen: Collection[str] = ()) -> None:
        """Take a post, unless it was seen or is here already."""
        if post and not any(key in seen or any(key in kept.keys for kept in self.posts) for key in post.keys):
            self.posts.append(post)


async def top_stories(
    fetcher: Fetcher, api: str | None, feeds: list[str], count: int, seen: Collection[str]
) -> Listing:
    """The first story of each source, then the second of each, and so on."""
    listings = await asyncio.gather(
        *([hacker_news(fetcher, api, count, seen)] if api else []),
        *(feed(fetcher, url, count, seen) for url in feeds),
    )
    merged = Listing(unread=[source for listing in listings for source in listing.unread])
    for post in chain.from_iterable(zip_longest(*(listing.posts for listing in listings))):
        if len(merged.posts) < count:
            merged.add(post)
    if all(listing.unread and not listing.posts for listing in listings):
        raise FetchError(" ".join(f"Cannot read {one.source}: {one.reason}." for one in merged.unread[:3]))
    return merged


async def hacker_news(fetcher: Fetcher, api: str, count: int, seen: Collection[str]) -> Listing:
    """The top stories. In place of one that is gone or was seen, the next is taken."""
    api, listing = api.rstrip("/"), Listing()

    async def get(name: str) -> Any:
        try:
            return json.loads((await fetcher.get(f"{api}/{name}.json", typed=True)).body)
        except (ValueError, RecursionError):
            return FetchError("its answer is not JSON")
        except FetchError as error:
            return error

    ids = await get("topstories")
    if not isinstance(ids, list):
        reason = str(ids) if isinstance(ids, FetchError) else "its answer is not a list of stories"
        return Listing(unread=[Unread(source=f"{api}/topstories.json", reason=reason)])
    numbers = dict.fromkeys(number for number in ids[:HN_LIST_LENGTH] if isinstance(number, int))
    waiting = [number for number in numbers if HN_DISCUSSION.format(number) not in seen]
    while waiting and (wanted := count - len(listing.posts)) and len(listing.unread) < MAX_FAILED_ITEMS:
        batch, waiting = waiting[:wanted], waiting[wanted:]
        for number, item in zip(batch, await asyncio.gather(*(get(f"item/{n}") for n in batch)), strict=True):
            if isinstance(item, FetchError):
                listing.unread.append(Unread(source=f"{api}/item/{number}.json", reason=str(item)))
            else:
                listing.add(_item(number, item), seen)
    return listing


def _item(number: int, item: object) -> Post | None:
    if not isinstance(item, dict) or item.get("dead") or item.get("deleted"):
        return None
    title, link, text = (_text(item.get(name)) for name in ("title", "url", "text"))
    if not (title or link or text):
        return None
    discussion = HN_DISCUSSION.format(number)
    points, comments = (
        n if isinstance(n := item.get(name), int) else None for name in ("score", "descendants")
    )
    story = Story(
        id=number,
        title=_title(html.unescape(title)),  # Only entities: in "The <dialog> element", the tag is a word.
        url=_linkable(link) or discussion,
        points=points,
        comments=comments,
        discussion=discussion,
    )
    return Post(story=story, link=link, text=plain_text(text))


async def feed(fetcher: Fetcher, url: str, count: int, seen: Collection[str]) -> Listing:
    """A feed's newest entries that were not seen."""
    try:
        response = await fetcher.get(url, typed=True)
        return await asyncio.to_thread(_entries, response.url, response.body, response.charset, count, seen)
    except FetchError as error:
        return Listing(unread=[Unread(source=url, reason=str(error))])


def _entries(url: str, body: bytes, charset: str | None, count: int, seen: Collection[str]) -> Listing:
    import feedparser

    media_type = f"application/xml; charset={charset}" if charset else "application/xml"
    headers = {"content-location": url, "content-type": media_type}
    # feedparser would take a bare & for an entity, and turn AT&T into AT&T; and &copy=2 into ©=2.
    body = _BARE_AMPERSAND.sub(lambda found: found[1] or b"&amp;", body)
    # A stream, because it would take bare bytes for the name of a file.
    parsed = feedparser.parse(io.BytesIO(body), response_headers=headers, sanitize_html=False)
    if not parsed.get("version") and not parsed.entries:
        raise FetchError("it is not an RSS or Atom feed")
    if parsed.bozo and not parsed.entries:
        raise FetchError("the feed is damaged")
    entries = parsed.entries
    if all(map(_date, entries)):
        entries = sorted(entries, key=_date, reverse=True)
    address = urlsplit(url)
    home = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()  # Without a password.
    listing = Listing()
    for entry in entries:
        if len(listing.posts) == count:
            break
        link, title = _text(entry.get("link")), _title(_written(entry.get("title_detail")))
        if not entry.get("links"):  # feedparser then offers the entry's id, which may be no address.
            link = _linkable(link)
        text = max(map(_written, [*entry.get("content", []), entry.get("summary_detail")]), key=len)
        if name := _text(entry.get("id")) or link or title or text[:100]:
            story = Story(id=name, title=title, url=_linkable(link) or home)
            listing.add(Post(story=story, link=link, text=text), seen)
    return listing


def _date(entry: Any) -> Any:
    # Read as a plain dict: feedparser warns when it is asked for an update time that an entry lacks.
    return entry.get("published_parsed") or dict.get(entry, "updated_parsed")


def _written(detail: Any) -> str:
    if not detail:
        return ""
    return plain_text(_text(detail.value)) if "html" in detail.type else _text(detail.value)


def _text(value: object) -> str:
    return value.encode(errors="replace").decode().strip() if isinstance(value, str) else ""


def _title(text: str) -> str:
    title = " ".join(text.split())
    return title if len(title) <= MAX_TITLE_CHARS else title[: MAX_TITLE_CHARS - 1] + "…"


def _linkable(link: str) -> str:
    """The link, unless it is one such as `javascript:` that a reader should not be offered."""
    try:
        address = urlsplit(link)
    except ValueError:
        return ""
    return link if address.scheme in ("http", "https") and address.hostname else ""
