"""An advocate and a critic argue a topic, and a judge decides."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from smallfolk import Agent, ArgumentError, Input, Team, Text, emit, notice, step, workflow
from smallfolk.text import for_markdown, read_text
from smallfolk.workflows.debate.judging import JUDGE, Case, Verdict, decide
from smallfolk.workflows.debate.sides import Positions, argues_for, cue, state_positions

TOKENS_A_SENTENCE = 50


class Turn(BaseModel):
    speaker: str
    text: str


class Debate(BaseModel):
    topic: str
    positions: Positions | None = None
    """None in stored runs of the first release."""
    turns: list[Turn]
    verdict: Verdict

    def to_markdown(self) -> str:
        parts = [f"# {for_markdown(self.topic)}"]
        if self.positions:
            parts.append(
                "\n".join(f"- The {side} holds: {for_markdown(held)}" for side, held in self.positions)
            )
        parts += [f"**{turn.speaker.title()}:** {for_markdown(turn.text)}" for turn in self.turns]
        return "\n\n".join([*parts, self.to_ending()])

    def to_ending(self) -> str:
        verdict = self.verdict
        outcome = "a draw" if verdict.winner == "draw" else f"the {verdict.winner} wins"
        return (
            f"## Verdict: {outcome}\n\n{for_markdown(verdict.reason)}\n\n"
            f"- **The advocate's best:** {for_markdown(verdict.best_for_advocate)}\n"
            f"- **The critic's best:** {for_markdown(verdict.best_for_critic)}\n"
        )


def _check(context: Path | None) -> None:
    with ArgumentError.about("context"):
        evidence = read_text(context) if context else None
    if evidence is not None and not evidence.strip():
        raise ArgumentError("context", "is an empty file; put the evidence in it, or leave it out")


@workflow(check=_check, interactive="topic")
async def debate(
    topic: Annotated[Text, Field(description="A question or a claim.")],
    rounds: Annotated[int, Field(ge=1, le=100, description="How often each side speaks.")] = 3,
    max_tokens: Annotated[int, Field(ge=1, description="The most tokens in a turn."), Input("tokens")] = 200,
    max_tokens_judge: Annotated[
        int, Field(ge=1, description="The most tokens in the judge's reason."), Input("tokens")
    ] = 400,
    judge_model: Annotated[
        Text | None, Field(description="The judge's model. Default: the same."), Input("model")
    ] = None,
    context: Annotated[
        Path | None,
        Field(description="A text file of evidence that both sides read."),
        Input("file", whole=True),
    ] = None,
    advocate: Annotated[
        Text | None, Field(description="What the advocate holds. Default: the model states it.")
    ] = None,
    critic: Annotated[Text | None, Field(description="What the critic holds. Default: the opposite.")] = None,
) -> Debate:
    """Have an advocate and a critic argue a topic before a judge."""
    judge = replace(JUDGE, model=judge_model, max_tokens=max_tokens_judge)
    evidence = f"Evidence:\n{await read_evidence(context)}\n\n" if context else ""
    brief = f"{evidence}Debate: {topic}"
    positions = await state_positions(topic, advocate, critic)
    await emit("positions", f"Advocate: {positions.advocate}\nCritic: {positions.critic}")

    cases = [
        Case(side="advocate", position=positions.advocate),
        Case(side="critic", position=positions.critic),
    ]
    debaters = {
        case.side: Agent(case.side.title(), f"You are the {case.side.title()}, and you hold: {case.position}")
        for case in cases
    }
    team = Team(list(debaters.values()), brief=brief)
    turns = []
    for number, (case, opponent) in enumerate([cases, cases[::-1]] * rounds):
        debater = debaters[case.side]
        asking = partial(cue, case.position, has_evidence=bool(evidence))
        text = await team.speak(
            debater,
            asking(attacks=number > 0),
            check=partial(_keep_to_side, case, opponent, asking(attacks=False)),
            opening=f"{debater.name}:",  # Else it may go on with the transcript as its opponent.
            max_tokens=max_tokens,
            sentences=max(3, max_tokens // TOKENS_A_SENTENCE),
        )
        case.turns.append(text)
        turns.append(Turn(speaker=case.side, text=text))

    verdict = await decide(judge, brief, *cases)
    return Debate(topic=topic, positions=positions, turns=turns, verdict=verdict)


async def _keep_to_side(case: Case, opponent: Case, again: str, turn: str) -> str | None:
    if await argues_for(case.position, opponent.position, turn):
        return None
    await notice(f"The chair doubts that this helps the {case.side}'s side, and asks for another turn.")
    return again


@step
def read_evidence(path: Path) -> str:
    return read_text(path).strip()
