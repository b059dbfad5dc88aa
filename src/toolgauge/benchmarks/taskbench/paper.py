"""The `paper` protocol: TaskBench's published rules, quirks included, applied to a plan as it was written."""

from typing import Any, NamedTuple

from rapidfuzz.distance import Indel

from toolgauge.checks.values import EXTENSIONS
from toolgauge.core.plan import Plan
from toolgauge.core.scores import Tally
from toolgauge.core.suite import Suite, Task
from toolgauge.formats.plans import plan_json

_UNREADABLE = (TypeError, LookupError, AttributeError, ValueError)
_STEP_KEYS = ("task", "step", "id", "step_name")


class Reading(NamedTuple):
    tools: list[str]
    edges: set[tuple[str, str]]
    names: set[str]
    values: set[str]


class PaperJudge:
    def __init__(self, suite: Suite) -> None:
        self._positional = suite.kind == "resource"
        self._needs_links = suite.kind == "temporal"
        self._real_names = {self._spelled(tool.name): tool.name for tool in suite.tools}
        self._symbols = {name: number for number, name in enumerate(self._real_names, 1)}
        self._outputs = {self._spelled(tool.name): (*tool.output_types, "none")[0] for tool in suite.tools}

    def tally(self, task: Task, plan: Plan, has_parameters: bool) -> Tally | None:
        """None for a plan that the original would drop."""
        predicted = self._read(plan, has_parameters)
        if predicted is None:
            return None
        # The original cannot read some of its own later releases, so gold falls back to a clean spelling.
        gold = self._read(task.plan, has_parameters) or self._read_as(_clean(task.plan), has_parameters)
        wanted, given = ({tool for tool in side.tools if tool in self._symbols} for side in (gold, predicted))
        same_nodes, same_edges = set(gold.tools) == set(predicted.tools), gold.edges == predicted.edges
        sequences = ([self._symbols.get(tool, 0) for tool in side.tools] for side in (gold, predicted))
        counts: dict[str, tuple[float, float]] = {
            "node_f1": _f1(wanted, given),
            "edge_f1": _f1(gold.edges, predicted.edges),
            "ned": (Indel.normalized_distance(*sequences), 1),
            "node_set_acc": (same_nodes, 1),
            "graph_acc": (same_nodes and same_edges, 1),
        }
        if gold.edges:
            counts["edge_set_acc"] = (same_edges, 1)
        if has_parameters:
            counts["param_name_f1"] = _f1(gold.names, predicted.names)
            counts["param_value_f1"] = _f1(gold.values, predicted.values)
        tools = {
            self._real_names[tool]: (
                int(tool in wanted and tool in given),
                int(tool in given),
                int(tool in wanted),
            )
            for tool in wanted | given
        }
        return Tally(counts, tools, passed=same_nodes and same_edges)

    def _spelled(self, tool: str) -> str:
        return tool.replace("_", " ") if self._positional else tool

    def _read(self, plan: Plan, has_parameters: bool) -> Reading | None:
        try:
            return self._read_as(plan.written or plan_json(plan), has_parameters)
        except _UNREADABLE:
            return None

    def _read_as(self, written: dict[str, Any], has_parameters: bool) -> Reading:
        nodes = written["task_nodes"]
        reading = Reading([self._spelled(node["task"]) + "" for node in nodes], set(), set(), set())
        for index, node in enumerate(nodes):
            arguments = (node.get("arguments") or []) if has_parameters else []
            if self._positional:
                listed = [arguments] if isinstance(arguments, str) else arguments
                pairs = [self._typed(argument, index, node["task"], reading) for argument in listed]
            elif isinstance(arguments, dict) and not self._needs_links:
                pairs = list(arguments.items())
            else:
                pairs = [(argument["name"], argument["value"]) for argument in arguments]
            for name, value in filter(None, pairs):
                reading.names.add(f"{reading.tools[index]}-{name}")
                reading.values.add(f"{reading.tools[index]}-{name}-{value}")
        if not self._positional:
            links = written["task_links"] if self._needs_links else written.get("task_links", [])
            reading.edges.update((str(link["source"]), str(link["target"])) for link in links)
        return reading

    def _typed(self, argument: Any, index: int, target: str, reading: Reading) -> tuple[str, str] | None:
        try:
            if isinstance(argument, dict):
                argument = list(argument.values())[0]  # noqa: RUF015  (an empty object must raise IndexError)
            if isinstance(argument, list):
                argument = " ".join(argument)
            if not isinstance(argument, str):
                return None
            if "<node-" not in argument:
                return _kind_anywhere(argument), argument
            source = int(argument[argument.index("<node-") + len("<node-") : argument.index(">")])
            producer = reading.tools[source]
        except _UNREADABLE:
            return None
        if source == index:
            return None
        reading.edges.add((producer, target))
        return self._outputs.get(producer, "other"), producer


def steps_text(plan: Plan) -> str:
    steps: Any = written.get("task_steps", "") if (written := plan.written) else list(plan.steps)
    try:
        if isinstance(steps, str):
            return steps
        if isinstance(steps[0], str):
            return "\n".join(steps)
        key = next((key for key in _STEP_KEYS if key in steps[0]), "description")
        return "\n".join(step[key] for step in steps)
    except _UNREADABLE:
        return str(steps)


def _clean(plan: Plan) -> dict[str, Any]:
    written = plan_json(plan)
    for node, entry in zip(plan.nodes, written["task_nodes"], strict=True):
        pairs = zip(node.arguments, entry["arguments"], strict=True)
        # The value comes first, because a resource suite reads an object as its first value.
        entry["arguments"] = [
            {"value": given if argument.name is None else given["value"], "name": argument.name or ""}
            for argument, given in pairs
        ]
    return written


def _kind_anywhere(text: str) -> str:
    if "." not in text:
        return "text"
    found = (kind for kind, extensions in EXTENSIONS.items() for each in extensions if f".{each}" in text)
    return next(found, "text")


def _f1(wanted: set[Any], given: set[Any]) -> tuple[float, float]:
    return 2 * len(wanted & given), len(wanted) + len(given)
