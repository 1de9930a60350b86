"""What a model reads of one document: all of a short one, and what a search finds in a long one."""

from collections.abc import Sequence

from smallfolk.library.passages import Passage
from smallfolk.library.search import rank, relevance

FOUND_PER_SUBJECT = 3


def excerpt(passages: list[Passage], subjects: Sequence[str], budget: int) -> list[Passage]:
    if not subjects or sum(map(_size, passages)) <= budget:
        return passages
    # Each subject's best passage comes first. Then the opening, which says what the document is.
    found = [_search(subject, passages) for subject in subjects]
    best = [passage for each in found for passage in each[:1]]
    others = [each[place] for place in range(1, FOUND_PER_SUBJECT) for each in found if place < len(each)]
    chosen: dict[int, Passage] = {}
    for passage in [*best, passages[0], *others]:
        if passage.position not in chosen and (_size(passage) <= budget or not chosen):
            chosen[passage.position] = passage
            budget -= _size(passage)
    return [chosen[position] for position in sorted(chosen)]


def _search(subject: str, passages: list[Passage]) -> list[Passage]:
    found = [hit.passage for hit in rank(subject, passages, 8)]
    scores = dict(zip(found, relevance(subject, found), strict=True))
    return sorted(found, key=lambda passage: -scores[passage])


def _size(passage: Passage) -> int:
    return len(f"{passage.heading}{passage.text}".encode(errors="replace"))
