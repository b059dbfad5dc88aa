"""Asks a model for a better description, and reads its reply."""

import json
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from toolgauge.catalogue.keywords import MAX_DESCRIPTION, as_dict, as_list, record, text_of
from toolgauge.core.chat import Message, Reply, Request
from toolgauge.core.plan import Node, plain_value
from toolgauge.core.suite import Task
from toolgauge.core.tool import Tool, ToolNames
from toolgauge.engine.jobs import Conversation
from toolgauge.improvement.copying import CopyCheck
from toolgauge.improvement.evidence import Case, Mistake, MistakeKind
from toolgauge.improvement.task_values import plain_words, request_text, tools_of
from toolgauge.models.replies import read_object

_EXAMPLES = 6
_RIVALS = 3

_ROLE = (
    "You write the documentation of tools. An assistant chooses a tool, and fills in its arguments, by the "
    "descriptions alone."
)
_HEADINGS: dict[MistakeKind, str] = {
    "misused": "It was called for these requests, which are not its job:",
    "arguments": "It was called wrongly for these requests:",
}
# A writer that has seen the present description tends only to reword it, so it names the job first.
_ASK_JOB = (
    "What do these users all want from {name}? Say what it does in one sentence that names the subject of their "
    "requests, in general words, with no names or values from them.\n"
    'Reply with JSON only: {{"job": "..."}}'
)
_ASK = (
    "Write a new description of {name}. {job}Drop whatever the present description says against that job, but "
    "keep anything that it forbids or limits, and any format. Invent nothing, and use no names or values from the "
    "requests.\n"
    'Reply with JSON only: {{"description": "..."{parameters}}}'
)
_PARAMETERS = ', "parameters": {"NAME": "..."}'
_ON_PARAMETERS = (
    '\nUnder "parameters", describe only those that were filled in wrongly, with the form they take.'
)


class Rewrite(NamedTuple):
    """`problem` says why `tool` is not to be tried, and `detail` what it copied."""

    tool: Tool
    problem: Literal["unreadable", "refused", "unchanged"] | None = None
    detail: str = ""


class Commission(NamedTuple):
    """What the writer is asked about one tool. `dropped` are those of its `earlier` rewrites that did not help."""

    case: Case
    tools: dict[str, Tool]
    dropped: Sequence[str]
    earlier: int

    @property
    def tool(self) -> Tool:
        return self.tools[self.case.tool]


async def ask_writer(conversation: Conversation, commission: Commission, check: CopyCheck) -> Rewrite:
    """A rewrite that copies is sent back once."""
    request = rewrite_request(commission, await _job_named(conversation, commission))
    reply = await conversation.ask(request)
    draft = _draft(reply, commission.tool, check)
    if draft.problem != "refused":
        return draft
    objection = (
        f"That copies from a request: {draft.detail}. Write it again in general words, with no example."
    )
    messages = (*request.messages, reply.as_message(), Message("user", objection))
    second = _draft(await conversation.ask(replace(request, messages=messages)), commission.tool, check)
    return draft if second.problem == "unchanged" else second


async def _job_named(conversation: Conversation, commission: Commission) -> str:
    """What the writer takes a confused tool to be for, from the requests alone. Empty if it does not say."""
    case, tool = commission.case, commission.tool
    if not (case.tasks("missed") or (case.tasks("misused") and case.solved)):
        return ""
    lines = [f"Each of these requests needs the tool {_signature(tool)}:", *_needing(case)]
    question = "\n".join([*lines, "", _ASK_JOB.format(name=tool.name)])
    reply = await conversation.ask(_request(commission, question, job={"type": "string", "maxLength": 200}))
    parsed = read_object(reply, lambda value: bool(_new_text(value.get("job"))))
    return text_of(parsed.value["job"], MAX_DESCRIPTION) if parsed.outcome == "ok" else ""


def rewrite_request(commission: Commission, job: str = "") -> Request:
    case, tool = commission.case, commission.tool
    blame = f"The present description of {tool.name} has led the assistant into mistakes, and may be vague or wrong:"
    parts = [f"{blame}\n{_entry(tool, whole=True)}"]
    if rivals := case.rivals[:_RIVALS]:
        parts.append(
            "\n".join(["It is confused with:", *(_entry(commission.tools[name]) for name in rivals)])
        )
    if commission.dropped:
        parts.append("\n".join(["These rewrites did not help:", *(f"- {t}" for t in commission.dropped)]))
    for kind, heading in _HEADINGS.items():
        if shown := list(dict.fromkeys(_line(mistake) for mistake in case.mistakes if mistake.kind == kind)):
            parts.append("\n".join([heading, *shown[:_EXAMPLES]]))
    if needing := _needing(case):
        parts.append("\n".join(["It is the right tool for these requests:", *needing]))
    properties: dict[str, Any] = {"description": {"type": "string", "maxLength": _longest(tool.description)}}
    if on_parameters := bool(tool.parameters and case.tasks("arguments")):
        # Strict structured output needs every key, so null stands for "as it is".
        texts = {
            p.name: {"type": ["string", "null"], "maxLength": _longest(p.description)}
            for p in tool.parameters
        }
        properties["parameters"] = record(**texts)
    start = f"Begin with its job, which the requests show to be: {json.dumps(job, ensure_ascii=False)}. "
    ask = _ASK.format(
        name=tool.name, job=start if job else "Begin with its job. ", parameters=_PARAMETERS * on_parameters
    )
    parts.append(ask + _ON_PARAMETERS * on_parameters)
    return _request(commission, "\n\n".join(parts), **properties)


def _request(commission: Commission, question: str, **properties: Any) -> Request:
    # A later round is sampled, or an unreadable reply would only come back from the cache.
    return Request(
        (Message("system", _ROLE), Message("user", question)),
        schema=record(**properties),
        temperature=0.7 if commission.earlier else 0,
        seed=commission.earlier,
    )


def _needing(case: Case) -> list[str]:
    """A line for each of some requests that need the tool, first those in which it was missed."""
    missed = {mistake.task.id: mistake.task for mistake in case.mistakes if mistake.kind == "missed"}
    lines = []
    for task in [*list(missed.values())[:_EXAMPLES], *case.solved[: _EXAMPLES // 2]]:
        others = ", ".join(name for name in tools_of(task) if name != case.tool)
        lines.append(
            f"- {_quoted(task)}" + f" (other tools do the rest: {text_of(others, 500)})" * bool(others)
        )
    return list(dict.fromkeys(lines))


def _draft(reply: Reply, tool: Tool, check: CopyCheck) -> Rewrite:
    parsed = read_object(reply, lambda value: bool(_new_text(value.get("description")) or _parameters(value)))
    if parsed.outcome != "ok":
        return Rewrite(tool, "unreadable", parsed.detail)
    names = ToolNames(tool.parameters)
    texts = {names.resolve(name): text for name, text in _parameters(parsed.value).items()}
    description = _new_text(parsed.value.get("description"))
    if max(map(len, (description, *texts.values()))) > MAX_DESCRIPTION:
        return Rewrite(tool, "unreadable", f"a description is longer than {MAX_DESCRIPTION:,} characters")
    new = replace(
        tool,
        description=description or tool.description,
        parameters=tuple(replace(p, description=texts.get(p.name, p.description)) for p in tool.parameters),
    )
    if new == tool:
        return Rewrite(tool, "unchanged")
    if copied := check.copied(new):
        return Rewrite(new, "refused", ", ".join(f'"{text_of(phrase, 60)}"' for phrase in copied[:3]))
    return Rewrite(new)


def _parameters(answer: dict[str, Any]) -> dict[str, str]:
    """Writers give them by name, as schemas, or as a list of named entries."""
    written = answer.get("parameters")
    entries = as_dict(as_dict(written).get("properties")) or as_dict(written)
    entries = entries or {str(as_dict(entry).get("name")): entry for entry in as_list(written)}
    texts = {name: _new_text(as_dict(entry).get("description", entry)) for name, entry in entries.items()}
    return {name: text for name, text in texts.items() if text}


def _new_text(value: Any) -> str:
    """Empty for what is no description, such as the form's own dots."""
    return value.strip() if isinstance(value, str) and plain_words(value).strip() else ""


def _longest(present: str) -> int:
    return min(MAX_DESCRIPTION, len(present) + 400)


def _signature(tool: Tool) -> str:
    return f"{tool.name}({', '.join([p.name for p in tool.parameters] or tool.input_types)})"


def _entry(tool: Tool, whole: bool = False) -> str:
    lines = [f"- {_signature(tool)}: {text_of(tool.description, MAX_DESCRIPTION if whole else 300)}"]
    for parameter in tool.parameters if whole else ():
        form = (
            text_of(json.dumps(parameter.schema, ensure_ascii=False), 300)
            if parameter.schema
            else parameter.type
        )
        lines.append(
            f"  {parameter.name} ({form}{', optional' * (not parameter.required)}): {parameter.description}"
        )
    return "\n".join(lines)


def _line(mistake: Mistake) -> str:
    if mistake.kind == "arguments":
        called, needed = ("; ".join(map(_call_text, calls)) for calls in (mistake.made, mistake.gold))
    else:
        called, needed = (
            ", ".join(c.tool for c in calls[:10]) or "no tool" for calls in (mistake.made, mistake.gold)
        )
    return f"- {_quoted(mistake.task)} (needed: {text_of(needed, 500)}; called: {text_of(called, 500)})"


def _quoted(task: Task) -> str:
    return json.dumps(text_of(request_text(task), 600), ensure_ascii=False)


def _call_text(call: Node) -> str:
    arguments = (
        f"{a.name + '=' if a.name else ''}{json.dumps(plain_value(a.value), ensure_ascii=False, default=str)}"
        for a in call.arguments
    )
    return f"{call.tool}({', '.join(arguments)})"
