"""Grammars: the exact texts that a model may write.

Build one from `text`, `chars`, `one_of`, `optional` and `repeat`, joined with `+` and `|`. The same
grammar constrains llama.cpp, and checks other servers' replies. It has no recursion: spell nesting out to
the depth that is needed.
"""

import json
import random
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

MOST_NAMED = 8


class Grammar:
    def __add__(self, other: "Grammar | str") -> "Grammar":
        return sequence(self, other)

    def __radd__(self, other: str) -> "Grammar":
        return sequence(other, self)

    def __or__(self, other: "Grammar | str") -> "Grammar":
        return one_of([self, other])

    @cached_property
    def may_end(self) -> bool:
        """Whether the empty text fits."""
        match self:
            case Text(value):
                return not value
            case Sequence(parts):
                return all(part.may_end for part in parts)
            case Choice(options):
                return any(option.may_end for option in options)
            case Repeat(item, least):
                return least == 0 or item.may_end
        return False

    @cached_property
    def bounded(self) -> bool:
        """Whether there is a longest fitting text."""
        match self:
            case Sequence(parts) | Choice(parts):
                return all(part.bounded for part in parts)
            case Repeat(item, _, most):
                return most is not None and item.bounded
        return True

    def after(self, written: str) -> "Grammar":
        """What may follow `written`; NOTHING if no fitting text starts so."""
        rest = self
        for character in written:
            if (rest := _step(rest, character)) is NOTHING:
                break
        return rest

    def matches(self, written: str) -> bool:
        return self.after(written).may_end

    def expected(self) -> str:
        """What a fitting text starts with, in words."""
        starts = list(dict.fromkeys(_starts(self)))
        if len(starts) > MOST_NAMED:
            starts[MOST_NAMED:] = ["the like"]
        return " or ".join([*starts, "its end"] if self.may_end else starts)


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


def _step(grammar: Grammar, character: str) -> Grammar:
    match grammar:
        case Text(value):
            return Text(value[1:]) if value[:1] == character else NOTHING
        case Chars(members):
            return EMPTY if re.match(f"[{members}]", character) else NOTHING
        case Choice(options):
            return one_of(_step(option, character) for option in options)
        case Repeat(item, least, most):
            return sequence(_step(item, character), repeat(item, max(0, least - 1), most and most - 1))
        case Sequence(parts):
            ways = []
            for index, part in enumerate(parts):
                ways.append(sequence(_step(part, character), *parts[index + 1 :]))
                if not part.may_end:
                    break
            return one_of(ways)
    raise TypeError(grammar)


def _starts(grammar: Grammar) -> Iterator[str]:
    match grammar:
        case Text(value) if value:
            yield json.dumps(value[:40], ensure_ascii=False)
        case Chars(members):
            yield "text" if members.startswith("^") else f"one of [{members}]"
        case Repeat(item):
            yield from _starts(item)
        case Choice(options):
            for option in options:
                yield from _starts(option)
        case Sequence(parts):
            for part in parts:
                yield from _starts(part)
                if not part.may_end:
                    break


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
