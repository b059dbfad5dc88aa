"""Which mode a suite runs in. Each is imported only when it is chosen."""

from pathlib import Path
from typing import get_args

from toolgauge.api.modes.base import Benchmark
from toolgauge.core.errors import InputError, unknown_name
from toolgauge.core.scores import Mode
from toolgauge.core.suite import Suite


def benchmark_for(suite: Suite, mode: str | None, predictions: Path | None = None) -> Benchmark:
    """The mode that is named, or else the one that fits the suite and the predictions file."""
    if mode is not None and mode not in get_args(Mode):
        raise unknown_name("mode", mode, get_args(Mode))
    if mode == "plan" or (mode is None and suite.kind != "agent"):
        if suite.kind == "agent":
            raise InputError(f"{suite.name} holds dialogs, not plans. Use --mode step or --mode agent.")
        from toolgauge.api.modes.plan import PlanBenchmark

        return PlanBenchmark()
    if suite.kind != "agent" and not any(task.turns for task in suite.tasks):
        raise InputError(
            f"{suite.name} holds plans that were never executed, so it runs only in --mode plan."
        )
    return _agent_benchmark(suite, mode, predictions)


def _agent_benchmark(suite: Suite, mode: str | None, predictions: Path | None) -> Benchmark:
    """The mode that is named, or that the predictions' layout shows, or else agent mode."""
    from toolgauge.api.modes.agent import AgentBenchmark, StepBenchmark
    from toolgauge.api.modes.world import WorldBenchmark
    from toolgauge.formats.changes import is_grounded
    from toolgauge.formats.opencompass import read_agent_predictions

    read = None if predictions is None else read_agent_predictions(predictions, suite)
    if read and mode not in (None, read.mode):
        held = f"predictions of --mode {read.mode}" if read.with_calls else "only final answers"
        raise InputError(f"{predictions} holds {held}, so it cannot be scored in --mode {mode}.")
    if (read.mode if read else mode) == "step":
        return StepBenchmark(suite, read)
    if is_grounded(suite):
        return WorldBenchmark(suite, read)
    return AgentBenchmark(suite, read)
