"""Turns the arguments of `run` into the tasks to ask, and the catalogue to show."""

import re
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from toolgauge.api.selection import Selection, select
from toolgauge.core.errors import InputError, log, some
from toolgauge.core.selection import demonstrations
from toolgauge.core.suite import Suite, Task
from toolgauge.core.tool import ToolNames
from toolgauge.formats.tool_desc import kind_of
from toolgauge.planning.view import Viewer

if TYPE_CHECKING:
    from toolgauge.api.catalogue import ToolSource


def tasks_and_shots(suite: Suite, selection: Selection, shots: int) -> tuple[Suite, tuple[Task, ...], int]:
    """The suite of scored tasks, the demonstrations, and how many tasks were given up to be demonstrations."""
    if shots < 0:
        raise InputError("--shots cannot be negative.")
    tasks = select(suite, selection)
    shown: list[Task] = []
    if shots:
        scored = {task.id for task in tasks}
        # A copy of a scored request under another id would give its answer away.
        requests = {task.request for task in tasks}
        fit = [task for task in _teachable(suite) if task.id in scored or task.request not in requests]
        shown = demonstrations(fit, scored, shots, selection.get("seed", 0))
    given_away = {task.request for task in shown}
    kept = tuple(task for task in tasks if task.request not in given_away)
    if len(shown) < shots or not kept:
        raise InputError(f"{suite.name} has too few sound tasks to show {shots} and still score any.")
    if len(kept) < len(tasks):
        log.info(
            f"Shown as demonstrations, so not scored: {some(t.id for t in tasks if t.request in given_away)}."
        )
    return replace(suite, tasks=kept), tuple(shown), len(tasks) - len(kept)


def with_catalogue(suite: Suite, source: "ToolSource") -> Suite:
    """The same tasks with other tools. None is dropped, so that the run can be compared with the original."""
    from toolgauge.api.catalogue import load_tools, source_name

    tools, name = load_tools(source), source_name(source)
    if suite.kind != "agent" and (kind_of(tools) == "resource") != (suite.kind == "resource"):
        ours, theirs = ("input types", "named parameters")[:: 1 if suite.kind == "resource" else -1]
        raise InputError(f"The tools of {suite.name} have {ours}, but those of {name} have {theirs}.")
    names, by_name = ToolNames(tools), {tool.name: tool for tool in tools}
    lacking = {
        task.id: {tool for tool in _gold_tools(task) if names.resolve(tool) not in names}
        for task in suite.tasks
    }
    if unsolvable := [task for task, absent in lacking.items() if absent]:
        message = (
            f"{name} lacks {some(sorted(set().union(*lacking.values())), 10)}, which {len(unsolvable):,} of the "
            f"{len(suite.tasks):,} tasks need: {some(unsolvable, 50)}."
        )
        if not any(names.resolve(tool.name) in names for tool in suite.tools):
            raise InputError(f"{name} has no tool in common with {suite.name}.")
        log.warning(f"{message} They stay in the run, and cannot be fully solved.")

    def offered(task: Task) -> Task:
        own = (by_name.get(names.resolve(tool.name)) for tool in task.tools)
        return replace(task, tools=tuple(tool for tool in own if tool))

    return replace(suite, tools=tools, tasks=tuple(map(offered, suite.tasks)))


def new_folder(suite: Suite) -> Path:
    name = re.sub(r"[^\w]+", "-", Path(suite.name).resolve().name).strip("-") or "run"
    stem = f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
    folders = (Path("runs", f"{stem}-{number}" if number > 1 else stem) for number in range(1, 10_000))
    return next(folder for folder in folders if not folder.exists())


def _gold_tools(task: Task) -> set[str]:
    return {node.tool for node in task.plan.nodes} | {turn.call.name for turn in task.turns if turn.call}


def _teachable(suite: Suite) -> list[Task]:
    """Tasks whose gold is a right answer to the prompt: known tools, and references that make its edges."""
    if suite.kind == "agent":
        return list(suite.tasks)
    viewer, tasks = Viewer(suite), []
    for task in suite.tasks:
        view = viewer.view(task.plan)
        stated = suite.kind != "resource" or viewer.view(replace(task.plan, links=())).edges == view.edges
        if view.nodes and view.sound and stated and all(tool in viewer.names for tool in view.tools):
            tasks.append(task)
    return tasks
