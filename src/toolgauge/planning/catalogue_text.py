"""A catalogue as the lines of a prompt."""

import json
from collections.abc import Iterable
from typing import Any

from toolgauge.core.tool import Parameter, Tool

_MOST_OUTPUT_FIELDS = 16
_PLAIN_KEYWORDS = frozenset({"type", "description", "title"})


def catalogue_text(tools: Iterable[Tool]) -> str:
    return "\n".join(map(_entry, tools))


def flow_text(tool: Tool) -> str:
    """What a tool of a resource suite takes and gives."""
    return f"Takes: {', '.join(tool.input_types) or 'nothing'}. Gives: {', '.join(tool.output_types) or 'nothing'}."


def _entry(tool: Tool) -> str:
    description = _one_line(tool.description) + (" (Deprecated.)" if tool.deprecated else "")
    if tool.input_types or tool.output_types:
        return f"- {tool.name}: {description} {flow_text(tool)}"
    lines = [f"- {tool.name}: {description}", *map(_parameter, tool.parameters)]
    if fields := _output_fields(tool.output_schema):
        lines.append(f"  Gives: {', '.join(fields)}")
    return "\n".join(lines)


def _parameter(parameter: Parameter) -> str:
    detail = {key: value for key, value in parameter.schema.items() if key not in _PLAIN_KEYWORDS}
    traits = [parameter.type]
    if not parameter.required:
        traits.append("optional")
    if detail:
        traits.append(json.dumps(detail, ensure_ascii=False))
    return f"  {parameter.name} ({', '.join(traits)}): {_one_line(parameter.description)}".rstrip(": ")


def _output_fields(schema: dict[str, Any] | None) -> list[str]:
    """Paths into the output, as a reference would write them: identifiers first, then the shallowest."""
    fields, level = [], [("", schema)]
    for _ in range(4):
        deeper: list[tuple[str, Any]] = []
        for path, part in level:
            part = part if isinstance(part, dict) else {}
            if isinstance(part.get("properties"), dict):
                deeper += [(f"{path}.{name}", child) for name, child in part["properties"].items()]
            elif isinstance(part.get("items"), dict):
                deeper.append((f"{path}[0]", part["items"]))
            elif path:
                fields.append(path)
        level = deeper
    fields.sort(key=lambda path: not path.lower().endswith("id"))
    return fields[:_MOST_OUTPUT_FIELDS] + (["…"] if len(fields) > _MOST_OUTPUT_FIELDS or level else [])


def _one_line(text: str) -> str:
    return " ".join(text.split())
