"""Turning what a small model writes into text that is fit to show and to pass on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf

from smallfolk.text.inert import BREAK
from smallfolk.text.sentences import (
    sentence_ends,
    sentence_spans,
    sentences,
    whole_sentences,
    word_pairs,
    words,
)

_THINKING = re.compile(r"\A\s*<think>(.*?)(?:</think>|\Z)|\A([^<]*?)</think>", re.DOTALL)
_LOOP = re.compile(r"(.{1,400}?)\1{3,}", re.DOTALL)
LOOP_CHARACTERS = 160
ECHO_WORDS = 4
HEARD_CHARACTERS = 6000


def split_reasoning(raw: str) -> tuple[str, str]:
    """A reply's reasoning, and the rest of it."""
    raw = raw.replace(BREAK, "")
    found = _THINKING.match(raw)
    return ((found[1] or found[2] or "").strip(), raw[found.end() :].lstrip()) if found else ("", raw)


@dataclass(frozen=True)
class Prose:
    """Free text. It may be a list, a poem or code, so only a plain loop or a cut-off end is removed."""

    speaker: str

    def is_over(self, written: str) -> bool:
        """Whether the rest of a reply that is still being written would be thrown away."""
        return _loop_start(written) is not None

    def tidy(self, written: str, cut_off: bool) -> str:
        """The text to keep; empty if there is none."""
        if (loop := _loop_start(written)) is not None:
            written, cut_off = written[:loop], True
        written = self._unlabelled(written)
        if cut_off:
            lines = written.rpartition("\n")[0]
            written = max(whole_sentences(written), lines, key=len) or _trail_off(written)
        return written.strip()

    def _unlabelled(self, written: str) -> str:
        label = rf"(?:(?:the )?{re.escape(self.speaker)}|(?:round|turn) \d+)"
        return re.sub(
            rf"\A(?:[\s*#]*{label}(?: ?\([^)\n]*\))?\**:(?:\*\*)?)+\s*", "", written, flags=re.IGNORECASE
        )


@dataclass(frozen=True)
class Speech(Prose):
    """A turn in a talk or a story: whole sentences, by one speaker, that repeat nothing."""

    others: Sequence[str] = ()
    heard: str = ""
    """What was said before, and is not to be said again."""
    most: int | None = None
    """The most sentences."""

    def is_over(self, written: str) -> bool:
        own, ended = self._own(written)
        kept, echoes = self._fresh(whole_sentences(own))
        # Until more follows, a full stop after a digit may be a decimal point.
        enough = len(sentence_ends(kept)) >= (self.most or inf) and not re.search(r"\d\.\Z", written)
        return ended or echoes > 1 or enough or super().is_over(written)

    def tidy(self, written: str, cut_off: bool) -> str:
        own, ended = self._own(written[: _loop_start(written)])
        if whole := whole_sentences(own):
            kept = self._fresh(whole)[0]
            return _closed(kept[: max(sentence_ends(kept)[: self.most], default=0)].strip())
        if not words(own) or not (own := self._fresh(own)[0].strip()):
            return ""
        return _trail_off(own) if cut_off and not ended else own.rstrip(",;:-– ") + "."

    def _own(self, written: str) -> tuple[str, bool]:
        """The text up to where another speaker's label begins, and whether one does."""
        written = self._unlabelled(written)
        names = "|".join(map(re.escape, (self.speaker, *self.others, "user", "assistant")))
        label = (
            rf"(?:^|(?<=[.!?\"”]) )[ *#]*(?:(?:the )?(?:{names})|(?:round|turn) \d+)(?: ?\([^)\n]*\))?\**:"
        )
        found = re.search(label, written, re.IGNORECASE | re.MULTILINE)
        return (written[: found.start()], True) if found else (written, False)

    def _fresh(self, written: str) -> tuple[str, int]:
        """The text without sentences that echo earlier ones, and how many did."""
        said, kept, echoes, last = list(self._heard), "", 0, 0
        for start, end in sentence_spans(written):
            pairs = word_pairs(written[start:end])
            if any(_echoes(pairs, earlier) for earlier in said):
                echoes += 1
            else:
                kept += written[last:end]
            said.append(pairs)
            last = end
        return kept, echoes

    @cached_property
    def _heard(self) -> list[set[tuple[str, str]]]:
        # A short sentence, such as "Thank you.", may be said by anyone again.
        return [
            pairs
            for line in sentences(self.heard[-HEARD_CHARACTERS:])
            if len(pairs := word_pairs(line)) > ECHO_WORDS
        ]


def _echoes(sentence: set[tuple[str, str]], earlier: set[tuple[str, str]]) -> bool:
    return bool(sentence) and len(sentence & earlier) >= 0.75 * len(sentence)


def _loop_start(written: str) -> int | None:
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


def _closed(written: str) -> str:
    """Close a quotation that the turn's end left open."""
    if written.count('"') % 2 and written.rpartition('"')[2].strip():
        return written + '"'
    return written + "”" if written.count("“") > written.count("”") else written


def _trail_off(written: str) -> str:
    written = written.strip()
    return written and (written.rpartition(" ")[0] or written).rstrip(",;:-– ") + "…"
