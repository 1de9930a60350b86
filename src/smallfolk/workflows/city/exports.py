"""A chronicle as Markdown, and as a web page."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from typing import TYPE_CHECKING

from smallfolk.text import for_markdown, html_page, markdown_html, markdown_table
from smallfolk.workflows.city.narrator import describe_errand, describe_talk
from smallfolk.workflows.city.records import Day
from smallfolk.workflows.city.wording import dollars, listing, sentence

if TYPE_CHECKING:
    from smallfolk.workflows.city.chronicle import Chronicle, Outcome

Part = str | tuple[Sequence[str], Iterable[Sequence[str]]]
"""A text, or the header and rows of a table."""
MOST_SHIFTS = 5
_STYLES = ("css/base.css", "css/city.css")
_SCRIPTS = ("js/dom.js", "js/city/timeline.js", "js/city/charts.js", "js/city/export.js")


def markdown(chronicle: "Chronicle") -> str:
    world = chronicle.world
    cast = (
        f"- **{person.name}**, {person.role}. {sentence(person.personality)}"
        + (f" Secret: “{person.secret}”" if person.secret else "")
        for person in world.citizens
    )
    days = (part for day in chronicle.days for part in _day(day))
    top = [f"# The chronicle of {world.name}", world.premise, *_comparison(chronicle)]
    return _document([*top, "## The cast", "\n".join(cast), *days, *_standings(chronicle)])


def ending(chronicle: "Chronicle") -> str:
    """What is left to say to someone who has watched the days go by."""
    return _document([*_comparison(chronicle)] or _standings(chronicle))


def page(chronicle: "Chronicle") -> str:
    """One file that loads nothing. Its charts are drawn by the web page's own code."""
    heading, _, rest = markdown_html(markdown(chronicle)).partition("\n")
    data = chronicle.model_dump_json(include={"starting_balances": True, "ledger": True, "states": {-1}})
    charts = f'<div class="charts" data-village="{escape(data)}"></div>'
    body = f'<article class="chronicle">{heading}{charts}{rest}</article>'
    script = re.sub(r"(?m)^import [^;]*;", "", _static(_SCRIPTS))
    return html_page(chronicle.world.name, _static(_STYLES), body, script)


def _static(names: Iterable[str]) -> str:
    return "\n".join((files("smallfolk") / "web/static" / name).read_text("utf-8") for name in names)


def _document(parts: Iterable[Part]) -> str:
    """A text is escaped whole: the chronicle's own marks are not among those that are escaped."""
    blocks = (for_markdown(part) if isinstance(part, str) else markdown_table(*part) for part in parts)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _day(day: Day) -> Iterator[str]:
    yield f"## Day {day.day}"
    yield " ".join([f"**{day.event}**", *day.effects])
    yield " ".join(f"Only {news.route[0]} saw it: {news.text}" for news in day.sightings)
    for talk in day.conversations:
        yield f"### {talk.time}, {talk.place}: {listing(talk.citizens)}"
        yield from (f"**{line.speaker}:** {line.text}" for line in talk.lines)
        if outcome := describe_talk(talk):
            yield f"*{outcome}*"
    yield "### Evening"
    yield "\n".join(f"- {describe_errand(errand)}" for errand in day.evening)
    yield "### The narrator"
    yield day.summary
    yield "### Night"
    yield "\n".join(f"- {name}: “{thought}”" for name, thought in day.thoughts.items())
    yield " ".join(day.resolutions)


def _standings(chronicle: "Chronicle") -> Iterator[Part]:
    start, loans = chronicle.starting_balances, chronicle.states[-1].loans
    rows = (
        (name, dollars(start[name]), dollars(now.balance), ", ".join(now.inventory), "; ".join(now.achieved))
        for name, now in chronicle.outcomes(len(chronicle.days)).items()
    )
    yield f"## After day {len(chronicle.days)}"
    yield ("Citizen", "Began with", "Has", "Owns", "Can now"), rows
    yield " ".join(f"{loan.borrower} owes {loan.lender} {dollars(loan.owed)}." for loan in loans)


def _comparison(chronicle: "Chronicle") -> Iterator[Part]:
    if not (compared := chronicle.comparison):
        return
    both = [(name, was, now) for name, was in compared.original.items() if (now := compared.fork.get(name))]
    yield f"## What changed, by the end of day {compared.until}"
    yield (
        f"Here, day {compared.day} began with “{chronicle.days[compared.day - 1].event}” In the original, it "
        f"was “{compared.replaced_event}” The model chose afresh, so some differences are chance."
    )
    rows = ((name, _apart(now, was), _apart(was, now)) for name, was, now in both)
    yield ("Citizen", "Here", "In the original"), rows
    feelings = [
        (name, other, was.feelings.get(other, 0), now.feelings.get(other, 0))
        for name, was, now in both
        for other in was.feelings | now.feelings
    ]
    yield "\n".join(
        f"- {name} feels {now:+} about {other} here, and {was:+} in the original."
        for name, other, was, now in sorted(feelings, key=lambda tie: -abs(tie[2] - tie[3]))[:MOST_SHIFTS]
        if was != now
    )


def _apart(one: "Outcome", other: "Outcome") -> str:
    """The money of one outcome, and what only it has."""
    owns = [f"owns {item}" for item in one.inventory if item not in other.inventory]
    can = [f"can {aim}" for aim in one.achieved if aim not in other.achieved]
    return "; ".join([dollars(one.balance), *owns, *can])
