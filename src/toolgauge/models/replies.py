"""The one reply parser: sets reasoning aside, names the outcome, and finds the JSON that was asked for."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from toolgauge.core.chat import Outcome, Reply
from toolgauge.core.json_text import MAX_DEPTH, loads, tidy

MAX_REPLY_CHARACTERS = 1_000_000
_MAX_REPAIRED_CHARACTERS = 50_000

_TAG = r"(?:think|thinking|reasoning)"
_OPENS_REASONING = re.compile(rf"\s*(?:<{_TAG}>|\[THINK\])", re.IGNORECASE)
_CLOSES_REASONING = re.compile(rf"</{_TAG}>|\[/THINK\]", re.IGNORECASE)
_LATER_REASONING = re.compile(rf"^[ \t]*<{_TAG}>", re.IGNORECASE | re.MULTILINE)
_OPENS_OBJECT = re.compile(r"""\{\s*(?:["'“}]|//|/\*|[\w\\]+\s*:)""")
_STRUCTURE = re.compile(
    r"""
    "(?:[^"\\]|\\.)*+(?:"|\Z)
    | [\[{,:]\s*+(?='(?:[^'\\\n]|\\.)*+'\s*+[,:\]}])
    | ^[ \t]*//[^\n]* | (?<=[,\[{])[ \t]+//[^\n]*
    | [\[\]{}]
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_SINGLE_QUOTED = re.compile(r"'(?:[^'\\\n]|\\.)*+'")
_VALUE = re.compile(
    r"""
    (?<=[:\[,])\s*+(?:
        "{3}(?P<block>.*?)"{3}
        | (?P<bare><node-\d++>(?:\.\w++|\[\d++\])*+ | -?[\d.() ]++(?:[-+*/^%:]++[\d.() ]++)++)
    )
    | "(?:[^"\\]|\\.)*+"? | '(?:[^'\\\n]|\\.)*+'?
    """,
    re.VERBOSE | re.DOTALL,
)
_ENDS_VALUE = re.compile(r"\s*+[,\]}]")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


class Parsed(NamedTuple):
    """`value` is set when the outcome is `ok`; `detail` says what was wrong otherwise."""

    outcome: Outcome
    value: Any = None
    detail: str = ""


def answer_text(reply: Reply) -> str:
    """The reply without its reasoning. Reasoning that never ends leaves nothing."""
    text = reply.text.strip()
    if text.startswith("{") and _strict(text) is not None:
        return text
    # Some chat templates open the reasoning themselves, so only its end shows.
    if end := _CLOSES_REASONING.search(text):
        text = text[end.end() :]
    while _OPENS_REASONING.match(text):
        end = _CLOSES_REASONING.search(text)
        text = text[end.end() :] if end else ""
    later = _LATER_REASONING.search(text)
    return (text[: later.start()] if later else text).strip()


def read_text(reply: Reply) -> Parsed:
    """The answer as text. A reply that holds only tool calls is `ok`, with no text."""
    if reply.finish == "length":
        return Parsed("truncated", detail="the reply reached the token limit")
    if reply.finish == "refused":
        return Parsed("refused", detail="the model or its filter refused")
    if len(reply.text) > MAX_REPLY_CHARACTERS:
        return Parsed("malformed", detail=f"the reply is longer than {MAX_REPLY_CHARACTERS:,} characters")
    text = answer_text(reply)
    return Parsed("ok", text) if text or reply.calls else Parsed("empty", detail="the reply holds no answer")


def read_object(reply: Reply, wanted: Callable[[dict[str, Any]], bool]) -> Parsed:
    """The last JSON object in the answer that is `wanted`, at any depth of wrapping."""
    parsed = read_text(reply)
    if parsed.outcome != "ok":
        return parsed
    found = None
    for value in objects_in(parsed.value):
        if value is None:
            return Parsed("malformed", detail="the JSON is cut off or nested too deeply")
        inner = _unwrap(value, wanted)
        found = found if inner is None else inner
    if found is None:
        return Parsed("malformed", detail="the reply holds no JSON object of the form asked for")
    return Parsed("ok", found)


def first_object(text: str) -> dict[str, Any] | None:
    """The first whole JSON object in `text`, such as a call's arguments."""
    return next(objects_in(text), None)


def objects_in(text: str) -> Iterator[dict[str, Any] | None]:
    """Each outermost object in `text`, and last a None if one is never closed.

    Only an object whose brackets all close is repaired, so a cut-off one never becomes whole.
    """
    if isinstance(whole := _strict(text), dict):
        yield whole
        return
    position = 0
    while opening := _OPENS_OBJECT.search(text, position):
        end = _end_of_object(text, opening.start())
        if end is None:
            yield None
            return
        if isinstance(value := _lenient(text[opening.start() : end]), dict):
            yield value
        position = end


def _end_of_object(text: str, position: int) -> int | None:
    depth = 0
    while token := _STRUCTURE.search(text, position):
        mark, position = token[0][0], token.end()
        depth += (mark in "[{") - (mark in "]}")
        if depth == 0:
            return position
        if depth > MAX_DEPTH:
            return None
        if mark in "[{,:" and (quoted := _SINGLE_QUOTED.match(text, position)):
            position = quoted.end()
    return None


def _strict(text: str) -> Any:
    try:
        return loads(text)
    except ValueError:
        return None


def _lenient(text: str) -> Any:
    if (value := _strict(text)) is not None:
        return value
    text = _ESCAPE.sub(_mend_escape, text)
    if (value := _strict(text)) is not None or len(text) > _MAX_REPAIRED_CHARACTERS:
        return value
    import json_repair

    try:
        return tidy(json_repair.loads(_VALUE.sub(_quoted, text), skip_json_loads=True))
    except (ValueError, RecursionError):
        return None


def _quoted(value: re.Match[str]) -> str:
    """Quotes the values that repair would silently change: it reads `3*4` as 3, and loses a `<node-0>`."""
    if value["block"] is not None:
        return '"' + re.sub(r'(\\.)|"', lambda mark: mark[1] or '\\"', value["block"]) + '"'
    is_whole = value["bare"] and _ENDS_VALUE.match(value.string, value.end())
    return f'"{value["bare"].strip()}"' if is_whole else value[0]


def _mend_escape(escape: re.Match[str]) -> str:
    """Markdown's `\\_` loses its backslash; any other that JSON lacks is a real backslash."""
    if escape[1] in "_*":
        return escape[1]
    return escape[0] if escape[1] in "\"'\\/bfnrtu" else "\\" + escape[0]


def _unwrap(value: Any, wanted: Callable[[dict[str, Any]], bool]) -> dict[str, Any] | None:
    if isinstance(value, dict) and wanted(value):
        return value
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return next((found for child in children if (found := _unwrap(child, wanted)) is not None), None)
