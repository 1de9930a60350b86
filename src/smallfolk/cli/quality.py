"""`smallfolk doctor --quality`: small tasks with known answers, which show what a model is good for."""

import tomllib
from importlib.resources import files
from typing import Literal

from pydantic import BaseModel

from smallfolk import Agent, Message, ReplyError, gather, run, tell, workflow
from smallfolk.cli.console import print_json
from smallfolk.events import progress
from smallfolk.models.grammar import one_of
from smallfolk.terminal.view import TerminalView
from smallfolk.text import words
from smallfolk.text.inert import for_terminal

GOOD, FAIR = 0.8, 0.5
"""The share of the way from guessing to all right that a verdict needs."""
MAX_ANSWER_WORDS = 15  # A longer reply could hold the answer by copying the text.


class Skill(BaseModel):
    name: str
    serves: str
    reply: Literal["words", "number", "choice"]
    instructions: str
    tasks: list[tuple[str, str]]
    text: str | None = None
    options: list[str] = []


class Score(BaseModel):
    skill: str
    serves: str
    right: int
    tasks: int
    verdict: Literal["good", "fair", "poor"]


def skills() -> list[Skill]:
    listed = tomllib.loads(files("smallfolk.cli").joinpath("quality.toml").read_text(encoding="utf-8"))
    return [Skill(**skill) for skill in listed["skills"]]


@workflow
async def quality() -> list[Score]:
    """Try the model on small tasks with known answers."""
    listed = skills()
    scores: list[Score] = []
    for skill in listed:
        tell(progress("Trying the model", len(scores), len(listed), unit="skills"))
        scores.append(await _score(skill))
    tell(progress("Trying the model", len(scores), len(listed), unit="skills"))
    return scores


def report(model: str | None, *, as_json: bool) -> None:
    with TerminalView() as listener:
        finished = run(quality, model=model, listener=listener)
    if as_json:
        print_json({"model": finished.model, "skills": [score.model_dump() for score in finished.result]})
    else:
        print(for_terminal(finished.model), *describe(finished.result), sep="\n")


async def _score(skill: Skill) -> Score:
    right = sum(await gather(*(_is_right(skill, question, answer) for question, answer in skill.tasks)))
    guessing = 1 / len(skill.options) if skill.options else 0
    gain = (right / len(skill.tasks) - guessing) / (1 - guessing)
    verdict: Literal["good", "fair", "poor"] = "good" if gain >= GOOD else "fair" if gain >= FAIR else "poor"
    return Score(skill=skill.name, serves=skill.serves, right=right, tasks=len(skill.tasks), verdict=verdict)


async def _is_right(skill: Skill, question: str, answer: str) -> bool:
    agent = Agent("candidate", skill.instructions, temperature=0, max_tokens=40)
    text = skill.text
    try:
        if skill.reply == "words":
            said = words((await agent.ask(question, context=text, quiet=True)).casefold())
            return answer.casefold() in said and len(said) <= MAX_ANSWER_WORDS
        if skill.reply == "choice":
            prompt = f"{question}\nAnswer with one of: {', '.join(skill.options)}."
            return await agent.ask(prompt, context=text, returns=one_of(skill.options), quiet=True) == answer
        working = await agent.ask(question, context=text, max_tokens=200, quiet=True)
        history = [Message("user", question), Message("assistant", working)]
        said_alone = agent.ask("The answer alone?", context=text, history=history, returns=float, quiet=True)
        return await said_alone == float(answer)
    except ReplyError:
        return False


def describe(scores: list[Score]) -> list[str]:
    """A line for each skill, and then what the model is and is not good for."""
    lines = [f"{score.skill}: {score.right} of {score.tasks}, {score.verdict}" for score in scores]
    advice = {"good": "Good for", "fair": "Check its work in", "poor": "Use a larger model for"}
    for verdict, opening in advice.items():
        if served := [score.serves for score in scores if score.verdict == verdict]:
            lines.append(f"{opening}: {'; '.join(served)}.")
    return lines
