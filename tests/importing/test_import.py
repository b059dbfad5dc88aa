"""Logs become tasks: the real samples, and each way in which a log is untidy."""

import gzip
import json
from pathlib import Path

import pytest
from support.service import Say

import toolgauge
from toolgauge import import_logs
from toolgauge.formats.task_file import read_task_file


def user(text):
    return {"role": "user", "content": text}


def reply(text):
    return {"role": "assistant", "content": text}


def calling(*calls):
    made = [
        {"id": id, "function": {"name": name, "arguments": json.dumps(given)}} for id, name, given in calls
    ]
    return {"role": "assistant", "content": None, "tool_calls": made}


def result(id, value):
    return {
        "role": "tool",
        "tool_call_id": id,
        "content": value if isinstance(value, str) else json.dumps(value),
    }


def chat(request, tool="find"):
    return [user(request), calling(("a", tool, {"q": request})), result("a", "ok"), reply("Done, café.")]


def imported(*records, **options):
    Path("log.jsonl").write_text("\n".join(r if isinstance(r, str) else json.dumps(r) for r in records))
    counts = import_logs("log.jsonl", out="tasks.yaml", **options)
    return counts, read_task_file(Path("tasks.yaml")).document.data["tasks"]


@pytest.mark.parametrize(
    ("name", "tasks", "calls"),
    [
        ("openai/tau-bench-gpt-4o-airline.json", 32, 234),
        ("anthropic/test_multiple_parallel_tool_calls.yaml", 1, 4),
        ("anthropic/test_anthropic_mcp_servers.yaml", 1, 2),
        ("otel-genai/openai_agents_genai_live_spans.json", 3, 5),
        ("otel-genai/pydantic_ai_live_spans.json", 1, 1),
        ("otel-genai/adk_live_spans.json", 1, 1),
        ("otel-genai/tempo-otlp.json", 1, 1),
        ("otel-genai/any-agent-openai.json", 1, 2),
        ("openinference/openai_agents_openinference_live_spans.json", 2, 4),
        ("openinference/smolagents_live_spans.json", 1, 2),
    ],
)
def test_each_sample_gives_its_calls_and_the_gold_agrees_with_it(cli, shared, name, tasks, calls):
    finished = cli("import", shared / "data/traces" / name, "--out", "tasks.yaml", "--json")
    assert finished.json == {"tasks": tasks, "calls": calls, "skipped": {}}
    for options in ({"mode": "step"}, {"recorded_tools": True}):
        gold, nothing = toolgauge.run("tasks.yaml", ["baseline:gold", "baseline:nothing"], limit=4, **options)
        assert (gold.metrics["success"].value, nothing.metrics["success"].value) == (1, 0)
        assert "logged agent" in " ".join(gold.notes)


def test_todays_otlp_names_give_the_same_task(shared):
    old = (shared / "data/traces/otel-genai/tempo-otlp.json").read_text()
    new = old.replace('"batches"', '"resourceSpans"').replace('"instrumentationLibrarySpans"', '"scopeSpans"')
    Path("new.json").write_text(json.dumps(json.loads(new), indent=1))
    assert import_logs("new.json", out="tasks.yaml").calls == 1


def test_results_pair_by_id_and_looked_up_values_become_references():
    _, (task,) = imported(
        [
            user("Close Ann's ticket 12345."),
            calling(("x", "tickets", {}), ("y", "people", {})),
            result("y", {"people": [{"id": 7, "age": 3}]}),
            result("x", {"number": 12345}),
            calling(("x", "close", {"owner": 7, "number": 12345, "days": 3})),
            result("x", "closed"),
            reply("Closed."),
            user("Thanks."),
        ]
    )
    assert [call["result"] for call in task["solution"]] == [
        '{"number": 12345}',
        '{"people": [{"id": 7, "age": 3}]}',
        "closed",
    ]
    assert task["solution"][2]["arguments"] == {"owner": "<node-1>.people[0].id", "number": 12345, "days": 3}
    assert "then" not in task


def test_requests_that_repeat_their_history_are_one_task():
    said = [*chat("One"), *chat("Two")]
    failed = {"request": {"messages": said[:3]}, "response": {"error": {"message": "overloaded"}}}
    bodies = [
        {"request": {"messages": said[:n]}, "response": {"choices": [{"message": said[n]}]}}
        for n in (7, 1, 3, 5)
    ]
    counts, (task,) = imported(failed, *bodies)
    assert (counts.calls, counts.skipped, task["then"][0]["request"]) == (2, {}, "Two")


def test_the_responses_apis_items_are_read():
    items = [
        user("Hi"),
        {"type": "function_call", "call_id": "c", "name": "find", "arguments": '{"q": 1}'},
        {"type": "function_call_output", "call_id": "c", "output": "found"},
    ]
    output = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Here."}]}]
    _, (task,) = imported(
        {"model": "m", "input": items}, {"object": "response", "error": None, "output": output}
    )
    assert (task["solution"][0]["result"], task["reply"]) == ("found", "Here.")


def test_what_is_broken_failed_cut_off_or_repeated_is_counted(caplog):
    cut = {
        "request": {"messages": [user("Long")]},
        "response": {"choices": [{"message": reply("It"), "finish_reason": "length"}]},
    }
    failed = {"request": {"messages": [user("Fails")]}, "response": {"error": "500"}}
    counts, _ = imported(
        chat("One"), '{"messages": [', chat("One"), chat("Two")[:2], cut, failed, chat("Three")
    )
    assert (counts.tasks, counts.skipped) == (2, {"broken": 1, "cut_off": 2, "duplicate": 1, "failed": 1})
    assert "log.jsonl, line 2" in caplog.text


def test_a_limit_samples_across_tools():
    counts, tasks = imported(
        *(chat(f"Find {n}") for n in range(30)), chat("Pay", "pay"), chat("Mail", "mail"), limit=3
    )
    assert {task["solution"][0]["tool"] for task in tasks} == {"find", "pay", "mail"}
    assert counts.skipped == {"over_limit": 29}


def test_private_values_are_replaced_alike_everywhere():
    key = "sk-" + "a1" * 12
    record = [
        user(
            f"I am Ann@Shop.org, on (415) 555-2671, with {key}; my password is hunter22. Order 2024-05-20, 1234567890."
        ),
        calling(("a", "login", {"email": "ann@shop.org", "password": "hunter22", "tel": "+1 415 555 2671"})),
        result("a", {"note": "Hello\nann@shop.org", "other": "bob@shop.org"}),
        reply("Done."),
    ]
    _, (task,) = imported(record)
    assert task["request"] == (
        "I am person1@example.com, on +15550000001, with redacted-key-2; my password is redacted-key-1. "
        "Order 2024-05-20, 1234567890."
    )
    (call,) = task["solution"]
    assert list(call["arguments"].values()) == ["person1@example.com", "redacted-key-1", "+15550000001"]
    assert json.loads(call["result"]) == {
        "note": "Hello\nperson1@example.com",
        "other": "person2@example.com",
    }
    import_logs("log.jsonl", out="plain.yaml", redact=False)
    assert key in Path("plain.yaml").read_text()


def test_tools_that_no_log_defines_are_inferred_and_marked():
    imported(
        chat("One"), chat("Two", "pay"), tools=[{"name": "pay", "description": "Pays.", "parameters": {}}]
    )
    pay, find = json.loads(Path("tasks.tools.json").read_text())["tools"]
    assert (pay["description"], find["inferred"], find["inputSchema"]["required"]) == ("Pays.", True, ["q"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps([chat("One"), chat("Two")], indent=2, ensure_ascii=False).encode("utf-16")),
        ("a.json", json.dumps([{"messages": chat("One")}, {"messages": chat("Two")}]).encode("utf-8-sig")),
        ("a.json", f"[\r\n{json.dumps(chat('One'))},\r\n{json.dumps(chat('Two'))}\r\n]".encode()),
        ("a.json", "".join(json.dumps({"messages": chat(n)}, indent=2) for n in ("One", "Two")).encode()),
        (
            "a.jsonl.gz",
            gzip.compress(f"{json.dumps(chat('One'))}\n\n{json.dumps(chat('Two'))}".encode(), mtime=0),
        ),
        ("a.jsonl", gzip.compress(f"{json.dumps(chat('One'))}\n{json.dumps(chat('Two'))}".encode(), mtime=0)),
    ],
    ids=range(6),
)
def test_logs_as_people_save_them(name, content):
    Path(name).write_bytes(content)
    assert import_logs(name, out="tasks.yaml").calls == 2
    assert "Done, café." in Path("tasks.yaml").read_text(encoding="utf-8")


def test_an_edited_task_file_is_never_overwritten():
    imported(chat("One"))
    imported(chat("One"))
    with pytest.raises(toolgauge.InputError, match="may hold your edits"):
        imported(chat("Two"))


@pytest.mark.parametrize("content", ["", "hello", "{}", '[{"a": 1}]', "[" * 5000])
def test_a_file_without_conversations_is_refused(cli, content):
    Path("log.json").write_text(content)
    assert cli("import", "log.json", "--out", "tasks.yaml").status == 2
    assert not Path("tasks.yaml").exists()


def test_interleaved_messages_are_grouped_by_their_conversation():
    pairs = zip(chat("One"), chat("Two"), strict=True)
    lines = [
        line
        for a, b in pairs
        for line in (a | {"session_id": "z"}, {"sessionId": "y", "at": 1, "message": b})
    ]
    _, tasks = imported(*lines)
    assert [(task["request"], task["solution"][0]["arguments"]) for task in tasks] == [
        ("One", {"q": "One"}),
        ("Two", {"q": "Two"}),
    ]


@pytest.mark.parametrize(("lost", "requests"), [(1, ["Three"]), (4, ["Three"]), (None, ["One", "Three"])])
def test_a_conversation_that_lost_a_message_gives_no_task(lost, requests):
    system, lines = {"role": "system", "content": "Help."}, [*chat("One"), *chat("Two")]
    lines[2 if lost is None else lost : 2 if lost is None else lost + 1] = ['{"role": "us']
    _, tasks = imported(system, *lines, system, *chat("Three"))
    assert [task["request"] for task in tasks] == requests


def test_a_note_beside_a_result_is_no_turn_of_the_users():
    parts = [
        {"type": "tool_result", "tool_use_id": "a", "content": "ok"},
        {"type": "text", "text": "<reminder>Be brief.</reminder>"},
    ]
    _, (task,) = imported([*chat("One")[:2], user(parts), reply("Done.")])
    assert (task["reply"], "then" in task) == ("Done.", False)


def test_responses_that_name_their_previous_one_are_one_task():
    def exchange(id, previous, given, item):
        request = {"model": "m", "input": given, "previous_response_id": previous}
        return {"request": request, "response": {"id": id, "object": "response", "output": [item]}}

    counts, (task,) = imported(
        exchange("r1", None, "Go", {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"}),
        exchange("r9", "absent", "And then?", reply("Nothing.")),
        exchange("r2", "r1", [{"type": "function_call_output", "call_id": "a", "output": "3"}], reply("3")),
        exchange("r3", "r2", "Sure?", reply("Yes.")),
    )
    assert (task["solution"][0]["result"], task["then"]) == ("3", [{"request": "Sure?", "reply": "Yes."}])
    assert counts.skipped == {"no_request": 1}


STREAMS = [
    [
        {"choices": [{"delta": {"role": "assistant", "content": "Do"}}]},
        {"choices": [{"delta": {"content": "ne."}, "finish_reason": "stop"}]},
    ],
    [
        {"type": "message_start", "message": {"role": "assistant", "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Do"}},
        {"type": "content_block_delta", "index": 0, "delta": {"text": "ne."}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
        {"type": "message_stop"},
    ],
    [{"type": "response.created"}, {"type": "response.completed", "response": {"output": [reply("Done.")]}}],
]


@pytest.mark.parametrize("events", STREAMS)
@pytest.mark.parametrize("form", ["list", "text", "lines"])
def test_a_streamed_response_is_put_together(events, form):
    def records(request, events):
        body = {"messages": chat(request)[:3]}
        text = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        pair = {"request": body, "response": text if form == "text" else events}
        return [body, *events] if form == "lines" else [pair]

    counts, (task,) = imported(*records("One", events), *records("Two", events[:-1]))
    assert (task["reply"], counts.skipped) == ("Done.", {"failed": 1})


OSLO, ROME, CLOCK = ("weather", {"city": "Oslo"}), ("weather", {"city": "Rome"}), ("clock", {})


@pytest.mark.parametrize(
    ("first", "looked_up", "success"),
    [
        ([ROME], False, 1),
        ([ROME], True, 0),
        ([CLOCK], False, 0),
        ([CLOCK, ROME, OSLO], False, 1),
        ([OSLO, ("weather", {"city": "Bern"})], False, 0),
    ],
)
def test_a_step_leaves_the_order_of_parallel_calls_free(service, first, looked_up, success):
    imported(
        [
            user("Oslo and its twin town?" if looked_up else "Oslo and Rome?"),
            calling(("a", *OSLO), ("b", *ROME), ("c", *CLOCK)),
            result("a", {"twin": "Rome"}),
            result("b", "warm"),
            result("c", "noon"),
            reply("Done."),
        ]
    )
    script = [Say(calls=first), Say(calls=[ROME]), Say(calls=[CLOCK]), Say("Done.")]
    service.answer = lambda received: script[received.turn]
    (scored,) = toolgauge.run("tasks.yaml", "openai:m", base_url=service.url, mode="step")
    assert scored.metrics["success"].value == success
