"""JSON text to data, within limits that keep every later step safe."""

import json
import re
from typing import Any

import msgspec

MAX_DEPTH = 100

_SURROGATE = re.compile("[\ud800-\udfff]")
_decoder = msgspec.json.Decoder()


def loads(text: str) -> Any:
    """Parse JSON, or raise ValueError. Takes what Python's own writer emits: NaN, lone surrogates."""
    try:
        try:
            value = _decoder.decode(text)
        except (msgspec.DecodeError, UnicodeError):
            return tidy(json.loads(text, strict=False))
    except RecursionError:
        raise ValueError(f"nested more than {MAX_DEPTH} levels deep") from None
    if text.count("[") + text.count("{") > MAX_DEPTH:
        _check_depth(value)
    return value


def tidy(value: Any, depth: int = 0) -> Any:
    """JSON-like data without lone surrogates, which UTF-8 cannot hold. Raises ValueError if too deep."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if depth >= MAX_DEPTH:
        raise ValueError(f"nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, list | tuple):
        return [tidy(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {tidy(str(key)): tidy(item, depth + 1) for key, item in value.items()}
    return value


def _check_depth(value: Any) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return
    raise ValueError(f"nested more than {MAX_DEPTH} levels deep")
