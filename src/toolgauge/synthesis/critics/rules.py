"""The critics of a generated task that need no model: the audit's, and a few that only a writer needs."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from toolgauge.core.suite import Suite, Task
from toolgauge.core.tool import Tool, fold_name
from toolgauge.synthesis.audit import Auditor
from toolgauge.synthesis.candidates import Candidate, Verdict
from toolgauge.synthesis.critics.arguments import shown
from toolgauge.synthesis.critics.coverage import coverage_faults
from toolgauge.synthesis.critics.structure import Fault, sample_faults

NAMES = ("graph", "arguments", "values", "coverage", "leak")

_PLACEHOLDER = re.compile(
    r"|string|text|value|null|none|n/a|todo|\.\.\.|<[\w -]*>|\{+[\w -]*\}+|\[[\w -]*\]|/?path/to/.*",
    re.IGNORECASE,
)


class RuleCritics:
    def __init__(self, suite: Suite) -> None:
        self._suite, self._auditor = suite, Auditor(suite)
        self._tools = {tool.name: tool for tool in suite.tools}

    def verdicts(self, candidate: Candidate) -> list[Verdict]:
        """One for each of NAMES."""
        task, auditor = candidate.task, self._auditor
        graph = [*auditor.structure(task), *self._deprecated(task)]
        if candidate.sample:
            graph += sample_faults(task.plan, candidate.sample, auditor.names, candidate.edges_sampled)
        return [
            _verdict("graph", graph),
            self.arguments(task),
            _verdict("values", auditor.values(task, verbatim=True)),
            _verdict("coverage", coverage_faults(task, self._tools)),
            _verdict("leak", auditor.leaks(task)),
        ]

    def arguments(self, task: Task) -> Verdict:
        return _verdict("arguments", [*self._auditor.arguments(task), *self._placeholders(task)])

    def _deprecated(self, task: Task) -> Iterator[Fault]:
        called = {self._auditor.names.resolve(node.tool) for node in task.plan.nodes}
        for tool in self._suite.tools:
            if tool.deprecated and tool.name in called:
                yield Fault("deprecated_tool", f"{tool.name} is deprecated, and only a distractor.")

    def _placeholders(self, task: Task) -> Iterator[Fault]:
        context = set(map(fold_name, self._suite.rules.context))
        for node in task.plan.nodes:
            schemas = {p.name: p.schema for p in self._tools.get(node.tool, Tool(node.tool)).parameters}
            for argument in node.arguments:
                name = fold_name(argument.name or "")
                if name in context or "enum" in str(schemas.get(argument.name or "")):
                    continue
                for text in _texts(argument.value):
                    if _PLACEHOLDER.fullmatch(text.strip()) or fold_name(text) == name:
                        yield Fault(
                            "placeholder", f"{shown(text)} is a placeholder, not a value ({node.tool})."
                        )


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _verdict(critic: str, faults: Iterable[Fault]) -> Verdict:
    details = list(dict.fromkeys(fault.detail for fault in faults))
    return Verdict(critic, not details, " ".join(details))
