"""The readable text of an HTML page."""

import logging
import warnings
from dataclasses import replace
from typing import Any

from smallfolk.library.passages import Block

SITE_LINKS = 15  # With more links than this, it is a page of a site: an article amid menus and teasers.
SITE_DEPTH = 200  # The article extractor loses what is nested deeper.

# Not "head": where a page leaves out <body>, as it may, the parser can put the whole article there.
_UNSEEN = frozenset({"title", "script", "style", "template", "noscript", "svg", "nav", "select", "button"})
_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_BLOCKS = _HEADINGS | frozenset(
    "p div li dt dd tr pre blockquote section article main header footer aside figure figcaption "  # noqa: SIM905
    "table caption ul ol dl hr address details summary form body".split()
)


def read_html(html: str) -> tuple[str, list[Block]]:
    """The title and the paragraphs. Of a site's page, only the article is kept."""
    root = _parse(html)
    if root is None:
        return "", []
    blocks, depth = _blocks(root)
    title = " ".join((root.findtext(".//title") or "").split())
    headings = [block.text for block in blocks if block.is_heading]
    # A title that holds a heading has the site's name around it.
    own = [heading for heading in headings if heading in title and len(heading) > len(title) / 3]
    title = max(own, key=len, default=title or next(iter(headings), ""))
    if len(root.findall(".//a")) > SITE_LINKS and depth < SITE_DEPTH:
        blocks = _article(html, blocks) or blocks
    return title, blocks


def plain_text(html: str) -> str:
    """All the text of a fragment, with a blank line between paragraphs."""
    root = _parse(html)
    return "" if root is None else "\n\n".join(block.text for block in _blocks(root)[0])


def _parse(html: str) -> Any:
    from lxml import etree

    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    return etree.fromstring(html.encode(errors="replace"), parser) if html.strip() else None


def _blocks(root: Any) -> tuple[list[Block], int]:
    """Every paragraph that a browser would show, and how deep the page is nested."""
    from lxml import etree

    blocks: list[Block] = []
    parts: list[str] = []
    line = depth = deepest = 0
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        opens, tag = event == "start", element.tag
        depth += 1 if opens else -1
        deepest = max(depth, deepest)
        second_break = tag == "br" and opens and parts[-1:] == ["\n"]
        if tag in _BLOCKS or element is root or second_break:
            if text := " ".join("".join(parts).split()).strip("| "):
                blocks.append(Block(text, line or None, is_heading=tag in _HEADINGS and not opens))
            parts, line = [], 0
        if opens and (tag in _UNSEEN or element.get("hidden") is not None):
            walk.skip_subtree()
            continue
        if opens and tag in ("br", "td", "th"):
            parts.append("\n" if tag == "br" else " | ")
        text = (element.text if opens else element.tail) or ""
        if text.strip():
            line = line or element.sourceline
        if text.strip() or (text and parts[-1:] != ["\n"]):
            parts.append(text)
    return blocks, deepest


def _article(html: str, everything: list[Block]) -> list[Block]:
    # On import it tries SOCKS support, which warns when it is absent. It never fetches anything here.
    warnings.filterwarnings("ignore", "SOCKS support in urllib3")
    import trafilatura

    logging.getLogger("trafilatura").setLevel(logging.CRITICAL)
    text = trafilatura.extract(html, include_comments=False) or ""
    by_opening = {block.text[:40]: block for block in reversed(everything)}
    blocks: list[Block] = []
    for paragraph in filter(None, (" ".join(line.split()) for line in text.splitlines())):
        same = by_opening.get(paragraph.removeprefix("- ")[:40])
        line = blocks[-1].line if blocks else 1
        blocks.append(replace(same, text=paragraph) if same else Block(paragraph, line))
    return blocks
