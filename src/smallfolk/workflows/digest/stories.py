"""A digest's result, and how it is shown."""

from collections import Counter
from html import escape
from itertools import groupby
from urllib.parse import urlsplit

from pydantic import BaseModel

from smallfolk.library import Unread
from smallfolk.text import counted, for_markdown, html_page

_INNER_MARKS = str.maketrans('“”"', "‘’'")
_STYLE = """:root{color-scheme:light dark}body{font:18px/1.55 Georgia,serif;max-width:40em;margin:2em auto;
padding:0 1em}h2{font-size:1.15em;margin:1.8em 0 .1em}p{margin:.4em 0}a{color:inherit}
small,details{font:14px/1.5 system-ui,sans-serif;opacity:.75}summary{cursor:pointer}"""


class Claim(BaseModel):
    text: str
    quote: str
    """The article's own words that bear the text out."""

    @property
    def is_quote(self) -> bool:
        return self.text.split() == self.quote.split()


class Story(BaseModel):
    id: int | str
    title: str
    url: str
    summary: str | None = None
    unread_reason: str | None = None
    claims: list[Claim] = []
    points: int | None = None
    comments: int | None = None
    discussion: str | None = None
    minutes: int | None = None
    """How long the whole article takes to read."""
    note: str | None = None
    """What the summary rests on, if that is not the whole article."""
    why: str | None = None
    """The interest or rating that moved it up or down."""

    def facts(self) -> list[tuple[str, str | None]]:
        """The line under the title: each part, with its link if it has one."""
        site = urlsplit(self.url).hostname or ""
        facts = [
            (site.removeprefix("www."), None),
            (_count(self.points, "point"), None),
            (_count(self.comments, "comment") or (self.discussion and "discussion"), self.discussion),
            (self.minutes and f"{self.minutes} min read", None),
            (self.note, None),
            (self.why, None),
        ]
        return [(text, link) for text, link in facts if text]

    def said(self) -> str:
        """The summary with the article's own words in quotation marks, or why there is none."""
        if not self.claims:
            return f"Not read: {self.unread_reason}."
        return " ".join(
            f"“{' … '.join(claim.text.translate(_INNER_MARKS) for claim in claims)}”"
            if are_quotes
            else " ".join(claim.text for claim in claims)
            for are_quotes, claims in groupby(self.claims, lambda claim: claim.is_quote)
        )


class LeftOut(BaseModel):
    """A story on a topic that the reader does not want."""

    title: str
    url: str
    topic: str


class Digest(BaseModel):
    date: str
    stories: list[Story]
    """Best first."""
    left_out: list[LeftOut] = []
    unread_sources: list[Unread] = []

    def to_markdown(self) -> str:
        parts = [f"# Digest for {self.date}"]
        for number, story in enumerate(self.stories, 1):
            parts += [
                f"## {number}. {_markdown(story.title, story.url)}",
                _markdown(story.said()),
                " · ".join(_markdown(text, link) for text, link in story.facts()),
            ]
        if closing := self._closing():
            parts += ["---", *map(_markdown, closing)]
        return "\n\n".join(filter(None, parts))

    def to_html(self) -> str:
        parts = [f"<h1>Digest for {escape(self.date)}</h1>"]
        for number, story in enumerate(self.stories, 1):
            parts += [
                f"<h2>{number}. {_html(story.title, story.url)}</h2>",
                f"<small>{' · '.join(_html(text, link) for text, link in story.facts())}</small>",
                f"<p>{escape(story.said())}</p>",
            ]
            if quotes := [claim.quote for claim in story.claims if not claim.is_quote]:
                shown = "".join(f"<blockquote>{escape(words)}</blockquote>" for words in quotes)
                parts.append(f"<details><summary>In the article's words</summary>{shown}</details>")
        parts += [f"<p>{escape(line)}</p>" for line in self._closing()]
        return html_page(f"Digest for {self.date}", _STYLE, "\n".join(parts))

    def _closing(self) -> list[str]:
        lines = [] if self.stories else ["There are no new stories."]
        if unwanted := Counter(story.topic for story in self.left_out):
            counts = ", ".join(f"{count} on {topic}" for topic, count in unwanted.items())
            lines.append(f"Stories left out: {counts}.")
        return lines + [f"Could not read {source.source}: {source.reason}." for source in self.unread_sources]


def _count(number: int | None, noun: str) -> str | None:
    return None if number is None else counted(number, noun)


def _markdown(text: str, link: str | None = None) -> str:
    # Nothing in an article's words is markup.
    return for_markdown(text, literal=True, link=link)


def _html(text: str, link: str | None) -> str:
    return f'<a href="{escape(link)}" rel="noreferrer">{escape(text)}</a>' if link else escape(text)
