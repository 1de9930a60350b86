"""The scrapers' work: choosing the quotes that answer a question, cover a topic or sum up a document."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from pydantic import BaseModel

from smallfolk import step
from smallfolk.library import Passage
from smallfolk.library.checking import rules
from smallfolk.library.checking.answers import SURE, Finding, find_answers, is_open
from smallfolk.library.checking.relevance import about, closeness, quotable, scored_statements, stands_alone
from smallfolk.library.checking.wording import alike, share, terms
from smallfolk.runs import tell
from smallfolk.workflows.research.sources import Shelf
from smallfolk.workflows.research.team import Budget

T = TypeVar("T")
LEADS = 3
RUN = 3
# On the ranker's scale.
ON_TOPIC = 0.0
NEAR_BEST = 4.0
NOT_ASTRAY = -5.0
OPENING = 6.0
"""A paragraph's first sentence brings in what the others speak of."""


class Haul(BaseModel):
    answers: list[Finding] = []
    findings: list[Finding] = []
    leads: list[Finding] = []
    """The next best, which are worth a question."""
    nearest: Finding | None = None
    """Where there is no answer: a quote on the same subject."""


@step
def answer_question(question: str, shelf: Shelf, budget: Budget, setting: str = "") -> Haul:
    """`setting` is the subject of the question before this one. It guides the search, not the reading."""
    passages = _candidates(f"{question} {setting}".strip(), shelf, budget)
    answers = find_answers(question, passages, read=budget.read, listener=tell)
    if not answers:
        near = [one for one in _sentences(question, passages, 1) if share(terms(question), _said(one)) > 0.5]
        return Haul(nearest=near[0] if near else None)
    best, *others = answers
    # Another source that gives another name or number is set beside the answer, for the reader to weigh.
    rivals = [one for one in others if not is_open(question) and _disagree(one, best)][:1]
    if not budget.rounds:
        return Haul(answers=[best, *rivals])
    others = [one for one in others if one.sure or (is_open(question) and one.score > 0)]
    others = [one for one in others if stands_alone(one.passage.text, one.start, one.end)]
    sentences = _sentences(question, passages, budget.read, NOT_ASTRAY)
    floor = max((one.score for one in sentences), default=0) - NEAR_BEST
    found = distinct(
        [*others, *(one for one in sentences if one.score >= floor and len(terms(one.quote)) > 4)],
        [best, *rivals],
    )
    findings = found[: budget.findings * 3 // 4 if is_open(question) else budget.findings // 3]
    leads = _spread(distinct(sentences, [best, *rivals, *findings]))
    return Haul(answers=[best, *rivals], findings=_in_order(findings), leads=leads)


@step
def pursue_question(question: str, request: str, shelf: Shelf) -> Haul:
    """Answer a question that the team asked itself. Only an answer that bears on the request will do."""
    answers = find_answers(question, shelf.search(question, 3), read=2, listener=tell)
    return Haul(
        answers=[
            one
            for one in answers[:1]
            if len(terms(one.quote)) > 2
            and (not request or closeness(request, one.passage, one.passage.text, tell) > NOT_ASTRAY)
        ]
    )


@step
def cover_topic(topic: str, shelf: Shelf, budget: Budget, count: int) -> Haul:
    named = terms(" ".join(rules.names(topic)))
    passages = [p for p in _candidates(topic, shelf, budget) if named <= terms(f"{about(p)} {p.text}")]
    found = _sentences(topic, passages, budget.read)
    # Sentences from all over read as a jumble. So a few passages each give their best run of neighbours.
    best = list(dict.fromkeys(one.passage for one in found))[: math.ceil(count / RUN)]
    findings: list[Finding] = []
    for passage in best:
        own = distinct(
            sorted((one for one in found if one.passage == passage), key=lambda one: (one.start, -one.end))
        )
        length = max(RUN, count // len(best))
        runs = [own[at : at + length] for at in range(max(1, len(own) - length + 1))]
        findings += max(runs, key=lambda run: sum(one.score for one in run) + OPENING * (run[0].start == 0))
    return Haul(findings=_in_order(distinct(findings)), leads=_spread(distinct(found, findings)))


@step
def skim_document(source: str, shelf: Shelf, count: int) -> Haul:
    """The sentences that use most of the document's frequent words, each adding words not yet covered."""
    passages = shelf.passages(source)
    options = [Finding(passage=p, start=start, end=end) for p in passages for start, end in quotable(p)]
    options = options or [Finding(passage=p, start=0, end=len(p.text)) for p in passages[:1]]
    said = [terms(option.quote) for option in options]
    weights = {term: math.log(1 + n) for term, n in Counter(term for own in said for term in own).items()}
    for term in terms(passages[0].title if passages else "") & weights.keys():
        weights[term] *= 1.5

    def worth(number: int) -> float:
        # Writers put what matters first: in a document, and in a paragraph.
        early = 1 + 2 / math.sqrt(1 + number) + 0.2 * (options[number].start == 0)
        return early * math.fsum(weights[term] for term in said[number]) / (len(said[number]) + 8)

    chosen: list[Finding] = []
    left = list(range(len(options)))
    for _ in range(min(len(left), 2 * (count + LEADS))):
        left.remove(best := max(left, key=worth))
        chosen += distinct([options[best]], chosen)
        weights |= {term: weights[term] / 2 for term in said[best]}
    return Haul(findings=_in_order(chosen[:count]), leads=chosen[count:][:LEADS])


def distinct(
    findings: Iterable[Finding], known: Iterable[Finding] = (), *, by_words: bool = True
) -> list[Finding]:
    """Those that neither overlap an earlier one nor say the same in another place."""
    seen, kept = list(known), []
    for one in findings:
        if not any(
            (one.passage == other.passage and one.start < other.end and other.start < one.end)
            or (alike(one.quote, other.quote) if by_words else one.quote == other.quote)
            for other in seen
        ):
            seen.append(one)
            kept.append(one)
    return kept


def _candidates(query: str, shelf: Shelf, budget: Budget) -> list[Passage]:
    return list(dict.fromkeys([*shelf.search(query, budget.ranked), *shelf.remembered]))


def _sentences(
    query: str, passages: list[Passage], most_passages: int, floor: float = ON_TOPIC
) -> list[Finding]:
    """The sentences of the passages that are most on the topic, best first."""
    ranked = sorted(((closeness(query, p, p.text, tell), p) for p in passages), key=lambda pair: -pair[0])
    found = [
        Finding(passage=passage, start=start, end=end, score=score)
        for logit, passage in ranked[:most_passages]
        if logit > floor
        for score, start, end in scored_statements(query, passage, tell)
        if score > NOT_ASTRAY
    ]
    return sorted(found, key=lambda one: -one.score)


def in_turns(items: Sequence[T], group: Callable[[T], object]) -> list[T]:
    """The first of each group, then the second of each, and so on."""
    turns = [sum(group(item) == group(earlier) for earlier in items[:n]) for n, item in enumerate(items)]
    return [items[n] for n in sorted(range(len(items)), key=turns.__getitem__)]


def _spread(findings: list[Finding]) -> list[Finding]:
    return in_turns(findings, lambda one: one.passage)[:LEADS]


def _disagree(one: Finding, other: Finding) -> bool:
    said, other_said = terms(one.answer), terms(other.answer)
    apart = one.passage.source != other.passage.source and one.score > other.score - SURE
    return one.sure and apart and not (said <= other_said or other_said <= said)


def _said(finding: Finding) -> set[str]:
    return terms(f"{about(finding.passage)} {finding.quote}")


def _in_order(findings: list[Finding]) -> list[Finding]:
    """Source by source, the best first, and each as its author ordered it."""
    sources = list(dict.fromkeys(one.passage.source for one in findings))
    return sorted(
        findings, key=lambda one: (sources.index(one.passage.source), one.passage.position, one.start)
    )
