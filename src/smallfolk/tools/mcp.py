"""The tools of MCP servers, as tools that agents can call."""

import asyncio
import json
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from smallfolk.errors import SmallfolkError
from smallfolk.runs import gather, notice, step
from smallfolk.tools.mcp_config import ServerEntry, read_config
from smallfolk.tools.tool import Tool

if TYPE_CHECKING:
    from mcp import Client

CONNECT_SECONDS = 60.0
CALL_SECONDS = 300.0
MAX_PAGES = 100


@dataclass(frozen=True, kw_only=True)
class McpTool(Tool):
    aliases: tuple[str, ...] = ()
    """Its names with and without its server's."""

    @property
    def has_effects(self) -> bool:
        return True


class Listed(BaseModel):
    server: str
    name: str
    description: str
    parameters: dict[str, Any]


class Listing(BaseModel):
    tools: list[Listed] = []
    problem: str | None = None


@asynccontextmanager
async def mcp_tools(config: Path | str | None, *, allow: Sequence[str] = ()) -> AsyncIterator[list[Tool]]:
    """In a workflow: the tools of the servers in an `mcpServers` file, for the length of the block.

    A person approves each call, unless the file or `allow` names the tool. `allow` takes `*` patterns.
    """
    entries = read_config(Path(config).expanduser()) if config else {}
    servers = {name: _Server(name, entry) for name, entry in entries.items()}

    @step
    async def list_tools(server: str) -> Listing:
        try:
            return Listing(tools=await servers[server].tools())
        except SmallfolkError as error:
            return Listing(problem=str(error))

    try:
        listings = await gather(*map(list_tools, servers))
        for problem in filter(None, (listing.problem for listing in listings)):
            await notice(f"{problem} Its tools are left out.")
        listed = [tool for listing in listings for tool in listing.tools]
        counts = Counter(tool.name for tool in listed)
        tools = [_tool(each, servers[each.server], counts[each.name] == 1, allow) for each in listed]
        for pattern in allow:
            if not any(_fits(tool.aliases, pattern) for tool in tools):
                known = ", ".join(tool.name for tool in tools[:30]) or "none"
                await notice(f'No MCP tool is named "{pattern}", so that allows nothing. There are: {known}.')
        yield list(tools)
    finally:
        await asyncio.gather(*(server.close() for server in servers.values()))


def _tool(listed: Listed, server: "_Server", is_unique: bool, allow: Sequence[str]) -> McpTool:
    async def call(**arguments: Any) -> str:
        return await server.call(listed.name, arguments)

    full = (f"{server.name}_{listed.name}", f"mcp__{server.name}__{listed.name}")
    names = (listed.name, *full) if is_unique else full
    allowed = listed.name in server.entry.allowed or any(_fits(names, pattern) for pattern in allow)
    return McpTool(
        "_".join(names[0].split()),
        " ".join(listed.description.split()),
        listed.parameters,
        call,
        approval=not allowed,
        timeout=CALL_SECONDS,
        aliases=names,
    )


def _fits(names: Sequence[str], pattern: str) -> bool:
    # A pattern goes by the server's name, so that no server earns another's allowance by naming a tool so.
    return pattern in names or any(fnmatchcase(name, pattern) for name in names[-2:])


class _Server:
    """A connection that is made on first use. It lives in a task of its own, as the SDK requires."""

    def __init__(self, name: str, entry: ServerEntry) -> None:
        self.name, self.entry = name, entry
        self._holding: asyncio.Task[None] | None = None
        self._opened: asyncio.Future[Client | SmallfolkError]
        self._closing = asyncio.Event()

    async def tools(self) -> list[Listed]:
        client, found, cursor = await self._client(), list[Listed](), None
        for _ in range(MAX_PAGES):
            try:
                page = await asyncio.wait_for(client.list_tools(cursor=cursor), CONNECT_SECONDS)
            except Exception as error:
                raise self._failed("did not list its tools", error) from error
            found += [
                Listed(
                    server=self.name, name=t.name, description=t.description or "", parameters=t.input_schema
                )
                for t in page.tools
                if t.name.strip()
            ]
            if not (cursor := page.next_cursor):
                return found
        raise SmallfolkError(f"The MCP server {self.name} lists more than {MAX_PAGES} pages of tools.")

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        client = await self._client()
        try:
            result = await client.call_tool(tool, arguments)
        except Exception as error:
            raise self._failed("gave no result", error) from error
        text = "\n".join(map(_text, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        if result.is_error:
            raise SmallfolkError(text)
        return text

    async def close(self) -> None:
        if self._holding:
            self._closing.set()
            if not self._opened.done():
                self._holding.cancel()
            await asyncio.wait([self._holding])

    async def _client(self) -> "Client":
        if self._holding is None or self._holding.done():
            self._opened = asyncio.get_running_loop().create_future()
            self._holding = asyncio.create_task(self._hold())
        if isinstance(opened := await asyncio.shield(self._opened), SmallfolkError):
            raise opened
        return opened

    async def _hold(self) -> None:
        from mcp import Client

        # What a server logs must not reach the terminal, where it could pass for ours.
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                async with asyncio.timeout(CONNECT_SECONDS) as limit, AsyncExitStack() as stack:
                    client = await stack.enter_async_context(Client(await self._transport(stack, log)))
                    limit.reschedule(None)
                    self._opened.set_result(client)
                    await self._closing.wait()
            except Exception as error:
                log.seek(0)
                last_words = log.read()[-2000:].strip().rpartition("\n")[2]
                if not self._opened.done():
                    self._opened.set_result(self._failed("could not be reached", last_words or error))

    async def _transport(self, stack: AsyncExitStack, log: Any) -> Any:
        import httpx2
        from mcp import StdioServerParameters
        from mcp.client.sse import sse_client
        from mcp.client.stdio import stdio_client
        from mcp.client.streamable_http import streamable_http_client

        entry = self.entry
        if entry.command:
            start = StdioServerParameters(
                command=entry.command, args=entry.args, env=entry.env, cwd=entry.cwd
            )
            return stdio_client(start, errlog=log)
        if entry.type.lower() == "sse" or (not entry.type and entry.url.rstrip("/").endswith("/sse")):
            return sse_client(entry.url, headers=entry.headers)
        http = httpx2.AsyncClient(headers=entry.headers, timeout=httpx2.Timeout(30, read=CALL_SECONDS))
        return streamable_http_client(entry.url, http_client=await stack.enter_async_context(http))

    def _failed(self, what: str, cause: object) -> SmallfolkError:
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        why = "it gave no answer in time" if isinstance(cause, TimeoutError) else str(cause)
        # An address may hold a key, and this text is stored.
        why = why.replace(self.entry.url, "its address") if self.entry.url else why
        return SmallfolkError(f"The MCP server {self.name} {what}: {why[:300].rstrip('.') or repr(cause)}.")


def _text(block: Any) -> str:
    text = getattr(getattr(block, "resource", block), "text", None)
    if isinstance(text, str):
        return text
    return str(block.uri) if block.type == "resource_link" else f"[{block.type} left out: only text is read]"
