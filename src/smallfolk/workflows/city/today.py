"""A day in progress, and the rules that several of its parts share."""

import random
from dataclasses import dataclass, field
from functools import cached_property

from smallfolk.runs import emit
from smallfolk.workflows.city.ledger import Ledger
from smallfolk.workflows.city.minds import Mind, Player, briefing
from smallfolk.workflows.city.records import Achievement, Day, Rules
from smallfolk.workflows.city.village import NOTABLE, WEIGHTY, Memory, News, Village
from smallfolk.workflows.city.wording import item_key
from smallfolk.workflows.city.world import Person, World

FRIENDSHIP = 2
"""The feeling that someone must have for a citizen whose goal is to win them over."""


@dataclass
class Today:
    world: World
    village: Village
    rules: Rules
    player: str | None = None
    price_change: int = 0
    wage_change: int = 0
    closed: str | None = None
    raised: set[str] = field(default_factory=set)
    """The topics that have come up today, so that fresh ones go first."""
    proposers: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.number = self.village.day + 1
        self.record = Day(day=self.number)
        self.ledger = Ledger(self.number, self.village.balances)
        self.citizens, self.balances = self.village.citizens, self.village.balances

    @cached_property
    def people(self) -> dict[str, Person]:
        return {person.name: person for person in self.world.citizens}

    @cached_property
    def list_prices(self) -> dict[str, int]:
        return {item_key(item): price for item, price in self.world.goods.items()}

    def chance(self, *purpose: object) -> random.Random:
        """Chance that depends on the seed, the day and the purpose alone, so a fork draws the same lots."""
        return random.Random(repr((self.rules.seed, self.number, *purpose)))

    def mind(self, name: str) -> Mind:
        brief = briefing(self.world, self.people[name], self.citizens[name])
        if name == self.player:
            return Player(name, brief, self.rules)
        return Mind(name, brief, self.rules, self.people[name].secret)

    def price(self, item: str) -> int | None:
        """What the store would ask today; None if the keeper has yet to make up a price."""
        key = item_key(item)
        if key in self.village.prices or key not in self.list_prices:
            return self.village.prices.get(key)
        return self.marked_up(self.list_prices[key])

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

    def check_goals(self, name: str) -> None:
        """Close the goals that this citizen has now met."""
        citizen = self.citizens[name]
        for wish in list(citizen.goals):
            goal = wish.goal
            friend = self.citizens.get(self.world.spelled(goal.friend)) if goal.friend else None
            if goal.needs and citizen.owns(goal.needs):
                citizen.treasured.append(goal.needs)
            elif not friend or friend.feelings.get(name, 0) < FRIENDSHIP:
                continue
            citizen.goals.remove(wish)
            self.remember(name, f"At last you can {goal.aim}.", WEIGHTY)
            self.record.achievements.append(
                Achievement(
                    citizen=name, aim=goal.aim, item=goal.needs, friend=friend.name if friend else None
                )
            )

    async def show(self, kind: str, text: str, among: list[str] | None = None, **data: object) -> None:
        """Store an event. One that happens only `among` others is kept from a player's screen."""
        private = bool(self.player and among is not None and self.player not in among)
        agent = str(data.pop("agent", ""))
        await emit(kind, text, agent=agent, day=self.number, **data, **({"private": True} if private else {}))
