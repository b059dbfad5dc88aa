"""What `run` and `score` need from a mode, so that they need know no benchmark themselves."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from toolgauge.core.chat import Reply, Request, Transcript
from toolgauge.core.scores import Attempt, Mode, Protocol, Style, Tally
from toolgauge.core.signature import Signature
from toolgauge.core.suite import Suite, Task

if TYPE_CHECKING:
    from toolgauge.api.sessions import Session
    from toolgauge.engine.caller import Caller
    from toolgauge.engine.jobs import Conversation


@dataclass(frozen=True)
class Asking:
    """How a run puts its tasks to the models. A mode refuses what it has no use for."""

    style: Style
    demonstrations: tuple[Task, ...] = ()
    prompt: Path | None = None
    preset: str | None = None
    see_images: bool = False
    recorded_tools: bool = False
    unsafe_no_sandbox: bool = False
    world: Path | None = None
    cache: bool = True


class Scoring(NamedTuple):
    """`version` names the metrics' definitions, and rises when a corrected one changes a score."""

    version: str
    metrics: tuple[str, ...]
    primary: str
    tallies: list[Tally]
    groups: dict[str, tuple[str, ...]]


class Harness(ABC):
    """One model's way through a suite's tasks. Making one starts and loads nothing."""

    signature: Signature
    """The parts that it adds: the prompt's hash, the tools' back ends. A resume must match them."""

    @abstractmethod
    def likely_exchanges(self, task: Task) -> list[tuple[Request, Reply]]:
        """The requests and replies of a model that does as the gold does, for `--dry-run`."""

    @abstractmethod
    async def perform(self, task: Task, conversation: "Conversation") -> None:
        """Do one trial of one task. What came of it is read from the journal."""

    async def start(self) -> None:  # noqa: B027
        """Called before the first paid request. Raises InputError if the run cannot work as set up."""

    async def close(self) -> None:  # noqa: B027
        """Called at the end, after Ctrl-C too, and also if `start` was not."""


class Benchmark(ABC):
    """One mode."""

    mode: Mode
    styles: tuple[Style, ...]
    """The first is the default."""

    @abstractmethod
    def harness(
        self, suite: Suite, asking: Asking, caller: "Caller", session: "Session", folder: Path
    ) -> Harness:
        """`folder` is this model's part of the run folder, and may not exist yet."""

    @abstractmethod
    def read_attempt(
        self, suite: Suite, task: Task, trial: int, transcript: Transcript, style: str
    ) -> Attempt:
        """Parse what the journal holds of a finished job."""

    def score_ahead(self, suite: Suite, task: Task, attempt: Attempt, style: str) -> None:  # noqa: B027
        """May do some of the work of `score` for one attempt of a run, while other requests are in flight."""

    @abstractmethod
    def read_predictions(self, path: Path, suite: Suite) -> list[Attempt]:
        """Another harness's file: an attempt for each task that it has. Raises InputError if none."""

    @abstractmethod
    def write_predictions(self, path: Path, suite: Suite, attempts: Sequence[Attempt]) -> None:
        """Export one trial in the original benchmark's layout."""

    @abstractmethod
    def score(
        self,
        suite: Suite,
        attempts: Sequence[Attempt],
        protocol: Protocol,
        style: str | None,
        bertscore: bool,
    ) -> Scoring:
        """A tally for each attempt, `missing` and `error` ones included. Files have no known `style`."""
