"""Where an MCP server is: a URL, `mcp:COMMAND ARGS`, or an entry of an `mcpServers` file."""

import getpass
import io
import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from msgspec import Struct

from toolgauge.catalogue.keywords import as_dict, as_list, is_true
from toolgauge.core.errors import InputError, log, some
from toolgauge.formats.files import read_text

_VARIABLE = re.compile(r"\$\{(?:env:)?([^{}:]++|input:[^{}]+)(?::-([^}]{0,4096}+))?\}")
SECRET_NAME = re.compile(r"key|token|secret|passw|auth|credential", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_SHORTEST_SECRET = 6
_MAX_ENV_FILE_BYTES = 1 << 20


class McpServer(Struct, frozen=True):
    """A `command` to start or a `url` to reach. `name` is for messages, and holds no secret."""

    name: str
    command: tuple[str, ...] = ()
    url: str | None = None
    env: dict[str, str] = {}
    cwd: Path | None = None
    headers: dict[str, str] = {}
    sse: bool = False

    def __repr__(self) -> str:
        return f"McpServer({self.name!r})"

    def without_secrets(self, text: str) -> str:
        """`text`, which the server may have written, without the keys that the server was given."""
        url = urlsplit(self.url or "")
        pairs = [*zip(self.command, self.command[1:], strict=False)]
        pairs += [(name, value) for name, _, value in (word.partition("=") for word in self.command)]
        secrets = [value for name, value in pairs if name.startswith("-") and SECRET_NAME.search(name)]
        secrets += [*self.env.values(), *(value for _, value in parse_qsl(url.query)), url.query]
        secrets += [part for value in self.headers.values() for part in (value, value.rpartition(" ")[2])]
        secrets += _URL_PASSWORD.findall(" ".join((*self.command, *self.env.values(), self.url or "")))
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "***")
        return text


def server_from_text(source: str) -> McpServer | None:
    """The server that an http(s) URL or `mcp:COMMAND ARGS` names; None for any other text."""
    text = source.removeprefix("mcp:").strip()
    if text.lower().startswith(("http://", "https://")):
        return _at_url("", text, {}, "")
    if not source.startswith("mcp:"):
        return None
    command = split_command(text)
    if not command:
        raise InputError('mcp: needs the command that starts the server, as in "mcp:my-server --flag".')
    return McpServer(Path(command[0]).name, command)


def servers_in(document: Any, path: Path, keep_variables: bool = False) -> list[McpServer] | None:
    """The enabled servers of a client's configuration; None if `document` is not one.

    An entry that cannot be used is left out with a warning, unless no other can be used. With
    `keep_variables`, what would come from the environment stays `${NAME}`.
    """
    top = as_dict(document)
    if "paths" in top or (entries := _entries(top, path)) is None:
        return None
    variables = _Variables(path, as_list(as_dict(top.get("mcp", top)).get("inputs")), keep_variables)
    servers, faults = [], []
    for name, entry in entries.items():
        if not is_true(as_dict(entry).get("disabled")) and as_dict(entry).get("enabled") is not False:
            try:
                servers.append(_configured(name, as_dict(entry), path, variables))
            except InputError as fault:
                faults.append(str(fault))
    if faults and not servers:
        raise InputError("\n".join(faults))
    for message in faults:
        log.warning(f"{message} It is left out.")
    return servers


def _entries(top: dict[str, Any], path: Path) -> dict[str, Any] | None:
    """`~/.claude.json` keeps each project's servers under its folder. Those of the working folder count."""
    entries = top.get("mcpServers", as_dict(top.get("mcp", top)).get("servers"))
    projects = {
        Path(folder): own
        for folder, project in as_dict(top.get("projects")).items()
        if (own := as_dict(as_dict(project).get("mcpServers")))
    }
    if not projects:
        return entries if isinstance(entries, dict) else None
    here = next((folder for folder in (Path.cwd(), *Path.cwd().parents) if folder in projects), None)
    if here is None and not entries:
        if len(projects) > 1:
            folders = some([str(folder) for folder in projects])
            raise InputError(
                f"{path} has servers only for other folders. Run this in one of them: {folders}."
            )
        (here,) = projects
    return as_dict(entries) | (projects[here] if here else {})


class _Variables:
    """What `${NAME}` stands for: the environment, an editor's own variables, and the inputs that it asks for."""

    def __init__(self, path: Path, inputs: list[Any], keep: bool) -> None:
        folder = path.resolve().parent
        workspace = folder.parent if folder.name.startswith(".") else folder
        self._inputs = {str(as_dict(entry).get("id")): as_dict(entry) for entry in inputs}
        self._known = {
            "workspaceFolder": str(workspace),
            "workspaceFolderBasename": workspace.name,
            "userHome": os.path.expanduser("~"),  # noqa: PTH111
            "pathSeparator": os.sep,
            "/": os.sep,
            **({} if keep else os.environ),
        }
        self._keep = keep

    def expanded(self, text: str, where: str) -> str:
        def value(match: re.Match[str]) -> str:
            if match[1].startswith("input:") and match[1] not in self._known:
                self._known[match[1]] = self._input(match[1].removeprefix("input:"), where)
            if self._keep and match[1] not in self._known:
                return match[0].replace("${env:", "${")
            if (found := self._known.get(match[1], match[2])) is None:
                raise InputError(f"{where} uses {match[0]}, which is not set in the environment.")
            return found

        return _VARIABLE.sub(value, text)

    def _input(self, name: str, where: str) -> str:
        # An id may hold hyphens, which a shell's `export` refuses.
        variable, about = re.sub(r"\W", "_", name).upper(), self._inputs.get(name, {})
        if self._keep:
            return f"${{{variable}:-{about['default']}}}" if "default" in about else f"${{{variable}}}"
        for found in (os.environ.get(name), os.environ.get(variable), about.get("default")):
            if found is not None:
                return str(found)
        if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
            return getpass.getpass(f"{about.get('description') or name} (or set {variable}): ")
        raise InputError(f"{where} uses ${{input:{name}}}. Set {variable} in the environment.")


def _configured(name: str, entry: dict[str, Any], path: Path, variables: _Variables) -> McpServer:
    where = f"{path}: the server {name!r}"
    folder = path.resolve().parent

    def text(value: Any) -> str:
        if "\0" in str(value):
            raise InputError(f"{where} has a NUL character in one of its values.")
        return variables.expanded(str(value).lower() if isinstance(value, bool) else str(value), where)

    def place(key: str) -> Path | None:
        return folder / os.path.expanduser(text(entry[key])) if entry.get(key) else None  # noqa: PTH111

    def table(key: str) -> dict[str, str]:
        if not isinstance(entry.get(key) or {}, dict):
            raise InputError(f'{where} has a "{key}" that is not an object of names and values.')
        return {name: text(value) for name, value in as_dict(entry.get(key)).items() if value is not None}

    if url := entry.get("url") or entry.get("serverUrl") or entry.get("httpUrl"):
        return _at_url(
            name, text(url), table("headers"), str(entry.get("type") or entry.get("transport") or "")
        )
    program, arguments = entry.get("command"), entry.get("args") or []
    if not program or not isinstance(program, str | list) or not isinstance(arguments, list | str):
        raise InputError(f'{where} needs a "command" with a list of "args", or a "url".')
    if isinstance(program, str):
        program = [program] if arguments or os.path.exists(program) else split_command(program)  # noqa: PTH110
    words: Sequence[Any] = [
        *program,
        *(split_command(arguments) if isinstance(arguments, str) else arguments),
    ]
    env = _env_file(place("envFile"), where) | table("env")
    return McpServer(name, tuple(map(text, words)), env=env, cwd=place("cwd"))


def _env_file(path: Path | None, where: str) -> dict[str, str]:
    if path is None:
        return {}
    from dotenv import dotenv_values

    if not path.is_file() and path.parent.name.startswith("."):
        # Editors read `.env` in `.cursor/mcp.json` from the project's folder.
        path = path.parent.parent / path.name
    try:
        values = dotenv_values(stream=io.StringIO(read_text(path, _MAX_ENV_FILE_BYTES)), interpolate=False)
    except InputError as error:
        raise InputError(f'{where} has an "envFile" that cannot be read: {error}') from None
    return {name: value for name, value in values.items() if value is not None}


def _at_url(name: str, url: str, headers: dict[str, str], transport: str) -> McpServer:
    try:
        parts = urlsplit(url)
        port = f":{parts.port}" if parts.port else ""
    except ValueError:
        raise InputError(
            f"The address of the MCP server {name} is not a valid URL.".replace("  ", " ")
        ) from None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise InputError("An MCP server's address must start with http:// or https:// and name a host.")
    sse = transport == "sse" or (not transport and parts.path.rstrip("/").endswith("/sse"))
    # Hosted servers put keys in the path too, so only the host is ever shown.
    return McpServer(name or f"{parts.hostname}{port}", url=url, headers=headers, sse=sse)


def split_command(command: str, whose: str = "the MCP server") -> tuple[str, ...]:
    try:
        return tuple(shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command))
    except ValueError as error:
        raise InputError(f"The command of {whose} cannot be read: {str(error).lower()}.") from None
