"""The part of a graph that can be sampled, indexed, with the room that each link takes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from toolgauge.core.graph import PRECEDES, Link, ToolGraph
from toolgauge.core.tool import Tool

MOST_ORDER_LINKS_INTO_A_TOOL = 3

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


class Arc(NamedTuple):
    """A link between numbered tools. The target takes at most `room` links for this `slot`."""

    number: int
    source: int
    target: int
    slot: str
    room: int
    link: Link
    also: tuple[Link, ...] = ()
    """Links that must be used together with `link`."""
    holds: tuple[str, ...] = ()
    """Slots of the source that must stay unfed, since the request gives both tools the same value there."""


class Network:
    def __init__(self, graph: ToolGraph) -> None:
        self.tools = [tool for tool in graph.tools if not tool.deprecated]
        self._addresses = list(map(_address, self.tools))
        self.arcs: list[Arc] = []
        self.leaving: list[list[Arc]] = [[] for _ in self.tools]
        self.entering: list[list[Arc]] = [[] for _ in self.tools]
        self.between: dict[tuple[int, int], list[Arc]] = defaultdict(list)
        for arc in self._arcs_of(graph):
            self.arcs.append(arc)
            self.leaving[arc.source].append(arc)
            self.entering[arc.target].append(arc)
            self.between[arc.source, arc.target].append(arc)
        self.forced = {
            (arc.source, arc.target)
            for arc in self.arcs
            if arc.link.type == PRECEDES and (arc.target, arc.source) not in self.between
        }
        """Pairs that only make sense in this order."""

    def around(self, tool: int) -> list[Arc]:
        return self.leaving[tool] + self.entering[tool]

    def _arcs_of(self, graph: ToolGraph) -> Iterator[Arc]:
        numbers = {tool.name: number for number, tool in enumerate(self.tools)}
        addressing: dict[tuple[int, int], dict[str, Link]] = defaultdict(dict)
        for link in graph.links:
            source, target = numbers.get(link.source), numbers.get(link.target)
            if source is None or target is None or source == target:
                continue
            if link.parameter in self._addresses[target]:
                addressing[source, target].setdefault(str(link.parameter), link)
            else:
                yield Arc(len(self.arcs), source, target, *_slot(link, self.tools[target]), link)
        for (source, target), links in addressing.items():
            yield from self._address_arc(source, target, links)

    def _address_arc(self, source: int, target: int, links: dict[str, Link]) -> Iterator[Arc]:
        """Feeds an address from its start, as far as the source gives its parts or is called with them."""
        taken = {parameter.name for parameter in self.tools[source].parameters}
        used: list[Link] = []
        shared: list[str] = []
        holds: tuple[str, ...] = ()
        for name in self._addresses[target]:
            if name in links:
                used.append(links[name])
                holds = tuple(shared)
            elif name in taken:
                shared.append("address" if name in self._addresses[source] else f"parameter {name}")
            else:
                break
        if used:
            yield Arc(len(self.arcs), source, target, "address", 1, used[0], tuple(used[1:]), holds)


def _address(tool: Tool) -> tuple[str, ...]:
    """Path parameters that name one thing together: a season's number means nothing without its show."""
    free = {parameter.name for parameter in tool.parameters if "enum" not in parameter.schema}
    names = tuple(name for name in _PLACEHOLDER.findall(tool.operation or "") if name in free)
    return () if all(name.lower().endswith("id") for name in names[1:]) else names


def _slot(link: Link, target: Tool) -> tuple[str, int]:
    if link.parameter is not None:
        return f"parameter {link.parameter}", 1
    if link.type in target.input_types:
        return f"type {link.type}", target.input_types.count(link.type)
    return "order", MOST_ORDER_LINKS_INTO_A_TOOL
