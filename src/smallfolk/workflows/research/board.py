"""The queue of tasks.

It needs no store of its own. Tasks are made only from the results of steps, in a fixed order, so a
resumed run rebuilds the same queue from the journal.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel

from smallfolk import Agent
from smallfolk.library.checking.wording import alike
from smallfolk.runs import emit

State = Literal["waiting", "working", "done", "dropped"]

# Each kind of task, the role that does it, and its priority. Finding comes before writing.
KINDS = {
    "open": ("scraper", 100),
    "recall": ("memory curator", 90),
    "search": ("scraper", 80),
    "skim": ("scraper", 80),
    "prioritise": ("task master", 75),
    "pursue": ("scraper", 65),
    "ask": ("question generator", 60),
    "plan": ("task master", 50),
    "summarise": ("summariser", 40),
    "write": ("content creator", 35),
    "check": ("fact checker", 30),
    "remember": ("memory curator", 20),
    "format": ("output formatter", 10),
}


class Task(BaseModel):
    id: int
    kind: str
    role: str
    text: str
    priority: int
    subject: str = ""
    """What it is to be done to, where the text does not say: a document, a style, a draft's number."""
    state: State = "waiting"
    agent: str = ""
    outcome: str = ""


class Board:
    def __init__(self, team: Mapping[str, Sequence[Agent]]) -> None:
        self.tasks: list[Task] = []
        self._team = team
        self._turns: Counter[str] = Counter()

    async def add(self, kind: str, text: str, subject: str = "", *, agent: str = "") -> Task:
        """Queue a task. A question that was asked before, in these or like words, is dropped at once."""
        role, priority = KINDS[kind]
        asked = [task for task in self.tasks if task.kind in ("search", "pursue")] if kind == "pursue" else []
        number = len(self.tasks) + 1
        task = Task(
            id=number, kind=kind, role=role, text=text, priority=priority, subject=subject, agent=agent
        )
        self.tasks.append(task)
        if twin := next((earlier for earlier in asked if alike(text, earlier.text)), None):
            await self.move(task, "dropped", f"repeats task {twin.id}")
        else:
            await self.move(task, "waiting")
        return task

    def waiting(self, kind: str | None = None) -> list[Task]:
        """Most urgent first."""
        tasks = [task for task in self.tasks if task.state == "waiting" and kind in (None, task.kind)]
        return sorted(tasks, key=lambda task: (-task.priority, task.id))

    async def take(self) -> list[tuple[Agent, Task]]:
        """The most urgent task and others of its kind, one for each agent of their role."""
        if not (waiting := self.waiting()):
            return []
        role, jobs = waiting[0].role, []
        agents = {agent.name: agent for agent in self._team[role]}
        for task in self.waiting(waiting[0].kind)[: len(agents)]:
            task.agent = task.agent or list(agents)[self._turns[role] % len(agents)]
            self._turns[role] += 1
            await self.move(task, "working")
            jobs.append((agents[task.agent], task))
        return jobs

    async def move(self, task: Task, state: State, outcome: str = "") -> None:
        task.state, task.outcome = state, outcome
        facts = task.model_dump(include={"id", "role", "state", "priority", "outcome"})
        await emit("task", task.text, agent=task.agent, quiet=state != "working", **facts)
