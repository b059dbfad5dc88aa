import json
import subprocess
import sys

import pytest
from support.ray_cluster import ENVIRONMENT, RayCluster, can_hide_files
from support.ray_planner import Board, write_planner


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    pytest.importorskip("ray")
    if not can_hide_files():
        pytest.skip("needs bubblewrap, which hides the driver's files from the nodes")
    with RayCluster(hidden=tmp_path_factory.getbasetemp()) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    """Two nodes with one CPU each, whatever an earlier test has killed."""
    for name in ("head", "other"):
        if name not in shared_cluster.nodes:
            shared_cluster.start(name)
    return shared_cluster


@pytest.fixture
def board(cluster, monkeypatch):
    """Also puts the planner in the working folder."""
    monkeypatch.setenv("TEST_BOARD", str(cluster.board))
    monkeypatch.setenv("TEST_NODE", "driver")
    monkeypatch.setattr(sys, "path", [*sys.path])
    write_planner()
    return Board(cluster.board)


class Command(subprocess.Popen):
    def finish(self, status=0):
        out, self.err = self.communicate(timeout=400)
        assert self.returncode == status and "Traceback" not in self.err, self.err
        return [json.loads(line) for line in out.splitlines()]


@pytest.fixture
def launch():
    """Starts `toolgauge run` as a process of its own, whose stdout must be JSON and nothing else."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "toolgauge", "run", *map(str, arguments), "--json", "--no-cache"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(Command(command, text=True, start_new_session=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
