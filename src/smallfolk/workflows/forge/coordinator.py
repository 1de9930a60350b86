"""The coordinator: what it is told, and how it is asked for its next action."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from textwrap import shorten
from typing import Literal

from smallfolk import Message, Tool, load_agent, notice, step
from smallfolk.library import Passage, rank
from smallfolk.workflows.forge.actions import Action
from smallfolk.workflows.forge.documents import Research
from smallfolk.workflows.forge.functions import SHORT_TEXT, Member, description, parameters
from smallfolk.workflows.forge.grammar import laid_out, literal, plan_grammar

Style = Literal["outline", "subset", "free"]
COORDINATOR = load_agent(Path(__file__).with_name("coordinator.md"))
MOST_LISTED = 20
"""Of more agents and tools, the coordinator is told of those that suit the task most."""
MOST_READ = 2000
"""The characters of a task, or of an action's output, that the coordinator reads."""

_LOOKING = "To see results before you go on, print them; variables keep their values."
_FREELY = (
    "Reply with one block of code. Await each call, and end with final_answer. "
    "There are no files, no network and no packages."
)
_DOCS = "`docs` holds the text of the user's files. Pass it to each call that needs it."
_RESEARCH = (
    "Only `research` can read the user's documents. It takes just a question. "
    "Call it first, and pass its result to any function that needs it."
)
# A small model learns from these to choose by a function's description, and not by the sound of its name.
_EXAMPLES = [
    (
        """Functions:
baker: makes bread and cakes
chef: cooks a hot meal
menu_adviser: recommends a dish, a recipe or a wine
receptionist: books or cancels a table
bookkeeper: works out prices and bills

task = "Which wine goes with fish?\"""",
        """# Asked for: (1) recommend a wine
a = await menu_adviser(task)
final_answer(a)""",
    ),
    (
        'task = "Find a soup recipe and work out its price"',
        """# Asked for: (1) recommend a recipe (2) work out its price
a = await menu_adviser("Find a soup recipe", task)
b = await bookkeeper("Work out its price", a)
final_answer(a, b)""",
    ),
    (
        'task = "I need a cake for Sunday. Also, a table for two."',
        """# Asked for: (1) make a cake (2) book a table
a = await baker("Bake a cake", task)
b = await receptionist("Book a table", task)
final_answer(a, b)""",
    ),
]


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
        self._examples = [(task, self._as_reply(plan)) for task, plan in _EXAMPLES]
        functions = "\n".join(_entry(name, member) for name, member in self.members.items())
        self._prompt = f"Functions:\n{functions}\n\ntask = {literal(_clipped(self.task))}"

    async def write(self, variables: Sequence[str], *, last: bool) -> str:
        """Its next reply."""
        if last and self.actions:
            self._prompt += "\nThis is your last step: give the final_answer."
        if len(self.task) > MOST_READ and not self.actions:
            await notice("The coordinator reads only the start and end of this task. Its agents read it all.")
        await self._make_room()
        returns: object = str
        if self.style != "free":
            may_print = self.style == "subset" and self._has(Tool) and not last
            note = " ".join(action.reason for action in self.actions if action.reason)
            returns = plan_grammar(self.members, variables, may_print=may_print, note=note)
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
        return laid_out(reply, self.members, may_pass_whole_task=len(self.task) <= SHORT_TEXT)

    def hear(self, action: Action) -> None:
        """Tell it what came of its last reply."""
        self.actions.append(action)
        self._history += [Message("user", self._prompt), Message("assistant", self._as_reply(action.code))]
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
            # Its first turn holds the functions and the task. Half goes, so that this is rarely needed.
            gone = max(2, len(self._history) // 4 * 2)
            del self._history[1 : 1 + gone]
            await notice(f"The coordinator's window is full, so it forgets its {gone // 2} oldest actions.")

    def _instructions(self) -> str:
        rules = [
            _FREELY if self.style == "free" else "",
            _LOOKING if self.style == "free" or self._has(Tool) else "",
            _RESEARCH if self._has(Research) else "",
            _DOCS if self.has_docs else "",
        ]
        return "\n\n".join(filter(None, [COORDINATOR.instructions, *rules]))

    def _as_reply(self, code: str) -> str:
        return f"```python\n{code}\n```" if self.style == "free" else code

    def _has(self, kind: type) -> bool:
        return any(isinstance(member, kind) for member in self.members.values())


async def shortlist(task: str, members: Mapping[str, Member]) -> Mapping[str, Member]:
    """As many of the agents and tools as a prompt has room for."""
    if len(members) <= MOST_LISTED:
        return members
    described = {
        name: f"{name.replace('_', ' ')}: {description(member)[:300]}" for name, member in members.items()
    }
    best = (await _ranked(task[:MOST_READ], described))[:MOST_LISTED]
    await notice(f"Of {len(members)} agents and tools, the coordinator is told of: {', '.join(best)}.")
    return {name: member for name, member in members.items() if name in best or isinstance(member, Research)}


@step
def _ranked(task: str, described: dict[str, str]) -> list[str]:
    """The names whose descriptions a search for the task finds, and then the others."""
    passages = [Passage(source=name, text=text) for name, text in described.items()]
    return list(
        dict.fromkeys([*(hit.passage.source for hit in rank(task, passages, MOST_LISTED)), *described])
    )


def _entry(name: str, member: Member) -> str:
    signature = ""
    if isinstance(member, Tool):
        types = member.schema.get("properties", {})
        named = (f"{name}: {_type_of(types[key])}" for name, key in parameters(member).items())
        signature = f"({', '.join(named)})"
    return f"{name}{signature}: {shorten(description(member)[:400], 120, placeholder='…')}"


def _type_of(schema: object) -> str:
    return str(schema.get("enum") or schema.get("type", "any")) if isinstance(schema, dict) else "any"


def _clipped(text: str) -> str:
    if len(text) <= MOST_READ:
        return text
    start, end = text[: MOST_READ * 2 // 3], text[-MOST_READ // 3 :]
    return f"{start} [{len(text) - MOST_READ:,} more characters] {end}"
