"""Forgives the differences from the gold that a suite's rules declare to be no mistakes."""

import re
from collections import Counter
from collections.abc import Hashable

from toolgauge.core.suite import Rules
from toolgauge.planning.view import NodeView, PlanView, Viewer

FREE_TEXT_OVERLAP = 0.5
"""Free text is right if the F1 of its words against the gold's is at least this."""


class Fairness:
    def __init__(self, rules: Rules, viewer: Viewer) -> None:
        self._free = {(viewer.tool(tool), name) for tool, names in rules.free_text.items() for name in names}
        self._harmless = set(map(viewer.tool, rules.harmless))

    def applied(self, predicted: PlanView, gold: PlanView) -> PlanView:
        if self._free:
            predicted = predicted._replace(nodes=[self._reworded(node, gold) for node in predicted.nodes])
        for tool in sorted(self._harmless.intersection(predicted.tools)):
            predicted = _without_extra_calls(tool, predicted, gold)
        return predicted

    def _reworded(self, node: NodeView, gold: PlanView) -> NodeView:
        settings = []
        for name, value in node.settings:
            if (node.tool, name) in self._free and isinstance(value, str):
                theirs = (s for other in gold.nodes if other.tool == node.tool for s in other.settings)
                wordings = sorted(text for key, text in theirs if key == name and isinstance(text, str))
                value = _nearest(value, wordings)
            settings.append((name, value))
        return NodeView(node.tool, settings)


def _nearest(text: str, wordings: list[str]) -> Hashable:
    best = max(wordings, key=lambda wording: _overlap(text, wording), default=text)
    return best if text not in wordings and _overlap(text, best) >= FREE_TEXT_OVERLAP else text


def _overlap(a: str, b: str) -> float:
    ours, theirs = (Counter(re.findall(r"\w+", text)) for text in (a, b))
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total() or 1)


def _without_extra_calls(tool: str, predicted: PlanView, gold: PlanView) -> PlanView:
    """Keeps the calls of `tool` that are most like the gold's. A gold edge may pass through the others."""
    wanted = [node for node in gold.nodes if node.tool == tool]
    calls = [node for node in predicted.nodes if node.tool == tool]
    if len(calls) <= len(wanted):
        return predicted
    right = {setting for node in wanted for setting in node.settings}
    calls.sort(
        key=lambda node: (-len(right & set(node.settings)), len(node.settings), sorted(dict(node.settings)))
    )
    into = {source for source, target in predicted.edges if target == tool}
    bridges = {(source, target) for source in into for middle, target in predicted.edges if middle == tool}
    edges = {edge for edge in predicted.edges if tool not in edge or edge in gold.edges} | (
        bridges & gold.edges
    )
    nodes = [node for node in predicted.nodes if node.tool != tool] + calls[: len(wanted)]
    return predicted._replace(nodes=nodes, edges=frozenset(edges))
