"""The coordinator: what it is told, and how it is asked for its next action."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from pathlib import Path
from textwrap import shorten
from typing import Literal

from smallfolk import Message, Tool, load_agent, notice, step
from smallfolk.library import similarities
from smallfolk.text import keywords
from smallfolk.tools.sandbox import has_interpreter
from smallfolk.workflows.forge.actions import Action
from smallfolk.workflows.forge.functions import SHORT_TEXT, Member, description, parameters
from smallfolk.workflows.forge.grammar import laid_out, literal, plan_grammar

Style = Literal["outline", "subset", "free"]
COORDINATOR = load_agent(Path(__file__).with_name("coordinator.md"))
MOST_LISTED = 20
"""Of more agents and tools, the coordinator is told of those that suit the task most."""
MOST_READ = 2000
"""The characters of a task, or of an action's output, that the coordinator reads."""

_LOOKING = "To see results before you go on, print them; variables keep their values."
_ANY_PYTHON = "Plain Python works, but there are no files, no network and no packages."
_ONLY_CALLS = "Write only calls and assignments, as in the examples."
_DOCS = "`docs` holds the text of the user's documents. Pass it to each call that needs it."
# Agents, and what they are asked in the examples.
_JOBS = {
    "explainer": "Why is the sea salty?",
    "planner": "Plan a picnic",
    "translator": "put it in Italian",
    "email_writer": "Draft a letter to the bank",
    "analyst": "Compare tea with coffee",
    "poet": "write a short verse about Mondays",
    "summarizer": "Summarize the report",
    "brainstormer": "think of titles for the summary",
}


async def default_style() -> Style:
    return "subset" if (await COORDINATOR.capabilities()).steerable else "free"


@dataclass
class Coordinator:
    task: str
    members: Mapping[str, Member]
    """The agents and tools that it is told of."""
    style: Style
    has_docs: bool
    actions: list[Action] = field(default_factory=list)
    _history: list[Message] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._agent = replace(COORDINATOR, instructions=self._instructions())
        self._examples = [(_stated(task), self._as_reply(code)) for task, code in self._worked_examples()]
        self._prompt = _stated(self.task)

    async def write(self, variables: Sequence[str], *, last: bool) -> str:
        """Its next reply."""
        if last and self.actions:
            self._prompt += "\nThis is your last step: give the final_answer."
        if len(self.task) > MOST_READ and not self.actions:
            await notice("The coordinator reads only the start and end of this task. Its agents read it all.")
        await self._make_room()
        is_short = len(self.task) <= SHORT_TEXT
        returns: object = str
        if self.style != "free":
            has_tools = any(isinstance(member, Tool) for member in self.members.values())
            returns = plan_grammar(
                self.members,
                variables,
                may_print=self.style == "subset" and has_tools and not last,
                may_pass_whole_task=is_short,
                note=" ".join(action.reason for action in self.actions if action.reason),
            )
        # At no temperature, a small model answers a setback with the same code again.
        set_back = self.actions and not self.actions[-1].worked
        reply = await self._agent.ask(
            self._prompt,
            examples=self._examples,
            history=self._history,
            returns=returns,
            temperature=0.5 if set_back else None,
            quiet=True,
        )
        if self.style == "free":
            return str(reply)
        return laid_out(reply, self.members, may_pass_whole_task=is_short)

    def hear(self, action: Action) -> None:
        """Tell it what came of its last reply."""
        self.actions.append(action)
        said = self._as_reply(action.code) if action.code else "(unfinished)"
        self._history += [Message("user", self._prompt), Message("assistant", said)]
        self._prompt = _clipped(action.output) or "Done. Nothing was printed."
        if action.approved:
            self._prompt = f"Output: {self._prompt}"
        if action.edited:
            self._prompt = f"The user changed your code to what stands above.\n{self._prompt}"

    async def _make_room(self) -> None:
        while len(self._history) > 2:
            room = await self._agent.room(self._prompt, examples=self._examples, history=self._history)
            if room >= self._agent.max_tokens:
                return
            # Its first turn holds the task. The later half stays, so that this is rarely needed.
            gone = max(2, len(self._history) // 4 * 2)
            del self._history[1 : 1 + gone]
            await notice(f"The coordinator's window is full, so it forgets its {gone // 2} oldest actions.")

    def _instructions(self) -> str:
        rules = [COORDINATOR.instructions]
        if self.style == "free":
            rules.append("Reply with one block of code. Await each call, and end with final_answer.")
            rules.append(_ANY_PYTHON if has_interpreter() else _ONLY_CALLS)
        if self.style != "outline":
            rules.append(_LOOKING)
        if self.has_docs:
            rules.append(_DOCS)
        functions = "\n".join(_entry(name, member) for name, member in self.members.items())
        return f"{' '.join(rules)} The functions:\n{functions}"

    def _worked_examples(self) -> list[tuple[str, str]]:
        """Single calls, a chain and a fan-out, with names that are real."""
        agents = [name for name, member in self.members.items() if not isinstance(member, Tool)]
        if not agents:
            return []
        jobs = list(_JOBS.items())
        if not _JOBS.keys() <= set(agents):
            names = [name for name, _ in zip(cycle(agents), _JOBS)]
            jobs = [
                (name, shorten(description(self.members[name]), 40, placeholder="") or name) for name in names
            ]
        asked = [request for _, request in jobs]
        docs = ", docs" if self.has_docs else ""

        def whole(job: int) -> str:
            return f"a = await {jobs[job][0]}(task{docs})\nfinal_answer(a)"

        def both(first: int, second: int, given: str) -> str:
            plan = (
                f"a = await {jobs[first][0]}({literal(asked[first])}, task{docs})\n"
                f"b = await {jobs[second][0]}({literal(asked[second])}, {given})\nfinal_answer(a, b)"
            )
            return laid_out(plan, self.members, may_pass_whole_task=False) if self.style == "free" else plan

        return [
            (asked[0], whole(0)),
            (f"{asked[1]}. When that is done, {asked[2]}.", both(1, 2, "a")),
            (f"{asked[3]}. Say that it is urgent. Keep it short.", whole(3)),
            (f"{asked[6]} and {asked[7]}", both(6, 7, "a")),
            (f"{asked[4]} and {asked[5]}", both(4, 5, f"task{docs}")),
        ]

    def _as_reply(self, code: str) -> str:
        return f"```python\n{code}\n```" if self.style == "free" else code


async def shortlist(task: str, members: Mapping[str, Member]) -> Mapping[str, Member]:
    """As many of the agents and tools as a prompt has room for."""
    if len(members) <= MOST_LISTED:
        return members
    described = {
        name: f"{name.replace('_', ' ')}: {description(member)[:300]}" for name, member in members.items()
    }
    best = (await _ranked(task[:MOST_READ], described))[:MOST_LISTED]
    await notice(f"Of {len(members)} agents and tools, the coordinator is told of: {', '.join(best)}.")
    return {name: member for name, member in members.items() if name in best}


@step
def _ranked(task: str, described: dict[str, str]) -> list[str]:
    """The names, by the words and then the meaning that their descriptions share with the task."""
    wanted, texts = set(keywords(task)), list(described.values())
    shared = [len(wanted.intersection(keywords(text))) for text in texts]
    cosines = similarities(task, texts) or [0.0] * len(texts)
    return [name for *_, name in sorted(zip(shared, cosines, described, strict=True), reverse=True)]


def _entry(name: str, member: Member) -> str:
    signature = f"({', '.join(parameters(member))})" if isinstance(member, Tool) else ""
    return f"{name}{signature}: {shorten(description(member)[:400], 120, placeholder='…')}"


def _stated(task: str) -> str:
    return f"task = {literal(_clipped(task))}"


def _clipped(text: str) -> str:
    if len(text) <= MOST_READ:
        return text
    start, end = text[: MOST_READ * 2 // 3], text[-MOST_READ // 3 :]
    return f"{start} [{len(text) - MOST_READ:,} more characters] {end}"
