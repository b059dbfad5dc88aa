"""Small suites and plans for tests."""

import json
from pathlib import Path

from support.service import Say

SEARCH = {"id": "Text Search", "desc": "Searches.", "input-type": ["text"], "output-type": ["text"]}
DRAW = {"id": "Draw", "desc": "Draws.", "input-type": ["text"], "output-type": ["image"]}
CAPTION = {"id": "Caption", "desc": "Captions.", "input-type": ["image", "text"], "output-type": ["image"]}


def node(tool, *arguments, **named):
    return {"task": tool, "arguments": [*arguments, *({"name": k, "value": v} for k, v in named.items())]}


def plan(*nodes, links=(), steps=("Look it up",)):
    pairs = [{"source": source, "target": target} for source, target in links]
    return {"task_steps": list(steps), "task_nodes": list(nodes), "task_links": pairs}


def write_lines(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return Path(path)


def write_suite(folder, plans, tools=(SEARCH, DRAW, CAPTION), rules=None):
    """Task `n` has the request `topic n`."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tool_desc.json").write_text(json.dumps({"nodes": list(tools)}))
    write_lines(
        folder / "data.json", ({"id": str(n), "user_request": f"topic {n}", **p} for n, p in enumerate(plans))
    )
    if rules:
        (folder / "suite.json").write_text(json.dumps({"version": 1, "rules": rules}))
    return folder


def search_suite(tasks, folder="suite"):
    return write_suite(folder, [plan(node("Text Search", f"topic {n}")) for n in range(tasks)])


def right_answer(received):
    """The gold of a task of `search_suite`."""
    return Say(json.dumps(plan(node("Text Search", received.text))))


def values(result):
    metrics = result["metrics"] if isinstance(result, dict) else result.to_dict()["metrics"]
    return {name: score and score["value"] for name, score in metrics.items()}
