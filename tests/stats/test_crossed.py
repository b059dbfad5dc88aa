import numpy as np
import pytest
from scipy import stats

from toolgauge.stats import trend
from toolgauge.stats.crossed import Ratings
from toolgauge.stats.proportions import share_limits


def simulated(rng, harshness, tasks=40, missing=0.0, mean=3.0):
    table = mean + rng.normal(0, 0.7, (tasks, 1)) + harshness + rng.normal(0, 0.6, (tasks, len(harshness)))
    return np.where(rng.random(table.shape) < missing, np.nan, table)


def test_one_rater_gives_students_interval_and_p():
    column = np.array([[2.0], [5], [4], [4], [1], [3], [5]])
    estimate = Ratings(column).estimate()
    expected = stats.ttest_1samp(column[:, 0], 0)
    assert estimate.value + estimate.half_width() == pytest.approx(expected.confidence_interval().high)
    assert estimate.p() == pytest.approx(expected.pvalue)


def test_a_full_table_gives_the_two_way_analysis_of_variance():
    table = simulated(np.random.default_rng(0), np.array([-0.6, 0.1, 0.5, 0.2]))
    tasks, raters = table.shape
    rows, columns = table.mean(axis=1), table.mean(axis=0)
    noise = ((table - rows[:, None] - columns + table.mean()) ** 2).sum() / (tasks - 1) / (raters - 1)
    task_part = stats.t.ppf(0.975, tasks - 1) ** 2 * rows.var(ddof=1) / tasks
    rater_part = stats.t.ppf(0.975, raters - 1) ** 2 * (columns.var(ddof=1) - noise / tasks) / raters
    assert Ratings(table).estimate().half_width() == pytest.approx(np.sqrt(task_part + rater_part))


@pytest.mark.parametrize("missing", [0, 0.4])
def test_intervals_hold_the_truth_when_raters_differ(missing):
    rng, held = np.random.default_rng(1), np.zeros(2)
    for _ in range(400):
        harshness = rng.normal(0, 0.5, 5)
        a, b = (Ratings(simulated(rng, harshness, missing=missing, mean=mean)) for mean in (3, 2.5))
        held += [
            abs(e.value - truth) <= e.half_width() for e, truth in ((a.estimate(), 3), (a.minus(b), 0.5))
        ]
    assert held / 400 == pytest.approx([0.955, 0.955], abs=0.03)


def test_harshness_cancels_in_a_difference_only_if_the_raters_are_shared():
    rng, harshness = np.random.default_rng(2), np.array([-1, 0, 1.0])
    a, b = simulated(rng, harshness), simulated(rng, harshness)
    blank = np.full(a.shape, np.nan)
    shared = Ratings(a).minus(Ratings(b)).half_width()
    apart = Ratings(np.hstack([a, blank])).minus(Ratings(np.hstack([blank, b]))).half_width()
    assert shared < 0.6 < 1.5 < apart


def test_equal_ratings_are_not_taken_for_exact_and_one_task_has_no_interval():
    assert 0.1 < Ratings(np.full((10, 3), 5.0)).estimate().half_width() < 0.3
    assert Ratings(np.array([[4.0, 2, 5]])).estimate().half_width() is None
    agreeing = Ratings(np.repeat([[1.0], [3], [5], [4]], 3, axis=1)).estimate()
    assert agreeing.half_width() == pytest.approx(stats.t.ppf(0.975, 3) * stats.sem([1, 3, 5, 4]))


def test_the_planned_study_reaches_the_precision():
    rng = np.random.default_rng(3)
    harshness = stats.zscore(rng.normal(size=6), ddof=1) * 0.25
    design = Ratings(simulated(rng, harshness, tasks=200)).design_for(0.15)
    assert design.raters > 6
    widths = [
        Ratings(simulated(rng, rng.normal(0, 0.25, design.raters), design.tasks)).estimate().half_width()
        for _ in range(40)
    ]
    assert np.median(widths) == pytest.approx(0.15, rel=0.2)
    assert Ratings(simulated(rng, harshness * 4)).design_for(0.05) is None


def test_a_share_is_clopper_pearsons_in_a_large_suite_and_exact_in_a_whole_one():
    expected = stats.binomtest(18, 148).proportion_ci()
    assert share_limits(18, 148, 1_000_000) == pytest.approx((expected.low, expected.high), abs=1e-4)
    assert share_limits(3, 40, 40) == (0.075, 0.075)
    assert share_limits(0, 10, 40)[0] == 0 and share_limits(10, 10, 40)[1] == 1


def test_trends_are_scipys():
    series = np.random.default_rng(4).normal(0.2, 1, 30) + np.arange(30) / 40
    line = stats.linregress(np.arange(30), series)
    assert trend.change(series) == pytest.approx((line.slope * 29, line.pvalue))
    assert trend.level(series) == pytest.approx((series.mean(), stats.ttest_1samp(series, 0).pvalue))
