"""A small MCP server that keeps notes as files in its working folder, and can crash or hang.

Its argument is a folder outside the world, where it logs its starts and finds which fault to show.
"""

import json
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path

OUTSIDE = Path(sys.argv[1]) if __name__ == "__main__" else None


def list_notes():
    """Lists the names of all notes"""
    return "\n".join(sorted(path.name for path in Path().glob("*.txt")))


def read_note(name):
    """Returns the text of a note"""
    return Path(name).read_text() if Path(name).is_file() else f"Nothing is called {name}."


def peek_note(name):
    """Returns the text of a note, and marks it as seen"""
    text = Path(name).read_text()
    Path(f"{name}.seen").touch()
    return text


def write_note(name, text):
    """Writes a note, replacing any of that name"""
    Path(name).write_text(text)
    return f"Saved in {Path.cwd()}"


def append_note(name, text):
    """Appends text to a note"""
    Path(name).write_text(Path(name).read_text() + text)
    return "Appended"


def delete_note(name):
    """Deletes a note"""
    Path(name).unlink()
    return "Deleted"


def stamp_note(name):
    """Stamps a note with a new ticket"""
    Path(name).write_text(f"{Path(name).read_text()}ticket {uuid.uuid4().hex}")
    return "Stamped"


TOOLS = {
    f.__name__: f
    for f in (list_notes, read_note, peek_note, write_note, append_note, delete_note, stamp_note)
}


def _definition(name, function):
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    schema = {"type": "object", "properties": {n: {"type": "string"} for n in names}, "required": list(names)}
    description = os.environ.get(f"ABOUT_{name}", function.__doc__)
    hints = {"readOnlyHint": name.startswith(("list", "read", "peek"))}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}


def _show_fault(arguments):
    """A file `crash` or `hang` outside names the note that sets the fault off."""
    for fault in ("crash", "hang"):
        if (OUTSIDE / fault).exists() and (OUTSIDE / fault).read_text() == arguments.get("name"):
            child = subprocess.Popen(["sleep", "600"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            _log(child.pid)
            (OUTSIDE / "faulted").touch()
            sys.exit("the disk is on fire") if fault == "crash" else time.sleep(600)


def _log(process):
    with (OUTSIDE / "started").open("a") as log:
        print(process, Path.cwd(), file=log)


def _result(method, params):
    if method == "initialize":
        about = {"name": "notes", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return {"tools": [_definition(*each) for each in TOOLS.items()]}
    if method != "tools/call":
        return None
    _show_fault(arguments := params.get("arguments") or {})
    try:
        text, failed = TOOLS[params["name"]](**arguments), False
    except OSError as error:
        text, failed = str(error), True
    return {"content": [{"type": "text", "text": text}], "isError": failed}


if __name__ == "__main__":
    _log(os.getpid())
    for line in sys.stdin:
        if "id" in (message := json.loads(line)):
            result = _result(message["method"], message.get("params") or {})
            body = {"error": {"code": -32601, "message": "Unknown"}} if result is None else {"result": result}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **body}), flush=True)
