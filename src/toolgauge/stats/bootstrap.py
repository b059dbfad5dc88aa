"""Seeded 95% intervals for ratios of sums, by resampling tasks."""

import numpy as np

from toolgauge.stats.ratios import Counts, Floats, ratio

RESAMPLES = 1000
_CELLS_AT_ONCE = 1 << 18


def intervals(counts: Counts, seed: int = 0) -> tuple[Floats, Floats]:
    """The low and high ends for each column of `counts`, whose rows are tasks. NaN where nothing is measured."""
    tasks, metrics = counts.numerators.shape
    both, random = np.hstack(counts), np.random.default_rng(seed)
    sums = np.empty((RESAMPLES, 2 * metrics))
    batch = max(1, _CELLS_AT_ONCE // tasks)
    for start in range(0, RESAMPLES, batch):
        rows = min(batch, RESAMPLES - start)
        drawn = random.integers(tasks, size=(rows, tasks))
        drawn += np.arange(rows)[:, None] * tasks
        weights = np.bincount(drawn.ravel(), minlength=rows * tasks).reshape(rows, tasks)
        sums[start : start + rows] = weights.astype(np.float64) @ both
    scores, value = ratio(sums[:, :metrics], sums[:, metrics:]), counts.score()
    low, high = np.full((2, metrics), np.nan)
    for column in np.flatnonzero(~np.isnan(value)):
        measured = scores[~np.isnan(scores[:, column]), column]
        low[column], high[column] = np.quantile(measured, (0.025, 0.975))
    # Sums in another order can differ in the last bit.
    return np.minimum(low, value), np.maximum(high, value)
