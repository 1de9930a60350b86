"""What a village starts from: its cast, places, goods and events."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import time
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from smallfolk.workflows.city.ledger import OUTSIDE, STORE
from smallfolk.workflows.city.wording import item_key

NOBODY, SOMEONE, EVERYONE = "nobody", "someone", "everyone"
KEEPER = "Old Tomás"
MOST_CITIZENS, MOST_SLOTS, MOST_FEELING = 100, 10, 5
RESERVED = (STORE, OUTSIDE, NOBODY, SOMEONE, EVERYONE, KEEPER.casefold())


def _one_line(value: object) -> object:
    return " ".join(value.split()) if isinstance(value, str) else value


def _number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it should be a whole number")
    if isinstance(value, str) and re.fullmatch(r"\s*-?\$?-?(\d{1,3}(,\d{3})+|\d+)(\.00)?\s*", value):
        return re.sub(r"[\s$,]", "", value)
    if isinstance(value, str) and "." in value:  # "1.000" is a thousand in much of the world.
        raise ValueError("it should be whole dollars, such as 1200")
    return value


def _clock(value: object) -> str:
    written = f"{value:%H:%M}" if isinstance(value, time) else str(value)
    found = re.fullmatch(r"\s*(\d{1,2})(?:[:.]([0-5]\d))?(?::00)?\s*(?:([ap])\.?m\.?)?\s*", written.lower())
    if not found:
        raise ValueError('it should be a time of day, such as "14:30"')
    hour = int(found[1]) % 12 + 12 * (found[3] == "p") if found[3] else int(found[1])
    if not (7, 0) <= (hour, int(found[2] or 0)) <= (23, 30):
        raise ValueError("it should be from 7:00 to 23:30")
    return f"{hour}:{found[2] or '00'}"


def _free_name(name: str) -> str:
    if name.casefold() in RESERVED:
        raise ValueError("the village has another use for that name, so choose another")
    return name


def _once(names: Iterable[str], what: str) -> None:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f'the name "{twice[0]}" is given to two {what}; give each its own')


Label = Annotated[str, Field(min_length=1, max_length=60), BeforeValidator(_one_line)]
Name = Annotated[Label, AfterValidator(_free_name)]
Note = Annotated[str, Field(max_length=500), BeforeValidator(_one_line)]
Sentence = Annotated[str, Field(min_length=1, max_length=300), BeforeValidator(_one_line)]
Dollars = Annotated[int, Field(ge=0, le=10**9), BeforeValidator(_number)]
Price = Annotated[int, Field(ge=1, le=10**9), BeforeValidator(_number)]
Percent = Annotated[int, Field(ge=-100, le=1000)]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _any_letter_case(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        _once((str(key).strip().lower() for key in given), "fields")
        return {str(key).strip().lower(): value for key, value in given.items()}


class Goal(Part):
    aim: Annotated[Sentence, AfterValidator(lambda aim: re.sub(r"(?i)^to |\.$", "", aim))]
    """It follows "to", as in "win the pie contest"."""
    needs: Label | None = None
    friend: Label | None = None

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if self.needs and self.friend:
            raise ValueError("a goal either `needs` something or wants a `friend`, so make it two goals")
        return self


class Relationship(Part):
    feeling: Annotated[int, Field(ge=-MOST_FEELING, le=MOST_FEELING)] = 0
    note: Note = ""


class Person(Part):
    name: Name
    role: Label
    personality: Note = ""
    secret: Note = ""
    rumours: list[Sentence] = []
    money: Dollars = 100
    income: Dollars = 0
    place: Label = "home"
    inventory: Annotated[list[Label], Field(max_length=50)] = []
    goals: Annotated[list[Goal], Field(max_length=5)] = []
    relationships: dict[Label, Relationship] = {}


class Slot(Part):
    time: Annotated[str, BeforeValidator(_clock)]
    place: Label

    @property
    def minutes(self) -> int:
        hour, minute = self.time.split(":")
        return 60 * int(hour) + int(minute)


class Happening(Part):
    text: Sentence
    who: Label = SOMEONE
    money: Annotated[int, Field(ge=-(10**9), le=10**9), BeforeValidator(_number)] = 0
    gives: Label | None = None
    goal: Goal | None = None
    prices: Percent = 0
    wages: Percent = 0
    closes: Label | None = None


class World(Part):
    name: Label
    premise: Note = ""
    rumours: list[Sentence]
    schedule: Annotated[
        list[Slot],
        Field(min_length=1, max_length=MOST_SLOTS),
        AfterValidator(lambda slots: sorted(slots, key=lambda slot: slot.minutes)),
    ]
    goods: dict[Label, Price]
    citizens: Annotated[list[Person], Field(min_length=2, max_length=MOST_CITIZENS)]
    events: Annotated[list[Happening], Field(min_length=1)]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _once((person.name.title() for person in self.citizens), "citizens")
        _once(map(item_key, self.goods), "goods")
        if len({slot.time for slot in self.schedule}) < len(self.schedule):
            raise ValueError("two slots of the schedule have the same time; give each its own")
        for person in self.citizens:
            for other in (*person.relationships, *(goal.friend for goal in person.goals if goal.friend)):
                if self.find(other) in (None, person):
                    raise ValueError(
                        f'a relationship or goal of {person.name} names "{other}", who is not another '
                        "citizen; rename or remove it"
                    )
        for event in self.events:
            friend = event.goal.friend if event.goal else None
            for name in (friend, None if event.who.lower() in (SOMEONE, EVERYONE) else event.who):
                if name and not self.find(name):
                    raise ValueError(f'the event "{event.text}" names "{name}", who is not a citizen')
        return self

    def find(self, name: str) -> Person | None:
        """A citizen by their name, in any letter case."""
        wanted = name.strip().casefold()
        return next((person for person in self.citizens if person.name.casefold() == wanted), None)

    def spelled(self, name: str) -> str:
        """A citizen's name as they spell it."""
        return person.name if (person := self.find(name)) else name

    def slots(self, hours: int) -> list[Slot]:
        """So many slots of the schedule, evenly spread from its first to its last."""
        last = len(self.schedule) - 1
        return [self.schedule[round(n * last / max(1, hours - 1))] for n in range(hours)]
