"""The two sides of a debate, and the cues that keep each to its own.

A small model agrees with whatever it read last, unless its first words commit it. So each side's stance
is spelled out as a statement, every turn opens with it, and a debater reads only the point to answer.
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from smallfolk import Agent
from smallfolk.agents.markdown import load_agent
from smallfolk.models.grammar import one_of
from smallfolk.text.sentences import sentences

DEBATERS = [load_agent(Path(__file__).with_name(f"{name}.md")) for name in ("advocate", "critic")]
AUXILIARIES = "should|is|are|was|were|do|does|did|can|could|will|would|must|has|have"
ARTICLES = ("the", "a", "an", "my", "our", "your", "this", "every", "all")
MAX_CLAIM_WORDS = 30
FIRST = "I hold that {}, because"
REPLIES = (
    "I disagree: {}, because",
    "That is not always true, and another reason why {} is that",
    "That is overstated, and {} because, in practice,",
    "Even so, {}, because in the long run",
    "My opponent forgets the strongest reason why {}, which is that",
)


@dataclass(frozen=True)
class Side:
    agent: Agent
    stance: str

    @property
    def name(self) -> str:
        return self.agent.name.lower()

    def opening(self, turn: int) -> str:
        return (REPLIES[(turn - 1) % len(REPLIES)] if turn else FIRST).format(self.stance)

    def prompt(self, point: str, *, evidence: bool) -> str:
        reasons = f"reasons{' from the evidence' if evidence else ''} why {self.stance}"
        if not point:
            return f"Give {reasons}."
        return f'Your opponent says: "{point}"\nExplain why that is wrong, and give {reasons}.'


def main_point(turn: str, opening: str) -> str:
    """The first reasons in a turn, without its stance."""
    point = " ".join(sentences(turn.removeprefix(opening).lstrip(" ,:"))[:2]) or turn
    return point[0].upper() + point[1:]


async def sides(topic: str, chair: Agent) -> tuple[Side, Side]:
    advocate, critic = (
        Side(replace(agent, instructions=agent.instructions.format(stance=stance)), stance)
        for agent, stance in zip(DEBATERS, await stances(topic, chair), strict=True)
    )
    return advocate, critic


async def stances(topic: str, chair: Agent) -> tuple[str, str]:
    """A topic as a statement and its opposite, each fit to follow "I hold that"."""
    chair, plain = replace(chair, instructions=""), " ".join(topic.split()).rstrip("?.! ")
    first, *rest = plain.split() or [topic]
    if len(rest) < MAX_CLAIM_WORDS and len(sentences(plain)) == 1:
        if re.fullmatch(AUXILIARIES, first.lower()) and len(rest) > 1:
            return await _uninverted(first.lower(), rest, chair)
        if pair := re.fullmatch(r"(\S+(?: \S+)?) (?:vs\.?|versus|or) (\S+(?: \S+)?)", plain, re.IGNORECASE):
            return f"we should choose {pair[1]}", f"we should choose {pair[2]}"
        if not topic.endswith("?") and (len(rest) > 2 or re.search(rf" ({AUXILIARIES}) ", plain)):
            return _and_denied(plain)
        if not rest or not topic.endswith("?"):
            return f"we should welcome {plain}", f"we should reject {plain}"
    prompt = f"{topic}\n\nTake a position on this, in one short sentence."
    claim = await chair.speak(
        prompt, opening="I believe that", sentences=1, max_tokens=40, stop=[",", ";"], quiet=True
    )
    return _and_denied(claim.removeprefix("I believe that").strip(" .!…") or plain)


async def _uninverted(verb: str, words: list[str], chair: Agent) -> tuple[str, str]:
    """Turn "should cats vote" into "cats should vote". Only a model knows where the subject ends."""
    places = range(2 if words[0].lower() in ARTICLES and len(words) > 2 else 1, len(words))
    parts = {
        " ".join([*words[:n], verb, *words[n:]]): (" ".join(words[:n]), " ".join(words[n:])) for n in places
    }
    statement = await chair.ask(
        f"{verb.capitalize()} {' '.join(words)}? Say yes in a full sentence.",
        opening="Yes, I think that",
        returns=one_of(parts),
        quiet=True,
    )
    subject, predicate = parts[statement]
    denial = predicate.removeprefix("not ") if predicate.startswith("not ") else f"not {predicate}"
    return statement, f"{subject} {verb} {denial}"


def _and_denied(claim: str) -> tuple[str, str]:
    if claim.split()[0].lower() in (*ARTICLES, "we", "it", "there", "people"):
        claim = claim[0].lower() + claim[1:]
    verb = re.search(r" (should|is|are|was|were|will|would|must)( not)? (?!no\b|never\b)", claim)
    if verb is None or re.search(
        r"\b(who|that|which|if|when|all|every|some)\b", claim[: verb.start()], re.IGNORECASE
    ):
        return claim, f"it is wrong to say that {claim}"
    return claim, f"{claim[: verb.start()]} {verb[1]}{'' if verb[2] else ' not'} {claim[verb.end() :]}"
