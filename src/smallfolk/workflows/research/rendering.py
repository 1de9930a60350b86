"""A report as Markdown, and as one HTML file that shows each quote in its passage."""

import os
import re
from html import escape
from itertools import groupby
from pathlib import Path, PurePath
from urllib.parse import quote as percent_encode

from smallfolk.library.checking.wording import one_line, terms
from smallfolk.text.page import html_page
from smallfolk.workflows.research.report import Claim, Report

LISTED_UNREAD = 20
SENTENCES_IN_PARAGRAPH = 2
_LINK = re.compile(r"!?\[([^\[\]]*)\](?:\([^()\s]*\)|\[\])")
_FOOTNOTE = re.compile(r"(?<=[.,;”\"])(?:\[(?:\d{1,3}|citation needed)\])+(?!\S)")
_CODE = re.compile(r"(?<!`)(``?[^`]+``?)(?!`)")


def as_markdown(report: Report) -> str:
    blocks = [*_body(report), *_titled("Sources", _sources(report.claims)), *_ending(report)]
    return "\n\n".join(blocks) + "\n"


def as_html(report: Report) -> str:
    from markdown_it import MarkdownIt

    markdown = MarkdownIt("commonmark", {"html": False}).disable(["image", "autolink"])
    cited = {claim.citation for claim in report.claims}
    references = "\n".join(f"[{number}]: #source-{number}" for number in sorted(cited))

    def render(blocks: list[str]) -> str:
        return str(markdown.render("\n\n".join([*blocks, references])))

    others = [
        f"<details><summary>The {style} version</summary>{render(_paragraphs(claims))}</details>"
        for style, claims in report.versions.items()
        if claims and style != report.style
    ]
    sources = [_passage(claims) for claims in _by_citation(report.claims)]
    style = (Path(__file__).parent / "report.css").read_text("utf-8")
    listed = [f"<h2>Sources</h2><ol>{''.join(sources)}</ol>"] if sources else []
    parts = ["<main>", render(_body(report)), *others, *listed, render(_ending(report)), "</main>"]
    return html_page(report.title, style, "\n".join(parts))


def _body(report: Report) -> list[str]:
    blocks = [f"# {_text(report.title)}"]
    blocks += [f"Read as: {_text(report.read_as)}"] if report.read_as else []
    if not report.answered:
        blocks.append(f"**{_text(report.answer)}**")
    if report.nearest:
        blocks += [
            f"The nearest statement is in {_where(report.nearest)}:",
            f"> {_text(report.nearest.text)}",
        ]
    answers, prose, findings = (
        [c for c in report.claims if c.part == p] for p in ("answer", "prose", "finding")
    )
    for _, claims in groupby(answers, key=lambda claim: claim.question):
        blocks += _answer(list(claims), sure=report.sure, named=answers[0].question != answers[-1].question)
    blocks += _titled("Summary", _paragraphs(prose)) if answers else _paragraphs(prose)
    listed: list[str] = []
    for question, claims in groupby(findings, key=lambda claim: claim.question):
        listed += [f"### {_text(question) or 'Also'}"] if question or listed else []
        listed.append("\n".join(f"- {_stated(claim)}" for claim in claims))
    questions = "\n".join(f"- {_text(question)}" for question in report.open_questions)
    return [
        *blocks,
        *_titled("Findings", listed),
        *_titled("Open questions", [questions] if questions else []),
    ]


def _answer(claims: list[Claim], *, sure: bool, named: bool) -> list[str]:
    blocks = [f"*{_text(claims[0].question)}*"] if named else []
    for claim in claims:
        is_short = len(claim.answer) < 0.8 * len(claim.text) and "…" not in claim.answer
        if claim is not claims[0]:
            blocks.append("Another source answers:" + (f" **{_text(claim.answer)}**" if is_short else ""))
        elif is_short:
            blocks.append(f"**{_text(claim.answer)}**")
        elif not sure:
            blocks.append(
                "This is the closest statement in the sources. Judge whether it fits your question."
            )
        blocks.append(f"> {_stated(claim)}")
    return blocks


def _paragraphs(claims: list[Claim]) -> list[str]:
    """A paragraph ends where the passage changes, once it has a few sentences."""
    paragraphs: list[list[Claim]] = []
    for claim in claims:
        last = paragraphs[-1] if paragraphs else None
        if last and (len(last) < SENTENCES_IN_PARAGRAPH or last[-1].citation == claim.citation):
            last.append(claim)
        else:
            paragraphs.append([claim])
    return [
        " ".join(
            f"{' '.join(_text(claim.text) for claim in cited)} [{citation}]"
            for citation, cited in groupby(paragraph, key=lambda claim: claim.citation)
        )
        for paragraph in paragraphs
    ]


def _sources(claims: list[Claim]) -> list[str]:
    """A paraphrase's quote stands here, so that a reader can compare the two."""
    verbatim, lines = {claim.quote for claim in claims if not claim.paraphrased}, []
    for cited in _by_citation(claims):
        quotes = dict.fromkeys(c.quote for c in cited if c.quote not in verbatim)
        shown = ": " + " ".join(f"“{_text(quote)}”" for quote in quotes) if quotes else ""
        first = min(cited, key=lambda claim: claim.start)
        # A long path is given once. After that its name will do, unless another file has that name.
        twins = {
            claim.source for claim in claims if PurePath(claim.source).name == PurePath(first.source).name
        }
        again = len(twins) == 1 and any(
            c.source == first.source and c.citation < first.citation for c in claims
        )
        lines.append(f"{first.citation}. {_where(first, briefly=again)}{shown}")
    return ["\n".join(lines)] if lines else []


def _ending(report: Report) -> list[str]:
    lines = [
        f"- {_literal(_short(one.source))}: {_literal(one.reason)}" for one in report.unread[:LISTED_UNREAD]
    ]
    if more := report.unread[LISTED_UNREAD:]:
        lines.append(f"- and {len(more):,} more, which `--json` lists")
    return [
        *_titled("Could not be read", ["\n".join(lines)] if lines else []),
        "---",
        f"*{_text(report.method)}*",
    ]


def _passage(claims: list[Claim]) -> str:
    first, marked, at = min(claims, key=lambda claim: claim.start), "", 0
    for claim in sorted(claims, key=lambda claim: claim.start):
        start, end = max(at, claim.start), max(at, claim.end)
        marked += escape(first.passage[at:start])
        marked += f"<mark>{escape(first.passage[start:end])}</mark>" if end > start else ""
        at = end
    name = escape(_short(first.source))
    if _is_address(first.source):
        name = f'<a href="{escape(first.source)}" rel="noreferrer">{escape(first.title) or name}</a>'
    place = f", {first.place}" if first.place else ""
    passage = marked + escape(first.passage[at:])
    return f'<li id="source-{first.citation}">{name}{place}<blockquote>{passage}</blockquote></li>'


def _by_citation(claims: list[Claim]) -> list[list[Claim]]:
    ordered = sorted(claims, key=lambda claim: claim.citation)
    return [list(cited) for _, cited in groupby(ordered, key=lambda claim: claim.citation)]


def _titled(heading: str, blocks: list[str]) -> list[str]:
    return [f"## {heading}", *blocks] if blocks else []


def _stated(claim: Claim) -> str:
    return f"{_text(claim.text)} [{claim.citation}]"


def _where(claim: Claim, *, briefly: bool = False) -> str:
    name = _literal(PurePath(claim.source).name if briefly else _short(claim.source))
    if _is_address(claim.source):
        address = percent_encode(claim.source, safe="%/:?#@!$&+,;=~")
        name = f"[{_literal(claim.title or claim.source)}]({address})"
    elif not briefly and not terms(claim.title) <= terms(PurePath(claim.source).stem.replace("_", " ")):
        name = f"{_literal(claim.title)}: {name}"
    return f"{name}, {claim.place}" if claim.place else name


def _is_address(source: str) -> bool:
    return source.startswith(("http://", "https://"))


def _short(source: str) -> str:
    """A report may be passed on, so a path does not show the user's name."""
    home = os.path.expanduser("~") + os.sep  # noqa: PTH111 (this one never raises)
    return f"~{os.sep}{source.removeprefix(home)}" if source.startswith(home) else source


def _text(text: str) -> str:
    """A source's words, less its own links, emphasis and footnote numbers, which would pass for citations."""
    pieces = _CODE.split(_LINK.sub(r"\1", one_line(text).lstrip("•▪◦ ")))
    for number, piece in enumerate(pieces):
        if number % 2:
            pieces[number] = f"`{piece.strip('`')}`"
        else:
            pieces[number] = _escaped(_FOOTNOTE.sub("", re.sub(r"\*\*(\w[^*]*)\*\*", r"\1", piece)))
    return re.sub(r"^(\d*)([#>+=~-]|(?<=\d)[.)](?= ))", r"\1\\\2", "".join(pieces))


def _literal(text: str) -> str:
    return _escaped(one_line(text))


def _escaped(text: str) -> str:
    return re.sub(r"[\\<\[\]*`]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)", r"\\\g<0>", text)
