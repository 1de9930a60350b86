"""Where choices and words come from: a model, or the person who has joined the village."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from smallfolk.agents.agent import Agent
from smallfolk.errors import ReplyError
from smallfolk.events import Question
from smallfolk.models.grammar import one_of
from smallfolk.models.protocol import Message
from smallfolk.runs import ask_person, notice, step
from smallfolk.text.sentences import sentence_ends, words
from smallfolk.workflows.city.records import Line, Rules
from smallfolk.workflows.city.village import Citizen
from smallfolk.workflows.city.wording import gives_away, listing, sentence
from smallfolk.workflows.city.world import Goal, Person, World

MOST_TIES, MOST_TYPED = 5, 400
_QUOTES = re.compile('["“”]')
# Where the name of a thing ends, and what the model goes on to say about it begins.
_AFTERTHOUGHT = re.compile(
    r"[\d$(]| (?:for|to|that|which|who|where|with|because|and|or|so|from|in|at|on|as|is|was|called|named)\b"
)


def briefing(world: World, person: Person, citizen: Citizen) -> str:
    """All that a citizen knows. What changes most comes last, and during a day it only grows."""
    ties = [f"{name} is {tie.note}." for name, tie in person.relationships.items() if tie.note]
    character = f": {person.personality.rstrip('.')}" if person.personality else ""
    return "\n".join(
        filter(
            None,
            [
                world.premise,
                f"You are {person.name}, the {person.role} of {world.name}{character}.",
                " ".join(ties[:MOST_TIES]),
                person.secret and f"You never tell your secret: '{person.secret}'",
                " ".join(_wanting(wish.goal) for wish in citizen.goals),
                *(memory.text for memory in citizen.memories),
            ],
        )
    )


def _wanting(goal: Goal) -> str:
    return f"You want {goal.needs}, to {goal.aim}." if goal.needs else f"You want to {goal.aim}."


class SecretSlipped(Exception):
    """The model began to tell a citizen's secret."""


@dataclass(frozen=True)
class Mind:
    name: str
    brief: str
    rules: Rules
    secret: str = ""
    temperature: float = 0.8

    async def choose(
        self, question: str, options: Sequence[str], lead: str, *, scene: str = "", lines: Sequence[Line] = ()
    ) -> str:
        """One of the options, as the end of a sentence that starts with `lead`."""
        if len(options) == 1:
            return options[0]
        *history, last = self._turns(scene, lines, question)
        return await self._agent.ask(
            last.content, returns=one_of(options), history=history, opening=lead, max_tokens=64, quiet=True
        )

    async def say(self, scene: str, lines: Sequence[Line], facts: str, lead: str) -> Line:
        """The next line: the `facts` word for word, then a sentence that starts with `lead`.

        If the model adds nothing, the line holds the facts alone.
        """
        facts = _QUOTES.sub("'", facts)
        cue = f"{facts} {lead}".strip()
        others = [line.speaker for line in lines if line.speaker != self.name]
        count = len(sentence_ends(cue)) + self.rules.sentences
        spoken = await _speak(self._agent, self._turns(scene, lines), f'{self.name}: "{cue}', others, count)
        own = _QUOTES.split(spoken.lstrip('"“ '))[0].removeprefix(facts).strip()
        if gives_away(own, self.secret):
            raise SecretSlipped
        own = sentence(own) if words(own.removeprefix(lead)) else ""
        text = f"{facts} {own}".strip()
        return Line(speaker=self.name, text=text, cue=cue if text.startswith(cue) else facts)

    async def phrase(self, question: str, lead: str, start: str = "") -> str:
        """The few words that finish `lead`, beginning with `start`; empty if there are none to use."""
        written = await _finish(self._agent, question, f"{lead} {start}".strip())
        found = " ".join(_QUOTES.sub("", written).removeprefix(lead).strip(" :*'").split())
        usable = len(words(found)) > len(words(start)) and not gives_away(found, self.secret)
        return found if usable and len(found) <= 200 and not found.endswith("…") else ""

    async def thing(self, question: str, lead: str, start: str = "a") -> str:
        """The name of a thing; empty if none was given."""
        named = await self.phrase(question, lead, start)
        named = _AFTERTHOUGHT.split(named)[0].strip(" '*-")
        return named if len(words(start)) < len(words(named)) <= 6 and len(named) <= 60 else ""

    @property
    def _agent(self) -> Agent:
        return Agent(self.name, self.brief, temperature=self.temperature, max_tokens=self.rules.max_tokens)

    def _turns(self, scene: str, lines: Sequence[Line], question: str = "") -> list[Message]:
        # Lines in quotes after a name keep a very small model in its part; plain chat makes it an assistant.
        parts = [
            Message("user", scene),
            *(
                Message(
                    "assistant" if line.speaker == self.name else "user", f'{line.speaker}: "{line.text}"'
                )
                for line in lines
            ),
            Message("user", question),
        ]
        turns: list[Message] = []
        for part in (part for part in parts if part.content):
            same = turns and turns[-1].role == part.role
            turns.append(Message(part.role, f"{turns.pop().content}\n{part.content}") if same else part)
        return turns


# These are steps so that a model's silence is journaled too: one mute citizen must not end a week's run.
@step
async def _speak(agent: Agent, turns: list[Message], opening: str, others: list[str], count: int) -> str:
    *history, last = turns
    try:
        return await agent.speak(
            last.content,
            history=history,
            opening=opening,
            others=others,
            stop=["\n"],
            sentences=count,
            quiet=True,
        )
    except ReplyError:
        await notice(f"{agent.name} found nothing to say.")
        return ""


@step
async def _finish(agent: Agent, question: str, opening: str) -> str:
    try:
        return await agent.ask(question, opening=opening, stop=[*".,;!?\n"], max_tokens=28, quiet=True)
    except ReplyError:
        await notice(f"{agent.name} found nothing to say.")
        return ""


class Player(Mind):
    """A citizen whose choices and words are a person's."""

    async def choose(
        self, question: str, options: Sequence[str], lead: str, *, scene: str = "", lines: Sequence[Line] = ()
    ) -> str:
        if len(options) == 1:
            return options[0]
        return (await ask_person(Question(question, self.name, tuple(options)))).choice

    async def say(self, scene: str, lines: Sequence[Line], facts: str, lead: str) -> Line:
        heard = f"{lines[-1].speaker}: {lines[-1].text}" if lines and not facts else ""
        asked = f'You say: "{facts}" Anything to add?' if facts else "What do you say? (Nothing, to leave.)"
        typed = await self._type(
            "\n".join(filter(None, (scene * (len(lines) < 2), heard, asked))), MOST_TYPED
        )
        return Line(speaker=self.name, text=f"{facts} {typed}".strip(), cue=facts)

    async def phrase(self, question: str, lead: str, start: str = "") -> str:
        return (await self._type(f"{question} {lead}…", 200)).rstrip(".")

    async def thing(self, question: str, lead: str, start: str = "a") -> str:
        return (await self._type(question, 60)).rstrip(".")

    async def _type(self, question: str, limit: int) -> str:
        while len(typed := " ".join((await ask_person(Question(question, self.name))).text.split())) > limit:
            await notice(f"That is {len(typed):,} characters. Say it in {limit} or fewer.")
        return typed


def either(options: Sequence[str]) -> str:
    return listing(options, "or")
