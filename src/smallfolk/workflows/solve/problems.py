"""What code can tell about a problem: its question, its numbers and its options."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from string import ascii_uppercase

NUMBER = r"(?<![\w.])(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?"
_WORDS = "two three four five six seven eight nine ten eleven twelve"
_SPELLED = {word: value for value, word in enumerate(_WORDS.split(), 2)}
_SPELLED |= {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "hundred": 100, "dozen": 12}
_QUANTITY = re.compile(rf"{NUMBER}|\b(?:{'|'.join(_SPELLED)})\b", re.IGNORECASE)
_ASKS_FOR_NUMBER = re.compile(
    r"\bhow (?:many|much|long|far|old|big|tall|high|deep|wide|heavy|fast|large)\b"
    r"|\b(?:what|find|calculate|compute|work out)\b[^.?]{0,30}\b(?:number|sum|difference|product|total|cost"
    r"|price|average|mean|length|width|height|area|perimeter|volume|weight|speed|distance|score|value"
    r"|amount|percent(?:age)?|age|profit|change)\b"
    r"|(?:\A|\bwhat(?: is|'s)|\bcalculate|\bcompute)[\s:($-]*[\d.,]+ ?"
    r"(?:[-+*/×x÷^%]|plus|minus|times|divided)",
    re.IGNORECASE,
)
_ASKS_FOR_WORDS = re.compile(
    r"(?:\A|[.?!] )(?:why|explain|describe|write|prove|who|which|should)\b", re.IGNORECASE
)
_SMALL_WORDS = (
    "a an the of in on at to for from with and or but if is are was were be been do does did has have had "
    "how many much more less fewer than that those this there he she it they you we i his her their its "
    "him them will would can could some what then s"
)
_SMALL = frozenset(_SMALL_WORDS.split())
_IRREGULAR = "ate:eat sold:sell made:make bought:buy gave:give lost:lose found:find spent:spend got:get"
_BASES = dict(pair.split(":") for pair in _IRREGULAR.split())


@dataclass(frozen=True)
class Quantity:
    value: Fraction
    named: tuple[str, ...]
    """The stems of the two words after it."""
    about: frozenset[str]
    """The stems of the words that say what it counts."""

    @property
    def unit(self) -> str:
        return self.named[0] if self.named else ""

    def bearing(self, asked: set[str]) -> int:
        """How much it has to do with a question of these stems."""
        return len(self.about & asked) + len(asked.intersection(self.named))


@dataclass(frozen=True)
class Problem:
    text: str

    @cached_property
    def options(self) -> dict[str, str]:
        """The options of a multiple-choice question, by their labels."""
        return self._parts[1]

    @cached_property
    def stem(self) -> str:
        """The text without its options."""
        return self._parts[0]

    @cached_property
    def _parts(self) -> tuple[str, dict[str, str]]:
        for labels in (ascii_uppercase, "123456789"):
            found: list[re.Match[str]] = []
            for label in labels:
                # Numbered lines are more often a list of facts, so only letters may go without brackets.
                bare = rf"|(?<!\S){label}\)|(?-i:(?<!\S){label}[.:])|^{label}\." * label.isalpha()
                marker = re.compile(rf"(?:(?<!\S)\({label}\){bare})\s", re.IGNORECASE | re.MULTILINE)
                if not (match := marker.search(self.text, found[-1].end() if found else 1)):
                    break
                found.append(match)
            if len(found) < 2:
                continue
            last, _, after = self.text[found[-1].end() :].strip().partition("\n")
            texts = [*(self.text[one.end() : other.start()] for one, other in pairwise(found)), last]
            texts = [" ".join(text.split()).rstrip(",;") for text in texts]
            if all(texts) and not any("?" in text for text in texts):
                stem = f"{self.text[: found[0].start()].strip()}\n{after.strip()}".strip()
                return stem, dict(zip(labels, texts, strict=False))
        return self.text, {}

    @cached_property
    def wants_number(self) -> bool:
        return bool(
            not self.options and _ASKS_FOR_NUMBER.search(self.text) and not _ASKS_FOR_WORDS.search(self.text)
        )

    @cached_property
    def question(self) -> str:
        """The words that ask, in lower case, without any condition after them."""
        asked = list(re.finditer(r"\b(?:how|what)\b[^?]*", self.text.lower()))
        return re.split(r"\bif\b|\. ", asked[-1][0])[0] if asked else ""

    @cached_property
    def quantities(self) -> list[Quantity]:
        found = []
        for sentence in re.split(r"(?<=[.?!])\s+|\b(?=[Hh]ow\b)", self.text):
            numbers = list(_QUANTITY.finditer(sentence))
            head = sentence[: numbers[0].start()] if numbers else ""
            lead = head
            for match, after in zip(numbers, [*numbers[1:], None], strict=False):
                between = sentence[match.end() : after.start() if after else None]
                own, *rest = re.split(r",|\b(?:and|but|while|if)\b", between, maxsplit=1)
                named = tuple(stems(" ".join(own.split()[:3]))[:2])
                # "Ann has 3 pens and 4 cups": the second number has no subject of its own.
                about = stems(lead if len(stems(lead)) else head) + stems(own)
                value = _SPELLED.get(match[0].lower()) or match[0].replace(",", "")
                found.append(Quantity(Fraction(value), named, frozenset(about)))
                lead = "".join(rest)
        return found


def stems(text: str) -> list[str]:
    """The words that carry meaning, without their endings."""
    said = (_BASES.get(word, word) for word in re.findall(r"[^\W\d]+", text.lower()) if word not in _SMALL)
    return [re.sub(r"(?<=\w{3})(?:ing|ed|es|s|e)$", "", word) for word in said]
