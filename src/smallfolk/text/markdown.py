"""Markdown as every view shows it: with no HTML or image, and with the signs of 2*3*4 or __init__."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from smallfolk.text.inert import for_markdown

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token
    from markdown_it.tree import SyntaxTreeNode

_EMPHASES = ("em", "strong")
_IN_A_WORD = re.compile(r"[^\s—]*\w")


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Nothing in a cell is markup. None is an empty cell."""
    lines = [
        [for_markdown("" if cell is None else str(cell), literal=True) for cell in line]
        for line in (header, *rows)
    ]
    lines.insert(1, ["---"] * len(header))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown_html(markdown: str) -> str:
    return str(_parser().renderer.render(parse(markdown), _parser().options, {}))


def parse(markdown: str) -> list["Token"]:
    tokens = _parser().parse(markdown)
    keep_signs(tokens)
    return tokens


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")


def keep_signs(tokens: list["Token"]) -> None:
    """Turn the marks of any emphasis back into text, unless they are asterisks around whole words."""
    from markdown_it.tree import SyntaxTreeNode

    emphases = [node for node in SyntaxTreeNode(tokens).walk() if node.type in _EMPHASES]
    for mark in [mark for node in emphases if not _is_meant(node) for mark in node.nester_tokens or ()]:
        mark.type, mark.tag, mark.nesting, mark.content = "text", "", 0, mark.markup


def _is_meant(node: "SyntaxTreeNode") -> bool:
    if node.parent and node.parent.type in _EMPHASES and not _is_meant(node.parent):
        return False
    neighbours = (node.previous_sibling, node.next_sibling)
    before, after = (one.content if one and one.type == "text" else "" for one in neighbours)
    return "*" in node.markup and not (_IN_A_WORD.match(before[::-1]) or _IN_A_WORD.match(after))
