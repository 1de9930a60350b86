"""A day in progress, and the rules that several of its parts share."""

import random
from copy import copy
from typing import Any

from smallfolk import emit
from smallfolk.workflows.city.knowledge import GROUNDED, persona
from smallfolk.workflows.city.ledger import Ledger
from smallfolk.workflows.city.minds import Mind, Player
from smallfolk.workflows.city.records import Achievement, Day, Rules
from smallfolk.workflows.city.village import NOTABLE, WEIGHTY, Memory, News, Village, Wish
from smallfolk.workflows.city.wording import item_key
from smallfolk.workflows.city.world import World

FRIENDSHIP = 2
"""The feeling that someone must have for a citizen whose goal is to win them over."""
_SHOWN = ("goals", "inventory", "feelings", "memories")


class Today:
    def __init__(self, world: World, village: Village, rules: Rules, player: Player | None) -> None:
        self.world, self.village, self.rules = world, village, rules
        self.citizens, self.balances = village.citizens, village.balances
        self.people = {person.name: person for person in world.citizens}
        self.player = player.name if player else None
        self.number = village.day + 1
        self.record = Day(day=self.number)
        self.ledger = Ledger(self.number, village.balances)
        self.price_change = self.wage_change = 0
        self.closed: str | None = None
        self._person = player
        self._list_prices = {item_key(item): price for item, price in world.goods.items()}
        self._entries_shown, self._citizens_shown = 0, self._snapshot()

    def chance(self, *purpose: object) -> random.Random:
        """Chance that depends on the seed, the day and the purpose alone, so a fork draws the same lots."""
        return random.Random(repr((self.rules.seed, self.number, *purpose)))

    def brief(self, name: str, *, memories: bool = True) -> str:
        """What a citizen knows. It ends with the memories, which grow all day, so the model reads it once."""
        citizen = self.citizens[name]
        known = [memory.text for memory in citizen.memories] if memories else []
        return "\n".join([persona(self.world, self.people[name], citizen), *known])

    def mind(self, name: str, *, memories: bool = True) -> Mind | Player:
        if self._person and self.is_played(name):
            return self._person
        return Mind(name, f"{GROUNDED}\n{self.brief(name, memories=memories)}", self.rules)

    def is_played(self, name: str) -> bool:
        return self._person is not None and self._person.name == name and not self._person.has_left

    def price(self, item: str) -> int | None:
        """What the store would ask today; None if the keeper has yet to make up a price."""
        key = item_key(item)
        if key in self.village.prices or key not in self._list_prices:
            return self.village.prices.get(key)
        return self.marked_up(self._list_prices[key])

    def marked_up(self, price: int) -> int:
        return max(1, price * (100 + self.price_change) // 100)

    def wage(self, name: str) -> int:
        return self.people[name].income * (100 + self.wage_change) // 100

    def remember(self, name: str, text: str, weight: int) -> None:
        self.citizens[name].memories.append(Memory(day=self.number, text=text, weight=weight))

    def witness(self, text: str, about: list[str], around: list[str]) -> News | None:
        """Have one of those around see something, which is theirs to pass on."""
        if not (others := [name for name in around if name not in about]):
            return None
        name = self.chance("witness", text).choice(others)
        self.remember(name, f"You saw that {text}", NOTABLE)
        return self.citizens[name].learn(News(day=self.number, text=text, about=about))

    def check_needs(self, name: str) -> None:
        """Close the goals for which this citizen now owns what is needed."""
        citizen = self.citizens[name]
        for wish in list(citizen.goals):
            if wish.goal.needs and citizen.owns(wish.goal.needs):
                citizen.treasured.append(wish.goal.needs)
                self._achieve(name, wish)

    def change_feeling(self, name: str, other: str, change: int) -> None:
        """Change what one citizen feels for another. Only so is anyone won over."""
        self.citizens[name].feel(other, change)
        if change <= 0 or self.citizens[name].feelings[other] < FRIENDSHIP:
            return
        for wish in list(self.citizens[other].goals):
            if wish.goal.friend and self.world.spelled(wish.goal.friend) == name:
                self._achieve(other, wish, friend=name)

    def _achieve(self, name: str, wish: Wish, friend: str | None = None) -> None:
        self.citizens[name].goals.remove(wish)
        self.remember(name, f"At last you can {wish.goal.aim}.", WEIGHTY)
        done = Achievement(citizen=name, aim=wish.goal.aim, item=wish.goal.needs, friend=friend)
        self.record.achievements.append(done)

    async def show(
        self, kind: str, text: str, among: list[str] | None = None, *, agent: str = "", **data: object
    ) -> None:
        """Store an event, with the money that has moved and what has changed in each citizen since the last.

        One that happens only `among` others is kept from a player's screen.
        """
        if self.player and among is not None and self.player not in among:
            data["private"] = True
        if transfers := self.ledger.entries[self._entries_shown :]:
            data["transfers"] = transfers
            self._entries_shown += len(transfers)
        if changes := self._changes():
            data["changes"] = changes
        await emit(kind, text, agent=agent, day=self.number, **data)

    def _changes(self) -> dict[str, dict[str, Any]]:
        before, self._citizens_shown = self._citizens_shown, self._snapshot()
        changes: dict[str, dict[str, Any]] = {}
        for (name, part), value in self._citizens_shown.items():
            if value != before.get((name, part)):
                changes.setdefault(name, {})[part] = value
        return changes

    def _snapshot(self) -> dict[tuple[str, str], Any]:
        citizens = self.citizens.items()
        return {(name, part): copy(getattr(citizen, part)) for name, citizen in citizens for part in _SHOWN}
