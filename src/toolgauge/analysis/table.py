"""The one table of counts behind every group, interval and test: a row a task, a column a metric."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from toolgauge.core.scores import Scorecard
from toolgauge.stats.ratios import Floats

_NOTHING = (0.0, 0.0)


class CountTable(NamedTuple):
    """Rows are in the suite's order. A task's trials are summed, so resampling rows resamples tasks."""

    tasks: tuple[str, ...]
    metrics: tuple[str, ...]
    numerators: Floats
    denominators: Floats

    @classmethod
    def of(cls, card: Scorecard) -> "CountTable":
        """With several trials it has one more metric, `pass^K`: the task was solved in every trial."""
        tasks = tuple(task.id for task in card.suite.tasks)
        row_of = {task: row for row, task in enumerate(tasks)}
        flat = (
            n for tally in card.tallies for name in card.metrics for n in tally.counts.get(name, _NOTHING)
        )
        cells = np.fromiter(flat, np.float64).reshape(len(card.tallies), len(card.metrics), 2)
        table = np.zeros((len(tasks), len(card.metrics), 2))
        np.add.at(table, [row_of[attempt.task] for attempt in card.attempts], cells)
        metrics = card.metrics
        if card.trials > 1:
            metrics += (f"pass^{card.trials}",)
            table = np.concatenate([table, _always_passed(card, tasks)[:, None, :]], axis=1)
        return cls(tasks, metrics, table[..., 0], table[..., 1])


def _always_passed(card: Scorecard, tasks: tuple[str, ...]) -> Floats:
    verdicts = defaultdict(list)
    for attempt, tally in zip(card.attempts, card.tallies, strict=True):
        verdicts[attempt.task].append(tally.passed)
    judged = (verdicts[task] for task in tasks)
    return np.array([(all(each), any(v is not None for v in each)) for each in judged], dtype=np.float64)
