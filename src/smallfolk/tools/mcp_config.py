"""The `mcpServers` file, which lists MCP servers and how to reach each."""

import os
import re
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from smallfolk.errors import UsageError
from smallfolk.text.fields import first_problem, read_values

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")


class ServerEntry(BaseModel, coerce_numbers_to_str=True):
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str = Field("", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    type: str = Field("", validation_alias=AliasChoices("type", "transport"))
    headers: dict[str, str] = {}
    allowed: list[str] = Field([], validation_alias=AliasChoices("autoApprove", "alwaysAllow"))
    """The tools whose calls need no approval."""


def read_config(path: Path) -> dict[str, ServerEntry]:
    """The servers that are switched on, by name."""
    whole = read_values(path, "JSON", max_bytes=2_000_000)
    listed = whole.get("mcpServers", whole.get("servers")) if isinstance(whole, dict) else None
    if not isinstance(listed, dict) or not all(isinstance(entry, dict) for entry in listed.values()):
        raise UsageError(f'{path} lists no servers. Write {{"mcpServers": {{"NAME": {{"command": ...}}}}}}.')
    return {
        name: _entry(f"{path}, server {name}", entry)
        for name, entry in listed.items()
        if entry.get("disabled") is not True and entry.get("enabled") is not False
    }


def _entry(place: str, written: dict[str, Any]) -> ServerEntry:
    def value(found: re.Match[str]) -> str:
        if (text := os.environ.get(found[1], found[2])) is None:
            raise UsageError(f"{place}: the environment variable {found[1]} is not set.")
        return text

    def filled(text: str) -> str:
        return _VARIABLE.sub(value, text)

    try:
        entry = ServerEntry.model_validate({key: item for key, item in written.items() if item is not None})
    except ValidationError as error:
        raise UsageError(f"{place}: {first_problem(error.errors())}.") from None
    entry.command, entry.url = filled(entry.command), filled(entry.url)
    entry.args = [filled(argument) for argument in entry.args]
    entry.env = {name: filled(text) for name, text in entry.env.items()}
    entry.headers = {name: filled(text) for name, text in entry.headers.items()}
    entry.cwd = entry.cwd and filled(entry.cwd)
    if not entry.command and not entry.url.lower().startswith(("http://", "https://")):
        raise UsageError(f'{place}: give a "command" to start, or a "url" that begins with http.')
    return entry
