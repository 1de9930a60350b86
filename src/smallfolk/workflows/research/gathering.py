"""Finding the passages that bear on a request, and choosing those that the model reads."""

from collections.abc import Iterable, Sequence

from smallfolk import step
from smallfolk.library import Evidence, Hit, Passage, date_in
from smallfolk.workflows.research.sources import Corpus, in_turns

# Scores are on the reranker's scale: a logit from about -11 to 11.
DATE_BONUS = 8.0
"""For a passage of the date that the query names. To the reranker, all dates look alike."""
MARGIN = 7.0
"""A passage that scores this far below a search's best is left out, unless it is among the `FEWEST`."""
FEWEST = 3
"""So many of a search's best are read whatever they score. A question's second part scores far lower."""


@step
def search(query: str, corpus: Corpus, candidates: int) -> list[Hit]:
    """The passages that match best, best first."""
    hits = corpus.search(query, candidates)
    if date := date_in(query):  # Passages carry their date in this spelling.
        hits += corpus.search(f"{query} {date}", candidates // 2)
    cosines = {hit.passage: hit.similarity or 0 for hit in hits}
    scores = Evidence(cosines).scores(query, list(cosines.values()))
    ranked = [
        Hit(passage=passage, score=score + DATE_BONUS * bool(date and passage.date.startswith(date)))
        for passage, score in zip(cosines, scores, strict=True)
    ]
    ranked.sort(key=lambda hit: -hit.score)
    return ranked


def near_best(hits: Sequence[Hit], margin: float = MARGIN) -> list[Hit]:
    return [hit for hit in hits if hit.score >= hits[0].score - margin]


@step
def select(
    searches: list[list[Hit]],
    corpus: Corpus,
    room: int,
    remembered: Sequence[Passage] = (),
    read: Sequence[Passage] = (),
    earlier: Sequence[tuple[str, int]] = (),
) -> list[Passage]:
    """What fits in `room` tokens: the best of each search in turn, with their documents if short.

    If what was read for the `earlier` turn has the best passage, it is kept, since the engine still holds it.
    """
    searches = [found[: max(FEWEST, len(near_best(found)))] for found in searches]
    leads = [found[0].passage for found in searches if found]
    if leads and {(lead.source, lead.position) for lead in leads} <= set(earlier):
        known = {
            (one.source, one.position): one for source in dict(earlier) for one in corpus.passages(source)
        }
        kept = [known[place] for place in earlier if place in known]
        more = [hit.passage for found in searches for hit in near_best(found[:3], MARGIN / 2)]
        if tokens(both := list(dict.fromkeys([*kept, *more]))) <= 1.5 * room:
            return both
    documents = [corpus.passages(lead.source) for lead in leads]
    groups = [
        corpus.everything(at_most=room // 20),
        *([lead] for lead in leads),
        *(document for document in documents if tokens(document) <= room / 2),
        *([hit.passage] for hit in in_turns(searches)),
        *documents,
        *([passage] for passage in remembered),
    ]
    return _fitting(groups, room, read, first=leads)


def tokens(passages: Sequence[Passage]) -> float:
    """An estimate that holds for any script. Figures take more tokens than words."""
    text = Evidence(passages).text
    return len(text.encode()) / 4.5 + sum(map(str.isdigit, text)) / 2


def _fitting(
    groups: Iterable[list[Passage]], room: int, read: Sequence[Passage] = (), first: Sequence[Passage] = ()
) -> list[Passage]:
    """Each group that still fits whole, less what was `read`. Each document stays in its order."""
    chosen: list[Passage] = []
    for group in groups:
        more = list(dict.fromkeys(passage for passage in (*chosen, *group) if passage not in read))
        if len(more) == 1 or tokens(more) <= room:
            chosen = more
    sources = [passage.source for passage in (*first, *chosen)]
    return sorted(chosen, key=lambda passage: (sources.index(passage.source), passage.position))
