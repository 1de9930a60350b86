"""A team of experts solves a problem."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from smallfolk import Agent, ArgumentError, Human, Input, Team, Text, open_team, read_team_file, workflow
from smallfolk.models.grammar import one_of
from smallfolk.workflows.solve.answers import read_answer
from smallfolk.workflows.solve.experts import LOGIC, PROGRAMMER
from smallfolk.workflows.solve.solution import DecidedBy, Message, Solution
from smallfolk.workflows.solve.voting import CHECKER, vote

USER = Human("User", description="the person who set the problem")
LISTENER = Agent(
    CHECKER.name,
    'A user replies to an answer. Label the reply "thanks", "question" or "correction".',
    temperature=0,
)
_REPLIES = [
    ("Great, that helps.", "thanks"),
    ("Where does the 30 come from?", "question"),
    ("Thanks, but you left out the tax.", "correction"),
    ("How do you know?", "question"),
    ("Thank you, though there were 9 tickets.", "correction"),
]


def _check(team: Path | None) -> None:
    if team:
        with ArgumentError.about("team"):
            read_team_file(team)


@workflow(check=_check)
async def solve(
    problem: Annotated[Text, Field(description="A word problem, a multiple-choice or an open question.")],
    team: Annotated[
        Path | None,
        Field(description="Your own team: a YAML, JSON or TOML file, or a folder of agents."),
        Input("path"),
    ] = None,
    interactive: Annotated[bool, Field(description="Join the team.")] = False,
    show_all: Annotated[bool, Field(description="Show the private messages too.")] = False,
    attempts: Annotated[int, Field(ge=2, le=25, description="The most attempts by the default team.")] = 5,
    max_tokens: Annotated[
        int, Field(ge=1, description="The most tokens in such an attempt."), Input("tokens")
    ] = 800,
    rounds: Annotated[int, Field(ge=1, le=200, description="The most rounds of your own team's talk.")] = 8,
    token_budget: Annotated[
        int | None, Field(ge=1, description="End its talk after this many tokens.")
    ] = None,
) -> Solution:
    """Have a team of experts solve a problem."""
    person = USER if interactive else None
    if team:
        group = await open_team(team, joined_by=person)
        ending = await group.run(problem, max_rounds=rounds, max_tokens=token_budget)
        solution = _by_talk(group, ending.ended_by)
    else:
        group = Team([CHECKER, LOGIC, PROGRAMMER, *filter(None, [person])])
        await group.send(USER.name, [LOGIC.name, PROGRAMMER.name], problem, pin=True)
        solution = await _by_vote(group, problem, attempts, max_tokens)

    # Each answer goes to the person. Only a correction, or their own final answer, replaces it.
    while person in group.members and solution.decided_by != "person":
        before = len(group.messages)
        is_final = await group.round() == "final"
        reply = "\n".join(message.text for message in group.messages[before:])
        if is_final:
            solution = _by_talk(group, "final")
        if is_final or not reply or (intent := await _intent(reply)) == "thanks":
            break
        if team:
            ending = await group.talk(max_rounds=rounds, max_tokens=token_budget)
            if intent == "correction" or group.messages[-1].sender == USER.name:
                solution = _by_talk(group, ending.ended_by)
        elif intent == "correction":
            problem += f"\n\nYou answered: {solution.answer}\nThe user corrects you: {reply}"
            solution = await _by_vote(group, problem, attempts, max_tokens)
        else:
            explanation = await CHECKER.ask(reply, context=f"{problem}\n\n{solution.working}", quiet=True)
            await group.finish(CHECKER.name, explanation)

    solution.messages = [Message.model_validate(message, from_attributes=True) for message in group.messages]
    return solution


async def _by_vote(group: Team, problem: str, attempts: int, max_tokens: int) -> Solution:
    best, *others = await vote(group, problem, attempts, max_tokens)
    sure = best.votes > 1 and not others
    solution = _stated(
        best.answer.text,
        "agreement" if sure else "vote",
        working=best.working,
        sure=sure,
        other_answers=[other.answer.text for other in others],
    )
    await group.finish(
        CHECKER.name, f"{solution.working}\n\nAnswer: {solution.answer}\n{solution.standing()}"
    )
    return solution


def _by_talk(group: Team, ended_by: str) -> Solution:
    last = group.messages[-1]
    return _stated(last.text, "person" if group.is_human(last.sender) else "talk", ended_by=ended_by)


async def _intent(reply: str) -> str:
    labels = one_of(["correction", "question", "thanks"])
    return await LISTENER.ask(reply, examples=_REPLIES, returns=labels, quiet=True)


def _stated(text: str, decided_by: DecidedBy, **details: object) -> Solution:
    answer = read_answer(text)
    typed = {"answer": text, "value": answer.value, "unit": answer.unit, "working": text}
    return Solution.model_validate(typed | {"decided_by": decided_by} | details)
