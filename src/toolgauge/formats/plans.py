"""A plan's JSON in its many spellings, to and from the one Plan type."""

import re
import sys
from collections.abc import Callable
from functools import lru_cache
from itertools import repeat
from typing import Any, TypeVar

import msgspec

from toolgauge.core.json_text import loads
from toolgauge.core.plan import Argument, Node, Plan, Ref, Template, plain_value
from toolgauge.core.tool import fold_name
from toolgauge.formats.records import fold_keys

MAX_NODES = 1000
T = TypeVar("T")

_LONGEST_SHARED = 1000
_pack, _unpack = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder().decode
_REFERENCE = re.compile(r"<node-(-?\d{1,9})(?:-[\w-]{1,40})?>((?:\.[^\W\d][\w-]*|\[\d+\])*)")
_INDEX = re.compile(r"<?(?:node[-_ ]?)?(\d{1,9})>?")
_LAYOUT_KEYS = frozenset({"task", "arguments", "name", "value", "source", "target"})
_STEP_KEYS = ("task", "step", "id", "step_name")


class PlanError(ValueError):
    """The JSON holds no plan that can be read."""


def holds_plan(value: dict[str, Any]) -> bool:
    return not {"task_nodes", "tool_nodes"}.isdisjoint(fold_keys(value))


def parse_plan(fields: dict[str, Any]) -> Plan:
    """The plan in a row or a reply whose keys are folded. Raises PlanError."""
    written = {}
    for part in ("steps", "nodes", "links"):
        if (value := _first(fields, f"task_{part}", f"tool_{part}")) is not None:
            written[f"task_{part}"] = _unstring(value)
    if "task_nodes" not in written:
        raise PlanError('there is no "task_nodes"')
    entries = _as_list(written["task_nodes"])
    if len(entries) > MAX_NODES:
        raise PlanError(f"the plan has more than {MAX_NODES:,} nodes")
    if entries is written["task_nodes"]:
        read = _read_once(_tidy_node, entries)
        written["task_nodes"], nodes = [entry for entry, _ in read], tuple([node for _, node in read])
    else:
        nodes = tuple(map(_node, entries))
    links = _links(_as_list(_tidied(written.get("task_links"))), nodes)
    steps = tuple(_as_list(written.get("task_steps")))
    if not all(map(isinstance, steps, repeat(str))):
        steps = tuple(map(_step, _as_list(_tidied(written["task_steps"]))))
    return Plan(steps, nodes, links).read_from(written)


def shared_entries(entries: Any) -> Any:
    """A list whose entries are shared with equal ones that were seen lately. Nobody may change them."""
    return _read_once(_as_it_is, entries) if isinstance(entries, list) else entries


def _as_it_is(entry: Any) -> Any:
    return entry


def parse_value(value: Any) -> Any:
    """JSON with each `<node-j>` read as a reference."""
    if isinstance(value, str):
        return _parse_text(value) if "<node-" in value else value
    if isinstance(value, list):
        return [parse_value(item) for item in value]
    if isinstance(value, dict):
        return {key: parse_value(item) for key, item in value.items()}
    return value


def plan_json(plan: Plan) -> dict[str, Any]:
    """A plan in TaskBench's layout. A link also gives its nodes' indexes where a tool appears twice."""
    repeats = len({node.tool for node in plan.nodes}) < len(plan.nodes)
    links = [
        {"source": plan.name_of(source), "target": plan.name_of(target)}
        | ({"source_node": source, "target_node": target} if repeats else {})
        for source, target in plan.links
    ]
    nodes = [
        {"task": node.tool, "arguments": list(map(_argument_json, node.arguments))} for node in plan.nodes
    ]
    return {"task_steps": list(plan.steps), "task_nodes": nodes, "task_links": links}


def _argument_json(argument: Argument) -> Any:
    value = plain_value(argument.value)
    return value if argument.name is None else {"name": argument.name, "value": value}


def _first(fields: dict[str, Any], *keys: str) -> Any:
    for key in keys:
        if (value := fields.get(key)) is not None:
            return value
    return None


def _unstring(value: Any) -> Any:
    """The 2024 release keeps nested fields as JSON inside strings."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return loads(value)
        except ValueError:
            pass
    return value


def _read_once(read: Callable[[Any], T], entries: list[Any]) -> list[T]:
    """The calls of a large suite are mostly the same few, whose copies would take much of its memory."""
    try:
        packed = list(map(_pack, entries))
    except (OverflowError, TypeError, ValueError):
        packed = []
    if not packed or max(map(len, packed)) > _LONGEST_SHARED:
        return list(map(read, entries))
    return list(map(_read_packed, repeat(read), packed))


@lru_cache(maxsize=4096)
def _read_packed(read: Callable[[Any], Any], packed: bytes) -> Any:
    return read(_unpack(packed))


def _tidied(entries: Any) -> Any:
    if isinstance(entries, list):
        entries[:] = map(_tidy_entry, entries)
    return entries


def _tidy_entry(entry: Any) -> Any:
    """A node, link or argument with the layout's own keys in lower case, as the `paper` protocol reads them."""
    if isinstance(entry, dict):
        if not entry.keys() <= _LAYOUT_KEYS:
            keys = (key.lower() if key.lower() in _LAYOUT_KEYS else key for key in entry)
            entry = dict(zip(keys, entry.values(), strict=True))
        if "arguments" in entry:
            _tidied(entry["arguments"])
    return entry


def _tidy_node(entry: Any) -> tuple[Any, Node]:
    entry = _tidy_entry(entry)
    return entry, _node(entry)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None or value == "" else [value]


def _step(step: Any) -> str:
    if not isinstance(step, dict):
        return str(step)
    fields = fold_keys(step)
    texts = [text for key in ("description", *_STEP_KEYS) if isinstance(text := fields.get(key), str)]
    return max(texts, key=len) if texts else " ".join(map(str, step.values()))


def _node(entry: Any) -> Node:
    if not isinstance(entry, dict):
        raise PlanError("a node is not a JSON object")
    fields = entry if "task" in entry and "arguments" in entry else fold_keys(entry)
    tool = _first(fields, "task", "function", "tool", "name")
    if not isinstance(tool, str):
        raise PlanError('a node does not name its tool in "task"')
    tool, arguments = sys.intern(tool), fields.get("arguments")
    if not isinstance(arguments, list):
        arguments = _unstring(_first(fields, "arguments", "parameters", "args"))
    # In an object of values by name, "name" and "value" may well be parameters.
    if isinstance(arguments, dict):
        return Node(tool, tuple(Argument(name, parse_value(value)) for name, value in arguments.items()))
    return Node(tool, tuple(argument for entry in _as_list(arguments) for argument in _arguments(entry)))


def _arguments(entry: Any) -> list[Argument]:
    """A bare value, a `{name, value}` pair, or an object of values by name."""
    if not isinstance(entry, dict):
        return [_positional(entry) if isinstance(entry, str) else Argument(None, parse_value(entry))]
    fields = fold_keys(entry)
    if isinstance(fields.get("name"), str) and "value" in fields:
        return [Argument(fields["name"], parse_value(fields["value"]))]
    return [Argument(name, parse_value(value)) for name, value in entry.items()]


@lru_cache(maxsize=256)
def _positional(text: str) -> Argument:
    return Argument(None, parse_value(text))


@lru_cache(maxsize=1024)
def _link(source: int, target: int) -> tuple[int, int]:
    return source, target


@lru_cache(maxsize=256)
def _parse_text(text: str) -> str | Ref | Template:
    if whole := _REFERENCE.fullmatch(text.strip()):
        return Ref(int(whole[1]), whole[2])
    parts: list[str | Ref] = []
    position = 0
    for match in _REFERENCE.finditer(text):
        parts += [text[position : match.start()], Ref(int(match[1]), match[2])]
        position = match.end()
    return Template(tuple(part for part in [*parts, text[position:]] if part != "")) if parts else text


def _links(entries: list[Any], nodes: tuple[Node, ...]) -> tuple[tuple[int | str, int | str], ...]:
    if not entries:
        return ()
    plan = Plan(nodes=nodes)
    links: list[tuple[int | str, int | str]] = []
    place = {node.tool: index for index, node in enumerate(plan.nodes)}
    names_are_unique = len(place) == len(plan.nodes)
    for entry in entries:
        if names_are_unique and isinstance(entry, dict):
            source, target = entry.get("source"), entry.get("target")
            if isinstance(source, str) and isinstance(target, str) and source in place and target in place:
                links.append(_link(place[source], place[target]))
                continue
        sources, targets = (_candidates(end, plan) for end in _ends(entry, plan))
        if len(sources) == len(targets) == 1:
            links.append((sources[0], targets[0]))
        else:
            links.append(_likeliest_link(sources, targets, links, plan))
    return tuple(links)


def _ends(entry: Any, plan: Plan) -> tuple[Any, Any]:
    if isinstance(entry, list) and len(entry) == 2:
        return entry[0], entry[1]
    if isinstance(entry, str) and len(ends := re.split(r"-+>|→", entry[:1000])) == 2:
        return ends[0].strip(), ends[1].strip()
    if not isinstance(entry, dict):
        # Kept, so that it counts as a wrong edge and does not vanish.
        return str(entry), ""
    fields = entry if "source" in entry and "target" in entry else fold_keys(entry)
    names = _first(fields, "source", "from"), _first(fields, "target", "destination", "to")
    indexes = fields.get("source_node"), fields.get("target_node")
    for name, index in zip(names, indexes, strict=True):
        if not isinstance(index, int) or not 0 <= index < len(plan.nodes) or plan.nodes[index].tool != name:
            return names
    return indexes


def _candidates(end: Any, plan: Plan) -> list[int | str]:
    """The nodes that a link's end may mean; if there is none, the end as written."""
    found: list[int | str] = [index for index, node in enumerate(plan.nodes) if node.tool == end]
    if found:
        return found
    name = "" if end is None else str(end)
    if (number := _INDEX.fullmatch(name)) and int(number[1]) < len(plan.nodes):
        return [int(number[1])]
    found = [index for index, node in enumerate(plan.nodes) if fold_name(node.tool) == fold_name(name)]
    return found if len({plan.name_of(index) for index in found}) == 1 else [name]


def _likeliest_link(
    sources: list[int | str], targets: list[int | str], taken: list[tuple[int | str, int | str]], plan: Plan
) -> tuple[int | str, int | str]:
    """Of a repeated tool's nodes, the pair that a reference joins, else the nearest pair still free."""
    implied, used = set(plan.implied_edges()), set(taken)

    def doubt(pair: tuple[int | str, int | str]) -> tuple[bool, bool, bool, int]:
        gap = pair[1] - pair[0] if isinstance(pair[0], int) and isinstance(pair[1], int) else 1
        return gap == 0, pair in used, pair not in implied, gap if gap > 0 else MAX_NODES - gap

    return min(((source, target) for source in sources[:20] for target in targets[:20]), key=doubt)
