"""A village between two days: all that the next day needs, as plain data."""

from typing import Self

from pydantic import BaseModel

from smallfolk.workflows.city.ledger import OUTSIDE, STORE
from smallfolk.workflows.city.wording import item_key
from smallfolk.workflows.city.world import MOST_FEELING, Goal, Person, World

# How long a memory lasts: each night takes one off.
TRIFLE, NOTABLE, WEIGHTY = 1, 3, 5


class Memory(BaseModel):
    day: int
    text: str
    weight: int


class News(BaseModel):
    day: int
    text: str
    about: list[str]
    route: list[str] = []
    """Whom it passed through, from the one who saw it to the one who now knows it."""


class Wish(BaseModel):
    goal: Goal
    since: int


class Citizen(BaseModel):
    name: str
    goals: list[Wish] = []
    inventory: list[str] = []
    treasured: list[str] = []
    """What met a goal, and is not for sale."""
    feelings: dict[str, int] = {}
    memories: list[Memory] = []
    news: list[News] = []

    @classmethod
    def of(cls, person: Person, world: World, day: int = 0) -> Self:
        return cls(
            name=person.name,
            goals=[Wish(goal=goal, since=day) for goal in person.goals],
            inventory=list(person.inventory),
            feelings={world.spelled(name): tie.feeling for name, tie in person.relationships.items()},
        )

    @property
    def needs(self) -> list[str]:
        return list(dict.fromkeys(wish.goal.needs for wish in self.goals if wish.goal.needs))

    @property
    def spare(self) -> list[str]:
        kept = set(map(item_key, (*self.treasured, *self.needs)))
        return [item for item in self.inventory if item_key(item) not in kept]

    def owns(self, item: str) -> bool:
        return item_key(item) in map(item_key, self.inventory)

    def wants(self, item: str) -> bool:
        return item_key(item) in map(item_key, self.needs)

    def knows(self, news: News) -> bool:
        return any(known.text == news.text for known in self.news)

    def learn(self, news: News) -> News:
        """Come to know some news. Returns it with this citizen at the end of its route."""
        self.news.append(news.model_copy(update={"route": [*news.route, self.name]}))
        return self.news[-1]

    def feel(self, other: str, change: int) -> None:
        self.feelings[other] = max(-MOST_FEELING, min(MOST_FEELING, self.feelings.get(other, 0) + change))


class Loan(BaseModel):
    lender: str
    borrower: str
    owed: int
    due: int


class Village(BaseModel):
    day: int = 0
    """The last day that has ended."""
    citizens: dict[str, Citizen]
    balances: dict[str, int]
    prices: dict[str, int] = {}
    """What the store has quoted, by the item's words. These never change."""
    loans: list[Loan] = []

    @classmethod
    def of(cls, world: World) -> Self:
        return cls(
            citizens={person.name: Citizen.of(person, world) for person in world.citizens},
            balances={person.name: person.money for person in world.citizens} | {STORE: 0, OUTSIDE: 0},
        )
