"""Two citizens talk, until a goodbye, a repetition, a deal or the turn limit."""

import random
from dataclasses import dataclass

from smallfolk.runs import gather
from smallfolk.workflows.city import deals
from smallfolk.workflows.city.minds import SecretSlipped, either
from smallfolk.workflows.city.records import Conversation, Deal, Ending, Hour, Line
from smallfolk.workflows.city.today import Today
from smallfolk.workflows.city.topics import Topic, lead, topics
from smallfolk.workflows.city.wording import is_farewell, repeats

VERDICTS = {"pleasant": 1, "dull": 0, "annoying": -1}
_ATTITUDES = ("loathe", "dislike", "", "like", "love")
CHAT = "chat"


async def talk(today: Today, hour: Hour, pair: tuple[str, str]) -> Conversation:
    chance = today.chance("talk", hour.time, pair)
    topic = await _pick_topic(today, *pair, chance)
    record = Conversation(
        time=hour.time, place=hour.place, citizens=[*pair], topic=topic.name, news=topic.news
    )
    talking = _Talk(today, record, chance)
    for turn in range(today.rules.turns):
        name, other = pair[turn % 2], pair[1 - turn % 2]
        if turn >= min(2, today.rules.turns - 1) and (deal := await talking.propose(name, other)):
            await talking.bargain(deal, other)
            break
        start = lead(today, topic, turn, name, other, chance) if turn else topic.lead
        if not await talking.say(name, "" if turn else topic.facts, start):
            break
    orders = [chance.sample(list(VERDICTS), len(VERDICTS)) for _ in pair]
    verdicts = await gather(*map(talking.judge, pair, orders))
    record.verdicts = dict(zip(pair, verdicts, strict=True))
    return record


async def _pick_topic(today: Today, name: str, other: str, chance: random.Random) -> Topic:
    found = topics(today, name, other, chance)
    if name != today.player:
        return found[0]
    # A player says what they like, and tells their news only if they wish to.
    if gossip := next((topic for topic in found if topic.news), None):
        question = f'You could tell {other}: "{gossip.facts}" Do you?'
        if await today.mind(name).choose(question, ["yes", "no"], "") == "yes":
            return gossip
    return Topic("small talk", "", "")


@dataclass
class _Talk:
    today: Today
    record: Conversation
    chance: random.Random

    async def say(self, name: str, facts: str, start: str) -> bool:
        """Add a line. Returns whether the talk goes on."""
        record = self.record
        ending: Ending | None = None
        only_facts = Line(speaker=name, text=facts, cue=facts)
        try:
            line = await self.today.mind(name).say(self._scene(name), record.lines, facts, start)
        except SecretSlipped:
            line, ending = only_facts, "secret"
        if repeats(line.text.removeprefix(line.cue), (earlier.text for earlier in record.lines)):
            line, ending = (line if name == self.today.player else only_facts), "repetition"
        if is_farewell(line.text.removeprefix(facts)):
            ending = "goodbye"
        if line.text:
            record.lines.append(line)
            await self.today.show(
                "message",
                line.text,
                record.citizens,
                agent=name,
                recipients=[self._other(name)],
                time=record.time,
                place=record.place,
            )
        if ending := ending or (None if line.text else "silence"):
            record.ended = ending
        return not ending

    async def propose(self, name: str, other: str) -> Deal | None:
        offers = deals.offers(self.today, name, other, self.chance)
        if not offers:
            return None
        options = self.chance.sample([*offers, CHAT], len(offers) + 1)
        spelled = [deals.as_option(offers[option]) if option in offers else CHAT for option in options]
        return offers.get(await self._choose(name, f"Do you {either(spelled)}?", options, "I"))

    async def bargain(self, deal: Deal, other: str) -> None:
        await self.say(deal.proposer, *deals.proposal(deal, self.chance))
        options = self.chance.sample(["yes", "no"], 2)
        question = f"{deals.stakes(self.today, deal, other)} Do you say {either(options)}?"
        if other == self.today.player:  # They may answer later, and see the question alone.
            question = f"{deal.proposer}: {self.record.lines[-1].text}\n{question}"
        deal.agreed = await self._choose(other, question, options, "I say") == "yes"
        await self.say(other, *deals.answer(deal, self.chance))
        self.record.deal, self.record.ended = deal, "deal"

    async def judge(self, name: str, options: list[str]) -> str:
        question = f"Was {self._other(name)} {either(options)}?"
        return await self._choose(name, question, options, f"{self._other(name)} was")

    async def _choose(self, name: str, question: str, options: list[str], start: str) -> str:
        mind = self.today.mind(name)
        return await mind.choose(question, options, start, scene=self._scene(name), lines=self.record.lines)

    def _other(self, name: str) -> str:
        return next(other for other in self.record.citizens if other != name)

    def _scene(self, name: str) -> str:
        other = self._other(name)
        attitude = _ATTITUDES[round(self.today.citizens[name].feelings.get(other, 0) / 2.5) + 2]
        whom = f", whom you {attitude}" if attitude else ""
        return f"At {self.record.place} you meet {other} the {self.today.people[other].role}{whom}."
