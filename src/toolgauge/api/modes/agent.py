"""Step mode and agent mode: how their attempts are read, stored and scored."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from toolgauge.agents import scoring
from toolgauge.agents.kinds import groups_of
from toolgauge.agents.loop import read_agent
from toolgauge.agents.own_agent import read_own_agent
from toolgauge.agents.similarity import Similarity
from toolgauge.agents.steps import read_steps
from toolgauge.agents.styles import dialect_of
from toolgauge.api.modes.agent_harness import AgentHarness, StepHarness
from toolgauge.api.modes.agent_tools import SuiteTools
from toolgauge.api.modes.base import Asking, Benchmark, Harness, Scoring
from toolgauge.core.chat import Transcript
from toolgauge.core.errors import InputError, log
from toolgauge.core.scores import Attempt, Protocol
from toolgauge.core.suite import Suite, Task
from toolgauge.formats.opencompass import Predictions, read_agent_predictions, write_opencompass

if TYPE_CHECKING:
    from toolgauge.api.sessions import Session
    from toolgauge.engine.caller import Caller


class DialogBenchmark(Benchmark):
    """`whole` is the suite before any selection. `predictions` is the file being scored, if there is one."""

    styles = ("react", "native")

    def __init__(self, whole: Suite, predictions: Predictions | None = None) -> None:
        self._whole, self._predictions = whole, predictions
        self._similarity = Similarity()

    def read_predictions(self, path: Path, suite: Suite) -> list[Attempt]:
        self._predictions = self._predictions or read_agent_predictions(path, suite)
        return self._predictions.attempts

    def write_predictions(self, path: Path, suite: Suite, attempts: Sequence[Attempt]) -> None:
        write_opencompass(path, suite, attempts, self.mode)

    def _scoring(
        self,
        suite: Suite,
        judged: list[scoring.Judged],
        metrics: tuple[str, ...],
        primary: str,
        bertscore: bool,
    ) -> Scoring:
        if bertscore:
            log.warning(f"--bertscore compares a plan's steps, so it adds nothing in --mode {self.mode}.")
        groups = {task.id: groups_of(task) for task in suite.tasks}
        return Scoring(scoring.VERSION, metrics, primary, scoring.settle(judged, self._similarity), groups)

    def _refuse(self, **flags: object) -> None:
        for flag in (flag for flag, value in flags.items() if value):
            raise InputError(f"--{flag.replace('_', '-')} has no use in --mode {self.mode} on this suite.")


class StepBenchmark(DialogBenchmark):
    mode = "step"

    def harness(
        self, suite: Suite, asking: Asking, caller: "Caller", session: "Session", folder: Path
    ) -> Harness:
        self._refuse(prompt=asking.prompt, preset=asking.preset, world=asking.world)
        self._refuse(recorded_tools=asking.recorded_tools, unsafe_no_sandbox=asking.unsafe_no_sandbox)
        return StepHarness(suite, asking, caller)

    def read_attempt(
        self, suite: Suite, task: Task, trial: int, transcript: Transcript, style: str
    ) -> Attempt:
        return read_steps(dialect_of(style), task.id, suite.tools_for(task), trial, transcript)

    def score(
        self,
        suite: Suite,
        attempts: Sequence[Attempt],
        protocol: Protocol,
        style: str | None,
        bertscore: bool,
    ) -> Scoring:
        tasks = {task.id: task for task in suite.tasks}
        judged = [scoring.judge_steps(suite, tasks[attempt.task], attempt, protocol) for attempt in attempts]
        return self._scoring(suite, judged, scoring.STEP_METRICS, "tool_acc", bertscore)


class AgentBenchmark(DialogBenchmark):
    mode = "agent"
    _tools: SuiteTools | None = None

    def harness(
        self, suite: Suite, asking: Asking, caller: "Caller", session: "Session", folder: Path
    ) -> Harness:
        self._refuse(prompt=asking.prompt, preset=asking.preset, world=asking.world)
        # All of a run's models share one set of tools, whose own models then load once.
        self._tools = self._tools or SuiteTools(suite, self._whole, asking, session)
        return AgentHarness(suite, asking, caller, session, self._tools, folder)

    def read_attempt(
        self, suite: Suite, task: Task, trial: int, transcript: Transcript, style: str
    ) -> Attempt:
        own = read_own_agent(task.id, trial, transcript)
        return own or read_agent(dialect_of(style), task.id, suite.tools_for(task), trial, transcript)

    def score(
        self,
        suite: Suite,
        attempts: Sequence[Attempt],
        protocol: Protocol,
        style: str | None,
        bertscore: bool,
    ) -> Scoring:
        tasks = {task.id: task for task in suite.tasks}
        with_calls = self._predictions is None or self._predictions.with_calls
        judged = [scoring.judge_agent(tasks[a.task], a, protocol, with_calls) for a in attempts]
        measured = {name for each in judged for name in each.credits}
        primary = next((name for name in ("ans_acc", "ans_img_acc") if name in measured), "tool_f1")
        return self._scoring(suite, judged, scoring.AGENT_METRICS, primary, bertscore)
