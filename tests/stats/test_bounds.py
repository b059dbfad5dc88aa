import numpy as np
import pytest
from scipy import stats

from toolgauge.stats.bounds import one_sided_limits
from toolgauge.stats.ranks import rank_correlations
from toolgauge.stats.ratios import Counts
from toolgauge.stats.sequences import always_valid_interval


def means(scores):
    return Counts(np.array(scores, dtype=float), np.ones(len(scores)))


@pytest.mark.parametrize(("right", "tasks"), [(5, 5), (0, 5), (17, 20), (290, 300)])
def test_limits_are_clopper_pearsons_for_right_or_wrong(right, tasks):
    exact = stats.binomtest(right, tasks).proportion_ci(0.9)
    assert one_sided_limits(means([1] * right + [0] * (tasks - right))) == pytest.approx(exact, abs=0.01)


def test_equal_scores_give_the_rule_of_three():
    scores = means(np.linspace(0, 1, 300))
    assert one_sided_limits(scores, scores) == pytest.approx((-0.01, 0.01), abs=0.0005)


def test_the_sequence_claims_nothing_before_twenty_tasks():
    assert always_valid_interval(means([1] * 19), means([0] * 19)) == (1, -1, 1)
    assert always_valid_interval(means([1] * 20), means([0] * 20)).low > 0.5


@pytest.mark.parametrize(("gains", "losses"), [(0.02, 0), (0.1, 0), (0.15, 0.15)])
def test_the_sequence_holds_at_every_look_even_when_differences_are_rare(gains, losses):
    rng = np.random.default_rng(0)
    held = []
    for _ in range(200):
        luck = rng.random(500)
        a, b = luck < gains, luck > 1 - losses
        looks = (always_valid_interval(means(a[:n]), means(b[:n])) for n in range(20, 500, 10))
        held.append(all(look.low <= gains - losses <= look.high for look in looks))
    assert np.mean(held) >= 0.93


def test_rank_correlations():
    assert rank_correlations([1, 2, 3, 4], [1, 3, 2, 4]) == pytest.approx((4 / 6, 0.8))
    assert rank_correlations([0.1 + 0.2, 0.3, 0.3], [1, 2, 3]) == (None, None)
    assert rank_correlations([1, 2], [1, 2]) == (None, None)
