"""Answering a question: look things up, have the model answer from the evidence, and check its answer."""

from dataclasses import replace
from functools import partial

from smallfolk import ReplyError, WindowError, notice
from smallfolk.text import counted, is_repeat, keywords
from smallfolk.workflows.research import checking, planning, writing
from smallfolk.workflows.research.answering import Answer, Reading, ask_reader
from smallfolk.workflows.research.calculating import OPERATIONS, work_out
from smallfolk.workflows.research.evidence import complements, follow_references, select
from smallfolk.workflows.research.investigation import Investigation
from smallfolk.workflows.research.quotes import Quote, best_first, distinct, narrowed, whole_list
from smallfolk.workflows.research.report import Claim
from smallfolk.workflows.research.tasks import Job
from smallfolk.workflows.research.weighing import Verdict, weigh, without_model

NO_ANSWER = "The sources do not answer this."
NO_CLEAR_ANSWER = "No clear answer was found in the sources."
QUOTES_SHOWN = 3
"""Where the answer rests on fewer, the next best are added."""


async def answer_by_reader(run: Investigation) -> bool:
    """The fast path, which needs no language model. Says whether it settled the question."""
    await run.search([run.question])
    evidence = _evidence(run)
    if not evidence:
        return False
    second = await ask_reader(run.question, evidence)
    answer = without_model(second, best_first(evidence))
    # With no reader, only a quote that has every word of the question will do.
    has_all_words = set(keywords(run.question)) <= set(keywords(answer.quotes[0].in_context))
    if not (checking.settles(second) if second else has_all_words):
        return False
    verdict = await _weigh(run, Reading(run.question, evidence), answer)
    if verdict.answer:
        _state(run, verdict.answer, verdict, evidence)
    return run.report.answered


async def answer_question(run: Investigation, label: str) -> None:
    """`label` is the kind of reply that the question asks for."""
    await run.search([run.question])
    await _follow_references(run)
    evidence = _evidence(run)
    is_all_ranked = run.corpus.passage_count <= run.budget.reach.candidates
    is_poor = all(quote.relevance < checking.POOR_MATCH for quote in evidence)
    if run.report.depth == "deep" or (is_poor and not is_all_ranked):
        await _look_further(run, evidence)

    read, reason = list[Quote](), NO_ANSWER
    for attempt in range(run.budget.attempts):
        if attempt:
            await _look_further(run, read)
        evidence = _evidence(run, attempt, to_calculate=label in OPERATIONS)
        if not set(evidence) - set(read):
            break
        read, reading = evidence, Reading(run.question, evidence)
        verdict = await _weigh(run, reading, await _write_answer(run, reading, label))
        run.report.signals = verdict.signals
        if verdict.answer:
            _state(run, verdict.answer, verdict, evidence)
            await _elaborate(run, distinct([*verdict.answer.quotes, *evidence]))
            return
        finds_none = checking.model_finds_none(verdict.signals)
        reason = NO_ANSWER if finds_none else NO_CLEAR_ANSWER
        # Off the subject, more passages only give a small model more to guess from.
        if not finds_none and verdict.signals.relevance < checking.ON_THE_SUBJECT:
            break
    run.decline(reason)


def _evidence(run: Investigation, attempt: int = 0, *, to_calculate: bool = False) -> list[Quote]:
    """What the model reads. A later attempt gets more quotes, and whole rows."""
    reach, searches = run.budget.reach, [*run.searches.values(), run.referenced]
    searches += complements(run.question, run.searches[run.question])
    if attempt:
        tokens = reach.tokens + attempt * reach.tokens // 2
        quotes = select(searches, replace(reach, margin=reach.margin * (1 + attempt), tokens=tokens))
    else:
        quotes = [narrowed(one, run.question, to_calculate=to_calculate) for one in select(searches, reach)]
    # A small model answers from the lines just above the question, so the best passage goes last.
    passages = [quote.passage for quote in quotes]
    return sorted(quotes, key=lambda quote: -passages.index(quote.passage))


async def _follow_references(run: Investigation) -> None:
    if run.report.depth == "quick" or run.corpus.size == 1:
        return
    found = run.searches[run.question]
    job = Job(
        "scraper",
        "Open the documents that were named",
        lambda _: follow_references(run.question, found, run.corpus),
        lambda quotes: counted(len(quotes), "quote"),
    )
    run.referenced = await run.queue.do(job)


async def _look_further(run: Investigation, evidence: list[Quote]) -> None:
    """The question generators read the best of what was found, and the scrapers search for what they ask."""
    best = best_first(evidence)[:3]
    jobs = [
        Job(
            "question generator",
            f"Ask for {angle}",
            partial(planning.look_up, angle=angle, question=run.question, found=best),
        )
        for angle in list(planning.ANGLES)[: run.budget.generators]
    ]
    queries = [
        query for query in await run.queue.do_all(jobs) if query and not is_repeat(query, run.searches)
    ]
    if run.is_public:
        await run.search_web(queries, pages=2)
    await run.search(queries)


async def _write_answer(run: Investigation, reading: Reading, label: str) -> Answer:
    evidence = reading.evidence

    async def work(name: str) -> Answer:
        if label in OPERATIONS and (answer := await work_out(name, run.question, evidence, label)):
            return answer
        try:
            return await (reading.yes_or_no if label == planning.YES_OR_NO else reading.answer)(name)
        except (ReplyError, WindowError) as error:
            await notice(f"{error} The answer is taken from the quotes instead.")
            return without_model(await ask_reader(run.question, evidence), best_first(evidence))

    def outcome(answer: Answer) -> str:
        return f"from {len(answer.quotes)} of {len(evidence)} quotes"

    return await run.queue.do(Job("content creator", "Answer the question", work, outcome, "brief writer"))


async def _weigh(run: Investigation, reading: Reading, answer: Answer) -> Verdict:
    work = partial(weigh, reading=reading, answer=answer)
    return await run.queue.do(Job("fact checker", "Check the answer against its quotes", work))


def _state(run: Investigation, answer: Answer, verdict: Verdict, evidence: list[Quote]) -> None:
    """Put the answer in the report, with its quotes and the next best."""
    report = run.report
    report.answered, report.answer, report.formula = True, answer.text, answer.formula
    report.signals, report.sure = verdict.signals, verdict.sure
    run.remarks += filter(None, [verdict.remark])
    newest = max(quote.passage.date for quote in evidence)
    if "" < max(quote.passage.date for quote in answer.quotes) < newest:
        report.sure = False
        run.remarks.append(f"A later passage, of {newest}, may change this answer.")
        evidence = [quote for quote in evidence if quote.passage.date == newest]
    found = distinct(quote for quotes in (*run.searches.values(), run.referenced) for quote in quotes)
    cited: list[Quote] = []
    for quote in answer.quotes:
        cited = distinct([*cited, *(sorted(whole_list(quote, found), key=lambda one: one.start) or [quote])])
    related = distinct([*cited, *best_first(evidence)])[len(cited) : QUOTES_SHOWN]
    report.claims = [
        Claim.of(quote, part="answer", question=run.question, answer=answer.text) for quote in cited
    ]
    report.claims += [Claim.of(quote) for quote in related]


async def _elaborate(run: Investigation, quotes: list[Quote]) -> None:
    """Beyond the short answer: prose where it is wanted, and at `deep` what the further questions found."""
    report = run.report
    if report.depth == "deep":
        for query, found in list(run.searches.items())[1:]:
            if not found or found[0].relevance < 0:
                report.open_questions.append(query)
            elif all(claim.quote != found[0].text for claim in report.claims):
                report.claims.append(Claim.of(found[0], question=query))
        passages = list(dict.fromkeys(quote.passage for quote in quotes))[:2]
        shown = {claim.quote for claim in report.claims}
        summaries = await writing.summarise(run, [[passage] for passage in passages])
        report.claims += [claim for claim in summaries if claim.quote not in shown]
    if report.depth == "deep" or run.style or (report.depth == "normal" and run.recalled.style):
        report.claims += [claim for claim in await writing.compose(run, quotes) if claim.paraphrased]
