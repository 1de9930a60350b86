"""Asking the person at the terminal."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from smallfolk.errors import UsageError
from smallfolk.events import Answer, Answerer, Question
from smallfolk.text.code import visible
from smallfolk.text.files import read_text
from smallfolk.text.inert import for_terminal, say
from smallfolk.threads import in_thread

if TYPE_CHECKING:
    from rich.console import RenderableType

_ALSO = {"y": "approve", "yes": "approve", "n": "deny", "no": "deny"}


def terminal_answerer() -> Answerer | None:
    """The terminal's answerer, or None if there is no terminal to ask at."""
    return ask_at_terminal if sys.stdin is not None and sys.stdin.isatty() else None


async def ask_at_terminal(question: Question) -> Answer | None:
    show_question(question)
    if not question.choices:
        line = await read_line(f"{question.agent}> ")
        return Answer(closed=True) if line is None else Answer(line)
    while (line := await read_line(f"{' / '.join(question.choices)}> ")) is not None:
        if (answer := read_answer(question, line)) is None:
            say("Type one of these words, or its first letter.")
        elif answer.text or not question.code or answer.choice not in ("deny", "edit"):
            return answer
        elif answer.choice == "deny":
            return replace(answer, text=await read_line("Why? (Enter for no reason)> ") or "")
        elif (edited := await _edited(question.code)).strip():
            return replace(answer, text=edited)
    return None


def show_question(question: Question) -> None:
    if question.code:
        from rich.console import Console

        Console(stderr=True).print(highlighted(question.code))
    say(question.text)


def highlighted(code: str) -> "RenderableType":
    """All of the code, in colour: nothing is cropped or hidden, and only a real line has a number."""
    from rich.syntax import Syntax
    from rich.table import Table

    code = visible(code)
    syntax = Syntax(code, "python", theme="ansi_dark", background_color="default", tab_size=8)
    rows = Table.grid(padding=(0, 1))
    rows.add_column(justify="right", style="dim", no_wrap=True)
    rows.add_column(overflow="fold")
    lines = syntax.highlight(code).split("\n", allow_blank=True)[: code.count("\n") + 1]
    for number, line in enumerate(lines, 1):
        line.no_wrap, line.overflow, line.justify = False, "fold", "default"
        rows.add_row(f"{number} |", line)
    return rows


def read_answer(question: Question, line: str) -> Answer | None:
    """A typed answer. With choices, it begins with one, or with the start of only one; the rest is text."""
    if not question.choices:
        return Answer(line)
    for choice in sorted(question.choices, key=len, reverse=True):
        if whole := re.fullmatch(rf"\s*{re.escape(choice)}(?:[:,\s]\s*(.*))?", line, re.I | re.DOTALL):
            return _answer(choice, whole[1] or "")
    word, *rest = line.split(maxsplit=1) or [""]
    word = word.casefold().rstrip(":,")
    matches = [choice for choice in question.choices if word and choice.casefold().startswith(word)]
    if not matches and _ALSO.get(word) in question.choices:
        matches = [_ALSO[word]]
    return _answer(matches[0], "".join(rest)) if len(matches) == 1 else None


def _answer(choice: str, text: str) -> Answer | None:
    # "a poem would be better" and "yes, but not the email" approve nothing.
    return None if choice == "approve" and text else Answer(text, choice)


async def read_line(prompt: str) -> str | None:
    """One line of input, or None at its end."""
    line = await _typed(prompt)
    return None if line is None else line.strip()


async def _typed(prompt: str) -> str | None:
    print(for_terminal(prompt), end="", file=sys.stderr, flush=True)
    # Unbuffered, since a thread that waits inside a buffered reader aborts Python when it exits.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keys:
        line = await in_thread(keys.readline)
    return line.decode(sys.stdin.encoding, "replace") if line else None


async def _edited(code: str) -> str:
    """The code as the person changes it; empty if they give up."""
    if editor := os.environ.get("VISUAL") or os.environ.get("EDITOR"):
        try:
            return await in_thread(_in_editor, editor, code)
        except subprocess.CalledProcessError:
            say("The editor ended with an error, so the code is as it was.")
            return ""
        except (OSError, ValueError, UsageError) as error:
            say(f"Cannot use the editor {editor}: {error}")
    say("Type the new code, then a line with only a dot. (Set EDITOR to use an editor.)")
    lines = []
    while (line := await _typed("")) is not None and line.strip() != ".":
        lines.append(line)
    return "".join(lines)


def _in_editor(editor: str, code: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "action.py")
        path.write_text(code + "\n", encoding="utf-8")
        # Standard output may be a pipe that waits for the result.
        subprocess.run([*shlex.split(editor, posix=os.name != "nt"), path], stdout=2, check=True)
        return read_text(path)
