"""Finding the words of a passage that answer a question, and knowing when there are none.

Two small models must agree. The ranker knows whether a passage is about the question, and the reader
whether it holds what was asked for. Without them, or in another language, shared words decide.
"""

import re
from collections.abc import Sequence

from pydantic import BaseModel

from smallfolk.events import Listener, ignore
from smallfolk.library.checking import rules, wording
from smallfolk.library.checking.relevance import about, relevance, scored_statements
from smallfolk.library.checking.small import READER
from smallfolk.library.checking.wording import Span, is_english, one_line, share, statements, terms
from smallfolk.library.passages import Passage

MOST_WORDS = 60
RANKER_WEIGHT = 1.5
ANSWERED, SURE = -3.0, 8.0
"""Bounds on the reader's log-odds for its answer against none, plus the ranker's weighted logit."""
HOPELESS = -9.0
EXPLAINS = 3.0
LONGEST_SPAN = 30
PHRASE_WORDS = 16
RIVAL = 0.01
"""An answer is widened to take in any other that the reader finds at least this share as likely."""

_YES_OR_NO = re.compile(
    r"(?:is|are|was|were|do|does|did|can|could|should|will|would|has|have|must|may)\b", re.I
)
_OPEN = re.compile(
    r"why\b|how (?:do|does|did|can|should|is|are|was|were|to)\b"
    r"|what (?:(?:is|are) )?(?:caus|driv|happen|must|should|do i\b|the difference)",
    re.I,
)
_EXPLANATION = re.compile(rf"{_OPEN.pattern}|what (?:is|are|was|were)\b", re.I)
_LATEST = re.compile(r" (?:last(?! (?:name|week|month|year|night))(?= \w)|latest|currently|current|now)\b")
_QUANTITY = re.compile(
    r"\bhow (?:many|much|long|old|far|tall|high|big|often)\b|\b(?:what|which) year\b", re.I
)


class Finding(BaseModel, frozen=True):
    """A quote, `passage.text[start:end]`, that bears on a question."""

    passage: Passage
    start: int
    end: int
    answer: str = ""
    """The quote's words that answer; the whole of it where a part might mislead."""
    score: float = 0.0
    sure: bool = False

    @property
    def quote(self) -> str:
        return self.passage.text[self.start : self.end]


def find_answers(
    question: str, passages: Sequence[Passage], *, read: int = 2, listener: Listener = ignore
) -> list[Finding]:
    """Answers from the `read` most relevant passages, best first. Empty if none of them answers."""
    ranked = sorted(((relevance(question, p, p.text, listener), p) for p in passages), key=_best_first)
    found = []
    for place, (logit, passage) in enumerate(ranked):
        if logit is None:
            found.append(_by_words(question, passage))
        elif place < read and logit > HOPELESS:
            found.append(_by_reading(question, passage, logit, listener))
    if not any(found) and (timeless := _LATEST.sub("", question)) != question:
        # A note that says when the boiler was serviced does not say that this was the last time.
        nearly = find_answers(timeless, [passage for _, passage in ranked[:1]], listener=listener)
        return [
            one.model_copy(update={"sure": False, "answer": clipped(one_line(one.quote), one.answer)})
            for one in nearly
        ]
    return sorted(filter(None, found), key=lambda finding: -finding.score)


def is_open(question: str) -> bool:
    """Whether it takes a sentence to answer, where a name or a number would not do."""
    return bool(_YES_OR_NO.match(question) or _OPEN.match(question))


def clipped(text: str, around: str = "") -> str:
    """At most `MOST_WORDS` words that hold `around`, with a mark wherever some were left out."""
    said = text.split()
    reach = len(text[: text.find(around) + len(around)].split())
    first = max(0, min(reach - MOST_WORDS * 3 // 4, len(said) - MOST_WORDS))
    return (
        "…" * (first > 0)
        + " ".join(said[first : first + MOST_WORDS])
        + "…" * (first + MOST_WORDS < len(said))
    )


def _best_first(ranked: tuple[float | None, Passage]) -> float:
    return 0.0 if ranked[0] is None else -ranked[0]


def _by_reading(question: str, passage: Passage, logit: float, listener: Listener) -> Finding | None:
    reading = _read(question, passage, listener)
    if reading is None:
        return _by_words(question, passage)
    odds, (best, *rivals) = reading
    text, score = passage.text, odds + RANKER_WEIGHT * logit
    spans = statements(text)
    held = [number for number, (start, end) in enumerate(spans) if end > best[0] and start < best[1]]
    if score <= ANSWERED or not held:
        return _explanation(question, passage, listener) if logit >= EXPLAINS else None
    low, high = spans[held[0]][0], spans[held[-1]][1]
    within = [best, *(span for span in rivals if low <= span[0] and span[1] <= high)]
    short = one_line(text[max(low, min(a for a, _ in within)) : min(high, max(b for _, b in within))])
    start, end = wording.in_context(text, spans, held[0], held[-1])
    asked, said = _asked(question), terms(f"{about(passage)} {text}")
    counted = re.search(r"\bhow many (\w+)", question, re.IGNORECASE)
    # A passage that lacks half of a short question, or the thing to be counted, is about something else.
    beside = (len(asked) <= 3 and share(asked, said) <= 0.5) or (counted and not terms(counted[1]) <= said)
    if beside and score < SURE:
        return None
    # The reader passes over a "2019" or a "first" that the passage does not have.
    figures = {n.value for n in rules.numbers(question)} - {
        n.value for n in rules.numbers(f"{about(passage)} {text}")
    }
    sure = score >= SURE and share(asked, said) > 0.5 and not figures
    if is_open(question):
        # Of several explanations, the best is one that stands alone, and that nobody merely believes.
        sure = sure and not rules.is_opinion(text[low:high])
        score -= SURE * (wording.leans_back(text[start:end]) + rules.is_opinion(text[low:high]))
    # "Not before May" must not become "May", and a doubtful answer is best judged in its sentence.
    misleads = rules.is_qualified(text[low : best[1]]) and not rules.is_qualified(question)
    is_phrase = len(short.split()) <= PHRASE_WORDS and not terms(short) <= terms(question)
    if sure and is_phrase and not misleads and not is_open(question):
        answer = _bare(short)
    else:
        whole = one_line(text[start:end])
        answer = clipped(whole if len(whole.split()) <= MOST_WORDS else one_line(text[low:high]), short)
    return Finding(passage=passage, start=start, end=end, answer=clipped(answer), score=score, sure=sure)


def _read(question: str, passage: Passage, listener: Listener) -> tuple[float, list[Span]] | None:
    """The log-odds that the passage answers, and the spans that may be the answer, likeliest first."""
    import numpy as np

    from smallfolk.library.checking.encoder import ROOM

    with READER.use(listener) as model:
        if model is None:
            return None
        asked = model.tokens(question)[: ROOM // 4]
        heading = model.tokens(f"{about(passage)}:")[-32:] if about(passage) else []
        said = [
            (token, word.span())
            for word in re.finditer(r"\S+", passage.text)
            for token in model.tokens(f" {word[0]}")
        ]
        said = said[: ROOM - len(asked) - len(heading)]
        logits = model.linear("qa_outputs", model.states(asked, heading + [token for token, _ in said]))
    starts, ends = logits[1 + len(heading) :].T
    length = np.arange(len(said)) - np.arange(len(said))[:, None]
    scores = np.where((length >= 0) & (length <= LONGEST_SPAN), starts[:, None] + ends, -np.inf)
    likely = sorted(np.argwhere(scores >= scores.max() + np.log(RIVAL)).tolist(), key=lambda at: -scores[*at])
    return float(scores.max() - logits[0].sum()), [(said[a][1][0], said[b][1][1]) for a, b in likely]


def _explanation(question: str, passage: Passage, listener: Listener) -> Finding | None:
    """The reader looks for a few words, and can miss a sentence that tells how or why."""
    if not _EXPLANATION.match(question) or not terms(question) <= terms(f"{about(passage)} {passage.text}"):
        return None
    logit, start, end = max(scored_statements(question, passage, listener), default=(0.0, 0, 0))
    answer = clipped(one_line(passage.text[start:end]))
    return (
        Finding(passage=passage, start=start, end=end, answer=answer, score=ANSWERED)
        if logit >= EXPLAINS
        else None
    )


def _by_words(question: str, passage: Passage) -> Finding | None:
    text, asked, around = passage.text, _asked(question), terms(about(passage))
    whole = terms(text) | around
    named = terms(" ".join(rules.names(question.partition(" ")[2])))
    # One word of a short question may be all that sets it apart: a bridge's cost from its length.
    needed = (
        0.5 if not is_english(question) else 1.0 if len(asked) <= 3 or _YES_OR_NO.match(question) else 0.66
    )
    if not named <= whole or share(asked, whole) < needed:
        return None
    spans, best = statements(text), None
    for number, span in enumerate(spans):
        own = text[slice(*span)]
        start, end = wording.in_context(text, spans, number, number)
        if (
            own.endswith(("?", "？"))
            or (terms(own) <= asked and not own.endswith("."))
            or (_QUANTITY.search(question) and not rules.numbers(own))
        ):
            continue
        # A sentence seldom repeats the subject of the one before it.
        covered = share(asked, terms(text[min(start, spans[max(0, number - 1)][0]) : end]) | around)
        score = 3 * covered + share(asked, terms(own)) + share(asked, whole)
        if covered >= 0.5 and asked & terms(own) and (best is None or score > best.score):
            best = Finding(
                passage=passage, start=start, end=end, answer=clipped(one_line(text[start:end])), score=score
            )
    return best


def _asked(question: str) -> set[str]:
    """The question's words that an answer might repeat, which the "long" of "how long" is not."""
    return terms(_QUANTITY.sub("", question))


def _bare(answer: str) -> str:
    """Without the punctuation that tied it into its sentence."""
    answer = (
        answer.rstrip(",;: ")
        if re.search(r"\b(?:[A-Za-z]|etc|Inc|Ltd|Co|Jr)\.$", answer)
        else answer.rstrip(".,;: ")
    )
    for opening, closing in ("()", "[]", "“”"):
        if answer.count(opening) != answer.count(closing):
            answer = answer.removeprefix(opening).removesuffix(closing)
    return answer
