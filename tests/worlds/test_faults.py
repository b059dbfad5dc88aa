"""Servers that crash or hang, interrupted runs, and what they leave behind."""

import signal
import subprocess
import sys
import time

import pytest
from msgspec.structs import replace
from support.worlds import contents, is_running

from toolgauge.benchmarks.registry import open_suite
from toolgauge.benchmarks.taskbench.layout import write_taskbench
from toolgauge.core.trajectory import Call, Dialog, Turn

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")


def assert_nothing_is_left(notes):
    started = notes.started()
    assert started
    deadline = time.monotonic() + 10
    while any(is_running(process) for process, _ in started) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not [each for each in started if is_running(each[0]) or each[1].parent.exists()]


@pytest.mark.parametrize(
    ("fault", "cause"), [("crash", "the disk is on fire"), ("hang", "no answer within 3")]
)
def test_a_fault_costs_one_task_until_the_run_is_resumed(notes, suite, cli, fault, cause):
    notes.write(timeout=3)
    (notes.folder / fault).write_text("old.txt")
    command = ("run", suite, "-m", "baseline:gold", "--world", notes.path, "--out", "out", "--json")
    broken = cli(*command)
    assert (broken.status, broken.json["outcomes"]) == (3, {"ok": 2, "error": 1})
    assert cause in broken.err
    assert_nothing_is_left(notes)
    (notes.folder / fault).unlink()
    assert cli(*command).json["metrics"]["success"]["value"] == 1


def test_a_resumed_trial_repeats_its_earlier_calls_once(notes, suite, cli):
    whole = open_suite(suite)
    add = whole.tasks[1]
    detour = [Turn(call=Call("read_note", {"name": name})) for name in (7, "absent.txt", "door.txt")]
    write_taskbench(
        replace(whole, tasks=(add.revised(Dialog((add.turns[0], *detour, add.turns[1]))),)), suite
    )
    (notes.folder / "crash").write_text("door.txt")
    command = ("run", suite, "-m", "baseline:gold", "--world", notes.path, "--out", "out", "--json")
    assert cli(*command).json["outcomes"] == {"error": 1}
    (notes.folder / "crash").unlink()
    assert cli(*command).json["metrics"]["success"]["value"] == 1


def test_a_probe_that_fails_at_the_end_is_an_error_and_not_a_score(notes, suite, cli):
    notes.write(probe="test -f old.txt")
    done = cli("run", suite, "-m", "baseline:gold", "--world", notes.path, "--json")
    assert done.json["outcomes"] == {"ok": 2, "error": 1}
    assert "The world's probe ended with status 1" in done.err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_leaves_nothing(notes, suite, stop):
    before = contents(notes.fixture)
    (notes.folder / "hang").write_text("old.txt")
    command = [sys.executable, "-m", "toolgauge", "run", suite, "-m", "baseline:gold", "--world", notes.path]
    # A shell starts its background jobs with SIGINT ignored, and nohup ignores SIGHUP.
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL)) as process:
        while not (notes.folder / "faulted").exists():
            assert process.poll() is None
            time.sleep(0.05)
        # A signal often comes more than once, as from `timeout` or an impatient hand.
        for _ in range(10):
            process.send_signal(stop)
            time.sleep(0.002)
        assert process.wait(60) == 3
    assert_nothing_is_left(notes)
    assert contents(notes.fixture) == before


def test_a_setup_that_hangs_is_ended_with_its_children(notes, cli):
    notes.write(timeout=1, setup=["sh", "-c", 'sleep 600 & echo "$! $PWD" > "$0/started"; wait', "{here}"])
    done = cli("generate", "--world", notes.path, "-m", "python:os:getcwd", "-n", 1, "--out", "out")
    assert (done.status, "setup did not end within 1 seconds" in done.err) == (2, True)
    assert_nothing_is_left(notes)
