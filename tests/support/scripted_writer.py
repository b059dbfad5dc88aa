"""A stand-in for the models of `generate`. It fills each schema, and repeats the values that it is shown."""

import json
import random
import re

WORDS = [
    "amber",
    "birch",
    "cedar",
    "delta",
    "ember",
    "fjord",
    "grove",
    "heron",
    "islet",
    "jade",
    "kelp",
    "lotus",
    "maple",
    "nomad",
    "olive",
    "pearl",
]
APPROVAL = {"fits": True, "executable": True}


def stage(task):
    """`values`, `request` (for a plan), `judge`, `idea` (a baseline's request) or `plan`."""
    keys = set(task.schema.get("properties", ["task_nodes"]))
    stages = {"steps": "request", "fits": "judge", "task_nodes": "plan"}
    return next(
        (name for key, name in stages.items() if key in keys), "idea" if keys == {"request"} else "values"
    )


def question(task):
    return task.prompt.rpartition("\n\n")[2]


def write(task):
    chance = random.Random(f"{task.seed} {task.prompt}")
    if stage(task) == "judge":
        return APPROVAL
    if stage(task) == "values":
        return example(task.schema, chance)
    calls = re.findall(r"^\d+\. .*", question(task), re.MULTILINE)
    request = f"{' '.join(chance.sample(WORDS, 8))}: {' and '.join(map(_mention, calls))}"
    return json.dumps({"steps": [f"Do thing: {_mention(call)}" for call in calls], "request": request})


def _mention(call):
    """A call's description and its literal values."""
    parts = call.partition(". ")[2].split("; ")
    return " ".join(
        [parts[0].lower().replace("-", " "), *(part for part in parts[1:] if " action " not in part)]
    )


def example(schema, chance):
    if "enum" in schema:
        return chance.choice(schema["enum"])
    if "properties" in schema:
        return {name: example(part, chance) for name, part in schema["properties"].items()}
    if "items" in schema:
        return [example(schema["items"], chance) for _ in range(schema["minItems"])]
    if schema["type"] in ("integer", "number"):
        return max(schema.get("minimum", 2), 2)
    if schema["type"] == "boolean":
        return True
    if schema.get("format") == "date":
        return "2031-05-17"
    word = chance.choice(WORDS)
    if extension := re.search(r"\\\.\((\w+)", schema.get("pattern", "")):
        return f"{word}.{extension[1]}"
    return f"https://{word}.test/a" if "https" in schema.get("pattern", "") else word
