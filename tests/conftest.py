import json
import os
import signal
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings
from support.service import backend, service  # noqa: F401

from toolgauge.cli.app import main

# Tests import torch before the local back end can set this, and busy-waiting threads crawl on a loaded machine.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")

# A shell's background jobs ignore Ctrl-C, and so would the processes that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("TOOLGAUGE_TEST_DATA") or Path(__file__).parents[2] / "shared").resolve()


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and expected results."""
    if not (SHARED / "data").is_dir():
        pytest.skip(f"no test data at {SHARED}; set TOOLGAUGE_TEST_DATA")
    return SHARED


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """Keeps every test away from the user's cache, data, keys and working folder."""
    monkeypatch.setenv("TOOLGAUGE_CACHE_DIR", str(tmp_path / "user-cache"))
    monkeypatch.setenv("TOOLGAUGE_DATA_DIR", str(tmp_path / "user-data"))
    for prefix in ("OPENAI", "ANTHROPIC"):
        monkeypatch.delenv(f"{prefix}_API_KEY", raising=False)
        monkeypatch.delenv(f"{prefix}_BASE_URL", raising=False)
    monkeypatch.chdir(tmp_path)


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process."""

    def call(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Finished(stop.value.code or 0, *capsys.readouterr())

    return call
