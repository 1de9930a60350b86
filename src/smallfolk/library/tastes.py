"""What preferences mean for a run: topics that are liked or not, and a style of writing."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from pydantic import BaseModel

from smallfolk.events import Listener, ignore
from smallfolk.library.checking.claims import entailment
from smallfolk.library.checking.wording import is_english
from smallfolk.library.memory import Memory
from smallfolk.library.search import RELATED, similarities
from smallfolk.library.terms import STOP_WORDS, terms

MAX_RATINGS = 200  # The latest ones count.
TOPIC_CHARS = 200
RATING_WEIGHT = 0.6  # One rating says less than a statement does.

# An embedding hardly tells "crypto" from "no crypto", so code reads these words.
_AGAINST = (
    r"no|not|never|nothing|less|fewer|avoid|skip|hide|hates?|dislikes?|without|except|\w+n['’]t|dont"
    r"|tired|sick|bored|bores?|boring|uninterested|rather than|instead of"
)
_FOR = r"likes?|loves?|prefers?|enjoys?|wants?|more|interested|interests?|follow"
_FILLER = (
    r"i['’]m|am|please|really|very|much|too|any|anything|all|also|care|show|see|read|keep|make|write|use"
)
_FILLER += r"|news|stories|story|articles?|posts?|topics?|things|stuff"
_DISLIKE, _LIKE, _NO_TOPIC = (
    re.compile(rf"(?<![\w-])(?:{cues})(?![\w-])", re.IGNORECASE)
    for cues in (_AGAINST, _FOR, f"{_FILLER}|{_AGAINST}|{_FOR}")
)
_STATEMENTS = re.compile(r"[.!?](?:\s|$)|[;\n。；]|\bbut\b", re.IGNORECASE)
_PARTS = re.compile(
    r"[,，、]|\b(?:and|or|nor)\b|(?<=\w) (?=(?:except|without|rather than|instead of)\b)", re.IGNORECASE
)
_PREFERRED_OVER = re.compile(r"(\bprefers? (?!to\b)[^,.;]{1,100}?) (?:over|to) ", re.IGNORECASE)
_ABOUT_WRITING = re.compile(r"\b(?:reports?|answers?|style|tone|summary|summaries|writing)\b", re.IGNORECASE)
# The styles of a report, with other words for each.
STYLES = {
    "brief": {"short", "shorter", "concise", "terse", "briefly"},
    "informal": {"casual", "friendly", "chatty", "conversational"},
    "formal": {"professional", "academic"},
    "technical": {"detailed"},
}


class Taste(BaseModel, frozen=True):
    topic: str
    liked: bool
    rated: bool = False
    """The topic is the title of something that the user rated."""


class Fit(BaseModel, frozen=True):
    score: float = 0
    """From -1, unwanted, to 1, just what the user asked for."""
    because: Taste | None = None


def tastes(preferences: Sequence[Memory], interests: str = "") -> list[Taste]:
    """The topics in stored preferences and in `interests`. On one topic, the latest word stands."""
    found = [
        Taste(topic=memory.text, liked=memory.liked, rated=True)
        for memory in preferences
        # A bad report says nothing against its topic.
        if memory.kind == "learned" and (memory.liked or memory.source)
    ][-MAX_RATINGS:]
    for text in [*(memory.text for memory in preferences if memory.kind == "stated"), interests]:
        for part, liked in _opinions(text):
            topic = _NO_TOPIC.sub("", part).split()
            while topic and set(terms(topic[0])) <= STOP_WORDS and topic[0] != "IT":
                del topic[0]
            if topic and not (_ABOUT_WRITING.search(part) and _styles_in(part, STYLES)):
                found.append(Taste(topic=" ".join(topic), liked=liked))
    return list({taste.topic.casefold(): taste for taste in found}.values())


def preferred_style(preferences: Sequence[Memory], styles: Collection[str]) -> str | None:
    """The style that the user last asked for; else the best rated one that they did not speak against."""
    votes: Counter[str] = Counter()
    said: dict[str, bool] = {}
    for memory in preferences:
        if memory.kind == "learned":
            votes[memory.style] += 1 if memory.liked else -1
        elif _ABOUT_WRITING.search(memory.text) or _is_only_a_style(memory.text, styles):
            for part, liked in _opinions(memory.text):
                for style in _styles_in(part, styles):
                    said.pop(style, None)
                    said[style] = liked
    asked = [style for style, liked in said.items() if liked]
    rated = [style for style, net in votes.most_common() if net > 0 and style in styles and style not in said]
    return asked[-1] if asked else next(iter(rated), None)


def fits(wanted: Sequence[Taste], texts: Sequence[str], listener: Listener = ignore) -> list[Fit]:
    """How well each short text suits the tastes: its best match that is liked, less its best that is not."""
    matches: list[list[Fit]] = [[Fit()] for _ in texts]
    for taste in wanted:
        for found, strength in zip(matches, _strengths(taste, texts, listener), strict=True):
            found.append(Fit(score=strength if taste.liked else -strength, because=taste))
    ends = [(max(found, key=lambda f: f.score), min(found, key=lambda f: f.score)) for found in matches]
    return [
        Fit(score=best.score + worst.score, because=(best if best.score > -worst.score else worst).because)
        for best, worst in ends
    ]


def _strengths(taste: Taste, texts: Sequence[str], listener: Listener) -> Iterator[float]:
    """How much each text is on a topic, from 0 to 1, by whichever sign is strongest."""
    topic = _stems(taste.topic)
    cosines = similarities(taste.topic, texts, listener) or [0] * len(texts)
    for text, cosine in zip(texts, cosines, strict=True):
        shared = len(topic & _stems(text)) / len(topic) if topic else 0
        strength = max(shared**2, (cosine - RELATED) / 0.2)
        # An embedding does not put a football match near "sports". The entailment model does.
        if strength < 1 and not taste.rated and is_english(text) and is_english(taste.topic):
            chance = (
                entailment(f"The topic of this article is {taste.topic}.", text[:TOPIC_CHARS], listener) or 0
            )
            strength = max(strength, (chance - 0.2) / 0.4)
        yield min(1, strength) * (RATING_WEIGHT if taste.rated else 1)


def _opinions(text: str) -> Iterator[tuple[str, bool]]:
    """Each part of a statement, and whether it is liked. "No crypto or sport" is against both."""
    for statement in _STATEMENTS.split(_PREFERRED_OVER.sub(r"\1, not ", text)):
        liked = True
        for part in _PARTS.split(statement):
            liked = not _DISLIKE.search(part) and (liked or bool(_LIKE.search(part)))
            yield part, liked


def _styles_in(text: str, styles: Collection[str]) -> list[str]:
    return [style for style in styles if {style, *STYLES.get(style, ())} & set(terms(text))]


def _is_only_a_style(text: str, styles: Collection[str]) -> bool:
    """True of "keep it short", and not of "formal methods"."""
    return all(_styles_in(word, styles) for word in set(terms(_NO_TOPIC.sub("", text))) - STOP_WORDS)


def _stems(text: str) -> set[str]:
    return {term.removesuffix("s") if len(term) > 3 else term for term in set(terms(text)) - STOP_WORDS}
