"""`anthropic:`, for Anthropic's Messages route."""

from typing import Any, ClassVar, Literal

from toolgauge.core.chat import Message, Reply, Request
from toolgauge.core.tool import Tool
from toolgauge.core.trajectory import Call
from toolgauge.models.base import ServiceError
from toolgauge.models.names import NameMap
from toolgauge.models.service import ServiceModel, encoded_image

_FINISH: dict[Any, Literal["stop", "length", "refused"]] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refused",
}
_CACHED = {"cache_control": {"type": "ephemeral"}}
_UNSUPPORTED_KEYWORDS = frozenset({"minItems", "maxItems", "minLength", "maxLength", "minimum", "maximum"})


class AnthropicModel(ServiceModel):
    variable_prefix = "ANTHROPIC"
    default_url = "https://api.anthropic.com"
    adjustable: ClassVar = {"top_p": None, "temperature": None, "stop_sequences": None, "output_config": None}

    def route(self, path: str) -> str:
        return f"{path.removesuffix('/messages').removesuffix('/v1')}/v1/messages"

    def headers(self, key: str) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})

    def body(self, request: Request) -> dict[str, Any]:
        names = _tool_names(request)
        body: dict[str, Any] = {
            "model": self.id,
            "max_tokens": self.settings.max_tokens_for(request),
            "temperature": self.settings.temperature_for(request),
            "messages": _turns(request, names),
        }
        if system := [block for m in request.messages if m.role == "system" for block in _text_blocks(m)]:
            body["system"] = system
        if self.settings.top_p is not None:
            body["top_p"] = self.settings.top_p
        if request.stop:
            body["stop_sequences"] = request.stop
        if request.tools:
            body["tools"] = [_definition(tool, names) for tool in request.tools]
            body["tools"][-1] |= _CACHED
        if request.schema and self.constrained:
            body["output_config"] = {"format": {"type": "json_schema", "schema": _supported(request.schema)}}
        return body

    def reply(self, response: dict[str, Any], request: Request) -> Reply:
        if response.get("stop_reason") == "pause_turn":
            raise ServiceError("the service paused the turn before the model had finished", retry=True)
        blocks, counts = response["content"], response.get("usage") or {}
        return Reply(
            text="".join(block["text"] for block in blocks if block["type"] == "text"),
            reasoning="".join(block["thinking"] for block in blocks if block["type"] == "thinking"),
            calls=tuple(_call(block, request) for block in blocks if block["type"] == "tool_use"),
            finish=_FINISH.get(response.get("stop_reason"), "stop"),
            usage=self.usage(
                counts.get("input_tokens"),
                counts.get("output_tokens"),
                counts.get("cache_read_input_tokens") or 0,
                counts.get("cache_creation_input_tokens") or 0,
            ),
            verbatim=tuple(block for block in blocks if block["type"] in ("thinking", "redacted_thinking")),
        )


def _tool_names(request: Request) -> NameMap:
    return NameMap((tool.name for tool in request.tools), longest=128)


def _parameter_names(tool: Tool) -> NameMap:
    """The service also restricts parameters' names, which in real APIs hold `$` and brackets."""
    return NameMap(parameter.name for parameter in tool.parameters)


def _definition(tool: Tool, names: NameMap) -> dict[str, Any]:
    schema, wire = tool.input_schema(), _parameter_names(tool).to_wire
    schema["properties"] = {wire(name): value for name, value in schema["properties"].items()}
    schema["required"] = list(map(wire, schema["required"]))
    return {"name": names.to_wire(tool.name), "description": tool.description, "input_schema": schema}


def _called_tool(name: str, request: Request) -> Tool:
    return next((tool for tool in request.tools if tool.name == name), Tool(name))


def _call(block: dict[str, Any], request: Request) -> Call:
    name, given = _tool_names(request).to_real(str(block["name"])), block.get("input")
    if not isinstance(given, dict):
        return Call(name, str(given), str(block["id"]))
    real = _parameter_names(_called_tool(name, request)).to_real
    return Call(name, {real(key): value for key, value in given.items()}, str(block["id"]))


def _turns(request: Request, names: NameMap) -> list[dict[str, Any]]:
    """The messages with neighbours of one role joined, as all results of a turn's calls must be."""
    turns: list[dict[str, Any]] = []
    for message in request.messages:
        if message.role == "system":
            continue
        role = "assistant" if message.role == "assistant" else "user"
        blocks = _blocks(message, request, names) or [{"type": "text", "text": "(no text)"}]
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        else:
            turns.append({"role": role, "content": blocks})
    return turns


def _blocks(message: Message, request: Request, names: NameMap) -> list[dict[str, Any]]:
    if message.role == "tool":
        return [{"type": "tool_result", "tool_use_id": message.call_id, "content": message.content}]
    blocks = [*message.verbatim, *_text_blocks(message)]
    for path in message.images:
        source = {"type": "base64", "media_type": "image/jpeg", "data": encoded_image(path)}
        blocks.append({"type": "image", "source": source})
    for call in message.calls:
        wire = _parameter_names(_called_tool(call.name, request)).to_wire
        given = call.arguments if isinstance(call.arguments, dict) else {}
        arguments = {wire(key): value for key, value in given.items()}
        blocks.append(
            {"type": "tool_use", "id": call.id, "name": names.to_wire(call.name), "input": arguments}
        )
    return blocks


def _text_blocks(message: Message) -> list[dict[str, Any]]:
    shared, own = message.content[: message.shared], message.content[message.shared :]
    blocks: list[dict[str, Any]] = [
        {"type": "text", "text": shared, **_CACHED},
        {"type": "text", "text": own},
    ]
    return [block for block in blocks if block["text"].strip()]


def _supported(schema: Any) -> Any:
    if isinstance(schema, list):
        return list(map(_supported, schema))
    if not isinstance(schema, dict):
        return schema
    return {
        key: _supported(value)
        for key, value in schema.items()
        if key not in _UNSUPPORTED_KEYWORDS or isinstance(value, dict)
    }
