"""How much a passage or a sentence bears on a question or a topic."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from smallfolk.events import Listener, ignore
from smallfolk.library.checking import wording
from smallfolk.library.checking.small import RANKER
from smallfolk.library.checking.wording import is_english, one_line, share, statements, terms
from smallfolk.library.passages import Passage
from smallfolk.text.sentences import sentence_ends

if TYPE_CHECKING:
    from smallfolk.library.checking.encoder import Encoder


_CONTRAST = re.compile(r"^(?:However|But|Yet),? ")
_CODE = re.compile(r"```|\);$|\{$|(?:^|\s)// |<!--", re.MULTILINE)


def about(passage: Passage) -> str:
    """The title and heading that it stands under, which a note seldom repeats."""
    return ", ".join(dict.fromkeys(filter(None, (passage.title[:120], passage.heading[:120]))))


def relevance(query: str, passage: Passage, text: str, listener: Listener = ignore) -> float | None:
    """The ranker's logit for some text of a passage, from about -11 to 11. None if it cannot tell."""

    if not (is_english(query) and is_english(passage.text)):
        return None
    with RANKER.use(listener) as model:
        if model is None:
            return None
        return _logit(model, query, f"{about(passage)}: {one_line(text)}".removeprefix(": "))


@lru_cache(maxsize=256)
def _logit(model: "Encoder", query: str, text: str) -> float:
    from smallfolk.library.checking.encoder import ROOM

    asked = model.tokens(query)[: ROOM // 4]
    return float(model.classify(asked, model.tokens(text)[: ROOM - len(asked)])[0])


def closeness(query: str, passage: Passage, text: str, listener: Listener = ignore) -> float:
    """`relevance`, but above 0 for text with all the query's words. With no ranker, their share."""
    logit = relevance(query, passage, text, listener)
    shared = share(terms(query), terms(f"{about(passage)} {text}"))
    if logit is None:
        return 15 * shared - 10
    return max(logit, 0.1) if shared == 1 else logit


def quotable(passage: Passage) -> list[tuple[int, int]]:
    """Its statements that can stand alone, each with what it leans on."""
    text, spans = passage.text, statements(passage.text)

    found = dict.fromkeys(wording.in_context(text, spans, number, number) for number in range(len(spans)))
    return [span for span in found if stands_alone(text, *span)]


def stands_alone(text: str, start: int, end: int) -> bool:
    """Whether a quote reads well by itself: it is whole, no code, and leans on nothing outside it."""
    quote = text[start:end]
    is_jotted = wording.is_item(text, end) or not sentence_ends(text)  # Notes often have no full stops.
    is_whole = wording.is_sentence(quote, least=2) or (is_jotted and len(terms(quote)) > 2)
    return is_whole and not _CODE.search(quote) and not wording.leans_back(_CONTRAST.sub("", quote))


def scored_statements(
    query: str, passage: Passage, listener: Listener = ignore
) -> list[tuple[float, int, int]]:
    """Each counts half by its passage and half by itself, without the title, which would make all alike."""
    whole, bare = closeness(query, passage, passage.text, listener), Passage(source="", text=passage.text)
    return [
        ((whole + closeness(query, bare, passage.text[a:b], listener)) / 2, a, b)
        for a, b in quotable(passage)
    ]
