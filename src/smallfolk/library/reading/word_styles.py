"""What a Word file's styles and automatic numbering say about a paragraph."""

import re
from collections.abc import Iterator
from typing import Any

from smallfolk.library.reading.archives import attribute, local_name
from smallfolk.library.reading.numbering import Level, next_label, numeral_style


def value(element: Any) -> str:
    return attribute(element, "val")


def is_on(switch: Any) -> bool:
    return switch is not None and value(switch) not in ("0", "false", "off")


class Styles:
    def __init__(self, root: Any) -> None:
        self._by_id = {attribute(style, "styleId"): style for style in root.iter("{*}style")}
        of_paragraphs = (style for style in self._by_id.values() if attribute(style, "type") == "paragraph")
        self._set_by_styles = {
            local_name(each) for style in of_paragraphs for each in style.iterfind("{*}rPr/*")
        }

    def chain(self, style_id: str) -> Iterator[Any]:
        """A style, and those that it is based on."""
        for _ in range(10):
            if (style := self._by_id.get(style_id)) is None:
                return
            yield style
            style_id = value(style.find("{*}basedOn"))

    def paragraph_property(self, paragraph: Any, path: str) -> Any:
        return self._find(paragraph, "{*}pPr/{*}pStyle", f"{{*}}pPr/{path}")

    def run_property(self, run: Any, name: str) -> Any:
        """From the run, its style, or its paragraph's style."""
        path = f"{{*}}rPr/{{*}}{name}"
        own = None if run.find("{*}rPr") is None else self._find(run, "{*}rPr/{*}rStyle", path)
        if own is not None or name not in self._set_by_styles:
            return own
        paragraph = next(run.iterancestors("{*}p"), None)
        return None if paragraph is None else self._find(paragraph, "{*}pPr/{*}pStyle", path)

    def _find(self, element: Any, style_path: str, path: str) -> Any:
        holders = [element, *self.chain(value(element.find(style_path)))]
        return next((found for holder in holders if (found := holder.find(path)) is not None), None)

    def heading_level(self, paragraph: Any) -> int:
        """1 for the title, and 2 to 6 for headings. 0 for any other paragraph."""
        style_id = value(paragraph.find("{*}pPr/{*}pStyle"))
        style = self._by_id.get(style_id)
        name = (style_id if style is None else value(style.find("{*}name"))).casefold()
        outline = value(self.paragraph_property(paragraph, "{*}outlineLvl"))
        if named := re.fullmatch(r"heading ?(\d)", name):
            return min(int(named[1]) + 1, 6)
        if outline.isdigit() and int(outline) < 9:
            return min(int(outline) + 2, 6)
        return int(name == "title")


class Numbering:
    """Counts through a document's lists, as Word does when it shows them."""

    def __init__(self, root: Any, styles: Styles) -> None:
        self._styles = styles
        self._lists = {attribute(each, "numId"): each for each in root.iter("{*}num")}
        self._designs = {attribute(each, "abstractNumId"): each for each in root.iter("{*}abstractNum")}
        self._linked = {value(link): link.getparent() for link in root.iter("{*}styleLink")}
        self._counts: dict[Any, list[int]] = {}  # Lists of one design count on from each other.
        self._begun: set[tuple[str, int]] = set()

    def next_label(self, paragraph: Any) -> tuple[int, str]:
        """A paragraph's depth in its list, and its label: `2.1`, `(a)`, `-` for a bullet, or nothing."""
        list_id = value(self._styles.paragraph_property(paragraph, "{*}numPr/{*}numId"))
        if (own := self._lists.get(list_id)) is None:
            return 0, ""
        design = self._designs.get(value(own.find("{*}abstractNumId")), own)
        design = self._linked.get(value(design.find("{*}numStyleLink")), design)
        settings = {
            int(attribute(each, "ilvl") or 0): each
            for holder in (design, own)
            for each in holder.iter("{*}lvl")
        }
        depth = int(value(self._styles.paragraph_property(paragraph, "{*}numPr/{*}ilvl")) or 0)
        if depth not in settings:
            return 0, ""
        is_all_digits = is_on(settings[depth].find("{*}isLgl"))
        levels = {n: _level(each, is_all_digits) for n, each in settings.items() if n <= depth}
        restarts = {
            int(attribute(each.getparent(), "ilvl")): int(value(each))
            for each in own.iter("{*}startOverride")
        }
        restart = None if (list_id, depth) in self._begun else restarts.get(depth)
        self._begun.add((list_id, depth))
        return depth, next_label(self._counts.setdefault(design, []), levels, depth, restart)


def _level(settings: Any, is_all_digits: bool) -> Level:
    template, kind, start = (value(settings.find(f"{{*}}{name}")) for name in ("lvlText", "numFmt", "start"))
    style = "" if kind == "none" else "1" if is_all_digits else numeral_style(kind)
    return Level("-" if kind == "bullet" else template, style, int(start or 1))
