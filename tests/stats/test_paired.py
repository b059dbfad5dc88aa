import itertools
import tracemalloc

import numpy as np
import pytest
from scipy import stats

from toolgauge.stats.paired import holm, paired_differences
from toolgauge.stats.ratios import Counts, variance_of_difference


def means(scores):
    column = np.array(scores, dtype=float)[:, None]
    return Counts(column, np.ones_like(column))


def f1_counts(rng, sizes, skill):
    hits = rng.binomial(sizes, skill)
    return Counts(2.0 * hits[:, None], (sizes + hits + rng.poisson(0.3, len(sizes)))[:, None].astype(float))


def test_a_system_does_not_differ_from_itself():
    system = means(np.random.default_rng(0).random(50))
    (found,) = paired_differences([system, system])
    assert (found.value[0], found.p[0]) == (0, 1)
    assert found.low[0] == pytest.approx(-found.high[0])


def test_five_equal_scores_prove_no_equality():
    (found,) = paired_differences([means([1] * 5), means([1] * 5)])
    assert found.low[0] < -0.3 and found.high[0] > 0.3


def test_an_interval_never_passes_full_marks():
    (found,) = paired_differences([means([1] * 40), means([0] * 40)])
    assert found.low[0] < found.high[0] == 1


def test_p_is_the_sign_test_for_right_or_wrong():
    a, b = means([1] * 14 + [0] * 5 + [1] * 30), means([0] * 14 + [1] * 5 + [1] * 30)
    (found,) = paired_differences([a, b])
    assert found.p[0] == pytest.approx(stats.binomtest(14, 19).pvalue, abs=0.008)


def test_p_of_a_ratio_matches_every_swap_counted_out():
    rng = np.random.default_rng(3)
    sizes = rng.integers(1, 8, 10)
    a, b = f1_counts(rng, sizes, 0.85), f1_counts(rng, sizes, 0.6)
    gaps = []
    for swap in itertools.product([False, True], repeat=10):
        mask = np.array(swap)[:, None]
        first, second = (Counts(*np.where(mask, y, x)) for x, y in ((a, b), (b, a)))
        gaps.append(abs(first.score() - second.score())[0])
    exact = np.mean(np.array(gaps) >= gaps[0] - 1e-9)
    assert 0.005 < exact < 0.5
    assert paired_differences([a, b])[0].p[0] == pytest.approx(exact, rel=0.2)


def test_interval_agrees_with_scipy_and_the_delta_method():
    rng = np.random.default_rng(1)
    sizes = rng.integers(1, 8, 300)
    a, b = f1_counts(rng, sizes, 0.85), f1_counts(rng, sizes, 0.8)
    theirs = stats.bootstrap(
        [part[:, 0] for part in (*a, *b)],
        lambda n, d, m, e, axis: n.sum(axis) / d.sum(axis) - m.sum(axis) / e.sum(axis),
        paired=True,
        method="percentile",
        random_state=rng,
    )
    (found,) = paired_differences([a, b])
    assert (found.low[0], found.high[0]) == pytest.approx(theirs.confidence_interval, abs=0.001)
    assert variance_of_difference(a, b)[0] ** 0.5 == pytest.approx(theirs.standard_error, rel=0.03)


def test_intervals_cover_and_equal_systems_are_seldom_separated():
    rng = np.random.default_rng(2)
    covered, separated = [], []
    for seed in range(10):
        # Each column is a suite of its own.
        a, same, worse = (Counts(rng.beta(x, 10 - x, (40, 100)), np.ones((40, 100))) for x in (7, 7, 6))
        equal, unequal, _ = paired_differences([a, same, worse], seed)
        separated.extend(equal.p < 0.05)
        covered.extend((unequal.low <= 0.1) & (unequal.high >= 0.1))
    assert 0.93 <= np.mean(covered) <= 0.97
    assert 0.03 <= np.mean(separated) <= 0.07


def test_a_metric_with_nothing_to_measure_is_nan():
    empty = Counts(np.zeros((3, 1)), np.zeros((3, 1)))
    (found,) = paired_differences([means([1, 0, 1]), empty])
    assert np.isnan([found.value, found.low, found.high, found.p]).all()


def test_memory_does_not_grow_with_tasks_times_resamples():
    system = means(np.arange(4000) % 2)
    tracemalloc.start()
    paired_differences([system, system])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 10_000 * 8 / 3


def test_holm():
    corrected = holm(np.array([0.01, np.nan, 0.04, 0.03, 0.005, 0.6]))
    assert corrected == pytest.approx([0.04, np.nan, 0.09, 0.09, 0.025, 0.6], nan_ok=True)
    assert holm(np.array([0.9, 0.8])).tolist() == [1, 1]
