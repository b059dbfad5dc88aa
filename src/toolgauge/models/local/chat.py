"""Messages and tools to a prompt's tokens, and tool calls out of a reply."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from itertools import groupby
from typing import Any

from jinja2 import TemplateError
from msgspec.structs import replace

from toolgauge.core import json_text
from toolgauge.core.chat import Message, Request
from toolgauge.core.tool import Tool
from toolgauge.core.trajectory import Call
from toolgauge.models.base import ServiceError

OPEN, CLOSE = "<tool_call>", "</tool_call>"
MOST_CALLS = 8
_TODAY = datetime(2026, 1, 1)
"""Some templates put the date in the prompt. With the real one, a request's reply would change overnight."""
_NOW = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")

_CONVENTION = f"""You can use these tools:
<tools>
%s
</tools>
To use tools, reply with a JSON list of calls in this form, and nothing else:
{OPEN}[{{"name": "tool name", "arguments": {{"parameter": "value"}}}}]{CLOSE}
The results come back in <tool_response> tags. When you need no more tools, answer in plain text."""
# A closing tag inside a JSON string does not end the block.
_CALL_BLOCK = re.compile(rf'{OPEN}((?:"(?:[^"\\]|\\.)*+"|(?!{CLOSE}).)*+)', re.DOTALL)
_BETWEEN_CALLS = re.compile(r"(?<=[\]}])\n+(?=[\[{])")

ChatTurn = dict[str, Any]


class Chat:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        added = tokenizer.added_tokens_decoder.values()
        controls = [
            t.content for t in added if t.special and len(t.content) > 1 and t.content not in (OPEN, CLOSE)
        ]
        self._controls = re.compile("|".join(map(re.escape, controls)) or "(?!)")

    @property
    def knows_tools(self) -> bool:
        """Whether the template lists tools, and writes calls as JSON between the tags that we read."""
        parts = ("probe_listed", f'{OPEN}\n{{"name": "probe_called"', "probe_result")
        return all(part in self._probe for part in parts)

    @property
    def has_other_call_form(self) -> bool:
        """Whether the model was tuned on a form of calls that it does not get to use."""
        return "probe_listed" in self._probe and not self.knows_tools

    @cached_property
    def _probe(self) -> str:
        call = Call("probe_called", {"a": 1})
        messages = [
            Message("user", "?"),
            Message("assistant", calls=(call,)),
            Message("tool", "probe_result"),
        ]
        tools = [_definition(Tool("probe_listed"))]
        for length in (3, 1):
            with suppress(TemplateError, TypeError, ValueError):
                return self._render(list(map(_template_turn, messages[:length])), tools=tools)
        return ""

    def tokens(self, request: Request, thinking: bool = True) -> list[int]:
        options: dict[str, Any] = {} if thinking else {"enable_thinking": False}
        if request.tools and self.knows_tools:
            turns = list(map(_template_turn, request.messages))
            options["tools"] = self._inert([_definition(tool) for tool in request.tools])
        else:
            turns = _plain_turns(request.messages, request.tools)
        try:
            text = self._render_any(self._inert(turns), options)
        except (TemplateError, TypeError, ValueError) as error:
            raise ServiceError(f"The model's chat template refuses these messages: {error}") from error
        return self.encode(text)

    def opening(self, request: Request, thinking: bool = True) -> list[int]:
        """The prompt if it ended after what all tasks share: the marked text, or else the system's."""
        messages = request.messages
        marked = [n for n, message in enumerate(messages) if message.shared]
        spoken = [n for n, message in enumerate(messages) if message.role != "system"]
        last = max(marked[-1:] + spoken[:1], default=len(messages) - 1)
        kept = [replace(m, content=m.content[: m.shared]) for m in messages[last : last + 1]]
        try:
            return self.tokens(replace(request, messages=(*messages[:last], *kept)), thinking)
        except ServiceError:
            return []

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def decode(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def _render_any(self, turns: list[ChatTurn], options: dict[str, Any]) -> str:
        """Some templates refuse a system message, or drop it. They get it as the user's."""
        try:
            text = self._render(turns, **options)
            if all(turn["content"].strip() in text for turn in turns if turn["role"] == "system"):
                return text
        except TemplateError:
            pass
        turns = [{**turn, "role": "user"} if turn["role"] == "system" else turn for turn in turns]
        return self._render(turns if "tools" in options else _alternating(turns), **options)

    def _render(self, turns: list[ChatTurn], **options: Any) -> str:
        template = self._tokenizer.get_chat_template(tools=options.get("tools"))
        options["chat_template"] = _NOW.sub(lambda call: json.dumps(_TODAY.strftime(call[2])), template)
        return str(
            self._tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True, **options)
        )

    def _inert(self, value: Any) -> Any:
        """A control token's name in someone's text stays text: a zero-width space breaks it up."""
        if isinstance(value, str):
            return self._controls.sub(
                lambda found: f"{found[0][0]}\u200b{found[0][1:]}", json_text.tidy(value)
            )
        if isinstance(value, dict):
            return {self._inert(key): self._inert(item) for key, item in value.items()}
        return [self._inert(item) for item in value] if isinstance(value, list) else value


def _definition(tool: Tool) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.input_schema()}
    return {"type": "function", "function": function}


def _call_data(call: Call) -> dict[str, Any]:
    return {"name": call.name, "arguments": call.arguments}


def _template_turn(message: Message) -> ChatTurn:
    calls = [{"type": "function", "function": _call_data(call)} for call in message.calls]
    return {"role": message.role, "content": message.content, **({"tool_calls": calls} if calls else {})}


def _plain_turns(messages: Sequence[Message], tools: Sequence[Tool]) -> list[ChatTurn]:
    """Tools, calls and results as ordinary text, which every template takes."""
    turns = []
    for message in messages:
        role, text = message.role, message.content
        if role == "tool":
            role, text = "user", f"<tool_response>{text}</tool_response>"
        if message.calls:
            text += OPEN + json.dumps(list(map(_call_data, message.calls)), ensure_ascii=False) + CLOSE
        turns.append({"role": role, "content": text})
    if tools:
        listing = "\n".join(json.dumps(_definition(tool)["function"], ensure_ascii=False) for tool in tools)
        turns.insert(0, {"role": "system", "content": _CONVENTION % listing})
    return _alternating(turns)


def _alternating(turns: list[ChatTurn]) -> list[ChatTurn]:
    return [
        {"role": role, "content": "\n\n".join(turn["content"] for turn in run)}
        for role, run in groupby(turns, lambda turn: turn["role"])
    ]


def split_calls(text: str) -> tuple[str, tuple[Call, ...]]:
    """The text before the calls, and the calls. One that cannot be read keeps its text as its arguments."""
    start = text.find(OPEN, max(text.find("</think>"), 0))
    if start >= 0:
        before, blocks = text[:start].strip(), _CALL_BLOCK.findall(text, start)
    else:
        # Models that were tuned on another form often leave out the tags. Such a reply must be calls alone.
        before, blocks = "", _BETWEEN_CALLS.split(text.strip())
    calls = [call for block in blocks for call in _calls_in(block)]
    if start < 0 and not ('"arguments"' in text and all(isinstance(given, dict) for _, given in calls)):
        return text, ()
    return before, tuple(Call(*call, id=f"call_{n}") for n, call in enumerate(calls))


def _calls_in(block: str) -> list[tuple[str, dict[str, Any] | str]]:
    try:
        value = json_text.loads(block)
    except ValueError:
        value = None
    items = value if isinstance(value, list) else [value]
    if items and all(map(_is_call, items)):
        return [(item["name"], item.get("arguments", {})) for item in items]
    name = re.search(r'"name":\s*"([^"]*)"', block)
    return [(name[1] if name else "", f"{OPEN}{block}")]


def _is_call(item: Any) -> bool:
    if not isinstance(item, dict) or not set(item) <= {"name", "arguments"}:
        return False
    return isinstance(item.get("name"), str) and isinstance(item.get("arguments", {}), dict | str)
