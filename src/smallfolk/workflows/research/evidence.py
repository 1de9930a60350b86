"""Finding the sentences and table rows that bear on a question, and choosing those that the model reads."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from smallfolk import step, tell
from smallfolk.library import Hit, Passage, date_in, rank, rerank, searched_text
from smallfolk.text import keywords, stem, words
from smallfolk.workflows.research.quotes import Quote, best_first, distinct, numbers, quotes_of, whole_list
from smallfolk.workflows.research.sources import Corpus

# Scores are on the reranker's scale: a logit from about -11 to 11.
SIMILARITY_WEIGHT = 10.0
"""The reranker misses a match in wholly other words, where the embedder does not."""
RECENCY_BONUS = 2.0
"""For the newest of the dated passages that match about equally well."""
NUMBER_BONUS = 4.0
"""For a quote that has the question's numbers. To the reranker, release 22 and release 25 look alike."""
DATE_BONUS = 8.0
"""For a passage of the date that the question names."""
WORDS_BONUS = 6.0
"""For a quote that has the question's words. The reranker scores all rows of a table much alike."""
TABLE_MARGIN = 8.0
"""A table this far below the best quote is still read, since the reranker prefers prose to figures."""
REFERENCES = 6
"""The most documents that are opened because the evidence names them."""

_MONTH_AND_DAY = re.compile(r"(?<=\d{4})-\d\d-\d\d")


@dataclass(frozen=True)
class Reach:
    """How widely a search looks, and how much of what it finds the model reads."""

    candidates: int
    """Passages that the reranker scores."""
    passages: int
    """How many of those are scored again, sentence by sentence."""
    margin: float
    """A quote that scores this far below a search's best is left out."""
    tokens: int
    """About how long the evidence in one prompt may be."""


@step
def search(query: str, corpus: Corpus, reach: Reach, also: Sequence[Passage] = ()) -> list[Quote]:
    """Every quote of the passages that match best, best first. `also` are passages to consider anyway."""
    hits = corpus.search(query, reach.candidates)
    if date := date_in(query):  # Passages carry their date in this spelling.
        hits += corpus.search(f"{query} {date}", reach.candidates // 2)
    if corpus.passage_count <= reach.candidates:
        also = [passage for source in corpus.titles() for passage in corpus.passages(source)]
    first: dict[Passage, Hit] = {}
    for hit in [*hits, *(Hit(passage=passage, score=0) for passage in also)]:
        first.setdefault(hit.passage, hit)
    return _best_quotes(query, list(first.values()), reach.passages)


@step
def follow_references(question: str, found: list[Quote], corpus: Corpus) -> list[Quote]:
    """What other documents, which the best passages name by their title, say on the rest of the question."""
    passages = list(dict.fromkeys(quote.passage for quote in found))[:2]
    naming = [quote for quote in found if quote.passage in passages]
    titles, asked = corpus.titles(), _spaced(question)
    # A text leaves out the "(film)" or ", Ohio" of a title.
    names = {source: _spaced(re.split(r" \(|, ", title)[0]) for source, title in titles.items()}
    links: dict[str, Quote] = {}
    for quote in naming:
        said = _spaced(quote.line)
        for source, name in names.items():
            if name.strip() and name in said and name not in asked and source != passages[0].source:
                links.setdefault(source, quote)
    return best_first(
        quote
        for source, link in list(links.items())[:REFERENCES]
        for quote in _linked_quotes(question, link, names[source].strip(), corpus.passages(source))
    )


def _linked_quotes(question: str, link: Quote, name: str, passages: list[Passage]) -> list[Quote]:
    """The quotes of a document's best passage. They are no more relevant than the `link` that names it."""
    rest = f"{name} {_words_beyond(question, link.in_context)}"
    hits = rank(rest, passages, 1, tell) or [Hit(passage=one, score=0) for one in passages[:1]]
    return [
        quote.model_copy(
            update={
                "score": (quote.score + link.score) / 2,
                "relevance": min(quote.relevance, link.relevance),
            }
        )
        for quote in _best_quotes(rest, hits, passages=1)
    ]


def _words_beyond(question: str, text: str) -> str:
    """The question without the keywords that the text has."""
    held = set(keywords(text))
    return " ".join(word for word in words(question) if stem(word) not in held)


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "


def _best_quotes(query: str, hits: list[Hit], passages: int) -> list[Quote]:
    texts = [searched_text(hit.passage) for hit in hits]
    matches, date = _relevance(query, texts), date_in(query)
    scores = [
        match
        + SIMILARITY_WEIGHT * (hit.similarity or 0)
        + DATE_BONUS * bool(date and hit.passage.date.startswith(date))
        for hit, match in zip(hits, matches, strict=True)
    ]
    scores = _favour_newest(scores, [hit.passage.date for hit in hits])
    with_numbers = [score + _number_bonus(query, text) for score, text in zip(scores, texts, strict=True)]
    best = sorted(range(len(hits)), key=lambda index: -with_numbers[index])[:passages]

    quotes = []
    for index in best:
        own = quotes_of(hits[index].passage)
        own_scores = _relevance(query, [quote.in_context for quote in own])
        for quote, own_score in zip(own, own_scores, strict=True):
            # A sentence often leaves its subject to its neighbours, so its passage counts as much.
            score = scores[index] + (own_score - matches[index]) / 2 + _number_bonus(query, quote.in_context)
            quotes.append(quote.model_copy(update={"score": score, "relevance": matches[index]}))
    quotes = [
        quote.model_copy(update={"score": quote.score + WORDS_BONUS * share})
        for quote, share in zip(quotes, _shares(set(keywords(query)), quotes), strict=True)
    ]
    return best_first(quotes)


def _shares(wanted: set[str], quotes: Sequence[Quote]) -> list[float]:
    """How much of these keywords each quote has. A word counts for more, the fewer quotes have it."""
    held = [wanted & set(keywords(quote.in_context)) for quote in quotes]
    counts = Counter(word for own in held for word in own)
    rarity = {word: math.log(1 + len(quotes) / counts.get(word, 1)) for word in sorted(wanted)}
    return [sum(rarity[word] for word in sorted(own)) / (sum(rarity.values()) or 1) for own in held]


def _relevance(query: str, texts: Sequence[str]) -> list[float]:
    """The reranker's logits. Without it, the share of the query's words that each text has, on its scale."""
    if (logits := rerank(query, texts, tell)) is not None:
        return logits
    wanted = set(keywords(query))
    return [20 * len(wanted & set(keywords(text))) / max(1, len(wanted)) - 10 for text in texts]


def _number_bonus(query: str, text: str) -> float:
    asked, held = (numbers(_MONTH_AND_DAY.sub("", one)) for one in (query, text))
    return NUMBER_BONUS * len(asked & held) / len(asked) if asked else 0


def _favour_newest(scores: list[float], dates: list[str]) -> list[float]:
    floor = max(scores, default=0) - RECENCY_BONUS
    close = {date for date, score in zip(dates, scores, strict=True) if date and score >= floor}
    newest = max(close) if len(close) > 1 else None
    return [score + RECENCY_BONUS * (date == newest) for date, score in zip(dates, scores, strict=True)]


def complements(question: str, found: list[Quote]) -> list[list[Quote]]:
    """What the best quotes may lack: a table's best rows, and the quote with the question's other words."""
    if not found:
        return []
    table = next((quote for quote in found if quote.kind == "row"), None)
    is_near = table and table.score >= found[0].score - TABLE_MARGIN
    rows = [quote for quote in found if table and is_near and quote.passage == table.passage]
    shares = _shares(set(keywords(question)) - set(keywords(found[0].in_context)), found)
    return [rows, [found[shares.index(max(shares))]]]


def select(searches: Sequence[list[Quote]], reach: Reach) -> list[Quote]:
    """The best quotes of each search in turn, as many as fit, in the order in which they are to be read."""
    shortlists = [[one for one in found if one.score >= found[0].score - reach.margin] for found in searches]
    everything = distinct(quote for found in searches for quote in found)
    chosen: list[Quote] = []
    listed = [one for turn in zip_longest(*shortlists) for one in turn if one]
    # What room is left goes to the best sentence's neighbours, which may deny or limit it.
    neighbours = [one for one in everything if one.passage == everything[0].passage and one.kind != "row"]
    for quote in distinct([*listed, *neighbours]):
        # A list is read whole if there is room for it, and so is a table most of whose rows match.
        rows = [other for other in everything if other.kind == "row" and other.passage == quote.passage]
        is_listed = sum(row in listed for row in rows) > max(3, len(rows) / 2)
        for addition in ([quote, *(rows if is_listed else whole_list(quote, everything))], [quote]):
            extended = distinct([*chosen, *addition])
            room = reach.tokens if chosen else 2 * reach.tokens
            if sum(_tokens(one.line) for one in extended) <= room:
                chosen = extended
                break
    passages = [quote.passage for quote in chosen]
    return sorted(chosen or everything[:1], key=lambda quote: (passages.index(quote.passage), quote.start))


def _tokens(line: str) -> float:
    """An estimate that holds for any script. Most tokenizers give each digit a token."""
    return 4 + len(line.encode()) / 4.5 + sum(map(str.isdigit, line))
