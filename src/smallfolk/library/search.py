"""Ranking passages by their words (FTS5) and their meaning (embeddings) together."""

import math
import re
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from itertools import pairwise

from pydantic import BaseModel

from smallfolk.events import Listener
from smallfolk.library.embeddings import similarities
from smallfolk.library.helpers.scoring import rerank
from smallfolk.library.languages import language
from smallfolk.library.passages import Passage
from smallfolk.library.search_terms import codes, query_terms, stems, terms
from smallfolk.runs import tell

CANDIDATES = 40
MAX_QUERY_TERMS = 64
MAX_SCORED_ROWS = 20_000  # BM25 costs about 2 µs a row, and a common word is in most rows.
MAX_COMMON_ROWS = 4000
MOST_EMBEDDED = 100  # Of passages that are in no library.
WORDS_WEIGHT = 0.4
RELATED = 0.3
"""From this cosine on, two texts are likely to be on one subject."""
FAINT = 0.15
"""The least cosine of a hit that shares no word with the query."""
CONTEXT_WEIGHT = 0.5
SIMILARITY_WEIGHT = 10.0
"""The reranker misses a match in wholly other words, where the embedder does not."""


class Hit(BaseModel, frozen=True):
    passage: Passage
    score: float
    """Orders the hits of one search. It cannot be compared between searches."""
    similarity: float | None = None
    """The cosine between query and passage, if both have an embedding."""


def indexed_words(passage: Passage, code: str, file_names: str = "") -> tuple[str, str]:
    """The two columns of the full-text index: the text, and the names that it stands under.

    `code` is the language of its document.
    """
    names = " ".join(dict.fromkeys([file_names, passage.title, passage.context]))
    body, context = (
        " ".join(terms(text) + codes(text) + stems(text, code)) for text in (passage.text, names)
    )
    return body, context


def embedded_text(heading: str, text: str) -> str:
    return f"{heading}: {text}" if heading else text


def searched_text(passage: Passage) -> str:
    return passage.labelled


def match_words(
    db: sqlite3.Connection, query: str, languages: Iterable[str], count: int, only: str = "1"
) -> dict[int, float]:
    """The best rows of the table `words` that meet the SQL condition `only`.

    Each has its BM25 score as a share, up to 1, of what a row with all the query's words would score. So a
    chance match of one word stays weak, even where no row matches better. A row that has a long code of the
    query, such as an invoice number, gets 1 more.

    A short query does not show its language, so it is also stemmed in each of the rows' `languages`.
    """
    shares = _match(db, query_terms(query), query, count, only)
    for code in languages:
        for row, share in _match(db, list(dict.fromkeys(stems(query, code))), "", count, only).items():
            shares[row] = max(share, shares.get(row, 0))
    return shares


def _match(db: sqlite3.Connection, words: list[str], query: str, count: int, only: str) -> dict[int, float]:
    """The shares for these words, and for any codes in `query`."""

    def newest(expression: str, most: int = MAX_SCORED_ROWS + 1, among: str = "1") -> tuple[int, int]:
        """How many rows match, up to `most`, and the oldest of those."""
        sql = f"""SELECT count(*), min(rowid)
                  FROM (SELECT rowid FROM words(?) WHERE {among} ORDER BY rowid DESC LIMIT ?)"""
        rows, oldest = db.execute(sql, (expression, most)).fetchone()
        return rows, oldest

    words = words[:MAX_QUERY_TERMS]
    counts = {f'"{word}"': newest(f'"{word}"')[0] for word in words}
    # Other spellings count only where some passage has them.
    spellings = {other: rows for other in _other_spellings(query, words) if (rows := newest(other)[0])}
    if any(other.endswith("*") for other in spellings):  # The code is found, so its words are not missing.
        counts = {term: rows for term, rows in counts.items() if rows or not re.search(r"\d", term)}
    counts |= spellings
    present = sorted(filter(counts.__getitem__, counts), key=counts.__getitem__)
    if sum(counts.values()) > MAX_SCORED_ROWS:  # Words that only other rows have must not crowd out the rest.
        present = [term for term in present if newest(term, 1, only)[0]]
    if not present:
        return {}
    expression, first_row = " OR ".join(present), 0
    if counts[present[0]] > MAX_SCORED_ROWS:  # Every word is common: take the newest passages with them all.
        for expression in (" AND ".join(present[:8]), present[0]):
            rows, first_row = newest(expression, MAX_COMMON_ROWS, only)
            if rows:
                break
    elif counts[present[-1]] > MAX_SCORED_ROWS or newest(expression)[0] > MAX_SCORED_ROWS:
        # The commonest words say least, so they are left out first.
        rows = 0
        expression = " OR ".join(term for term in present if (rows := rows + counts[term]) <= MAX_SCORED_ROWS)
    sql = f"""SELECT rowid, -bm25(words, 1, {CONTEXT_WEIGHT}) AS score FROM words(?)
              WHERE rowid >= ? AND {only} ORDER BY score DESC, rowid LIMIT ?"""
    scores = {row[0]: row[1] for row in db.execute(sql, (expression, first_row, count))}
    (total,) = db.execute("SELECT count(*) FROM words_docsize").fetchone()
    full = max([sum(_rarity(rows, total) for rows in counts.values()), *scores.values()])
    shares = {row: score / full for row, score in scores.items()}
    for code in (f'"{code}"*' for code in codes(query, shortest=6)):
        if 0 < spellings.get(code, 0) <= count:  # Its neighbours in a series have nearly the same words.
            shares |= {
                row: 1 + shares.get(row, 0)
                for (row,) in db.execute(f"SELECT rowid FROM words(?) WHERE {only}", (code,))
            }
    return shares


def _other_spellings(query: str, words: Sequence[str]) -> list[str]:
    """Neighbouring words run together, as in `parttime`, and the codes that end as one in the query does."""
    joined = [f'"{first}{second}"' for first, second in pairwise(words) if (first + second).isalpha()]
    without_years = re.sub(r"(?<![\w/.-])(?<![A-Z0-9] )(?:19|20)\d\d(?![\w/-]| \d)", "", query)
    return joined + [f'"{code}"*' for code in codes(without_years, shortest=4)[:MAX_QUERY_TERMS]]


def _rarity(rows: int, total: int) -> float:
    """The inverse document frequency of a word in `rows` of `total` rows, as FTS5 reckons it."""
    return max(1e-6, math.log((total - rows + 0.5) / (rows + 0.5)))


def fuse(by_words: Mapping[int, float], by_meaning: Mapping[int, float]) -> list[tuple[int, float]]:
    """One score for each row, best first. A row with no embedding yet counts as middling in meaning."""
    middling = sorted(by_meaning.values())[len(by_meaning) // 2] if by_meaning else 0
    rows = {*by_words, *(row for row, cosine in by_meaning.items() if cosine >= FAINT)}
    scores = {r: WORDS_WEIGHT * by_words.get(r, 0) + by_meaning.get(r, middling) for r in rows}
    return sorted(scores.items(), key=lambda scored: (-scored[1], scored[0]))


def copies_last(hits: Sequence[Hit]) -> tuple[list[Hit], int]:
    """The hits in their order, but with copies of a better hit at the end; and how many are no copies."""
    firsts: dict[tuple[str, ...], Hit] = {}
    copies = [
        hit
        for hit in hits
        if firsts.setdefault((hit.passage.context, *hit.passage.text.split()), hit) is not hit
    ]
    return [*firsts.values(), *copies], len(firsts)


def rank(query: str, passages: Sequence[Passage], limit: int = 5, listener: Listener = tell) -> list[Hit]:
    """Search passages that are in no library, such as those of a fetched page."""
    code = language(" ".join(passage.text for passage in passages))
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE words USING fts5 (body, context, tokenize = 'porter ascii')")
        rows = [(row, *indexed_words(passage, code)) for row, passage in enumerate(passages)]
        db.executemany("INSERT INTO words (rowid, body, context) VALUES (?, ?, ?)", rows)
        by_words = match_words(db, query, [code], max(limit, CANDIDATES))
    # Embedding is the dear part: those that share words come first, then the first of the rest.
    chosen = list(dict.fromkeys([*by_words, *range(len(passages))]))[: max(limit, MOST_EMBEDDED)]
    texts = [embedded_text(passages[row].context, passages[row].text) for row in chosen]
    by_meaning = dict(zip(chosen, similarities(query, texts, listener) or [], strict=False))
    scores = fuse(by_words, by_meaning)
    hits = [Hit(passage=passages[row], score=score, similarity=by_meaning.get(row)) for row, score in scores]
    return copies_last(hits)[0][:limit]


def relevance(query: str, passages: Sequence[Passage], cosines: Sequence[float] = ()) -> list[float]:
    """The reranker's logit for each passage, raised by its cosine with the query."""
    texts, nothing = [passage.labelled for passage in passages], [0.0] * len(passages)
    cosines = cosines or similarities(query, texts) or nothing
    logits = rerank(query, texts) or nothing
    return [logit + SIMILARITY_WEIGHT * cosine for logit, cosine in zip(logits, cosines, strict=True)]
