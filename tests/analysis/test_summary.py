from support.scorecards import scorecard

from toolgauge.analysis.summary import summarise
from toolgauge.cli.scores import _print_result


def test_groups_of_one_kind_stand_together_with_sizes_last():
    names = ["goal=answer", "goal=change", "type=dag", "type=single", "tools=2", "tools=10"]
    card = scorecard("m", [1, 0], groups={"0": tuple(reversed(names))})
    assert list(summarise(card).groups) == names


def test_the_table_warns_of_an_interval_without_width(capsys):
    for scores, warned in ([1, 1, 1], True), ([1, 0, 0.5], False):
        _print_result(summarise(scorecard("m", scores)), by_tool=False, complete=True)
        assert ("not that the score is certain" in capsys.readouterr().out) == warned
