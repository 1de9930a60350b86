"""A tool: a typed function that an agent may call."""

import asyncio
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, overload

from pydantic import BaseModel, PydanticUserError, ValidationError
from pydantic_core import to_json

from smallfolk.errors import ModelError, ReplayError, SmallfolkError, StoreError, UsageError
from smallfolk.events import Event
from smallfolk.runs.scope import Pending, Scope, journaled
from smallfolk.runs.signatures import inputs_of
from smallfolk.runs.steps import ask_person, attempt
from smallfolk.text.fields import first_problem
from smallfolk.threads import in_thread

TIMEOUT = 60.0
_CUT_OFF = "This call was cut off midway, so it may have happened."


class Outcome(BaseModel):
    """What an agent is told about its call."""

    text: str
    failed: bool = False


@dataclass(frozen=True)
class Tool:
    """Make one with `@tool`, or from a JSON Schema and a function that takes its properties by name."""

    name: str
    description: str
    schema: dict[str, Any] = field(hash=False)
    function: Callable[..., Any]
    _: KW_ONLY
    approval: bool = False
    """A person is shown each call, and it runs only if they approve."""
    timeout: float | None = TIMEOUT
    uses_web: bool = False
    """Its arguments leave the device."""
    inputs: type[BaseModel] | None = None
    """Checks and converts the arguments. Without it, that is up to the function."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\S+", self.name):
            raise UsageError(f'"{self.name}" cannot name a tool. Use one word, such as look_up.')
        if self.timeout is not None and not self.timeout > 0:
            raise UsageError(f"{self.name}: timeout is {self.timeout}; use seconds above 0, or None.")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Call the plain function: no approval, timeout or journal."""
        return self.function(*args, **kwargs)

    @property
    def signature(self) -> str:
        return f"{self.name}({', '.join(self.schema.get('properties', ()))})"

    def spell(self, arguments: Mapping[str, Any]) -> str:
        """A call, as a person is shown it."""
        return f"{self.name}({', '.join(f'{name}={value!r}' for name, value in arguments.items())})"

    async def use(self, arguments: Mapping[str, Any], *, agent: str = "") -> Outcome:
        """Call it as a step of the run. Bad arguments, a refusal, a timeout or an error are outcomes."""
        call, refusal = self.spell(arguments), ""
        try:
            values = self._checked(arguments)
        except ValidationError as error:
            refusal = f"Not run: {first_problem(error.errors())}."
        if self.approval and not refusal:
            refusal = await _refusal(f"May {agent or 'the workflow'} do this?", call, agent)

        async def work(_scope: Scope, pending: Pending) -> str:
            outcome = Outcome(text=refusal, failed=True) if refusal else await self._act(values, call, agent)
            data = {"tool": self.name, "call": call, "result": outcome.text, "failed": outcome.failed}
            pending.events.append(Event("tool", f"{call} -> {outcome.text}", agent, data))
            return outcome.model_dump_json()

        return Outcome.model_validate_json(await journaled("step", self.name, (call, refusal), work))

    @property
    def has_effects(self) -> bool:
        """Whether a call may change something, so that only a person can have it made a second time."""
        return self.approval

    async def _act(self, values: Mapping[str, Any], call: str, agent: str) -> Outcome:
        if not self.has_effects:
            return await self._run(values)
        while (outcome := await attempt(lambda: self._run(values))) is None:
            if refusal := await _refusal(f"{_CUT_OFF} Make it again?", call, agent):
                return Outcome(text=f"{_CUT_OFF} It was not made again. {refusal}", failed=True)
        return outcome

    def _checked(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        if self.inputs is None:
            return dict(arguments)
        checked = self.inputs.model_validate(dict(arguments))
        return {str(info.alias): getattr(checked, name) for name, info in self.inputs.model_fields.items()}

    async def _run(self, values: Mapping[str, Any]) -> Outcome:
        try:
            async with asyncio.timeout(self.timeout) as limit:
                if inspect.iscoroutinefunction(self.function):
                    value = self.function(**values)
                else:
                    value = await in_thread(lambda: self.function(**values))
                value = await value if inspect.isawaitable(value) else value
            return Outcome(text=value if isinstance(value, str) else to_json(value, fallback=str).decode())
        except (ModelError, ReplayError, StoreError):
            raise  # No agent can mend these, and the run can go on once a person has.
        except Exception as error:
            if limit.expired():
                return Outcome(text=f"Error: no result within {self.timeout:g} seconds.", failed=True)
            kind = "Error" if isinstance(error, SmallfolkError) else type(error).__name__
            return Outcome(text=f"{kind}: {error}", failed=True)


async def _refusal(question: str, call: str, agent: str) -> str:
    """Empty if the person approves."""
    answer = await ask_person(question, agent=agent, choices=("approve", "deny"), code=call)
    return "" if answer.choice == "approve" else f"The user did not allow this. {answer.text}".strip()


@overload
def tool(function: Callable[..., Any], /) -> Tool: ...
@overload
def tool(
    *, name: str = "", approval: bool = False, timeout: float | None = TIMEOUT
) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str = "",
    approval: bool = False,
    timeout: float | None = TIMEOUT,
) -> Tool | Callable[[Callable[..., Any]], Tool]:
    """Make a function a tool. Agents are told its docstring, and its types constrain their arguments."""

    def make(function: Callable[..., Any]) -> Tool:
        called = name or function.__name__
        try:
            inputs = inputs_of(function, called)
            schema = inputs.model_json_schema()
        except (PydanticUserError, NameError) as error:
            raise UsageError(
                f"The tool {called} has a parameter that a model cannot write. "
                "Take plain values, dataclasses or pydantic models."
            ) from error
        description = " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split())
        return Tool(called, description, schema, function, approval=approval, timeout=timeout, inputs=inputs)

    return make(function) if function else make
