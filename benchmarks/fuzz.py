"""Fuzzes the parsers with atheris, all at once, each for so many seconds of CPU.

    pip install atheris
    python benchmarks/fuzz.py FOLDER [--seconds 600] [--only reply react ...]

A parser must give a value or a clear refusal, and quickly. An input that brings any other exception, or takes
three seconds, is kept in FOLDER/findings. The inputs that reached new code stay in FOLDER too, for the next run.
"""

import argparse
import json
import logging
import multiprocessing
import os
import sys
import time
import traceback
import zlib
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["toolgauge"]):
    from toolgauge.agents.react import read_react, write_react
    from toolgauge.benchmarks.bfcl.decoding import native_calls, prompted_calls, unfenced
    from toolgauge.benchmarks.own.task_suite import read_suite
    from toolgauge.benchmarks.taskbench.replies import read_plan
    from toolgauge.benchmarks.taskbench.scoring import PlanScorer
    from toolgauge.catalogue.detect import parse_catalogue
    from toolgauge.catalogue.documents import parse_document
    from toolgauge.catalogue.selection import ToolFilter
    from toolgauge.checks.answers import is_right, judge_answer
    from toolgauge.core.chat import Reply
    from toolgauge.core.errors import InputError
    from toolgauge.core.json_text import loads
    from toolgauge.core.scores import Attempt
    from toolgauge.core.suite import Suite, Task
    from toolgauge.core.tool import Parameter, Tool
    from toolgauge.core.trajectory import AnswerKey
    from toolgauge.environments.sources.mcp_config import servers_in
    from toolgauge.formats.plans import plan_json
    from toolgauge.formats.tables import read_number, read_table
    from toolgauge.importing.importer import write_imported
    from toolgauge.models.replies import answer_text, holds_call, read_object

SLOW_SECONDS = 3.0
STRETCHED = 40_000
EXAMPLES = Path(__file__).parents[1] / "examples"
ODD_VALUES = (
    None,
    True,
    -1,
    1.5,
    1e308,
    10**30,
    "",
    "x",
    "\0",
    "<node-0>",
    "${",
    [],
    [[]],
    [None],
    {},
    {"": {}},
)
PLAN = (
    '{"task_steps": ["a"], "task_nodes": [{"task": "f", "arguments": ["a.jpg"]}, {"task": "g", "arguments": '
    '[{"name": "x", "value": "<node-0>.id"}]}], "task_links": [{"source": "f", "target": "g"}]}'
)
TOOLS = tuple(Tool(name, "", (Parameter("x"),), ("text",), ("image",)) for name in "fg")
GOLD = Task.of("1", "Do it.", read_plan(Reply(PLAN)).value)
SCORERS = [
    PlanScorer(Suite("s", kind, TOOLS, (GOLD,)), protocol, True, False)
    for kind in ("resource", "schema")
    for protocol in ("strict", "paper")
]


def saved(name: str, text: str) -> Path:
    Path(name).write_text(text)
    return Path(name)


def reply(text: str) -> None:
    holds_call(answer_text(Reply(text)), ["f"])
    read_object(Reply(text), lambda value: "a" in value)


def react(text: str) -> None:
    write_react(read_react(text))


def plans(text: str) -> None:
    if plan := read_plan(Reply(text)).value:
        json.dumps(plan_json(plan))
        for scorer in SCORERS:
            scorer.tally(GOLD, Attempt("1", "ok", plan=plan))


def csv(text: str) -> None:
    for row in read_table(saved("table.csv", text), {"model": ["name"], "score": []}):
        read_number(row.fields["score"], row.place)


def catalogue(text: str) -> None:
    """A configuration is only read: no server is started."""
    document = parse_document(text, path := Path("tools.yaml"))
    if servers_in(document, path) is None:
        parse_catalogue(document, path, ToolFilter())


def task_file(text: str) -> None:
    read_suite(saved("tasks.yaml", text), "tasks")


def bfcl(text: str) -> None:
    prompted_calls(unfenced(text))
    native_calls([{"f": text}])


def logs(text: str) -> None:
    for name in ("out.yaml", "out.tools.json"):
        Path(name).unlink(missing_ok=True)
    write_imported([saved("log.json", text)], Path("out.yaml"), (), None, True)


def answers(text: str) -> None:
    wanted, _, answer = text.partition("\n")
    whitelist = ((wanted[:40].strip() or "12",),)
    judge_answer(
        answer, whitelist, ['[{"id": 12, "owner": "Ann"}, {"id": 7, "owner": "Bo"}]'], "Who, or how many?"
    )
    for protocol in ("strict", "paper"):
        is_right(answer, AnswerKey(whitelist), protocol)


SCHEMA = {
    "type": "object",
    "required": ["x"],
    "properties": {
        "x": {"type": "integer", "default": 1, "enum": [1], "minimum": 0, "maxLength": 2, "pattern": "a"},
        "y": {"anyOf": [{"$ref": "#/components/schemas/y"}], "allOf": [{"items": {"type": ["string"]}}]},
    },
    "components": (COMPONENTS := {"schemas": {"y": {"type": "string"}}}),
}
BODY = {"content": {"application/json": {"schema": SCHEMA}}}
OPERATION = {
    "operationId": "f",
    "tags": ["t"],
    "parameters": [{"name": "id", "in": "path", "schema": {"type": "string"}}],
    "requestBody": BODY,
    "responses": {"200": BODY},
}
FUNCTION = {"type": "function", "function": {"name": "f", "description": "d", "parameters": SCHEMA}}
CHAT = [
    {"role": "system", "content": "Help."},
    {"role": "user", "content": "Write to a@b.example"},
    {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "f", "arguments": '{"x": 1}'}}]},
    {"role": "tool", "tool_call_id": "1", "content": "ok"},
    {"role": "assistant", "content": [{"type": "tool_use", "id": "2", "name": "g", "input": {"x": [1]}}]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "2", "content": "ok"}]},
    {"role": "assistant", "content": [{"type": "text", "text": "Done."}]},
]
SAID = [{"role": "user", "parts": [{"type": "text", "content": "Hi"}]}]
CALLED = [{"role": "assistant", "parts": [{"type": "tool_call", "id": "1", "name": "f", "arguments": {}}]}]
SAID += [*CALLED, {"role": "tool", "parts": [{"type": "tool_call_response", "id": "1", "response": "ok"}]}]
ANSWERED = [{"role": "assistant", "parts": [{"type": "text", "content": "Done."}]}]
SPAN = {"traceId": "a", "spanId": "b", "parentSpanId": "c", "name": "chat", "startTimeUnixNano": "1"}
GEN_AI = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": SAID, "gen_ai.output.messages": ANSWERED}
OTLP = [{"key": key, "value": {"stringValue": json.dumps(value).strip('"')}} for key, value in GEN_AI.items()]
OPEN_INFERENCE = {
    "openinference.span.kind": "LLM",
    "llm.input_messages.0.message.role": "user",
    "llm.input_messages.0.message.content": "Hi",
    "llm.output_messages.0.message.role": "assistant",
    "llm.output_messages.0.message.content": "Done.",
    "llm.input_messages.1.message.role": "assistant",
    "llm.input_messages.1.message.tool_calls.0.tool_call.function.name": "f",
    "llm.input_messages.2.message.role": "tool",
    "llm.input_messages.2.message.content": "ok",
}
SEEDS = {
    reply: [
        '<think>hm</think>```json\n{\'a\': 3*4, b: """c""", // d\n /* e */ "f\\_": [<node-0>,]}```',
        "<|channel|>analysis<|message|>x<|end|><|channel|>final<|message|>[f(a=1)]",
        'analysisX assistantfinal <tool_call>{"name": "f", "arguments": {}}',
    ],
    react: ['Thought: a\n**Action:** f\nAction Input: {"x": 1}\nResponse: b\nFinal Answer: **c** ```'],
    plans: [
        PLAN,
        PLAN.replace('"g"', '"f"'),
        '{"tool_nodes": "[{\\"name\\": \\"f\\"}]", "tool_links": ["0->f"]}',
    ],
    csv: ['Title\nname;score\n"a ""b""";0,5\n\'=c;12%\n', "model,score\r\na,1e3\r\n"],
    catalogue: [
        {"openapi": "3.0.0", "components": COMPONENTS, "paths": {"/a/{id}": {"post": OPERATION}}},
        {"tools": [FUNCTION, {"name": "g", "inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}}]},
        {
            "nodes": [
                {"id": "f", "desc": "d", "input-type": ["a"], "parameters": [{"name": "x", "type": "date"}]}
            ]
        },
        {
            "mcpServers": {
                "a": {"command": "a", "args": ["${A:-b}"], "env": {"A": "${env:HOME}"}, "cwd": "~/a"}
            }
        },
        {
            "servers": {"a": {"type": "sse", "url": "http://a.example", "headers": {"A": "b"}}},
            "inputs": [{"id": "k"}],
        },
        '/* a */ {"tools": [{"name": "f",}, // b\n]}',
        "a: &a {description: !!str d, <<: {b: 1.5}}\nb: *a\n",
    ],
    task_file: [
        document | {"tasks": [task], "world": None}
        for path in sorted(EXAMPLES.glob("*/*.yaml"))
        for document in [parse_document(path.read_text(), path)]
        for task in document["tasks"][::3]
    ]
    + [
        "tasks:\n  - &a\n    request: Hi\n    answer: 3.10\n    solution:\n      - {tool: f, arguments: {x: !!int 1}}\n"
    ],
    bfcl: [
        "```python\n[a.f(x=-1, y=[(2**3, 'a' * 2)], z={'k': g(b=c[0])}), h(t=1 / 3 % 2, u=...)]```",
        '{"a": 1}',
    ],
    logs: [
        {"messages": CHAT, "tools": [FUNCTION]},
        {
            "request": {"messages": CHAT[:4]},
            "response": {"choices": [{"message": CHAT[-1], "finish_reason": "stop"}]},
        },
        {"resourceSpans": [{"scopeSpans": [{"spans": [SPAN | {"attributes": OTLP}]}]}]},
        [SPAN | {"attributes": GEN_AI}, SPAN | {"spanId": "c", "attributes": OPEN_INFERENCE}],
    ],
    answers: [
        "12\nNot 7 but **twelve** (1,200.50 or 2½ \\frac{1}{2}), maybe $1.2k, 1e3.",
        "2027-03-05\n| a | b |\n|-|-|\n| 5 March 2027 | 3:30 pm |",
        "Ann\n1. Bo doesn't own it; it's Ann's.\n- Bo → Ann",
    ],
}


def mutated(data: bytes, most: int, seed: int) -> bytes:
    """Changed bytes seldom leave JSON valid, so half the time one of its values is changed instead."""
    with suppress(ValueError, IndexError):
        places, holders = [], [document := [loads(data.decode())]]
        for holder in holders:
            for key in holder if isinstance(holder, dict) else range(len(holder)):
                places.append((holder, key))
                holders += [holder[key]] if isinstance(holder[key], dict | list) else []
        if seed % 2:
            holder, key = places[(seed >> 8) % len(places)]
            holder[key] = ODD_VALUES[(seed >> 1) % len(ODD_VALUES)]
            return json.dumps(document[0]).encode()[:most]
    return atheris.Mutate(data, most)


def text_of(data: bytes) -> str:
    """In one input of 50 a short piece is repeated, since only a long text shows quadratic work."""
    text, chance = data.decode(errors="replace"), zlib.crc32(data)
    if chance % 50 or not text:
        return text
    start, length = (chance >> 12) % len(text), 1 + (chance >> 8) % 8
    return text[:start] + text[start : start + length] * (STRETCHED // length) + text[start:]


def fuzz(parser, folder: Path, seconds: float) -> None:
    name, found, inputs = parser.__name__, set(), 0
    (corpus := folder / name / "corpus").mkdir(parents=True, exist_ok=True)
    os.chdir(corpus.parent)
    for number, seed in enumerate(SEEDS[parser]):
        if isinstance(seed, dict):
            seed = {key: value for key, value in seed.items() if value is not None}
        (corpus / f"seed-{number}").write_text(seed if isinstance(seed, str) else json.dumps(seed))

    def attempt(data: bytes) -> None:
        nonlocal inputs
        text, began, fault = text_of(data), time.process_time(), ""
        try:
            with suppress(InputError):
                parser(text)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            fault = f"{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}"
        if time.process_time() - began > SLOW_SECONDS:
            fault = fault or f"slow-{inputs}"
        if fault and fault not in found:
            found.add(fault)
            (folder / "findings" / f"{name}-{fault}").write_text(text)
        inputs += 1
        if (spent := time.process_time()) > seconds or (folder / "stop").exists():
            print(f"{name}: {inputs:,} inputs in {spent:.0f} s of CPU; {len(found)} findings", flush=True)
            os._exit(bool(found))

    os.dup2(os.open("log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    atheris.Setup([sys.argv[0], str(corpus), "-max_len=4096"], attempt, custom_mutator=mutated)
    atheris.Fuzz()


def main() -> None:
    parsers = {parser.__name__: parser for parser in SEEDS}
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("folder", type=Path, help="a file named `stop` in it ends the run early")
    options.add_argument("--seconds", type=float, default=600)
    options.add_argument("--only", nargs="+", choices=parsers, default=list(parsers))
    given = options.parse_args()
    (given.folder / "findings").mkdir(parents=True, exist_ok=True)
    logging.disable()
    processes = [
        multiprocessing.get_context("fork").Process(
            target=fuzz, args=(parsers[name], given.folder.absolute(), given.seconds)
        )
        for name in given.only
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    sys.exit(any(process.exitcode for process in processes))


if __name__ == "__main__":
    main()
