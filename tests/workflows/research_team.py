"""Documents and scripted models for the tests of research."""

import re

from smallfolk import run
from smallfolk.testing import ScriptedModel
from smallfolk.workflows.research import memory, querying, reading, research, surveying, understanding

BRIDGE = """# Velmora Bridge

The Velmora Bridge was completed in 1987.
Ilsa Brandt designed the Velmora Bridge for the city of Osk.
A toll of three crowns was abolished in 2003.

## Repairs

Salt from the winter roads corroded the cables of the Velmora Bridge.
Divers replaced twelve bearings under the northern pier in 2015.
"""
BEES = (
    "Honey bees show the way to flowers with a dance. Colonies swarm in late spring, when hives are crowded."
)
WHO = "Who designed the Velmora Bridge?"
BRANDT = "Ilsa Brandt designed the Velmora Bridge."
PROMPTS = {
    "extent": 'Read: "every',
    "one_each": understanding.ONE_EACH,
    "across": understanding.ACROSS,
    "test": understanding.TEST,
    "get": understanding.GET,
    "files": surveying.WHICH_FILES,
    "table": querying.WHICH_TABLE,
    "is_total": querying.IS_TOTAL,
    "sql": "SQLite query",
    "notes": "List what matters most",
    "form": understanding.FORM,
    "holds": reading.HOLDS,
    "kind": understanding.CLASSIFY,
    "arithmetic": understanding.ARITHMETIC,
    "sides": understanding.SIDES,
    "standalone": understanding.REWRITE,
    "style": memory.WHICH_STYLE,
    "write": reading.WRITE,
    "answers": reading.ANSWERS,
    "is_right": reading.IS_RIGHT,
    "absence": reading.IS_ABSENCE,
    "denial": reading.IS_DENIAL,
    "courtesy": reading.IS_COURTESY,
    "further": reading.FURTHER,
    "is_true": reading.IS_TRUE,
    "is_stated": reading.IS_STATED,
    "has_answer": reading.HAS_ANSWER,
    "judge": reading.JUDGE,
    "formula": reading.FORMULA,
    "calculate": reading.CALCULATE,
    "rewrite": reading.REWRITE,
}


def write_documents(folder):
    (folder / "bridge.md").write_text(BRIDGE, "utf-8")
    (folder / "bees.txt").write_text(BEES, "utf-8")
    return folder


def task_of(request):
    if request.text.endswith(tuple(reading.TASKS.values())):
        return "write"
    if request.opening == "Asks for:":
        return "asks_for"
    if request.opening.endswith('Read: "every'):
        return "thing"
    return next(task for task, prompt in PROMPTS.items() if prompt in request.text)


def team(write=BRANDT, **replies):
    """A model that stands by what it writes. Each reply, by its name in `PROMPTS`, may be a function."""
    usual = {
        "kind": "question",
        "standalone": lambda request: re.findall(r"Last message: (.*)", request.text)[-1],
        "arithmetic": "look up",
        "asks_for": " a fact.",
        "extent": "passage",
        "thing": ' recipe"',
        "one_each": "yes",
        "files": lambda request: request.options[0],
        "table": "none",
        "style": "none",
        "answers": "answer",
        "is_right": "yes",
        "further": lambda request: f"Who painted pier {request.agent[-1]}?",
        "denial": "affirmative",
        "courtesy": "fact",
        "is_true": "yes",
        "is_stated": replies.get("is_true", "yes"),
        "has_answer": "yes",
        "judge": "supported",
        "formula": "0",
        "absence": lambda request: "missing" if re.search("do not say|Nothing is", request.text) else "fact",
        "rewrite": lambda request: re.findall(r"You wrote: (.*)", request.text)[-1],
    }

    def reply(request):
        given = (usual | {"write": write} | replies)[task_of(request)]
        return given(request) if callable(given) else given

    return reply


def finding(needle, answer, **replies):
    """A model that gives `answer` only if its evidence has `needle`."""

    def has(request):
        return needle in request.text.partition(reading.END)[0]

    return team(
        lambda request: answer if has(request) else "The documents do not say.",
        answers=lambda request: "missing" if "do not say." in request.text else "answer",
        is_right=lambda request: "yes" if has(request) else "no",
        **replies,
    )


def ask(question, docs=None, *, model=None, events=None, **more):
    arguments = {"question": question, "docs": [docs] if docs else [], **more}
    model = model or finding("Ilsa Brandt", BRANDT)
    listener = (events if events is not None else []).append
    model = ScriptedModel(model) if callable(model) else model
    return run(research, arguments, model=model, seed=1, listener=listener)


def folder_of(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.md").write_text(text, "utf-8")
    return folder
