"""Small agent suites in GTA's layout."""

import json

from PIL import Image


def call(name, **arguments):
    function = {"name": name, "arguments": arguments}
    return {"role": "assistant", "tool_calls": [{"type": "function", "function": function}]}


def result(text, type="text"):
    return {"role": "tool", "content": {"type": type, "content": text}}


def answer(text):
    return {"role": "assistant", "content": text}


def task(request, *dialog, tools=("Calculator", "DrawBox", "AddText"), files=(), key=None):
    return {
        "tools": list(tools),
        "files": [{"type": "image", "path": file} for file in files],
        "dialogs": [{"role": "user", "content": request}, *dialog],
        "gt_answer": {"whitelist": [[key]], "blacklist": None} if isinstance(key, str) else key,
    }


SUM = task("What is 6 times 7?", call("Calculator", expression="6*7"), result("42"), answer("42"), key="42")
BOX = task(
    "Box the corner, and label it.",
    call("DrawBox", image="image/a.png", bbox="(1, 2, 30, 40)"),
    result("out.png", "image"),
    call("AddText", image="out.png", text="corner", position="lt"),
    result("labelled.png", "image"),
    answer("Done."),
    files=["image/a.png"],
)


def write_suite(folder, **tasks):
    """The folder, with a picture for each file that the tasks name."""
    (folder / "image").mkdir(parents=True, exist_ok=True)
    for entry in tasks.values():
        for file in entry["files"]:
            Image.new("RGB", (120, 80), "white").save(folder / file["path"])
    (folder / "dataset.json").write_text(json.dumps(tasks))
    return folder


def values(printed):
    return {name: score and score["value"] for name, score in printed["metrics"].items()}
