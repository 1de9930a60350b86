"""Finding the passages that bear on a request, and choosing those that the model reads."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import TypeVar

from pydantic import BaseModel

from smallfolk import step, tell
from smallfolk.library import Hit, Passage, date_in, rerank, searched_text
from smallfolk.workflows.research.quotes import as_text
from smallfolk.workflows.research.sources import Corpus

T = TypeVar("T")

# Scores are on the reranker's scale: a logit from about -11 to 11.
SIMILARITY_WEIGHT = 10.0
"""The reranker misses a match in wholly other words, where the embedder does not."""
DATE_BONUS = 8.0
"""For a passage of the date that the query names. To the reranker, all dates look alike."""
MARGIN = 7.0
"""A passage that scores this far below a search's best is left out."""
NAMED = 2.0
"""A request for a summary names a document if a passage of it scores this much."""
MOST_DOCUMENTS = 50
"""No more are opened for one summary."""


class Documents(BaseModel):
    passages: list[Passage]
    remark: str = ""
    """Says so if they are only a part of what was to be read."""


@step
def search(query: str, corpus: Corpus, candidates: int) -> list[Hit]:
    """The passages that match best, best first."""
    hits = corpus.search(query, candidates)
    if date := date_in(query):  # Passages carry their date in this spelling.
        hits += corpus.search(f"{query} {date}", candidates // 2)
    cosines = {hit.passage: hit.similarity or 0 for hit in hits}
    passages = list(cosines)
    logits = rerank(query, [searched_text(passage) for passage in passages], tell) or [0] * len(passages)
    ranked = [
        Hit(
            passage=passage,
            score=logit
            + SIMILARITY_WEIGHT * cosines[passage]
            + DATE_BONUS * bool(date and passage.date.startswith(date)),
        )
        for passage, logit in zip(passages, logits, strict=True)
    ]
    ranked.sort(key=lambda hit: -hit.score)
    return [hit for hit in ranked if hit.score >= ranked[0].score - MARGIN]


@step
def select(
    searches: list[list[Hit]],
    corpus: Corpus,
    room: int,
    remembered: Sequence[Passage] = (),
    read: Sequence[Passage] = (),
) -> list[Passage]:
    """What fits in `room` tokens: the best of each search in turn, with their documents if short."""
    leads = [found[0].passage for found in searches if found]
    documents = [corpus.passages(lead.source) for lead in leads]
    groups = [
        corpus.everything(at_most=room // 20),
        *([lead] for lead in leads),
        *(document for document in documents if _tokens(document) <= room / 2),
        *([hit.passage] for hit in _in_turns(searches)),
        *documents,
        *([passage] for passage in remembered),
    ]
    return _fitting(groups, room, read, first=leads)


@step
def select_documents(found: list[Hit], corpus: Corpus, room: int) -> Documents:
    """The documents that a request names, or else all. If they do not fit, each section gets its turn."""
    named = [hit.passage.source for hit in found if hit.score >= max(NAMED, found[0].score - MARGIN / 2)]
    sources = list(dict.fromkeys(named)) or corpus.sources()
    passages = [passage for source in sources[:MOST_DOCUMENTS] for passage in corpus.passages(source)]
    sections: dict[str, dict[str, list[Passage]]] = {}
    for passage in passages:
        sections.setdefault(passage.source, {}).setdefault(passage.heading, []).append(passage)
    in_turns = _in_turns(_in_turns(document.values()) for document in sections.values())
    best = [hit.passage for hit in found[:2] if hit.passage.source in sections]
    chosen = _fitting([passages, *([passage] for passage in [*best, *in_turns])], room)
    read = len({passage.source for passage in chosen})
    if read < len(sources):
        return Documents(
            passages=chosen, remark=f"This rests on parts of {read} of the {len(sources):,} documents."
        )
    is_part = len(chosen) < len(passages)
    return Documents(
        passages=chosen, remark=f"This rests on {len(chosen)} of {len(passages):,} passages." * is_part
    )


def _tokens(passages: Sequence[Passage]) -> float:
    """An estimate that holds for any script. Figures take more tokens than words."""
    text = as_text(passages)
    return len(text.encode()) / 4.5 + sum(map(str.isdigit, text)) / 2


def _fitting(
    groups: Iterable[list[Passage]], room: int, read: Sequence[Passage] = (), first: Sequence[Passage] = ()
) -> list[Passage]:
    """Each group that still fits whole, less what was `read`. Each document stays in its order."""
    chosen: list[Passage] = []
    for group in groups:
        more = list(dict.fromkeys(passage for passage in (*chosen, *group) if passage not in read))
        if len(more) == 1 or _tokens(more) <= room:
            chosen = more
    sources = [passage.source for passage in (*first, *chosen)]
    return sorted(chosen, key=lambda passage: (sources.index(passage.source), passage.position))


def _in_turns(lists: Iterable[Iterable[T]]) -> list[T]:
    return [item for turn in zip_longest(*lists) for item in turn if item is not None]
