"""Small inputs that stand for huge ones, or that are slow to read naively, get a refusal or a verdict.

Nothing is timed. Each input is so large that quadratic work on it would not end.
"""

import gzip
import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from toolgauge.catalogue.documents import parse_document
from toolgauge.core.chat import Reply
from toolgauge.core.errors import InputError
from toolgauge.environments.sources.mcp_config import servers_in
from toolgauge.formats.files import read_bytes
from toolgauge.formats.tables import csv_text, read_number, read_table
from toolgauge.models.faults import read_complaint
from toolgauge.models.replies import read_object


def aliases(leaf, levels):
    lines = [f"x{n + 1}: &x{n + 1} [{', '.join([f'*x{n}'] * 9)}]" for n in range(levels)]
    return "\n".join([f"x0: &x0 {leaf}", *lines, ""])


@pytest.mark.parametrize(
    ("leaf", "levels"), [("a" * 50_000, 5), ("a" * 50_000, 4), ("a", 6)], ids=["long", "long-4", "short"]
)
@pytest.mark.parametrize(
    ("command", "rest"),
    [
        (["graph", "in.yaml"], "openapi: 3.0.0\npaths: {}"),
        (["audit", "in.yaml"], "tasks: [{request: Hi}]"),
        (["import", "in.yaml", "--out", "out.yaml"], "interactions: []"),
    ],
)
def test_aliases_cannot_multiply_a_small_file(cli, command, rest, leaf, levels):
    Path("in.yaml").write_text(aliases(leaf, levels) + rest)
    done = cli(*command)
    assert done.status == 2 and "once its aliases are written out" in done.err


def test_many_tasks_may_share_a_long_text():
    text = f"system: &s {'a' * 20_000}\ntasks:\n" + "- {request: Say hello to them all, system: *s}\n" * 1000
    assert len(parse_document(text, "in.yaml")["tasks"]) == 1000


def test_a_large_gzip_is_refused_without_being_held():
    Path("in.gz").write_bytes(gzip.compress(b" " * (1 << 20)) * 33)
    tracemalloc.start()
    with pytest.raises(InputError, match="larger than the limit of 32 MiB"):
        read_bytes(Path("in.gz"), 32 << 20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 << 20
    assert len(read_bytes(Path("in.gz"), 33 << 20)) == 33 << 20


@pytest.mark.parametrize("piece", ["/* ", '\\"', "/*a"])
def test_what_never_closes_is_scanned_once(piece):
    with pytest.raises(InputError, match="line 1: not valid JSON"):
        parse_document('{"a": 1} ' + piece * 300_000, "in.json")


def test_comments_are_still_dropped_and_strings_kept():
    text = '{"a": "/* b */ // c", /** d\n **/ "e": [1, /* f */], // g\n}'
    assert parse_document(text, "in.json") == {"a": "/* b */ // c", "e": [1]}


@pytest.mark.parametrize("text", ["{a:} " * 8000 + "{plan: 1,}", '{"plan": 1} ' + "{a:} " * 8000], ids=len)
def test_repair_is_rationed_and_goes_to_the_last_objects(text, monkeypatch):
    import json_repair

    repairs, repair = [], json_repair.loads
    monkeypatch.setattr(
        json_repair, "loads", lambda text, **more: repairs.append(text) or repair(text, **more)
    )
    assert read_object(Reply(text), lambda value: "plan" in value).value == {"plan": 1}
    assert len(repairs) <= 100


def test_too_many_trials_are_refused(cli):
    done = cli("run", "starter", "-m", "baseline:gold", "--trials", 1_000_000_000)
    assert done.status == 2 and "at most 10,000" in done.err
    Path("tasks.yaml").write_text(json.dumps({"tasks": [{"request": f"Hi {n}"} for n in range(501)]}))
    done = cli("run", "tasks.yaml", "-m", "baseline:gold", "--trials", 10_000)
    assert done.status == 2 and "5,000,000 attempts" in done.err


@pytest.mark.parametrize("field", ["message", "code", "type", "param"])
def test_a_huge_error_body_gives_a_short_complaint(field):
    body = json.dumps({"error": {"message": "no", field: "model " * 900_000}})
    complaint = read_complaint(400, {}, body, {"messages": "\\" * 1_000_000})
    assert len(complaint.own) + len(complaint.param) < 21_000
    assert len(str(complaint.as_fault("m", ""))) < 700


def test_a_run_of_parentheses_is_not_repaired():
    assert read_object(Reply("{a: " + "(" * 49_000 + "}"), bool).outcome == "malformed"
    assert read_object(Reply('{a: "' + "(" * 500 + '"}'), bool).value == {"a": "(" * 500}


@pytest.mark.parametrize(
    ("opening", "piece", "end"),
    [
        ('{"a', "b: c\n", '"}'),
        ('{"a": "[{\\"n', '{"k_"n', '"}]}]}'),
    ],
)
def test_garbage_that_repair_would_scan_again_and_again_is_given_up(opening, piece, end):
    assert read_object(Reply(opening + piece * (40_000 // len(piece)) + end), bool).outcome == "malformed"


def test_a_long_object_is_still_repaired():
    text = "{a: [" + "{'b': 'c: d (e)',}, " * 2400 + "]}"
    assert read_object(Reply(text), bool).value == {"a": [{"b": "c: d (e)"}] * 2400}


@pytest.mark.parametrize("name", ["a." * 5000, "message", "1" * 5000], ids=len)
def test_an_odd_attribute_of_a_span_does_not_end_an_import(cli, name):
    said = {"input_messages.0.message.role": "user", "input_messages.0.message.content": "Hi"}
    said |= {"output_messages.0.message.role": "assistant", "output_messages.0.message.content": "Hello"}
    attributes = {f"llm.{key}": value for key, value in (said | {f"tools.{name}": "x"}).items()}
    span = {"traceId": "a", "spanId": "b", "attributes": attributes | {"openinference.span.kind": "LLM"}}
    Path("log.json").write_text(json.dumps([span]))
    assert cli("import", "log.json", "--out", "out.yaml").status == 0
    assert "Hi" in Path("out.yaml").read_text()


def test_a_very_wide_table_is_read_row_by_row():
    columns = [f"c{n}" for n in range(14_000)]
    Path("wide.csv").write_text("\n".join([",".join(["model", *columns])] + [",".join(["a", *columns])] * 60))
    assert [row.fields["model"] for row in read_table(Path("wide.csv"), {"model": []})] == ["a"] * 60


def test_a_run_of_digits_is_scanned_once():
    with pytest.raises(InputError, match="is not a number"):
        read_number("1" * 1_000_000 + "x", "line 2")


def test_variables_that_never_close_are_scanned_once():
    argument = "${" * 500_000
    (server,) = servers_in({"mcpServers": {"a": {"command": "a", "args": [argument]}}}, Path("mcp.json"))
    assert list(server.command) == ["a", argument]


def test_csv_spells_out_control_characters():
    assert (
        csv_text(["a"], [["\x1b[2J\x07\x9b\u202e é\tb\nc"]]) == 'a\r\n"\\x1b[2J\\x07\\x9b\\u202e é\tb\nc"\r\n'
    )


@pytest.mark.parametrize("entry", [{"cwd": "~a\0"}, {"args": ["a\0"]}, {"env": {"A": "\0"}}])
def test_a_nul_in_a_servers_entry_is_refused(entry):
    with pytest.raises(InputError, match="has a NUL character"):
        servers_in({"mcpServers": {"a": {"command": "a", **entry}}}, Path("mcp.json"))


@pytest.mark.parametrize("before", [0, 63_000])
def test_an_endless_number_in_a_log_does_not_crash_the_process(before):
    Path("log.json").write_text(f'[\n{" " * before}{{\n"a":\n{"12" * 2500}}}]')
    done = subprocess.run(
        [sys.executable, "-m", "toolgauge", "import", "log.json", "--out", "out.yaml"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and "digits" in done.stderr


def test_a_deeply_nested_log_is_refused_without_being_held(cli):
    Path("log.json").write_text('{"a": [' + "1," * 6000 + "[" * 20_000)
    tracemalloc.start()
    done = cli("import", "log.json", "--out", "out.yaml")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (done.status, "levels deep" in done.err) == (2, True)
    assert peak < 200 << 20


def test_a_name_that_no_file_can_have_is_bad_input(cli):
    Path("tasks.yaml").write_text(json.dumps({"tools": "a" * 300, "tasks": [{"request": "Hi"}]}))
    done = cli("run", "tasks.yaml", "-m", "baseline:gold")
    assert (done.status, "too long" in done.err) == (2, True)
