"""Plan mode: the model writes a whole plan, and nothing is executed."""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING

from toolgauge.benchmarks.base import Annotator, Mode, Scoring
from toolgauge.benchmarks.taskbench import native, scoring
from toolgauge.benchmarks.taskbench.marks import Marker
from toolgauge.benchmarks.taskbench.predictions import read_predictions, write_predictions
from toolgauge.benchmarks.taskbench.replies import read_plan
from toolgauge.core.chat import Transcript
from toolgauge.core.errors import InputError
from toolgauge.core.options import RunOptions
from toolgauge.core.scores import Attempt, ProtocolName, Tally, Traits
from toolgauge.core.suite import Suite, Task

if TYPE_CHECKING:  # Scoring a file needs no engine, which is slow to import.
    from toolgauge.engine.caller import Caller
    from toolgauge.engine.harness import Harness
    from toolgauge.engine.session import Session


class PlanMode(Mode):
    name = "plan"
    styles = ("json", "native")
    traits = Traits(headline=("node_f1", "edge_f1", "param_name_f1", "param_value_f1"))

    def harness(
        self, suite: Suite, options: RunOptions, caller: "Caller", session: "Session", folder: Path
    ) -> "Harness":
        from toolgauge.benchmarks.taskbench.harnesses import JsonHarness, NativeHarness

        for flag in ("see_images", "recorded_tools", "unsafe_no_sandbox", "world"):
            if getattr(options, flag):
                raise InputError(f"--{flag.replace('_', '-')} has no use in --mode plan, where no tool runs.")
        return (NativeHarness if options.style == "native" else JsonHarness)(suite, options, caller.model)

    def read_attempt(
        self, suite: Suite, task: Task, trial: int, transcript: Transcript, style: str
    ) -> Attempt:
        replies = [exchange.reply for exchange in transcript.exchanges]
        parsed = native.read_calls(replies, suite) if style == "native" else read_plan(replies[-1])
        return Attempt(task.id, parsed.outcome, trial, parsed.value, (), transcript.exchanges, parsed.detail)

    def read_predictions(self, path: Path, suite: Suite) -> list[Attempt]:
        return read_predictions(path, suite)

    def write_predictions(self, path: Path, suite: Suite, attempts: Sequence[Attempt]) -> None:
        write_predictions(path, suite, attempts)

    def score(
        self,
        suite: Suite,
        attempts: Sequence[Attempt],
        protocol: ProtocolName,
        style: str | None,
        bertscore: bool,
    ) -> Scoring:
        return self._scoring(suite, attempts, protocol, style, bertscore, repeat(None))

    def score_paper(
        self,
        suite: Suite,
        attempts: Sequence[Attempt],
        style: str | None,
        bertscore: bool,
        strict: Callable[[], Sequence[Tally]],
    ) -> Scoring:
        return self._scoring(suite, attempts, "paper", style, bertscore, strict())

    def as_judged(self, suite: Suite) -> Suite:
        return suite

    def _scoring(
        self,
        suite: Suite,
        attempts: Sequence[Attempt],
        protocol: ProtocolName,
        style: str | None,
        bertscore: bool,
        strict: Iterable[Tally | None],
    ) -> Scoring:
        suite = self.as_judged(suite)
        scorer = scoring.PlanScorer(suite, protocol, style != "native", is_run=style is not None)
        tasks = {task.id: task for task in suite.tasks}
        tallies = [scorer.tally(tasks[a.task], a, known) for a, known in zip(attempts, strict, strict=False)]
        if bertscore:
            scorer.add_bertscore(
                (tasks[a.task], a, tally) for a, tally in zip(attempts, tallies, strict=True)
            )
        metrics, primary = scoring.metrics_of(suite, protocol, bertscore)
        groups = {task.id: scoring.groups_of(task) for task in suite.tasks}
        return Scoring(scoring.VERSION, metrics, primary, tallies, groups)

    def annotator(self, suite: Suite) -> Annotator:
        marker = Marker(suite)
        return lambda task, attempt: {"marks": marker.marks(task, attempt.plan)} if attempt.plan else {}
