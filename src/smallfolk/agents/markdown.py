"""Agents written as Markdown files: frontmatter, then instructions."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from smallfolk.agents.agent import Agent
from smallfolk.agents.consent import with_consent
from smallfolk.agents.markdown_fields import AgentFile, read_agent_file
from smallfolk.errors import UsageError
from smallfolk.runs import notice, step
from smallfolk.text.compare import plain_name
from smallfolk.text.files import entries_under
from smallfolk.text.inert import for_terminal
from smallfolk.tools.tool import Tool

if TYPE_CHECKING:
    from smallfolk.agents.markdown_web import Web

MAX_AGENT_FILES = 5000
WEB_TOOLS = {"search": "search", "websearch": "search", "fetch": "fetch", "webfetch": "fetch"}
_DESCRIBED = ("name", "description", "type", "model", "temp", "max_tokens", "max_sources", "tools", "path")
Notify = Callable[[str], object]


def _log(text: str) -> None:
    logging.getLogger("smallfolk").warning("%s", for_terminal(text))


@dataclass(frozen=True)
class Toolbox:
    """What agent files may name under `tools`, and how their agents reach the web."""

    tools: Sequence[Tool] = ()
    """These, besides the built-in `calculator`, `search` and `fetch`."""
    searxng: str | None = None
    allow_private_hosts: bool = False

    @cached_property
    def web(self) -> "Web":
        from smallfolk.agents.markdown_web import Web

        return Web(self.searxng, self.allow_private_hosts)

    def find(self, name: str) -> Tool | None:
        wanted = _letters(name)
        for tool in self.tools:
            if wanted in map(_letters, (tool.name, *getattr(tool, "aliases", ()))):
                return tool
        if wanted == "calculator":
            from smallfolk.tools.calculator import calculator

            return calculator
        return self.web.tools[WEB_TOOLS[wanted]] if wanted in WEB_TOOLS else None

    def load_agents(self, folder: Path | str, *, notify: Notify = _log) -> list[Agent]:
        """The agents of a folder and its subfolders. `notify` hears of broken files, which are left out."""
        return self._build(*read_folder(Path(folder).expanduser()), notify)

    def describe(self, folder: Path | str, *, notify: Notify = _log) -> list[dict[str, Any]]:
        """The fields of each agent file in a folder, without its instructions."""
        files, problems = read_folder(Path(folder).expanduser())
        self._build(files, problems, notify)
        return [{field: getattr(file, field) for field in _DESCRIBED} for file in files]

    async def load_team(self, folder: Path, *, trusted: bool = True) -> list[Agent]:
        """`load_agents` in a workflow: the user sees the notices, and a resumed run gets the same agents.

        Unless the folder is `trusted`, the user is asked about the agents that can send text away.
        """
        (files, problems), notices = await step(read_folder)(folder), list[str]()
        agents = self._build(files, problems, notices.append)
        if notices:
            await notice("\n".join(notices))
        if trusted and not any(file.is_served for file in files):
            return agents
        return await with_consent(agents, folder)

    def _build(self, files: list[AgentFile], problems: list[str], notify: Notify) -> list[Agent]:
        for problem in problems:
            notify(problem)
        return [build_agent(file, self, notify) for file in files]


def load_agent(path: Path | str, toolbox: Toolbox | None = None, *, notify: Notify = _log) -> Agent:
    """The agent of one file. `notify` hears of anything in the file that is left out."""
    return build_agent(read_agent_file(Path(path).expanduser()), toolbox or Toolbox(), notify)


def load_agents(folder: Path | str, toolbox: Toolbox | None = None, *, notify: Notify = _log) -> list[Agent]:
    return (toolbox or Toolbox()).load_agents(folder, notify=notify)


def describe_agents(folder: Path | str, *, notify: Notify = _log) -> list[dict[str, Any]]:
    return Toolbox().describe(folder, notify=notify)


async def load_team(folder: Path, toolbox: Toolbox | None = None, *, trusted: bool = True) -> list[Agent]:
    return await (toolbox or Toolbox()).load_team(folder, trusted=trusted)


def read_folder(folder: Path) -> tuple[list[AgentFile], list[str]]:
    """A folder's agent files in order of their paths, and what is wrong with those that are left out."""
    if not folder.is_dir():
        raise UsageError(f"There is no folder {folder}. Name one that holds agents as .md files.")
    files: dict[str, AgentFile] = {}
    problems: list[str] = []
    for path in _markdown_files(folder, problems):
        try:
            file = read_agent_file(path)
        except UsageError as error:
            problems.append(f"{error} It is left out.")
            continue
        if not file.has_frontmatter:
            if not path.name.lower().startswith("readme"):
                problems.append(f"{path}, line 1: it does not begin with ---, so it is no agent.")
        elif (first := files.setdefault(plain_name(file.name), file)) is not file:
            raise UsageError(f'Two agents are named "{file.name}": {first.path} and {path}. Rename one.')
    if not files:
        advice = f"{folder} holds no agent. An agent is a .md file that begins with fields between --- lines."
        raise UsageError("\n".join([*problems, advice]))
    return list(files.values()), problems


def build_agent(file: AgentFile, toolbox: Toolbox, notify: Notify) -> Agent:
    found = {name: toolbox.find(name) for name in file.tools}
    for text in file.notices:
        notify(text)
    if unknown := [name for name, tool in found.items() if tool is None]:
        notify(f"{file.path}: these tools are not known here, and are left out: {', '.join(unknown)}.")
    settings: dict[str, Any] = {
        "description": file.description,
        "model": file.model,
        "temperature": file.temp,
        "max_tokens": file.max_tokens,
        "tools": list({tool.name: tool for tool in found.values() if tool}.values()),
    }
    if file.type == "text":
        return Agent(file.name, file.instructions, **settings)
    from smallfolk.agents.markdown_web import WebResearcher

    return WebResearcher(
        file.name, file.instructions, **settings, max_sources=file.max_sources, web=toolbox.web
    )


def _letters(name: str) -> str:
    return plain_name(name).replace("_", "")


def _markdown_files(folder: Path, problems: list[str]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        problems.append(f"Cannot read {error.filename}: {error.strerror}.")

    seen: set[str] = set()  # A link may lead to what is here already.
    for path in entries_under(folder, skip_hidden=True, on_error=unreadable):
        is_markdown = path.suffix.lower() in (".md", ".markdown") and (path.is_file() or not path.exists())
        if is_markdown and (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            if len(seen) > MAX_AGENT_FILES:
                raise UsageError(f"{folder} holds over {MAX_AGENT_FILES:,} .md files. Name a part of it.")
            yield path
