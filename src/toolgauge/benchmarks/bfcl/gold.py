"""BFCL's answers as plans whose values hold `$any_of`. Among its alternatives, null is "may be left out"."""

from collections.abc import Sequence
from typing import Any

from toolgauge.checks.values import ANY_OF
from toolgauge.core.plan import Argument, Node, Plan
from toolgauge.core.tool import Tool

ANY_CALL = Plan(steps=("Call at least one function.",))


def gold_plan(ground_truth: list[dict[str, dict[str, list[Any]]]], tools: Sequence[Tool]) -> Plan:
    """`written` keeps the answer as it stands, since the official checker is defined on that."""
    by_name = {tool.name: tool for tool in tools}
    nodes = (
        Node(name, _arguments(wanted, by_name.get(name) or Tool(name)))
        for call in ground_truth
        for name, wanted in call.items()
    )
    return Plan(nodes=tuple(nodes)).read_from({"ground_truth": ground_truth})


def written_calls(gold: Plan) -> list[tuple[str, dict[str, list[Any]]]]:
    """Each call's function and its alternatives by parameter, as the answer has them."""
    return [pair for call in (gold.written or {}).get("ground_truth", ()) for pair in call.items()]


def renamed(wanted: dict[str, list[Any]], tool: Tool) -> dict[str, str]:
    """The schema's name for a gold parameter that it lacks, where only one required parameter is free."""
    strays = wanted.keys() - {parameter.name for parameter in tool.parameters}
    free = [p.name for p in tool.parameters if p.required and p.name not in wanted] if strays else []
    return {strays.pop(): free[0]} if len(strays) == len(free) == 1 else {}


def right_value(value: Any) -> Any:
    """A value that the gold accepts, or None where it may be left out."""
    if isinstance(value, list):
        return list(map(right_value, value))
    if not isinstance(value, dict):
        return value
    if ANY_OF in value:
        return None if None in value[ANY_OF] else right_value(value[ANY_OF][0])
    return {name: chosen for name, each in value.items() if (chosen := right_value(each)) is not None}


def _arguments(wanted: dict[str, list[Any]], tool: Tool) -> tuple[Argument, ...]:
    """Some answers contradict their schema. They are mended, so that a call that fits the schema can pass."""
    declared, names = {parameter.name: parameter for parameter in tool.parameters}, renamed(wanted, tool)
    arguments = []
    for written, alternatives in wanted.items():
        parameter = declared.get(name := names.get(written, written))
        if not alternatives:
            alternatives = [[], ""]
        elif parameter is None:
            alternatives = [*alternatives, ""]
        elif parameter.required and "" in alternatives:
            alternatives = [each for each in alternatives if each != ""] or alternatives
        arguments.append(Argument(name, _any_of(alternatives)))
    return tuple(arguments)


def _any_of(alternatives: list[Any]) -> dict[str, Any]:
    return {ANY_OF: [None if each == "" else _alternative(each) for each in alternatives]}


def _alternative(value: Any) -> Any:
    """In an object, alone or in a list, each key has alternatives of its own. Deeper values stand as they are."""
    if isinstance(value, dict):
        return {key: _any_of(each) if isinstance(each, list) else each for key, each in value.items()}
    return [_alternative(item) for item in value] if isinstance(value, list) else value
