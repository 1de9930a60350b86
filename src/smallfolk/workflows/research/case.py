"""What a run has found so far, and the report that comes of it."""

from dataclasses import dataclass, field

from smallfolk.library.checking import Checked
from smallfolk.library.checking.answers import MOST_WORDS, Finding, clipped
from smallfolk.library.checking.wording import share, terms
from smallfolk.text.phrases import counted
from smallfolk.workflows.research.board import Task
from smallfolk.workflows.research.brief import Brief
from smallfolk.workflows.research.rendering import as_markdown
from smallfolk.workflows.research.report import Claim, Report
from smallfolk.workflows.research.scraping import distinct, in_turns
from smallfolk.workflows.research.sources import Shelf
from smallfolk.workflows.research.team import Style

OPEN_QUESTIONS = 4
NO_ANSWER = "The sources do not answer this."
NO_TOPIC = "The sources say nothing on this."
NO_SOURCES = "There is nothing to read. Use `smallfolk library add PATH`, or give --docs, --url or --web."
NONE_READ = "No source could be read, so there is no answer."


@dataclass
class Note:
    finding: Finding
    question: str = ""
    is_answer: bool = False
    summary: Checked | None = None


@dataclass
class Case:
    brief: Brief
    shelf: Shelf
    style: Style | None
    notes: list[Note] = field(default_factory=list)
    leads: list[Finding] = field(default_factory=list)
    nearest: Finding | None = None
    open_questions: list[str] = field(default_factory=list)
    versions: dict[Style, list[Checked]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    """What the report's last paragraph should tell."""

    @property
    def is_public(self) -> bool:
        """Whether all that the language model has seen came from a web search."""
        searched = {page.url for page in self.shelf.pages} - set(self.shelf.sources.urls)
        return all(finding.passage.source in searched for finding in self.findings + self.leads)

    @property
    def findings(self) -> list[Finding]:
        return [note.finding for note in self.notes]

    def note(self, findings: list[Finding], question: str = "") -> int:
        """Keep those that are new, and say how many were."""
        new = distinct(findings, self.findings)
        self.notes += [Note(finding, question) for finding in new]
        return len(new)

    def claim(self, note: Note, checked: Checked | None = None, **more: object) -> Claim:
        finding, checked = note.finding, checked or note.summary
        if checked:
            start, end = finding.start + checked.start, finding.start + checked.end
            finding = finding.model_copy(update={"start": start, "end": end})
            more |= {"text": checked.text, "paraphrased": checked.paraphrased}
        return Claim.of(
            finding, question=note.question, remembered=finding.passage in self.shelf.remembered, **more
        )

    def report(self, tasks: list[Task]) -> Report:
        versions = {
            style: [self.claim(self.notes[one.part], one, part="prose", answer="") for one in written]
            for style, written in self.versions.items()
        }
        # With no style asked for, the version of which most passed the check is the one shown.
        best = max(versions, key=lambda one: sum(c.paraphrased for c in versions[one]), default=None)
        chosen = (self.style or best) if versions else None
        claims = self._claims(versions[chosen] if chosen else [])
        numbers: dict[tuple[str, str], int] = {}
        for claim in (*claims, *(claim for written in versions.values() for claim in written)):
            claim.citation = numbers.setdefault((claim.source, claim.passage), len(numbers) + 1)
        brief = self.brief
        topic = " and ".join(brief.queries) or next((claim.title for claim in claims), "")
        is_titled = brief.kind == "piece" and claims and topic
        is_reworded = brief.kind == "question" and len(brief.queries) == 1 and topic not in brief.request
        report = Report(
            question=self.brief.request,
            answered=bool(claims),
            answer=self._answer(claims),
            sure=bool(claims) and all(note.finding.sure for note in self.notes if note.is_answer),
            claims=claims,
            open_questions=self.open_questions[:OPEN_QUESTIONS] if claims else [],
            unread=self.shelf.unread,
            nearest=Claim.of(self.nearest) if self.nearest and not claims else None,
            kind=self.brief.kind,
            title=topic[0].upper() + topic[1:] if is_titled else brief.request,
            read_as=topic if is_reworded else "",
            style=chosen,
            versions=versions,
            method=self._method(claims, tasks),
            sources=self.shelf.sources,
            tasks=tasks,
        )
        return report.model_copy(update={"report": as_markdown(report)})

    def _claims(self, prose: list[Claim]) -> list[Claim]:
        """The answer, the prose and the findings, with nothing said twice."""
        answers = [self.claim(note, part="answer") for note in self.notes if note.is_answer]
        findings = [self.claim(note) for note in self.notes if not note.is_answer]
        if self.brief.kind == "piece":
            return _piece(prose, findings)
        headed = [claim for claim in findings if claim.question]
        prose = [claim for claim in prose if not any(_repeats(claim, other) for other in answers + headed)]
        # Prose that gives only the start of a finding makes way for the whole of it.
        prose = [
            claim for claim in prose if not any(_overlap(claim, c) and claim.end < c.end for c in findings)
        ]
        if not any(claim.paraphrased for claim in prose):
            prose = []  # Quotes alone are no summary, and the findings have them all.
        loose = [c for c in findings if not c.question and not any(_overlap(said, c) for said in prose)]
        by_document = len(self.shelf.only) > 1
        return answers + prose + (headed + loose if by_document else loose + headed)

    def _answer(self, claims: list[Claim]) -> str:
        shelf = self.shelf
        if not claims:
            if not shelf.documents and not shelf.pages:
                return NONE_READ if shelf.unread or shelf.sources.docs else NO_SOURCES
            return NO_ANSWER if self.brief.kind == "question" else NO_TOPIC
        if self.brief.kind == "question":
            firsts = {claim.question: claim.answer for claim in reversed(claims) if claim.part == "answer"}
            return clipped("; ".join(dict.fromkeys(reversed(firsts.values()))))
        if self.brief.kind == "summary" and claims[0].question:
            claims = in_turns(claims, lambda claim: claim.question)
        said = claims[0].text
        for claim in claims[1:]:
            if len(f"{said} {claim.text}".split()) > MOST_WORDS:
                break
            said += f" {claim.text}"
        return clipped(said)

    def _method(self, claims: list[Claim], tasks: list[Task]) -> str:
        counts = {"document": self.shelf.documents, "web page": len(self.shelf.pages)}
        read = " and ".join(counted(number, noun) for noun, number in counts.items() if number)
        agents = {task.agent for task in tasks if task.state != "dropped"}
        said = [f"{counted(len(agents), 'agent')} searched {read or 'no sources'}."]
        if paraphrases := sum(claim.paraphrased for claim in claims):
            rest = "; the rest are the sources' own words" if paraphrases < len(claims) else ""
            said.append(f"{counted(paraphrases, 'paraphrase')} passed the check against a quote{rest}.")
        elif claims:
            said.append("Every statement is in its source's own words.")
        if again := len({claim.citation for claim in claims if claim.remembered}):
            said.append(f"Memory pointed to {counted(again, 'passage')}, read anew.")
        return " ".join(said + self.remarks)


def _piece(prose: list[Claim], findings: list[Claim]) -> list[Claim]:
    """Every finding, in its writer's words where those passed, and beside others from its passage."""
    passages = [claim.passage for claim in findings]

    def worded(finding: Claim) -> Claim:
        own = (
            said for said in prose if said.paraphrased and _overlap(said, finding) and said.end == finding.end
        )
        return next(own, finding).model_copy(update={"part": "prose"})

    return list(map(worded, sorted(findings, key=lambda claim: (passages.index(claim.passage), claim.start))))


def _overlap(claim: Claim, other: Claim) -> bool:
    return claim.passage == other.passage and claim.start < other.end and other.start < claim.end


def _repeats(claim: Claim, other: Claim) -> bool:
    """Whether it gives the same quote in much the same words."""
    return _overlap(claim, other) and (
        not claim.paraphrased or share(terms(claim.text), terms(other.text)) > 0.7
    )
