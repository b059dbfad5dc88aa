"""A user's own code cannot spoil a run, and status 1 only ever means that a gate failed."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from toolgauge import Incomplete, run
from toolgauge.benchmarks.registry import open_suite
from toolgauge.formats.plans import plan_json
from toolgauge.models import user_calls

TASKS = open_suite("starter").tasks[:3]
IDS, GOLD = [task.id for task in TASKS], {task.id: plan_json(task.plan) for task in TASKS}
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and signals")


def start(*arguments, before="", **streams):
    program = f"{before}\nfrom toolgauge.cli.app import main\nmain()"
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen([sys.executable, "-c", program, *arguments], text=True, **streams)


def ending(process):
    try:
        out, err = process.communicate(timeout=90)
    finally:
        process.kill()
    return process.returncode, out, err


def planner(source):
    Path("mine.py").write_text(source)
    return "run", "starter", "-m", "python:mine.py:plan", "--limit", "2", "--out", "kept"


def incomplete(model, **options):
    with pytest.raises(Incomplete) as stop:
        run("starter", model, ids=IDS, out="kept", **options)
    return stop.value


@pytest.mark.parametrize("in_a_thread", [False, True])
def test_a_planner_that_overran_ends_before_the_next_task_begins(in_a_thread):
    desk, slow = {}, [0.75]

    def plan(task):
        time.sleep(slow.pop() if slow else 0)
        desk["plan"] = GOLD[task.id]
        time.sleep(0.3 if task.id == IDS[1] else 0)
        return desk["plan"]

    async def wrapped(task):
        return await asyncio.to_thread(plan, task)

    model = wrapped if in_a_thread else plan
    assert incomplete(model, timeout=0.6, concurrency=1).results[0].outcomes == {"ok": 2, "error": 1}
    assert (
        run("starter", model, concurrency=1, ids=IDS, out="kept", timeout=5)[0].metrics["node_f1"].value == 1
    )


@pytest.mark.parametrize("is_async", [False, True])
def test_a_planner_that_never_ends_stops_the_run(monkeypatch, is_async):
    monkeypatch.setattr(user_calls, "LEAST_PATIENCE", 0.1)
    monkeypatch.setattr(user_calls, "_SECONDS_TO_CLEAN_UP", 0.1)
    release, calls = threading.Event(), []

    def plan(task):
        calls.append(task.id)
        release.wait(60)

    async def blocking(task):
        plan(task)

    try:
        assert "still running" in str(incomplete(blocking if is_async else plan, timeout=0.1))
        assert calls == IDS[:1]
        incomplete(blocking if is_async else plan, timeout=0.1)
        assert calls == IDS[:2]  # A resume goes on with the others.
    finally:
        release.set()


def test_async_planners_share_a_loop_and_a_late_one_is_cancelled():
    loops, cleaned = set(), []

    async def plan(task):
        loops.add(asyncio.get_running_loop())
        try:
            await asyncio.sleep(60 if task.id == IDS[0] else 0)
        finally:
            cleaned.append(task.id)
        return GOLD[task.id]

    assert incomplete(plan, timeout=0.5).results[0].outcomes == {"ok": 2, "error": 1}
    assert (len(loops), cleaned[-1], loops.pop().is_closed()) == (1, IDS[0], True)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("error", [asyncio.CancelledError, BaseException, SystemExit, GeneratorExit])
def test_whatever_a_planner_raises_costs_one_task(error, is_async):
    def plan(task):
        if task.id == IDS[0]:
            raise error
        return GOLD[task.id]

    async def awaited(task):
        return plan(task)

    stop = incomplete(awaited if is_async else plan)
    assert (stop.results[0].outcomes, error.__name__ in str(stop)) == ({"ok": 2, "error": 1}, True)


@pytest.mark.parametrize("cost", ["float('nan')", "float('inf')", "-1.0"])
def test_a_cost_that_cannot_be_is_unknown(cli, cost):
    usage = f"{{'input_tokens': 5, 'cost_usd': {cost}}}"
    done = cli(*planner(f"def plan(task): return {{'task_nodes': [], 'usage': {usage}}}"), "--json")
    assert (done.status, done.json["usage"]["cost_usd"], done.json["usage"]["input_tokens"]) == (0, None, 10)
    assert done.err.count("counts as unknown") == 1


def test_nothing_that_a_planner_prints_reaches_the_results():
    source = """
import atexit, os
print("imported")
atexit.register(print, "leaving")
def plan(task):
    print("thinking")
    os.system("echo child")
    return {"task_nodes": []}
"""
    status, out, err = ending(start(*planner(source), "--json"))
    assert (status, json.loads(out)["tasks"]) == (0, 2)
    assert all(word in err for word in ("imported", "thinking", "child", "leaving"))


@pytest.mark.parametrize(
    "line",
    ["sys.stdout = io.TextIOWrapper(sys.stdout.detach())", "sys.stdout.close()"],
    ids=["detach", "close"],
)
def test_a_planner_may_do_as_it_likes_with_stdout(line):
    status, out, _ = ending(
        start(*planner(f"import io, sys\ndef plan(task):\n    {line}\n    return ''"), "--json")
    )
    assert (status, json.loads(out)["tasks"]) == (0, 2)


def test_an_exception_that_cannot_be_printed_costs_its_task():
    class Mute(Exception):
        def __str__(self):
            raise RuntimeError

    def plan(task):
        raise Mute

    assert "raised Mute" in str(incomplete(plan))


@pytest.mark.parametrize("suite", ["starter", "starter-agent"])
def test_a_planner_keeps_its_working_folder_and_we_keep_ours(cli, tmp_path, suite):
    Path("theirs/deeper").mkdir(parents=True)
    source = """
import os
os.chdir("theirs")
def plan(task):
    if not os.getcwd().endswith("deeper"):
        os.chdir("deeper")
    return "No idea."
"""
    _, _, *flags = planner(f"{source}# It is imported anew for {suite}.")
    done = cli("run", suite, *flags, "--recorded-tools" if "agent" in suite else "--json", "--export", "a.md")
    assert (done.status, Path.cwd()) == (0, tmp_path)
    assert Path("kept/report.html").is_file() and Path("a.md").is_file()
    assert not list(Path("theirs/deeper").iterdir())


def test_an_agent_in_another_folder_still_finds_the_tasks_files():
    suite, found = open_suite("starter-agent"), []
    shutil.copytree(suite.root, "suite")

    def agent(task):
        os.chdir("/")
        found.append(task.path(task.files[0]).is_file())
        return "Done."

    run("suite", agent, ids=[suite.tasks[0].id], recorded_tools=True)
    assert found == [True]


@linux
def test_an_async_planner_that_blocks_can_be_stopped():
    source = "import time\nasync def plan(task):\n print('busy', flush=True)\n time.sleep(600)"
    process = start(*planner(source))
    assert process.stderr.readline() == "busy\n"
    process.terminate()
    status, _, err = ending(process)
    assert (status, "interrupted" in err, "Traceback" in err) == (3, True, False)


@linux
@pytest.mark.parametrize(
    ("module", "number"),
    [("typer", signal.SIGINT), ("numpy", signal.SIGTERM), ("toolgauge.reporting.html", signal.SIGTERM)],
)
def test_a_signal_while_starting_or_scoring_is_a_plain_stop(module, number):
    hook = f"event == 'import' and given[0] == {module!r} and os.kill(os.getpid(), {int(number)})"
    before = f"import os, sys; sys.addaudithook(lambda event, given: {hook})"
    status, _, err = ending(start("run", "starter", "-m", "baseline:gold", before=before))
    assert (status, "interrupted" in err, "Traceback" in err) == (3, True, False)


@linux
@pytest.mark.parametrize("arguments", [("--help",), ("audit", "starter", "--json")])
def test_a_stdout_that_takes_nothing(arguments):
    with Path("/dev/full").open("w") as full:
        status, _, err = ending(start(*arguments, stdout=full))
    assert (status, err) == (2, "error: the output cannot be written (No space left on device).\n")
    reader, writer = os.pipe()
    os.close(reader)
    assert ending(start(*arguments, stdout=writer)) == (141, None, "")
    os.close(writer)


@pytest.mark.parametrize("error", [ZeroDivisionError, MemoryError, EOFError, asyncio.CancelledError])
def test_our_own_fault_is_no_failed_gate(cli, monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(sys.modules[run.__module__], "run", fail)
    done = cli("run", "starter")
    assert (done.status, error.__name__ in done.err) == (70, True)


@linux
def test_a_device_is_no_file(cli):
    assert cli("graph", "/dev/zero").status == 2


@linux
@pytest.mark.parametrize("path", ["/proc/scores.md", "mine.py/scores.md", f"{'x' * 300}.md"])
def test_an_export_that_cannot_be_written_is_refused_before_the_run(cli, path):
    done = cli(*planner("def plan(task): open('asked', 'w')"), "--export", path)
    assert (done.status, "cannot be written" in done.err, Path("asked").exists()) == (2, True, False)


@linux
@pytest.mark.parametrize(("system", "asks"), [("Darwin", False), ("Linux", True)])
def test_the_start_script_wants_bubblewrap_only_on_linux(tmp_path, system, asks):
    start = tmp_path / "start"
    start.write_text((Path(__file__).parents[2] / "scripts/start").read_text())
    stand_ins = f"install_python() {{ :; }}; uname() {{ echo {system}; }}; exec() {{ :; }}"
    (tmp_path / "setup.sh").write_text(f'{stand_ins}; install_program() {{ echo "$2"; }}')
    assert ("bubblewrap" in subprocess.check_output(["bash", start], text=True)) == asks
