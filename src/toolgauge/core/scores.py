"""What a model produced for each task, and the counts that scoring takes from it."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct

from toolgauge.core.chat import Exchange, Outcome, Usage, total_usage
from toolgauge.core.plan import Plan
from toolgauge.core.signature import Signature
from toolgauge.core.suite import Suite
from toolgauge.core.trajectory import Turn

ProtocolName = Literal["strict", "paper"]
ModeName = Literal["plan", "step", "agent"]
Style = Literal["json", "native", "react", "prompted"]
Floors = Mapping[str, float] | Iterable[str] | float
"""Thresholds by metric, texts such as `node_f1=0.8`, or a threshold for the main metric."""


class Attempt(Struct, frozen=True, gc=False):
    """One trial of one task, parsed: a `plan` in plan mode, else `turns`. `detail` explains a failure."""

    task: str
    outcome: Outcome
    trial: int = 0
    plan: Plan | None = None
    turns: tuple[Turn, ...] = ()
    exchanges: tuple[Exchange, ...] = ()
    detail: str = ""

    @property
    def usage(self) -> Usage:
        return total_usage([exchange.reply.usage for exchange in self.exchanges])

    @property
    def seconds(self) -> float:
        return sum(exchange.reply.seconds for exchange in self.exchanges)


class Tally(Struct, frozen=True, gc=False):
    """The counts of one attempt.

    Every metric is a ratio of sums over tasks, so `counts` holds a numerator and a denominator for each:
    an F1 is (2 × hits, predicted + gold), an accuracy is (0 or 1, 1), and a metric that is absent is (0, 0).
    """

    counts: dict[str, tuple[float, float]] = {}
    tools: dict[str, tuple[int, int, int]] = {}
    """For each tool: hits, predicted calls, gold calls."""
    errors: dict[str, int] = {}
    left_out: tuple[str, ...] = ()
    """Why the task is missing from some denominator."""
    dropped: bool = False
    """Whether it is missing from every denominator, which only the `paper` protocol allows."""
    passed: bool | None = None
    """Whether the task was solved as a whole; None where that has no meaning."""


class Traits(Struct, frozen=True):
    """What tables and reports need to know of a mode."""

    plans: bool = True
    """Whether an attempt is a plan, or else turns."""
    any_route: bool = False
    """Whether an attempt may pass with other calls than the gold's."""
    headline: tuple[str, ...] = ()
    """The metrics that a paper's table shows."""


class Scorecard(Struct, frozen=True):
    """One model on one selection of tasks. Summaries, comparisons and reports all start from this.

    `suite` holds the selected tasks and the catalogue that the model saw. Each of its tasks has one
    attempt a trial, `missing` ones included, and `tallies[i]` belongs to `attempts[i]`.
    """

    suite: Suite
    model: str
    mode: ModeName
    protocol: ProtocolName
    signature: Signature
    metrics: tuple[str, ...]
    primary: str
    """The metric that verdicts and rankings use unless the user names another."""
    attempts: tuple[Attempt, ...]
    tallies: tuple[Tally, ...]
    groups: dict[str, tuple[str, ...]]
    """For each task's id, the groups it belongs to, such as `type=dag` and `tools=3`."""
    trials: int = 1
    source: Path | None = None
    """The run folder or predictions file."""
    unselected: dict[str, int] = {}
    """Tasks that the selection would have held, counted by the reason it does not."""

    traits: Traits = Traits()
    notes: tuple[str, ...] = ()
    """What a reader must know to read the scores rightly."""
