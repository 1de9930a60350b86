"""A village's whole history, which is a run's result."""

from collections import defaultdict
from typing import Any, Self

from pydantic import BaseModel, computed_field

from smallfolk.workflows.city import exports
from smallfolk.workflows.city.ledger import Entry
from smallfolk.workflows.city.records import Day, Rules
from smallfolk.workflows.city.village import Village
from smallfolk.workflows.city.world import World

FORMAT = 1


class Outcome(BaseModel):
    balance: int
    inventory: list[str]
    achieved: list[str]
    feelings: dict[str, int]


class Comparison(BaseModel):
    """A fork beside the run that it came from, both at the end of the day `until`."""

    run_id: str
    day: int
    until: int
    replaced_event: str
    original: dict[str, Outcome]
    fork: dict[str, Outcome]


class Night(BaseModel):
    """What a day adds to a chronicle."""

    record: Day
    ledger: list[Entry]
    state: Village


class Chronicle(BaseModel):
    format: int = FORMAT
    world: World
    rules: Rules
    days: list[Day] = []
    ledger: list[Entry] = []
    states: list[Village]
    """The village at its start, and after each day."""
    comparison: Comparison | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def citizens(self) -> list[str]:
        return list(self.states[-1].citizens)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def starting_balances(self) -> dict[str, int]:
        """A newcomer starts at 0: their savings arrive through the ledger."""
        return dict.fromkeys(self.balances, 0) | self.states[0].balances

    @computed_field  # type: ignore[prop-decorator]
    @property
    def balances(self) -> dict[str, int]:
        return self.states[-1].balances

    def outcomes(self, day: int) -> dict[str, Outcome]:
        """How each citizen stood when that day had ended."""
        village, achieved = self.states[day], defaultdict(list)
        for achievement in (done for record in self.days[:day] for done in record.achievements):
            achieved[achievement.citizen].append(achievement.aim)
        return {
            name: Outcome(
                balance=village.balances[name],
                inventory=citizen.inventory,
                achieved=achieved[name],
                feelings=citizen.feelings,
            )
            for name, citizen in village.citizens.items()
        }

    def add(self, night: Night) -> None:
        self.days.append(night.record)
        self.ledger += night.ledger
        self.states.append(night.state)

    def until(self, day: int) -> Self:
        """The chronicle as it was when that day had ended."""
        cast = [person for person in self.world.citizens if person.name in self.states[day].citizens]
        return self.model_copy(
            update={
                "world": self.world.model_copy(update={"citizens": cast}),
                "days": self.days[:day],
                "ledger": [entry for entry in self.ledger if entry.day <= day],
                "states": self.states[: day + 1],
                "comparison": None,
            }
        )

    def to_markdown(self) -> str:
        return exports.markdown(self)

    def to_ending(self) -> str:
        return exports.ending(self)

    def to_rows(self) -> list[dict[str, Any]]:
        return [entry.model_dump() for entry in self.ledger]

    def to_html(self) -> str:
        return exports.page(self)
