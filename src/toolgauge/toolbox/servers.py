"""The tools of the user's MCP servers."""

import asyncio
from collections import Counter
from pathlib import Path

from msgspec import to_builtins
from msgspec.structs import replace

from toolgauge.core.errors import InputError, some
from toolgauge.core.signature import digest
from toolgauge.core.tool import Tool
from toolgauge.formats.catalogue.documents import read_document
from toolgauge.models.base import ServiceError
from toolgauge.toolbox.backend import Backend, Job, Output
from toolgauge.toolbox.base import ToolFailure
from toolgauge.toolbox.mcp_client import McpClient, McpFailure
from toolgauge.toolbox.mcp_config import McpServer, server_from_text, servers_in


class Servers(Backend):
    """Each server starts once and serves every task. One that dies or hangs is started again."""

    has_schemas = True

    def __init__(self, sources: tuple[str, ...], timeout: float) -> None:
        if not sources:
            raise InputError("The mcp back end needs a server: set mcp in [tools].")
        self._servers = [server for source in sources for server in _servers_at(source)]
        places = [server.without_secrets(" ".join(server.command)) or server.name for server in self._servers]
        self.label = f"mcp:{'+'.join(server.name for server in self._servers)}@{digest(places, 6)}"
        self._timeout, self._starting = timeout, asyncio.Lock()
        self._clients: dict[int, McpClient] = {}
        self._listed: dict[str, tuple[int, Tool]] = {}

    async def tools(self) -> dict[str, Tool]:
        """A name that several servers use becomes `SERVER.NAME`, as in a catalogue."""
        if not self._listed:
            places = range(len(self._servers))
            found = [
                (place, tool) for place in places for tool in await (await self._client(place)).list_tools()
            ]
            uses = Counter(name for _, name in {(place, tool.name) for place, tool in found})
            for place, tool in found:
                prefix = f"{self._servers[place].name}." if uses[tool.name] > 1 else ""
                self._listed[prefix + tool.name] = place, tool
        return {name: self.definition(name) for name in self._listed}

    def definition(self, name: str) -> Tool:
        return replace(self._listed[name][1], name=name)

    async def check(self, tool: str) -> None:
        if tool not in (tools := await self.tools()):
            raise InputError(f"No MCP server has the tool {tool}; they have: {some(tools, 20) or 'none'}.")

    async def run(self, job: Job) -> Output:
        (place, tool), client = self._listed[job.tool.name], None
        arguments = to_builtins(job.arguments, enc_hook=str)
        try:
            client = await self._client(place)
            result = await client.call(tool.name, arguments)
        except McpFailure as error:
            if client and self._clients.get(place) is client:
                await self._clients.pop(place).__aexit__()
            raise ServiceError(str(error)) from None
        if result.failed:
            raise ToolFailure(result.text)
        return Output(result.text)

    async def close(self) -> None:
        while self._clients:
            await self._clients.popitem()[1].__aexit__()

    async def _client(self, place: int) -> McpClient:
        async with self._starting:
            if place not in self._clients:
                self._clients[place] = await McpClient(
                    self._servers[place], timeout=self._timeout
                ).__aenter__()
            return self._clients[place]


def _servers_at(source: str) -> list[McpServer]:
    if server := server_from_text(source):
        return [server]
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError('mcp in [tools] takes a URL, "mcp:COMMAND ARGS" or the path of an mcpServers file.')
    if not (servers := servers_in(read_document(path), path)):
        raise InputError(f"{path} names no MCP server.")
    return servers
