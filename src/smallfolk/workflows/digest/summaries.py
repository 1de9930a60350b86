"""Reading one story and summarising it."""

from pydantic import BaseModel

from smallfolk import Agent, ReplyError, emit, gather, notice
from smallfolk.text import sentences
from smallfolk.tools.web import Fetcher
from smallfolk.workflows.digest.sources import Post
from smallfolk.workflows.digest.stories import Claim, Story
from smallfolk.workflows.research.checking_text import as_evidence, verify

FULL_POST_CHARS = 400  # A feed's text that is shorter is a teaser, not the article.
CHARS_A_MINUTE = 1400
SENTENCES = 2
CAPTION_CHARS = 30  # A shorter sentence is likely to be a caption or a scrap of a menu.
SUMMARISER = Agent(
    "Summariser",
    "You write news summaries. State the facts directly, and do not speak of the article. Add nothing.",
    temperature=0,
    max_tokens=150,
)
# The headline is left out, so that nothing is written from it and not from the article.
ASK = "Summarise this in two short sentences, in its own language, the main news first."


class Article(BaseModel):
    story: Story
    text: str = ""
    """As much of it as the summariser is to read."""
    length: int = 0


async def read(fetcher: Fetcher, post: Post, max_chars: int) -> Article:
    """The article that a post links to; without a link, the post's own text."""
    story, text = post.story.model_copy(), post.text
    if post.link:
        page = await fetcher.read(post.link)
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
    """The story with those sentences of the model's summary that its article bears out."""
    story, text = article.story.model_copy(), article.text
    if story.unread_reason:
        return story
    text = await _fit_window(summariser, text)
    if text != article.text:
        await notice(f'Only {len(text):,} characters of "{story.title}" fit the model\'s window.')
    story.claims = await _checked_summary(summariser, text)
    story.summary = " ".join(claim.text for claim in story.claims) or None
    if not story.summary:
        story.unread_reason = "it holds no sentence to summarise"
    elif len(text) < article.length:
        part = f"summary of the first {max(1, 100 * len(text) // article.length)}%"
        story.note = f"{story.note}; {part}" if story.note else part
    return story


async def _checked_summary(summariser: Agent, text: str) -> list[Claim]:
    own = [Claim(text=" ".join(sentence.split()), quote=sentence) for sentence in sentences(text)]
    if len(own) <= SENTENCES:
        return own
    opening = [claim for claim in own if len(claim.text) >= CAPTION_CHARS] or own
    try:
        draft = await summariser.speak(ASK, context=as_evidence(text), quiet=True)
    except ReplyError as error:
        await notice(f"{error} The article's opening stands in.")
        return opening[:SENTENCES]
    first, *rest = await gather(*(_verified(summariser, sentence, text) for sentence in sentences(draft)))
    # The first sentence has the main news, and the others make no sense without it.
    kept = [first or opening[0], *filter(None, rest)] if first or any(rest) else opening[:SENTENCES]
    return list({claim.text: claim for claim in kept}.values())


async def _verified(summariser: Agent, sentence: str, text: str) -> Claim | None:
    _, claims = await verify(sentence, text, "Summarise the text.", writer=summariser.name, kind="summary")
    if claims and claims[0].verified:
        return Claim(text=claims[0].text, quote=" … ".join(claim.quote for claim in claims))
    await emit(
        "check", f"Left out, as it was not verified: {sentence}", agent=summariser.name, outcome="dropped"
    )
    return None


async def _fit_window(summariser: Agent, text: str) -> str:
    """As much of the text's start as leaves room for the summary, and for the questions that check it."""
    while len(text) > 200:
        missing_tokens = 2 * summariser.max_tokens - await summariser.room(ASK, context=text)
        if missing_tokens <= 0:
            break
        estimate = min(len(text) - 4 * missing_tokens, len(text) * 9 // 10)
        text = _start(text, max(estimate, len(text) // 4))
    return text


def _start(text: str, chars: int) -> str:
    """The text's start, ending with a sentence if that costs less than half."""
    if len(text) <= chars:
        return text
    cut = text.rfind("".join(sentences(text[:chars])[-1:]), 0, chars)
    return text[:cut].rstrip() if cut > chars // 2 else text[:chars].rpartition(" ")[0] or text[:chars]
