"""What `improve` gains with real local models.

    python benchmarks/improve_gain.py DIR SUITE... [-m MODEL] [--writer MODEL] [--base-url URL]     # resumes in DIR

A SUITE is `desk`, `shop` or `clinic`, in which five descriptions are spoilt, or the folder of TMDB, which keeps its own
descriptions and loses its TV tools. Without -m, under test is a router. It calls the tool whose description is
nearest to the request by a sentence embedding, or on TMDB the two nearest, as most of those tasks need two.
"""

import argparse
import json
import logging
import re
from functools import cache
from pathlib import Path

import yaml
from msgspec.structs import replace

import toolgauge
from toolgauge import Parameter, Tool
from toolgauge.benchmarks.registry import open_suite
from toolgauge.benchmarks.taskbench.layout import write_taskbench
from toolgauge.core.plan import Argument, Node, Plan
from toolgauge.core.suite import Suite, Task
from toolgauge.models import embeddings
from toolgauge.models.encoding import Encoder


def tools_in(entries, version):
    return tuple(
        Tool(name, entry.get(version, entry["description"]), (Parameter(entry["parameter"]),))
        for name, entry in entries.items()
    )


def spoilt_suite(entries):
    tasks = []
    for name, entry in entries.items():
        for number, request in enumerate(entry["requests"]):
            call = Node(name, (Argument(entry["parameter"], re.search(r"\[(.*)\]", request)[1]),))
            tasks.append(Task.of(f"{name}-{number}", re.sub(r"[][]", "", request), Plan(nodes=(call,))))
    return Suite("spoilt", "temporal", tools_in(entries, "spoilt"), tuple(tasks))


def film_suite(folder):
    whole = open_suite(folder)
    tasks = tuple(task for task in whole.tasks if not any("TV" in tool for tool in task.gold_tools()))
    needed = {tool for task in tasks for tool in task.gold_tools()}
    return replace(whole, tasks=tasks, tools=tuple(tool for tool in whole.tools if tool.name in needed))


@cache
def encoder():
    return Encoder(embeddings.MODEL, max_tokens=384)


@cache
def meaning(text):
    ((_, vectors),) = encoder().token_vectors([text])
    mean = vectors.mean(0)
    return mean / mean.norm()


def router(calls):
    async def route(task):
        ranked = sorted(
            task.tools, key=lambda tool: -float(meaning(tool.description) @ meaning(task.request))
        )
        return {"task_nodes": [{"task": tool.name} for tool in ranked[:calls]]}

    return route


def improved(suite, model, writer, folder, **calling):
    write_taskbench(suite, folder / "suite")
    found = toolgauge.improve(
        folder / "suite", model, writer=writer, out=folder / "improve", metric="node_f1", **calling
    )
    print(f"{folder.name}: {found.sentence()}")
    print(f"  Changed {', '.join(found.changed) or 'nothing'}, {found.added_tokens:+} tokens.")
    print(
        f"  Rewrites: {found.rewrites}, unreadable: {found.unreadable}, refused: {found.refused}.", flush=True
    )
    return found


def spoilt(name, model, writer, folder, **calling):
    entries = yaml.safe_load(Path(__file__).with_name(f"improve_{name}.yaml").read_text())
    found = improved(spoilt_suite(entries), model, writer, folder, **calling)
    test = json.loads((found.folder / "split.json").read_text())["test"]
    tools = tools_in(entries, "description")
    (intact,) = toolgauge.run(
        folder / "suite", model, tools=tools, ids=test, out=folder / "intact", **calling
    )
    score = intact.metrics["node_f1"].value
    share = found.difference / (score - found.before)
    print(
        f"  Found {sum('spoilt' in entries[tool] for tool in found.changed)} of 5 spoilt descriptions (aim: 4)."
    )
    print(
        f"  Intact ones score {100 * score:.1f}: {share:.0%} of the loss is won back (aim: 70%).", flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("suites", nargs="+")
    parser.add_argument("-m", "--model")
    parser.add_argument("--writer", default="local:HuggingFaceTB/SmolLM3-3B")
    parser.add_argument("--base-url")
    given = parser.parse_args()
    calling = {"base_url": given.base_url, "constrained": True}
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    for name in given.suites:
        if name in ("desk", "shop", "clinic"):
            spoilt(name, given.model or router(1), given.writer, given.out / name, **calling)
        else:
            improved(film_suite(name), given.model or router(2), given.writer, given.out / "tmdb", **calling)


if __name__ == "__main__":
    main()
