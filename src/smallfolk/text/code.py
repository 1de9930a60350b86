"""Code in which a person can see every character."""

import re

# Besides what Python calls unprintable: letters and marks that are drawn as nothing, or as a space.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def is_hidden(character: str) -> bool:
    return character not in "\n\t" and (not character.isprintable() or bool(_BLANK.match(character)))


def spelled(character: str) -> str:
    return ascii(character)[1:-1]


def visible(code: str) -> str:
    """With each hidden character written as its escape, which inside a string means the same."""
    code = code.replace("\r\n", "\n").replace("\r", "\n")  # To Python, each of these ends a line.
    return "".join(spelled(character) if is_hidden(character) else character for character in code)
