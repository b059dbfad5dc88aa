"""A subgraph as a plan with blanks. Code writes the nodes, links and references, so they cannot be wrong."""

import random
from collections.abc import Mapping
from typing import Any, NamedTuple

from toolgauge.core.graph import DATA, PRECEDES, Subgraph, alternatives
from toolgauge.core.plan import Argument, Node, Plan, Ref
from toolgauge.core.suite import Suite
from toolgauge.core.tool import Parameter, Tool, fold_name
from toolgauge.formats.catalogue.keywords import as_dict, as_list, types_of
from toolgauge.planning.values import EXTENSIONS
from toolgauge.synthesis.candidates import record
from toolgauge.synthesis.fair_gold import is_free_text
from toolgauge.synthesis.graph.roles import Roles
from toolgauge.synthesis.graph.words import same_thing, split_key, vocabulary, words

OPTION_CHANCE = 0.3
"""How often a call is given one of its optional parameters."""

_PLUMBING = vocabulary(
    "cursor token offset page etag idempotency auth authorization key session callback trace append"
)
_KEPT = ("pattern", "format", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_DEEPEST = 4


class Blank(NamedTuple):
    """A value for the model to invent. `key` names it in the reply."""

    key: str
    node: int
    parameter: Parameter


class Form:
    """One subgraph's plan, and the blanks in it. One blank may fill the same parameter of several calls."""

    def __init__(self, subgraph: Subgraph, suite: Suite, roles: Roles, chance: random.Random) -> None:
        self.subgraph = subgraph
        self.blanks: list[Blank] = []
        self._context = {fold_name(name): value for name, value in suite.rules.context.items()}
        self._subjects = {role.tool.name: role.subject for role in roles.all}
        self._ambient, self._chance = roles.ambient, chance
        self._calls: list[list[Argument]] = []
        for index, tool in enumerate(subgraph.tools):
            self._calls.append((self._positional if suite.kind == "resource" else self._named)(index, tool))

    def schema(self) -> dict[str, Any]:
        return record(**{blank.key: _asked_schema(blank.parameter) for blank in self.blanks})

    def plan(self, values: Mapping[str, Any]) -> Plan:
        """The plan with `values`, by key, in its blanks. Any other blank is left out."""
        nodes = []
        for tool, call in zip(self.subgraph.tools, self._calls, strict=True):
            arguments = (
                Argument(a.name, values[a.value.key]) if isinstance(a.value, Blank) else a
                for a in call
                if not isinstance(a.value, Blank) or values.get(a.value.key) is not None
            )
            nodes.append(Node(tool.name, tuple(arguments)))
        links = dict.fromkeys((edge.source, edge.target) for edge in self.subgraph.edges)
        return Plan(nodes=tuple(nodes), links=tuple(links))

    def _positional(self, index: int, tool: Tool) -> list[Argument]:
        arriving = [edge for edge in self.subgraph.edges if edge.target == index]
        arguments = []
        for kind in tool.input_types:
            if edge := next((e for e in arriving if e.link.type.casefold() == kind.casefold()), None):
                arriving.remove(edge)
                arguments.append(Argument(None, Ref(edge.source)))
            else:
                arguments.append(Argument(None, self._blank(index, _resource(kind))))
        return arguments

    def _named(self, index: int, tool: Tool) -> list[Argument]:
        given: dict[str, Any] = {
            p.name: self._context[fold_name(p.name)]
            for p in tool.parameters
            if fold_name(p.name) in self._context
        }
        given |= self.subgraph.fed_arguments(index)
        options = [p for p in tool.parameters if not p.required and p.name not in given and _is_askable(p)]
        # A search with nothing but options would otherwise search for nothing.
        is_bare = len(options) > 3 and not given and not any(p.required for p in tool.parameters)
        chosen = (
            self._chance.choice(options)
            if options and (is_bare or self._chance.random() < OPTION_CHANCE)
            else None
        )
        for parameter in tool.parameters:
            if parameter.name not in given and (parameter.required or parameter is chosen):
                given[parameter.name] = self._same_as_before(index, parameter) or self._blank(
                    index, parameter
                )
        return [Argument(p.name, given[p.name]) for p in tool.parameters if p.name in given]

    def _same_as_before(self, index: int, parameter: Parameter) -> Blank | None:
        """The branch that is checked out is the one just created, and all calls work in one repository."""
        thing, key = split_key(parameter.name)
        tool = self.subgraph.tools[index]
        everywhere = bool(thing) and parameter.name in self._ambient.get(tool.name, ())
        before = [
            e.source for e in self.subgraph.edges if e.target == index and e.link.type in (PRECEDES, DATA)
        ]
        for source in range(index) if everywhere else before if key else ():
            earlier = self.subgraph.tools[source]
            if not thing and not same_thing(self._subjects[earlier.name], self._subjects[tool.name]):
                continue
            for argument in self._calls[source]:
                blank = argument.value
                if (
                    isinstance(blank, Blank)
                    and argument.name == parameter.name
                    and blank.parameter.schema == parameter.schema
                ):
                    return blank
        return None

    def _blank(self, index: int, parameter: Parameter) -> Blank:
        key, number = parameter.name, 1
        while any(blank.key == key for blank in self.blanks):
            number += 1
            key = f"{parameter.name}_{number}"
        self.blanks.append(Blank(key, index, parameter))
        return self.blanks[-1]


def _resource(kind: str) -> Parameter:
    if extensions := EXTENSIONS.get(kind.casefold()):
        pattern = rf"^[A-Za-z0-9_-]{{1,40}}\.({'|'.join(extensions)})$"
        return Parameter(
            f"{kind}_file",
            description=f"a file name, such as NAME.{extensions[0]}",
            schema={"type": "string", "pattern": pattern},
        )
    if kind.casefold() == "url":
        return Parameter(kind, schema={"type": "string", "pattern": r"^https://[A-Za-z0-9./_-]{4,70}$"})
    return Parameter(kind)


def _is_askable(parameter: Parameter) -> bool:
    """Whether a person might ask for this option."""
    return _PLUMBING.isdisjoint(words(parameter.name)) and not parameter.schema.get("deprecated")


def _asked_schema(parameter: Parameter) -> dict[str, Any]:
    if not parameter.schema and parameter.type == "date":
        return {"type": "string", "format": "date"}
    schema = _inhabited(parameter.schema, 120 if is_free_text(parameter) else 60)
    if parameter.required or "default" not in parameter.schema:
        return schema
    choices = [True, False] if schema.get("type") == "boolean" else schema.get("enum", [])
    others = [choice for choice in choices if choice != parameter.schema["default"]]
    return {"enum": others} if others else schema


def _inhabited(schema: dict[str, Any], longest: int, depth: int = 0) -> dict[str, Any]:
    """One form of the schema that is neither empty nor endless, as a small model would make it."""
    forms = [form for form in alternatives(schema) if set(types_of(form)) - {"null"} or "enum" in form]
    form = forms[0] if forms else schema
    if "const" in form:
        return {"enum": [form["const"]]}
    if choices := [choice for choice in as_list(form.get("enum")) if choice not in ("", None)]:
        return {"enum": choices}
    kind = next((kind for kind in types_of(form) if kind != "null"), "string")
    kept = {"type": kind} | {key: form[key] for key in _KEPT if key in form}
    if kind == "array" and depth < _DEEPEST:
        least = max(_count(form, "minItems", 1), 1)
        most = min(_count(form, "maxItems", 99), max(least, 3))
        items = _inhabited(as_dict(form.get("items")), longest, depth + 1)
        return {"type": kind, "items": items, "minItems": min(least, most), "maxItems": most}
    if kind == "object" and depth < _DEEPEST and (fields := as_dict(form.get("properties"))):
        names = [name for name in fields if name in as_list(form.get("required"))] or list(fields)[:2]
        return record(**{name: _inhabited(as_dict(fields[name]), longest, depth + 1) for name in names})
    if kind == "string" and "format" not in kept:
        least = max(_count(form, "minLength", 1), 1)
        return kept | {
            "minLength": least,
            "maxLength": max(least, min(_count(form, "maxLength", longest), longest)),
        }
    return kept


def _count(schema: dict[str, Any], key: str, otherwise: int) -> int:
    return schema[key] if isinstance(schema.get(key), int) else otherwise
