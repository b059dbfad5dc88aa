"""The tools of the user's MCP servers."""

import asyncio
from contextlib import suppress
from pathlib import Path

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
        self._listed: dict[str, list[tuple[int, Tool]]] | None = None

    async def tools(self) -> dict[str, Tool]:
        if self._listed is None:
            listed: dict[str, list[tuple[int, Tool]]] = {}
            for place in range(len(self._servers)):
                for tool in await (await self._client(place)).list_tools():
                    listed.setdefault(tool.name, []).append((place, tool))
            self._listed = listed
        return {name: owners[0][1] for name, owners in self._listed.items()}

    def definition(self, name: str) -> Tool:
        return self._owners(name)[0][1]

    async def check(self, tool: str) -> None:
        if tool not in (tools := await self.tools()):
            raise InputError(f"No MCP server has the tool {tool}; they have: {some(tools, 20) or 'none'}.")
        if len(places := {place for place, _ in self._owners(tool)}) > 1:
            names = some(self._servers[place].name for place in sorted(places))
            raise InputError(f"Several MCP servers have the tool {tool} ({names}). Name only one of them.")

    async def run(self, job: Job) -> Output:
        place, client = self._owners(job.tool.name)[0][0], None
        arguments = {name: str(v) if isinstance(v, Path) else v for name, v in job.arguments.items()}
        try:
            client = await self._client(place)
            result = await client.call(job.tool.name, arguments)
        except McpFailure as error:
            if client and self._clients.get(place) is client:
                await self._clients.pop(place).__aexit__()
            raise ServiceError(str(error)) from None
        if result.failed:
            raise ToolFailure(result.text)
        return Output(result.text)

    async def close(self) -> None:
        while self._clients:
            with suppress(McpFailure):
                await self._clients.popitem()[1].__aexit__()

    def _owners(self, name: str) -> list[tuple[int, Tool]]:
        assert self._listed, "check comes first"
        return self._listed[name]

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
