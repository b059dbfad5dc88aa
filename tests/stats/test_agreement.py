import krippendorff
import numpy as np
import pytest

from toolgauge.stats.agreement import alpha, alpha_limits, coincidences, coincidences_with

SCALE = range(1, 6)


def simulated(seed, tasks, raters, missing):
    rng = np.random.default_rng(seed)
    table = np.clip(
        np.round(rng.normal(3.5, 1, (tasks, 1)) + rng.normal(0, rng.uniform(0.3, 2), (tasks, raters))), 1, 5
    )
    return np.where(rng.random(table.shape) < missing, np.nan, table)


@pytest.mark.parametrize("level", ["ordinal", "interval"])
@pytest.mark.parametrize("missing", [0, 0.2, 0.6])
@pytest.mark.parametrize(("tasks", "raters"), [(30, 2), (8, 5), (50, 3), (200, 20)])
def test_alpha_is_the_krippendorff_packages(level, missing, tasks, raters):
    for seed in range(10):
        table = simulated(seed, tasks, raters, missing)
        if (value := alpha(coincidences(table, SCALE), level)) is not None:
            assert value == pytest.approx(krippendorff.alpha(table.T, level_of_measurement=level), abs=1e-12)
        else:
            paired = table[(~np.isnan(table)).sum(axis=1) > 1]
            assert len(set(paired[~np.isnan(paired)])) < 2


def test_values_that_nobody_gave_keep_their_place_on_the_scale():
    table = np.array([[1, 1], [1, 2], [5, 5], [5, 2.0]])
    for level in ("ordinal", "interval"):
        expected = krippendorff.alpha(table.T, level_of_measurement=level)
        assert alpha(coincidences(table, SCALE), level) == pytest.approx(expected)


@pytest.mark.parametrize("table", [[[3, 3], [3, 3]], [[1, np.nan], [np.nan, 5]], [[2], [4]]])
def test_no_alpha_without_pairs_or_without_spread(table):
    pairs = coincidences(np.array(table, dtype=float), SCALE)
    assert alpha(pairs) is None
    assert alpha_limits(pairs) == (None, None)


def test_an_outsider_against_one_rater_is_plain_alpha():
    table = simulated(1, 60, 2, 0.2)
    expected = krippendorff.alpha(table.T, level_of_measurement="ordinal")
    assert alpha(coincidences_with(table[:, 0], table[:, 1:], SCALE)) == pytest.approx(expected)


def test_an_outsider_gets_no_credit_for_the_agreement_of_the_others():
    rng = np.random.default_rng(0)
    people = np.repeat(rng.integers(1, 6, (500, 1)), 4, axis=1).astype(float)
    assert abs(alpha(coincidences_with(rng.integers(1, 6, 500).astype(float), people, SCALE))) < 0.1


def test_the_interval_narrows_with_more_tasks():
    table = simulated(2, 800, 3, 0.1)
    few, many = (coincidences(table[:count], SCALE) for count in (50, 800))
    (low, high), (narrow_low, narrow_high) = alpha_limits(few), alpha_limits(many)
    assert low < alpha(few) < high
    assert alpha_limits(few[:9]) == (None, None)
    assert (high - low) / (narrow_high - narrow_low) == pytest.approx(4, rel=0.3)
