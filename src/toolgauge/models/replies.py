"""The one reply parser: sets reasoning aside, names the outcome, and finds the JSON that was asked for."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, SupportsIndex

from toolgauge.core.chat import Outcome, Reply
from toolgauge.core.json_text import MAX_DEPTH, loads, tidy
from toolgauge.models.names import NameMap

MAX_REPLY_CHARACTERS = 1_000_000
_MAX_REPAIRED_CHARACTERS = 50_000
_MAX_REPAIRED_OBJECTS = 100
_READS_AN_OBJECT, _READS_A_CHARACTER = 10_000, 10
"""Ordinary repairs read each character about twice."""

CALL_LEFT_AS_TEXT = (
    "the call is written as text; the server's tool-call parser may be off, or not this model's"
)

_TAG = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_OPENS_REASONING = re.compile(
    rf"\s*(?:<{_TAG}>|\[THINK\]|◁think▷|<\|START_THINKING\|>|<\|channel>thought)", re.IGNORECASE
)
_CLOSES_REASONING = re.compile(
    rf"</{_TAG}>|\[/THINK\]|◁/think▷|<\|END_THINKING\|>|<channel\|>", re.IGNORECASE
)
_LATER_REASONING = re.compile(rf"^[ \t]*<{_TAG}>", re.IGNORECASE | re.MULTILINE)
_HARMONY_FINAL = re.compile(r"<\|channel\|>\s*final\b(?:[^<]{0,20}<\|constrain\|>)?[^<]{0,20}<\|message\|>")
_HARMONY_ANALYSIS = re.compile(
    r"(?:<\|channel\|>\s*|\A)analysis\s*<\|message\|>.*?(?:<\|end\|>|(?=<\|start\|>|<\|channel\|>)|\Z)",
    re.DOTALL,
)
_HARMONY_FRAME = re.compile(r"<\|start\|>assistant|<\|channel\|>commentary<\|message\|>|<\|(?:end|return)\|>")
# What is left of harmony when a server drops its special tokens.
_BARE_ANALYSIS = re.compile(
    r"\A(?:assistant)?analysis(?:.*assistantfinal|.*?assistant(?=(?:commentary|analysis)? to=)|[A-Z].*)",
    re.DOTALL,
)
_CALL_MARKER = re.compile(
    r"""</?(?:\w+:)?tool_?calls?> | <function[=_ ] | <invoke\ name= | \[TOOL_(?:CALLS|REQUEST)\]
    | <[|｜]\s?(?:tool[_▁]call|python_(?:tag|start)|action_start|START_ACTION|DSML|call\|>)
    | <start_function_call> | \bto=functions\. | <\|channel\|>\w+\ to= | ```tool_(?:code|call) | \Afunctools\[""",
    re.VERBOSE | re.IGNORECASE,
)
_JSON_CALL = re.compile(r"""(?:```\w*\s*)?\[?\s*\{[^{}]*"name"\s*:[^{}]*"(?:arguments|parameters)"\s*:""")
_PYTHON_CALL = re.compile(
    r"""^(?:```\w*\s|`)?[ \t]*(?P<listed>\[\s*)?(?:functions\.)?(?P<name>[\w.-]++)\((?:\s*\w+\s*=|[)"'{\d])""",
    re.MULTILINE,
)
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
    text = _without_analysis(text)
    # Some chat templates open the reasoning themselves, so only its end shows.
    if end := _CLOSES_REASONING.search(text):
        text = text[end.end() :]
    while _OPENS_REASONING.match(text):
        end = _CLOSES_REASONING.search(text)
        text = text[end.end() :] if end else ""
    later = _LATER_REASONING.search(text)
    return (text[: later.start()] if later else text).strip()


def _without_analysis(text: str) -> str:
    """Of gpt-oss's channels only the final one is the answer. A call in another stays, to be seen as one."""
    if "<|message|>" not in text:
        return _BARE_ANALYSIS.sub("", text)
    return _HARMONY_FRAME.sub("", _HARMONY_FINAL.split(_HARMONY_ANALYSIS.sub("", text))[-1])


def holds_call(answer: str, tools: Iterable[str]) -> bool:
    """Whether an answer is a call in the model's own syntax, which the server should have parsed."""
    if _CALL_MARKER.search(answer) or _JSON_CALL.match(answer):
        return True
    if not answer.rstrip("`; \n").endswith((")", "]")):
        return False
    names = {form for name in tools for form in (name, NameMap(()).to_wire(name))}
    return any(
        call["name"] in names or (call["listed"] and call.start() == 0)
        for call in _PYTHON_CALL.finditer(answer)
    )


def read_text(reply: Reply) -> Parsed:
    """The answer as text. A reply that holds only tool calls is `ok`, with no text."""
    if reply.finish == "length":
        return Parsed("truncated", detail="the reply reached the token limit")
    if reply.finish == "refused":
        return Parsed("refused", detail="the model or its filter refused")
    if reply.finish == "malformed":
        return Parsed("malformed", detail="the server could not read the model's call")
    if len(reply.text) > MAX_REPLY_CHARACTERS:
        return Parsed("malformed", detail=f"the reply is longer than {MAX_REPLY_CHARACTERS:,} characters")
    text = answer_text(reply)
    return Parsed("ok", text) if text or reply.calls else Parsed("empty", detail="the reply holds no answer")


def read_object(reply: Reply, wanted: Callable[[dict[str, Any]], bool]) -> Parsed:
    """The last JSON object in the answer that is `wanted`, at any depth of wrapping."""
    parsed = read_text(reply)
    if parsed.outcome != "ok":
        return parsed
    for value in objects_in(parsed.value, last_first=True):
        if value is None:
            return Parsed("malformed", detail="the JSON is cut off or nested too deeply")
        if (found := _unwrap(value, wanted)) is not None:
            return Parsed("ok", found)
    return Parsed("malformed", detail="the reply holds no JSON object of the form asked for")


def first_object(text: str) -> dict[str, Any] | None:
    """The first whole JSON object in `text`, such as a call's arguments."""
    return next(objects_in(text), None)


def objects_in(text: str, last_first: bool = False) -> Iterator[dict[str, Any] | None]:
    """Each outermost object in `text`, and last a None if one is never closed.

    Only an object whose brackets all close is repaired, so a cut-off one never becomes whole.
    Repair is slow, so it is rationed, and goes to the objects that come first in the order asked for.
    """
    if isinstance(whole := _strict(text), dict):
        yield whole
        return
    objects, characters = _MAX_REPAIRED_OBJECTS, _MAX_REPAIRED_CHARACTERS
    for written in reversed(list(_outermost(text))) if last_first else _outermost(text):
        if written is None:
            yield None
            return
        if (value := _strict(written)) is None and "\\" in written:
            value = _strict(written := _ESCAPE.sub(_mend_escape, written))
        if value is None and objects and len(written) <= characters:
            objects, characters = objects - 1, characters - len(written)
            value = _repaired(written)
        if isinstance(value, dict):
            yield value


def _outermost(text: str) -> Iterator[str | None]:
    end: int | None = 0
    while end is not None and (opening := _OPENS_OBJECT.search(text, end)):
        end = _end_of_object(text, opening.start())
        yield None if end is None else text[opening.start() : end]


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


class _RationedText(str):
    """On many kinds of garbage the repair library scans the rest again from each mark, which takes minutes."""

    reads_left: int

    def __getitem__(self, index: SupportsIndex | slice) -> str:
        self.reads_left -= 1
        if self.reads_left < 0:
            raise ValueError("the text is beyond repair")
        return str.__getitem__(self, index)


def _repaired(text: str) -> Any:
    import json_repair

    rationed = _RationedText(_VALUE.sub(_quoted, text))
    rationed.reads_left = _READS_AN_OBJECT + _READS_A_CHARACTER * len(text)

    try:
        return tidy(json_repair.loads(rationed, skip_json_loads=True))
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
