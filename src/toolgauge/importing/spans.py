"""Reads OpenTelemetry spans, in the GenAI and OpenInference conventions, as conversations."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from toolgauge.catalogue.keywords import as_dict
from toolgauge.core.json_text import MAX_DEPTH
from toolgauge.formats.dialogs import as_arguments
from toolgauge.importing.logged import Logged, LoggedCall, Said
from toolgauge.importing.messages import add_messages, is_message, items_of, parsed, text_of

_OURS = (
    "gen_ai.",
    "llm.",
    "tool.",
    "tool_call.",
    "input.value",
    "output.value",
    "openinference.",
    "gcp.vertex.",
)
_ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "gcp.vertex.agent.tool_call_args",
    "gen_ai.tool.args",
    "input.value",
)
_RESULTS = ("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "gen_ai.output", "output.value")
_WRAPPERS = ("message", "message_content", "tool_call", "tool")


class TraceSpan(Struct, array_like=True):
    """`attributes` holds only those of the conventions."""

    trace: str
    id: str
    parent: str
    start: float
    end: float
    failed: bool
    attributes: dict[str, Any]

    def first(self, *names: str) -> Any:
        return next((self.attributes[name] for name in names if name in self.attributes), None)

    @property
    def is_call(self) -> bool:
        return self.first("gen_ai.operation.name", "openinference.span.kind") in ("execute_tool", "TOOL")


def read_span(record: dict[str, Any]) -> TraceSpan | None:
    """From OTLP's JSON, or from what an SDK or a flat export writes. None if the record is no span."""
    ids = as_dict(record.get("context")) | record
    if (id := ids.get("span_id", ids.get("spanId"))) is None:
        return None
    parent = next(
        filter(None, map(record.get, ("parent_span_id", "parentSpanId", "parent_id", "parent"))), ""
    )
    status = as_dict(record.get("status"))
    code = str(status.get("code", status.get("status_code"))).upper()
    attributes: dict[str, Any] = {}
    for holder in (*items_of(record.get("events")), record):
        attributes |= _attributes(as_dict(holder).get("attributes"))
    if "ERROR" in code or code == "2":
        attributes["gen_ai.error"] = status.get("message") or status.get("description")
    return TraceSpan(
        str(ids.get("trace_id", ids.get("traceId"))),
        str(id),
        str(parent.get("span_id") if isinstance(parent, dict) else parent),
        _moment(record, "start"),
        _moment(record, "end"),
        "gen_ai.error" in attributes,
        {name: value for name, value in attributes.items() if name.startswith(_OURS)},
    )


def conversations_in(trace: Sequence[TraceSpan]) -> Iterator[Logged]:
    """An agent that another calls as a tool has its own request and tools, and so is a conversation of its own."""
    by_id, agents = {span.id: span for span in trace}, defaultdict(list)
    calls = sorted((span for span in trace if span.is_call), key=lambda span: span.start)
    # Some frameworks show that a call ran an agent only by their times.
    for span in (span for span in trace if span.first("gen_ai.operation.name") == "invoke_agent"):
        for call in calls:
            if call.start < span.start <= span.end <= call.end:
                span.parent = call.id
    for span in sorted(by_id.values(), key=lambda span: span.start):
        caller, seen = by_id.get(span.parent), {span.id}
        while caller and not caller.is_call and caller.id not in seen:
            seen.add(caller.id)
            caller = by_id.get(caller.parent)
        # A client and a server may each record the same call.
        if not (caller and caller.is_call and span.is_call and _name(caller) == _name(span)):
            agents[caller.id if caller and caller.is_call else ""].append(span)
    for spans in agents.values():
        yield from _of_one_agent(spans)


def _of_one_agent(spans: Sequence[TraceSpan]) -> Iterator[Logged]:
    exchanges = [(span, exchange) for span in spans if not span.is_call and (exchange := _exchange(span))]
    ran = [span for span in spans if span.is_call and not _name(span).startswith("(merged")]
    tools = [tool for span in spans for tool in _tools(span)] + list(filter(None, map(_own_definition, ran)))
    for _, exchange in exchanges:
        exchange.tools, exchange.system = tools, exchange.system or exchanges[0][1].system
    if not ran:
        yield from (exchange for _, exchange in exchanges)
        return
    calls = list(map(_call, ran))
    last = exchanges[-1][1] if exchanges else Logged()
    shown = Counter(call.name for call in last.calls if call.result is not None)
    if shown >= Counter(call.name for call in calls) and last.unusable() != "no_request":
        failed = {call.id for call in calls if call.failed and call.id}
        for call in last.calls:
            call.failed |= call.id in failed
        yield last
    else:
        yield _pieced_together(spans, [span for span, _ in exchanges], calls, tools)


def _pieced_together(
    spans: Sequence[TraceSpan], asked: Sequence[TraceSpan], calls: list[LoggedCall], tools: list[Any]
) -> Logged:
    """For a trace whose last request does not show every call, as when the agent calls its tools from code."""
    logged = Logged(tools=tools)
    agent = next(
        (span for span in spans if span.first("openinference.span.kind") in ("AGENT", "CHAIN")), None
    )
    if asked:
        _add_input(logged, asked[0])
    elif agent:
        given = parsed(agent.first("input.value"))
        named = (given[key] for key in ("task", "input", "query", "question") if key in as_dict(given))
        logged.say("user", text_of(next(named, given)))
    logged.events += calls
    reply = agent.first("output.value") if agent else None
    if not isinstance(reply, str) or isinstance(parsed(reply), dict | list):
        last = max(
            spans,
            key=lambda span: (
                span.is_call or span in asked or "gen_ai.output" in span.attributes,
                span.start,
            ),
        )
        closing = Logged()
        add_messages(closing, [] if last.is_call else _output(last))
        reply = closing.events[-1].text if closing.events and isinstance(closing.events[-1], Said) else ""
        logged.problem = logged.problem or closing.problem
    logged.say("assistant", reply)
    if not reply and any(span.failed and not span.is_call for span in spans):
        logged.problem = "failed"
    return logged


def _exchange(span: TraceSpan) -> Logged | None:
    logged = Logged(partial=True)
    _add_input(logged, span)
    if not logged.events:
        return None
    add_messages(logged, _output(span))
    endings = items_of(parsed(span.first("gen_ai.response.finish_reasons"))) or [
        span.first("llm.finish_reason")
    ]
    add_messages(logged, [{"role": "assistant", "finish_reason": "error" if span.failed else endings[0]}])
    return logged


def _add_input(logged: Logged, span: TraceSpan) -> None:
    google = as_dict(parsed(span.first("gcp.vertex.agent.llm_request")))
    system = span.first("gen_ai.system_instructions") or as_dict(google.get("config")).get(
        "system_instruction"
    )
    logged.system = text_of(system if not isinstance(parsed(system), list) else parsed(system))
    listed = items_of(parsed(span.first("gen_ai.input.messages"))) or items_of(google.get("contents"))
    add_messages(logged, listed or _nested(span, "llm.input_messages") or _nested(span, "gen_ai.prompt"))


def _output(span: TraceSpan) -> list[Any]:
    google = as_dict(parsed(span.first("gcp.vertex.agent.llm_response")))
    plain = span.first("gen_ai.output") if span.first("gen_ai.output.type") == "text" else None
    return (
        items_of(parsed(span.first("gen_ai.output.messages")))
        or _nested(span, "llm.output_messages")
        or _nested(span, "gen_ai.completion")
        or [
            google["content"]
            if is_message(google.get("content"))
            else {"role": "assistant", "content": plain}
        ]
    )


def _tools(span: TraceSpan) -> list[Any]:
    config = as_dict(as_dict(parsed(span.first("gcp.vertex.agent.llm_request"))).get("config"))
    return [
        *items_of(parsed(span.first("gen_ai.tool.definitions"))),
        *(parsed(as_dict(tool).get("json_schema")) for tool in _nested(span, "llm.tools")),
        *(
            as_dict(f) | {"parameters": parsed(as_dict(f).get("parameters"))}
            for f in _nested(span, "llm.request.functions")
        ),
        *(
            f
            for tool in items_of(config.get("tools"))
            for f in items_of(as_dict(tool).get("function_declarations"))
        ),
    ]


def _own_definition(span: TraceSpan) -> dict[str, Any] | None:
    """What a call's span says of its tool. Without `parameters`, they are inferred later."""
    description, parameters = (
        span.first("gen_ai.tool.description", "tool.description"),
        parsed(span.first("tool.parameters")),
    )
    if not (isinstance(parameters, dict) and parameters):
        return (
            {"name": _name(span), "description": description, "described_only": True} if description else None
        )
    schema = parameters if "properties" in parameters else {"type": "object", "properties": parameters}
    return {"name": _name(span), "description": description or "", "parameters": schema}


def _name(span: TraceSpan) -> str:
    return str(span.first("gen_ai.tool.name", "tool.name") or "")


def _call(span: TraceSpan) -> LoggedCall:
    given = span.first(*_ARGUMENTS)
    arguments = as_arguments(given or None)
    declared = as_dict(parsed(span.first("tool.parameters")))
    names = list(as_dict(declared.get("properties", declared)))
    if isinstance(arguments, dict) and {"args", "kwargs"} <= arguments.keys():
        positional = items_of(arguments["args"])
        names += [f"argument_{number}" for number in range(len(names), len(positional))]
        arguments = dict(zip(names, positional, strict=False)) | as_dict(arguments["kwargs"])
    elif isinstance(arguments, str) and len(names) == 1:
        arguments = {names[0]: parsed(given)}
    result = span.first(*_RESULTS, "gen_ai.error")
    id = str(span.first("gen_ai.tool.call.id", "tool.id", "tool_call.id") or "")
    # Instrumentation that is told to keep no content records neither arguments nor a result.
    return LoggedCall(
        _name(span), arguments, id, None if given is None and result is None else text_of(result), span.failed
    )


def _moment(record: dict[str, Any], which: str) -> float:
    written = record.get(f"{which}_time", record.get(f"{which}TimeUnixNano"))
    return (
        datetime.fromisoformat(str(written)).timestamp() * 1e9 if ":" in str(written) else float(written or 0)
    )


def _attributes(written: Any) -> dict[str, Any]:
    if not isinstance(written, list):
        return as_dict(written)
    return {str(as_dict(pair).get("key")): _any_value(as_dict(pair).get("value")) for pair in written}


def _any_value(typed: Any) -> Any:
    kind, value = next(iter(as_dict(typed).items()), ("", None))
    if kind == "arrayValue":
        return list(map(_any_value, items_of(as_dict(value).get("values"))))
    if kind == "kvlistValue":
        return _attributes(as_dict(value).get("values"))
    return int(value) if kind == "intValue" and value is not None else value


def _nested(span: TraceSpan, prefix: str) -> list[Any]:
    """The list that was flattened into attributes such as `PREFIX.0.message.role`."""
    tree: dict[str, Any] = {}
    for name, value in span.attributes.items():
        if name.startswith(f"{prefix}."):
            steps = name[len(prefix) + 1 :].split(".", MAX_DEPTH)
            *path, leaf = [step for step in steps if step not in _WRAPPERS] or [""]
            branch = tree
            for step in path:
                branch = as_dict(branch.setdefault(step, {}))
            branch[leaf] = value
    return items_of(_with_lists(tree))


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if tree and all(map(str.isdecimal, tree)):
        return [_with_lists(tree[key]) for key in sorted(tree, key=float)]
    return {key: _with_lists(value) for key, value in tree.items()}
