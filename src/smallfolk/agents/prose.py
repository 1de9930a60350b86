"""Text replies: where one ends, and what of it is kept."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from smallfolk.models.grammar import Grammar
from smallfolk.models.protocol import Capabilities, Request
from smallfolk.text.compare import is_repeat
from smallfolk.text.splitting import sentence_ends, sentence_spans, sentences, whole_sentences, words

_LOOP = re.compile(r"(.{1,400}?)\1{3,}", re.DOTALL)
LOOP_CHARACTERS = 160
SHORT_WORDS = 2
"""A sentence of up to this many words, such as "Thank you.", may be said again."""
HEARD_CHARACTERS = 6000


class Kept(NamedTuple):
    """What is kept of a reply. The text is empty if none is."""

    text: str
    cut_off: bool = False
    """Its end was lost to the token limit."""
    looped: bool = False
    """It repeated itself, and the repeats were left out."""


@dataclass(frozen=True, kw_only=True)
class Prose:
    """Free text. It may be a list, a poem or code, so only a plain loop or a cut-off end is removed."""

    grammar: Grammar | None = None
    """Holds the text to a form, on a model that takes one."""

    def shape(self, request: Request, model: Capabilities) -> Request:
        """The request, as this model needs it to give such a reply."""
        request = replace(request, prose=isinstance(self, Speech))
        if model.steerable:
            return replace(request, grammar=self.grammar)
        asked = f'Begin your reply with "{request.opening}".' if request.opening else ""
        return replace(request, opening="").adding(asked)

    def is_over(self, written: str) -> bool:
        """Whether the rest of a reply that is still being written would be thrown away."""
        return loop_start(written) is not None

    def keep(self, written: str, cut_off: bool) -> Kept:
        if (loop := loop_start(written)) is not None:
            return Kept(_whole_part(written[:loop]), looped=True)
        return Kept(_whole_part(written) if cut_off else written.strip(), cut_off)

    def is_stale(self, text: str) -> bool:
        """Whether it is worth asking for another reply."""
        return False


@dataclass(frozen=True)
class Speech(Prose):
    """A turn in a talk or a story: whole sentences, by one speaker."""

    speaker: str
    others: Sequence[str] = ()
    heard: str = ""
    """What was said before."""
    most: int | None = None
    """The most sentences."""

    def is_over(self, written: str) -> bool:
        own, interrupted = self._own(written)
        text, repeats = _without_repeats(whole_sentences(own))
        # Until more follows, a full stop after a digit may be a decimal point.
        enough = self._has_enough(text) and not re.search(r"\d\.\Z", written)
        return interrupted or repeats > 1 or enough or super().is_over(written)

    def keep(self, written: str, cut_off: bool) -> Kept:
        loop = loop_start(written)
        own, interrupted = self._own(written[:loop])
        text, repeats = _without_repeats(own)
        looped = loop is not None or repeats > 0
        cut_off = cut_off and not interrupted
        if not words(text):
            return Kept("")
        if self._has_enough(text):
            return Kept(_close_quotation(text[: sentence_ends(text)[: self.most][-1]].strip()), looped=looped)
        if cut_off or loop is not None or repeats > 1:
            text = whole_sentences(text) or _trail_off(text)
        elif text.rstrip()[-1].isalnum() or text.rstrip()[-1] in ",;:":
            text = text.rstrip().rstrip(",;:") + "."
        return Kept(_close_quotation(text.strip()), cut_off, looped)

    def is_stale(self, text: str) -> bool:
        """A turn may quote another. It is stale if most of it was heard before, word for word."""
        heard = sentences(self.heard[-HEARD_CHARACTERS:])
        said = sentences(text)
        return sum(_says_again(sentence, heard) for sentence in said) > len(said) / 2

    def _has_enough(self, text: str) -> bool:
        return self.most is not None and len(sentence_ends(text)) >= max(self.most, 1)

    def _own(self, written: str) -> tuple[str, bool]:
        """The text after its own label and before another speaker's, and whether there is such a one."""
        written = re.sub(rf"(?i)\A(?:\s*{_label([self.speaker])}(?:\*\*)?)+\s*", "", written)
        anyone = _label([self.speaker, *self.others, "user", "assistant"])
        found = re.search(rf"(?im)(?:^|(?<=[.!?\"”]) ){anyone}", written)
        return (written[: found.start()], True) if found else (written, False)


def _label(names: Sequence[str]) -> str:
    """A pattern for `Critic:`, `**The Critic (angry)**:` or `Round 2:`."""
    name = "|".join(map(re.escape, names))
    return rf"[ *#]*(?:(?:the )?(?:{name})|(?:round|turn) \d+)(?: ?\([^)\n]*\))?\**:"


def _says_again(sentence: str, earlier: Sequence[str]) -> bool:
    return len(words(sentence)) > SHORT_WORDS and is_repeat(sentence, earlier)


def _without_repeats(text: str) -> tuple[str, int]:
    """The text without the sentences that it has twice, and how many those were."""
    said: list[str] = []
    kept, repeats, last = "", 0, 0
    for start, end in sentence_spans(text):
        if _says_again(text[start:end], said):
            repeats += 1
        else:
            kept += text[last:end]
        said.append(text[start:end])
        last = end
    return kept, repeats


def loop_start(written: str) -> int | None:
    """If the text ends in one stretch written four times or more, where its first repeat begins."""
    backwards = written[::-1]
    found = _LOOP.match(backwards)
    if not found or len(found[0]) < LOOP_CHARACTERS:
        return None
    period, start = len(found[1]), len(written) - len(found[0])
    while start and written[start - 1] == written[start - 1 + period]:
        start -= 1
    # The repeating may have begun inside the sentence before, so the first time round is let finish.
    once = start + period
    return next((start + end for end in sentence_ends(written[start : once + period]) if end >= period), once)


def _whole_part(written: str) -> str:
    """Up to the last whole sentence or line."""
    lines = written.rpartition("\n")[0]
    return max(whole_sentences(written), lines, key=len).strip() or _trail_off(written)


def _close_quotation(written: str) -> str:
    if written.count('"') % 2 and written.rpartition('"')[2].strip():
        return written + '"'
    return written + "”" if written.count("“") > written.count("”") else written


def _trail_off(written: str) -> str:
    written = written.strip()
    return written and (written.rpartition(" ")[0] or written).rstrip(",;:-– ") + "…"
