"""Where a text may be quoted, as its punctuation and layout show."""

import re
from itertools import pairwise

from smallfolk.text import sentence_spans

Span = tuple[int, int]
WRAPPED_CHARS = 45  # A shorter line was ended on purpose.

_MARK = re.compile(r"[ \t]*(?:#{1,6} +|(?:[-*+•▪◦>]|\d{1,2}[.)]|\(?[a-z]\)) +(?:\[[ xX]\] +)?)")
_OWN_LINE = re.compile(rf"{_MARK.pattern}|.* \| |[ \t]*[A-Z][\w' ]{{0,30}}: ")
# Text with no full stops, such as a transcript, is cut at a word.
_QUOTABLE = re.compile(r"\S.{0,900}(?<=\S)(?!\S)|\S{1,900}", re.DOTALL)
_FULL_STOP = re.compile(r"[.!。！।][\"'”’)\]*_」]*$")


def statements(text: str) -> list[Span]:
    """Sentences, list items, headings and table rows, less their marks. A wrapped line is no break."""
    cuts = [0]
    for before, line in pairwise(re.finditer(r"[^\n]+", text)):
        goes_on = len(before[0]) >= WRAPPED_CHARS or line[0].lstrip()[:1].islower()
        if not goes_on or before[0].startswith("#") or _OWN_LINE.match(line[0]):
            cuts.append(line.start())
    spans = []
    for low, high in pairwise([*cuts, len(text)]):
        mark = _MARK.match(text, low, high)
        start = mark.end() if mark else low
        spans += [(start + a, start + b) for a, b in sentence_spans(text[start:high])]
    pieces = [piece.span() for start, end in spans for piece in _QUOTABLE.finditer(text, start, end)]
    return [(start, end) for start, end in pieces if re.search(r"\w", text[start:end])]


def has_full_stop(text: str) -> bool:
    """Whether it ends as a sentence does, unlike a heading, a question or a text that was cut off."""
    return bool(_FULL_STOP.search(text))
