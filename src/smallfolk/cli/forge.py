"""`smallfolk forge`, which can also list its agents."""

import asyncio
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from smallfolk.agents.markdown import Toolbox, build_agent, read_folder
from smallfolk.cli.console import print_json, print_table
from smallfolk.cli.watching import RunFlags
from smallfolk.cli.workflow_command import run_watched, workflow_command
from smallfolk.text.inert import for_terminal
from smallfolk.workflows.forge import BUNDLED, forge, own_folder

LISTED = ("name", "description", "type", "model", "temp", "max_tokens", "max_sources", "tools", "path")


def command() -> Callable[..., None]:
    return workflow_command(forge, _act, switches={"list": "List the agents, and stop."}, optional=["task"])


def _act(arguments: dict[str, Any], flags: RunFlags, seed: int | None) -> None:
    if arguments.pop("list", False):
        _list(arguments.get("agents_dir") or own_folder() or BUNDLED, flags.json)
    else:
        asyncio.run(run_watched(forge, arguments, flags, seed))


def _list(folder: Path, as_json: bool) -> None:
    files, notices = read_folder(folder.expanduser())
    for file in files:
        build_agent(file, Toolbox(), notices.append)
    for notice in notices:
        print(for_terminal(f"Note: {notice}"), file=sys.stderr)
    if as_json:
        print_json([{name: getattr(file, name) for name in LISTED} for file in files])
    else:
        rows = [(file.name, file.type, file.model or "the run's", file.description) for file in files]
        print_table(("name", "type", "model", "description"), rows)
