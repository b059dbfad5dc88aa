import pytest
from support.scorecards import FAILED, scorecard

from toolgauge.analysis.sequential import decide, next_look
from toolgauge.core.errors import InputError


def decided(*systems, metric=None, margin=None, total=500, **fields):
    cards = [scorecard(name, scores, **fields) for name, scores in zip("abc", systems, strict=False)]
    return decide(cards, metric, margin, total)


@pytest.mark.parametrize("metric", ["node_f1", "ned"])
def test_a_clear_gap_stops_and_counts_the_requests_saved(metric):
    found = decided([0, 0, 1] * 10, [1] * 30, metric=metric)
    assert (found.outcome, found.winner, found.requests_saved) == ("winner", "b", 2 * 470)
    assert 0 < found.low < found.lead == pytest.approx(2 / 3)
    assert "saved 940 requests" in found.sentence


def test_trials_count_as_requests_but_not_as_tasks():
    assert decided([0] * 60, [1] * 60, trials=3).requests_saved == 2 * 3 * 480
    assert "needs at least 20" in decided([0] * 57, [1] * 57, trials=3).sentence


def test_equal_systems_stop_once_the_gap_is_under_the_margin():
    assert decided([1, 0] * 20, [1, 0] * 20).outcome == "undecided"
    found = decided([1, 0] * 60, [1, 0] * 60)
    assert (found.outcome, found.winner) == ("within_margin", None)
    assert decided([1, 0] * 60, [1, 0] * 60, margin=0).outcome == "undecided"


def test_a_winner_must_beat_every_rival():
    found = decided([1] * 40, [0] * 40, [1] * 39 + [0])
    assert (found.outcome, found.rival, found.requests_saved) == ("undecided", "c", 0)


def test_errors_decide_nothing():
    found = decided([1] * 200, [1, FAILED] * 100)
    assert (found.outcome, found.winner) == ("undecided", None)
    assert "may be due to the incomplete tasks" in found.sentence
    assert decided([FAILED] * 200, [FAILED] * 200).outcome == "undecided"


def test_a_metric_with_nothing_to_measure_decides_nothing():
    assert "nothing to measure in edge_f1" in decided([1] * 30, [0] * 30, metric="edge_f1").sentence


def test_one_model_is_refused():
    with pytest.raises(InputError, match="at least two"):
        decided([1] * 30)


def test_looks_end_at_the_last_task():
    assert [next_look(done, 305) for done in (0, 20, 200, 300)] == [20, 30, 220, 305]
    assert next_look(0, 7) == 7
