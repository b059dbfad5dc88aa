"""The JSON Schema of a plan, for constrained decoding and structured output."""

from typing import Any

from toolgauge.core.suite import Suite
from toolgauge.core.tool import Parameter, Tool

Schema = dict[str, Any]

_USUAL_MOST_NODES = 10
_MOST_ENUM_VALUES = 300
_TEXT: Schema = {"type": "string"}
_BOUNDED_TEXT: Schema = {"type": "string", "minLength": 1, "maxLength": 1000}
_STEP: Schema = {"type": "string", "minLength": 8, "maxLength": 300}
_REFERENCE: Schema = {"type": "string", "pattern": r"^<node-[0-9]{1,2}>[A-Za-z0-9_.\[\]]{0,60}$"}


def plan_schema(suite: Suite, exact: bool) -> Schema:
    """`exact` gives each tool its own arguments, and bounds every length. Services take only the plainer form."""
    most = max(_USUAL_MOST_NODES, *(len(task.plan.nodes) for task in suite.tasks))
    names = [tool.name for tool in suite.tools]
    # Services limit the enum values of a whole schema, and this one holds the names three times.
    name = {"type": "string", "enum": names} if exact or len(names) <= _MOST_ENUM_VALUES else _TEXT
    link = _record(source=name, target=name)
    if not exact:
        nodes = _list(_record(task=name, arguments=_list(_any_argument(suite))))
        links = {} if suite.kind == "resource" else {"task_links": _list(link)}
        return _record(task_steps=_list(_TEXT), task_nodes=nodes, **links)
    calls = [_record(task={"const": tool.name}, arguments=_arguments(suite, tool)) for tool in suite.tools]
    steps, node = _list(_STEP, 1, most), {"$ref": "#/$defs/node"}
    if suite.kind == "resource":
        plan = _record(task_steps=steps, task_nodes=_list(node, 1, most))
    else:
        alone = _record(task_steps=steps, task_nodes=_list(node, 1, 1), task_links=_list(link, most=0))
        linked = _record(
            task_steps=steps, task_nodes=_list(node, 2, most), task_links=_list(link, most=2 * most)
        )
        plan = {"anyOf": [alone, linked]}
    return plan | {"$defs": {"node": {"anyOf": calls}}}


def or_reference(parameter: Parameter) -> Schema:
    """A parameter's schema, widened so that another call's output may stand for its value."""
    schema = parameter.schema or _TEXT
    if schema.get("type") == "string" and schema.keys().isdisjoint({"enum", "const", "pattern", "format"}):
        return schema
    return {"anyOf": [schema, _REFERENCE]}


def _arguments(suite: Suite, tool: Tool) -> Schema:
    if suite.kind == "resource":
        return _list(_BOUNDED_TEXT, min(1, len(tool.input_types)), len(tool.input_types))
    if suite.kind == "temporal":
        pairs = [_record(name={"const": p.name}, value=_BOUNDED_TEXT) for p in tool.parameters]
        required = max((n for n, p in enumerate(tool.parameters, 1) if p.required), default=0)
        return _list(_TEXT, required, len(pairs)) | ({"prefixItems": pairs} if pairs else {})
    properties = {p.name: _bounded(or_reference(p)) for p in tool.parameters}
    return _record(**properties) | {"required": [p.name for p in tool.parameters if p.required]}


def _any_argument(suite: Suite) -> Schema:
    if suite.kind == "resource":
        return _TEXT
    scalars = [{"type": kind} for kind in ("string", "number", "boolean")]
    if suite.kind == "temporal":
        return _record(name=_TEXT, value=_TEXT)
    nested = any("object" in str(p.schema) for tool in suite.tools for p in tool.parameters)
    return _record(name=_TEXT, value={} if nested else {"anyOf": [*scalars, _list({"anyOf": scalars})]})


def _bounded(schema: Any) -> Any:
    """Only the keywords that give a value its form: any other may be one that a decoder cannot enforce."""
    if not isinstance(schema, dict) or schema is _REFERENCE:
        return schema if isinstance(schema, dict) else {}
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return {"anyOf": list(map(_bounded, choices))}
    if isinstance(schema.get("enum"), list) and schema["enum"]:
        return {"enum": schema["enum"]}
    kind = schema.get("type")
    if isinstance(kind, list):
        return {"anyOf": [_bounded(schema | {"type": each}) for each in kind]}
    if kind == "array":
        return _list({"anyOf": [_bounded(schema.get("items")), _REFERENCE]}, most=20)
    if kind == "object" and isinstance(properties := schema.get("properties"), dict) and properties:
        required = [name for name in properties if name in (schema.get("required") or ())]
        return _record(**{name: _bounded(part) for name, part in properties.items()}) | {"required": required}
    if kind == "string":
        return {"type": "string", "maxLength": _BOUNDED_TEXT["maxLength"]}
    return {"type": kind} if kind in ("integer", "number", "boolean", "null", "object") else {}


def _record(**properties: Schema) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _list(items: Schema, least: int = 0, most: int | None = None) -> Schema:
    bounds = ({"minItems": least} if least else {}) | ({} if most is None else {"maxItems": most})
    return {"type": "array", "items": items, **bounds}
