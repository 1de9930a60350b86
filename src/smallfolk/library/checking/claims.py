"""The claim check: of what a model wrote, only what its source bears out is shown."""

from collections.abc import Sequence

from pydantic import BaseModel

from smallfolk.events import Listener, ignore
from smallfolk.library.checking.figures import missing_figures
from smallfolk.library.checking.statements import has_full_stop, statements, with_its_list
from smallfolk.library.helpers.scoring import entailment
from smallfolk.library.languages import language
from smallfolk.library.search_terms import query_terms
from smallfolk.runs import emit, step, tell
from smallfolk.text import stem

ENTAILED = 0.9
"""The least probability of entailment. `benchmarks/claim_check.py` shows what others would give."""
NEAR = 0.5
"""A quote stands in for a sentence only if it has this share of the sentence's keywords."""
SECOND_STATEMENT_COST = 0.2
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


class Weighed(BaseModel):
    sentence: str
    shown: Checked | None = None
    problem: str | None = None


def supports(claim: str, evidence: str, listener: Listener = ignore) -> bool | None:
    """Whether the evidence bears out the claim. None if that cannot be checked."""
    if missing_figures(claim, evidence):
        return False
    probability = entailment(claim, evidence, listener)
    return None if probability is None else probability >= ENTAILED


async def check(draft: str, source: str | Sequence[str], *, agent: str = "") -> list[Checked]:
    """Each sentence of `draft` if a source bears it out, else the quote nearest to it, else nothing."""
    sources = [source] if isinstance(source, str) else list(source)
    kept: list[Checked] = []
    for weighed in await weigh(draft, sources):
        shown, reason = weighed.shown, f"as {weighed.problem}: {weighed.sentence}"
        if shown is None:
            await emit("check", f"Dropped, {reason}", agent=agent, outcome="dropped")
            continue
        if weighed.problem:
            await emit("check", f"Replaced by its quote, {reason}", agent=agent, outcome="replaced")
        if unsaid := _not_yet_said(shown, kept, sources[shown.part]):
            kept.append(unsaid)
    return kept


def lead(source: str, count: int = 2) -> list[Checked]:
    """The source's first full sentences, for when nothing of a draft is left."""
    quotes = [_quoted(source, start, end) for start, end in statements(source)]
    full = [one for one in quotes if has_full_stop(one.text) and len(query_terms(one.text)) >= LEAD_KEYWORDS]
    return (full or quotes)[:count]


@step
def weigh(draft: str, sources: list[str]) -> list[Weighed]:
    searched = _Sources(sources)
    return [searched.weigh(_one_line(draft[start:end])) for start, end in statements(draft)]


class _Sources:
    """The statements of some texts. Each is known by the number of its text, and its own."""

    def __init__(self, texts: list[str]) -> None:
        self._texts = texts
        self._language = language(" ".join(texts))
        self._spans = [statements(text) for text in texts]
        self._stated = {
            (part, number): self._keywords(text[start:end])
            for part, text in enumerate(texts)
            for number, (start, end) in enumerate(self._spans[part])
            if text[end - 1] not in "?？"
        }

    def weigh(self, sentence: str) -> Weighed:
        nearness, part, first, last = self._nearest(sentence)
        if nearness <= 0:
            return Weighed(sentence=sentence, problem="the source says nothing like it")
        quote = self._quote(part, first, last)
        # Only whole statements count as a copy. A smaller part may mean something else.
        if sentence in (quote.text, _one_line(self._texts[part][slice(*self._spans[part][last])])):
            return Weighed(sentence=sentence, shown=quote)
        problem = "it is no whole sentence"
        if has_full_stop(sentence):
            # The statement before may say who "she" is.
            for evidence in (quote, self._quote(part, max(0, first - 1), last)):
                verdict = supports(sentence, evidence.text, tell)
                if verdict:
                    passed = evidence.model_copy(update={"text": sentence, "paraphrased": True})
                    return Weighed(sentence=sentence, shown=passed)
                problem = "it cannot be checked" if verdict is None else "the source does not bear it out"
        return Weighed(sentence=sentence, shown=quote if nearness >= NEAR else None, problem=problem)

    def _nearest(self, sentence: str) -> tuple[float, int, int, int]:
        """The statement or two neighbours with most of the keywords: their share, text, first and last."""
        wanted = self._keywords(sentence)
        best, best_fit = (0.0, 0, 0, 0), (0.0, 0)
        for part, last in self._stated:
            for first in (last, last - 1):
                if wanted and (part, first) in self._stated:
                    held = self._stated[part, first] | self._stated[part, last]
                    share = len(wanted & held) / len(wanted) - SECOND_STATEMENT_COST * (last - first)
                    if (share, -len(held)) > best_fit:
                        best, best_fit = (share, part, first, last), (share, -len(held))
        return best

    def _quote(self, part: int, first: int, last: int) -> Checked:
        text = self._texts[part]
        return _quoted(text, *with_its_list(text, self._spans[part], first, last), part)

    def _keywords(self, text: str) -> set[str]:
        return {stem(term, self._language) for term in query_terms(text)}


def _not_yet_said(shown: Checked, kept: list[Checked], source: str) -> Checked | None:
    """A paraphrase unless it repeats one, or the part of a quote that goes beyond those before it."""
    if shown.paraphrased:
        return None if any(earlier.text == shown.text for earlier in kept) else shown
    start = shown.start
    for earlier in sorted(kept, key=lambda one: one.start):
        if earlier.part == shown.part and earlier.start <= start < earlier.end:
            start = earlier.end
    rest = source[start : shown.end].lstrip()
    return _quoted(source, shown.end - len(rest), shown.end, shown.part) if rest else None


def _quoted(source: str, start: int, end: int, part: int = 0) -> Checked:
    quote = source[start:end]
    return Checked(text=_one_line(quote), quote=quote, start=start, end=end, part=part)


def _one_line(text: str) -> str:
    return " ".join(text.split())
