"""A real Ray cluster on loopback, whose nodes cannot see the driver's files."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

ENVIRONMENT = {
    # Without this, Ray finds its own address by a route to a public DNS server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # With them off, the head still reports once that they are. No request can be made to this.
    "RAY_USAGE_STATS_REPORT_URL": "nowhere",
    "ORT_DISABLE_TELEMETRY": "1",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(),
}
"""For the nodes and for the driver."""
# A node joins only with that setting on, so it is on in the joining command alone, and not in what that starts.
_JOIN = """
from ray._private import ray_constants, services
from ray.scripts.scripts import main
ray_constants.ENABLE_RAY_CLUSTER = True
services.node_ip_address_from_perspective = lambda address=None: "127.0.0.2"
main()
"""
_SMALL = {
    "OMP_NUM_THREADS": "1",
    "HF_HUB_OFFLINE": "1",
    "RAY_memory_monitor_refresh_ms": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_enable_worker_prestart": "0",
    "RAY_health_check_period_ms": "1000",
}


def can_hide_files():
    command = ["bwrap", "--dev-bind", "/", "/", "true"]
    return bool(shutil.which("bwrap")) and subprocess.run(command, capture_output=True).returncode == 0


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    return False


def descendants(pid):
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            parents[int(stat.parent.name)] = int(stat.read_text().rpartition(")")[2].split()[1])
    found = [pid]
    for known in found:
        found += [child for child, parent in parents.items() if parent == known]
    return found


class RayCluster:
    """On each node `hidden` is an empty folder, $TEST_NODE is its name, and $TEST_BOARD is `board`.

    The board is the tests' own window on the workers. The product knows nothing of it.
    """

    def __init__(self, hidden):
        # Not under pytest's folder: it is hidden, and too long a path for Ray's sockets.
        self.folder = Path(tempfile.mkdtemp(prefix="ray", dir="/tmp"))
        self.board = self.folder / "board"
        self.board.mkdir()
        # Even with usage statistics off, the head asks cloud metadata servers where it is, unless this says.
        (self.folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        self._hidden, self.nodes = hidden, {}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name in list(self.nodes):
            self.kill(name)
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self, name, cpus=1, gpus=0, **environment):
        """The first node is the head."""
        head = ["--head", f"--port={self.port}", "--include-dashboard=false", f"--temp-dir={self.folder}"]
        command = [
            *("bwrap", "--dev-bind", "/", "/", "--tmpfs", self._hidden, "--die-with-parent"),
            *(sys.executable, *(("-c", _JOIN) if self.nodes else ("-m", "ray.scripts.scripts"))),
            *("start", "--block", "--disable-usage-stats"),
            *([f"--address=[::ffff:127.0.0.1]:{self.port}"] if self.nodes else head),
            *(f"--num-cpus={cpus}", f"--num-gpus={gpus}"),
            # A joining node would swap 127.0.0.1 for the address of its route to the internet.
            f"--node-ip-address=127.0.0.{2 if self.nodes else 1}",
            *("--object-store-memory=80000000", f"--plasma-directory={self.folder}"),
            *("--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"),
            "--include-log-monitor=false",
        ]
        own = {
            "HOME": str(self.folder),
            "HF_HOME": os.environ.get("HF_HOME") or str(Path.home() / ".cache/huggingface"),
            "TMPDIR": str(self.folder),
            "RAY_TMPDIR": str(self.folder),
            "TEST_NODE": name,
            "TEST_BOARD": str(self.board),
            "PYTHONUNBUFFERED": "1",
        }
        output = self.folder / f"{name}.log"
        with output.open("w") as stream:
            self.nodes[name] = process = subprocess.Popen(
                command,
                env={**os.environ, **ENVIRONMENT, **_SMALL, **own, **environment},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
                start_new_session=True,
            )
        wait_for(lambda: "Ray runtime started" in output.read_text() or process.poll() is not None)
        assert process.poll() is None, output.read_text()

    def kill(self, name):
        """As a power cut does: every process of the node at once."""
        process = self.nodes.pop(name)
        for pid in descendants(process.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.wait()
