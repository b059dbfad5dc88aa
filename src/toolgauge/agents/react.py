"""ReAct text: reads a reply's thought, action or answer, and writes a turn in that form."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from toolgauge.core.trajectory import Call, Turn
from toolgauge.models.replies import first_object, objects_in

RESPONSE = "Response:"

_WORDS = r"Thought|Action[ _]Input|Action|Response|Observation|Final[ _]Answer"
# At a line's start a marker may have any case and Markdown around it; within a line only its own spelling.
_MARKER = re.compile(
    rf"(?:^[ \t>#*_`-]{{0,12}}(?P<first>(?i:{_WORDS}))|(?<=[\s.])\*{{0,2}}(?P<within>{_WORDS}))"
    r"(?: \d\d?)?[*_]{0,3} ?[:：](?:[*_]{1,3}(?!\S))?",
    re.MULTILINE,
)
_NO_TOOL = frozenset({"", "none", "n/a", "null", "no action", "no tool"})
_BOLD = re.compile(r"(?<![\w)])\*\*(?=\S)([^*\n]+)\*\*")
_AROUND_NAME = " \t*`'\"[]<>."


class _Part(NamedTuple):
    """A marker, and where the text between it and the next marker lies."""

    marker: str
    starts_line: bool
    opening: int
    start: int
    end: int


def read_react(text: str) -> Turn:
    """The first action or answer in `text`. What a model invents after it is ignored."""
    parts = list(_parts(text))
    if any(part.starts_line and part.marker in ("action", "final answer") for part in parts):
        # A model that gives its moves their own lines only talks about an answer within one.
        parts = [part for part in parts if part.starts_line or part.marker != "final answer"]
    for index, part in enumerate(parts):
        call = _call(text, part, parts[index + 1 : index + 2]) if part.marker == "action" else None
        answer = _answer(text, part, parts[index + 1 :]) if part.marker == "final answer" else None
        if call or answer is not None:
            if answer == "":
                break
            return Turn(_thought(text[: part.opening]), call, answer=answer)
    return Turn(text, error="format")


def write_react(turn: Turn) -> str:
    lines = [f"Thought: {thought}"] if (thought := _thought(turn.thought)) else []
    if turn.call:
        given = turn.call.arguments
        arguments = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
        return "\n".join([*lines, f"Action: {turn.call.name}", f"Action Input: {arguments}"])
    return "\n".join([*lines, f"Final Answer: {turn.answer}"])


def _parts(text: str) -> Iterator[_Part]:
    found = list(_MARKER.finditer(text))
    for match, end in zip(found, [*(match.start() for match in found[1:]), len(text)], strict=False):
        marker = (match["first"] or match["within"]).lower().replace("_", " ")
        yield _Part(marker, bool(match["first"]), match.start(), match.end(), end)


def _thought(text: str) -> str:
    """The prose before any marker other than `Thought:`, without that word or a stray code fence."""
    end = next((part.opening for part in _parts(text) if part.marker != "thought"), len(text))
    prose = _MARKER.sub("", text[:end]).strip()
    return prose.replace("```", "").strip() if prose.count("```") % 2 else prose


def _call(text: str, action: _Part, following: list[_Part]) -> Call | None:
    written = text[action.start : action.end].strip()
    name = re.split(r"[\n({]", written, maxsplit=1)[0].strip(_AROUND_NAME).replace("\\_", "_")
    if name.lower() in _NO_TOOL:
        return None
    if following and following[0].marker == "action input":
        return Call(name, _arguments(text, following[0]))
    if not action.starts_line:
        return None
    beside = first_object(written)
    return Call(name, "" if beside is None else beside)


def _arguments(text: str, part: _Part) -> dict[str, Any] | str:
    written = text[part.start : part.end].strip()
    for value in objects_in(written):
        # An object that is still open here may hold a marker inside one of its strings.
        whole = first_object(text[part.start :]) if value is None else value
        return written if whole is None else whole
    return written


def _answer(text: str, part: _Part, later: list[_Part]) -> str:
    end = next((other.opening for other in later if other.starts_line), len(text))
    answer = _BOLD.sub(r"\1", text[part.start : end].strip())
    if answer.count("```") % 2:
        answer = answer.removesuffix("```").strip()
    return answer.removeprefix("**").removesuffix("**").strip()
