"""The summarisers' and content creators' prose. The fact checkers keep only what the sources bear out."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from smallfolk import Agent, ReplyError, WindowError, notice
from smallfolk.library import Passage, check
from smallfolk.models.grammar import chars, optional, repeat
from smallfolk.text import counted
from smallfolk.workflows.research.investigation import Investigation
from smallfolk.workflows.research.quotes import Quote, label, numbered, quotes_of
from smallfolk.workflows.research.report import Claim
from smallfolk.workflows.research.tasks import STYLES, Job, Style

MANNERS: dict[Style, str] = {
    "formal": "You write formal, precise prose.",
    "informal": "You write for a friend, in short sentences and everyday words.",
    "technical": "You write for specialists, and keep exact terms and figures.",
    "brief": "You write for someone in a hurry, in as few words as you can.",
}

SUMMARISE = (
    "Sum up the numbered lines in one or two plain sentences, in their language. Keep names and numbers, and "
    "add nothing. At the end, cite only the lines that state a limit, condition or exception."
)
SUMMARISE_EXAMPLES = [
    (
        "# Tools\n[1] We want everyone to enjoy the garden.\n[2] Members may borrow tools from the shed.\n"
        "[3] The mower needs the warden's approval.\n[4] A loan lasts at most 3 days.",
        "Members may borrow tools from the shed for at most 3 days. [3] [4]",
    )
]
_LINE_NUMBERS = "[" + repeat(chars("0-9, "), 1, 24) + "]" + optional(chars(" ,."))
# A small model may copy a heading's line, so no reply may start as one does.
_START = chars(r"^\[\n#") | ("#" + chars(r"^\[\n# "))
CITING = _START + repeat(chars(r"^\[\n"), 0) + repeat(_LINE_NUMBERS, 0, 12)
"""The form of a summary, with the numbers of its lines last. JSON would take twice the tokens."""


class Summary(NamedTuple):
    text: str
    limits: list[Quote]


async def summarise(run: Investigation, sections: Sequence[list[Passage]]) -> list[Claim]:
    """What each section says, and in its own words the limits that it sets."""
    quotes = [[quote for passage in section for quote in quotes_of(passage)] for section in sections]
    headings = [label(section[0]) for section in sections]
    jobs = [
        Job(
            "summariser",
            f"Sum up {heading or 'the text'}",
            partial(_summary, quotes=own),
            lambda _: "drafted",
        )
        for heading, own in zip(headings, quotes, strict=True)
    ]
    summaries = await run.queue.do_all(jobs)
    drafts = [
        (f"the summary of {heading or 'the text'}", summary.text, section)
        for heading, summary, section in zip(headings, summaries, sections, strict=True)
    ]
    claims = []
    for heading, own, summary, checked in zip(
        headings, quotes, summaries, await _check(run, drafts), strict=True
    ):
        kept = checked or [Claim.of(quote) for quote in own[:1]]
        kept += [
            Claim.of(quote) for quote in summary.limits if not any(_quotes(claim, quote) for claim in kept)
        ]
        claims += [claim.model_copy(update={"question": heading}) for claim in kept]
    return claims


def _quotes(claim: Claim, quote: Quote) -> bool:
    return not claim.paraphrased and quote.text in claim.quote


async def _summary(name: str, quotes: list[Quote]) -> Summary:
    agent = Agent(name, SUMMARISE, temperature=0, max_tokens=160)
    try:
        reply = await agent.ask(numbered(quotes), returns=CITING, examples=SUMMARISE_EXAMPLES, quiet=True)
    except (ReplyError, WindowError) as error:
        await notice(f"{error} A quote stands in for that summary.")
        return Summary("", [])
    text, _, citations = reply.partition("[")
    lines = map(int, re.findall(r"\d+", citations))
    return Summary(text.strip(), [quotes[line - 1] for line in lines if 1 <= line <= len(quotes)])


async def compose(run: Investigation, quotes: Sequence[Quote]) -> list[Claim]:
    """Have the request answered in prose: in one style, or at `deep` in all. Gives the version to show."""
    report = run.report
    preferred = run.style or run.recalled.style
    if preferred and not run.style:
        run.remarks.append(f"The style is {preferred}, as you prefer.")
    styles = STYLES if report.depth == "deep" else (preferred or STYLES[0],)
    notes = "\n".join(["Notes:", *(f"- {quote.in_context}" for quote in quotes)])

    async def write(style: Style, name: str) -> str:
        is_piece = report.kind == "piece"
        writer = Agent(name, MANNERS[style], temperature=0.3, max_tokens=400 if is_piece else 160)
        length = "two or three short paragraphs" if is_piece else "at most three sentences"
        prompt = (
            f"Request: {run.question}\nReply in {length}. Use only the notes' facts, one in each sentence."
        )
        try:
            return await writer.ask(prompt, context=notes, quiet=True)
        except (ReplyError, WindowError) as error:
            await notice(f"{error} The quotes stand in for that version.")
            return ""

    jobs = [
        Job(
            "content creator",
            f"Write the {style} version",
            partial(write, style),
            lambda _: "drafted",
            f"{style} writer",
        )
        for style in styles
    ]
    passages = list(dict.fromkeys(quote.passage for quote in quotes))
    texts = await run.queue.do_all(jobs)
    drafts = [(f"the {style} version", text, passages) for style, text in zip(styles, texts, strict=True)]
    for style, claims in zip(styles, await _check(run, drafts), strict=True):
        report.versions[style] = [claim.model_copy(update={"part": "prose"}) for claim in claims]
    report.style = preferred or max(styles, key=lambda style: _paraphrases(report.versions[style]))
    return report.versions[report.style]


async def _check(run: Investigation, drafts: list[tuple[str, str, list[Passage]]]) -> list[list[Claim]]:
    """Each draft is given as its name, its text, and the passages that it must follow from."""

    async def work(text: str, passages: list[Passage], name: str) -> list[Claim]:
        return [
            Claim.quoting(passages[one.part], one.start, one.end, one.text, paraphrased=one.paraphrased)
            for one in await check(text, [passage.text for passage in passages], agent=name)
        ]

    def outcome(claims: list[Claim]) -> str:
        return f"{counted(_paraphrases(claims), 'paraphrase')} passed"

    jobs = [
        Job("fact checker", f"Check {name}", partial(work, text, passages), outcome)
        for name, text, passages in drafts
    ]
    return await run.queue.do_all(jobs)


def _paraphrases(claims: list[Claim]) -> int:
    return sum(claim.paraphrased for claim in claims)
