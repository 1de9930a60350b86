"""Org, AsciiDoc and reStructuredText.

The first two are rewritten as Markdown, line for line, so that each quote keeps its line.
"""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from smallfolk.library.reading.blocks import Document
from smallfolk.library.reading.dates import date_in
from smallfolk.library.reading.html import html_blocks
from smallfolk.library.reading.html_tree import LINE, UNSEEN
from smallfolk.library.reading.latex import formula
from smallfolk.library.reading.markdown import markdown_blocks
from smallfolk.library.reading.numbering import numeral_style
from smallfolk.library.reading.typography import visible

Rule = tuple[str, str | Callable[[re.Match[str]], str]]


def _blank(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")


def _asciidoc_table(found: re.Match[str]) -> str:
    """As HTML, since a cell may span columns (`2+|`) or rows (`.2+|`)."""
    _, *parts = re.split(r"(?:(?<!\S)(\d*)(?:\.(\d+))?\+|^[a-z])?\|", found[1], flags=re.MULTILINE)
    cells = [
        (int(wide or 1), int(tall or 1), text) for wide, tall, text in zip(*[iter(parts)] * 3, strict=True)
    ]
    first_line = found[1].strip().partition("\n")[0]
    first_row = first_line if first_line.count("|") > 1 else found[1].strip().partition("\n\n")[0]
    width = sum(wide for wide, _, _ in cells[: first_row.count("|")])
    html, row, taken = "<table><tr>", 0, Counter[int]()
    for wide, tall, text in cells:
        if taken[row] >= width:
            html, row = html + "<tr>", row + 1
        taken.update({row + n: wide for n in range(min(tall, len(cells)))})
        html += f'<td colspan="{wide}" rowspan="{tall}">{" ".join(text.split())}'
    return f"\n{html}</table>{_blank(found)[1:]}"


_ORG_CODE = r"(?i)^[ \t]*#\+(?:begin|end)_(?:src|example).*"
_ASCIIDOC_CODE = r"^(?:-{4,}|\.{4,})$"
_ORG: list[Rule] = [
    (r"^[ \t]*:[A-Z]+:\n(?:[ \t]*[:C].*\n)*?[ \t]*:END:$", _blank),
    (r"(?i)^[ \t]*#\+begin_comment.*\n(?:.*\n){0,500}?[ \t]*#\+end_comment", _blank),
    (r"^(\*+) COMMENT\b.*(?:\n(?!\*+ ).*|\n\1\*+ .*)*", _blank),
    (r"(?i)^[ \t]*#\+caption: *", ""),
    (r"^[ \t]*#(?:\+.*| .*|$)", ""),
    (r"^(\*+) +(.*?)(?: +:[\w:@]+:)?$", lambda found: f"{'#' * min(len(found[1]), 6)} {found[2]}"),
    (r"^[ \t]*\|[-+]+\|$", lambda found: found[0].replace("+", "|")),
    (r"\[\[[^\[\]]+\]\[([^\[\]]+)\]\]", r"\1"),
    (r"\[fn::([^\[\]]+)\]", r"^[\1]"),
    (r"(?<=\w)\^(?:\{([^{}\n]+)\}|(\d+))", r"<sup>\1\2</sup>"),
    (r"(?<=\w)_\{([^{}\n]+)\}", r"<sub>\1</sub>"),
    (r"^( *[-+] .*?) :: ", r"\1: "),
    (r"\[fn:(\w+)\]", r"[^\1]"),
    (r"^(\[\^\w+\])", r"\1:"),
    (r"<(\d{4}-\d\d-\d\d[^<>\n]*)>", r"\1"),
    (r"(?<![^\s(])\+([\w$€£][^+\n]*(?<! ))\+(?![^\s.,;:)])", r"~~\1~~"),
    (r"(?<![^\s(])([=~/])(\w[^=~/\n]*(?<! ))\1(?![^\s.,;:)])", r"\2"),
]
_ASCIIDOC: list[Rule] = [
    (r"^////\n(?:.*\n)*?////$", _blank),
    (r"^(?://.*|:[\w!-]+:.*|\[.*\]|(?:image|include|ifdef|endif)::.*|={4,}|\*{4,}|_{4,}|\+)$", ""),
    (r"^(={1,6}) ", lambda found: "#" * len(found[1]) + " "),
    (r"^(\*+|\.+) ", lambda found: "   " * (len(found[1]) - 1) + ("- " if "*" in found[1] else "1. ")),
    (r"^\.(?=[^\W\d])", ""),
    (r"(?<=\w)::(?= |$)", ":"),
    (r"\[\.?line-through\]#([^#\n]+)#", r"<del>\1</del>"),
    (r"footnote:\w*\[([^\[\]]*)\]", r"^[\1]"),
    (r"\b(?:https?://|link:|xref:|mailto:)[^\s\[]+\[([^\[\]]+)\]", r"\1"),
    (r"<<(?:[^,<>\n]*, ?)?([^<>\n]+)>>", r"\1"),
    (r"\^([^\s^\[]+)\^", r"<sup>\1</sup>"),
    (r"(?<!~)~([^\s~]+)~(?!~)", r"<sub>\1</sub>"),
    (r"^\|===\n((?:.*\n)*?)\|===$", _asciidoc_table),
]


def read_org(text: str) -> Document:
    title = re.search(r"^#\+title: *(.*)", text, re.IGNORECASE | re.MULTILINE)
    date = re.search(r"^#\+date: *(.*)", text, re.IGNORECASE | re.MULTILINE)
    blocks = markdown_blocks(_as_markdown(text, _ORG_CODE, _ORG))
    return Document(blocks, title[1] if title else "", date_in(date[1]) if date else "")


def read_asciidoc(text: str) -> Document:
    for name, value in re.findall(r"^:([\w-]+): +(.{1,200})$", text, re.MULTILINE)[:100]:
        text = text.replace(f"{{{name}}}", value)
    return Document(markdown_blocks(_as_markdown(text, _ASCIIDOC_CODE, _ASCIIDOC)))


def _as_markdown(text: str, fence: str, rules: list[Rule]) -> str:
    """What stands between two fences is code, and is left as it is."""
    parts = re.split(fence, text, flags=re.MULTILINE)
    return "```".join(part if index % 2 else _rewritten(part, rules) for index, part in enumerate(parts))


def _rewritten(text: str, rules: list[Rule]) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text


_RST_TAGS = {
    **dict.fromkeys(["paragraph", "line", "term", "field", "rubric", "caption", "footnote"], "p"),
    **dict.fromkeys(["literal_block", "doctest_block"], "pre"),
    **dict.fromkeys(["comment", "system_message", "substitution_definition", "raw"], UNSEEN),
    "bullet_list": "ul",
    "enumerated_list": "ol",
    "list_item": "li",
    "definition": "dd",
    "table": "table",
    "thead": "thead",
    "tbody": "tbody",
    "row": "tr",
    "entry": "td",
    "superscript": "sup",
    "subscript": "sub",
    "strong": "b",
}
_RST: list[Rule] = [  # What Sphinx adds, and docutils would refuse.
    (r"(?<!\w)(?!:su[pb](?:erscript|script)?:|:math:):[\w:]+:`[~!]?([^`<]+?)(?: ?<[^`]*>)?`", r"``\1``"),
    (
        r"^( *)\.\. (?:code-block|sourcecode)::.*(?:\n +:[\w-]+:.*)*",
        lambda found: f"{found[1]}::{_blank(found)}",
    ),
    (
        r"^( *)\.\. (?!image|figure|include|raw|toctree|index|contents|code|math|(?:list-|csv-)?table|auto)"
        r"([\w:-]+)::(.*(?:\n +:[\w-]+:.*)*)",
        lambda found: (
            f"{found[1]}{found[3].split(chr(10))[0].strip() or found[2].capitalize() + ':'}{_blank(found)}"
        ),
    ),
]


def read_rst(text: str) -> Document:
    from docutils.core import publish_doctree
    from lxml import etree

    settings = {
        "file_insertion_enabled": False,
        "raw_enabled": False,
        "doctitle_xform": False,
        "docinfo_xform": False,
        "report_level": 5,
        "halt_level": 5,
        "line_length_limit": len(text) + 100,
        "_disable_config": True,
    }
    root = etree.Element("div")
    _add_rst(
        publish_doctree(_rewritten(visible(text).replace("\x1b", ""), _RST), settings_overrides=settings),
        root,
        depth=0,
    )
    return Document(html_blocks(root))


def _add_rst(node: Any, parent: Any, depth: int) -> None:
    """Add a node of docutils' tree to a tree of HTML."""
    from lxml import etree

    name = node.tagname
    element = parent if name == "tgroup" else etree.SubElement(parent, _RST_TAGS.get(name, "span"))
    if name == "#text":
        element.text = node.astext()
        return
    if name in ("math", "math_block"):
        element.tag, element.text = "span" if name == "math" else "p", formula(node.astext())
        return
    if name == "enumerated_list":
        element.attrib.update({"start": str(node.get("start", 1)), "type": numeral_style(node["enumtype"])})
    elif name == "title":
        element.tag = "caption" if parent.tag == "table" else f"h{min(max(depth, 1), 6)}"
    elif name == "entry":
        element.set("colspan", str(node.get("morecols", 0) + 1))
        element.set("rowspan", str(node.get("morerows", 0) + 1))
    elif name == "paragraph" and node.parent.tagname in ("field_body", "footnote"):
        element.tag = "span"
    if node.line and name in ("paragraph", "literal_block", "title"):
        element.set(LINE, str(node.line - (name == "title")))
    for child in node.children:
        _add_rst(child, element, depth + (name == "section"))
    if name == "field_name":
        element.tail = ": "
    elif name in ("footnote_reference", "label"):
        element.text, element[-1].tail = " [", "] "
