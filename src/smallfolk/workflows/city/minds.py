"""Where choices and words come from: a model, or the person who has joined the village."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from smallfolk import Agent, Message, Question, ReplyError, ask_person, notice
from smallfolk.models.grammar import one_of
from smallfolk.text import counted, words
from smallfolk.workflows.city.records import Line, Rules
from smallfolk.workflows.city.village import Citizen
from smallfolk.workflows.city.wording import mid_sentence
from smallfolk.workflows.city.world import Goal, Label, Person, World

MOST_TIES = 5
LINE_CHARACTERS, PHRASE_CHARACTERS, LABEL_CHARACTERS = 400, 200, 60


def briefing(world: World, person: Person, citizen: Citizen) -> str:
    """What a citizen knows, but for their secret. It ends with the memories, which grow all day."""
    ties = [f"{name} is {tie.note}." for name, tie in person.relationships.items() if tie.note]
    character = f": {person.personality.rstrip('.')}" if person.personality else ""
    lines = [
        world.premise,
        f"You are {person.name}, the {person.role} of {world.name}{character}.",
        " ".join(ties[:MOST_TIES]),
        " ".join(_wanting(wish.goal) for wish in citizen.goals),
        *(memory.text for memory in citizen.memories),
    ]
    return "\n".join(filter(None, lines))


def secret_of(person: Person) -> str:
    """For prompts whose replies no other citizen hears. What a talk's prompt lacks cannot slip out."""
    return f"Your secret, which you never tell: '{person.secret}'" if person.secret else ""


def _wanting(goal: Goal) -> str:
    return f"You want {goal.needs}, to {goal.aim}." if goal.needs else f"You want to {goal.aim}."


@dataclass(frozen=True)
class Mind:
    name: str
    brief: str
    rules: Rules
    temperature: float = 0.8

    async def choose(
        self,
        question: str,
        options: Sequence[str],
        guide: str,
        *,
        scene: str = "",
        lines: Sequence[Line] = (),
    ) -> str:
        """One of the options. `guide` is the start of a sentence that any of them can end."""
        if len(options) == 1:
            return options[0]
        *history, last = self._turns(scene, lines, question)
        return await self._agent.ask(last.content, returns=one_of(options), history=history, quiet=True)

    async def say(self, scene: str, lines: Sequence[Line] = (), direction: str = "") -> str:
        """The next line of a scene; empty if there is none. `direction` says what the line is to do."""
        *history, last = self._turns(scene, lines, direction)
        try:
            spoken = await self._agent.speak(
                last.content,
                history=history,
                opening=f'{self.name}: "',
                others=[line.speaker for line in lines if line.speaker != self.name],
                stop=['"\n', "\n"],
                # A cry is a sentence too, and so is the greeting that may start a scene.
                sentences=self.rules.sentences + (1 if lines else 2),
                quiet=True,
            )
        except ReplyError:
            return await self._silence()
        return _quotation(spoken)

    async def complete(self, question: str, start: str) -> str:
        """The words that finish a sentence, for use in other sentences; empty if there are none."""
        try:
            written = await self._agent.ask(
                question, opening=start, stop=[*".;!?\n"], max_tokens=50, quiet=True
            )
        except ReplyError:
            return await self._silence()
        ending = " ".join(written.removeprefix(start).strip(' :*"').split())
        return ending if words(ending) and len(ending) <= PHRASE_CHARACTERS else await self._silence()

    async def name_a_thing(self, question: str) -> str:
        """Empty if none was named."""
        return mid_sentence(await self.invent(f"{question} Name one thing, in a few words.", Label) or "")

    async def invent(self, question: str, returns: object) -> Any:
        """A value of that type; None if the model gives none."""
        try:
            return await self._agent.ask(question, returns=returns, quiet=True)
        except ReplyError:
            await self._silence()
            return None

    async def _silence(self) -> str:
        """One mute citizen must not end a week's run."""
        await notice(f"{self.name} found nothing to say.")
        return ""

    @property
    def _agent(self) -> Agent:
        # Every citizen's prompt starts with this, so the model reads it once.
        length = counted(self.rules.sentences, "short sentence")
        manner = (
            "You play one character in a comic play, where everybody knows everybody. Talk as they would, in "
            f"plain words, {length} at a time. Skip greetings and come to the point."
        )
        return Agent(
            self.name,
            f"{manner}\n{self.brief}",
            temperature=self.temperature,
            max_tokens=self.rules.max_tokens,
        )

    def _turns(self, scene: str, lines: Sequence[Line], ending: str) -> list[Message]:
        # Lines in quotes after a name keep a small model in its part; plain chat makes it an assistant.
        parts = [Message("user", scene)]
        for line in lines:
            own = line.speaker == self.name
            parts.append(Message("assistant" if own else "user", f'{line.speaker}: "{line.text}"'))
        parts.append(Message("user", ending))
        turns: list[Message] = []
        for part in (part for part in parts if part.content):
            if turns and turns[-1].role == part.role:
                turns[-1] = Message(part.role, f"{turns[-1].content}\n{part.content}")
            else:
                turns.append(part)
        return turns


def _quotation(spoken: str) -> str:
    """What stands in a line's own quotation marks, with any quotation inside it."""
    text = spoken.replace("“", '"').replace("”", '"').strip().removeprefix('"')
    if text.count('"') % 2:
        text = text.rpartition('"')[0]
    return text.strip() if words(text) else ""


class Player(Mind):
    """A citizen whose choices and words are a person's."""

    async def choose(
        self,
        question: str,
        options: Sequence[str],
        guide: str,
        *,
        scene: str = "",
        lines: Sequence[Line] = (),
    ) -> str:
        if len(options) == 1:
            return options[0]
        return (await ask_person(Question(question, self.name, tuple(options)))).choice

    async def say(self, scene: str, lines: Sequence[Line] = (), direction: str = "") -> str:
        shown = [scene] if len(lines) < 2 else []
        shown += [f"{line.speaker}: {line.text}" for line in lines[-1:]]
        shown.append(
            f"{direction} What do you say?" if direction else "What do you say? (Nothing, to leave.)"
        )
        return await self._type("\n".join(shown), LINE_CHARACTERS)

    async def complete(self, question: str, start: str) -> str:
        return (await self._type(f"{question} {start}…", PHRASE_CHARACTERS)).rstrip(".")

    async def name_a_thing(self, question: str) -> str:
        return mid_sentence(await self._type(question, LABEL_CHARACTERS))

    async def _type(self, question: str, limit: int) -> str:
        while True:
            answer = await ask_person(Question(question, self.name))
            if len(typed := " ".join(answer.text.split())) <= limit:
                return typed
            await notice(f"That is {len(typed):,} characters. Say it in {limit} or fewer.")
