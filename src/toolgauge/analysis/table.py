"""The one table of counts behind every group, interval and test: a row a task, a column a metric."""

from collections import defaultdict
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from toolgauge.core.scores import Scorecard
from toolgauge.stats.ratios import Floats

_NOTHING = (0.0, 0.0)
_ROWS_AT_ONCE = 1000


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
        table = np.zeros((len(tasks), len(card.metrics), 2))
        for start in range(0, len(card.tallies), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            rows = (map(tally.counts.get, card.metrics, repeat(_NOTHING)) for tally in card.tallies[part])
            cells = np.fromiter(chain.from_iterable(chain.from_iterable(rows)), np.float64)
            places = [row_of[attempt.task] for attempt in card.attempts[part]]
            np.add.at(table, places, cells.reshape(len(places), len(card.metrics), 2))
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
