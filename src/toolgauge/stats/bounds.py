"""One-sided bounds for gates, which hold on few tasks and on scores that are all equal.

Tasks are reweighted at random (the Bayesian bootstrap) along with one imagined task that goes as badly as
it can for the lower bound, and as well as it can for the upper. This is Gaffke's bound; for scores of
0 or 1 it is Clopper and Pearson's.
"""

from typing import NamedTuple

import numpy as np

from toolgauge.stats.paired import ALPHA, RESAMPLES
from toolgauge.stats.ratios import Counts, Floats, ratio

_BLOCK_CELLS = 1 << 21


class Limits(NamedTuple):
    low: float
    high: float


def one_sided_limits(counts: Counts, baseline: Counts | None = None, *, alpha: float = ALPHA) -> Limits:
    """Limits on a score, or on its lead over `baseline`, each of which fails with chance `alpha`.

    The counts are one metric's, and each side must have something to measure.
    """
    rng = np.random.default_rng(0)
    rows = np.column_stack([*counts, *(baseline or ())])
    rows = rows[rows.any(axis=1)]
    sums = _reweighted_sums(rows, rng)
    imagined = rng.standard_exponential(RESAMPLES)
    lowest, highest = _extremes(sums[:, :2], imagined, counts)
    if baseline is not None:
        their_lowest, their_highest = _extremes(sums[:, 2:], imagined, baseline)
        lowest, highest = lowest - their_highest, highest - their_lowest
    return Limits(float(np.quantile(lowest, alpha)), float(np.quantile(highest, 1 - alpha)))


def _reweighted_sums(rows: Floats, rng: np.random.Generator) -> Floats:
    # Equal rows share one gamma weight, which is the sum of their exponential ones.
    distinct, repeats = np.unique(rows, axis=0, return_counts=True)
    size = max(1, _BLOCK_CELLS // len(distinct))
    shapes = ((min(size, RESAMPLES - start), len(distinct)) for start in range(0, RESAMPLES, size))
    return np.concatenate([rng.standard_gamma(repeats, size=shape) @ distinct for shape in shapes])


def _extremes(sums: Floats, imagined: Floats, counts: Counts) -> tuple[Floats, Floats]:
    """Reweighted scores with an imagined task of average size that scores nothing, and full marks."""
    extra = imagined * counts.denominators[counts.denominators > 0].mean()
    full_marks = max(1.0, float(counts.score()))
    return ratio(sums[:, 0], sums[:, 1] + extra), ratio(sums[:, 0] + full_marks * extra, sums[:, 1] + extra)
