"""A page as words in places. PDFium and OCR both give this, and one layout reads it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from smallfolk.library.reading.typography import lowered, raised

CELL_GAP = 0.8  # In font sizes. A space is about 0.3, and 0.6 in a typewriter's font.
BLACKED_OUT = "█"
BULLET = re.compile(r"[-–•●○◦▪■□◆►▶➢✓·*o\x00-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
LABEL = re.compile(r"\(?(?:\d{1,3}|[a-zA-Z]|[ivx]{1,4})[.)]|\d{1,2}(?:\.\d{1,2}){1,4}\.|\[\d{1,3}\]")
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_KANA = re.compile("[\u3040-\u30ff ]+")


@dataclass(slots=True)
class Span:
    """Text on one baseline. Lengths are in points, and grow to the right and downwards."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool = False
    starts_word: bool = True
    order: int = 0
    """Its turn in the file, which is often the order of reading."""


class Rule(NamedTuple):
    """A straight line, across or down: at `at`, from `start` to `end`."""

    at: float
    start: float
    end: float


@dataclass
class Page:
    number: int
    spans: list[Span]
    """Once `join_words` has run, each is a line of a column or of a table's cell."""
    top: float = 0.0
    bottom: float = 0.0
    across: list[Rule] = field(default_factory=list)
    down: list[Rule] = field(default_factory=list)
    edges: list[Rule] = field(default_factory=list)
    """The tops and bottoms of boxes."""
    dots: list[tuple[float, float]] = field(default_factory=list)
    """The right side and the middle of each small round or square shape. Browsers draw bullets so."""
    asides: list[str] = field(default_factory=list)
    """Text outside the flow of the page, such as a running head."""
    turned: list["Page"] = field(default_factory=list)
    """What is printed in each other direction, as a page that is turned to be read."""
    picture_share: float = 0.0
    left_out: Counter[str] = field(default_factory=Counter)

    def adopt_column_names(self, turned: "Page", quarter_turns: int) -> None:
        """Take the names that are printed sideways over a table's narrow columns, and set them upright."""
        lines = lines_of(turned.spans)
        sign = 1 if quarter_turns == 1 else -1
        names = []
        for line in lines:
            name = merged(line)
            middle, foot = (
                sign * (name.baseline - 0.3 * name.size),
                max(-sign * name.left, -sign * name.right),
            )
            left, right = middle - name.size / 2, middle + name.size / 2
            if (
                quarter_turns == 2
                or len(name.text) > 40
                or not any(
                    0 < span.baseline - foot < 6 * span.size
                    and abs(span.left + span.right - 2 * middle) < 5 * span.size
                    for span in self.spans
                )
            ):
                return
            names.append(Span(name.text, left, right, foot, name.size, name.is_bold))
        if len(names) > 1:
            for name in names:
                name.baseline = max(each.baseline for each in names)
            self.spans += sorted(names, key=lambda name: name.left)
            turned.spans = []

    def fill_in(self, values: list[Span]) -> None:
        """Put a form's values in the place of its blanks."""
        for span in self.spans if values else []:
            if (label := span.text.rstrip("_ ")) != span.text:
                span.right = span.left + (span.right - span.left) * len(label) / len(span.text)
                span.text = label
        self.spans = [span for span in self.spans if span.text] + values

    @property
    def is_scan(self) -> bool:
        """A picture with no more text than a page number, or a stamp. One in a margin may be long."""
        characters = sum(len(span.text) for part in (self, *self.turned) for span in part.spans)
        least_share = 0.02 if characters == 0 else 0.3 if characters < 40 else 0.7
        if self.picture_share < least_share:
            return False
        inner = [
            span
            for part in (self, *self.turned)
            for span in part.spans
            if abs(span.baseline - (part.top + part.bottom) / 2) < 0.38 * (part.bottom - part.top)
        ]
        return sum(len(span.text) for span in inner) < 200


Line = list[Span]


def lines_of(spans: Iterable[Span]) -> list[Line]:
    """From top to bottom, and each from left to right."""
    lines: list[Line] = []
    for span in sorted(spans, key=lambda span: span.baseline):
        if lines and span.baseline - lines[-1][0].baseline < 0.45 * min(span.size, lines[-1][0].size):
            lines[-1].append(span)
        else:
            lines.append([span])
    return [sorted(line, key=lambda span: span.left) for line in lines]


def is_unspaced(text: str) -> bool:
    """Chinese or Japanese, in which a line of few letters is a long one, and no capital starts a sentence."""
    return not text.isascii() and bool(_UNSPACED.search(text))


def merged(spans: Sequence[Span], text: str = "") -> Span:
    if len(spans) == 1:
        return spans[0]
    main = max(spans, key=lambda span: len(span.text))
    return Span(
        text or " ".join(span.text for span in spans),
        min(span.left for span in spans),
        max(span.right for span in spans),
        main.baseline,
        main.size,
        all(span.is_bold for span in spans if any(map(str.isalpha, span.text))) and main.is_bold,
        order=spans[0].order,
    )


def join_words(page: Page) -> None:
    """Join the words that stand together, leaving out those that are struck through."""
    groups: list[list[Span]] = []
    for span in _without_ruby(page.spans):
        if groups and _follows(groups[-1][-1], span, page.down):
            groups[-1].append(span)
        else:
            groups.append([span])
    groups = list(_parted_at_gutters(list(_with_loose_lines_whole(groups))))
    struck = _struck(page)
    for before, word in pairwise(page.spans):
        word.starts_word |= id(before) in struck and before.starts_word
    page.spans = []
    for group in groups:
        if not (kept := [word for word in group if id(word) not in struck]):
            continue
        span = _joined(kept)
        if len(kept) < len(group):  # It keeps its room, or the gap would pass for one between columns.
            span.left, span.right = min(word.left for word in group), max(word.right for word in group)
        if any(_is_bullet_of(span, *dot) for dot in page.dots):
            span.text = f"• {span.text}"
        if BLACKED_OUT in span.text:
            span.text = re.sub(f"{BLACKED_OUT}(?: ?{BLACKED_OUT})*", 3 * BLACKED_OUT, span.text)
        span.order = len(page.spans)
        page.spans.append(span)


def _without_ruby(spans: list[Span]) -> list[Span]:
    """Less the small kana beside a Japanese word, which only say how it sounds."""
    size = median([span.size for span in spans if is_unspaced(span.text)] or [0])
    return [span for span in spans if span.size > 0.65 * size or not _KANA.fullmatch(span.text)]


def _with_loose_lines_whole(groups: list[list[Span]]) -> Iterator[list[Span]]:
    """The spaces of a justified line may be as wide as those between cells, but they are all alike."""
    full = Counter((round(group[0].left), round(group[-1].right)) for group in groups)
    for _, run in groupby(groups, key=lambda group: group[0].baseline):
        line = list(run)
        gaps = [(after[0].left - before[-1].right) / after[0].size for before, after in pairwise(line)]
        is_even = len(gaps) > 1 and max(gaps) < min(min(gaps) + 0.2, 3) and min(gaps) > CELL_GAP
        if is_even and (
            full[round(line[0][0].left), round(line[-1][-1].right)] > 2  # It ends where lines of prose do.
            or len({group[0].text for group in line if group[0].text.islower()}) > len(line) / 2
        ):
            yield [word for group in line for word in group]
        else:
            yield from line


def _parted_at_gutters(groups: list[list[Span]]) -> Iterator[list[Span]]:
    """A gutter may be as narrow as a space. Nearly every line that gets there starts a word there."""
    starts = Counter(
        round(word.left)
        for group in groups
        for before, word in pairwise(group)
        if min(word.left - group[0].left, group[-1].right - word.left) > 8 * word.size
        and word.left - before.right > 0.2 * word.size
    )
    gutters = {
        at
        for at, count in starts.items()
        if count >= 5 and count > 0.75 * sum(group[0].left + 1 < at < group[-1].right for group in groups)
    }
    for group in groups:
        cuts = [index for index, word in enumerate(group) if index and round(word.left) in gutters]
        yield from (group[start:end] for start, end in pairwise([0, *cuts, None]))


def _is_bullet_of(span: Span, right: float, middle: float) -> bool:
    return 0 < span.left - right < 1.5 * span.size and 0.1 < (span.baseline - middle) / span.size < 0.6


def _follows(before: Span, span: Span, down: Sequence[Rule]) -> bool:
    size = max(before.size, span.size)
    gap = max(span.left - before.right, before.left - span.right)  # Some scripts run from the right.
    if span.right < before.left + 1 and (before.text + span.text).isascii():
        return False
    if abs(span.baseline - before.baseline) > 0.62 * size or gap > CELL_GAP * size:
        return False
    if abs(span.baseline - before.baseline) > 0.2 * size and gap > 0.4 * size:
        return False
    return gap < 0.3 * size or not any(
        before.right <= rule.at <= span.left and rule.start < span.baseline < rule.end for rule in down
    )


def _joined(words: list[Span]) -> Span:
    if len(words) == 1:
        return words[0]
    main = max(words, key=lambda word: (word.size * min(len(word.text), 3) ** 0.1, len(word.text)))

    def shift(word: Span) -> int:
        rise = (main.baseline - word.baseline) / main.size
        is_small = 0.45 * main.size < word.size < 0.9 * main.size
        return 0 if not is_small or -0.06 < rise < 0.18 else 1 if rise > 0 else -1

    text, right = "", words[0].left
    is_fraction = any(word.text[0] == "⁄" for word in words)
    for direction, run in groupby(words, key=shift):
        first, *others = run
        piece = first.text + "".join(" " * word.starts_word + word.text for word in others)
        # A PDF library sees a new word wherever the baseline shifts.
        text += " " * (first.left - right > 0.12 * main.size or (is_fraction and direction > 0))
        text += piece if is_fraction else (str, raised, lowered)[direction](piece)
        right = (others[-1] if others else first).right
    span = merged(words, text.strip())
    if shift(span):
        span.baseline, span.size = main.baseline, main.size
    return span


def _struck(page: Page) -> set[int]:
    """The ids of the words that a line runs through the middle of, if it ends where they do."""
    if not page.across:
        return set()
    by_height: dict[int, list[Span]] = {}
    for span in page.spans:
        by_height.setdefault(round(span.baseline - 0.3 * span.size), []).append(span)
    struck: set[int] = set()
    for rule in page.across:
        crossed = [
            span
            for height in range(round(rule.at) - 3, round(rule.at) + 4)
            for span in by_height.get(height, ())
            if abs(height - rule.at) < 0.17 * span.size + 0.5
            and rule.start < (span.left + span.right) / 2 < rule.end
        ]
        if crossed and sum(span.right - span.left + span.size for span in crossed) > rule.end - rule.start:
            struck.update(map(id, crossed))
    return struck
