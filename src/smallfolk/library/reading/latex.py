"""LaTeX as it is printed. pylatexenc parses it and knows its symbols; the structure is written as HTML."""

import re
from bisect import bisect
from collections import Counter
from functools import cache
from html import escape
from typing import Any

from smallfolk.library.reading.blocks import Block, Document, Grid, Heading, Paragraph, Place, Row
from smallfolk.library.reading.dates import date_in
from smallfolk.library.reading.equations import grouped
from smallfolk.library.reading.html import converted_blocks, parse
from smallfolk.library.reading.html_tree import LINE, NOTE, number_or
from smallfolk.library.reading.latex_inputs import ORIGIN
from smallfolk.library.reading.typography import lowered, one_line, raised

_TAGS = {
    "part": "h1",
    "chapter": "h1",
    "section": "h2",
    "subsection": "h3",
    "subsubsection": "h4",
    "paragraph": "h5",
    "frametitle": "h4",
    "author": "p",
    "textsuperscript": "sup",
    "textsubscript": "sub",
    "sout": "del",
    "st": "del",
    "deleted": "del",
    **dict.fromkeys(
        ["textbf", "textit", "emph", "texttt", "textsc", "underline", "mbox", "href", "url"], "span"
    ),
    **dict.fromkeys(["multicolumn", "multirow", "textcolor", "resizebox", "scalebox", "makecell"], "span"),
}
_LEFT_OUT = {
    **dict.fromkeys(["includegraphics", "tikzpicture"], "picture"),
    **dict.fromkeys(["cite", "citep", "citet"], "citation"),
    **dict.fromkeys(["bibliography", "printbibliography"], "reference list"),
    **dict.fromkeys(["ref", "eqref", "cref", "Cref", "autoref"], "cross-reference"),
}
_INPUTS = ("input", "include", "subfile", "lstinputlisting", "verbatiminput", "includepdf")
_UNPRINTED = {
    *_LEFT_OUT,
    *("label", "vspace", "hspace", "maketitle", "bibliographystyle", "usepackage", "includeonly"),
    *("rule", "cline", "specialrule", "setlength", "newcommand", "renewcommand", "index", "today"),
}
_ARGUMENTS = {  # Of the macros that pylatexenc does not know.
    **dict.fromkeys(["sout", "st", "frametitle", "textsuperscript", "textsubscript", "cline"], "{"),
    **dict.fromkeys(["href", "scalebox", "setlength", "dfrac", "tfrac"], "{{"),
    **dict.fromkeys(["multicolumn", "multirow", "resizebox", "specialrule"], "{{{"),
    **dict.fromkeys(["caption", "paragraph"], "*[{"),
    **dict.fromkeys(["makecell", "deleted", "si", "unit"], "[{"),
    **dict.fromkeys([*_INPUTS, "includeonly"], "[{"),
    **dict.fromkeys(["rule", "replaced", "SI", "qty"], "[{{"),
}
_SHIFTS = {"^": raised, "_": lowered}
_MATH = ("equation", "align", "eqnarray", "gather", "multline", "displaymath")


def read_latex(text: str) -> Document:
    text = re.sub(r"\\cmidrule(?:\(\w*\))?\{[\d-]*\}", "", _expanded(text))
    text = re.sub(
        r"(?s)\\iffalse\b.*?(?:\\fi\b|\\else\b|\Z)", lambda found: "%\n" * found[0].count("\n"), text
    )
    nodes = _nodes(text)
    printer = _Printer(text)
    body = [node for node in nodes if getattr(node, "environmentname", "") == "document"]
    front = [node for node in nodes if getattr(node, "macroname", "") in ("title", "author", "date")]
    blocks = converted_blocks(parse(f"<p>{printer.html(front + body if body else nodes)}"))
    _place_in_files(blocks, text)
    problems = [
        f"{name} is not read, as it is no .tex file in a folder that was added" for name in printer.inputs
    ]
    return Document(blocks, printer.title, printer.date, problems, printer.left_out)


def _place_in_files(blocks: list[Block], text: str) -> None:
    """Turn the lines of a joined text into those of the files that it was joined from."""
    places = [Place(), Place(1)]
    for line in text.split("\n"):
        file, number = places[-1].part, (places[-1].line or 0) + 1
        origin = ORIGIN.search(line)
        places.append(Place(int(origin[1]), part=origin[2]) if origin else Place(number, part=file))
    for block in blocks:
        placed: list[Row] | list[Heading | Paragraph] = block.rows if isinstance(block, Grid) else [block]
        for each in placed:
            each.place = places[each.place.line or 0]
        if isinstance(block, Paragraph):
            starts = ((offset, places[line]) for offset, line in block.line_starts)
            block.line_starts = tuple(
                (offset, place.line or 0) for offset, place in starts if place.part == block.place.part
            )


def formula(source: str) -> str:
    """LaTeX's mathematics as one line of text, for the other formats that use it."""
    return one_line(_math(_nodes(source)))


def _nodes(text: str) -> list[Any]:
    from pylatexenc import latexwalker, macrospec

    context = latexwalker.get_default_latex_context_db()
    macros = [macrospec.MacroSpec(name, arguments) for name, arguments in _ARGUMENTS.items()]
    context.add_context_category("smallfolk", macros=macros, prepend=True)
    return list(latexwalker.LatexWalker(text, context, tolerant_parsing=True).get_latex_nodes()[0])


@cache
def _plain() -> Any:
    """pylatexenc's way to text. Left to itself, it writes (a+1)/2 as a+1/2, and drops units."""
    from pylatexenc import latex2text

    def arguments(node: Any) -> list[Any]:
        return [each for each in node.nodeargd.argnlist if each] if node.nodeargd else []

    def fraction(node: Any) -> str:
        return "/".join(grouped(_math(getattr(each, "nodelist", [each]))) for each in arguments(node))

    def quantity(node: Any) -> str:
        parts = [each.latex_verbatim() for each in arguments(node)]
        return " ".join(re.sub(r"[\\{}]", "", part.replace("\\per", "/")) for part in parts if part[0] != "[")

    context = latex2text.get_default_latex_context_db()
    macros = [latex2text.MacroTextSpec(name, fraction) for name in ("frac", "dfrac", "tfrac")]
    macros += [latex2text.MacroTextSpec(name, quantity) for name in ("SI", "si", "qty", "unit")]
    context.add_context_category("smallfolk", macros=macros, prepend=True)
    return latex2text.LatexNodes2Text(context)


def _math(nodes: list[Any]) -> str:
    """pylatexenc leaves `^` and `_` as characters. What they shift is the next one, or the next node."""
    text, shift = "", None
    for node in nodes:
        piece = "" if getattr(node, "macroname", "") in _UNPRINTED else _plain().node_to_text(node)
        if shift:
            piece = shift(piece)
        else:
            piece = re.sub(r"([_^])(\w)", lambda found: _SHIFTS[found[1]](found[2]), piece)
        shift = _SHIFTS.get(piece[-1:])
        text += piece[:-1] if shift else piece
    return text


def _expanded(text: str) -> str:
    """With the author's own abbreviations written out: those macros that take no arguments."""
    definition = r"\\(?:newcommand|def)\s*\{?\\([a-zA-Z]+)\}?\s*\{((?:[^{}\n]|\{[^{}\n]*\}){1,200})\}"
    own = dict(re.findall(definition, text))
    return re.sub(
        r"\\([a-zA-Z]+)",
        lambda use: f"{{{own[use[1]]}}}" if use[1] in own else use[0],
        re.sub(definition, "", text),
    )


class _Printer:
    def __init__(self, source: str) -> None:
        self.title = self.date = ""
        self.left_out: Counter[str] = Counter()
        self.inputs: dict[str, None] = {}
        """The files that it takes in, and that were not joined to it."""
        self._line_ends = [found.start() for found in re.finditer("\n", source)]
        self._float = "figure"  # What a caption would be of.
        self._counts: Counter[str] = Counter()

    def html(self, nodes: list[Any]) -> str:
        return "".join(self._node(node) for node in nodes if node is not None)

    def _node(self, node: Any) -> str:
        if kind := _LEFT_OUT.get(getattr(node, "macroname", "") or getattr(node, "environmentname", "")):
            self.left_out[kind] += 1
            return ""
        match type(node).__name__:
            case "LatexCharsNode":
                return self._characters(node)
            case "LatexGroupNode":
                return self.html(node.nodelist)
            case "LatexCommentNode":
                return "</p><p>" if node.comment_post_space.count("\n") > 1 else ""
            case "LatexMacroNode":
                return self._macro(node)
            case "LatexEnvironmentNode":
                return self._environment(node)
            case "LatexMathNode":
                return escape(_math(node.nodelist))
        return escape(_plain().node_to_text(node))

    def _line(self, node: Any) -> int:
        return bisect(self._line_ends, node.pos - 1) + 1

    def _characters(self, node: Any) -> str:
        lines = node.chars.split("\n")
        return " ".join(
            "</p><p>"
            if not line.strip() and 0 < n < len(lines) - 1
            else f'<span {LINE}="{self._line(node) + n}">{escape(line)}</span>'
            for n, line in enumerate(lines)
        )

    def _macro(self, node: Any) -> str:
        name = node.macroname
        arguments = node.nodeargd.argnlist if node.nodeargd else []
        if name in _UNPRINTED:
            return ""
        if name in _INPUTS:
            self.inputs[one_line(_plain().nodelist_to_text(arguments[-1:]))] = None
            return ""
        if name in ("\\", "newline"):
            return "<br>"
        if name == "item":
            return f"<li>{self.html(arguments)} "
        if name == "replaced":  # The new words, and then the old.
            return self.html(arguments[-2:-1])
        if name == "title":
            self.title = one_line(_plain().nodelist_to_text(arguments[-1:]))
            return ""
        if name == "date":
            self.date = date_in(_plain().nodelist_to_text(arguments[-1:]))
            return ""
        if name in ("footnote", "thanks"):
            self._counts["note"] += 1
            return f'<span {NOTE}="{self._counts["note"]}">{self.html(arguments[-1:])}</span>'
        if name == "caption":
            self._counts[self._float] += 1
            label = f"{self._float.capitalize()} {self._counts[self._float]}"
            return f"</p><p>{label}: {self.html(arguments[-1:])}</p><p>"
        if tag := _TAGS.get(name):
            html = f"<{tag}>{self.html(arguments[-1:])}</{tag}>"
            return f"</p>{html}<p>" if tag[0] in "hp" else html
        return escape(_plain().node_to_text(node))

    def _environment(self, node: Any) -> str:
        name = node.environmentname.rstrip("*")
        if name in ("table", "figure"):
            self._float = name
        if name == "comment":
            return ""
        if name in _MATH:
            html = f"<p>{escape(_math(node.nodelist))}</p>"
        elif name in ("verbatim", "lstlisting", "minted"):
            code = node.latex_verbatim().partition("\n")[2].rpartition("\\end")[0]
            html = f'<pre {LINE}="{self._line(node) + 1}">{escape(code)}</pre>'
        elif name in ("tabular", "tabularx", "longtable"):
            html = self._table(node.nodelist)
        else:
            tag = {"itemize": "ul", "description": "ul", "enumerate": "ol"}.get(name, "div")
            html = f"<{tag}>{self.html(node.nodelist)}</{tag}>"
        return f"</p>{html}<p>"

    def _table(self, nodes: list[Any]) -> str:
        rows: list[list[list[Any]]] = [[[]]]
        for node in nodes:
            if getattr(node, "macroname", "") == "\\":
                rows.append([[]])
            elif getattr(node, "specials_chars", "") == "&":
                rows[-1].append([])
            else:
                rows[-1][-1].append(node)
        for index, above in enumerate(rows):
            for column, cell in enumerate(above):
                for row in rows[index + 1 : index + _span(cell, "multirow")]:
                    if column < len(row) and not one_line(_plain().nodelist_to_text(row[column])):
                        row[column] = _arguments(cell, "multirow")[-1:]
        html = ""
        for row in (row for row in rows if row[-1] or len(row) > 1):
            line = self._line(next((cell[0] for cell in row[1:] if cell), nodes[0]))
            cells = (f'<td colspan="{_span(cell, "multicolumn")}">{self.html(cell)}</td>' for cell in row)
            html += f'<tr {LINE}="{line}">{"".join(cells)}</tr>'
        return f"<table>{html}</table>"


def _arguments(cell: list[Any], macro: str) -> list[Any]:
    found = (node for node in cell if getattr(node, "macroname", "") == macro and node.nodeargd)
    return next((node.nodeargd.argnlist for node in found), [])


def _span(cell: list[Any], macro: str) -> int:
    """How many columns or rows the macro makes a cell cover."""
    return number_or(_plain().nodelist_to_text(_arguments(cell, macro)[:1]), 1) or 1
