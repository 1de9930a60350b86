"""A village's whole history, which is a run's result, and finding it again in a stored run."""

from typing import Self

from pydantic import BaseModel

from smallfolk.errors import StoreError, UsageError
from smallfolk.runs.journal import Journal
from smallfolk.workflows.city import exports, page
from smallfolk.workflows.city.history import FORMAT, History
from smallfolk.workflows.city.ledger import Entry
from smallfolk.workflows.city.records import Day
from smallfolk.workflows.city.village import Village


class Night(BaseModel):
    """What a day adds to a chronicle."""

    record: Day
    ledger: list[Entry]
    state: Village


class Chronicle(History):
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
        return exports.chronicle(self)

    def to_ending(self) -> str:
        return exports.ending(self)

    def to_csv(self) -> str:
        return exports.ledger(self)

    def to_html(self) -> str:
        return page.page(self)


class StoredVillage(BaseModel):
    run_id: str
    chronicle: Chronicle


def load_village(run: str) -> StoredVillage:
    """The whole days of a run, finished or not. `last` is the newest run that holds a village.

    They come from stored events and not from replaying the run, so they outlive any change to a prompt.
    """
    with Journal() as journal:
        newest = run.strip().lower() == "last"
        for stored in journal.runs() if newest else [journal.find(run)]:
            chronicle = None
            for event in journal.events(stored.id):
                if event.kind == "village" and "chronicle" in event.data:
                    if event.data["chronicle"]["format"] > FORMAT:
                        raise StoreError(f"A newer smallfolk wrote the village of run {stored.id}. Upgrade.")
                    chronicle = Chronicle.model_validate(event.data["chronicle"])
                elif event.kind == "night" and chronicle:
                    chronicle.add(Night.model_validate(event.data))
            if chronicle:
                return StoredVillage(run_id=stored.id, chronicle=chronicle)
    problem = "No run holds a village yet" if newest else f"Run {run} holds no village"
    raise UsageError(f"{problem}. Start one with `smallfolk city`.")
