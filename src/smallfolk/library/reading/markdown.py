"""Markdown, with what note-taking programs add to it, and notebooks."""

import json
import re
from collections.abc import Iterator
from functools import cache
from html import escape
from typing import TYPE_CHECKING

from smallfolk.library.reading.blocks import Block, Document, Paragraph, Place, in_part
from smallfolk.library.reading.dates import date_in
from smallfolk.library.reading.html import converted_blocks, html_blocks, parse
from smallfolk.library.reading.html_tree import LINE
from smallfolk.library.reading.latex import formula
from smallfolk.library.reading.typography import is_wrapped

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_OUTPUT_CHARS = 20_000  # Of a notebook's cell. More is a log.
_FRONT_MATTER = re.compile(  # YAML between dashes, or TOML between plus signs.
    r"\s*?(?:---|\+\+\+)[ \t]*\n(?:#.*\n|\n){0,9}"
    r"([\w -]+[:=].*\n(?:.*\n){0,200}?)(?:---|\.\.\.|\+\+\+)[ \t]*(?:\n|\Z)"
)
_UNSHOWN = re.compile(  # An anchor, an embedded picture, and the fence of a note.
    r" \{#[\w-]+\}$| \^[a-z\d]{6}$|!\[\[[^\[\]]+\.(?:png|jpe?g|gif|svg|webp)(?:\|\w+)?\]\]|^:::+ ?"
)
_COMMENT = re.compile(r"(?<!\S)%%[^%]+%%(?!\S)")
_WIKI_LINK = re.compile(r"!?\[\[(?:[^\[\]|]*\|)?([^\[\]]+)\]\]")
_HIGHLIGHT = re.compile(r"(?<![\w=])==(\w[^=]*)==")
_CALLOUT = re.compile(r"^\[!(\w+)\][-+]?")
_TAGS = re.compile(
    r"</?(?:a|abbr|b|big|br|center|cite|code|del|details|div|em|font|h\d|i|img|input|ins|kbd|li|mark|ol|p"
    r"|s|small|span|strike|strong|sub|summary|sup|u|ul)(?=[\s/>])|<!--",
    re.IGNORECASE,
)


def read_markdown(text: str) -> Document:
    document = Document([])
    if front := _FRONT_MATTER.match(text):
        fields = {key.casefold(): (key, value, line) for key, value, line in _fields(front)}
        document.title = fields.pop("title", ("", "", 0))[1]
        document.date = next((date_in(fields[key][1]) for key in ("date", "created") if key in fields), "")
        document.blocks += [Paragraph(f"{key}: {value}", Place(line)) for key, value, line in fields.values()]
        text = "\n" * front[0].count("\n") + text[front.end() :]
    document.blocks += markdown_blocks(text)
    return document


def _fields(front: re.Match[str]) -> Iterator[tuple[str, str, int]]:
    """Each key with its value and line. They are not parsed as YAML, which people's notes often break."""
    first = front.string.count("\n", 0, front.start(1)) + 1
    for found in re.finditer(r"^(\w[\w -]*?) ?[:=](.*(?:\n[ \t-].*)*)", front[1], re.MULTILINE):
        lines = [line.strip() for line in _WIKI_LINK.sub(r"\1", found[2]).split("\n")]
        items = [line.removeprefix("- ").strip("\"'[]") for line in lines if line.strip("|>-")]
        if value := (", " if "\n" in found[2] and lines[1].startswith("- ") else " ").join(items):
            yield found[1], value, first + front[1].count("\n", 0, found.start())


def markdown_blocks(text: str) -> list[Block]:
    text = _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    parser, notes = _parser(), dict[str, object]()
    tokens = parser.parse(text, notes)
    lines = text.split("\n")
    for token in tokens:
        if token.type == "inline":
            _prepare_inline(token, lines)
        elif token.map and token.type.startswith("math_block"):
            token.type = "html_block"
            token.content = f'<p {LINE}="{token.map[0] + 1}">{escape(formula(token.content))}</p>'
        elif token.map and token.type in ("fence", "code_block", "html_block"):
            first = token.map[0] + 1 + (token.type == "fence")
            if token.type == "html_block":
                token.content = _with_lines(token.content, first)
            else:
                token.type, token.content = (
                    "html_block",
                    f'<pre {LINE}="{first}">{escape(token.content)}</pre>',
                )
        elif token.map and token.nesting == 1:
            token.attrSet(LINE, token.map[0] + 1)
    return converted_blocks(parse(parser.renderer.render(tokens, parser.options, notes)))


def _with_lines(html: str, first: int) -> str:
    lines = enumerate(html.split("\n"), first)
    return "\n".join(re.sub(r"(<[a-zA-Z]\w*)(?=[\s>])", rf'\1 {LINE}="{n}"', line) for n, line in lines)


def _prepare_inline(inline: "Token", lines: list[str]) -> None:
    """Mark where each line starts, tell wrapping from line breaks, and take the marks off wiki links."""
    line = inline.map[0] if inline.map else 0
    own = inline.content.split("\n")
    width = max(map(len, own))
    index = 0
    for token in inline.children or []:
        if token.type in ("softbreak", "hardbreak"):
            index += 1
            before, after = own[index - 1], own[index].strip()
            # The parser has taken off the indent and the bullet, which count towards the width.
            indent = max(0, len(lines[min(line + index, len(lines) - 1)]) - len(own[index]))
            wraps = token.type == "softbreak" and is_wrapped(" " * indent + before, after, width + indent)
            mark = f'{LINE}="{line + index + 1}"'
            token.type, token.content = "html_inline", f" <span {mark}></span>" if wraps else f"<br {mark}>"
        elif token.type == "text":
            plain = _HIGHLIGHT.sub(r"\1", _WIKI_LINK.sub(r"\1", _UNSHOWN.sub("", token.content)))
            token.content = _CALLOUT.sub(lambda found: f"{found[1].capitalize()}:", plain)
        elif token.type.startswith("math_inline"):
            is_formula = token.markup == "$$" or re.search(
                r"[\\^=]|_[{\d]|^\w$", token.content
            )  # Not "$A/$B".
            token.type, token.content = "text", formula(token.content) if is_formula else f"${token.content}$"
        elif token.type == "html_inline" and not _TAGS.match(token.content):
            token.type = "text"  # Such as "<your name>".


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin
    from mdit_py_plugins.footnote import footnote_plugin
    from mdit_py_plugins.tasklists import tasklists_plugin

    parser = MarkdownIt("commonmark", {"maxNesting": 60}).enable(["table", "strikethrough"])
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
    return parser.use(footnote_plugin).use(tasklists_plugin)


def read_notebook(text: str) -> Document:
    """A notebook's prose, its code, and those of its outputs that are text or tables."""
    blocks: list[Block] = []
    for number, cell in enumerate(json.loads(text)["cells"], 1):
        source = "".join(cell.get("source", ""))
        own: list[Block] = [Paragraph(source)]
        if cell.get("cell_type") == "markdown":
            own = markdown_blocks(source)
        for output in cell.get("outputs", []):
            forms = {
                kind: "".join(value) for kind, value in output.get("data", {}).items() if "text/" in kind
            }
            plain = "".join(output.get("text", "")) or forms.get("text/plain", "")
            if "<table" in forms.get("text/html", ""):
                own += html_blocks(parse(forms["text/html"]))
            elif "text/markdown" in forms:
                own += markdown_blocks(forms["text/markdown"])
            elif not re.fullmatch(r"<.*>", plain):  # What stands for a figure or another object.
                uncoloured = re.sub(r"\x1b\[[\d;]*[a-zA-Z]|\S{200,}", "", plain)
                own.append(Paragraph(uncoloured[-MAX_OUTPUT_CHARS:]))
        blocks += in_part(own, f"cell {number}")
    return Document(blocks)
