"""Asking the person at the terminal."""

import sys

from smallfolk.events import Answer, Answerer, Question
from smallfolk.text.inert import for_terminal
from smallfolk.threads import in_thread


def terminal_answerer() -> Answerer | None:
    """The terminal's answerer, or None if there is no terminal to ask at."""
    return ask_at_terminal if sys.stdin is not None and sys.stdin.isatty() else None


async def ask_at_terminal(question: Question) -> Answer | None:
    print(for_terminal("\n".join(filter(None, (question.code, question.text)))), file=sys.stderr)
    if not question.choices:
        line = await read_line(f"{question.agent}> ")
        return Answer(closed=True) if line is None else Answer(line)
    while (line := await read_line(f"{' / '.join(question.choices)}> ")) is not None:
        if answer := read_answer(question, line):
            return answer
    return None


def read_answer(question: Question, line: str) -> Answer | None:
    """A typed answer. With choices, its first word starts exactly one, and the rest is its text."""
    if not question.choices:
        return Answer(line)
    word, *rest = line.split(maxsplit=1) or [""]
    word = word.casefold().rstrip(":,")
    matches = [choice for choice in question.choices if word and choice.casefold().startswith(word)]
    return Answer("".join(rest), matches[0]) if len(matches) == 1 else None


async def read_line(prompt: str) -> str | None:
    """One line of input, or None at its end."""
    print(for_terminal(prompt), end="", file=sys.stderr, flush=True)
    # Unbuffered, since a thread that waits inside a buffered reader aborts Python when it exits.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keys:
        line = await in_thread(keys.readline)
    return line.decode(sys.stdin.encoding, "replace").strip() if line else None
