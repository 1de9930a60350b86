"""Cutting a document into passages that keep its words and their place."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from pydantic import BaseModel

from smallfolk.text.sentences import sentence_ends

MAX_CHARS = 1200  # About the 256 tokens that the embedding model reads.
SHORT_CHARS = 300  # A passage shorter than this takes in the next paragraph.


class Passage(BaseModel, frozen=True):
    """A piece of a document, word for word."""

    source: str
    """The file's absolute path, or the page's address."""
    title: str = ""
    heading: str = ""
    """The heading that it stands under. It is no part of `text`."""
    text: str
    position: int = 0
    """Its place among the document's passages, from 0."""
    page: int | None = None
    line: int | None = None
    """The line of the file on which it starts; in a Word file, the paragraph."""

    @property
    def place(self) -> str:
        """Where a reader finds it in the source: `page 3`, `line 40`, or nothing."""
        if self.page:
            return f"page {self.page}"
        unit = "paragraph" if self.source.lower().endswith(".docx") else "line"
        return f"{unit} {self.line}" if self.line else ""


@dataclass(frozen=True)
class Block:
    """A paragraph or a heading, as a reader found it."""

    text: str
    line: int | None = None
    page: int | None = None
    is_heading: bool = False
    gap: str = "\n\n"
    """What stands between it and the block before."""


def cut(blocks: Iterable[Block], source: str, title: str) -> list[Passage]:
    """Passages end where a paragraph does if they can, and never span a page or a heading."""
    found: list[tuple[str, Block]] = []
    heading = ""
    bare: list[Block] = []  # Headings with nothing under them so far.
    for block in blocks:
        if block.is_heading and len(block.text) <= SHORT_CHARS:
            bare.append(block)
            continue
        for piece in _pieces(block):
            if bare:  # A section and its first subsection name the text. More are a list, so content.
                found += [("", line) for line in bare[:-2] if line.text != title]
                names = [line.text for line in bare[-2:-1] if line.text != title]
                heading, bare = ": ".join([*names, bare[-1].text]), []
            elif found and _belong_together(last := found[-1][1], piece):
                found[-1] = heading, replace(last, text=last.text + piece.gap + piece.text)
                continue
            found.append((heading, piece))
    found += [("", line) for line in bare]
    return [
        Passage(source=source, title=title, heading=head, text=b.text, position=n, page=b.page, line=b.line)
        for n, (head, b) in enumerate(found)
    ]


def _belong_together(first: Block, second: Block) -> bool:
    fit = len(first.text) + len(second.gap) + len(second.text) <= MAX_CHARS
    return fit and first.page == second.page and len(first.text) < SHORT_CHARS


def _pieces(block: Block) -> Iterator[Block]:
    """A long paragraph in even parts, cut at a sentence's end, else a line's, else a word's."""
    text, line, gap, start = block.text, block.line, block.gap, 0
    while start < len(text):
        left = len(text) - start
        end = len(text)
        if left > MAX_CHARS:
            window = text[start : start + MAX_CHARS + 20]
            aim = left / math.ceil(left / (MAX_CHARS * 0.85))
            end = start + min(_breaks(window), key=lambda at: abs(at - aim))
        piece = text[start:end].rstrip()
        yield Block(piece, line, block.page, gap=gap)
        end = _SPACE.match(text, end).end()  # type: ignore[union-attr]
        gap = text[start + len(piece) : end]
        line = line and line + text.count("\n", start, end)
        start = end


_SPACE = re.compile(r"\s*")


def _breaks(window: str) -> list[int]:
    def usable(offsets: Iterable[int]) -> list[int]:
        return [at for at in offsets if SHORT_CHARS // 2 <= at <= MAX_CHARS]

    return (
        usable(sentence_ends(window))
        or usable(found.start() for found in re.finditer(r"\n", window))
        or usable(found.start() for found in re.finditer(r"\s", window))
        or [MAX_CHARS]
    )
