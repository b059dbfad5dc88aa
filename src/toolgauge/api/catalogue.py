"""TOOLS: the tools of a file, a suite, an MCP server or Python code."""

import asyncio
import os
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from msgspec.structs import replace

from toolgauge.api.suites import open_suite
from toolgauge.core.blocking import run_blocking
from toolgauge.core.errors import InputError, log, some
from toolgauge.core.graph import Link
from toolgauge.core.tool import Tool
from toolgauge.formats.catalogue.detect import parse_catalogue
from toolgauge.formats.catalogue.documents import read_document
from toolgauge.formats.catalogue.functions import parse_functions
from toolgauge.formats.catalogue.selection import Selection
from toolgauge.formats.graph_file import is_graph, parse_graph
from toolgauge.models.user_code import import_callable, import_module
from toolgauge.toolbox.mcp_config import McpServer, server_from_text, servers_in

ToolSource = str | os.PathLike[str] | ModuleType | Iterable[Tool | Callable[..., Any] | Mapping[str, Any]]

_CATALOGUE_FILES = ("tool_desc.json", "tool_desc.json.gz")


def load_tools(
    source: ToolSource, include: Sequence[str] = (), exclude: Sequence[str] = ()
) -> tuple[Tool, ...]:
    """The tools of `source` whose name or operation matches `include` and not `exclude` (shell patterns)."""
    return load_catalogue(source, include, exclude)[0]


def load_catalogue(
    source: ToolSource, include: Sequence[str] = (), exclude: Sequence[str] = ()
) -> tuple[tuple[Tool, ...], tuple[Link, ...] | None]:
    """The tools, and the links between them if `source` is a graph file."""
    selection = Selection(include, exclude)
    found, links = _read(source, selection)
    selection.check()
    name = source_name(source)
    if not found:
        raise InputError(
            f"The patterns leave none of the tools of {name}."
            if selection.left_some_out
            else f"{name} has no tools that can be used."
        )
    if repeated := [tool for tool, count in Counter(tool.name for tool in found).items() if count > 1]:
        log.warning(f"{name} lists these tools more than once, and the last is kept: {some(repeated)}.")
    tools = {tool.name: tool for tool in found}
    if links is not None:
        links = tuple(link for link in links if link.source in tools and link.target in tools)
    return tuple(tools.values()), links


def source_name(source: ToolSource) -> str:
    """What to call `source` in a message or a data card. A server's keys are not in it."""
    if isinstance(source, str) and (server := server_from_text(source)):
        return f"the MCP server {server.name}"
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return source.__name__ if isinstance(source, ModuleType) else "the list"


def merge_server_tools(listed: Mapping[str, Sequence[Tool]]) -> list[Tool]:
    """Several servers' tools, each with the hint `server`. A name that two use becomes `SERVER.NAME`."""
    if len(listed) == 1:
        return [tool for tools in listed.values() for tool in tools]
    uses = Counter(name for tools in listed.values() for name in {tool.name for tool in tools})
    return [
        replace(
            tool,
            name=f"{server}.{tool.name}" if uses[tool.name] > 1 else tool.name,
            hints={**tool.hints, "server": server},
        )
        for server, tools in listed.items()
        for tool in tools
    ]


def _read(source: ToolSource, selection: Selection) -> tuple[list[Tool], tuple[Link, ...] | None]:
    if not isinstance(source, str | os.PathLike):
        return selection.among(_from_objects(source)), None
    text = os.fspath(source)
    if server := server_from_text(text):
        return selection.among(run_blocking(_from_servers([server]))), None
    if text.startswith("python:") or text.endswith(".py"):
        with redirect_stdout(sys.stderr):  # What the module prints must not end up in --json.
            found = _imported(text.removeprefix("python:"))
        return selection.among(_from_objects(found)), None
    path = Path(os.path.expanduser(text))  # noqa: PTH111
    if os.path.isdir(path):  # noqa: PTH112
        path = next((path / name for name in _CATALOGUE_FILES if (path / name).exists()), path)
    if os.path.isdir(path) or not os.path.exists(path):  # noqa: PTH110, PTH112
        return selection.among(_from_suite(text)), None
    document = read_document(path)
    if (servers := servers_in(document, path)) is not None:
        return selection.among(run_blocking(_from_servers(servers))), None
    if is_graph(document):
        graph = parse_graph(document, path)
        return selection.among(graph.tools), graph.links
    return parse_catalogue(document, path, selection), None


def _from_suite(name: str) -> tuple[Tool, ...]:
    if not os.path.isdir(name):  # noqa: PTH112
        if shutil.which(name.strip().partition(" ")[0]):
            raise InputError(
                f'{name}: no such file or suite. To start it as an MCP server, write "mcp:{name}".'
            )
        if Path(name).suffix:
            raise InputError(f"{name}: no such file.")
    return open_suite(name).tools


def _imported(target: str) -> Any:
    location, _, name = target.rpartition(":")
    if location and not name.endswith(".py"):
        return [import_callable(target)[0]]
    if target.endswith(".py") and not Path(target).is_file():
        raise InputError(f"{target}: no such file.")
    return import_module(target)[0]


def _from_objects(source: Any) -> list[Tool]:
    from toolgauge.formats.catalogue.python import function_schema, functions_in

    if isinstance(source, ModuleType):
        source = functions_in(source)
    elif isinstance(source, Mapping | Tool) or callable(source):
        source = [source]
    tools = []
    for number, item in enumerate(source, 1):
        if isinstance(item, Tool):
            tools.append(item)
        elif callable(item) or isinstance(item, Mapping):
            tools += parse_functions(
                [function_schema(item) if callable(item) else dict(item)], f"Item {number}"
            )
        else:
            raise InputError(
                f"Item {number} is a {type(item).__name__}, not a function or a function schema."
            )
    return tools


async def _from_servers(servers: Sequence[McpServer]) -> list[Tool]:
    from toolgauge.toolbox.mcp_client import McpClient

    async def listing(server: McpServer) -> tuple[Tool, ...]:
        async with McpClient(server) as client:
            return await client.list_tools()

    listed = {}
    results = await asyncio.gather(*map(listing, servers), return_exceptions=True)
    for server, result in zip(servers, results, strict=True):
        if isinstance(result, BaseException):
            raise result
        listed[server.name] = result
    return merge_server_tools(listed)
