import os
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from smallfolk.events import Answer, Question
from smallfolk.terminal.questions import ask_at_terminal, highlighted, read_answer
from smallfolk.text.code import visible

ACTION = Question("Run this?", "coordinator", ("approve", "deny", "edit", "quit"), "print(1)")


@pytest.fixture
def typing(monkeypatch):
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.delenv("EDITOR", raising=False)
    reading, writing = os.pipe()

    def keys(text):
        os.write(writing, text.encode())
        os.close(writing)

    with os.fdopen(reading) as keyboard:
        monkeypatch.setattr(sys, "stdin", keyboard)
        yield keys


@pytest.mark.parametrize(
    ("keys", "answer"),
    [
        ("\n \n", None),
        ("a poem would be better\nyes, but not now\n", None),
        ("\nA\n", Answer("", "approve")),
        ("yes\n", Answer("", "approve")),
        ("deny: too long\n", Answer("too long", "deny")),
        ("n\ntoo long\n", Answer("too long", "deny")),
        ("e\nif a:\n    b()\n.\n", Answer("if a:\n    b()\n", "edit")),
        ("e\n.\nq\n", Answer("", "quit")),
    ],
)
async def test_what_is_typed_at_an_action(keys, answer, typing, capsys):
    typing(keys)
    assert await ask_at_terminal(ACTION) == answer
    assert "print(1)" in capsys.readouterr().err


async def test_code_is_edited_in_the_users_editor(typing, monkeypatch):
    monkeypatch.setenv("EDITOR", f"""{sys.executable} -c 'import sys; open(sys.argv[1], "a").write("f()")'""")
    typing("e\n")
    assert await ask_at_terminal(ACTION) == Answer("print(1)\nf()", "edit")


@pytest.mark.parametrize(
    ("line", "answer"),
    [("ana hi", Answer("hi", "Ana")), ("Ana Lee: hi", Answer("hi", "Ana Lee")), ("an", None)],
)
def test_a_whole_choice_wins_over_the_start_of_another(line, answer):
    assert read_answer(Question("Who?", choices=("Ana", "Anabel", "Ana Lee")), line) == answer


def test_code_is_shown_in_colour():
    console = Console(force_terminal=True, color_system="standard", no_color=False)
    with console.capture() as screen:
        console.print(highlighted("await f()"))
    assert "mawait\x1b[0m" in screen.get()


@given(
    st.lists(st.sampled_from([*"\n\r\t\x1b\x08\x0c\u202e\u200b\u3164\ufeff#é'", "[red]", " " * 70, "x" * 70]))
)
def test_every_character_of_code_is_shown_on_a_narrow_screen(pieces):
    console, code = Console(width=30, color_system=None), "".join(pieces)
    with console.capture() as screen:
        console.print(highlighted(code))
    numbered = "".join(f"{number}|{line}" for number, line in enumerate(visible(code).split("\n"), 1))
    assert "".join(screen.get().split()) == "".join(numbered.split())
    assert screen.get().replace("é", "").replace("\n", "").isascii()
