"""The one plan type that every suite shares."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from msgspec import Struct, json

Shape = Literal["single", "chain", "dag"]

_THE_STEPS = None
"""Stands in `packed` for steps that were written just as `steps` has them."""


class Ref(Struct, frozen=True, gc=False):
    """The output of another node, or a part of it such as `.results[0].id`."""

    node: int
    field: str = ""

    def __str__(self) -> str:
        return f"<node-{self.node}>{self.field}"


class Template(Struct, frozen=True, gc=False):
    """Text with references inside it, such as `Summary: <node-1>`."""

    parts: tuple[str | Ref, ...]

    def __str__(self) -> str:
        return "".join(map(str, self.parts))


class Argument(Struct, frozen=True, gc=False):
    """`value` is JSON in which a Ref or a Template may stand at any depth. A positional one has no name."""

    name: str | None
    value: Any


class Node(Struct, frozen=True, gc=False):
    tool: str
    arguments: tuple[Argument, ...] = ()

    def references(self) -> Iterator[Ref]:
        for argument in self.arguments:
            yield from references_in(argument.value)


class Plan(Struct, frozen=True, gc=False):
    """Steps in prose, tool calls, and declared links.

    A link's end is a node's index, or the name as written where it names no node.
    """

    steps: tuple[str, ...] = ()
    nodes: tuple[Node, ...] = ()
    links: tuple[tuple[int | str, int | str], ...] = ()
    packed: bytes = b""
    """`written`, which as objects would be a third of a large suite's memory."""

    @property
    def written(self) -> dict[str, Any] | None:
        """The JSON that the plan was read from: the `paper` protocol is defined on its spelling."""
        if not self.packed:
            return None
        written: dict[str, Any] = json.decode(self.packed)
        if "task_steps" in written and written["task_steps"] is _THE_STEPS:
            written["task_steps"] = list(self.steps)
        return written

    def read_from(self, written: dict[str, Any]) -> "Plan":
        if written.get("task_steps") == list(self.steps):
            written = written | {"task_steps": _THE_STEPS}
        return Plan(self.steps, self.nodes, self.links, json.encode(written))

    def is_valid(self, reference: Ref, consumer: int) -> bool:
        return 0 <= reference.node < len(self.nodes) and reference.node != consumer

    def implied_edges(self) -> list[tuple[int, int]]:
        """The edges that valid references make."""
        edges = (
            (reference.node, index)
            for index, node in enumerate(self.nodes)
            for reference in node.references()
            if self.is_valid(reference, index)
        )
        return list(dict.fromkeys(edges))

    def edges(self) -> list[tuple[int, int]]:
        """The declared links between nodes if the plan declares any, else the implied edges."""
        if not self.links:
            return self.implied_edges()
        return list(dict.fromkeys((a, b) for a, b in self.links if isinstance(a, int) and isinstance(b, int)))

    def name_of(self, end: int | str) -> str:
        return self.nodes[end].tool if isinstance(end, int) else end

    def shape(self) -> Shape:
        if len(self.nodes) <= 1:
            return "single"
        edges = self.edges()
        is_path = (
            len({a for a, _ in edges}) == len({b for _, b in edges}) == len(edges) == len(self.nodes) - 1
        )
        return "chain" if is_path else "dag"


def references_in(value: Any) -> Iterator[Ref]:
    if isinstance(value, Ref):
        yield value
    elif isinstance(value, Template):
        yield from (part for part in value.parts if isinstance(part, Ref))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from references_in(item)
    elif isinstance(value, dict):
        for item in value.values():
            yield from references_in(item)


def plain_value(value: Any) -> Any:
    """A value as plain JSON, with its references written as `<node-j>`."""
    if isinstance(value, Ref | Template):
        return str(value)
    if isinstance(value, list | tuple):
        return [plain_value(item) for item in value]
    if isinstance(value, dict):
        return {key: plain_value(item) for key, item in value.items()}
    return value


def links_of(plan: Plan) -> Sequence[tuple[int | str, int | str]]:
    """The plan's edges, with the declared links that name no node: those are scored too."""
    return list(dict.fromkeys(plan.links)) if plan.links else plan.implied_edges()
