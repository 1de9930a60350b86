"""Grammars: the exact texts that a model may write.

Build one from `text`, `chars`, `one_of`, `optional` and `repeat`, joined with `+` and `|`. The same
grammar constrains llama.cpp, and checks other servers' replies. It has no recursion: spell nesting out to
the depth that is needed.
"""

import json
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, reduce

MOST_NAMED = 8


class Grammar:
    def __add__(self, other: "Grammar | str") -> "Grammar":
        return sequence(self, other)

    def __radd__(self, other: str) -> "Grammar":
        return sequence(other, self)

    def __or__(self, other: "Grammar | str") -> "Grammar":
        return one_of([self, other])

    @cached_property
    def bounded(self) -> bool:
        """Whether there is a longest fitting text."""
        match self:
            case Sequence(parts) | Choice(parts):
                return all(part.bounded for part in parts)
            case Repeat(item, _, most):
                return most is not None and item.bounded
        return True

    def matches(self, written: str) -> bool:
        return not self.misfit(written)

    def misfit(self, written: str) -> str:
        """Where a text leaves this grammar, and what could stand there. Empty if it fits."""
        wanted: defaultdict[int, dict[str, None]] = defaultdict(dict)

        def ends(node: Grammar, starts: set[int]) -> set[int]:
            """Where a text of this node may end, if it begins at one of these places."""
            match node:
                case _ if not starts:
                    return starts
                case Text(value):
                    for start in starts:
                        wanted[start][_quoted(value[:40])] = None
                    return {start + len(value) for start in starts if written.startswith(value, start)}
                case Chars(members):
                    for start in starts:
                        wanted[start]["text" if members.startswith("^") else f"one of [{members}]"] = None
                    return {at + 1 for at in starts if re.match(f"[{members}]", written[at : at + 1])}
                case Choice(options):
                    return {end for option in options for end in ends(option, starts)}
                case Sequence(parts):
                    return reduce(lambda places, part: ends(part, places), parts, starts)
                case Repeat(item, least, most):
                    newest = reached = set(ends(Sequence((item,) * least), starts))
                    while newest and least != most:
                        newest, least = ends(item, newest) - reached, least + 1
                        reached |= newest
                    return reached
            raise TypeError(node)

        if len(written) in (found := ends(self, {0})):
            return ""
        for end in found:
            wanted[end]["its end"] = None
        at = max(wanted, default=0)
        names = [*wanted[at]][:MOST_NAMED] + ["the like"] * (len(wanted[at]) > MOST_NAMED)
        where = f"after {_quoted(written[:at][-40:])}" if at else "at its start"
        return f"{where} it needs {' or '.join(names)}"


@dataclass(frozen=True)
class Text(Grammar):
    value: str


@dataclass(frozen=True)
class Chars(Grammar):
    members: str
    """The inside of a character class, written as both GBNF and Python's `re` read it."""


@dataclass(frozen=True)
class Sequence(Grammar):
    parts: tuple[Grammar, ...]


@dataclass(frozen=True)
class Choice(Grammar):
    options: tuple[Grammar, ...]


@dataclass(frozen=True)
class Repeat(Grammar):
    item: Grammar
    least: int
    most: int | None


EMPTY = Text("")
NOTHING = Choice(())


def text(value: Grammar | str) -> Grammar:
    return Text(value) if isinstance(value, str) else value


def chars(members: str) -> Grammar:
    r"""One character of a class, such as `0-9` or `^"\n`."""
    return Chars(members)


def sequence(*parts: Grammar | str) -> Grammar:
    flat: list[Grammar] = []
    for part in map(text, parts):
        if part is NOTHING:
            return NOTHING
        for piece in part.parts if isinstance(part, Sequence) else (part,):
            if isinstance(piece, Text) and flat and isinstance(last := flat[-1], Text):
                flat[-1] = Text(last.value + piece.value)
            elif piece != EMPTY:
                flat.append(piece)
    return Sequence(tuple(flat)) if len(flat) > 1 else flat[0] if flat else EMPTY


def one_of(options: Iterable[Grammar | str]) -> Grammar:
    flat = [
        option
        for given in map(text, options)
        for option in (given.options if isinstance(given, Choice) else (given,))
    ]
    if len(flat) > 1:
        flat = list(dict.fromkeys(flat))
    return Choice(tuple(flat)) if len(flat) > 1 else flat[0] if flat else NOTHING


def repeat(item: Grammar | str, least: int = 0, most: int | None = None) -> Grammar:
    if most == 0 or item is NOTHING:
        return EMPTY if least == 0 else NOTHING
    if text(item) == EMPTY:  # llama.cpp's server refuses a repetition of no text.
        return EMPTY
    return Repeat(text(item), least, most)


def optional(item: Grammar | str) -> Grammar:
    return repeat(item, 0, 1)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def plain_options(grammar: Grammar) -> list[str] | None:
    """The texts to choose from, if that is all the grammar is."""
    options = grammar.options if isinstance(grammar, Choice) else (grammar,)
    values = [option.value for option in options if isinstance(option, Text)]
    return values if len(values) == len(options) else None


def to_gbnf(grammar: Grammar) -> str:
    def spell(leaf: Text | Chars) -> str:
        if isinstance(leaf, Chars):
            return f"[{leaf.members}]"
        return '"' + re.sub(r'[\x00-\x1f"\\]', lambda c: f"\\x{ord(c[0]):02x}", leaf.value) + '"'

    return "\n".join(f"{name} ::= {body}" for name, body in rules_of(grammar, spell, "root", "r"))


def rules_of(
    grammar: Grammar, spell: Callable[[Text | Chars], str], root: str, prefix: str
) -> list[tuple[str, str]]:
    """Each rule's name and body, the root's first. GBNF and Lark differ only in names and in spelling."""
    rules: dict[int, tuple[str, str]] = {}

    def name(node: Grammar) -> str:
        match node:
            case Text() | Chars():
                return spell(node)
            case _ if id(node) in rules:
                return rules[id(node)][0]
            case Sequence(parts):
                body = " ".join(map(name, parts))
            case Choice(options):
                body = " | ".join(map(name, options))
            case Repeat(item, least, most):
                body = f"{name(item)}{{{least},{'' if most is None else most}}}"
        return rules.setdefault(id(node), (f"{prefix}{len(rules)}", body))[0]

    return [(root, name(grammar)), *rules.values()]


def sample(grammar: Grammar, chance: random.Random) -> str:
    """A random text that fits."""
    match grammar:
        case Text(value):
            return value
        case Chars(members):
            fitting = re.findall(f"[{members}]", "abcdefghijklmnop   ") or re.findall(
                f"[{members}]", "".join(map(chr, range(9, 0x500)))
            )
            return str(chance.choice(fitting))
        case Sequence(parts):
            return "".join(sample(part, chance) for part in parts)
        case Choice(options):
            return sample(chance.choice(options), chance)
        case Repeat(item, least, most):
            count = chance.randint(least, min(least + 3, least + 3 if most is None else most))
            return "".join(sample(item, chance) for _ in range(count))
    raise TypeError(grammar)
