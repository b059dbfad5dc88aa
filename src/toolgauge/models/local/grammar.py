"""Schemas, patterns and tool definitions as llguidance grammars."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from llguidance import LLMatcher
from llguidance.hf import from_tokenizer

from toolgauge.core.chat import Request
from toolgauge.core.errors import log
from toolgauge.core.tool import Tool
from toolgauge.models.base import ServiceError
from toolgauge.models.local.chat import CLOSE, MOST_CALLS, OPEN

_LAYOUT = {
    "item_separator": ", ",
    "key_separator": ": ",
    "whitespace_flexible": False,
    "coerce_one_of": True,
    "lenient": True,
}
_SCHEMA_MAPS = {"properties", "$defs", "definitions"}
_SUBSCHEMAS = {"items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties"}
_SHAPE = {"type", "properties", "required", "items", "prefixItems", "anyOf", "enum", "const"}
_COMBINERS = {"anyOf", "oneOf", "allOf", "$ref"}


class Grammars:
    def __init__(self, tokenizer: Any, vocabulary: int, ends: frozenset[int], listed_calls: bool) -> None:
        size = max(vocabulary, len(tokenizer))
        self._tokenizer = from_tokenizer(tokenizer, n_vocab=size, eos_token=sorted(ends))
        self._tags = {tag: self._tag(tokenizer, tag) for tag in (OPEN, CLOSE)}
        self._listed_calls = listed_calls
        self._compile = lru_cache(32)(lambda grammar: LLMatcher(self._tokenizer, grammar, log_level=0))

    def matcher(self, request: Request) -> Any:
        """A fresh matcher for the reply, or None if any text will do."""
        if request.pattern is not None:
            grammar = LLMatcher.grammar_from_regex(request.pattern)
        elif request.tools:
            grammar = self._calls(request.tools, request.schema)
        elif request.schema is not None:
            grammar = f"start: {_json_rule(request.schema)}"
        else:
            return None
        matcher = self._compile(grammar)
        if matcher.is_error():
            cause = " ".join(matcher.get_error().split())[:300]
            raise ServiceError(f"The reply's grammar cannot be compiled: {cause}")
        return matcher.deep_copy()

    def _tag(self, tokenizer: Any, tag: str) -> str:
        token = tokenizer.get_added_vocab().get(tag)
        return f"<[{token}]>" if token is not None and self._tokenizer.is_special_token(token) else f'"{tag}"'

    def _calls(self, tools: Sequence[Tool], answer: dict[str, Any] | None) -> str:
        """An answer, or calls after optional text."""
        opening, closing, more = self._tags[OPEN], self._tags[CLOSE], f"{{0,{MOST_CALLS - 1}}}"
        calls = (
            f'"[" call (", " call){more} "]" {closing}'
            if self._listed_calls
            else f'"\\n" call "\\n" {closing} ("\\n" {opening} "\\n" call "\\n" {closing}){more}'
        )
        if answer is not None:
            head = [f"start: answer | {opening} calls", f"answer: {_json_rule(answer)}"]
        else:
            lazy = "[lazy]" if opening.startswith('"') else ""
            head = ["start: TEXT | head calls", f"head{lazy}: TEXT {opening}", "TEXT: /(.|\\n)*/"]
        # Each tool's schema is compiled apart, so that one odd schema loosens only itself.
        starts = [
            json.dumps(f'{{"name": {json.dumps(t.name, ensure_ascii=False)}, "arguments": ') for t in tools
        ]
        choices = " | ".join(f'{start} arguments{n} "}}"' for n, start in enumerate(starts))
        arguments = [f"arguments{n}: {_json_rule(tool.input_schema())}" for n, tool in enumerate(tools)]
        return "\n".join([*head, f"calls: {calls}", f"call: {choices}", *arguments])


def _json_rule(schema: dict[str, Any]) -> str:
    return _compilable(json.dumps(schema, default=str))


@lru_cache(512)
def _compilable(schema_text: str) -> str:
    """The rule for the strictest form of the schema that compiles."""
    causes = []
    for schema in _ever_looser(json.loads(schema_text)):
        rule = "%json " + json.dumps({**schema, "x-guidance": _LAYOUT})
        failed, messages = LLMatcher.validate_grammar_with_warnings(f"start: {rule}")
        if not failed:
            break
        causes += messages
    if causes:
        log.warning("A schema is enforced only in part: %s", " ".join(causes[0].split())[:160])
    return rule


def _ever_looser(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield _tightened(schema)
    yield schema
    yield _tightened(_loosened(schema))
    yield {"type": "object"} if "properties" in schema else {}


def _with_children(schema: dict[str, Any], change: Any) -> dict[str, Any]:
    changed = dict(schema)
    for key, value in schema.items():
        if key in _SCHEMA_MAPS and isinstance(value, dict):
            changed[key] = {name: change(child) for name, child in value.items()}
        elif key in _SUBSCHEMAS:
            changed[key] = [change(child) for child in value] if isinstance(value, list) else change(value)
    return changed


def _tightened(schema: Any) -> Any:
    """Objects take only the properties they list. Left free, small models invent keys without end."""
    if (
        not isinstance(schema, dict)
        or "allOf" in schema
        or ("properties" in schema and _COMBINERS & set(schema))
    ):
        return schema
    closed = _with_children(schema, _tightened)
    properties, required = schema.get("properties"), schema.get("required")
    if isinstance(properties, dict) and "patternProperties" not in schema:
        names = required if isinstance(required, list) else []
        if all(str(name) in properties for name in names):
            closed.setdefault("additionalProperties", False)
    return closed


def _loosened(schema: Any) -> Any:
    """Each part that does not compile keeps only its shape, or becomes any value."""
    if not isinstance(schema, dict):
        return schema if isinstance(schema, bool) else {}
    whole = _with_children(schema, _loosened)
    shape = {key: value for key, value in whole.items() if key in _SHAPE}
    fields = {key: value for key, value in shape.items() if key in ("type", "properties")}
    for candidate in (whole, shape, fields):
        if not LLMatcher.validate_grammar("start: %json " + json.dumps({**candidate, "x-guidance": _LAYOUT})):
            return candidate
    return {}
