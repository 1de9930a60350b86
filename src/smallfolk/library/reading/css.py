"""What a page's styles hide, strike out, raise or lower."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from smallfolk.library.reading.html_tree import BLOCKS, UNSEEN
from smallfolk.library.reading.numbering import numeral_style

Style = dict[str, str]

_ZERO = r"(?:0++(?:\.0*+)?|\.0++)(?![\d.])"
_FAR_OFF = r"-\d{3,}(?:r?em)|-\d{4,}|-999"
# For each property, how the values start that put text out of sight.
_HIDING = {
    "display": "none",
    "visibility": "hidden|collapse",
    "opacity": _ZERO,
    "font-size": rf"{_ZERO}|(?:1|0?\.\d+)p[xt]",
    **dict.fromkeys(["height", "max-height"], _ZERO),
    **dict.fromkeys(["left", "top"], _FAR_OFF),
}
_HIDING_FOR_GOOD = ("display", "visibility", "font-size")  # With the others, scripts fade and slide text in.
_LOOKS = {
    ("text-decoration", "line-through"): UNSEEN,
    ("vertical-align", "super"): "sup",
    ("vertical-align", "sub"): "sub",
}
_READ = {*_HIDING, "text-decoration", "vertical-align", "list-style", "overflow", "position", "animation"}
_SHORTHANDS = {
    "font": "font-size",
    "text-decoration-line": "text-decoration",
    "list-style-type": "list-style",
    "overflow-y": "overflow",
    "animation-name": "animation",
}
_LOOK = r"line-through|vertical-align:\s*su|(?:lower|upper)-(?:alpha|roman)"
# For each way to hide text, a sign that a page uses it, and the properties that then bear on it.
_WAYS = {
    "display": (r"display\s*:\s*none", "display"),
    "visibility": (r"visibility\s*:\s*[hc]", "visibility"),
    "font-size": (rf"font(?:-size)?\s*:\s*(?:{_HIDING['font-size']})", r"font(?:-size)?\s*:"),
    "opacity": (rf"opacity\s*:\s*{_ZERO}", "opacity|animation"),
    "height": (rf"height(?<!line-height)\s*:\s*{_ZERO}", "height(?<!line-height)|overflow|animation"),
    "left": (rf":\s*(?:{_FAR_OFF})", r"(?<!-)(?:left|top)\s*:|position|animation"),
}
_RULE = re.compile(r"""(?<![^{}])[^{}]*+\{((?:[^{}"']++|"[^"{}]*"|'[^'{}]*')*+)\}""")
_BY_THE_READER = re.compile(r":(?:hover|focus|active|target|checked)[\w-]*")
_MARKED = ".//*[@hidden or contains(@class, 'mw-editsection')]|.//sup[@class]|.//dialog"
_SCRIPTS = ".//script[not(@type) or @type='' or @type='module' or contains(@type, 'script')]|.//*[@onclick]"


def apply_styles(root: Any) -> None:
    """Change the tag of whatever a style hides, strikes out, raises or lowers."""
    styles = _cascade(root)
    if styles:
        _blank_invisible_text(root, styles)
    for element in {*styles, *root.xpath(_MARKED)}:
        style, names = styles.get(element, {}), element.get("class", "").split()
        if "mwe-math-mathml-a11y" in names:  # A wiki's equation, hidden in favour of its picture.
            continue
        tag = next((tag for (name, word), tag in _LOOKS.items() if word in style.get(name, "")), None)
        is_wiki_clutter = "mw-editsection" in names or (element.tag == "sup" and "reference" in names)
        is_closed = element.tag == "dialog" and element.get("open") is None
        is_hidden = element.get("hidden") not in (None, "until-found") or _hides_all(style)
        if is_hidden or is_wiki_clutter or is_closed:
            tag = UNSEEN
        if element.tag == "ol" and (
            numerals := re.search(r"\w+-(?:alpha|roman)", style.get("list-style", ""))
        ):
            element.set("type", numeral_style(numerals[0]))
        if tag == UNSEEN and element.tag in ("td", "th"):
            element[:], element.text = [], None
        elif (tag == UNSEEN and element.tag != "body") or (tag and element.tag not in BLOCKS):
            element.tag = tag


def _hides(name: str, style: Style) -> bool:
    return name in style and name in _HIDING and bool(re.match(_HIDING[name], style[name]))


def _hides_all(style: Style) -> bool:
    """Whether nothing in the element can be seen, whatever styles its children have."""
    names = ["display"]
    if "animation" not in style:
        names += ["opacity"]
        names += ["height", "max-height"] if style.get("overflow") in ("hidden", "clip") else []
        names += ["left", "top"] if style.get("position") in ("absolute", "fixed") else []
    return any(_hides(name, style) for name in names)


def _blank_invisible_text(root: Any, styles: dict[Any, Style]) -> None:
    """A size of 0 and `visibility` are handed down to children, which may set their own."""
    has_unread_styles = bool(root.xpath(".//link[@rel='stylesheet']"))

    def sets_its_own(element: Any, name: str) -> bool:
        value = styles.get(element, {}).get(name, "")
        may_be_styled = has_unread_styles and (element.tag in BLOCKS or element.get("class"))
        if name == "font-size" and (may_be_styled or element.tag == "table" or element.get("size")):
            return True
        return bool(value) and not re.fullmatch(r"inherit|unset|smaller|larger|[\d.]+(?:em|%)", value)

    for name in ("visibility", "font-size"):
        waiting = [each for each, style in styles.items() if _hides(name, style) and each.tag != "body"]
        blanked = set(waiting)
        while waiting:
            element = waiting.pop()
            element.text = re.sub(r"\S", "", element.text or "")
            for child in element:
                child.tail = re.sub(r"\S", "", child.tail or "")
                if child not in blanked and not sets_its_own(child, name):
                    waiting.append(child)


def _cascade(root: Any) -> dict[Any, Style]:
    """The style that each element is given, by the page's own sheets and by its attribute."""
    sheet = "\n".join(each.text or "" for each in root.iter("style") if each.get("media") != "print")
    own = {element: element.get("style") for element in root.xpath(".//*[@style]")}
    if not sheet and not own:
        return {}
    has_script = bool(root.xpath(_SCRIPTS))
    # Parsing and matching every rule takes longer than reading the page, and few of them matter.
    in_attributes = " ".join(set(own.values())).lower()
    anywhere = in_attributes if has_script else f"{in_attributes} {sheet.lower()}"
    used = {way: names for way, (sign, names) in _WAYS.items() if re.search(sign, anywhere)}
    of_attributes = re.compile("|".join([_LOOK, "text-decoration", *used.values()]))
    in_rules = [names for way, names in used.items() if not has_script or way == "font-size"]
    in_rules += ["text-decoration"] if "line-through" in sheet else []  # Another rule may undo it.
    of_rules = re.compile("|".join([_LOOK, *in_rules]))
    sheet = re.sub(r"(?s)/\*.*?(?:\*/|\Z)", "", sheet) if of_rules.search(sheet.lower()) else ""
    sheet = _RULE.sub(lambda rule: rule[0] if of_rules.search(rule[1].lower()) else "", sheet)
    # Each declaration with its rank: whether it is important, then whether it is the element's own.
    given: dict[Any, list[tuple[bool, bool, str, str]]] = defaultdict(list)
    if sheet:
        import cssselect2

        matcher = _matcher(sheet, has_script)
        for wrapper in cssselect2.ElementWrapper.from_html_root(root).iter_subtree():
            for _, _, pseudo_element, declarations in matcher.match(wrapper):
                if not pseudo_element:
                    given[wrapper.etree_element] += [
                        (rank, False, name, value) for rank, name, value in declarations
                    ]
    for element, text in own.items():
        for is_important, name, value in _declarations(text) if of_attributes.search(text.lower()) else []:
            if not has_script or name in _HIDING_FOR_GOOD or not _hides(name, {name: value}):
                given[element].append((is_important, True, name, value))
    return {
        element: {name: value for _, _, name, value in sorted(declared, key=lambda each: each[:2])}
        for element, declared in given.items()
        if declared and element is not root
    }


@lru_cache(maxsize=32)  # A book's chapters share their sheets, and so do a sender's mails.
def _matcher(sheet: str, has_script: bool) -> Any:
    """What a rule hides is read all the same if a script, a click or another size of screen may show it."""
    import cssselect2
    import tinycss2

    matcher = cssselect2.Matcher()
    for rule, is_conditional in _rules(tinycss2.parse_stylesheet(sheet), is_conditional=False):
        selectors, interactions = _BY_THE_READER.subn(":is(*)", tinycss2.serialize(rule.prelude))
        declarations = _declarations(tinycss2.serialize(rule.content))
        if is_conditional or interactions:
            showing = (each for each in declarations if each[1] in _HIDING or each[1] == "animation")
            declarations = [(True, name, value) for _, name, value in showing]
        if is_conditional or interactions or has_script:
            declarations = [each for each in declarations if not _hides(each[1], {each[1]: each[2]})]
        try:
            for selector in cssselect2.compile_selector_list(selectors) if declarations else []:
                matcher.add_selector(selector, declarations)
        except cssselect2.SelectorError:  # A browser, too, drops a rule that it does not understand.
            continue
    return matcher


def _rules(nodes: list[Any], is_conditional: bool) -> Iterator[tuple[Any, bool]]:
    import tinycss2

    for node in nodes:
        if node.type == "qualified-rule":
            yield node, is_conditional
        elif node.type == "at-rule" and node.lower_at_keyword in ("media", "supports", "layer"):
            condition = tinycss2.serialize(node.prelude).lower().removeprefix(" only").strip()
            if condition != "print":
                holds = condition in ("screen", "all") or node.lower_at_keyword == "layer"
                yield from _rules(tinycss2.parse_rule_list(node.content or []), is_conditional or not holds)


@lru_cache(maxsize=1000)
def _declarations(text: str) -> list[tuple[bool, str, str]]:
    """Those that bear on reading: whether each is important, its property and its value."""
    import tinycss2

    found = []
    for node in tinycss2.parse_blocks_contents(text):
        if (
            node.type == "declaration"
            and (name := _SHORTHANDS.get(node.lower_name, node.lower_name)) in _READ
        ):
            sizes = [token for token in node.value if token.type == "dimension" or token.serialize() == "0"]
            value = sizes[:1] if node.lower_name == "font" and sizes else node.value
            found.append((node.important, name, tinycss2.serialize(value).strip().lower()))
    return found
