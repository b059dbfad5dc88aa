"""Places a small directed graph in rows, with lanes for the edges that cross a row."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

GAP = 18
ROW_GAP = 44
_LANE = 8
_SWEEPS = 4

Point = tuple[float, float]


class Layout(NamedTuple):
    """The centre of each node, and for each edge the points of its route from source to target.

    A route's points alternate: a curve from one row to the next, then a straight lane through that row.
    """

    centres: list[Point]
    routes: list[list[Point]]
    width: float
    height: float


def lay_out(widths: Sequence[float], height: float, edges: Sequence[tuple[int, int]]) -> Layout:
    """`edges` may form cycles, but none joins a node to itself."""
    level = _levels(len(widths), edges)
    sizes = list(widths)
    paths = []
    for source, target in edges:
        top, bottom = sorted((source, target), key=level.__getitem__)
        lanes = range(len(level), len(level) + level[bottom] - level[top] - 1)
        level += range(level[top] + 1, level[bottom])
        sizes += [_LANE] * len(lanes)
        paths.append([top, *lanes, bottom])
    rows: list[list[int]] = [[] for _ in range(max(level, default=0) + 1)]
    for item, row in enumerate(level):
        rows[row].append(item)
    steps = [step for path in paths for step in pairwise(path)]
    x, width = _arranged(rows, sizes, steps)
    y = [height / 2 + row * (height + ROW_GAP) for row in level]
    ports = _ports(paths, x, sizes)
    routes = []
    for number, ((source, _), path) in enumerate(zip(edges, paths, strict=True)):
        points = [(ports[number, 0], y[path[0]] + height / 2)]
        points += [(x[lane], y[lane] + side * height / 2) for lane in path[1:-1] for side in (-1, 1)]
        points.append((ports[number, -1], y[path[-1]] - height / 2))
        routes.append(points if path[0] == source else points[::-1])
    centres = [(x[node], y[node]) for node in range(len(widths))]
    return Layout(centres, routes, width, len(rows) * (height + ROW_GAP) - ROW_GAP)


def _levels(count: int, edges: Sequence[tuple[int, int]]) -> list[int]:
    """Each node is below all its sources, except where a cycle has to be broken."""
    sources: list[set[int]] = [set() for _ in range(count)]
    neighbours: list[set[int]] = [set() for _ in range(count)]
    for source, target in edges:
        sources[target].add(source)
        neighbours[source].add(target)
        neighbours[target].add(source)
    level: dict[int, int] = {}
    waiting = list(range(count))
    while waiting:
        node = min(waiting, key=lambda node: len(sources[node]))
        waiting.remove(node)
        level[node] = 1 + max((level[other] for other in neighbours[node] if other in level), default=-1)
        for other in neighbours[node]:
            sources[other].discard(node)
    for node in reversed(level):
        if neighbours[node] and (nearest := min(level[other] for other in neighbours[node])) > level[node]:
            level[node] = nearest - 1
    return [level[node] for node in range(count)]


def _arranged(
    rows: list[list[int]], sizes: list[float], steps: list[tuple[int, int]]
) -> tuple[list[float], float]:
    """Sorts each row by where its neighbours are, which removes most crossings."""
    above: list[list[int]] = [[] for _ in sizes]
    below: list[list[int]] = [[] for _ in sizes]
    for top, bottom in steps:
        above[bottom].append(top)
        below[top].append(bottom)
    spans = [sum(sizes[item] + GAP for item in row) - GAP for row in rows]
    width = max(*spans, 0)
    x = [0.0] * len(sizes)
    for sweep in range(2 * _SWEEPS + 1):
        ordered, pull = list(zip(rows, spans, strict=True)), below if sweep % 2 else above
        for row, span in reversed(ordered) if sweep % 2 else ordered:
            row.sort(key=lambda item: fmean(x[other] for other in pull[item] or [item]))
            left = (width - span) / 2
            for item in row:
                x[item] = left + sizes[item] / 2
                left += sizes[item] + GAP
    return x, width


def _ports(paths: list[list[int]], x: list[float], sizes: list[float]) -> dict[tuple[int, int], float]:
    """Where each path leaves its top node (0) and meets its bottom one (-1), so that no two share a point."""
    sides: dict[tuple[int, int], list[tuple[float, int]]] = {}
    for number, path in enumerate(paths):
        sides.setdefault((path[0], 0), []).append((x[path[1]], number))
        sides.setdefault((path[-1], -1), []).append((x[path[-2]], number))
    return {
        (number, end): x[node] + sizes[node] * (place / (len(users) + 1) - 0.5)
        for (node, end), users in sides.items()
        for place, (_, number) in enumerate(sorted(users), 1)
    }
