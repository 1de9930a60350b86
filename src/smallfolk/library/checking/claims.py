"""The claim check: of what a model wrote, only what its source bears out is shown."""

from collections.abc import Sequence

from pydantic import BaseModel

from smallfolk.events import Listener
from smallfolk.library.checking.figures import missing_figures
from smallfolk.library.checking.quotes import ENTAILED, Evidence
from smallfolk.library.checking.statements import has_full_stop, statements
from smallfolk.library.helpers.scoring import entailment
from smallfolk.library.passages import Passage
from smallfolk.library.search_terms import query_terms
from smallfolk.runs import emit, step, tell
from smallfolk.text import stem
from smallfolk.text.phrases import one_line

NEAR = 0.5
"""A quote stands in for a sentence only if it has this share of the sentence's keywords."""
LEAD_KEYWORDS = 4  # A shorter sentence is likely to be a caption or a scrap of a menu.


class Checked(BaseModel):
    text: str
    """What may be shown: a paraphrase that passed, else the quote on one line."""
    quote: str
    start: int
    end: int
    """`source[start:end]` is the quote."""
    paraphrased: bool = False
    part: int = 0
    """Which of several sources holds the quote."""


def supports(claim: str, evidence: str, listener: Listener = tell) -> bool | None:
    """Whether the evidence bears out the claim. None if that cannot be checked."""
    if missing_figures(claim, evidence):
        return False
    probability = entailment(claim, evidence, listener)
    return None if probability is None else probability >= ENTAILED


async def check(draft: str, source: str | Sequence[str], *, agent: str = "") -> list[Checked]:
    """Each sentence of `draft` if a source bears it out, else the quote nearest to it, else nothing."""
    sources = [source] if isinstance(source, str) else list(source)
    kept: dict[str, Checked] = {}
    for start, end in statements(draft):
        sentence = one_line(draft[start:end])
        if (shown := await _borne_out(sentence, sources)) is None:
            await emit("check", f"Dropped, as no source says it: {sentence}", agent=agent, outcome="dropped")
            continue
        if shown.text != sentence:
            await emit("check", f"Replaced by its quote: {sentence}", agent=agent, outcome="replaced")
        kept.setdefault(shown.text, shown)
    return list(kept.values())


def lead(source: str, count: int = 2) -> list[Checked]:
    """The source's first full sentences, for when nothing of a draft is left."""
    quotes = [
        Checked(text=one_line(source[a:b]), quote=source[a:b], start=a, end=b) for a, b in statements(source)
    ]
    full = [one for one in quotes if has_full_stop(one.text) and len(query_terms(one.text)) >= LEAD_KEYWORDS]
    return (full or quotes)[:count]


@step
def _borne_out(sentence: str, sources: list[str]) -> Checked | None:
    passages = [Passage(source="", text=_unwrapped(text), position=part) for part, text in enumerate(sources)]
    found = Evidence(passages).grounds(sentence)
    if not (quotes := [quote for quote in found.quotes if quote.passage == found.quotes[0].passage]):
        return None
    part, start, end = quotes[0].passage.position, quotes[0].start, quotes[-1].end
    text = one_line(" ".join(quote.line for quote in quotes))
    quoted = Checked(text=text, quote=sources[part][start:end], start=start, end=end, part=part)
    if sentence != text and quotes == found.quotes and found.is_enough:
        return quoted.model_copy(update={"text": sentence, "paraphrased": True})
    wanted, held = (set(map(stem, query_terms(words))) for words in (sentence, text))
    return quoted if wanted and len(wanted & held) >= NEAR * len(wanted) else None


def _unwrapped(text: str) -> str:
    """With a space for each line break inside a statement, so that none is quoted in part."""
    characters = list(text)
    for start, end in statements(text):
        characters[start:end] = text[start:end].replace("\n", " ")
    return "".join(characters)
