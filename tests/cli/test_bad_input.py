"""Bad input gets one message that names the cause, and ordinary files just work."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from support.plans import node, plan, search_suite, values, write_lines

import toolgauge

ROWS = [
    {"id": str(n), "result": plan(node("Text Search", f"topic {n}"), steps=["Look it up, café"])}
    for n in range(3)
]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("score suite nowhere.json", "nowhere.json: no such file"),
        ("score suite empty.json", "holds no predictions"),
        ("score suite strangers.json", "no id in common"),
        ("score suite junk.json", "junk.json, line 1"),
        ("score suite suite", "not a run folder"),
        ("score suite good.json --protocol strct", "Did you mean 'strict'"),
        ("score suite good.json --mode agent", "only in --mode plan"),
        ("score suite good.json --ids 9", "no task with the id 9"),
        ("score suite good.json --shape dag", "No task of suite is left"),
        ("score suite good.json --critic all", "no alignment_ids.json"),
        ("score broken good.json", "data.json, line 2"),
        ("score startr good.json", "Did you mean 'starter'"),
        ("score . good.json", "is not a suite"),
        ("run taskbench/multimedia", "toolgauge data get taskbench/multimedia"),
        ("run suite -m gpt", "BACKEND:ID"),
        ("run suite -m opnai:gpt", "Did you mean 'openai'"),
        ("run suite -m openai:gpt", "OPENAI_API_KEY"),
        ("run suite -m openai:gpt --base-url localhost", "http://HOST:PORT"),
        ("run suite -m python:absent:plan", "cannot be imported"),
        ("run suite -m baseline:gold -m baseline:gold", "named twice"),
        ("run suite -m baseline:gold --limit 0", "at least 1"),
        ("run suite -m baseline:gold --shots 3", "too few"),
        ("run suite -m baseline:gold --style react", "json or native"),
        ("run suite -m baseline:gold --temperature -1", "temperature"),
        ("run suite -m baseline:gold --out good.json", "is a file"),
        ("run suite -m baseline:gold --fail-under nod_f1=0.5", "Did you mean 'node_f1'"),
        ("run suite -m a --settings models.toml", "Did you mean 'temperature'"),
        ("data get taskbnch", "Did you mean 'taskbench'"),
    ],
)
def test_bad_input_gets_one_clear_message(cli, command, message):
    search_suite(3)
    data = search_suite(3, "broken") / "data.json"
    data.write_text(data.read_text().replace('{"id": "1"', '{"id" "1"'))
    write_lines("good.json", ROWS)
    write_lines("empty.json", [])
    write_lines("strangers.json", [ROWS[0] | {"id": "x"}])
    Path("junk.json").write_text("id,plan\n")
    Path("models.toml").write_text('[models.a]\nmodel = "openai:m"\ntemprature = 1\n')
    finished = cli(*command.split())
    assert (finished.status, finished.out, finished.err.count("error:")) == (2, "", 1)
    assert message in finished.err
    assert not list(Path().glob("runs/*"))


def test_one_broken_line_costs_its_task_only(cli):
    lines = LINES.splitlines()
    Path("p.json").write_text("\n".join([lines[0], lines[1][:40], lines[2]]))
    finished = cli("score", search_suite(3), "p.json", "--json")
    assert (finished.status, finished.json["outcomes"]) == (0, {"ok": 2, "malformed": 1})
    assert "p.json, line 2" in finished.err
    assert values(finished.json)["graph_acc"] == 2 / 3


def test_paper_never_scores_zero_tasks_and_succeeds(cli):
    write_lines("p.json", [{"id": 0, "task_nodes": [{"function": "Text Search"}]}])
    assert cli("score", search_suite(3), "p.json", "--protocol", "paper").status == 2


@pytest.mark.parametrize(
    "content",
    [
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.encode("utf-16-le"),
        LINES.encode("cp1252"),
        f"[INFO] started\n{LINES}".encode(),
        LINES.replace("\n", "\r\n\r\n").encode(),
        json.dumps(ROWS, indent=2).encode(),
        "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
        gzip.compress(LINES.encode(), mtime=0),
        "".join(json.dumps({"ID": int(row["id"]), "Result": row["result"]}) + "\n" for row in ROWS).encode(),
        "".join(json.dumps({"id": row["id"], **row["result"]}) + "\n" for row in ROWS).encode(),
        LINES.replace("task_nodes", "Task_Nodes").replace('"task"', '"Task"').encode(),
    ],
    ids=lambda content: str(len(content)),
)
@pytest.mark.parametrize("protocol", ["strict", "paper"])
def test_files_as_people_save_them_score_like_clean_ones(content, protocol):
    suite, saved = search_suite(3, "my suite é"), Path("mes prédictions.json")
    saved.write_bytes(content)
    clean, other = (
        toolgauge.score(suite, file, protocol=protocol)[0] for file in (write_lines("p.json", ROWS), saved)
    )
    assert other.metrics == clean.metrics


def test_parquet_reads_like_the_2024_release(shared, tmp_path):
    original = shared / "data/taskbench/huggingface-2024"
    rows = [json.loads(line) for line in (original / "data.json").read_text().splitlines()]
    (tmp_path / "tool_desc.json").write_bytes((original / "tool_desc.json").read_bytes())
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "test-00000-of-00001.parquet")
    ours, theirs = (toolgauge.score(suite, original / "data.json")[0] for suite in (tmp_path, original))
    assert (ours.tasks, ours.signature) == (len(rows), theirs.signature)


def test_repeated_ids_keep_the_last_row_and_other_requests_are_warned_of(cli):
    data = search_suite(3) / "data.json"
    data.write_text(data.read_text() + json.dumps({"id": 0, "instruction": "new", "tool_nodes": "[]"}) + "\n")
    finished = cli("score", "suite", write_lines("p.json", [ROWS[0] | {"user_request": "topic 0"}]), "--json")
    assert ("repeats these ids" in finished.err, "request differs" in finished.err) == (True, True)
    assert (finished.json["tasks"], values(finished.json)["node_f1"]) == (3, 0)


def test_terminal_codes_in_a_name_stay_text(cli):
    file = write_lines("[red]\x1b[2J.json", ROWS)
    assert "[red]\\x1b[2J" in cli("score", search_suite(3), file).out


def test_help_imports_nothing_heavy():
    program = (
        "import sys\nfrom toolgauge.cli.app import main\ntry: main(['--help'])\nfinally: print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "toolgauge.cli.commands.run" in loaded
    assert {"numpy", "scipy", "torch", "aiohttp", "mcp", "networkx", "PIL", "starlette"}.isdisjoint(loaded)


def test_every_command_has_a_public_function_of_its_name():
    commands = {path.stem for path in Path(toolgauge.__file__).parent.glob("cli/commands/[!_]*.py")}
    # `import` is a keyword of Python.
    assert {"import_logs" if name == "import" else name for name in commands} <= set(toolgauge.__all__)
    assert all(callable(getattr(toolgauge, name)) for name in toolgauge.__all__)
