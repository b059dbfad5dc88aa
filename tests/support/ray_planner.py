"""A deterministic planner in a user's files, which tells on the board where it runs and can be held up."""

import os
from pathlib import Path
from typing import NamedTuple

MODEL = "python:code/planner.py:plan"

_PLANNER = """
import os, sys, time
from pathlib import Path

BOARD, NODE = Path(os.environ["TEST_BOARD"]), os.environ["TEST_NODE"]

def tell(*facts):
    with (BOARD / "events").open("a") as events:
        events.write("|".join(map(str, facts)) + "\\n")

tell("import", NODE, os.getpid(), "")

def plan(task):
    from parts.choice import choose

    print("A planner's chatter.")
    seen = [Path({secret!r}).exists(), os.environ.get("PLANNER_KEY"), os.environ.get("CUDA_VISIBLE_DEVICES")]
    tell("call", NODE, os.getpid(), task.id, *seen)
    while (hold := BOARD / f"hold-{{NODE}}").exists() and (BOARD / "events").read_text().count("call|") > 10:
        tell("held", NODE, os.getpid(), task.id)
        while hold.exists():
            time.sleep(0.05)
    return choose(task)
"""
_CHOICE = """
def choose(task):
    words = set(task.request.lower().split())
    tools = sorted(task.tools, key=lambda tool: -len(words & set(tool.description.lower().split())))[:2]
    return {"task_steps": [task.request], "task_nodes": [{"task": t.name, "arguments": []} for t in tools]}
"""


class Event(NamedTuple):
    kind: str
    node: str
    pid: str
    task: str
    sees_drivers_files: str = ""
    key: str = ""
    gpus: str = ""


class Board:
    def __init__(self, folder):
        self.folder = folder
        self.clear()

    def clear(self):
        for path in self.folder.iterdir():
            path.unlink()
        (self.folder / "events").touch()

    def events(self, kind):
        lines = (self.folder / "events").read_text().split("\n")[:-1]
        return [Event(*line.split("|")) for line in lines if line.startswith(kind)]

    def hold(self, *nodes):
        """After ten calls in all, a call on one of these nodes does not return."""
        for node in nodes:
            (self.folder / f"hold-{node}").touch()

    def release(self):
        for path in self.folder.glob("hold-*"):
            path.unlink()


def write_planner():
    code = Path("code").resolve()
    (code / "parts").mkdir(parents=True)
    (code / "planner.py").write_text(_PLANNER.format(secret=os.fspath(code / "planner.py")))
    (code / "parts" / "__init__.py").touch()
    (code / "parts" / "choice.py").write_text(_CHOICE)
