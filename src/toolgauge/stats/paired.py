"""Differences between systems on the same tasks: bootstrap intervals and permutation p-values."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from toolgauge.stats.ratios import NOISE, Counts, Floats, counted, differing, ratio

RESAMPLES = 10_000
ALPHA = 0.05
_BLOCK_CELLS = 1 << 21


class Difference(NamedTuple):
    """System `a` minus system `b`, with an entry for each metric: NaN where one has nothing to measure."""

    a: int
    b: int
    value: Floats
    low: Floats
    high: Floats
    p: Floats
    """Two-sided, and not yet corrected for the number of pairs."""


def resamples_for(pairs: int) -> int:
    """Enough that the smallest p-value stays well under ALPHA after Holm's correction."""
    return max(RESAMPLES, 100 * pairs)


def paired_differences(systems: Sequence[Counts], seed: int = 0) -> list[Difference]:
    """Every pair of systems, whose counts are tasks × metrics arrays with the tasks in one order."""
    pairs = list(combinations(range(len(systems)), 2))
    resamples, rng = resamples_for(len(pairs)), np.random.default_rng(seed)
    cube = np.stack([np.stack(system, axis=1) for system in systems], axis=1)
    drawn = _weighted_sums(cube, _draws(len(cube), resamples, rng))
    scores = ratio(drawn[:, :, 0], drawn[:, :, 1])
    del drawn
    swapped, totals = _weighted_sums(cube, _swaps(len(cube), resamples, rng)), cube.sum(axis=0)
    imagined = rng.gamma(0.5, size=(resamples, 1)) - rng.gamma(0.5, size=(resamples, 1))
    # Mirrored, so that two systems with equal scores on every task get an interval centred on 0.
    imagined[1::2] = -imagined[:-1:2]
    results = []
    for a, b in pairs:
        value = systems[a].score() - systems[b].score()
        value[np.abs(value) < NOISE] = 0.0
        spread = scores[:, a] - scores[:, b] + imagined * _disagreement(systems[a], systems[b])
        # The imagined task must not carry a gap past full marks, which a few `paper` scores exceed.
        widest = np.fmax(1.0, np.fmax(systems[a].score(), systems[b].score()))
        low, high = _interval(spread.clip(-widest, widest), value)
        p = _permutation_p(totals[a], totals[b], swapped[:, b] - swapped[:, a], value)
        results.append(Difference(a, b, value, low, high, p))
    return results


def holm(p_values: Floats) -> Floats:
    """Holm's step-down correction of one family of p-values. A NaN is no test, and stays NaN."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    corrected = np.full(len(p_values), np.nan)
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return corrected.clip(max=1.0)


def _block_sizes(tasks: int, resamples: int) -> Iterator[int]:
    size = max(1, _BLOCK_CELLS // tasks)
    return (min(size, resamples - start) for start in range(0, resamples, size))


def _draws(tasks: int, resamples: int, rng: np.random.Generator) -> Iterator[Floats]:
    """How often each task is drawn, in blocks of resamples."""
    for size in _block_sizes(tasks, resamples):
        picks = rng.integers(tasks, size=(size, tasks)) + tasks * np.arange(size)[:, None]
        yield np.bincount(picks.ravel(), minlength=size * tasks).reshape(size, tasks).astype(np.float64)


def _swaps(tasks: int, resamples: int, rng: np.random.Generator) -> Iterator[Floats]:
    """1 for each task on which two systems trade their counts, in blocks of resamples."""
    for size in _block_sizes(tasks, resamples):
        yield rng.integers(2, size=(size, tasks), dtype=np.bool_).astype(np.float64)


def _weighted_sums(cube: Floats, blocks: Iterator[Floats]) -> Floats:
    flat = cube.reshape(len(cube), -1)
    sums: Floats = np.concatenate([weights @ flat for weights in blocks])
    return sums.reshape(-1, *cube.shape[1:])


def _disagreement(a: Counts, b: Counts) -> Floats:
    """How far one more task on which the systems disagree would move their difference.

    A plain bootstrap knows only the disagreements that it has seen, so with few of them it is too sure.
    Half an imagined task in favour of each side mends that, as in Agresti and Min's interval for paired
    proportions. Its size is typical of the disagreements seen, and total when there are none.
    """
    gaps = np.nan_to_num(ratio(*a) - ratio(*b))
    typical = np.sqrt((1 + (gaps**2).sum(axis=0)) / (1 + differing(a, b).sum(axis=0)))
    return np.asarray(typical / (1 + counted(a, b).sum(axis=0)))


def _interval(spread: Floats, value: Floats) -> tuple[Floats, Floats]:
    low, high = np.full((2, len(value)), np.nan)
    known = ~np.isnan(value)
    if known.any():
        low[known], high[known] = np.nanquantile(spread[:, known], [ALPHA / 2, 1 - ALPHA / 2], axis=0)
    return np.minimum(low, value), np.maximum(high, value)


def _permutation_p(total_a: Floats, total_b: Floats, moved: Floats, value: Floats) -> Floats:
    a, b = total_a + moved, total_b - moved
    gaps = np.abs(ratio(a[:, 0], a[:, 1]) - ratio(b[:, 0], b[:, 1]))
    # Ties and undefined gaps count as extreme, so a system never differs from itself.
    extreme = len(gaps) - (gaps < np.abs(value) - 1000 * NOISE).sum(axis=0)
    return np.where(np.isnan(value), np.nan, (1 + extreme) / (1 + len(gaps)))
