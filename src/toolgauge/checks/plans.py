"""Two plans as the `strict` protocol compares them: call by call, and without the differences that are no mistakes."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import Struct

from toolgauge.checks.values import LIKE, comparable, matches, media_kind, schema_of, with_numbers
from toolgauge.core.graph import schema_at
from toolgauge.core.plan import Argument, Plan, Ref, Template, references_in
from toolgauge.core.suite import Suite
from toolgauge.core.tool import Tool, ToolNames, fold_name
from toolgauge.stats.assignment import best_pairs

Edge = tuple[str, str]
Place = tuple[int, int]
"""The indexes of a gold call and of a predicted one."""

_BROKEN = "broken reference"
_STEP = re.compile(r"\.[^.\[]+|\[\d+\]")


class Setting(Struct, frozen=True, gc=False):
    """An argument, and its `place` among those written. A positional one is named after its type."""

    name: str
    value: Any
    place: int


class NodeView(Struct, frozen=True, gc=False):
    """`tool` is the first among the equivalents of the one that is `called`."""

    tool: str
    called: str
    settings: list[Setting]


class PlanView(NamedTuple):
    """`sound` is false if a reference is broken, or is one that the declared links do not support."""

    nodes: list[NodeView]
    edges: frozenset[Edge]
    broken_references: int
    sound: bool

    @property
    def tools(self) -> list[str]:
        return [node.tool for node in self.nodes]


class Fit(Struct, frozen=True, gc=False):
    """How one call agrees with a gold call of its tool.

    `named` and `valued` count the arguments with the right name, and with the right value too.
    `unmet` and `wrong` are the gold's arguments and the call's that are not among the latter.
    """

    named: int
    valued: int
    unmet: list[Setting]
    wrong: list[Setting]

    @property
    def whole(self) -> bool:
        return not self.unmet and not self.wrong

    @property
    def faults(self) -> int:
        """A misnamed argument is one fault, not one that is absent and one that is added."""
        return max(len(self.unmet), len(self.wrong))


class PlanMatch(NamedTuple):
    """`pairs` holds each call at most once. `extra` are the unpaired predicted calls that are not harmless."""

    gold: PlanView
    predicted: PlanView
    pairs: dict[Place, Fit]
    missing: list[int]
    extra: list[int]


class Viewer:
    def __init__(self, suite: Suite) -> None:
        self.names = ToolNames(suite.tools)
        self.positional = suite.kind == "resource"
        # TaskBench writes numbers as text. A generated suite has the user's own tools.
        self._spells_numbers = suite.kind == "temporal" and not suite.about
        self._outputs = {tool.name: (*tool.output_types, "none")[0] for tool in suite.tools}
        rules, resolve = suite.rules, self.names.resolve
        self._stands_for = {resolve(tool): resolve(group[0]) for group in rules.equivalent for tool in group}
        self._parameters = {tool.name: ToolNames(tool.parameters) for tool in suite.tools}
        self._context = {fold_name(name): value for name, value in rules.context.items()}
        self._declared = {(tool.name, p.name): p for tool in suite.tools for p in tool.parameters}
        unordered = {(resolve(tool), name) for tool, names in rules.unordered.items() for name in names}
        self._schemas = {
            key: schema_of(parameter) | ({"uniqueItems": True} if key in unordered else {})
            for key, parameter in self._declared.items()
        }
        self._free = {(resolve(tool), name) for tool, names in rules.free_text.items() for name in names}

    def tool(self, name: str) -> str:
        """The catalogue's spelling of a tool, or of the first among its equivalents."""
        known = self.names.resolve(name)
        return self._stands_for.get(known, known)

    def view(self, plan: Plan) -> PlanView:
        called = [self.names.resolve(node.tool) for node in plan.nodes]
        tools = [self._stands_for.get(name, name) for name in called] if self._stands_for else called
        nodes, implied, broken = [], set(), 0
        for index, node in enumerate(plan.nodes):
            settings = []
            for place, argument in enumerate(node.arguments):
                value = argument.value
                if self.positional:
                    # Nearly every argument is one of these two, so they take a short way.
                    if type(value) is str:
                        settings.append(_positional_text(value, place))
                        continue
                    if type(value) is Ref and 0 <= value.node < len(tools) and value.node != index:
                        implied.add((producer := tools[value.node], tools[index]))
                        settings.append(
                            Setting(self._outputs.get(producer, "other"), ("output of", (producer,)), place)
                        )
                        continue
                references = [] if isinstance(value, str) else list(references_in(value))
                for reference in references:
                    if plan.is_valid(reference, index):
                        implied.add((tools[reference.node], tools[index]))
                    else:
                        broken += 1
                if self.positional:
                    settings.append(Setting(*self._by_type(value, references, tools, index), place))
                elif setting := self._by_name(argument, called[index], place):
                    settings.append(setting)
            nodes.append(NodeView(tools[index], called[index], settings))
        declared = {
            (
                tools[a] if isinstance(a, int) else self.tool(a),
                tools[b] if isinstance(b, int) else self.tool(b),
            )
            for a, b in plan.links
        }
        edges = frozenset(declared or implied)
        return PlanView(nodes, edges, broken, sound=not broken and implied <= edges)

    def same_value(self, given: Any, wanted: Any, tool: str, name: str) -> bool:
        """Of one parameter, by its declared type and the suite's rules. References are written out."""
        if isinstance(wanted, str) and (tool, name) in self._free:
            wanted = {LIKE: wanted}
        return self._matches(wanted, given, tool, name)

    def _matches(self, wanted: Any, given: Any, tool: str, name: str) -> bool:
        schema = self._schemas.get((tool, name), {})
        if self._spells_numbers and "type" not in schema:
            wanted = with_numbers(wanted)
        return matches(wanted, given, schema, any_case=True)

    def allows_default(self, wanted: Any, tool: str, name: str) -> bool:
        """Whether the gold's value, such as a choice of alternatives, is met by leaving the parameter out."""
        declared = self._declared.get((tool, name))
        if declared is None or declared.required or not isinstance(wanted, dict):
            return False
        return self.same_value(declared.schema.get("default"), _written(wanted, {}), tool, name)

    def _by_type(
        self, value: Any, references: list[Ref], tools: list[str], index: int
    ) -> tuple[str, Hashable]:
        if references:
            producers = tuple(
                tools[each.node] if _is_valid(each, len(tools), index) else None for each in references
            )
            name = _BROKEN if producers[0] is None else self._outputs.get(producers[0], "other")
            return name, ("output of", producers)
        while isinstance(value, list) and len(value) == 1:
            value = value[0]
        sample = value[0] if isinstance(value, list) and value else value
        return media_kind(sample) if isinstance(sample, str) else "text", _hashable(value)

    def _by_name(self, argument: Argument, tool: str, place: int) -> Setting | None:
        """None for a value that goes without saying: a default, or the suite's context."""
        written, value = argument.name or "", argument.value
        name = self._parameters[tool].resolve(written) if tool in self._parameters else fold_name(written)
        declared = self._declared.get((tool, name))
        if declared and "default" in declared.schema:
            if self._is_exactly(value, declared.schema["default"], tool, name):
                return None
        elif declared and value is None and not declared.required:
            return None
        key = self._context and fold_name(name)
        if key and key in self._context and self._is_exactly(value, self._context[key], tool, name):
            return None
        return Setting(name, value, place)

    def _is_exactly(self, value: Any, wanted: Any, tool: str, name: str) -> bool:
        return self._matches(wanted, _written(value, {}), tool, name)


class PlanMatcher:
    """Pairs predicted and gold calls one to one, so that values cannot be right in the wrong call."""

    def __init__(self, suite: Suite) -> None:
        self.viewer = Viewer(suite)
        self._harmless = set(map(self.viewer.tool, suite.rules.harmless))
        self._tools = {tool.name: tool for tool in suite.tools}

    def match(self, gold_plan: Plan, plan: Plan) -> PlanMatch:
        gold, predicted = self.viewer.view(gold_plan), self.viewer.view(plan)
        pairs = _CallPairing(self.viewer, self._tools, gold.nodes, predicted.nodes).best()
        missing = _others(len(gold.nodes), [ours for ours, _ in pairs])
        extra = _others(len(predicted.nodes), [theirs for _, theirs in pairs])
        for tool in sorted(self._harmless and self._harmless & {predicted.nodes[i].tool for i in extra}):
            predicted = predicted._replace(edges=_edges_around(tool, predicted.edges, gold.edges))
            extra = [index for index in extra if predicted.nodes[index].tool != tool]
        return PlanMatch(gold, predicted, pairs, missing, extra)

    def may_write(self, node: NodeView) -> bool:
        """True unless the catalogue says otherwise, by a read-only hint or by the HTTP method."""
        tool = self._tools.get(node.called)
        return not (
            tool and tool.hints.get("read_only", (tool.operation or "").startswith(("GET ", "HEAD ")))
        )


class _CallPairing:
    """The work on one predicted plan."""

    def __init__(
        self, viewer: Viewer, tools: dict[str, Tool], gold: list[NodeView], predicted: list[NodeView]
    ) -> None:
        self._viewer, self._tools, self._gold, self._predicted = viewer, tools, gold, predicted
        self._apart: set[Place] = set()
        """Calls of one tool whose outputs cannot stand for each other, since either has a closer partner."""

    def best(self) -> dict[Place, Fit]:
        calls: dict[str, tuple[list[int], list[int]]] = {}
        for index, node in enumerate(self._gold):
            calls.setdefault(node.tool, ([], []))[0].append(index)
        for index, node in enumerate(self._predicted):
            if node.tool in calls:
                calls[node.tool][1].append(index)
        fits = {(a, b): self._fit(a, b) for ours, theirs in calls.values() for a in ours for b in theirs}
        repeated = [(ours, theirs) for ours, theirs in calls.values() if len(ours) * len(theirs) > 1]
        if not repeated:
            return fits
        # Each round tells apart the calls that are fed by those which the last one told apart.
        while not self._viewer.positional and (apart := self._outdone(fits) - self._apart):
            self._apart |= apart
            fits = {place: self._fit(*place) for place in fits}
        for ours, theirs in repeated:
            block = [[fits.pop((a, b)) for b in theirs] for a in ours]
            for row, column in best_pairs([[_merit(fit) for fit in row] for row in block]):
                fits[ours[row], theirs[column]] = block[row][column]
        return fits

    def _outdone(self, fits: dict[Place, Fit]) -> set[Place]:
        closeness = {place: (fit.whole, fit.valued) for place, fit in fits.items()}
        closest: list[dict[int, tuple[bool, int]]] = [defaultdict(lambda: (False, 0)) for _ in range(2)]
        for place, close in closeness.items():
            for side, index in zip(closest, place, strict=True):
                side[index] = max(side[index], close)
        return {(a, b) for (a, b), close in closeness.items() if close < max(closest[0][a], closest[1][b])}

    def _fit(self, ours: int, theirs: int) -> Fit:
        wanted, given = self._gold[ours].settings, self._predicted[theirs].settings
        positional = self._viewer.positional
        if positional and wanted == given:
            return Fit(len(wanted), len(wanted), [], [])
        unmet, wrong = list(wanted), []
        for setting in given:
            for other in unmet:
                if other.name == setting.name and (
                    other.value == setting.value if positional else self._same(setting, other, ours, theirs)
                ):
                    unmet.remove(other)
                    break
            else:
                wrong.append(setting)
        named = valued = len(wanted) - len(unmet)
        if unmet:
            names = [setting.name for setting in wrong]
            for setting in tuple(unmet):
                if setting.name in names:
                    names.remove(setting.name)
                    named += 1
                elif self._viewer.allows_default(setting.value, self._gold[ours].called, setting.name):
                    unmet.remove(setting)
        return Fit(named, valued, unmet, wrong)

    def _same(self, given: Setting, wanted: Setting, ours: int, theirs: int) -> bool:
        value, gold = given.value, wanted.value
        if not (isinstance(value, str) and isinstance(gold, str)):
            unused, renamed = list(dict.fromkeys(references_in(gold))), {}
            sources = list(unused)
            for reference in dict.fromkeys(references_in(value)):
                fitting = (r for r in (*unused, *sources) if self._same_source(reference, r, ours, theirs))
                if (found := next(fitting, None)) is None:
                    return False
                renamed[reference] = found
                unused = [each for each in unused if each != found]
            if unused and isinstance(gold, Ref | Template):
                return False
            value, gold = _written(value, renamed), _written(gold, {})
        return self._viewer.same_value(value, gold, self._gold[ours].called, wanted.name)

    def _same_source(self, given: Ref, wanted: Ref, ours: int, theirs: int) -> bool:
        valid = _is_valid(wanted, len(self._gold), ours), _is_valid(given, len(self._predicted), theirs)
        if not all(valid):
            return not any(valid)
        gold, node = self._gold[wanted.node], self._predicted[given.node]
        if gold.tool != node.tool or (wanted.node, given.node) in self._apart:
            return False
        tool = self._tools.get(gold.called) if gold.called == node.called else None
        return _same_field(given.field, wanted.field, (tool and tool.output_schema) or {})


@lru_cache(maxsize=256)
def _positional_text(text: str, place: int) -> Setting:
    return Setting(media_kind(text), comparable(text), place)


def _same_field(given: str, wanted: str, output: dict[str, Any]) -> bool:
    """The prompts allow a reference that stops short of the part, so only one to another part is wrong."""
    if given == wanted or not wanted or schema_at(output, wanted) is None:
        return True
    ours, theirs = _STEP.findall(wanted), _STEP.findall(given)
    if theirs == ours[: len(theirs)]:
        return True
    # A model is not shown every path, and in `native` style none.
    return schema_at(output, given) is None and theirs[-1] == ours[-1]


def _merit(fit: Fit) -> Sequence[int]:
    return fit.whole, fit.valued, fit.named, -len(fit.wrong), -fit.faults


def _others(size: int, taken: list[int]) -> list[int]:
    return [] if len(taken) == size else [index for index in range(size) if index not in taken]


def _is_valid(reference: Ref, size: int, consumer: int) -> bool:
    return 0 <= reference.node < size and reference.node != consumer


def _edges_around(tool: str, edges: frozenset[Edge], gold: frozenset[Edge]) -> frozenset[Edge]:
    """Without those of a harmless tool's extra calls, through which a gold edge may pass."""
    into = {source for source, target in edges if target == tool}
    bridges = {(source, target) for source in into for middle, target in edges if middle == tool}
    return frozenset({edge for edge in edges if tool not in edge or edge in gold} | (bridges & gold))


def _written(value: Any, renamed: dict[Ref, Ref]) -> Any:
    """Plain JSON, in which each reference is the text of the one that it is renamed to."""
    if isinstance(value, Ref):
        return str(renamed.get(value, value))
    if isinstance(value, Template):
        return "".join(_written(part, renamed) for part in value.parts)
    if isinstance(value, list | tuple):
        return [_written(item, renamed) for item in value]
    if isinstance(value, dict):
        return {key: _written(item, renamed) for key, item in value.items()}
    return value


def _hashable(value: Any) -> Hashable:
    """Of a positional value without references, which has no declared type."""
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    return ("list", *map(_hashable, value)) if isinstance(value, list | tuple) else comparable(value)
