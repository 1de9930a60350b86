"""The output formatter's work: citation marks, the report in Markdown, and one HTML file."""

import re
from collections import Counter
from functools import partial
from html import escape
from pathlib import Path, PurePath

from smallfolk.text import for_markdown, html_page, markdown_html, markdown_table
from smallfolk.workflows.research.report import Claim, Report

LISTED_UNREAD = 20
SOURCES, UNREAD = "\n\n## Sources\n\n", "\n\n## Could not be read\n\n"
_text = partial(for_markdown, literal=True)


def as_markdown(report: Report) -> str:
    """The answer, what the reader should know about it, and its sources."""
    read_as = [f"*Read as: {_text(report.read_as)}*"] if report.read_as else []
    said = _text(" ".join(report.remarks)).replace(r"\[?\] ", "[?] ")  # Before a space, it is no link.
    remarks = [f"*{said}*"] if said else []
    questions = [f"- {_text(question)}" for question in report.open_questions]
    still_open = ["## Open questions", "\n".join(questions)] if questions else []
    sources = "\n".join(map(_source_line, report.citations.values()))
    body = "\n\n".join(
        [
            f"# {_text(report.question)}",
            *read_as,
            _inert(report.answer),
            *still_open,
            *remarks,
            *_query(report),
        ]
    )
    return body + (sources and SOURCES + sources) + _unread(report) + "\n"


def as_html(report: Report) -> str:
    """It starts from the stored Markdown, so that a run of any release is shown as it was written."""
    references = "\n".join(f"[{number}]: #source-{number}" for number in report.citations)

    def render(text: str) -> str:
        return markdown_html(f"{text}\n\n{references}")

    body = report.report.rpartition(SOURCES)[0] or report.report.partition(UNREAD)[0]
    others = [
        f"<details><summary>The {style} version</summary>"
        f"{render(_inert(report.wordings.get(style) or ' '.join(claim.text for claim in claims)))}</details>"
        for style, claims in report.versions.items()
        if claims and style != report.style
    ]
    passages = "".join(map(_marked_passage, report.citations.values()))
    sources = f"<h2>Sources</h2><ol>{passages}</ol>" if passages else ""
    parts = ["<main>", render(body), *others, sources, render(_unread(report)), "</main>"]
    style = (Path(__file__).parent / "report.css").read_text("utf-8")
    return html_page(report.question, style, "\n".join(parts))


def name_sources(claims: list[Claim]) -> None:
    """A report may be passed on, so it shows no path. Files of one name are told apart by their folder."""
    uses = Counter(PurePath(source).name for source in {claim.source for claim in claims})
    for claim in claims:
        path = PurePath(claim.source)
        file = path.name if uses[path.name] == 1 else f"{path.parent.name}/{path.name}"
        claim.name = (claim.title or claim.source) if claim.is_web_page else file


def _query(report: Report) -> list[str]:
    if not (query := report.query):
        return []
    sql = "    " + " ".join(query.sql.split())
    return ["## Query", sql, markdown_table(query.columns, query.rows)]


def _source_line(claims: list[Claim]) -> str:
    first = claims[0]
    name = _text(_name(first), link=first.source if first.is_web_page else None)
    in_order = sorted(claims, key=lambda claim: claim.start)
    # A quoted row has bars, which are markup only inside a table.
    quotes = dict.fromkeys(f"“{_text(claim.quote)}”".replace(r"\|", "|") for claim in in_order)
    place = f", {_text(in_order[0].place)}" if first.place else ""
    return f"{first.citation}. {name}{place}: {' '.join(quotes)}"


def _marked_passage(claims: list[Claim]) -> str:
    first, marked, done = claims[0], "", 0
    for claim in sorted(claims, key=lambda claim: claim.start):
        start, end = max(done, claim.start), max(done, claim.end)
        marked += escape(first.passage[done:start])
        marked += f"<mark>{escape(first.passage[start:end])}</mark>" if end > start else ""
        done = end
    marked += escape(first.passage[done:])
    name = escape(_name(first))
    if first.is_web_page:
        name = f'<a href="{escape(first.source)}" rel="noreferrer">{name}</a>'
    date = "" if first.date in first.heading else first.date
    where = ", ".join(filter(None, (name, *map(escape, (first.heading, date, first.place)))))
    return f'<li id="source-{first.citation}">{where}<blockquote>{marked}</blockquote></li>'


def _unread(report: Report) -> str:
    lines = []
    for unread in report.unread[:LISTED_UNREAD]:
        path = PurePath(unread.source)
        lines.append(f"- {_text(path.name if path.is_absolute() else unread.source)}: {_text(unread.reason)}")
    if more := report.unread[LISTED_UNREAD:]:
        lines.append(f"- and {len(more):,} more, which the report's JSON lists")
    return UNREAD + "\n".join(lines) if lines else ""


def _name(claim: Claim) -> str:
    """Stored reports may have no `name`."""
    return claim.name or (claim.source if claim.is_web_page else PurePath(claim.source).name)


def _inert(answer: str) -> str:
    """The model's Markdown, with no link, image or HTML in it. Citation marks stay."""
    if not re.search(r"<\S|\][(:\[]", answer):
        return answer
    return re.sub(r" \\\[(\d+|\?)\\\](?=\s|$)", r" [\1]", for_markdown(answer))
