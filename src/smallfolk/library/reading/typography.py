"""Writing in plain text what a page shows by type: raised and lowered text, headings, wrapped lines."""

import re
from collections.abc import Container, Iterable
from functools import cache

_RAISED = dict(zip("0123456789+-−–=()ni", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ⁿⁱ", strict=True))
_LOWERED = dict(zip("0123456789+-−=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎", strict=True))
_LEVEL_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_ORDINAL_ENDINGS = frozenset({"st", "nd", "rd", "th", "e", "er", "re", "ème", "TM", "SM"})
_NOTE = re.compile(r"^([⁰¹²³⁴⁵⁶⁷⁸⁹]{1,3}) ?", re.MULTILINE)
_MARK = re.compile(r"(?<!\S)([^\s⁰¹²³⁴⁵⁶⁷⁸⁹]++)([⁰¹²³⁴⁵⁶⁷⁸⁹]{1,3})(?!\w)")
_HIDDEN = re.compile("[\0-\x08\x0b-\x1a\x1c-\x1f\x7f\xad\u200b\ufeff\ufffe\ud800-\udfffﬀ-ﬆ]")
_LIGATURES = dict(zip("ﬀﬁﬂﬃﬄﬅﬆ", ["ff", "fi", "fl", "ffi", "ffl", "st", "st"], strict=True))
SECTION_NUMBER = re.compile(r"(?:[^\W\d]+ )?\d{1,3}(?:\.\d{1,3})*[.):]? ")
MIN_WRAP_WIDTH = 55


def visible(text: str) -> str:
    """Without the characters that have no shape, and with ligatures spelled out."""
    return _HIDDEN.sub(lambda found: _LIGATURES.get(found[0], " " if found[0].isspace() else ""), text)


def one_line(text: str) -> str:
    return " ".join(visible(text).split())


def raised(text: str) -> str:
    """`m²` and `10⁻⁶`; `x^(a+b)` where Unicode has no raised form."""
    if text.strip() in _ORDINAL_ENDINGS or not any(map(str.isalnum, text)):
        return text
    if re.fullmatch(r"\s*(?:\d+(?:, ?\d+)+|\([a-h\d]{1,2}\))\s*", text):  # Marks of notes.
        return f" [{text.strip('() ')}]"
    return _shifted(text, _RAISED, "^")


def lowered(text: str) -> str:
    return _shifted(text, _LOWERED, "_")


def _shifted(text: str, forms: dict[str, str], sign: str) -> str:
    core = text.strip()
    if all(character in forms for character in core):
        return text.replace(core, "".join(forms[character] for character in core))
    return text.replace(core, f"{sign}{core}" if len(core) == 1 else f"{sign}({core})")


def note_numbers(text: str) -> set[str]:
    """The raised numbers that start a line, as those of footnotes do."""
    return set(_NOTE.findall(text))


def bracket_notes(text: str, notes: set[str]) -> str:
    """Write a note's mark as ` [1]`, so that `$450¹` is taken neither for 4501 nor for a power."""

    def bracketed(found: re.Match[str]) -> str:
        word, mark = found.groups()
        is_power = re.search(r"(?<![\w$€£¥.,])(?:10|[^\W\d]{1,2})$|[⁻⁺]$", word)
        is_never_power = re.search(r"[$€£¥][\d.,]+$|[.,;:!?%”\"]$", word)
        may_be_cents = len(mark) == 2 and re.search(r"[$€£][\d,]+$", word)
        if (is_never_power and not may_be_cents) or (mark in notes and not is_power):
            return with_mark(word, mark.translate(_LEVEL_DIGITS))
        return found[0]

    if text.isascii():
        return text
    return _MARK.sub(bracketed, _NOTE.sub(lambda found: f"[{found[1].translate(_LEVEL_DIGITS)}] ", text))


def with_mark(text: str, mark: str) -> str:
    """A note's mark goes before a full stop. After it, it would begin the next sentence."""
    words = re.sub(r"[.!?][\"”’)]?$", "", text.rstrip())
    return f"{words} [{mark}]{text.rstrip()[len(words) :]}"


def looks_like_heading(text: str) -> bool:
    """Whether a line in bold, large or capital letters names a section, and states nothing."""
    number = SECTION_NUMBER.match(text)
    name = text[number.end() :] if number else text
    name = re.sub(r"\d+\.\d+\.\d+", "", name)  # A date is no amount.
    return (
        len(text) <= 100
        and sum(map(str.isalpha, name)) >= 2
        and not name[0].islower()
        and not re.search(r"[.,;:!。]$|[$€£¥@\n]|: ?\d|\d[.,]\d\d\b|\d{5}", name)
    )


def is_in_capitals(text: str) -> bool:
    """Long enough to have been set so on purpose, which "OK" and "FAQ" are not."""
    return text.isupper() and sum(map(str.isalpha, text)) >= 6


def runs_on(before: str, after: str) -> bool:
    """Whether a sentence is unfinished at the end of one text, and seems to go on in the next."""
    return after[:1].islower() and not before.rstrip('"”’)').endswith((".", "!", "?", ":"))


def words_in(texts: Iterable[str]) -> set[str]:
    words = {word for text in texts for word in text.split()}
    return {word.strip('.,;:!?()“”"').casefold() for word in words}


def run_together(text: str, following: str, words: set[str]) -> str:
    """Join a wrapped line. A hyphen at its end goes, unless the document's `words` or English keep it."""
    broken = text[-1] in "-\xad‐" and re.search(r"(\w[\w-]*).$", text[-40:])
    if not broken:
        is_unspaced = text[-1:] >= "\u2e80" and following[:1] >= "\u2e80" and not "가" <= text[-1] <= "힣"
        is_unspaced |= bool(re.search(r"\w[–—/]$|://$", text[-3:]))
        return f"{text}{'' if is_unspaced else ' '}{following}"
    start, rest = broken[1], re.split(r"[^\w-]", following, maxsplit=1)[0]
    needs_hyphen = not start.isalpha() or not rest[:1].islower() or "-" in rest
    if not needs_hyphen and text[-1] != "\xad" and (start + rest).casefold() not in words:
        around = f"{text[-80:-1]} {following[:80]}"
        needs_hyphen = f"{start}-{rest}".casefold() in words or _are_two_words(start, rest, around)
    return (text if needs_hyphen else text[:-1]) + following


def _are_two_words(start: str, rest: str, around: str) -> bool:
    """In English, `part` and `time` are words and `parttime` is none. Many a French syllable is one too."""
    english, others = _english(), re.findall(r"\b[^\W\dA-Z]+\b", around)
    is_english = sum(word in english for word in others) >= 0.8 * len(others)
    return is_english and start in english and rest in english and start + rest not in english


@cache
def _english() -> Container[str]:
    from spellchecker import SpellChecker

    return SpellChecker().word_frequency.dictionary


def is_wrapped(line: str, following: str, width: int) -> bool:
    """Whether a typed line ends only because the next word did not fit in `width` characters."""
    if re.match(r"[^\W\d][\w ]{0,20}: ", following) and ": " in line:  # Both are a label with its value.
        return False
    if width < MIN_WRAP_WIDTH:
        return len(line) >= 30 and runs_on(line, following)
    next_word = following.partition(" ")[0]
    if len(line) > 120:  # Nobody wraps so wide.
        return runs_on(line, following)
    is_full = len(line) + len(next_word) >= 0.85 * min(width, 100)
    return is_full or (len(line) >= 30 and runs_on(line, following))
