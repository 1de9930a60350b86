"""`smallfolk debate`, which can go on to further topics with the model kept loaded."""

import asyncio
import sys
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Any

from smallfolk.cli.watching import RunFlags
from smallfolk.cli.workflow_command import run_watched, workflow_command
from smallfolk.engine.pool import ModelPool
from smallfolk.errors import ReplyError, WindowError
from smallfolk.terminal.questions import read_line
from smallfolk.text.inert import for_terminal
from smallfolk.workflows.debate import debate


def command() -> Callable[..., None]:
    switches = {"interactive": "Ask for one topic after another, with the model kept loaded."}
    return workflow_command(debate, _act, switches=switches, optional=["topic"])


def _act(arguments: dict[str, Any], flags: RunFlags, seed: int | None) -> None:
    looping = arguments.pop("interactive", False)
    asyncio.run(_loop(arguments, flags, seed) if looping else run_watched(debate, arguments, flags, seed))


async def _loop(arguments: dict[str, Any], flags: RunFlags, seed: int | None) -> None:
    topic, first = arguments.pop("topic", None), flags.output
    async with ModelPool() as models:
        for number in count(1):
            topic = topic or await read_line("\nTopic (none to stop): ")
            if not topic or topic.lower() in ("quit", "exit", "q"):
                return
            if first and number > 1:
                flags = replace(flags, output=first.with_stem(f"{first.stem}-{number}"))
            try:
                await run_watched(debate, {**arguments, "topic": topic}, flags, seed, models)
            except (ReplyError, WindowError) as error:
                print(for_terminal(str(error)), file=sys.stderr)
            topic = None
