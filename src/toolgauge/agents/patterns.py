"""Regular expressions that hold a local model to well-formed ReAct replies. Its choices stay its own."""

import json
import re
from collections.abc import Sequence
from typing import Any

from toolgauge.core.tool import Tool

# The bounds end the repetitions that small models fall into.
_THOUGHT = r"(Thought: [^\n]{1,240}\n)?"
_ANSWER = r"Final Answer: [^\s](.|\n){0,1200}"
_STRING = r'"([^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4}){0,1500}"'
_INTEGER = r"-?(0|[1-9][0-9]{0,17})"
_SCALARS = {
    "string": _STRING,
    "integer": _INTEGER,
    "number": rf"{_INTEGER}(\.[0-9]{{1,17}})?",
    "boolean": "(true|false)",
    "null": "null",
}
_MAX_DEPTH = 4

PLAIN_ANSWER = r"[^\s<](.|\n){0,1200}"


def react_pattern(tools: Sequence[Tool]) -> str:
    """A call to one of `tools`, or an answer."""
    calls = (rf"Action: {_literal(t.name)}\nAction Input: {_object(t.input_schema(), 0)}" for t in tools)
    return f"{_THOUGHT}({'|'.join((*calls, _ANSWER))})"


def _literal(text: str) -> str:
    # Not re.escape: it also escapes characters that other engines do not let be escaped.
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


def _json(value: Any) -> str:
    return _literal(json.dumps(value, ensure_ascii=False))


def _value(schema: Any, depth: int) -> str:
    schema = schema if isinstance(schema, dict) and depth <= _MAX_DEPTH else {}
    kind = schema.get("type")
    if isinstance(choices := schema.get("enum"), list) and choices:
        return f"({'|'.join(map(_json, choices))})"
    variants = [{**schema, "type": each} for each in kind] if isinstance(kind, list) else None
    if variants := variants or schema.get("anyOf") or schema.get("oneOf"):
        return f"({'|'.join(_value(variant, depth + 1) for variant in variants)})"
    if kind == "array":
        return _listed(r"\[", _value(schema.get("items"), depth + 1), r"\]")
    if kind == "object" and schema.get("properties"):
        return _object(schema, depth + 1)
    if kind == "object":
        return _listed(r"\{", f"{_STRING}: {_value({}, depth + 1)}", r"\}")
    return _SCALARS.get(str(kind)) or f"({'|'.join(_SCALARS.values())})"


def _listed(opening: str, item: str, closing: str) -> str:
    return f"{opening}({item}(, {item}){{0,31}})?{closing}"


def _object(schema: dict[str, Any], depth: int) -> str:
    """The required members in their order, and then any of the others."""
    required = schema.get("required") or ()
    members = {name: f"{_json(name)}: {_value(inner, depth)}" for name, inner in schema["properties"].items()}
    needed = [member for name, member in members.items() if name in required]
    optional = [member for name, member in members.items() if name not in required]
    if needed or not optional:
        return r"\{" + ", ".join(needed) + "".join(f"(, {member})?" for member in optional) + r"\}"
    member = f"({'|'.join(optional)})"
    return rf"\{{({member}(, {member}){{0,{len(optional) - 1}}})?\}}"
