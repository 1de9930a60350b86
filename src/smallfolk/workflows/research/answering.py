"""From the evidence to the report: write the answer, have it checked, and at `deep` add sections."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from smallfolk import step
from smallfolk.library import Evidence
from smallfolk.text import counted
from smallfolk.workflows.research import understanding
from smallfolk.workflows.research.drafts import TAKEN_OUT, UNVERIFIED, Citations
from smallfolk.workflows.research.investigation import Investigation
from smallfolk.workflows.research.judging import Checked, check
from smallfolk.workflows.research.reading import ANGLES, Reading, or_else
from smallfolk.workflows.research.report import Claim, Signals
from smallfolk.workflows.research.tasks import STYLES, Job, Style
from smallfolk.workflows.research.verifying import UNLIKELY, Draft, has_operator, worked_out

NO_ANSWER = "The sources do not answer this."
CLOSEST_PASSAGES = 3
LONGEST_QUERY = 300


async def answer_request(run: Investigation) -> None:
    report, citations = run.report, Citations()
    reading = await run.gather()
    report.read = (
        [] if reading.notes else [(passage.source, passage.position) for passage in reading.passages]
    )
    if reading.kind in ("question", "comparison") and any(passage.table for passage in reading.passages):
        job = Job(
            "task master",
            "See whether it needs a calculation",
            partial(_calculating, reading),
            lambda one: one.kind,
        )
        reading = await run.queue.do(job)
    report.style = run.style or ("formal" if report.depth == "deep" else None)
    if reading.kind in ("each", "list"):  # The findings are the whole answer.
        lead = Checked(answered=True, sure=True)
    else:
        (lead,) = await _write(run, [_writing(reading, report.style)])
    falls_short = not lead.answered and report.depth != "quick" and not reading.notes
    if falls_short and (wider := await _search_again(run, reading, lead)):
        reading = wider
        (lead,) = await _write(run, [_writing(reading, report.style)])

    report.answered = lead.answered
    report.sure = lead.sure and run.is_whole and all(finding.is_sure for finding in run.findings)
    if lead.answered:
        report.answer, report.claims = citations.cite(lead.statements)
        _add_findings(run, citations, as_sections=reading.kind == "each")
        lead.statements += [said for finding in run.findings for said in finding.statements]
        if report.style:
            report.wordings[report.style], report.versions[report.style] = report.answer, list(report.claims)
        if report.depth == "deep":
            await _add_sections(run, reading, lead, citations)
            others = [style for style in STYLES if style != report.style]
            versions = await _write(run, [_writing(reading, style, quiet=True) for style in others])
            for style, version in zip(others, versions, strict=True):
                report.wordings[style], report.versions[style] = citations.cite(version.statements)
    else:
        refusal, report.closest = citations.cite(lead.statements if lead.refuses else [])
        report.answer = refusal or NO_ANSWER
    if not report.claims:  # Also an answer that needed no quote, such as a line of code.
        for passage in ([hit.passage for hit in run.found] or reading.passages)[:CLOSEST_PASSAGES]:
            number = citations.number(passage)
            report.closest += [
                Claim.of(quote, citation=number)
                for quote in (await step(Evidence([passage]).grounds)(run.request)).quotes
            ]
    _explain(run, lead)


async def _search_again(run: Investigation, reading: Reading, failed: Checked) -> Reading | None:
    """The reading with more passages, if the answer may be among them.

    A guess is a good query: it names what the model has learnt, such as the firm that a person runs.
    """
    guesses = [] if failed.refuses else [one.text[:LONGEST_QUERY] for one in failed.statements[:1]]
    queries = guesses or await _further_questions(run, reading, ANGLES[:1])
    more = [passage for found in await run.look_up(queries, reading.passages) for passage in found]
    wider = replace(reading, passages=reading.passages + more)
    job = Job("question generator", "See whether the answer was found", wider.has_answer, "{:.0%}".format)
    return wider if more and await or_else(run.queue.do(job), 1) >= UNLIKELY else None


def _add_findings(run: Investigation, citations: Citations, *, as_sections: bool) -> None:
    """Under the answer, what each document gave, and how many were read."""
    report, lines = run.report, []
    for name, findings in groupby(run.findings, lambda finding: finding.name):
        cited = [citations.cite(finding.statements) for finding in findings]
        texts = [text for text, _ in cited if text]
        report.claims += [claim for _, claims in cited for claim in claims]
        if as_sections:
            lines += [f"**{name}**", *texts, ""]
        else:
            lines += [f"- {name}: {' '.join(text.split())}" for text in texts]
    is_told = run.extent and (not run.is_whole or not run.extent.startswith("Read 1 of"))
    report.answer = "\n\n".join(
        filter(None, [report.answer, "\n".join(lines).strip(), run.extent if is_told else ""])
    )


async def _calculating(reading: Reading, name: str) -> Reading:
    """The reading with its calculation, if the request asks for one."""
    if not await understanding.needs_calculation(name, reading.request):
        return reading
    formula = await or_else(reading.calculate(name), "")
    if not has_operator(formula):  # The figure stands in the table.
        return reading
    return replace(reading, kind="calculation", calculation=worked_out(formula, reading.given))


async def _add_sections(run: Investigation, reading: Reading, lead: Checked, citations: Citations) -> None:
    """A section for each further question, with only those statements whose quotes were not yet cited."""
    report, cited = run.report, {quote for statement in lead.statements for quote in statement.quotes}
    questions = await _further_questions(run, reading, ANGLES)
    evidence = await run.look_up(questions, [quote.passage for quote in cited])
    readings = [
        Reading(found, one, f"Request: {one}") for one, found in zip(questions, evidence, strict=True)
    ]
    jobs = [
        replace(
            _writing(own, report.style, quiet=True),
            role="summariser",
            text=f"Sum up: {own.request}",
            agent="",
        )
        for own in readings
    ]
    for question, section in zip(questions, await _write(run, jobs), strict=True):
        new = [one for one in section.statements if not one.quotes or not cited.issuperset(one.quotes)]
        if not section.answered:
            report.open_questions.append(question)
        elif any(one.verdict == "verified" for one in new):
            text, claims = citations.cite(new)
            report.answer += f"\n\n## {question}\n\n{text}"
            report.claims += claims
            report.sure &= section.sure
            cited.update(quote for one in new for quote in one.quotes)
            lead.statements += new


def _explain(run: Investigation, checked: Checked) -> None:
    """Tell the reader what the checks did."""
    report, verdicts = run.report, [statement.verdict for statement in checked.statements]
    report.signals = Signals(probability=checked.probability, verdicts=verdicts)
    for verdict, why in TAKEN_OUT.items():
        if count := verdicts.count(verdict):
            report.remarks.append(f"Taken out: {counted(count, 'statement')} {why}.")
    report.remarks += ["These passages come closest."] * bool(report.closest)
    if not report.answered:
        return
    report.formula = "; ".join(
        dict.fromkeys(formula for one in checked.statements for formula in one.formulas)
    )
    if report.formula:
        report.remarks.append(f"Worked out: {report.formula}.")
    if "not verified" in verdicts:
        report.remarks.append(f"{UNVERIFIED} marks what could not be verified.")
    elif not report.sure:
        report.remarks.append("Not sure: check this against the quotes.")


async def _further_questions(run: Investigation, reading: Reading, angles: Sequence[str]) -> list[str]:
    async def ask(angle: str, name: str) -> str:
        return await or_else(reading.further_question(name, angle), "")

    jobs = [Job("question generator", f"Ask about {angle}", partial(ask, angle)) for angle in angles]
    return list(dict.fromkeys(filter(None, await run.queue.do_all(jobs))))


def _writing(reading: Reading, style: Style | None, *, quiet: bool = False) -> Job[Draft]:
    async def work(name: str) -> Draft:
        has_evidence = reading.passages or reading.notes
        return Draft(name, await reading.write(name, style, quiet=quiet) if has_evidence else "", reading)

    return Job("content creator", "Write the answer", work, lambda _: "drafted", f"{style or 'brief'} writer")


async def _write(run: Investigation, jobs: Sequence[Job[Draft]]) -> list[Checked]:
    """Have the drafts written side by side, and then checked."""

    def outcome(checked: Checked) -> str:
        count = sum(statement.verdict == "verified" for statement in checked.statements)
        return f"{count} of {len(checked.statements)} verified" if checked.answered else "no answer"

    drafts = await run.queue.do_all(jobs)
    return await run.queue.do_all(
        [
            Job("fact checker", f"Check what the {one.writer} wrote", partial(check, draft=one), outcome)
            for one in drafts
        ]
    )
