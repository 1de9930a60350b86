"""The scrapers' work: choosing the quotes that answer a question, cover a topic or sum up a document."""

import math
from collections import Counter
from collections.abc import Iterable

from pydantic import BaseModel

from smallfolk import step
from smallfolk.library import Passage
from smallfolk.library.checking import rules
from smallfolk.library.checking.answers import Finding, find_answers
from smallfolk.library.checking.relevance import about, closeness, quotable, scored_statements
from smallfolk.library.checking.wording import alike, leans_back, share, terms
from smallfolk.runs import tell
from smallfolk.workflows.research.sources import Shelf
from smallfolk.workflows.research.team import Budget

LEADS = 3
# On the ranker's scale.
ON_TOPIC = 0.0
NEAR_BEST = 5.0
NOT_ASTRAY = -5.0


class Haul(BaseModel):
    answers: list[Finding] = []
    findings: list[Finding] = []
    leads: list[Finding] = []
    """The next best, which are worth a question."""
    nearest: Finding | None = None
    """Where there is no answer: a quote on the same subject."""


@step
def answer_question(question: str, shelf: Shelf, budget: Budget, setting: str = "") -> Haul:
    """`setting` is the subject of the question that this one follows. It guides the search, not the reading."""
    passages = _candidates(f"{question} {setting}".strip(), shelf, budget)
    answers = find_answers(question, passages, read=budget.read, listener=tell)
    if not answers:
        near = [one for one in _sentences(question, passages, 1) if share(terms(question), _said(one)) > 0.5]
        return Haul(nearest=near[0] if near else None)
    answers = distinct([answers[0], *(rival for rival in answers[1:] if rival.sure)], by_words=False)
    if not budget.rounds:
        return Haul(answers=answers)
    others = distinct(_sentences(question, passages, budget.read), answers)
    findings = [one for one in others if one.score >= max(ON_TOPIC, others[0].score - NEAR_BEST)]
    findings = findings[: budget.findings // 2]
    return Haul(answers=answers, findings=_in_order(findings), leads=others[len(findings) :][:LEADS])


@step
def pursue_question(question: str, request: str, shelf: Shelf) -> Haul:
    """Answer a question that the team asked itself. Only a sure answer that bears on the request will do."""
    answers = find_answers(question, shelf.search(question, 3), read=1, listener=tell)
    return Haul(
        answers=[
            one
            for one in answers
            if not request or closeness(request, one.passage, one.passage.text, tell) > NOT_ASTRAY
        ]
    )


@step
def cover_topic(topic: str, shelf: Shelf, budget: Budget, count: int) -> Haul:
    named = terms(" ".join(rules.names(topic)))
    passages = [p for p in _candidates(topic, shelf, budget) if named <= terms(f"{about(p)} {p.text}")]
    found = distinct(_sentences(topic, passages, budget.read + 1))
    return Haul(findings=_in_order(found[:count]), leads=found[count:][:LEADS])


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
        early = 1 + 1.5 / (1 + number) + 0.2 * (options[number].start == 0)
        alone = 0.5 if leans_back(options[number].quote) else 1
        return early * alone * math.fsum(weights[term] for term in said[number]) / (len(said[number]) + 8)

    chosen: list[Finding] = []
    left = set(range(len(options)))
    while left and len(chosen) < count + LEADS:
        left.remove(best := max(sorted(left), key=worth))
        chosen += distinct([options[best]], chosen)
        weights |= {term: weights[term] / 2 for term in said[best]}
    return Haul(findings=_in_order(chosen[:count]), leads=chosen[count:])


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


def _sentences(query: str, passages: list[Passage], most_passages: int) -> list[Finding]:
    """The sentences of the passages that are most on the topic, best first."""
    ranked = sorted(((closeness(query, p, p.text, tell), p) for p in passages), key=lambda pair: -pair[0])
    found = [
        Finding(passage=passage, start=start, end=end, score=score)
        for logit, passage in ranked[:most_passages]
        if logit > ON_TOPIC - 2
        for score, start, end in scored_statements(query, passage, tell)
        if score > NOT_ASTRAY
    ]
    return sorted(found, key=lambda one: -one.score)


def _said(finding: Finding) -> set[str]:
    return terms(f"{about(finding.passage)} {finding.quote}")


def _in_order(findings: list[Finding]) -> list[Finding]:
    """Source by source, the best first, and each as its author ordered it."""
    sources = list(dict.fromkeys(one.passage.source for one in findings))
    return sorted(
        findings, key=lambda one: (sources.index(one.passage.source), one.passage.position, one.start)
    )
