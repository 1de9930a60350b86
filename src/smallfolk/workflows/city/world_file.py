"""Worlds as files that people edit: TOML, or JSON if the name ends so."""

import json
import tomllib
from functools import cache
from pathlib import Path

from smallfolk import UsageError
from smallfolk.text import read_fields
from smallfolk.workflows.city.world import World

DEFAULT = Path(__file__).with_name("world.toml")
MAX_BYTES = 1_000_000


@cache
def default_world() -> World:
    return World.model_validate(tomllib.loads(DEFAULT.read_text("utf-8")))


def read_world(path: Path) -> World:
    """The world in a file. All but the citizens may be left to the default world."""

    def with_defaults(given: object) -> object:
        if not isinstance(given, dict):
            raise UsageError(f"{path} holds no world: it should be one object, with a list of citizens.")
        named = {key.strip().lower(): value for key, value in given.items()}
        return default_world().model_dump(exclude={"citizens"}) | named

    return read_fields(path, World, usual="TOML", max_bytes=MAX_BYTES, prepare=with_defaults)


def world_text(world: World | None = None, path: Path | None = None) -> str:
    """A world as the text of a file of that name. The default one comes with comments."""
    import tomli_w

    fields = (world or default_world()).model_dump(exclude_defaults=True)
    if path and path.suffix.lower() == ".json":
        return json.dumps(fields, indent=2, ensure_ascii=False) + "\n"
    return tomli_w.dumps(fields) if world else DEFAULT.read_text("utf-8")
