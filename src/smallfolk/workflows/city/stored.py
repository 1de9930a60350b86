"""Finding a village again in a stored run."""

from typing import Any, Self

from pydantic import BaseModel

from smallfolk import UsageError, load_run
from smallfolk.workflows.city.chronicle import FORMAT, Chronicle, Night
from smallfolk.workflows.city.village import Citizen, Village

VILLAGE_WORKFLOWS = ("city", "continue_city", "fork_city")
ASIDES = ("answer", "notice")
"""Events that are shown again with their day, but are no part of the village."""


class Moment(BaseModel):
    """An event of one of a village's days, as its run showed it."""

    kind: str
    text: str
    agent: str
    data: dict[str, Any]


class StoredVillage(BaseModel):
    run_id: str
    chronicle: Chronicle
    player: str | None = None
    moments: list[Moment] = []
    """Those of all its days, the last of which may be unfinished."""
    origins: dict[str, int] = {}
    """The runs that it goes on from, oldest first, each with the last day that it shares."""

    @property
    def lineage(self) -> dict[str, int]:
        """The `origins` of a run that goes on from this one."""
        last = len(self.chronicle.days)
        return {run: min(day, last) for run, day in self.origins.items()} | {self.run_id: last}

    def until(self, day: int) -> Self:
        moments = [moment for moment in self.moments if moment.data["day"] <= day]
        return self.model_copy(update={"chronicle": self.chronicle.until(day), "moments": moments})

    def at(self, day: int, moment: int | None) -> tuple[Village, list[Moment]]:
        """The village so many events after a day had ended, or after all, and the events from that day on."""
        events = [one for one in self.moments if one.kind not in ASIDES]
        since = [one for one in events if one.data["day"] == day + 1][:moment]
        village = self.chronicle.states[day].model_copy(deep=True)
        for data in (one.data for one in since):
            for name, changes in data.get("changes", {}).items():
                village.citizens[name] = Citizen(**dict(village.citizens.get(name, {"name": name})) | changes)
                village.balances.setdefault(name, 0)
            for entry in data.get("transfers", ()):
                village.balances[entry["payer"]] -= entry["amount"]
                village.balances[entry["payee"]] += entry["amount"]
            village.balances |= data.get("balances", {})  # The first release stored no transfers.
            for loan in village.loans:
                if loan.borrower == data.get("repayment", {}).get("borrower"):
                    loan.owed = data["repayment"]["owed"]
        return village, [one for one in events if one.data["day"] == day] + since


def load_village(run: str) -> StoredVillage:
    """The whole days of a run, finished or not. `last` is the newest run of a village."""
    past = load_run(run, of=VILLAGE_WORKFLOWS if run.strip().lower() == "last" else ())
    if past.workflow == "interview":
        return load_village(past.arguments["run"])
    if not (village := village_in(past)):
        raise UsageError(f"Run {past.id} holds no village.")
    return village


def village_in(run: Any) -> StoredVillage | None:
    """It comes from stored events and not from replaying the run, so it outlives any change to a prompt."""
    village = None
    for event in run.events:
        if event.kind == "village" and "chronicle" in event.data:
            if event.data["chronicle"]["format"] > FORMAT:
                raise UsageError(f"A newer smallfolk wrote the village of run {run.id}. Upgrade.")
            village = StoredVillage(
                run_id=run.id,
                chronicle=event.data["chronicle"],
                player=event.data.get("player"),
                moments=event.data.get("earlier", []),
                origins=event.data.get("origins", {}),
            )
        elif village and ("day" in event.data or event.kind in ASIDES):
            data = {"day": len(village.chronicle.days) + 1, **event.data}
            village.moments.append(Moment(kind=event.kind, text=event.text, agent=event.agent, data=data))
            if event.kind == "night":
                village.chronicle.add(Night.model_validate(event.data))
    return village
