"""Reading one story and summarising it."""

from pydantic import BaseModel

from smallfolk.agents.agent import Agent
from smallfolk.errors import ReplyError
from smallfolk.library.checking import Checked, check, lead
from smallfolk.library.checking.claims import quoted
from smallfolk.library.checking.wording import is_english, leans_back, share, terms
from smallfolk.runs import notice
from smallfolk.text.sentences import whole_sentences
from smallfolk.tools.web import Fetcher, read_page
from smallfolk.workflows.digest.sources import Post
from smallfolk.workflows.digest.stories import Claim, Story

FULL_POST_CHARS = 400  # A feed's text that is shorter is a teaser, not the article.
CHARS_A_MINUTE = 1400
ENOUGH_WORDS = 30
MOST_WORDS = 75
OPENING_SENTENCES = 10
TELLING_SHARE = 0.4  # Of a headline's words. Fewer may be shared by chance.
# The headline is left out: given one, a small model writes from it and not from the article.
ASK = "Summarise this article in two short sentences, the main news first."


class Article(BaseModel):
    story: Story
    text: str = ""
    """As much of it as the summariser is to read."""
    length: int = 0


async def read(fetcher: Fetcher, post: Post, max_chars: int) -> Article:
    """The article that a post links to; without a link, the post's own text."""
    story, text = post.story.model_copy(), post.text
    if post.link:
        page = await read_page(fetcher, post.link)
        story.title = story.title or page.title
        if page.passages:
            text, story.note = page.text, page.unread_reason
        elif not story.discussion and len(text) >= FULL_POST_CHARS:
            story.note = f"summary from the feed's text, as the page could not be read ({page.unread_reason})"
        else:
            text, story.unread_reason = "", page.unread_reason
    elif not text:
        story.unread_reason = "the post has no link and no text"
    story.title = story.title or "Untitled"
    story.minutes = round(len(text) / CHARS_A_MINUTE) or None
    return Article(story=story, text=_start(text, max_chars), length=len(text))


async def summarise(summariser: Agent, article: Article) -> Story:
    """The story with a summary that passed the claim check, or else with the article's opening."""
    story, text = article.story.model_copy(), article.text
    if story.unread_reason:
        return story
    kept: list[Checked] = []
    if is_english(text):  # The check knows no other language, so no paraphrase in one could stand.
        while (room := await summariser.room(ASK, context=text) - summariser.max_tokens) < 0 and len(
            text
        ) > 200:
            text = _start(text, max(len(text) // 4, min(len(text) + 4 * room, len(text) * 9 // 10)))
        if text != article.text:
            await notice(f'Only {len(text):,} characters of "{story.title}" fit the model\'s window.')
        try:
            draft = await summariser.ask(ASK, context=text, quiet=True)
            kept = await check(draft, text, judge=summariser, agent=summariser.name)
        except ReplyError as error:
            await notice(f"{error} The article's opening stands in.")
    story.claims = [Claim(text=one.text, quote=one.quote) for one in _readable(kept, text, story.title)]
    story.summary = " ".join(claim.text for claim in story.claims) or None
    if not story.summary:
        story.unread_reason = "it holds no sentence to summarise"
    elif len(text) < article.length:
        part = f"summary of the first {max(1, 100 * len(text) // article.length)}%"
        story.note = f"{story.note}; {part}" if story.note else part
    return story


def _readable(kept: list[Checked], text: str, title: str) -> list[Checked]:
    """A few lines in the article's order, which tell the headline's news even if the draft did not."""
    headline = terms(title)

    def told(one: Checked) -> float:
        held = share(headline, terms(one.text))
        return held if held >= TELLING_SHARE else 0

    def merit(at: int) -> float:
        # News comes first in an article, so a later sentence must hold more of the headline to count.
        return told(opening[at]) - 0.05 * at - (at > 0 and leans_back(opening[at].text))

    # The headline said again tells the reader nothing, but the sentence that bears it out does.
    kept = [quoted(text, one.start, one.end) if terms(one.text) <= headline else one for one in kept]
    opening = lead(text, OPENING_SENTENCES)
    best = max(range(len(opening)), key=merit, default=0)
    spare = opening[best : best + 2]
    misses_the_news = spare and max(map(told, kept), default=0) < 0.75 * told(spare[0])
    chosen: list[Checked] = []
    for one in [*spare[: 1 if misses_the_news else 0], *kept, *spare]:
        words = sum(len(earlier.text.split()) for earlier in chosen)
        is_new = all(one.end <= earlier.start or earlier.end <= one.start for earlier in chosen)
        has_room = words + len(one.text.split()) <= MOST_WORDS and (one in kept or words < ENOUGH_WORDS)
        if not chosen or (is_new and has_room):
            chosen.append(one)
    lines: list[Checked] = []
    for one in sorted(chosen, key=lambda one: one.start):
        goes_on = lines and not text[lines[-1].end : one.start].strip()
        is_one_quote = goes_on and not lines[-1].paraphrased and not one.paraphrased
        lines.append(quoted(text, lines.pop().start, one.end) if is_one_quote else one)
    return lines


def _start(text: str, chars: int) -> str:
    """The text's start, ending with a sentence if that costs less than half."""
    if len(text) <= chars:
        return text
    whole = whole_sentences(text[: chars + 1].rpartition(" ")[0] or text[:chars])
    return whole if len(whole) > chars // 2 else text[:chars].rpartition(" ")[0] or text[:chars]
