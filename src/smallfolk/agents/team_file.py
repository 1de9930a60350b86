"""A team written in a YAML, JSON or TOML file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from smallfolk.agents.agent import Agent
from smallfolk.agents.consent import is_served, with_consent
from smallfolk.agents.human import Human
from smallfolk.agents.mailbox import Member
from smallfolk.agents.markdown import Toolbox, load_agents, load_team
from smallfolk.agents.team import Team, check_roster
from smallfolk.errors import SmallfolkError, UsageError
from smallfolk.runs import step
from smallfolk.runs.checks import check_model
from smallfolk.text.fields import read_fields
from smallfolk.threads import in_thread

MAX_FILE_BYTES = 200_000


class _Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, given: Any) -> Any:
        """Field names in any letter case. A field left empty has its default."""
        if not isinstance(given, dict):
            return given
        fields = {str(key).strip().lower().replace("-", "_").replace(" ", "_"): v for key, v in given.items()}
        return {key: value for key, value in fields.items() if value not in (None, "", "null", "~")}


class MemberFields(_Fields):
    name: Annotated[str, StringConstraints(min_length=1, max_length=100)]
    description: str = ""
    instructions: str = ""
    model: str | None = None
    temperature: float = Field(0.7, ge=0, le=2, validation_alias=AliasChoices("temperature", "temp"))
    max_tokens: int = Field(300, ge=1)
    tools: list[str] = []
    pinned: bool = False
    human: bool = False

    @field_validator("tools", mode="before")
    @classmethod
    def _listed(cls, tools: Any) -> Any:
        return tools.split(",") if isinstance(tools, str) else tools


class TeamFile(_Fields):
    brief: str = ""
    members: list[MemberFields]

    @model_validator(mode="after")
    def _has_an_agent(self) -> Self:
        if all(member.human for member in self.members):
            raise ValueError("a team needs at least one member that is not human")
        return self


async def open_team(path: Path, *, joined_by: Human | None = None) -> Team:
    """In a workflow: the team of a file, or of a folder of Markdown agents."""
    file = await _working_file(path)
    members: list[Member] = [*await load_team(path)] if file is None else []
    members += map(_member, file.members if file else ())
    if joined_by and not any(isinstance(member, Human) for member in members):
        members.append(joined_by)
    if file is None:
        return Team(members)
    return Team(members, brief=file.brief, pinned=[each.name for each in file.members if each.pinned])


@step
async def _working_file(path: Path) -> TeamFile | None:
    """A file is journaled only once it works, so that a run can be resumed with the mended one."""
    file = await in_thread(read_team_file, path)
    if file and await step(is_served)(path):
        agents = [agent for agent in map(_member, file.members) if isinstance(agent, Agent)]
        allowed = {agent.name for agent in await with_consent(agents, path)}
        file.members = [member for member in file.members if member.human or member.name in allowed]
    for member in file.members if file else ():
        if member.model and not member.human:
            await Agent(member.name, model=member.model).room("")  # It fails if the model cannot be had.
    return file


def read_team_file(path: Path) -> TeamFile | None:
    """What a file says, once it is known to make a team. A folder is only checked, and gives None."""
    if path.is_dir():
        _check_members(load_agents(path, notify=lambda _: None))  # The run tells of what is left out.
        return None

    def as_team(given: object) -> object:
        if not isinstance(given, dict | list):
            raise UsageError(f'{path} holds no team. It needs a list "members", each with a "name".')
        return {"members": given} if isinstance(given, list) else given

    file = read_fields(path, TeamFile, usual="YAML", max_bytes=MAX_FILE_BYTES, prepare=as_team)
    for member in file.members:
        if member.model and member.model.endswith(".gguf") and (path.parent / member.model).is_file():
            member.model = str(path.parent / member.model)
    try:
        _check_members([_member(member) for member in file.members])
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return file


def _check_members(members: Sequence[Member]) -> None:
    check_roster(members)
    for member in members:
        if isinstance(member, Agent) and isinstance(member.model, str):
            try:
                check_model(member.model)
            except SmallfolkError as error:
                raise UsageError(f"The model of {member.name} cannot be used. {error}") from None


def _member(fields: MemberFields) -> Member:
    if fields.human:
        return Human(fields.name, description=fields.description or Human.description)
    toolbox = Toolbox()
    tools = {name: toolbox.find(name) for name in fields.tools if name}
    if unknown := [name for name, tool in tools.items() if tool is None]:
        raise UsageError(
            f'{fields.name} has an unknown tool "{unknown[0]}"; use calculator, search or fetch.'
        )
    return Agent(
        fields.name,
        fields.instructions,
        description=fields.description,
        model=fields.model,
        temperature=fields.temperature,
        max_tokens=fields.max_tokens,
        tools=[tool for tool in tools.values() if tool],
    )
