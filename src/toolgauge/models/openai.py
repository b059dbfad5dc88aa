"""`openai:`, for any server with OpenAI's chat route."""

import json
from typing import Any, ClassVar, Literal

from toolgauge.core.chat import Message, Reply, Request
from toolgauge.core.json_text import loads
from toolgauge.core.trajectory import Call
from toolgauge.models.names import NameMap
from toolgauge.models.replies import answer_text
from toolgauge.models.service import ServiceModel, encoded_image, is_strict_schema

_FINISH: dict[Any, Literal["length", "refused"]] = {"length": "length", "content_filter": "refused"}


class OpenAIModel(ServiceModel):
    variable_prefix = "OPENAI"
    default_url = "https://api.openai.com/v1"
    # `max_tokens` is sent first, because servers that lack the newer name ignore it silently.
    adjustable: ClassVar = {
        "max_tokens": "max_completion_tokens",
        "temperature": None,
        "top_p": None,
        "stop": None,
        "response_format": None,
    }

    def route(self, path: str) -> str:
        return f"{path.removesuffix('/chat/completions') or '/v1'}/chat/completions"

    def headers(self, key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    async def complete(self, request: Request) -> Reply:
        reply = await super().complete(request)
        stopped_early = reply.finish == "stop" and not reply.calls and not answer_text(reply)
        reasoned = reply.reasoning or reply.text.strip()
        if request.stop and stopped_early and reasoned and "stop left out" not in reply.adjusted:
            self.adjust("stop", "a stop marker ended the model's reasoning before its answer.")
            return await super().complete(request)
        return reply

    def body(self, request: Request) -> dict[str, Any]:
        names = NameMap(tool.name for tool in request.tools)
        body: dict[str, Any] = {
            "model": self.id,
            "messages": [_message(message, names) for message in request.messages],
            "temperature": self.settings.temperature_for(request),
        }
        if "max_completion_tokens" not in self.settings.extra_body:
            body["max_tokens"] = self.settings.max_tokens_for(request)
        if self.settings.top_p is not None:
            body["top_p"] = self.settings.top_p
        if request.stop:
            body["stop"] = request.stop[:4]
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "function": {
                        "name": names.to_wire(tool.name),
                        "description": tool.description,
                        "parameters": tool.input_schema(),
                    },
                }
                for tool in request.tools
            ]
        if request.schema and self.constrained:
            described = {
                "name": "reply",
                "schema": request.schema,
                "strict": is_strict_schema(request.schema),
            }
            body["response_format"] = {"type": "json_schema", "json_schema": described}
        return body

    def reply(self, response: dict[str, Any], request: Request) -> Reply:
        choice = response["choices"][0]
        if choice.get("finish_reason") in ("error", "abort"):
            raise ValueError("the server gave up on the reply")
        message, counts = choice["message"], response.get("usage") or {}
        names = NameMap(tool.name for tool in request.tools)
        calls = message.get("tool_calls") or []
        if not calls and message.get("function_call"):
            calls = [{"function": message["function_call"]}]
        prompt = counts.get("prompt_tokens")
        cached = (counts.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        return Reply(
            text=_text(message.get("refusal") or message.get("content")),
            reasoning=_text(message.get("reasoning") or message.get("reasoning_content")),
            calls=tuple(
                _call(call, names, f"call_{len(request.messages)}_{n}") for n, call in enumerate(calls)
            ),
            finish="refused" if message.get("refusal") else _FINISH.get(choice.get("finish_reason"), "stop"),
            usage=self.usage(prompt and prompt - cached, counts.get("completion_tokens"), cached),
        )


def _message(message: Message, names: NameMap) -> dict[str, Any]:
    wire: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.images and message.role == "user":
        urls = (f"data:image/jpeg;base64,{encoded_image(path)}" for path in message.images)
        pictures = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        wire["content"] = [{"type": "text", "text": message.content}, *pictures]
    if message.calls:
        wire["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {
                    "name": names.to_wire(call.name),
                    # Servers parse the history's arguments, and refuse the request if they cannot.
                    "arguments": json.dumps(call.arguments if isinstance(call.arguments, dict) else {}),
                },
            }
            for call in message.calls
        ]
    if message.role == "tool":
        wire["tool_call_id"] = message.call_id
    return wire


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content if part.get("type", "text") == "text")
    return "" if content is None else content if isinstance(content, str) else json.dumps(content)


def _call(call: dict[str, Any], names: NameMap, fallback_id: str) -> Call:
    function = call.get("function") or {}
    written = function.get("arguments") or {}
    try:
        arguments = loads(written) if isinstance(written, str) else written
    except ValueError:
        arguments = None
    return Call(
        names.to_real(str(function.get("name") or "")),
        arguments if isinstance(arguments, dict) else str(written),
        str(call.get("id") or fallback_id),
    )
