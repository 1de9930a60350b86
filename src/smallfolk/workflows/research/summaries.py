"""Doing a task: a summary of documents or of a topic, or a piece of writing such as a post."""

from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import PurePath

from smallfolk import notice, step
from smallfolk.library import Passage
from smallfolk.text import keywords
from smallfolk.workflows.research import planning, writing
from smallfolk.workflows.research.evidence import select
from smallfolk.workflows.research.investigation import Investigation
from smallfolk.workflows.research.quotes import Quote, label, quotes_of
from smallfolk.workflows.research.report import Claim
from smallfolk.workflows.research.sources import Corpus
from smallfolk.workflows.research.tasks import Job

Section = list[Passage]
NO_TOPIC = "The sources say nothing on this."
SECTION_CHARS = 2000
ON_TOPIC = -7.5
"""The least score of a passage on the topic. One in wholly other words scores little more."""
TOPIC_MARGIN = 5.0
NOTES_TOKENS = 1000


async def do_task(run: Investigation) -> None:
    report = run.report
    work = partial(planning.topic_of, request=run.question)
    topic = await run.queue.do(
        Job("task master", "Name the topic", work, lambda topic: topic or "everything")
    )
    sections = await _sections(run, topic)
    if not sections:
        await run.search([run.question])
        run.decline(NO_TOPIC)
        return

    if report.kind == "piece":
        quotes = _notes(run, sections)
        report.claims = await writing.compose(run, quotes) or [Claim.of(quote) for quote in quotes]
    elif report.depth == "quick":
        report.claims = [
            Claim.of(quote, question=label(section[0]))
            for section in sections
            for quote in quotes_of(section[0])[:2]
        ]
    else:
        report.claims = await writing.summarise(run, sections)
        if report.depth == "deep" or run.style:
            overview = await writing.compose(run, _notes(run, sections))
            report.claims[:0] = [claim for claim in overview if claim.paraphrased]
    report.answered = True
    firsts = {claim.question: claim.text for claim in reversed(report.claims)}
    is_piece = report.kind == "piece"
    report.answer = " ".join(
        [claim.text for claim in report.claims] if is_piece else reversed(firsts.values())
    )


async def _sections(run: Investigation, topic: str) -> list[Section]:
    """Every section of the documents that the topic names, or else the passages on that topic."""

    def outcome(found: tuple[list[Section], int]) -> str:
        return f"{len(found[0])} sections"

    job = Job(
        "scraper",
        "List the sections",
        lambda _: named_sections(topic, run.corpus, run.budget.sections),
        outcome,
    )
    sections, left_out = await run.queue.do(job)
    if left_out:
        remark = f"This covers {len(sections)} sections, and not all. For others, name a topic or go deeper."
        run.remarks.append(remark)
        await notice(remark)
    if sections:
        return sections
    await run.search([topic])
    found = run.searches[topic]
    on_topic = [
        quote.passage for quote in found if quote.score >= max(ON_TOPIC, found[0].score - TOPIC_MARGIN)
    ]
    if not on_topic and topic and run.corpus.size == 1:
        run.remarks.append(f"No passage is about “{topic}” alone, so this covers the whole document.")
        return await _sections(run, "")
    return [[passage] for passage in dict.fromkeys(on_topic)]


@step
def named_sections(topic: str, corpus: Corpus, most: int) -> tuple[list[Section], bool]:
    """The sections of the documents of this name, or with no topic of all. And whether there were more."""
    sources = [
        source for source, title in corpus.titles().items() if not topic or _is_named(topic, source, title)
    ]
    documents = [_split(corpus.passages(source)) for source in sources[:most]]
    # Each document gets its first section before any gets its second.
    in_turns = [section for rank in zip_longest(*documents) for section in rank if section]
    kept = [section for document in documents for section in document if section in in_turns[:most]]
    return kept, len(sources) > most or len(in_turns) > most


def _is_named(topic: str, source: str, title: str) -> bool:
    wanted, path = set(keywords(topic)), PurePath(source.replace("_", " "))
    names = [set(keywords(name)) for name in (title, path.stem, path.name)]
    return bool(wanted) and any(wanted <= name or (len(name) > 1 and name <= wanted) for name in names)


def _split(passages: list[Passage]) -> list[Section]:
    """Neighbours under one heading make a section, as long as it is short enough to sum up."""
    sections: list[Section] = []
    for passage in passages:
        last = sections[-1] if sections else []
        fits = sum(len(one.text) for one in (*last, passage)) <= SECTION_CHARS
        if last and last[0].heading == passage.heading and fits:
            last.append(passage)
        else:
            sections.append([passage])
    return sections


def _notes(run: Investigation, sections: list[Section]) -> list[Quote]:
    """As much of every section as a writer can read, each from its start."""
    quotes = [[quote for passage in section for quote in quotes_of(passage)] for section in sections]
    return select(quotes, replace(run.budget.reach, tokens=NOTES_TOKENS))
