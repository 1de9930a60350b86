"""A team of experts solves a problem."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from smallfolk import Human, Team, workflow
from smallfolk.agents.mail import USER
from smallfolk.agents.team import EndedBy
from smallfolk.agents.team_file import open_team
from smallfolk.text.inert import for_markdown
from smallfolk.workflows.parameters import Text
from smallfolk.workflows.solve.experts import CHECKER, LOGIC, MATH, calculated
from smallfolk.workflows.solve.problems import Problem
from smallfolk.workflows.solve.voting import DecidedBy, Vote, model_is_tiny
from smallfolk.workflows.solve.working import read_working

PERSON = Human(USER, description="the person who set the problem")


class Message(BaseModel):
    sender: str
    recipients: list[str]
    text: str


class Solution(BaseModel):
    answer: str
    working: str
    """The message that the answer comes from."""
    messages: list[Message]
    ended_by: EndedBy
    decided_by: DecidedBy

    def to_markdown(self) -> str:
        working = f"{for_markdown(self.working)}\n\n" if self.working != self.answer else ""
        return working + self.to_ending()

    def to_ending(self) -> str:
        how = _DECISIONS[self.decided_by] if self.ended_by == "final" else _ENDINGS[self.ended_by]
        return f"**Answer:** {for_markdown(self.answer)}\n\n{how}\n"


_DECISIONS = {
    "agreement": "All attempts agreed.",
    "vote": "The attempts differed, and this one won the vote.",
    "revision": "The checker objected to every attempt, and this is the revised one.",
    "checker": "The attempts differed, and the checker chose this one.",
    "talk": "A member gave it as the final answer.",
}
_ENDINGS = {
    "rounds": "The team used up its rounds.",
    "tokens": "The team used up its tokens.",
    "loop": "The talk was going in a circle.",
    "silence": "Nobody had more to say.",
}


@workflow
async def solve(
    problem: Annotated[Text, Field(description="A word problem, a multiple-choice or an open question.")],
    team: Annotated[
        Path | None, Field(description="Your own team: a YAML, JSON or TOML file, or a folder of agents.")
    ] = None,
    interactive: Annotated[bool, Field(description="Join the team.")] = False,
    show_all: Annotated[bool, Field(description="Show the private messages too.")] = False,
    attempts: Annotated[int, Field(ge=2, le=25, description="The most attempts by the default team.")] = 5,
    max_tokens: Annotated[int, Field(ge=1, description="The most tokens in such an attempt.")] = 300,
    rounds: Annotated[int, Field(ge=1, le=200, description="The most rounds of talk.")] = 8,
    token_budget: Annotated[
        int | None, Field(ge=1, description="End the talk after this many tokens.")
    ] = None,
) -> Solution:
    """Have a team of experts solve a problem."""
    posed, person = Problem(problem), PERSON if interactive else None
    ended_by: EndedBy = "final"
    decided_by: DecidedBy = "talk"
    if team:
        group = await open_team(team, joined_by=person)
        ended_by = (await group.run(problem, max_rounds=rounds, max_tokens=token_budget)).ended_by
        answer = _short(posed, group.messages[-1].text) or group.messages[-1].text
    else:
        group = Team([CHECKER, LOGIC, MATH, *filter(None, [person])])
        await group.send(USER, [LOGIC.name, MATH.name], problem, pin=True)
        best, decided_by = await Vote(group, posed, await model_is_tiny(), max_tokens).decide(attempts)
        await group.finish(CHECKER.name, best.text)
        answer = best.answer
    working = group.messages[-1].text

    # Each answer goes to the person, and the talk goes on for as long as they reply to it.
    while person in group.members and group.seats[USER].unanswered and not group.seats[USER].left:
        before = len(group.messages)
        ended = await group.round()
        if len(group.messages) == before:
            break
        ended_by = (
            "final"
            if ended == "final"
            else (await group.talk(max_rounds=rounds, max_tokens=token_budget)).ended_by
        )
        if revised := _short(posed, group.messages[-1].text):
            answer, working, decided_by = revised, group.messages[-1].text, "talk"

    log = [Message(sender=m.sender, recipients=list(m.recipients), text=m.text) for m in group.messages]
    return Solution(answer=answer, working=working, messages=log, ended_by=ended_by, decided_by=decided_by)


def _short(problem: Problem, final: str) -> str:
    """Just the number, where one is asked for; empty if the text has none."""
    return calculated(CHECKER, read_working(problem, final)).answer if problem.wants_number else final
