"""Puts a candidate before every critic that judges it alone. The free ones come first."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from toolgauge.core.suite import Suite, Task
from toolgauge.core.tool import fold_name
from toolgauge.engine.caller import Caller
from toolgauge.engine.jobs import Conversation
from toolgauge.synthesis.audit import Auditor
from toolgauge.synthesis.candidates import WRITER, Candidate, Verdict
from toolgauge.synthesis.critics import judge, round_trip
from toolgauge.synthesis.critics.arguments import shown
from toolgauge.synthesis.critics.structure import Fault, sample_faults

_PLACEHOLDER = re.compile(
    r"|string|text|value|null|none|n/a|todo|\.\.\.|<[\w -]*>|\{+[\w -]*\}+|\[[\w -]*\]|/?path/to/.*|your[_ -].*",
    re.I,
)


class Panel:
    def __init__(self, suite: Suite, critic: Caller, planner: Caller | None = None) -> None:
        """`planner` makes the round trip, if there is one."""
        self._suite, self._auditor = suite, Auditor(suite)
        self._critic, self._planner = critic, planner
        self._trip = round_trip.RoundTrip(suite, planner.model.any_schema) if planner else None
        self.names = (
            WRITER,
            "graph",
            "arguments",
            "values",
            "leak",
            judge.NAME,
            *([round_trip.NAME] if planner else []),
        )

    async def examine(self, candidate: Candidate, conversation: Conversation) -> Candidate:
        """The candidate with its verdicts. No model is paid to look at one that is already rejected."""
        if candidate.rejection:
            return candidate
        task, verdicts = candidate.task, [*candidate.verdicts, *self._by_rule(candidate)]
        if all(verdict.passed for verdict in verdicts):
            reply = await conversation.ask(judge.judge_request(task, self._suite), self._critic)
            verdicts.append(judge.read_verdict(reply))
        if self._trip and all(verdict.passed for verdict in verdicts):
            reply = await conversation.ask(self._trip.request(task), self._planner)
            verdicts.append(self._trip.verdict(task, reply))
        return replace(candidate, verdicts=tuple(verdicts))

    def _by_rule(self, candidate: Candidate) -> list[Verdict]:
        task, auditor = candidate.task, self._auditor
        graph = list(auditor.structure(task))
        if candidate.sample:
            graph += sample_faults(task.plan, candidate.sample, auditor.names, candidate.edges_sampled)
        return [
            _verdict("graph", [*graph, *self._deprecated(task)]),
            _verdict("arguments", [*auditor.arguments(task), *self._placeholders(task)]),
            _verdict("values", auditor.values(task, verbatim=True)),
            _verdict("leak", auditor.leaks(task)),
        ]

    def _deprecated(self, task: Task) -> Iterator[Fault]:
        called = {self._auditor.names.resolve(node.tool) for node in task.plan.nodes}
        for tool in self._suite.tools:
            if tool.deprecated and tool.name in called:
                yield Fault("deprecated_tool", f"{tool.name} is deprecated, and only a distractor.")

    def _placeholders(self, task: Task) -> Iterator[Fault]:
        tools = {tool.name: tool for tool in self._suite.tools}
        context = set(map(fold_name, self._suite.rules.context))
        for node in task.plan.nodes:
            schemas = {p.name: p.schema for p in tools[node.tool].parameters} if node.tool in tools else {}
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
