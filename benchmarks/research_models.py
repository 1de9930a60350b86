"""The scripted models that give `research`'s ceiling and floor."""

import random
import re
from itertools import combinations, permutations

from smallfolk.testing import ScriptedModel
from smallfolk.text import words
from smallfolk.workflows.research import querying, reading, understanding

NOT_GIVEN = "The documents do not say."


def plain(text):
    return f" {' '.join(words(text))} "


def confident(row, write, calculate):
    """A model that stands by whatever it writes. Both functions are given its evidence."""

    def reply(request):
        evidence, _, task = request.messages[-1].content.partition(reading.END)
        replies = {
            reading.WRITE: lambda: write(evidence),
            reading.REWRITE: lambda: write(evidence),
            reading.FORMULA: lambda: calculate(evidence) or "0",
            reading.CALCULATE: lambda: f"amounts\nFormula: {calculate(evidence) or 0}",
            reading.IS_RIGHT: lambda: "yes",
            reading.ANSWERS: lambda: "missing" if NOT_GIVEN in task else "answer",
            reading.IS_TRUE: lambda: "yes",
            reading.IS_STATED: lambda: "yes",
            reading.HAS_ANSWER: lambda: "yes",
            reading.JUDGE: lambda: "supported",
        }
        if request.messages[0].content.startswith(understanding.CLASSIFY):
            return "question"
        if request.messages[0].content == understanding.ARITHMETIC:
            return "calculate" if row["kind"] == "arithmetic" else "look up"
        if request.messages[0].content == reading.IS_DENIAL:
            return "affirmative"
        if request.messages[0].content == reading.IS_COURTESY:
            return "fact"
        if request.messages[0].content == reading.IS_ABSENCE:
            return "missing" if NOT_GIVEN in request.text else "fact"
        if request.messages[0].content == understanding.EXTENT:
            return "passage" if request.options else " a fact."
        if querying.WHICH_TABLE in request.text:
            return querying.NONE
        return next((give() for prompt, give in replies.items() if prompt in task), row["question"])

    return ScriptedModel(reply)


def gold_model(row):
    """Answers from the labels whenever the evidence has them, and else finds no answer."""

    def calculate(evidence):
        return (
            formula(evidence.splitlines(), float(row["answers"][0])) if row["kind"] == "arithmetic" else None
        )

    def write(evidence):
        is_found = all(plain(gold) in plain(evidence) for gold in row["answers"])
        return (
            ", ".join(row["answers"])
            if is_found or row["kind"] == "yes-no" or calculate(evidence)
            else NOT_GIVEN
        )

    return confident(row, write, calculate)


def formula(lines, gold):
    """A change, sum, average or ratio that gives the gold value: of one line's numbers, or of any two."""
    rows = [[float(n) for n in re.findall(r"\d+(?:\.\d+)?", line.replace(",", ""))] for line in lines]
    formulas = {}
    for a, b in permutations({number for row in rows for number in row if number}, 2):
        x, y = f"{a:.12g}", f"{b:.12g}"
        formulas |= {f"{x} - {y}": a - b, f"{x} + {y}": a + b, f"({x} + {y}) / 2": (a + b) / 2}
        formulas |= {f"{x} / {y}": a / b, f"{x} / {y} * 100": a / b * 100}
        formulas[f"({x} - {y}) / {y} * 100"] = (a - b) / b * 100
    for three in (three for row in rows for three in combinations(row, 3)):
        total = " + ".join(f"{number:.12g}" for number in three)
        formulas |= {total: sum(three), f"({total}) / 3": sum(three) / 3}
    return next((text for text, value in formulas.items() if abs(abs(value) - abs(gold)) < 0.006), None)


def inventing_model(row):
    """Always answers, and is always certain: with made-up facts, or with words picked from its evidence."""
    chance = random.Random(row["question"])

    def write(evidence):
        said = evidence.split()
        start = chance.randrange(len(said))
        made_up = chance.choice(["Napoleon Bonaparte", "in 1202", "$41,703", "a herd of goats"])
        restated = f"{row['question'].rstrip('?')}: it is {made_up}."
        return chance.choice([made_up, restated, " ".join(said[start : start + 2])])

    def calculate(evidence):
        return " - ".join(chance.choices([*re.findall(r"\d+", evidence), "417"], k=2))

    return confident(row, write, calculate)
