"""A fix to a task, as the editor holds it: its checks, and the task that it makes."""

from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any

from msgspec import Meta, Struct

from toolgauge.core.errors import InputError
from toolgauge.core.json_text import loads
from toolgauge.core.plan import Argument, Node, Plan, plain_value
from toolgauge.core.suite import Task
from toolgauge.formats.plans import parse_value, plan_json
from toolgauge.reviewing.views import value_text

EDGES_FIXED = "edges_fixed_in_review"
"""The field that tells the audit why a task's edges may differ from the subgraph that it was written for."""

FAULT_KINDS = ("empty_request", "broken_reference", "broken_link", "cycle")
"""The audit's kinds of finding that `faults` covers."""


class DraftArgument(Struct, frozen=True):
    """`text` is the value itself, or its JSON if `json` is set."""

    name: str | None
    text: str
    json: bool = False


class Draft(Struct, frozen=True):
    """`arguments` has a list for each of the task's calls. An edge's end is a call's index, or a stray name."""

    request: str
    steps: tuple[str, ...]
    arguments: tuple[tuple[DraftArgument, ...], ...]
    edges: Annotated[tuple[tuple[int | str, int | str], ...], Meta(max_length=5000)]


def calls_are_fixed(task: Task) -> bool:
    """Recorded results and answers would no longer belong to calls that were changed."""
    return bool(task.turns) or any(call.result for turn in task.user_turns for call in turn.solution)


def draft_of(task: Task) -> Draft:
    arguments = tuple(
        tuple(
            DraftArgument(a.name, value_text(a.value), not isinstance(plain_value(a.value), str))
            for a in node.arguments
        )
        for node in task.plan.nodes
    )
    return Draft(task.request, task.plan.steps, arguments, task.plan.links)


def edited(task: Task, draft: Draft) -> Task:
    """The task as the draft has it. Raises InputError if the draft cannot be read."""
    before = draft_of(task)
    if len(draft.arguments) != len(before.arguments):
        raise InputError("A fix cannot add or remove calls.")
    if calls_are_fixed(task) and (draft.arguments, draft.edges) != (before.arguments, before.edges):
        raise InputError("This task's calls were executed, so only its wording can be fixed.")
    if task.is_written and (any(map(str.strip, draft.steps)) or draft.edges != before.edges):
        raise InputError("A task file has no steps or edges. Its request and arguments can be fixed.")
    nodes = tuple(
        node if arguments == old else Node(node.tool, tuple(_argument(a, index) for a in arguments))
        for index, (node, arguments, old) in enumerate(
            zip(task.plan.nodes, draft.arguments, before.arguments, strict=True)
        )
    )
    for end in (end for edge in draft.edges for end in edge):
        if isinstance(end, int) and not 0 <= end < len(nodes):
            raise InputError(f"An edge ends at node-{end}, which does not exist.")
    steps = draft.steps if draft.steps == before.steps else tuple(filter(None, map(str.strip, draft.steps)))
    plan = Plan(steps, nodes, draft.edges)
    plan = plan.read_from(_written(task.plan, plan))
    task = task.revised(request=draft.request)
    if set(plan.edges()) == set(task.plan.edges()):
        return task.revised(plan)
    return task.revised(plan, shape=plan.shape(), extra=task.extra | {EDGES_FIXED: True})


def faults(task: Task) -> list[str]:
    """What no fix may leave in a task. The audit's findings are only advice."""
    plan = task.plan
    found = [] if task.request.strip() else ["The request is empty."]
    found += (
        f"node-{index} refers to {reference}, which is {'itself' if reference.node == index else 'no call'}."
        for index, node in enumerate(plan.nodes)
        for reference in node.references()
        if not plan.is_valid(reference, index)
    )
    found += (
        f"An edge ends at {end!r}, which is no call."
        for edge in plan.links
        for end in edge
        if isinstance(end, str)
    )
    if len(set(plan.links)) < len(plan.links):
        found.append("An edge is listed twice.")
    order: TopologicalSorter[int] = TopologicalSorter()
    for source, target in [*plan.edges(), *plan.implied_edges()]:
        order.add(target, source)
    try:
        order.prepare()
    except CycleError as error:
        found.append(
            f"The edges and references go in a circle: {' → '.join(f'node-{n}' for n in error.args[1])}."
        )
    return list(dict.fromkeys(found))


def _argument(argument: DraftArgument, index: int) -> Argument:
    if argument.name is not None and not argument.name.strip():
        raise InputError(f"An argument of node-{index} has no name.")
    try:
        value = loads(argument.text) if argument.json else argument.text
    except ValueError:
        raise InputError(
            f"An argument of node-{index} is marked as JSON, but is not: {argument.text[:60]}"
        ) from None
    return Argument(argument.name and argument.name.strip(), parse_value(value))


def _written(old: Plan, new: Plan) -> dict[str, Any]:
    """The new plan's JSON, spelled as the old one's wherever the two agree."""
    fresh = plan_json(new)
    written = old.written or plan_json(old)
    if new.steps != old.steps:
        written["task_steps"] = fresh["task_steps"]
    if new.nodes != old.nodes:
        written["task_nodes"] = [
            entry if before == after else _without_arguments(entry) | {"arguments": made["arguments"]}
            for entry, before, after, made in zip(
                _listed(written["task_nodes"]), old.nodes, new.nodes, fresh["task_nodes"], strict=True
            )
        ]
    if new.links != old.links:
        # Where a tool repeats, only indexes say for certain which of its nodes a link means.
        distinct = len({node.tool for node in new.nodes}) == len(new.nodes)
        kept = dict(zip(old.links, _listed(written.get("task_links")), strict=False)) if distinct else {}
        written["task_links"] = [kept.get(*pair) for pair in zip(new.links, fresh["task_links"], strict=True)]
    elif new.nodes != old.nodes and len({node.tool for node in new.nodes}) < len(new.nodes):
        written["task_links"] = fresh["task_links"]
    return written


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _without_arguments(entry: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value for key, value in entry.items() if key.lower() not in ("arguments", "parameters", "args")
    }
