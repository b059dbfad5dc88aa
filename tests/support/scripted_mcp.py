"""An MCP server over stdio that speaks the wire format by hand, to show faults. Its argument picks one."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path


def command(behaviour, *more):
    return (sys.executable, __file__, behaviour, *map(str, more))


def _tool(name):
    return {"name": name, "description": f"Tool {name}", "inputSchema": {"type": "object", "properties": {}}}


def _page(behaviour, cursor):
    if behaviour == "empty":
        return {"tools": []}
    if behaviour == "endless":
        return {"tools": [_tool("a")], "nextCursor": "again"}
    if behaviour == "untidy":
        loose = {"properties": {"id": {"type": "int", "required": "true"}}}
        remote = {"type": "object", "properties": {"x": {"$ref": "https://schemas.invalid/x.json"}}}
        return {
            "tools": [
                {"name": "loose", "inputSchema": loose},
                {"name": "remote", "inputSchema": remote},
                {"name": "bare"},
                7,
            ]
        }
    pages = {None: ("first", ""), "": ("second.dotted", "3"), "3": ("third", None)}
    name, following = pages[cursor]
    return {"tools": [_tool(name)]} | ({} if following is None else {"nextCursor": following})


def _result(behaviour, method, params):
    if method == "initialize":
        about = {"name": "scripted", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        if behaviour == "dies-listing":
            sys.exit("the database is locked")
        if behaviour == "hangs-listing":
            time.sleep(600)
        return _page(behaviour, params.get("cursor"))
    if method == "tools/call":
        if params["name"] == "third":
            sys.exit("out of memory")
        return {
            "content": [{"type": "text", "text": json.dumps(params["arguments"])}],
            "isError": params["name"] != "first",
        }
    return None


def _serve(behaviour, *more):
    if behaviour == "dies":
        sys.exit(f"cannot log in with {os.environ.get('API_KEY')}")
    if behaviour == "hangs":
        child = subprocess.Popen(["sleep", "600"])
        Path(more[0]).write_text(f"{os.getpid()} {child.pid}")
        time.sleep(600)
    if behaviour == "chatty":
        print("Server running on stdio", flush=True)
    for line in sys.stdin:
        message = json.loads(line)
        if "id" not in message:
            continue
        result = _result(behaviour, message["method"], message.get("params") or {})
        if result is None and behaviour == "strict":
            return
        body = (
            {"error": {"code": -32601, "message": "Method not found"}}
            if result is None
            else {"result": result}
        )
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **body}), flush=True)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
