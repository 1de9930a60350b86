"""The scripted models that give `research`'s ceiling and floor."""

import random
import re
from itertools import combinations, permutations
from pathlib import PurePath

from smallfolk.testing import ScriptedModel
from smallfolk.text import words
from smallfolk.workflows.research.answering import ANSWER
from smallfolk.workflows.research.calculating import NONE
from smallfolk.workflows.research.planning import YES_OR_NO


def plain(text):
    return f" {' '.join(words(text))} "


def is_for_formula(request):
    """A request labelled as an addition takes any formula, so the scripted models label all arithmetic so."""
    return request.messages[0].content.startswith("Reply with only")


def label(row):
    return {"arithmetic": "addition", "yes-no": YES_OR_NO}.get(row["kind"], "name")


def evidence_of(prompt):
    return prompt.partition("\nText:\n")[2].rpartition("\n\nQuestion: ")[0]


def gold_model(row):
    """Answers from the labels whenever the evidence is in its prompt, and else finds no answer."""
    titles = [PurePath(source).stem.replace("-", " ") for source in row["sources"]]

    def reply(request):
        prompt = request.messages[-1].content
        if request.agent == "task master":
            return label(row)
        if request.agent.startswith("question generator"):
            return next_search(prompt)
        if is_for_formula(request):
            lines = re.findall(r"^\[\d+\] (.*)", prompt, re.MULTILINE)
            return formula(lines, float(row["answers"][0])) or NONE
        if request.messages[0].content != ANSWER:
            return None
        found = has_answer(evidence_of(prompt))
        if offered := re.search(r'\nIs "(.*)" the answer', prompt):
            return "yes" if all(plain(gold) in plain(offered[1]) for gold in row["answers"]) else "no"
        if "\nDoes the text give the answer" in prompt:
            return "yes" if found else "no"
        if row["kind"] == "yes-no":
            return row["answers"][0].capitalize()
        return ", ".join(row["answers"]) if found else "The text does not say."

    def next_search(prompt):
        """A source that the prompt names, and that is not yet found."""
        named = [title for title in titles if plain(" ".join(words(title)[:2])) in plain(prompt)]
        new = [title for title in named if plain(f"Found {title}") not in plain(prompt)]
        found = plain(prompt.partition("Found")[2])
        unanswered = [word for word in words(row["question"]) if plain(word) not in found]
        return " ".join([new[0], *unanswered]) if new else row["question"]

    def has_answer(evidence):
        headings = " ".join(paragraph[:200] for paragraph in evidence.split("\n\n"))
        has_sources = row["set"] != "two-step" or all(plain(title) in plain(headings) for title in titles)
        has_words = row["kind"] == "yes-no" or all(plain(gold) in plain(evidence) for gold in row["answers"])
        return row["kind"] != "arithmetic" and has_sources and has_words

    return ScriptedModel(reply)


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
    """Always answers, and is always certain. Half of its answers are words picked from its prompt."""
    chance = random.Random(row["question"])

    def reply(request):
        prompt = request.messages[-1].content
        if request.agent == "task master":
            return label(row)
        if is_for_formula(request):
            line = chance.choice(re.findall(r"^\[\d+\] (.*)", prompt, re.MULTILINE))
            return " - ".join(
                chance.choices([*re.findall(r"\d+(?:\.\d+)?", line.replace(",", "")), "417"], k=2)
            )
        if request.messages[0].content != ANSWER:
            return None
        if request.options:
            return "Yes"
        said = evidence_of(prompt).split()
        start = chance.randrange(len(said))
        made_up = chance.choice(["12 paid days", "Napoleon Bonaparte", "In 1802", "$4,170"])
        return chance.choice([made_up, " ".join(said[start : start + 2])])

    return ScriptedModel(reply)
