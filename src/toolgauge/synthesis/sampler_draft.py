"""A subgraph while it grows, and the rules that keep it sound."""

from itertools import combinations, permutations

from toolgauge.core.graph import Edge, Subgraph
from toolgauge.core.plan import Shape
from toolgauge.synthesis.sampler_network import Arc, Network


def any_branch(network: Network) -> tuple[Arc, Arc] | None:
    """Two links that make a fork or a join. Every dag holds such a pair."""
    for arcs in (*network.leaving, *network.entering):
        for first, second in combinations(arcs, 2):
            if Draft(network, first).accepts(second):
                return first, second
    return None


class Draft:
    """Each new tool comes either after tools of the draft or before them, so no cycle can form."""

    def __init__(self, network: Network, first: Arc, *more: Arc) -> None:
        self._network = network
        self.order = [first.source]
        self.ancestors: dict[int, set[int]] = {first.source: set()}
        self.arcs: list[Arc] = []
        self._fed: dict[tuple[int, str], int] = {}
        self._held: set[tuple[int, str]] = set()
        for arc in (first, *more):
            self.add(arc)

    def __len__(self) -> int:
        return len(self.order)

    def accepts(self, *arcs: Arc) -> bool:
        """Whether the one new tool that `arcs` share can be attached by them."""
        first = arcs[0]
        if first.source in self.ancestors and first.target in self.ancestors:
            return False
        slots = [(arc.target, arc.slot) for arc in arcs]
        for arc, slot in zip(arcs, slots, strict=True):
            if self._fed.get(slot, 0) + slots.count(slot) > arc.room or slot in self._held:
                return False
            if any((arc.source, held) in self._fed for held in arc.holds):
                return False
        forced = self._network.forced
        if not forced:
            return True
        newcomer, before, after = self._relatives(arcs)
        return all(
            (tool in before or (tool, newcomer) not in forced)
            and (tool in after or (newcomer, tool) not in forced)
            for tool in self.order
        )

    def add(self, *arcs: Arc) -> None:
        newcomer, before, after = self._relatives(arcs)
        self.order.insert(len(self.order) if before else 0, newcomer)
        self.ancestors[newcomer] = before
        for tool in after:
            self.ancestors[tool].add(newcomer)
        for arc in arcs:
            self.arcs.append(arc)
            self._held.update((arc.source, slot) for slot in arc.holds)
            self._fed[arc.target, arc.slot] = self._fed.get((arc.target, arc.slot), 0) + 1

    def _relatives(self, arcs: tuple[Arc, ...]) -> tuple[int, set[int], set[int]]:
        """The new tool, the tools that would lead to it, and those that it would lead to."""
        if arcs[0].source in self.ancestors:
            sources = {arc.source for arc in arcs}
            return arcs[0].target, sources.union(*(self.ancestors[tool] for tool in sources)), set()
        targets = {arc.target for arc in arcs}
        return (
            arcs[0].source,
            set(),
            targets | {tool for tool in self.order if self.ancestors[tool] & targets},
        )

    def independent_pairs(self) -> list[tuple[int, int]]:
        ancestors = self.ancestors
        return [
            (a, b) for a, b in permutations(self.order, 2) if a not in ancestors[b] and b not in ancestors[a]
        ]

    def shape(self) -> Shape:
        sources, targets = {arc.source for arc in self.arcs}, {arc.target for arc in self.arcs}
        return "chain" if len(sources) == len(targets) == len(self.arcs) else "dag"

    def subgraph(self) -> Subgraph:
        place = {tool: index for index, tool in enumerate(self.order)}
        edges = [Edge(place[arc.source], place[arc.target], arc.link, arc.also) for arc in self.arcs]
        edges.sort(key=lambda edge: (edge.source, edge.target))
        return Subgraph(self.shape(), tuple(self._network.tools[tool] for tool in self.order), tuple(edges))
