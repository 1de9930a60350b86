"""Where choices and words come from: a model, or the person who has joined the village."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from smallfolk import Agent, Message, ReplyError, ask_person, notice
from smallfolk.models.grammar import one_of
from smallfolk.text import words
from smallfolk.workflows.city.records import Line, Rules
from smallfolk.workflows.city.wording import listing, mid_sentence

NAME_LENGTH, PHRASE_LENGTH = 60, 200
WORDS_A_SENTENCE = 12
# Every citizen's prompt starts with this, so the model reads it once.
_MANNER = (
    "You play one person in a village comedy. Reply with only the words that you say aloud, in plain speech."
)


@dataclass(frozen=True)
class Mind:
    name: str
    brief: str
    rules: Rules

    async def choose(
        self, question: str, options: Collection[str], scene: str = "", lines: Sequence[Line] = ()
    ) -> str:
        # Models favour the first option.
        order = random.Random(repr((self, question, scene))).sample([*options], len(options))
        if len(order) == 1:
            return order[0]
        *history, last = self._turns(scene, lines, f"{question} Pick {listing(order, 'or')}.")
        return await self._agent.ask(last.content, returns=one_of(order), history=history, quiet=True)

    async def say(self, direction: str, scene: str = "", lines: Sequence[Line] = ()) -> str:
        """The next line of a scene; empty if there is none."""
        *history, last = self._turns(scene, lines, f"{direction} {self._cue(lines)}".strip())
        spoken = self._agent.speak(
            last.content,
            history=history,
            others=[line.speaker for line in lines],
            stop=["\n"],
            # A cry is a sentence too, and so is the greeting that may start a scene.
            sentences=self.rules.sentences + (1 if lines else 2),
            quiet=True,
        )
        return _unquoted(await self._or_silence(spoken) or "")

    async def complete(self, question: str, start: str, longest: int = PHRASE_LENGTH) -> str:
        """The words that finish a sentence, for use in other sentences; empty if there are none."""
        written = self._agent.ask(question, opening=start, stop=[*".,;!?\n"], max_tokens=50, quiet=True)
        ending = (await self._or_silence(written) or "").removeprefix(start).strip(' :*"')
        return " ".join(ending.split()) if words(ending) and len(ending) <= longest else ""

    async def invent(self, question: str, returns: object) -> Any:
        """A value of that type; None if the model gives none."""
        return await self._or_silence(self._agent.ask(question, returns=returns, quiet=True))

    async def _or_silence(self, reply: Any) -> Any:
        """One mute citizen must not end a week's run."""
        try:
            return await reply
        except ReplyError:
            await notice(f"{self.name} found nothing to say.")
            return None

    @property
    def _agent(self) -> Agent:
        return Agent(self.name, f"{_MANNER}\n{self.brief}", temperature=0.5, max_tokens=self.rules.max_tokens)

    def _cue(self, heard: Sequence[Line]) -> str:
        """It comes before every line: at the top of a prompt, a small model pays it no heed."""
        limit = f"Under {WORDS_A_SENTENCE * self.rules.sentences} words, inventing nothing."
        return f"What do you say back to {heard[-1].speaker}? {limit}" if heard else limit

    def _turns(self, scene: str, lines: Sequence[Line], ending: str) -> list[Message]:
        turns, told = [], [scene]
        for number, line in enumerate(lines):
            if line.speaker == self.name:
                asked = " ".join([*told, self._cue(lines[:number])]).strip()
                turns += [Message("user", asked), Message("assistant", line.text)]
                told = []
            else:
                told.append(f"{line.speaker} tells you “{line.text[: self.rules.heard]}”")
        return [*turns, Message("user", " ".join([*told, ending]).strip())]


def _unquoted(spoken: str) -> str:
    """A line without the quotation marks that a model may put round all of it."""
    return spoken[1:-1] if spoken.startswith(('"', "“")) and spoken.endswith(('"', "”")) else spoken


@dataclass
class Player:
    """The person who plays a citizen. Once they have left, the model takes over for the rest of the run."""

    name: str
    rules: Rules
    has_left: bool = False

    async def choose(
        self, question: str, options: Collection[str], scene: str = "", lines: Sequence[Line] = ()
    ) -> str:
        if len(options) == 1:
            return next(iter(options))
        shown = "\n".join(filter(None, (_latest(scene, lines), question)))
        return (await ask_person(shown, agent=self.name, choices=[*options])).choice

    async def say(self, direction: str, scene: str = "", lines: Sequence[Line] = ()) -> str:
        asked = (_latest(scene, lines), direction, "What do you say? (Nothing, to walk away.)")
        return await self._type("\n".join(filter(None, asked)), self.rules.heard)

    async def complete(self, question: str, start: str, longest: int = PHRASE_LENGTH) -> str:
        return mid_sentence((await self._type(f"{question} {start}…", longest))[:longest])

    async def _type(self, question: str, heard: int) -> str:
        answer = await ask_person(question, agent=self.name)
        if answer.closed:
            self.has_left = True
            await notice(f"You have left. The model plays {self.name} for the rest of this run.")
            return ""
        if len(typed := " ".join(answer.text.split())) > heard:
            await notice(f"That is {len(typed):,} characters. The village takes in the first {heard:,}.")
        return typed


def _latest(scene: str, lines: Sequence[Line]) -> str:
    return f"{lines[-1].speaker}: {lines[-1].text}" if lines else scene
