"""What can be done with a village without a model."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from smallfolk import UsageError
from smallfolk.workflows.city.chronicle import Chronicle
from smallfolk.workflows.city.stored import load_village
from smallfolk.workflows.city.workflows import VillageRun, city
from smallfolk.workflows.city.world_file import world_text


@city.command("world")
def write_world(
    output: Annotated[Path | None, Field(description="TOML, or .json. Default: print it.")] = None,
    *,
    run: Annotated[str | None, Field(description="Write the world that this run began with.")] = None,
) -> str:
    """Write out the default world, to edit and give to --world."""
    text = world_text(load_village(run).chronicle.world if run else None, output)
    if output is None:
        return text
    if output.is_file() and output.stat().st_size:
        raise UsageError(f"{output} exists, and may hold your edits. Delete it, or name another file.")
    try:
        output.write_text(text, "utf-8")
    except OSError as error:
        raise UsageError(f"Cannot write {output}: {error.strerror}.") from None
    return f"Edit it, then run: smallfolk city --world {output}"


@city.command("export")
def export(run: VillageRun) -> Chronicle:
    """Print or write the chronicle of a run, even one that was stopped."""
    return load_village(run).chronicle
