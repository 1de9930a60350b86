"""Two citizens talk, until a deal is answered, or until a goodbye, a repetition or the turn limit."""

from collections.abc import Collection

from smallfolk import gather
from smallfolk.text import words
from smallfolk.workflows.city import deals
from smallfolk.workflows.city.records import Conversation, Deal, Ending, Hour, Line
from smallfolk.workflows.city.today import Today
from smallfolk.workflows.city.topics import Topic, topics
from smallfolk.workflows.city.wording import dollars

VERDICTS = {"pleasant": 1, "dull": 0, "annoying": -1}
STRETCH = 4
"""After every so many lines, the citizen who began may leave."""
_ATTITUDES = ("loathe", "dislike", "", "like", "love")


class Talk:
    def __init__(self, today: Today, hour: Hour, pair: tuple[str, str]) -> None:
        self.today, self.topic = today, Topic("")
        self.record = Conversation(time=hour.time, place=hour.place, citizens=[*pair], topic="")
        self.opener, self.partner = pair
        self.other = {self.opener: self.partner, self.partner: self.opener}

    async def hold(self) -> Conversation:
        record, offered = self.record, topics(self.today, self.opener, self.partner)
        self.topic = topic = offered[await self._choose(self.opener, "What do you do?", offered)]
        record.topic = topic.name
        if ending := await self._say(self.opener):
            record.ended = ending  # What was never said passes on no news and offers no deal.
        elif topic.deal:
            record.ended, record.deal = "deal", await self._answer(topic.deal)
        else:
            record.ended, record.news = await self._take_turns(), topic.news
            verdicts = await gather(*map(self._judge, record.citizens))
            record.verdicts = dict(zip(record.citizens, verdicts, strict=True))
        return record

    async def _take_turns(self) -> Ending:
        for turn in range(1, self.today.rules.turns):
            name = self.record.citizens[turn % 2]
            may_leave = turn % STRETCH == 0 and not self.today.is_played(name)
            if may_leave and await self._choose(name, "What now?", ("stay", "leave")) == "leave":
                return "goodbye"
            if ending := await self._say(name):
                return ending
        return "turn limit"

    async def _answer(self, deal: Deal) -> Deal:
        """The terms that code states count, whatever the proposer said."""
        name, money = self.partner, dollars(self.today.balances[self.partner])
        terms = f"{self.opener} wants to {deals.terms(deal, 'you')}."
        answer = await self._choose(name, f"{terms} You have {money}.", ("accept", "refuse"))
        if not self.today.is_played(name):
            await self._say(name, f"{terms} Say that you {answer}.")
        return deal.model_copy(update={"agreed": answer == "accept"})

    async def _judge(self, name: str) -> str:
        return await self._choose(name, f"How was {self.other[name]}?", VERDICTS)

    async def _say(self, name: str, direction: str = "") -> Ending | None:
        """Add a line, or return why there is none."""
        today, record = self.today, self.record
        if not (text := await today.mind(name).say(direction, self._scene(name), record.lines)):
            return "silence"
        if not today.is_played(name) and any(words(text) == words(line.text) for line in record.lines):
            return "repetition"
        record.lines.append(Line(speaker=name, text=text))
        where = {"time": record.time, "place": record.place}
        await today.show("message", text, record.citizens, agent=name, recipients=[self.other[name]], **where)
        return None

    async def _choose(self, name: str, question: str, options: Collection[str]) -> str:
        return await self.today.mind(name).choose(question, options, self._scene(name), self.record.lines)

    def _scene(self, name: str) -> str:
        other = self.other[name]
        attitude = _ATTITUDES[round(self.today.citizens[name].feelings.get(other, 0) / 2.5) + 2]
        whom = f", whom you {attitude}" if attitude else ""
        scene = f"At {self.record.place} you meet {other} the {self.today.people[other].role}{whom}."
        return f"{scene} {self.topic.direction}".strip() if name == self.opener else scene
