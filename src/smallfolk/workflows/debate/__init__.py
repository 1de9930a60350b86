"""An advocate and a critic argue a topic, and a judge decides."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from smallfolk import Agent, Team, gather, step, workflow
from smallfolk.agents.markdown import load_agent
from smallfolk.agents.team import Turn
from smallfolk.errors import UsageError
from smallfolk.models.grammar import one_of
from smallfolk.text.files import read_text
from smallfolk.text.inert import for_markdown
from smallfolk.text.sentences import sentences
from smallfolk.workflows.debate.sides import Side, main_point, sides
from smallfolk.workflows.parameters import Text, sentences_within

JUDGE = load_agent(Path(__file__).with_name("judge.md"))


class Verdict(BaseModel):
    winner: Literal["advocate", "critic", "draw"]
    reason: str
    best_for_advocate: str
    best_for_critic: str


class Debate(BaseModel):
    topic: str
    turns: list[Turn]
    verdict: Verdict

    def to_markdown(self) -> str:
        turns = (f"**{turn.speaker.title()}:** {for_markdown(turn.text)}" for turn in self.turns)
        return "\n\n".join([f"# {for_markdown(self.topic)}", *turns, self.to_ending()])

    def to_ending(self) -> str:
        verdict = self.verdict
        outcome = "a draw" if verdict.winner == "draw" else f"the {verdict.winner} wins"
        return (
            f"## Verdict: {outcome}\n\n{for_markdown(verdict.reason)}\n\n"
            f"- **The advocate's best:** {for_markdown(verdict.best_for_advocate)}\n"
            f"- **The critic's best:** {for_markdown(verdict.best_for_critic)}\n"
        )


@workflow
async def debate(
    topic: Annotated[Text, Field(description="A question or a claim.")],
    rounds: Annotated[int, Field(ge=1, le=100, description="How often each side speaks.")] = 3,
    max_tokens: Annotated[int, Field(ge=1, description="The most tokens in a turn.")] = 200,
    max_tokens_judge: Annotated[int, Field(ge=1, description="The most tokens in the judge's reason.")] = 400,
    judge_model: Annotated[Text | None, Field(description="The judge's model. Default: the same.")] = None,
    context: Annotated[
        Path | None, Field(description="A text file of evidence that both sides read.")
    ] = None,
) -> Debate:
    """Have an advocate and a critic argue a topic before a judge."""
    judge = replace(JUDGE, model=judge_model, max_tokens=max_tokens_judge)
    await judge.load_model()  # A wrong name should fail now, and not after the last round.
    evidence = f"Evidence:\n{await read_evidence(context)}" if context else ""
    both = await sides(topic, judge)
    team = Team([side.agent for side in both], brief=f"{evidence}\n\nDebate: {topic}".lstrip())
    point = ""
    for number, side in enumerate(both * rounds):
        text = await team.speak(
            side.agent,
            side.prompt(point, evidence=bool(evidence)),
            context=evidence,
            opening=side.opening(number),
            max_tokens=max_tokens,
            sentences=sentences_within(max_tokens),
            stop=["\n"],
        )
        point = main_point(text, side.opening(number))
    turns = [Turn(turn.speaker.lower(), turn.text) for turn in team.turns]
    await team.make_room(judge, max_tokens=max_tokens_judge + 2 * max_tokens)
    return Debate(topic=topic, turns=turns, verdict=await decide(judge, team.transcript, both, turns))


@step
def read_evidence(path: Path) -> str:
    if not (evidence := read_text(path).strip()):
        raise UsageError(f"{path} is empty. Put the evidence in it, or leave out --context.")
    return evidence


async def decide(judge: Agent, transcript: str, both: tuple[Side, Side], turns: list[Turn]) -> Verdict:
    """Ask with the sides in both orders, since a small judge favours one place in a list."""

    async def best_of(side: Side) -> str:
        said = [line for turn in turns if turn.speaker == side.name for line in sentences(turn.text)]
        return await judge.ask(
            f"Quote the best argument of the {side.name}.",
            context=transcript,
            returns=one_of([line for line in said if len(line.split()) > 8] or said),
            quiet=True,
        )

    best = dict(zip(both, await gather(*map(best_of, both)), strict=True))

    async def vote(first: Side, second: Side) -> str:
        return await judge.ask(
            f"The {first.name} said: {best[first]}\nThe {second.name} said: {best[second]}\n"
            f"Who argued better, the {first.name} or the {second.name}?",
            context=transcript,
            opening="The better case was made by the",
            returns=one_of([first.name, second.name]),
            quiet=True,
        )

    votes = await gather(vote(*both), vote(*reversed(both)))
    winner = votes[0] if votes[0] == votes[1] else "draw"
    opening = "It is a draw, because both sides" if winner == "draw" else f"The {winner} wins, because"
    reason = await judge.speak(
        "Explain your verdict in two or three sentences.",
        context=transcript,
        opening=opening,
        others=[side.name for side in both],
        sentences=sentences_within(judge.max_tokens // 3),
        stop=["\n"],
        quiet=True,
    )
    return Verdict.model_validate(
        {"winner": winner, "reason": reason, **{f"best_for_{side.name}": best[side] for side in both}}
    )
