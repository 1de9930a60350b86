"""Markdown as a tree of harmless elements, so that the page never has to parse HTML."""

from collections.abc import Iterable
from typing import Any

from markdown_it.tree import SyntaxTreeNode

from smallfolk.text.markdown import parse

Node = str | dict[str, Any]


def document(markdown: str, citations: Iterable[int] = ()) -> list[Node]:
    """Text, and objects with a `tag` and `children`. Each of the `citations`, as in `[2]`, is a `cite`."""
    if references := "".join(f"\n[{number}]: #{number}" for number in citations):
        # Side by side, "[1][2]" would be one link.
        markdown = f"{markdown.replace('][', '] [')}\n{references}"
    return _children(SyntaxTreeNode(parse(markdown)))


def _children(parent: SyntaxTreeNode) -> list[Node]:
    return [node for child in parent.children for node in _nodes(child)]


def _nodes(node: SyntaxTreeNode) -> list[Node]:
    address = str(node.attrs.get("href", ""))
    match node.type:
        case "text":
            return [node.content]
        case "softbreak":
            return [" "]
        case "fence" | "code_block" | "code_inline":
            return [{"tag": "code" if node.type == "code_inline" else "pre", "children": [node.content]}]
        case "link" if address.startswith("#") and address[1:].isdecimal():
            return [{"tag": "cite", "number": int(address[1:]), "children": []}]
        case "link" if address.lower().startswith(("http://", "https://")):
            return [{"tag": "a", "href": address, "children": _children(node)}]
        case "link" | "inline":
            return _children(node)
    if node.hidden:
        return _children(node)
    start = {"start": node.attrs["start"]} if "start" in node.attrs else {}
    return [{"tag": node.tag, **start, "children": _children(node)}]
