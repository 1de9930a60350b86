"""`smallfolk mcp`."""

import asyncio
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def mcp(
    *folders: Annotated[Path, Parameter(help="The folders that callers may have read. Default: none.")],
    collection: Annotated[
        tuple[str, ...],
        Parameter(
            negative=(), show_default=False, help="A collection that callers may have read. Repeatable."
        ),
    ] = (),
    model: Annotated[str | None, Parameter(help="The model of every run. Default: auto.")] = None,
) -> None:
    """Serve the workflows and a search of your folders to another assistant, over MCP on stdio."""
    from smallfolk.mcp_server import serve

    asyncio.run(serve(folders, model, collection))
